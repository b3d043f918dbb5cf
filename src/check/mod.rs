//! Pure functions from facts to findings: one file per check, with its explanation.

mod cloud;
mod cluster;
mod dns;
mod drift;
mod expect;
mod finding;
mod hostname;
mod kubelet;
mod name;
mod nm;
mod policy;
mod select;

use std::panic::{AssertUnwindSafe, catch_unwind};

pub use finding::{Finding, Outcome, Status, shell_word};
pub use name::node_name_fault;
pub use select::{selects, topics, validate};
use serde::Serialize;

use crate::{
    config::Config,
    facts::{Facts, Gap, Topic, When},
};

pub struct Check<F = Facts> {
    /// Stands in alerts and configs, so it never changes.
    pub id: &'static str,
    /// What holds when the check passes.
    pub title: &'static str,
    /// Markdown with `##` headings, for `nodevet explain` and `docs/checks.md`.
    pub explain: &'static str,
    pub needs: &'static [Topic],
    pub run: fn(&F, &Config) -> Outcome,
}

pub fn all() -> impl Iterator<Item = &'static Check> {
    let areas = [
        hostname::CHECKS,
        dns::CHECKS,
        nm::CHECKS,
        kubelet::CHECKS,
        cloud::CHECKS,
        cluster::CHECKS,
        drift::CHECKS,
    ];
    areas.into_iter().flatten()
}

/// Whether a check judges the cluster and not this node, which keeps it out of the verdicts.
pub fn is_cluster_wide(id: &str) -> bool {
    matches!(id, "cluster.selectors" | "azure.storage-class")
}

/// Whether a check reports a finding of this status or worse, so that another need not repeat it.
fn reports(id: &str, least: Status, facts: &Facts, config: &Config) -> bool {
    let check = all().find(|check| check.id == id && select::admit(id, config).is_ok());
    let findings = check.and_then(|check| (check.run)(facts, config).ok()).unwrap_or_default();
    findings.iter().any(|finding| finding.status >= least && finding.status != Status::Unknown)
}

/// As `reports`, less what bites only at an upgrade, which explains no fault of today.
fn reports_today(id: &str, least: Status, facts: &Facts, config: &Config) -> bool {
    reports(id, least, facts, &Config { upgrade_to: None, ..config.clone() })
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Checked {
    pub id: String,
    pub status: Status,
    /// Why it was skipped.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    pub findings: Vec<Finding>,
}

impl Checked {
    /// Runs a check, if it is selected, and applies the operator's severities and waivers.
    pub fn run(id: &str, config: &Config, now: i64, run: impl FnOnce() -> Outcome) -> Self {
        let outcome = select::admit(id, config).and_then(|()| {
            let bug = |_| Err(Gap::unknown("nodevet hit a bug in this check"));
            catch_unwind(AssertUnwindSafe(run)).unwrap_or_else(bug)
        });
        let (mut findings, mut reason) = match outcome {
            Ok(findings) => (findings, None),
            Err(Gap::Unknown(reason)) => (vec![Finding::unknown(When::Now, reason)], None),
            Err(Gap::Skip(reason)) => (Vec::new(), Some(reason)),
        };
        policy::apply(id, &mut findings, config, now);
        let worst = findings.iter().filter(|f| f.counts()).map(|f| f.status).max();
        let worst = worst.unwrap_or(Status::Pass);
        // A fault that was waived is still there, so the check does not read as a pass.
        if !worst.is_alarm() && !findings.iter().all(Finding::counts) {
            reason = Some("its findings are waived".into());
        }
        let status = if reason.is_some() { Status::Skip } else { worst };
        Self { id: id.to_owned(), status, reason, findings }
    }
}

/// Every check, in a fixed order, the operator's own last.
pub fn run(facts: &Facts, config: &Config) -> Vec<Checked> {
    let ours = all().map(|c| Checked::run(c.id, config, facts.now, || (c.run)(facts, config)));
    let theirs = (config.expect.iter())
        .map(|rule| Checked::run(&rule.id(), config, facts.now, || expect::run(rule, facts)));
    ours.chain(theirs).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_is_that_checks_unknown() {
        let checked = Checked::run("dns.fqdn", &Config::default(), 0, || panic!("bug"));
        assert_eq!(checked.status, Status::Unknown);
    }

    #[test]
    fn nothing_passes_without_facts() {
        let facts = Facts { live: true, ..Facts::default() };
        for checked in run(&facts, &Config::default()) {
            assert!(matches!(checked.status, Status::Unknown | Status::Skip), "{checked:?}");
        }
    }

    #[test]
    fn every_check_is_named_once_and_explained() {
        let mut ids = std::collections::BTreeSet::new();
        for check in all() {
            assert!(ids.insert(check.id), "{}", check.id);
            assert_eq!(check.id.matches('.').count(), 1, "{}", check.id);
            for heading in ["## What it looks at", "## Why it matters", "## How to fix it"] {
                assert!(check.explain.contains(heading), "{} lacks {heading}", check.id);
            }
        }
    }
}
