//! What the kubelet itself makes of its command line and config files.

mod config;
mod flags;
mod gates;
mod overrides;
mod resources;
mod rules;
mod serving;
mod spelling;
mod trial;

use trial::Trial;

use crate::{
    check::{Finding, Status},
    facts::{When, kubelet::Kubelet},
    model::{
        Version,
        kubelet::{Settings, catalog},
    },
};

/// How many of the names that could not be judged are listed.
const LISTED: usize = 8;

pub fn judge(kubelet: &Kubelet, settings: &Settings, upgrade_to: Option<Version>) -> Vec<Finding> {
    let installed = hear(kubelet, settings, kubelet.version.known().copied(), kubelet.bites());
    let mut findings = installed.findings();
    findings.extend(reach(kubelet, &installed));
    if let Some(target) = upgrade_to {
        let mut upgraded = hear(kubelet, settings, Some(target), When::Upgrade);
        upgraded.drop_those_of(&installed);
        if target.major == 1 {
            findings.extend(upgraded.findings());
        }
        findings.extend(upgrade_reach(target, &upgraded));
    }
    findings
}

fn hear<'a>(
    kubelet: &'a Kubelet,
    settings: &'a Settings,
    version: Option<Version>,
    when: When,
) -> Trial<'a> {
    let mut trial = Trial::new(kubelet, settings, version, when);
    let words_are_whole = flags::judge(&mut trial);
    let files_are_whole = config::judge(&mut trial);
    gates::judge(&mut trial);
    // Where a part is garbled or unseen, what seems to be missing may only be lost in it.
    let is_seen = kubelet.flags_gap.is_none() && kubelet.config_gap.is_none();
    if words_are_whole && files_are_whole && is_seen {
        rules::judge(&mut trial);
        serving::judge(&mut trial);
        resources::judge(&mut trial);
        overrides::judge(&mut trial);
    }
    trial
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
fn reach(kubelet: &Kubelet, trial: &Trial) -> Option<Finding> {
    let why = match kubelet.version.if_any() {
        Err(gap) => return Finding::of_gap(When::Restart, gap),
        Ok(None) => "the kubelet's version is not known (--kubelet-version gives it)".into(),
        Ok(Some(version)) => match catalog::neighbours(version.minor) {
            (Some(lower), Some(upper)) if lower < upper => {
                format!("kubelet {version} was judged by what 1.{lower} and 1.{upper} accept")
            }
            (Some(_), Some(_)) if trial.unjudged.is_empty() => return None,
            (Some(_), Some(_)) => format!("this build of kubelet {version} is a vendor's"),
            _ => format!("kubelet {version} is beyond nodevet's data ({})", examined()),
        },
    };
    Some(Finding::note(match trial.unjudged.as_slice() {
        [] => format!("{why}; only known removals, types and limits were judged"),
        names => format!("{why}, so these were not judged: {}", listed(names)),
    }))
}

fn upgrade_reach(target: Version, trial: &Trial) -> Option<Finding> {
    let around = if target.major == 1 { catalog::neighbours(target.minor) } else { (None, None) };
    let (status, message) = match around {
        (Some(_), Some(_)) if trial.unjudged.is_empty() => return None,
        (Some(lower), Some(upper)) => {
            let status =
                if lower < upper && !trial.vendor { Status::Unknown } else { Status::Pass };
            let names = listed(&trial.unjudged);
            (status, format!("nodevet's data does not say whether kubelet {target} takes {names}"))
        }
        _ => {
            let beyond = format!("kubelet {target} is beyond nodevet's data ({})", examined());
            (Status::Unknown, format!("{beyond}; only known removals were judged"))
        }
    };
    Some(Finding::new(status, When::Upgrade, message, ""))
}
