//! The version and the controllers of cgroups after the next boot.

use super::{resources::refusal, wording::about_word};
use crate::{
    check::{Finding, Status},
    facts::{Facts, boot_entry::BootEntry},
    model::kubelet::Machine,
    syntax::{Origin, cmdline, unit},
};

const UNIFIED: &str = "systemd.unified_cgroup_hierarchy";

pub fn findings(facts: &Facts, entry: &BootEntry) -> Vec<Finding> {
    let words = entry.command_line.known().map_or(&[][..], Vec::as_slice);
    let next = asks_for_v2(words.iter().map(|word| &*word.value), entry.system.systemd);
    let asked_today = asks_for_v2(entry.today.iter().map(String::as_str), entry.system.systemd);
    let today = facts.runtime_config.known().and_then(|it| it.has_cgroup_v2).or(asked_today);
    // Distributions built their systemd for v2 from about this release.
    let usual = entry.system.systemd >= 247;
    let is_v2 = if next == asked_today { today.unwrap_or(usual) } else { next.unwrap_or(usual) };

    let mut findings = controllers(entry, is_v2);
    let origin = entry
        .values(UNIFIED)
        .last()
        .map(|it| it.origin)
        .or(words.first().map(|it| it.origin.clone()));
    if let Some(origin) = origin.filter(|_| next != asked_today && today != Some(is_v2)) {
        let cause = match next {
            Some(_) => format!(
                "the next boot's command line asks for cgroup v{} ({UNIFIED})",
                1 + u8::from(is_v2)
            ),
            None => format!(
                "the next boot's command line has lost {UNIFIED}, which leaves cgroup v{}",
                1 + u8::from(is_v2)
            ),
        };
        let obstacle = if is_v2 { against_v2(facts) } else { against_v1(facts, entry, &origin) };
        let (status, message) = match obstacle {
            Some(obstacle) => (Status::Fail, format!("{cause}: {obstacle}")),
            None if today.is_some() => {
                (Status::Warn, format!("{cause}, and the node runs on the other version now"))
            }
            None => return findings,
        };
        let change =
            format!("Unless the node is ready for that, set {UNIFIED}={}", u8::from(!is_v2));
        findings.push(about_word(entry, status, &origin, message, &change));
    }
    findings
}

/// `cg_is_unified_wanted` in systemd's `cgroup-setup.c`. `None` where its build decides.
fn asks_for_v2<'a>(words: impl Iterator<Item = &'a str> + Clone, systemd: u32) -> Option<bool> {
    let last = |name| words.clone().filter_map(|word| cmdline::value(word, name)).last();
    let switch = |name| match last(name)? {
        "" => Some(true),
        value => unit::boolean(value),
    };
    match systemd {
        ..230 | 258.. => None,
        256.. if switch("SYSTEMD_CGROUP_ENABLE_LEGACY_FORCE") != Some(true) => None,
        _ => switch(UNIFIED)
            .or((systemd >= 240 && last("cgroup_no_v1") == Some("all")).then_some(true)),
    }
}

fn against_v1(facts: &Facts, entry: &BootEntry, origin: &Origin) -> Option<String> {
    if entry.system.lacks_v1_memory {
        return Some(
            "its kernel is built without CONFIG_MEMCG_V1, so the kubelet will not start".into(),
        );
    }
    let setup = facts.runtime_config.known().and_then(|config| config.setup.known());
    if let Some(setting) = setup.and_then(|setup| setup.needs_cgroup_v2.as_ref()) {
        return Some(format!("the runtime's setting at {setting} needs v2"));
    }
    refusal(facts, |machine| Machine { cgroup_v1: Some(origin.clone()), ..machine })
}

fn against_v2(facts: &Facts) -> Option<String> {
    if facts.kubelet.known().is_some() && facts.kubelet_is_before(19) {
        return Some("a kubelet before 1.19 does not start on it".into());
    }
    let shim = facts.runtime_config.known()?.setup.known()?.cgroup_v1_shim.as_ref()?;
    Some(format!("the runtime's shim at {shim} knows only v1"))
}

/// The kubelet sets limits on CPU, memory and PIDs, and under v1 asks for two more controllers.
fn controllers(entry: &BootEntry, is_v2: bool) -> Vec<Finding> {
    let mut findings = Vec::new();
    let parameters =
        if is_v2 { &["cgroup_disable"][..] } else { &["cgroup_disable", "cgroup_no_v1"] };
    for parameter in parameters {
        for name in ["memory", "cpu", "pids", "cpuset", "cpuacct"] {
            let names_it = |list: &str| list.split(',').any(|it| it == name);
            let Some(word) = entry.values(parameter).find(|it| names_it(it.value)) else {
                continue;
            };
            if entry.values_today(parameter).any(names_it) || is_v2 && name == "cpuacct" {
                continue;
            }
            let (status, outcome) = match name {
                _ if entry.values("cgroup_enable").any(|it| names_it(it.value)) => {
                    (Status::Warn, "few kernels let cgroup_enable= undo that")
                }
                "cpuset" if is_v2 => (Status::Warn, "no pod can be pinned to CPUs"),
                _ => (Status::Fail, "the kubelet cannot run pods without that controller"),
            };
            let message =
                format!("the next boot's command line has {parameter}={name}, and {outcome}");
            findings.push(about_word(entry, status, &word.origin, message, "Remove it"));
        }
    }
    findings
}
