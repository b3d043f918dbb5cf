//! boot.mounts

mod changes;
mod failures;

use crate::{
    check::{Check, Finding, Outcome, Scope},
    config::Config,
    facts::{Facts, Topic, When, mounts::Duplicate},
};

pub const CHECK: Check = Check {
    id: "boot.mounts",
    title: "The next boot's mounts succeed, and hold what the node needs",
    explain: "\
## What it looks at
`/etc/fstab`, `/etc/crypttab` and the mount units in `/etc/systemd/system`, against
the disks that exist and the mounts in force.

- Whether each mount can succeed: its device or image, the file system on it, its
  type and module, its mount point, and the options of ext2 to ext4, XFS, Btrfs,
  vfat and tmpfs. The superblock of ext or XFS outranks udev's links, which miss
  a label that is changed while it is mounted.
- Whether the root becomes writable, where the kernel is given `ro`.
- Whether the files of the kubelet, the runtime, the CNI and etcd will be where
  they are now, through links and bind mounts: not on a mount that was made by
  hand or on a tmpfs, not under an empty disk, and not `ro` or `noexec`.
- Whether their services wait for a `nofail` or network mount that they use.

It mounts nothing. So it cannot see what lies under a mount point, or what is on a
disk that is not mounted, unless that is empty. It asks no file server, and does
not judge a file system's health, the assembly of RAID and LVM, or device names
that change order. In a container, systemd passes over devices, and so does this.

## Why it matters
A local mount that fails ends the boot in emergency mode, with no kubelet, unless
it has `nofail`, `noauto` or `x-systemd.automount`. A network mount that fails only
delays the boot. A mount that no file brings back takes the node's credentials,
images or etcd data with it.

## How to fix it
Correct the line, or add `nofail` if the node can do without it. Give each disk
that the node needs a line with its UUID, and its service `RequiresMountsFor=`.
Copy a directory to its new disk before the boot mounts that over it.",
    scope: Scope::Boot,
    needs: &[Topic::Mounts],
    run,
};

fn run(facts: &Facts, _: &Config) -> Outcome {
    let mounts = facts.mounts.get()?;
    let failures = mounts.failures.iter().map(|it| (&it.subject, failures::finding(it)));
    let changes = mounts.changes.iter().map(|it| (&it.point, changes::finding(it)));
    let duplicates = mounts.duplicates.iter().map(|it| (&it.point, duplicate(it)));
    // One finding for each mount: the first of its worst.
    let mut worst: Vec<(&String, Finding)> = Vec::new();
    for (point, finding) in failures.chain(changes).chain(duplicates) {
        match worst.iter_mut().find(|(known, _)| *known == point) {
            Some((_, known)) if known.status < finding.status => *known = finding,
            Some(_) => {}
            None => worst.push((point, finding)),
        }
    }
    let gaps = mounts.gaps.iter().filter_map(|gap| Finding::of_gap(When::Reboot, gap.clone()));
    Ok(worst.into_iter().map(|(_, finding)| finding).chain(gaps).collect())
}

fn duplicate(Duplicate { point, origin, first }: &Duplicate) -> Finding {
    let message = format!("systemd passes over this line, since {first} has {point} already");
    Finding::warn("doubled-line", When::Reboot, message, "Remove one of the two lines.").at(origin)
}
