//! boot.kernel

mod cgroups;
mod faults;
mod loader;
mod parameters;
mod resources;
mod wording;

use crate::{
    check::{Check, Finding, Outcome, Scope},
    config::Config,
    facts::{Facts, Topic, When},
};

pub const CHECK: Check = Check {
    id: "boot.kernel",
    title: "The boot loader's default entry boots, with a command line that the node can live with",
    explain: "\
## What it looks at
The entry that boots when nobody is at the console. It runs `grub.cfg` as GRUB does, with `grubenv`,
submenus, `custom.cfg` and BLS entries; reads systemd-boot's entries, unified images and EFI
variables; and prefers a deployment that ostree has staged.

It fails when there is no such entry, or the menu waits for a key or a password; when the kernel, the
initrd or the directory of modules is missing, empty or cut off; and when `root=` names no device.
Of the words that the running kernel lacks, it judges `rootfstype=`, `rootflags=`, `init=`, `break`,
the version and controllers of cgroups, `ipv6.disable=`, and limits on memory and CPUs against the
kubelet's settings. A word in `/etc/default/grub` that has not reached the entry is a note.

Images are judged by their headers and framing, so damage in the middle of one is not seen, nor is
the content of a compressed initrd. Boot sectors, the firmware's boot order and signatures are not
read. It skips in a container, and under other boot loaders.

## Why it matters
A kernel update on a full `/boot`, a hardening guide's boot password or a new label on the root
changes nothing until the next boot, which then ends at a prompt that only the console can reach.

## How to fix it
Reinstall the kernel, make its initrd again, or correct the command line and regenerate the loader's
config, as the finding says. Do so before the node reboots.",
    scope: Scope::Boot,
    needs: &[Topic::BootEntry, Topic::RuntimeConfig],
    run,
};

fn run(facts: &Facts, _: &Config) -> Outcome {
    let entry = facts.boot_entry.get()?;
    let mut findings = Vec::from_iter(entry.troubles.iter().map(|it| loader::finding(entry, it)));
    findings.extend(entry.faults.iter().map(|it| faults::finding(entry, it)));
    findings.extend(entry.unseen.iter().map(|why| Finding::unknown(When::Reboot, why)));
    if entry.command_line.known().is_some() {
        findings.extend(parameters::findings(facts, entry));
        findings.extend(cgroups::findings(facts, entry));
        findings.extend(resources::findings(facts, entry));
    }
    findings.extend(entry.unapplied.as_ref().map(|origin| {
        Finding::note(
            "this line has a word that the next boot's entry lacks; a later kernel may get it",
        )
        .at(origin)
    }));
    Ok(findings)
}
