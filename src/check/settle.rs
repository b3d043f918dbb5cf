//! The one place where checks bear on one another: one cause gives one finding, and no fix
//! advises a restart that will fail.

use super::{
    Scope,
    finding::{Cause, Finding, Outcome, Status},
    select::Selection,
};
use crate::{facts::When, model::Gap};

/// A check's own result.
#[derive(Clone)]
pub struct Ran {
    pub id: String,
    pub scope: Scope,
    pub selection: Selection,
    /// Empty for one that did not run.
    pub outcome: Outcome,
}

impl Ran {
    fn findings(&self) -> impl Iterator<Item = &Finding> {
        self.outcome.iter().flatten()
    }
}

/// Leaves a `Gap::Blocked` only where the check that it names is reported, and raised an alarm.
pub fn settle(mut all: Vec<Ran>) -> Vec<Ran> {
    let own = all.clone();
    for ran in &mut all {
        give_way(&mut ran.outcome, &own);
        withdraw_restart(&mut ran.outcome, &own);
    }
    let explained = all.clone();
    for ran in &mut all {
        match ran.selection.why_left_out() {
            Some(why) => ran.outcome = Err(Gap::skip(why)),
            None => unblock(ran, &explained),
        }
    }
    all
}

fn find<'a>(all: &'a [Ran], id: &str) -> Option<&'a Ran> {
    let found = all.iter().find(|ran| ran.id == id);
    debug_assert!(found.is_some(), "there is a check named {id}");
    found
}

/// Drops the findings whose cause another check has found.
fn give_way(outcome: &mut Outcome, all: &[Ran]) {
    let Ok(findings) = outcome else { return };
    let is_found = |cause: &&Cause| {
        let explains = |finding: &Finding| {
            finding.status >= cause.least
                && finding.status != Status::Unknown
                && cause.events.contains(&finding.when)
        };
        find(all, cause.check).is_some_and(|ran| ran.findings().any(explains))
    };
    let Some(cause) = findings.iter().flat_map(|finding| finding.causes).find(is_found) else {
        return;
    };
    findings.retain(|finding| !finding.causes.iter().any(|cause| is_found(&cause)));
    if !findings.iter().any(Finding::is_own_alarm) {
        *outcome = Err(Gap::blocked(cause.check, cause.why));
    }
}

fn withdraw_restart(outcome: &mut Outcome, all: &[Ran]) {
    let Some(ran) = all.iter().find(|ran| ran.findings().any(Finding::fails_restart)) else {
        return;
    };
    for finding in outcome.iter_mut().flatten().filter(|finding| finding.advises_restart) {
        finding.fix = format!(
            "Do not restart the kubelet while {} fails. Put that right, or undo the change.",
            ran.id
        );
    }
}

fn unblock(ran: &mut Ran, all: &[Ran]) {
    let unexplained = |by: &str, why: &str| match find(all, by).map(|ran| ran.selection) {
        Some(Selection::Selected) => why.to_owned(),
        _ => format!("{why}; {by} has the cause, and was left out"),
    };
    match &mut ran.outcome {
        Err(Gap::Blocked { by, why }) if !raised_alarm(all, by, all.len()) => {
            ran.outcome = Err(Gap::unknown(unexplained(by, why)));
        }
        Err(_) => {}
        Ok(findings) => findings.retain_mut(|finding| {
            let Some(by) = finding.blocked_by.take() else { return true };
            if !raised_alarm(all, by, all.len()) {
                finding.message = unexplained(by, &finding.message);
                return true;
            }
            (finding.code, finding.status, finding.when) = ("note", Status::Pass, When::Now);
            finding.message = Gap::blocked(by, &finding.message).to_string();
            by != ran.id
        }),
    }
}

/// Whether the report has an alarm from this check, or from one that blocks it in turn. `depth`
/// ends a circle, in which nothing would be reported.
fn raised_alarm(all: &[Ran], id: &str, depth: usize) -> bool {
    let is_reported = |id| find(all, id).filter(|ran| ran.selection == Selection::Selected);
    let Some(ran) = is_reported(id) else { return false };
    match &ran.outcome {
        Ok(findings) => findings.iter().any(Finding::is_own_alarm),
        Err(Gap::Skip(_)) => false,
        Err(Gap::Unknown(_)) => true,
        Err(Gap::Blocked { by, .. }) => depth > 0 && raised_alarm(all, by, depth - 1),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CAUSES: &[Cause] =
        &[Cause { check: "a", least: Status::Fail, events: &[When::Restart], why: "it will fail" }];

    fn fault(when: When) -> Outcome {
        Ok(vec![Finding::fail("sample", when, "broken", "fix")])
    }

    /// What becomes of the check `b`, beside `a`.
    fn settled(selection: Selection, a: Outcome, b: Outcome) -> Outcome {
        let ran = |id: &str, selection, outcome| Ran {
            id: id.into(),
            scope: Scope::Start,
            selection,
            outcome,
        };
        settle(vec![ran("a", selection, a), ran("b", Selection::Selected, b)]).remove(1).outcome
    }

    #[test]
    fn a_blocked_check_skips_only_beside_an_alarm() {
        let blocked = || Err(Gap::blocked("a", "no file"));
        assert_eq!(settled(Selection::Selected, fault(When::Now), blocked()), blocked());
        assert_eq!(
            settled(Selection::Selected, Ok(Vec::new()), blocked()),
            Err(Gap::unknown("no file"))
        );
        let left_out = Err(Gap::unknown("no file; a has the cause, and was left out"));
        assert_eq!(settled(Selection::NotInOnly, fault(When::Now), blocked()), left_out);
        let in_a_circle = Err(Gap::blocked("b", "no key"));
        assert_eq!(
            settled(Selection::Selected, in_a_circle, blocked()),
            Err(Gap::unknown("no file"))
        );
    }

    #[test]
    fn a_blocked_part_is_a_note_beside_an_alarm_and_else_unknown() {
        let part =
            || Ok(Vec::from_iter(Finding::of_gap(When::Reboot, Gap::blocked("a", "no file"))));
        let note = Ok(vec![Finding::note("no file; see a")]);
        assert_eq!(settled(Selection::Selected, fault(When::Now), part()), note);
        let unknown = Ok(vec![Finding::unknown(When::Reboot, "no file")]);
        assert_eq!(settled(Selection::Selected, Ok(Vec::new()), part()), unknown);
    }

    #[test]
    fn a_finding_gives_way_to_its_cause() {
        let symptom =
            || Ok(vec![Finding::warn("sample", When::Now, "differs", "fix").unless(CAUSES)]);
        let beside = |when| settled(Selection::Selected, fault(when), symptom());
        assert_eq!(beside(When::Restart), Err(Gap::blocked("a", "it will fail")));
        assert_eq!(beside(When::Reboot), symptom());
    }

    #[test]
    fn no_restart_is_advised_that_will_fail_whichever_checks_are_selected() {
        let advice = || {
            Ok(vec![
                Finding::warn("sample", When::Restart, "differs", "Restart.").advising_restart(),
            ])
        };
        for selection in [Selection::Selected, Selection::NotInOnly, Selection::Skipped] {
            let fix = |when| settled(selection, fault(when), advice()).unwrap().remove(0).fix;
            assert!(fix(When::Restart).starts_with("Do not restart the kubelet while a fails"));
            assert_eq!(fix(When::Reboot), "Restart.");
        }
    }
}
