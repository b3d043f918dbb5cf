//! kernel.sysctl

mod kubelet;
mod limits;
mod network;

use crate::{
    check::{Check, Finding, Outcome, Scope, Status},
    config::Config,
    facts::{Facts, Topic, When},
    model::sysctl::{Write, Writer},
    syntax::sysctl::swapped,
};

pub const CHECK: Check = Check {
    id: "kernel.sysctl",
    title: "The next boot sets what the node depends on, and nothing that breaks it",
    explain: "\
## What it looks at
What the next boot writes to `/proc/sys`: the kernel's command line, `sysctl.d` in systemd's order,
then units and scripts that run `sysctl` or `echo`. `/etc/sysctl.conf` counts only where a link or
a script brings it in.

- With `protectKernelDefaults`, the six values that the kubelet insists on, now and after a boot.
- Forwarding, for all interfaces, the one with the default route, and the pods' bridge. Most CNIs
  turn `net.ipv4.ip_forward` on themselves; the AWS and Azure plugins leave it to the host.
- `net.bridge.bridge-nf-call-iptables`, where pods share a bridge.
- IPv6, where the node or its pods have such addresses.
- Limits that leave no room for a pod: namespaces, inotify, processes, open files, and memory that
  huge pages, `vm.min_free_kbytes` or strict overcommit take away.
- `kernel.hostname`, where it renames the node.

A harmful value in a script is a warning, since a condition may hold it back. What tuned, a pod or
a network manager sets is not seen. A container is skipped.

## Why it matters
`sysctl -w` lasts until the next boot, and a new file in `sysctl.d` does nothing before it. A kubelet
without `protectKernelDefaults` sets its values itself, so that setting seems to work until then.

## How to fix it
Put the values that the node needs in a file in `/etc/sysctl.d` that sorts last, and remove the
lines that harm it. `systemd-analyze cat-config sysctl.d` shows the files in their order.",
    scope: Scope::Start,
    needs: &[Topic::Sysctl],
    run,
};

const REMOVE: &str = "Remove this setting.";

fn run(facts: &Facts, _: &Config) -> Outcome {
    let sysctl = facts.sysctl.get()?;
    let mut findings = kubelet::findings(facts, sysctl);
    findings.extend(network::findings(facts, sysctl));
    findings.extend(limits::findings(facts, sysctl));
    Ok(findings)
}

/// The finding for a number that the boot brings. Only a write that is certain can fail.
fn arrives(write: &Write, status: Status, effect: &str, fix: &str) -> Finding {
    let who = if write.is_certain() { "the next boot sets" } else { "a script may set" };
    let (key, value) = (swapped(&write.key), write.number().unwrap_or_default());
    let status = if write.is_certain() { status } else { status.min(Status::Warn) };
    let fix = match write.writer {
        Writer::Kernel => "Take it off the kernel's command line, in the boot loader's config.",
        _ => fix,
    };
    let message = format!("{who} {key} to {value}, {effect}");
    Finding::new("harmful-value", status, When::Reboot, message, fix).at(&write.origin)
}
