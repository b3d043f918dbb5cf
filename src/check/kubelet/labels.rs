//! kubelet.labels

use std::collections::HashSet;

use crate::{
    check::{Check, Finding, Outcome, Scope},
    config::Config,
    facts::{Facts, Topic, When},
    model::{
        Version,
        kubelet::{Settings, catalog::CONFIG},
        names::node_name_fault,
    },
    platform::Platform,
    syntax::{Located, secret::scrub},
};

pub const CHECK: Check = Check {
    id: "kubelet.labels",
    title: "The kubelet will accept its labels and taints",
    explain: "\
## What it looks at
`--node-labels`, and the taints of `--register-with-taints` or `registerWithTaints`, as the next
start will have them: their syntax, and whether a kubelet may set a label of that name. With
`--upgrade-to`, also what the target version makes of them.

## Why it matters
From 1.16 the kubelet exits when it is asked for a label under `kubernetes.io` or `k8s.io`, such
as `node-role.kubernetes.io/infra`, apart from a few that describe the machine. It exits on a
malformed taint, and from 1.25 on a malformed label. What an older kubelet lets through, the API
server refuses, and the node cannot register.

## How to fix it
Remove the label from the flag and set it with `kubectl label node`, or move it under
`node.kubernetes.io/` or a domain of your own. Write a taint as `KEY=VALUE:EFFECT` or `KEY:EFFECT`.
Labels and taints apply only when a node first registers, so changing them here leaves a joined
Node as it is.",
    scope: Scope::Start,
    needs: &[Topic::Kubelet],
    run,
};

const EFFECTS: [&str; 3] = ["NoSchedule", "PreferNoSchedule", "NoExecute"];
const CHARACTERS: &str =
    "at most 63 letters, digits, `-`, `_` and `.`, with a letter or digit at each end";
/// More than anyone reads.
const MAX_FINDINGS: usize = 50;

fn run(facts: &Facts, _: &Config) -> Outcome {
    let kubelet = facts.kubelet.get()?;
    let settings = kubelet.next.get()?;
    let (version, when) = (kubelet.version.known().copied(), kubelet.bites());
    let (platform, mut findings) = (facts.platform()?, Vec::new());
    for (key, Located { value, origin }) in settings.labels() {
        let is_reserved = |version: Option<Version>| is_reserved(&key, version, platform);
        let refusal = |version: Version, when| {
            let message =
                format!("kubelet {version} may not set the label {key}, and will not start");
            Finding::fail("reserved-label", when, message, reserved_fix(&key))
        };
        let is_fatal = |version: &Version| version.minor >= 16 && is_reserved(Some(*version));
        let finding = if let Some(fault) = pair_fault(&key, &value) {
            let message = format!("the label {fault}, so the node cannot register");
            Finding::fail("bad-label", when, message, "Correct or remove it in --node-labels.")
        } else if let Some(version) = version.filter(is_fatal) {
            refusal(version, when)
        } else if let Some(target) = kubelet.upgrade_to().filter(is_fatal) {
            refusal(target, When::Upgrade)
        } else if is_reserved(version) {
            let message = format!("from 1.16, a kubelet will not start with the label {key}");
            Finding::warn("reserved-label", when, message, reserved_fix(&key))
        } else {
            continue;
        };
        findings.push(finding.at(&origin));
    }
    for Located { value: fault, origin } in taint_faults(settings, version) {
        let message = format!("the taint {fault}, so the node cannot register");
        let fix = format!("Write each taint once, with one of the effects {}.", EFFECTS.join(", "));
        findings.push(Finding::fail("bad-taint", when, message, fix).at(&origin));
    }
    if findings.is_empty()
        && let Some(gap) = kubelet.flags_gap.as_ref().or(kubelet.config_gap.as_ref())
    {
        return Err(gap.clone());
    }
    findings.sort_by_key(|finding| std::cmp::Reverse(finding.status));
    findings.truncate(MAX_FINDINGS);
    Ok(findings)
}

fn reserved_fix(key: &str) -> String {
    format!("Remove {key} from --node-labels, and set it with `kubectl label node` instead.")
}

