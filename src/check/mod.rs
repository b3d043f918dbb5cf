//! Pure functions from facts to findings: one file per check, with its explanation.

mod boot;
mod cloud;
mod cluster;
mod control_plane;
mod dns;
mod drift;
mod expect;
mod finding;
mod hostname;
mod image;
mod kernel;
mod kubelet;
mod net;
mod nm;
mod node;
mod policy;
mod rewritten;
mod run;
mod runtime;
mod select;
mod service;
mod settle;
#[cfg(test)]
mod snapshot;

pub use finding::{Cause, Finding, Outcome, Status, shell_word};
pub use run::{Checked, run, run_each};
pub use select::{Selection, selects, topics, validate};

use crate::{
    config::Config,
    facts::{Facts, Topic},
};

/// What a check judges.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// The next start of the kubelet or its runtime. Only such a check may fail at `restart`.
    Start,
    /// What a fault in that start may explain, or make unsafe to fix. The checks of the start run
    /// with it, though they are reported only if they are selected too.
    AfterStart,
    /// The next boot alone. What it cannot see leaves the verdicts before that as they are.
    Boot,
    /// Anything else on this node.
    Node,
    /// An operator's rule, which says for itself when it bites.
    Rule,
    /// The cluster and not this node, which keeps it out of the verdicts.
    Cluster,
}

pub struct Check<F = Facts> {
    /// Stands in alerts and configs, so it never changes.
    pub id: &'static str,
    /// What holds when the check passes.
    pub title: &'static str,
    /// Markdown with `##` headings, for `nodevet explain` and `docs/checks.md`.
    pub explain: &'static str,
    pub scope: Scope,
    /// `run` is shown only these topics, and those that they build on.
    pub needs: &'static [Topic],
    pub run: fn(&F, &Config) -> Outcome,
}

pub fn all() -> impl Iterator<Item = &'static Check> {
    let areas = [
        hostname::CHECKS,
        dns::CHECKS,
        nm::CHECKS,
        kubelet::CHECKS,
        runtime::CHECKS,
        net::CHECKS,
        boot::CHECKS,
        kernel::CHECKS,
        node::CHECKS,
        control_plane::CHECKS,
        cloud::CHECKS,
        cluster::CHECKS,
        drift::CHECKS,
    ];
    areas.into_iter().flatten()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_is_that_checks_unknown() {
        let checked = run_each(
            &[Check { run: |_, _| panic!("bug"), ..hostname::CHECKS[0] }],
            &Facts::default(),
        )
        .remove(0);
        assert_eq!(checked.status, Status::Unknown);
    }

    #[test]
    fn a_fact_that_was_not_declared_cannot_be_read() {
        let reads_kubelet = Check::<Facts> {
            run: |facts, _| Ok(Vec::from_iter(facts.kubelet.known().map(|_| Finding::note("")))),
            ..hostname::CHECKS[0]
        };
        let status = |topic| {
            let facts = Facts::default().only(&Topic::with_inputs([topic]));
            run_each(std::slice::from_ref(&reads_kubelet), &facts)[0].status
        };
        assert_eq!(
            [Topic::Host, Topic::Kubelet, Topic::Cloud].map(status),
            [Status::Unknown, Status::Pass, Status::Pass]
        );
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
