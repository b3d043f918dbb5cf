//! The settings that the kubelet looks at as it starts.

use super::REMOVE;
use crate::{
    check::{Finding, Status},
    facts::{
        Facts, When,
        kubelet::{Kubelet, NameSource},
        sysctl::{KUBELET_TUNABLES, Sysctl},
    },
    model::{
        Gap,
        kubelet::go,
        runtime::shown,
        sysctl::{Write, Writer},
    },
    syntax::{Origin, sysctl::swapped},
};

pub fn findings(facts: &Facts, sysctl: &Sysctl) -> Vec<Finding> {
    let Some(kubelet) = facts.kubelet.known() else { return Vec::new() };
    let mut findings = Vec::from_iter(renamed(kubelet, sysctl));
    match kubelet.setting("protect-kernel-defaults", "protectKernelDefaults") {
        Ok(Some(set)) if go::boolean(&set.value) == Some(true) => {
            findings.extend(
                refused_now(kubelet, sysctl, &set.origin)
                    .or_else(|| after_boot(sysctl, &set.origin)),
            );
        }
        Err(Gap::Unknown(_)) => {
            let gap = Gap::blocked("kubelet.args", "`protectKernelDefaults` was not read");
            findings.extend(Finding::of_gap(When::Restart, gap));
        }
        _ => {}
    }
    findings
}

fn refused_now(kubelet: &Kubelet, sysctl: &Sysctl, set_at: &Origin) -> Option<Finding> {
    let differs = |(key, wanted, _): &(&str, i64, i64)| {
        let now = sysctl.now.get(key).filter(|now| *now != wanted)?;
        Some(format!("{} is {now} and not {wanted}", swapped(key)))
    };
    let wrong = Vec::from_iter(KUBELET_TUNABLES.iter().filter_map(differs));
    let message =
        format!("with protectKernelDefaults the kubelet will not start: {}", wrong.join(", "));
    let keys =
        KUBELET_TUNABLES.iter().filter(|it| differs(it).is_some() || lost(sysctl, it).is_some());
    let fix = format!("{} Then run `sysctl -p` on that file.", save(keys.map(|it| (it.0, it.1))));
    (!wrong.is_empty())
        .then(|| Finding::fail("kernel-defaults", kubelet.bites(), message, fix).at(set_at))
}

/// A value that the next boot does not bring.
struct Lost<'a> {
    key: &'static str,
    wanted: i64,
    status: Status,
    clause: String,
    write: Option<&'a Write>,
}

fn lost<'a>(
    sysctl: &'a Sysctl,
    &(key, wanted, usual): &(&'static str, i64, i64),
) -> Option<Lost<'a>> {
    let name = swapped(key);
    let lost = |status, clause, write| Some(Lost { key, wanted, status, clause, write });
    let sure = if sysctl.unseen_writer.is_some() { Status::Warn } else { Status::Fail };
    // A timer that only writes again what the boot has set does not count.
    let mut early = sysctl.writes.clone();
    early.0.retain(|write| write.writer != Writer::Timer);
    let set = early.number(&[key]).map(|(value, _)| value);
    let built = sysctl.built.as_ref().and_then(|built| built.get(key)).copied();
    if set.or(built).unwrap_or(usual) == wanted {
        return None;
    }
    let idle = sysctl.idle.iter().find(|(it, _)| it.key == key && it.number() == Some(wanted));
    match (sysctl.writes.last(key), idle) {
        (Some(write), _) if write.number() == Some(wanted) => {
            lost(Status::Warn, format!("only a timer sets {name}"), Some(write))
        }
        (Some(write), _) => match write.number() {
            Some(value) => {
                let status = if write.is_certain() { sure } else { Status::Warn };
                lost(status, format!("{name} will be {value} and not {wanted}"), Some(write))
            }
            None if !write.is_certain() => lost(
                Status::Warn,
                format!("a script sets {name} to what cannot be told"),
                Some(write),
            ),
            None => lost(sure, format!("the kernel rejects the value for {name}"), Some(write)),
        },
        // Red Hat's kernels, among others, are built with it.
        _ if key == "kernel/panic_on_oops" && built.is_none() => {
            lost(Status::Pass, format!("nothing sets {name}, unless the kernel is built so"), None)
        }
        (None, Some((write, why))) => {
            lost(sure, format!("{name} is not set, since {why}"), Some(write))
        }
        (None, None) => lost(sure, format!("nothing sets {name} to {wanted}"), None),
    }
}

fn after_boot(sysctl: &Sysctl, set_at: &Origin) -> Option<Finding> {
    let all = Vec::from_iter(KUBELET_TUNABLES.iter().filter_map(|it| lost(sysctl, it)));
    let status = all.iter().map(|lost| lost.status).max()?;
    let clauses = Vec::from_iter(all.iter().map(|lost| lost.clause.as_str())).join("; ");
    if status == Status::Pass {
        return Some(Finding::note(format!("protectKernelDefaults is on, and {clauses}")));
    }
    let verb = if status == Status::Fail { "will" } else { "may" };
    let unless =
        sysctl.unseen_writer.as_ref().map(|it| format!(", unless {it} sets the kernel up"));
    let message = format!(
        "with protectKernelDefaults the kubelet {verb} not start after the next boot{}: {clauses}",
        unless.unwrap_or_default()
    );
    let write = all.iter().filter(|lost| lost.status == status).find_map(|lost| lost.write);
    let fix = save(all.iter().map(|lost| (lost.key, lost.wanted)));
    Some(
        Finding::new("kernel-defaults", status, When::Reboot, message, fix)
            .at(write.map_or(set_at, |it| &it.origin)),
    )
}

fn save<'a>(settings: impl Iterator<Item = (&'a str, i64)>) -> String {
    let lines =
        Vec::from_iter(settings.map(|(key, value)| format!("`{} = {value}`", swapped(key))));
    format!("Put {} in a .conf file in /etc/sysctl.d that sorts last.", lines.join(", "))
}

/// systemd-sysctl runs after systemd has set the name from `/etc/hostname`.
fn renamed(kubelet: &Kubelet, sysctl: &Sysctl) -> Option<Finding> {
    let write = sysctl.writes.last("kernel/hostname").filter(|it| it.writer == Writer::Systemd)?;
    let (name, joined) =
        (write.value.as_ref()?.to_lowercase(), kubelet.certified_name.known()?.as_ref()?);
    let follows_host = kubelet.node_name.known()?.source == NameSource::Hostname;
    let message = format!(
        "the next boot sets kernel.hostname to {}, and the node has joined as {joined}",
        shown(&name)
    );
    (follows_host && name != *joined)
        .then(|| Finding::fail("renamed", When::Reboot, message, REMOVE).at(&write.origin))
}
