//! The next boot's mounts, on a copy with its devices and its mounts.

mod failures;
mod needs;
mod volumes;

use std::fs;

use crate::support::{Node, Report};

const ID: &str = "boot.mounts";
const FSTAB: &str = "/etc/fstab";
const MOUNTS: &str = "/proc/1/mountinfo";
const ROOT_LINE: &str = "LABEL=root / ext4 defaults 0 1\n";
const MODULES: &str = "/usr/lib/modules/6.12.1";

/// Its root is on vda1. vdb is blank, and vdc has files on an ext4 that is labelled `data`.
fn machine() -> Node {
    let node = Node::kubeadm("1.34.3");
    node.put(FSTAB, ROOT_LINE)
        .put(MOUNTS, "1 0 254:1 / / rw - ext4 /dev/vda1 rw\n")
        .append(MOUNTS, "2 1 0:2 / /run rw,noexec - tmpfs tmpfs rw\n")
        .append(MOUNTS, "3 1 0:3 / /dev/hugepages rw - hugetlbfs hugetlbfs rw\n")
        .put("/proc/cmdline", "root=LABEL=root ro quiet\n")
        .put("/proc/sys/kernel/osrelease", "6.12.1\n")
        .put("/proc/filesystems", "nodev\ttmpfs\n\text3\n\text4\n")
        .put(&format!("{MODULES}/modules.alias"), "alias fs-xfs xfs\nalias fs-cifs cifs\n")
        .put("/var/lib/containerd/io.containerd.content.v1.content/blob", "images");
    disk(&node, "vda1", "254:1", Some(("root", 900)));
    disk(&node, "vdb", "254:16", None);
    disk(&node, "vdc", "254:32", Some(("data", 900)));
    node
}

/// With the label of its ext4, and the inodes in use there.
fn disk(node: &Node, name: &str, number: &str, file_system: Option<(&str, u32)>) {
    let (device, record) = (format!("/dev/{name}"), format!("/run/udev/data/b{number}"));
    node.put(&format!("/sys/class/block/{name}/dev"), format!("{number}\n"));
    node.put(&device, [0; 2048]).put(&record, "G:systemd\n");
    if let Some((label, inodes)) = file_system {
        node.put(&device, ext4(label, inodes))
            .append(&record, "E:ID_FS_TYPE=ext4\n")
            .link(&format!("/dev/disk/by-label/{label}"), &format!("../../{name}"));
    }
}

fn ext4(label: &str, inodes: u32) -> Vec<u8> {
    let mut bytes = vec![0; 2048];
    let mut set =
        |at: usize, value: &[u8]| bytes[1024 + at..][..value.len()].copy_from_slice(value);
    set(0, &1000u32.to_le_bytes());
    set(16, &(1000 - inodes).to_le_bytes());
    set(56, &[0x53, 0xef]);
    // A journal, and extents.
    set(92, &[0x4]);
    set(96, &[0x40]);
    set(120, label.as_bytes());
    bytes
}

fn mount(node: &Node, number: &str, root: &str, point: &str, kind_and_source: &str) {
    fs::create_dir_all(node.path(point)).unwrap();
    node.append(MOUNTS, &format!("9 1 {number} {root} {point} rw - {kind_and_source} rw\n"));
}

/// With these lines after the root's.
fn with_lines(node: &Node, lines: &str) -> Report {
    node.put(FSTAB, format!("{ROOT_LINE}{lines}\n")).check_with(&["--only", ID])
}

#[test]
fn a_healthy_machine_passes_and_a_bare_copy_is_not_judged() {
    machine().check().is(ID, "pass");
    Node::kubeadm("1.34.3").check().is(ID, "skip");
}

#[test]
fn a_copy_without_devices_misses_none() {
    with_lines(&Node::kubeadm("1.34.3"), "UUID=a-1 /var ext4 defaults 0 2").is(ID, "pass");
}

#[test]
fn what_cannot_be_read_is_unknown() {
    snapshot_findings!();
    for path in [FSTAB, MOUNTS, "/etc/crypttab", "/etc/systemd/system/data.mount"] {
        machine().unreadable(path).check().is(ID, "unknown");
    }
    with_lines(&machine(), &"tmpfs /a tmpfs defaults\n".repeat(300)).is(ID, "unknown");
}
