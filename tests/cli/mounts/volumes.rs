//! Encrypted volumes.

use super::*;

const CRYPTTAB: &str = "/etc/crypttab";
const LINE: &str = "/dev/mapper/safe /srv ext4 defaults";

#[test]
fn a_volume_without_its_key_holds_up_the_boot() {
    snapshot_findings!();
    let node = machine();
    node.put(CRYPTTAB, "# name device\nsafe /dev/vdb /etc/safe.key luks\n");
    node.check().has("boot.mounts fail reboot /etc/crypttab:2", "/etc/safe.key does not exist");
    with_lines(node.put("/etc/safe.key", "canary"), LINE).is(ID, "pass");
    // Only a live node shows that no token opens it.
    node.put(CRYPTTAB, "safe /dev/vdb canary\n");
    with_lines(&node, "").has("boot.mounts warn reboot /etc/crypttab:1", "asks for a passphrase");
}

#[test]
fn look_alikes_pass() {
    let lines = "a /dev/vdb none tpm2-device=auto\nb /dev/vdb /dev/urandom swap\n\
                 c /dev/vdz none noauto\nd /dev/vdb /gone nofail\n";
    machine().put(CRYPTTAB, lines).check().is(ID, "pass");
}

#[test]
fn a_missing_device_is_fatal_only_under_a_required_mount() {
    snapshot_findings!();
    let node = machine();
    node.put(CRYPTTAB, "safe UUID=a-1 /dev/urandom\n").check().is(ID, "warn");
    let report = with_lines(&node, LINE);
    report.has("boot.mounts fail reboot /etc/fstab:2", "no device UUID=a-1");
    assert_eq!(report.get(ID)["findings"].as_array().unwrap().len(), 1);
}

#[test]
fn a_volume_that_was_opened_by_hand_stays_shut() {
    snapshot_findings!();
    let node = machine();
    disk(&node, "dm-0", "253:0", Some(("inner", 20)));
    node.put("/sys/class/block/dm-0/dm/uuid", "CRYPT-LUKS2-a1-safe\n")
        .put("/sys/class/block/dm-0/dm/name", "safe\n")
        .link("/dev/mapper/safe", "../dm-0");
    with_lines(&node, LINE).has("boot.mounts fail reboot", "/dev/mapper/safe was set up by hand");
    node.put(CRYPTTAB, "safe /dev/vdb /etc/safe.key\n").put("/etc/safe.key", "canary");
    with_lines(&node, LINE).is(ID, "pass");
    node.put("/usr/lib/systemd/system-generators/systemd-fstab-generator", "");
    with_lines(&node, LINE).has("boot.mounts fail reboot", "systemd-cryptsetup is not installed");
}