/// Whether a well-formed key is one that Kubernetes keeps from kubelets of this version.
fn is_reserved(key: &str, version: Option<Version>, platform: &Platform) -> bool {
    let Some((prefix, name)) = key.split_once('/') else { return false };
    let under = |domain: &str| {
        prefix.strip_suffix(domain).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
    };
    let minor =
        version.map(|version| version.minor).or(platform.kubelet.last_minor).unwrap_or(u32::MAX);
    let is_allowed = match (prefix, name) {
        ("kubernetes.io", "hostname" | "os" | "arch") => true,
        ("beta.kubernetes.io", "os" | "arch" | "instance-type") => true,
        ("failure-domain.beta.kubernetes.io", "region" | "zone") => true,
        ("topology.kubernetes.io", "region" | "zone") => minor >= 17,
        ("failure-domain.kubernetes.io", "region" | "zone") => minor < 17,
        ("kubernetes.io", "instance-type") => minor < 17,
        ("node-role.kubernetes.io", _) if platform.kubelet.takes_role_labels => true,
        _ => minor < 13 || under("kubelet.kubernetes.io") || under("node.kubernetes.io"),
    };
    (under("kubernetes.io") || under("k8s.io")) && !is_allowed
}

fn is_name(text: &str) -> bool {
    let is_end = |c: char| c.is_ascii_alphanumeric();
    text.len() <= 63
        && text.starts_with(is_end)
        && text.ends_with(is_end)
        && text.chars().all(|c| is_end(c) || "-_.".contains(c))
}

/// What is wrong with a label or a taint, starting with its key.
fn pair_fault(key: &str, value: &str) -> Option<String> {
    let (prefix, name) = key.split_once('/').map_or((None, key), |(a, b)| (Some(a), b));
    if let Some(fault) = prefix.and_then(node_name_fault) {
        Some(format!("{key:?} has a prefix that {fault}"))
    } else if !is_name(name) {
        Some(format!("{key:?} must have a name of {CHARACTERS}"))
    } else if !value.is_empty() && !is_name(value) {
        Some(format!("{:?} must have a value of {CHARACTERS}", scrub(&format!("{key}={value}"))))
    } else {
        None
    }
}

fn taint_fault(key: &str, value: &str, effect: &str) -> Option<String> {
    pair_fault(key, value).or_else(|| match effect {
        "" => Some(format!("{key:?} has no effect")),
        _ if EFFECTS.contains(&effect) => None,
        _ => Some(format!("{key:?} has the unknown effect {effect:?}")),
    })
}

fn taint_faults(settings: &Settings, version: Option<Version>) -> Vec<Located<String>> {
    let minor = version.map(|version| version.minor);
    let mut faults = Vec::new();
    // Each flag is parsed, though only the last one counts.
    for flag in settings.command.all("register-with-taints").filter(|it| !it.value.is_empty()) {
        let mut seen = HashSet::new();
        for taint in flag.value.split(',') {
            // From 1.23 the flag shares its parser with `kubectl taint`, and drops a removal.
            if taint.ends_with('-') && minor.is_none_or(|minor| minor >= 23) {
                continue;
            }
            let (pair, effect) = taint.split_once(':').unwrap_or((taint, ""));
            let (key, value) = pair.split_once('=').unwrap_or((pair, ""));
            let twice = || (!seen.insert((key, effect))).then(|| format!("{key:?} is given twice"));
            faults
                .extend(taint_fault(key, value, effect).or_else(twice).map(|it| flag.located(&it)));
        }
    }
    let is_read = settings.command.get("register-with-taints").is_none()
        && !CONFIG.look_up("registerWithTaints", minor).presence.is_absent();
    if is_read && let Some(list) = settings.configured("registerWithTaints") {
        // An item that is no map is a fault of type, which `kubelet.args` reports.
        for item in list.value.items().iter().filter(|item| !item.entries().is_empty()) {
            let part = |name| item.get(name).and_then(|node| node.scalar()).unwrap_or_default();
            if let Some(value) = taint_fault(&part("key"), &part("value"), &part("effect")) {
                let mut origin = list.origin.clone();
                origin.line = Some(item.line);
                faults.push(Located { value, origin });
            }
        }
    }
    faults
}
