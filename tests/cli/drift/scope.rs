//! What drift cannot see, and what it sees without parsing.

use std::{ffi::OsStr, fs, os::unix::ffi::OsStrExt};

use super::{BASELINE, CHECK, accepted, drift, drifted};

const DROP_INS: &str = "/usr/lib/systemd/system/kubelet.service.d";

#[test]
fn a_name_that_is_not_utf8_is_not_passed_over() {
    let node = accepted(|node| node);
    fs::write(node.path(DROP_INS).join(OsStr::from_bytes(b"gr\xf6\xdfe.conf")), "").unwrap();
    let report = node.check();
    report.has("kubelet.args unknown restart", "not UTF-8");
    report.has(&format!("{CHECK} unknown now {DROP_INS}"), "not UTF-8");
}

#[test]
fn a_failed_probe_is_no_proof_of_no_drift() {
    let node = accepted(|node| node);
    fs::write(node.path("/etc/os-release"), "A=1\n".repeat(1 << 20)).unwrap();
    let report = node.check();
    report.has("kubelet.args unknown now", "larger than 1 MiB");
    report.has(&format!("{CHECK} unknown now"), "probe failed");
}

#[test]
fn all_of_etc_can_be_watched() {
    let node = accepted(|node| {
        node.configure("drift.extra_paths = ['/etc']")
            .link("/etc/mtab", "../proc/self/mounts")
            .put("/proc/self/mounts", "a")
            .put("/etc/hwdb.bin", vec![0; 5 << 20])
    });
    node.put("/proc/self/mounts", "b");
    assert!(drifted(&node).is_empty());
    node.put("/etc/hwdb.bin", vec![1; 5 << 20]);
    assert_eq!(drifted(&node), ["changed /etc/hwdb.bin"]);
}

#[test]
fn a_deleted_baseline_is_not_silently_started_anew() {
    let node = accepted(|node| node);
    node.remove(BASELINE).check().has(&format!("{CHECK} unknown now"), "was deleted");
    assert!(drift(&node, &["accept"]).starts_with("Started"));
}

#[test]
fn each_change_has_its_time() {
    let node = accepted(|node| node);
    let shown = drift(node.put("/etc/hosts", "192.0.2.5 a\n"), &["show"]);
    let time = shown.lines().find_map(|line| line.strip_prefix("  last written at ")).unwrap();
    assert!(time.parse::<jiff::Timestamp>().is_ok(), "{shown}");
}
