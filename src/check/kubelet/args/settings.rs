//! The kubelet's validation of its settings, as findings.

use crate::{
    check::{Finding, Status},
    facts::{When, kubelet::Kubelet},
    model::{
        Version,
        kubelet::{
            Settings, catalog,
            validate::{Effect, Problem, StartInput, Validation, validate},
        },
    },
};

/// How many of the names that could not be judged are listed.
const LISTED: usize = 8;

pub fn findings(
    kubelet: &Kubelet,
    settings: &Settings,
    upgrade_to: Option<Version>,
) -> Vec<Finding> {
    let input = StartInput {
        settings,
        machine: &kubelet.machine,
        vendor_build: kubelet.vendor_build,
        has_launcher: kubelet.has_launcher,
        is_all_seen: kubelet.flags_gap.is_none() && kubelet.config_gap.is_none(),
    };
    let installed = validate(&input, kubelet.version.known().copied());
    let mut findings: Vec<_> =
        installed.problems().map(|it| finding(it, kubelet.bites())).collect();
    findings.extend(coverage_note(kubelet, &installed));
    if let Some(target) = upgrade_to {
        let upgraded = validate(&input, Some(target));
        if target.major == 1 {
            findings.extend(upgraded.worse_than(&installed).map(|it| finding(it, When::Upgrade)));
        }
        findings.extend(upgrade_coverage_note(kubelet, target, &upgraded));
    }
    findings
}

fn finding(problem: &Problem, when: When) -> Finding {
    let status = match problem.effect {
        Effect::Harmful => Status::Warn,
        Effect::Unknown => Status::Unknown,
        Effect::Fatal => Status::Fail,
    };
    Finding::new(status, when, &problem.message, &problem.fix).at(&problem.origin)
}

fn examined() -> String {
    let minors = &catalog::EXAMINED;
    format!("1.{} to 1.{}", minors[0], minors[minors.len() - 1])
}

fn listed(names: &[String]) -> String {
    let more = names.len().saturating_sub(LISTED);
    let list = names[..names.len() - more].join(", ");
    if more > 0 { format!("{list} and {more} more") } else { list }
}

/// How far the judgement of the installed kubelet went, where that is not all the way.
fn coverage_note(kubelet: &Kubelet, validation: &Validation) -> Option<Finding> {
    let why = match kubelet.version.if_any() {
        Err(gap) => return Finding::of_gap(When::Restart, gap),
        Ok(None) => "the kubelet's version is not known (--kubelet-version gives it)".into(),
        Ok(Some(version)) => match catalog::neighbours(version.minor) {
            (Some(lower), Some(upper)) if lower < upper => {
                format!("kubelet {version} was judged by what 1.{lower} and 1.{upper} accept")
            }
            (Some(_), Some(_)) if validation.unjudged.is_empty() => return None,
            (Some(_), Some(_)) => format!("this build of kubelet {version} is a vendor's"),
            _ => format!("kubelet {version} is beyond nodevet's data ({})", examined()),
        },
    };
    Some(Finding::note(match validation.unjudged.as_slice() {
        [] => format!("{why}; only known removals, types and limits were judged"),
        names => format!("{why}, so these were not judged: {}", listed(names)),
    }))
}

fn upgrade_coverage_note(
    kubelet: &Kubelet,
    target: Version,
    validation: &Validation,
) -> Option<Finding> {
    let around = if target.major == 1 { catalog::neighbours(target.minor) } else { (None, None) };
    let (status, message) = match around {
        (Some(_), Some(_)) if validation.unjudged.is_empty() => return None,
        (Some(lower), Some(upper)) => {
            let status =
                if lower < upper && !kubelet.vendor_build { Status::Unknown } else { Status::Pass };
            let names = listed(&validation.unjudged);
            (status, format!("nodevet's data does not say whether kubelet {target} takes {names}"))
        }
        _ => {
            let beyond = format!("kubelet {target} is beyond nodevet's data ({})", examined());
            (Status::Unknown, format!("{beyond}; only known removals were judged"))
        }
    };
    Some(Finding::new(status, When::Upgrade, message, ""))
}
