//! kubelet.swap

use crate::{
    check::{Check, Finding, Outcome, Scope, shell_word},
    config::Config,
    facts::{Facts, Topic, When, boot_scripts::Starter},
    model::{Fact, Gap},
    syntax::Located,
};

pub const CHECK: Check = Check {
    id: "kubelet.swap",
    title: "Swap is off, and stays off, where the kubelet refuses it",
    explain: "\
## What it looks at
Swap that is on, and swap that the next boot turns on: `/etc/fstab`, enabled swap
units and zram-generator. Entries with `noauto` or whose device or file is gone,
masked units, and swap that a `swapoff -a` of the boot turns off do not count.
Swap is no fault where `failSwapOn` is false, as on OpenShift 3, k3s and RKE2.

## Why it matters
A kubelet that finds swap exits at its start. `swapoff -a` lasts only until the
next boot, so a node that was set up that way works until it reboots.

## How to fix it
Run `swapoff -a` and comment out the entry, or set `failSwapOn: false` in the
kubelet's config.",
    scope: Scope::Start,
    needs: &[Topic::Kubelet, Topic::Swap, Topic::BootScripts],
    run,
};

fn run(facts: &Facts, _: &Config) -> Outcome {
    let kubelet = facts.kubelet.get()?;
    if !facts.refuses_swap()? {
        return Ok(Vec::new());
    }
    let commands = facts.boot_scripts.known().into_iter().flat_map(|it| it.running("swapoff"));
    let mut commands =
        commands.filter(|it| it.words.iter().any(|word| word == "-a" || word == "--all"));
    let own = Starter::Service(kubelet.unit.clone());
    if let Some(command) = commands.clone().find(|command| command.starter == own) {
        let message = "each start of the kubelet first turns swap off";
        return Ok(vec![Finding::note(message).at(&command.origin)]);
    }
    let swap = facts.swap.get()?;
    let mut findings = Vec::new();
    for Located { value: device, origin } in swap.active.known().into_iter().flatten() {
        let message = format!("swap is on ({device}), so the kubelet will not start");
        let fix = format!("Run `swapoff {}`, or set `failSwapOn: false`.", shell_word(device));
        findings.push(Finding::fail("swap-on", kubelet.bites(), message, fix).at(origin));
    }
    let turns_off = commands.next();
    for Located { value: device, origin } in swap.at_boot.known().into_iter().flatten() {
        if let Some(command) = turns_off {
            let message = format!("the next boot turns on swap ({device}), and this turns it off");
            findings.push(Finding::note(message).at(&command.origin));
            continue;
        }
        let message =
            format!("the next boot turns on swap ({device}), and the kubelet will not start");
        let fix = match origin.path.as_str() {
            "/etc/fstab" => "Comment out this line, then run `systemctl daemon-reload`.".into(),
            path if path.ends_with(".swap") => {
                format!("Run `systemctl disable {}`.", shell_word(device))
            }
            _ => "Make /etc/systemd/zram-generator.conf an empty file.".into(),
        };
        findings.push(Finding::fail("swap-at-boot", When::Reboot, message, fix).at(origin));
    }
    findings.extend(swap.active.get().err().and_then(|gap| Finding::of_gap(When::Restart, gap)));
    match &swap.at_boot {
        Fact::Missing(gap @ Gap::Skip(_)) if findings.is_empty() => return Err(gap.clone()),
        Fact::Missing(gap) => findings.extend(Finding::of_gap(When::Reboot, gap.clone())),
        Fact::Known(_) => {}
    }
    Ok(findings)
}
