//! kubelet.pending

use std::collections::BTreeSet;

use crate::{
    check::{Cause, Check, Finding, Outcome, Scope, Status},
    config::Config,
    facts::{
        Facts, Topic, When,
        kubelet::{Comparable, Running},
    },
    model::{Fact, Gap, Version, kubelet::CommandLine},
    syntax::Origin,
};

pub const CHECK: Check = Check {
    id: "kubelet.pending",
    title: "The running kubelet is what its next start would give",
    explain: "\
## What it looks at
The running kubelet against its next start: the flags, by meaning, so that order
and spelling do not count; the version of the binary; and whether a config file
has changed since the kubelet started. The daemon compares such a file by
meaning. `--check` has only its time of change to go by.

## Why it matters
The node does not run what its files say. The change takes effect at a restart
that nobody planned for it, such as a crash or a reboot.

## How to fix it
Restart the kubelet at a time of your choosing, which leaves the pods running,
or undo the change. Drain the node first if the minor version changes.",
    scope: Scope::AfterStart,
    needs: &[Topic::Kubelet],
    run,
};

/// What a launcher passes on only when its config asks for it.
const NEVER_ADDED: [&str; 3] = ["cloud-provider", "cloud-config", "node-labels"];
const CAUSES: &[Cause] = &[
    refused_by("kubelet.args"),
    refused_by("kubelet.labels"),
    refused_by("kubelet.cloud-provider"),
];

/// The difference is then that check's own finding.
const fn refused_by(check: &'static str) -> Cause {
    Cause {
        check,
        least: Status::Fail,
        events: &[When::Restart],
        why: "the next start differs, and will fail",
    }
}

fn run(facts: &Facts, _: &Config) -> Outcome {
    let kubelet = facts.kubelet.get()?;
    let running =
        kubelet.running.get()?.as_ref().ok_or_else(|| Gap::skip("the kubelet is not running"))?;
    let restart =
        format!("systemctl daemon-reload && {}", super::commands::control(kubelet, "restart"));
    let fix = format!("Apply it with `{restart}`, or undo the change.");
    let warn = |message: String| {
        Finding::warn("pending", When::Restart, message, &fix).unless(CAUSES).advising_restart()
    };

    let mut findings = Vec::new();
    for (message, origin) in differences(running, &kubelet.next.get()?.command) {
        findings.push(Finding { origin, ..warn(message) });
    }
    for path in &running.changed {
        if !findings.iter().filter_map(|f| f.origin.as_ref()).any(|origin| origin.path == *path) {
            findings.push(
                warn(format!("{path} has changed since the kubelet started"))
                    .at(&Origin::file(path)),
            );
        }
    }
    if let (Fact::Known(old), Fact::Known(new)) = (&running.version, &kubelet.version)
        && differ(old, new)
    {
        let message = format!("kubelet {old} is running, and the next start runs {new}");
        let drain = if old.minor == new.minor { "" } else { "Drain the node first. " };
        findings.push(
            Finding { fix: format!("{drain}{fix}"), ..warn(message) }
                .at(&Origin::file(&kubelet.program)),
        );
    }
    findings.extend(kubelet.config_gap.clone().and_then(|gap| Finding::of_gap(When::Restart, gap)));
    Ok(findings)
}

/// A version that comes from the platform's release has no patch number.
fn differ(old: &Version, new: &Version) -> bool {
    old.minor != new.minor || old.patch.zip(new.patch).is_some_and(|(old, new)| old != new)
}

fn differences(running: &Running, next: &CommandLine) -> Vec<(String, Option<Origin>)> {
    let (old, new) = (running.command.meaning(), next.meaning());
    let counts = |name: &&String| match running.comparable {
        Comparable::Wholly => true,
        Comparable::WhereSet => new.contains_key(*name) || NEVER_ADDED.contains(&name.as_str()),
        Comparable::Not => false,
    };
    let difference = |name: &String| {
        let message = match (old.get(name), new.get(name)) {
            (Some(old), Some(new)) if old != new => {
                format!("the next start changes --{name} from {old:?} to {new:?}")
            }
            (None, Some(new)) => format!("the next start adds --{name}={new}"),
            (Some(old), None) => format!("the next start drops --{name}={old}"),
            _ => return None,
        };
        Some((message, next.get(name).map(|flag| flag.origin)))
    };
    let names: BTreeSet<_> = old.keys().chain(new.keys()).filter(counts).collect();
    names.into_iter().filter_map(difference).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        check::snapshot, facts::kubelet::Kubelet, model::kubelet::Settings, syntax::Located,
    };

    #[test]
    fn names_each_difference_and_the_restart_that_applies_it() {
        let version = |text: &str| Fact::Known(text.parse().unwrap());
        let command = |words: [&str; 2]| {
            let origin = Origin::line("/etc/default/kubelet", 1);
            let words = words.map(|word| Located { value: word.into(), origin: origin.clone() });
            CommandLine::parse(&words, "1.34".parse().ok())
        };
        let running = Running {
            pid: 1,
            command: command(["--max-pods=110", "--v=2"]),
            comparable: Comparable::Wholly,
            version: version("1.33.4"),
            node_name: None,
            changed: vec!["/var/lib/kubelet/config.yaml".into()],
            vouches: false,
        };
        let next = command(["--max-pods=50", "--node-ip=192.0.2.11"]);
        let kubelet = Kubelet {
            unit: "kubelet.service".into(),
            program: "/usr/bin/kubelet".into(),
            version: version("1.34.3"),
            next: Fact::Known(Settings { command: next, ..Settings::default() }),
            running: Fact::Known(Some(running)),
            ..Kubelet::default()
        };
        let facts = Facts { kubelet: Fact::Known(kubelet).into(), ..Facts::default() };
        insta::assert_snapshot!(snapshot::render(&CHECK, [run(&facts, &Config::default())]));
    }

    #[test]
    fn a_missing_patch_number_is_no_difference() {
        for (old, new, expected) in
            [("1.23.5", "1.23", false), ("1.23.5", "1.23.6", true), ("1.23.5", "1.24", true)]
        {
            assert_eq!(differ(&old.parse().unwrap(), &new.parse().unwrap()), expected);
        }
    }
}
