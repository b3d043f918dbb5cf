//! node.disk

use std::collections::BTreeSet;

use crate::{
    check::{Check, Finding, Outcome, Scope, shell_word},
    config::Config,
    facts::{
        Facts, Topic, When,
        disk::{Directory, Room},
    },
    model::kubelet::{Settings, go},
    platform::Launcher,
};

pub const CHECK: Check = Check {
    id: "node.disk",
    title: "The kubelet's and the runtime's directories are writable, and have room",
    explain: "\
## What it looks at
The file systems under the kubelet's `--root-dir` and the runtime's data: whether
the host has them read-only, and their free space and inodes against the
kubelet's `evictionHard`. By default that is 10% of the space for the kubelet,
15% for the runtime, and 5% of the inodes.

## Why it matters
Below a threshold the Node has `DiskPressure`: it takes no pods, and evicts those
that it has. The kernel turns a file system read-only after an I/O error, and the
kubelet then starts no pod, while the Node stays Ready.

## How to fix it
Free some space, or grow the file system. For one that has turned read-only, read
`dmesg`, and check the disk before it is written again.",
    scope: Scope::Start,
    needs: &[Topic::Disk],
    run,
};

type Defaults = &'static [(&'static str, &'static str)];

/// `DefaultEvictionHard` in `pkg/kubelet/eviction/defaults_linux.go`.
const UPSTREAM: Defaults = &[
    ("nodefs.available", "10%"),
    ("nodefs.inodesFree", "5%"),
    ("imagefs.available", "15%"),
    ("imagefs.inodesFree", "5%"),
];
/// What a launcher with options of its own sets: `defaultKubeletConfig` in `pkg/daemons/agent`.
const OF_LAUNCHER: Defaults = &[("nodefs.available", "5%"), ("imagefs.available", "5%")];

fn run(facts: &Facts, _: &Config) -> Outcome {
    let (kubelet, disk) = (facts.kubelet.get()?, facts.disk.get()?);
    let defaults = match facts.platform()?.kubelet.launcher {
        Launcher::Options { .. } => OF_LAUNCHER,
        _ => UPSTREAM,
    };
    // Where its settings are not known, only a file system with nothing left is judged.
    let settings = if kubelet.config_gap.is_none() { kubelet.next.known() } else { None };
    let threshold = |signal: &str| threshold(settings?, defaults, signal);
    let (mut findings, mut reported) = (Vec::new(), BTreeSet::new());
    for directory in &disk.directories {
        match directory.get() {
            Ok(directory) => {
                if let Some(finding) = judge(directory, threshold)
                    && reported.insert(&directory.mount_point)
                {
                    findings.push(finding);
                }
            }
            Err(gap) => findings.extend(Finding::of_gap(When::Now, gap)),
        }
    }
    Ok(findings)
}

/// To set one threshold drops the defaults of the others.
fn threshold(settings: &Settings, defaults: Defaults, signal: &str) -> Option<String> {
    let merges =
        settings.value("", "mergeDefaultEvictionSettings").is_some_and(|it| it.value == "true");
    let is_set = settings.command.get("eviction-hard").is_some()
        || settings.configured("evictionHard").is_some();
    let default = defaults.iter().find(|(own, _)| *own == signal && (merges || !is_set));
    let set = settings.map("eviction-hard", "evictionHard").remove(signal);
    set.map(|set| set.value).or(default.map(|(_, value)| value.to_string()))
}

fn is_below(room: Room, threshold: &str) -> bool {
    let least = match threshold.strip_suffix('%') {
        // That turns it off, as 0% does.
        Some("100") => None,
        Some(share) => share.parse().ok().map(|share: f64| room.total as f64 * share / 100.0),
        None => go::quantity(threshold),
    };
    least.is_some_and(|least| (room.free as f64) < least)
}

fn judge(directory: &Directory, threshold: impl Fn(&str) -> Option<String>) -> Option<Finding> {
    let Directory { path, mount_point, .. } = directory;
    let (word, mount) = (shell_word(path), shell_word(mount_point));
    let fail =
        |code, message: String, fix: String| Some(Finding::fail(code, When::Now, message, fix));
    if directory.is_read_only {
        return fail(
            "read-only",
            format!("{path} is read-only, as is all of the mount {mount_point}"),
            format!("Read `dmesg`. If it shows no disk error, run `mount -o remount,rw {mount}`."),
        );
    } else if directory.is_immutable {
        return fail(
            "immutable",
            format!("{path} is immutable"),
            format!("Run `chattr -i {word}`."),
        );
    }
    let system = if directory.holds_images { "imagefs" } else { "nodefs" };
    let measures = [
        ("space", "available", "-h", directory.bytes),
        ("inodes", "inodesFree", "-i", directory.inodes),
    ];
    measures.into_iter().find_map(|(what, signal, option, room)| {
        let signal = format!("{system}.{signal}");
        let message = match threshold(&signal) {
            _ if room.total == 0 => return None,
            _ if room.free == 0 => format!("the file system of {path} has no {what} left"),
            Some(least) if is_below(room, &least) => format!(
                "the file system of {path} is short of {what}, so the kubelet evicts pods: {signal}<{least}"
            ),
            _ => return None,
        };
        fail("full", message, format!("Delete what is not needed, or grow it; see `df {option} {word}`."))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{check::snapshot, model::kubelet::ConfigFile};

    fn judged(config: &str, edit: fn(&mut Directory)) -> Outcome {
        let configs = vec![ConfigFile::parse("config.yaml", config.as_bytes())];
        let settings = Settings { configs, ..Settings::default() };
        let mut directory = Directory {
            path: "/var/lib/kubelet".into(),
            holds_images: false,
            mount_point: "/var".into(),
            is_read_only: false,
            is_immutable: false,
            bytes: Room { free: 12, total: 100 },
            inodes: Room { free: 0, total: 0 },
        };
        edit(&mut directory);
        Ok(Vec::from_iter(judge(&directory, |signal| threshold(&settings, UPSTREAM, signal))))
    }

    #[test]
    fn holds_a_file_system_against_the_thresholds_in_force() {
        const OTHER: &str = "evictionHard: {memory.available: 1Gi}";
        assert_eq!(judged("", |_| {}), Ok(Vec::new()));
        assert_eq!(judged(OTHER, |it| it.bytes.free = 1), Ok(Vec::new()));
        assert_eq!(judged("evictionHard: {nodefs.available: 100%}", |_| {}), Ok(Vec::new()));
        let outcomes = [
            judged("", |it| it.is_read_only = true),
            judged("", |it| it.is_immutable = true),
            judged("", |it| it.holds_images = true),
            judged("", |it| it.inodes = Room { free: 4, total: 100 }),
            judged("evictionHard: {nodefs.available: 1Ki}", |_| {}),
            judged(OTHER, |it| it.bytes.free = 0),
        ];
        insta::assert_snapshot!(snapshot::render(&CHECK, outcomes));
    }
}
