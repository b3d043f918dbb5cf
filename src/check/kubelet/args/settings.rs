//! The kubelet's validation of its settings, as findings.

use crate::{
    check::{Finding, Status},
    facts::{
        When,
        kubelet::{Kubelet, Upgrade},
    },
    model::{
        Fact,
        kubelet::{
            Settings,
            catalog::{self, Basis},
            validate::{Effect, Problem, StartInput, Validation, validate},
        },
    },
};

/// How many of the names that could not be judged are listed.
const LISTED: usize = 8;

pub fn findings(kubelet: &Kubelet, settings: &Settings) -> Vec<Finding> {
    let input = kubelet.start_input(settings);
    let installed = validate(&input, &kubelet.build);
    let mut findings: Vec<_> =
        installed.problems().map(|it| finding(it, kubelet.bites())).collect();
    findings.extend(coverage_note(kubelet, &installed));
    if let Some(Fact::Known(upgrade)) = &kubelet.upgrade {
        let upgraded = validate(&StartInput { is_running: false, ..input }, &upgrade.build);
        if upgrade.version.major == 1 {
            findings.extend(upgraded.worse_than(&installed).map(|it| finding(it, When::Upgrade)));
        }
        findings.extend(upgrade_coverage_note(upgrade, &upgraded));
    }
    findings
}

fn finding(problem: &Problem, when: When) -> Finding {
    let (code, status) = match problem.effect {
        Effect::Harmful => ("harmful-setting", Status::Warn),
        Effect::Unknown => ("unseen", Status::Unknown),
        Effect::Fatal => ("refused-setting", Status::Fail),
    };
    Finding::new(code, status, when, &problem.message, &problem.fix).at(&problem.origin)
}

fn range() -> String {
    let (first, last) = catalog::range();
    format!("1.{first} to 1.{last}")
}

fn listed(names: &[String]) -> String {
    let more = names.len().saturating_sub(LISTED);
    let list = names[..names.len() - more].join(", ");
    if more > 0 { format!("{list} and {more} more") } else { list }
}

/// How far the judgement of the installed kubelet went, where that is not all the way.
fn coverage_note(kubelet: &Kubelet, validation: &Validation) -> Option<Finding> {
    let (build, unjudged) = (&kubelet.build, &validation.unjudged);
    let why = match kubelet.version.if_any() {
        Err(gap) => return Finding::of_gap(When::Restart, gap),
        Ok(None) => "the kubelet's version is not known (--kubelet-version gives it)".into(),
        Ok(Some(version)) => match catalog::basis(version.minor) {
            Basis::Examined if unjudged.is_empty() => return None,
            Basis::Examined => format!("this build of kubelet {version} is a vendor's"),
            Basis::Read | Basis::ReadInPart => {
                format!("the data for kubelet {version} is from source and release notes")
            }
            _ => format!("kubelet {version} is beyond nodevet's data ({})", range()),
        },
    };
    let is_covered =
        build.basis() == Some(Basis::Read) || !build.held.is_empty() || kubelet.runs_next_start();
    let binary = match &build.unread {
        Some(cause) => format!(", and {cause}"),
        None if unjudged.is_empty() && is_covered => return None,
        None => String::new(),
    };
    Some(Finding::note(match unjudged.as_slice() {
        [] => format!("{why}{binary}; only known names, types and limits were judged"),
        names => format!("{why}{binary}, so these were not judged: {}", listed(names)),
    }))
}

fn upgrade_coverage_note(upgrade: &Upgrade, validation: &Validation) -> Option<Finding> {
    let (target, unjudged) = (upgrade.version, &validation.unjudged);
    let basis = if target.major == 1 { catalog::basis(target.minor) } else { Basis::Beyond };
    let beyond = format!("kubelet {target} is beyond nodevet's data ({})", range());
    let (status, message) = match basis {
        Basis::Before | Basis::Beyond if !upgrade.is_by_binary => (
            Status::Unknown,
            format!("{beyond}; give --upgrade-to the path of its binary, to judge every name"),
        ),
        _ if !unjudged.is_empty() => (
            if upgrade.build.is_vendors { Status::Pass } else { Status::Unknown },
            format!(
                "nodevet's data does not say whether kubelet {target} takes {}",
                listed(unjudged)
            ),
        ),
        Basis::Examined => return None,
        Basis::Before | Basis::Beyond => (
            Status::Pass,
            format!("{beyond}; its binary has every name, and new rules are unknown"),
        ),
        _ if upgrade.is_by_binary => return None,
        Basis::Read => {
            (Status::Pass, format!("kubelet {target} was judged by its source and release notes"))
        }
        Basis::ReadInPart => {
            (Status::Pass, format!("kubelet {target} was judged by notes from before its release"))
        }
    };
    Some(Finding::new("not-covered", status, When::Upgrade, message, ""))
}
