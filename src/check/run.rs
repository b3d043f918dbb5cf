//! Runs each check once, and makes its result what the operator sees.

use std::panic::{AssertUnwindSafe, catch_unwind};

use serde::Serialize;

use super::{
    Check, Scope, expect,
    finding::{Finding, Outcome, Status},
    image, policy, rewritten,
    select::{self, Selection},
    settle::{Ran, settle},
};
use crate::{
    config::Config,
    facts::{Facts, Topic, When},
    model::Gap,
};

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Checked {
    pub id: String,
    #[serde(skip)]
    pub scope: Scope,
    pub status: Status,
    /// Why it was skipped.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The check whose alarm it was skipped for.
    #[serde(skip)]
    pub blocked_by: Option<&'static str>,
    /// `only` and `skip` leave it in.
    #[serde(skip)]
    pub selected: bool,
    pub findings: Vec<Finding>,
}

impl Checked {
    /// Applies the operator's severities and waivers to an outcome that is settled.
    pub fn new(id: &str, scope: Scope, outcome: Outcome, config: &Config, now: i64) -> Self {
        let blocked_by = match outcome {
            Err(Gap::Blocked { by, .. }) => Some(by),
            _ => None,
        };
        let selected = Selection::of(id, config) == Selection::Selected;
        let (mut findings, mut reason) = match outcome {
            Ok(findings) => (findings, None),
            Err(Gap::Unknown(reason)) => {
                let when = if scope == Scope::Boot { When::Reboot } else { When::Now };
                (vec![Finding::unknown(when, reason)], None)
            }
            Err(gap) => (Vec::new(), Some(gap.to_string())),
        };
        policy::apply(id, &mut findings, config, now);
        let worst = findings.iter().filter(|f| f.counts()).map(|f| f.status).max();
        let worst = worst.unwrap_or(Status::Pass);
        // A fault that was waived is still there, so the check does not read as a pass.
        if !worst.is_alarm() && !findings.iter().all(Finding::counts) {
            reason = Some("its findings are waived".into());
        }
        let status = if reason.is_some() { Status::Skip } else { worst };
        Self { id: id.to_owned(), scope, status, reason, blocked_by, selected, findings }
    }
}

/// Every check of the node, in a fixed order, the operator's own last.
pub fn run(facts: &Facts, config: &Config) -> Vec<Checked> {
    let with_start = select::needs_start(config);
    let one = |id: &str, scope, needs: &[Topic], check: &dyn Fn(&Facts) -> Outcome| {
        let selection = Selection::of(id, config);
        let is_needed = selection == Selection::Selected || with_start && scope == Scope::Start;
        let outcome = if is_needed {
            guarded(scope, || check(&facts.only(&Topic::with_inputs(needs.iter().copied()))))
        } else {
            Ok(Vec::new())
        };
        Ran { id: id.to_owned(), scope, selection, outcome }
    };
    let ours = super::all().map(|c| one(c.id, c.scope, c.needs, &|facts| (c.run)(facts, config)));
    let theirs = config.expect.iter().map(|rule| {
        one(&rule.id(), Scope::Rule, &expect::needs(rule), &|facts| {
            expect::run(rule, facts, config)
        })
    });
    let mut all = Vec::from_iter(ours.chain(theirs));
    if facts.image {
        all.iter_mut().for_each(|ran| image::adapt(ran, facts));
    }
    doubt_empty_copy(&mut all);
    let rewrites = facts.installation.known().map_or(&[][..], |it| &it.rewrites);
    all.iter_mut().for_each(|ran| rewritten::excuse(&mut ran.outcome, rewrites));
    finish(all, config, facts.now)
}

/// Where nothing at all could be judged, the want of a kubelet's files proves nothing either.
fn doubt_empty_copy(all: &mut [Ran]) {
    if all.iter().all(|ran| matches!(ran.outcome, Err(Gap::Skip(_)))) {
        for ran in all.iter_mut().filter(|ran| ran.id == "kubelet.args") {
            ran.outcome = Err(Gap::unknown("this copy holds nothing that nodevet can judge"));
        }
    }
}

/// Checks of something other than a node, on which the config has no say.
pub fn run_each<F>(checks: &[Check<F>], subject: &F) -> Vec<Checked> {
    let config = Config::default();
    let one = |check: &Check<F>| Ran {
        id: check.id.to_owned(),
        scope: check.scope,
        selection: Selection::Selected,
        outcome: guarded(check.scope, || (check.run)(subject, &config)),
    };
    finish(checks.iter().map(one).collect(), &config, 0)
}

fn guarded(scope: Scope, check: impl FnOnce() -> Outcome) -> Outcome {
    let check = || {
        let outcome = check();
        let fails_restart = outcome.iter().flatten().any(Finding::fails_restart);
        debug_assert!(!fails_restart || scope == Scope::Start || scope == Scope::Rule);
        outcome
    };
    catch_unwind(AssertUnwindSafe(check))
        .unwrap_or_else(|_| Err(Gap::unknown("nodevet hit a bug in this check")))
}

fn finish(all: Vec<Ran>, config: &Config, now: i64) -> Vec<Checked> {
    let checked = |ran: Ran| Checked::new(&ran.id, ran.scope, ran.outcome, config, now);
    settle(all).into_iter().map(checked).collect()
}
