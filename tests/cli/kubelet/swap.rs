//! Swap that is on, or that the next boot turns on.

use super::{CONFIG, kubeadm};
use crate::support::Node;

const ID: &str = "kubelet.swap";
const FSTAB: &str = "/etc/fstab";
const LOOK_ALIKES: &str = "#/a none swap sw\n/b none swap noauto\n/swap /swap ext4 nofail\n";
const ZRAM: &str = "/usr/lib/systemd/zram-generator.conf";

fn with_swap_in_fstab() -> Node {
    let node = kubeadm();
    node.put(FSTAB, format!("{LOOK_ALIKES}UUID=a-1 none swap sw 0 0\r\n"));
    node
}

fn with_more_memory_than_zram_allows() -> Node {
    let node = kubeadm();
    node.put(ZRAM, "[zram0]\nhost-memory-limit=800\n")
        .put("/proc/meminfo", "MemTotal: 4000000 kB\n");
    node
}

#[test]
fn lines_of_fstab_that_turn_on_no_swap() {
    kubeadm().put(FSTAB, LOOK_ALIKES).check().is(ID, "pass");
}

#[test]
fn fstab_brings_swap_back() {
    snapshot_findings!();
    with_swap_in_fstab().check().has("kubelet.swap fail reboot /etc/fstab:4", "UUID=a-1");
}

#[test]
fn a_command_of_the_boot_turns_it_off_again() {
    let node = with_swap_in_fstab();
    node.service("no-swap", "Type=oneshot\nExecStart=/sbin/swapoff -a\n").check().is(ID, "pass");
}

#[test]
fn a_device_that_is_gone_brings_no_swap() {
    let node = with_swap_in_fstab();
    node.link("/dev/disk/by-uuid/b-2", "../../sda1").check().is(ID, "pass");
    node.link("/dev/disk/by-uuid/a-1", "../../sda2").check().is(ID, "fail");
}

#[test]
fn a_masked_unit_keeps_it_off() {
    let unit = "/etc/systemd/system/dev-disk-by\\x2duuid-a\\x2d1.swap";
    with_swap_in_fstab().link(unit, "/dev/null").check().is(ID, "pass");
}

#[test]
fn zram_brings_swap_back_unless_its_config_is_emptied() {
    snapshot_findings!();
    let node = kubeadm();
    node.put(ZRAM, "[zram0]\n").check().has("kubelet.swap fail reboot", "/dev/zram0");
    node.put("/etc/systemd/zram-generator.conf", "").check().is(ID, "pass");
}

#[test]
fn swap_that_is_on_fails_a_restart() {
    snapshot_findings!();
    let report = kubeadm().put("/proc/swaps", "Filename Type\n/dev/sda2 partition\n").check();
    report.has("kubelet.swap fail restart", "/dev/sda2");
}

#[test]
fn an_unreadable_fstab_matters_only_where_swap_is_refused() {
    snapshot_findings!();
    let node = kubeadm();
    node.unreadable(FSTAB).check().is(ID, "unknown");
    node.append(CONFIG, "failSwapOn: false\n").check().is(ID, "pass");
}

#[test]
fn zram_is_made_only_on_a_machine_within_its_memory_limit() {
    let node = with_more_memory_than_zram_allows();
    node.check().is(ID, "pass");
    node.remove("/proc/meminfo").check().is(ID, "pass");
}

#[test]
fn a_drop_in_lifts_the_limit_unless_the_generator_is_masked() {
    snapshot_findings!();
    let node = with_more_memory_than_zram_allows();
    node.put("/etc/systemd/zram-generator.conf.d/a.conf", "[zram0]\nhost-memory-limit=none\n");
    node.check().has("kubelet.swap fail reboot", "/dev/zram0");
    node.link("/etc/systemd/system-generators/zram-generator", "/dev/null");
    node.check().is(ID, "pass");
}

#[test]
fn a_unit_brings_swap_back() {
    snapshot_findings!();
    let (node, unit) = (kubeadm(), "/etc/systemd/system/swapfile.swap");
    node.put(unit, "[Swap]\nWhat=/swapfile\n")
        .link("/etc/systemd/system/swap.target.wants/swapfile.swap", unit);
    node.check().has(&format!("{ID} fail reboot {unit}"), "swapfile.swap");
}
