//! The resolver file that the kubelet gives to pods.

use super::{CONFIG, DEFAULTS, kubeadm};
use crate::support::Node;

const ID: &str = "dns.resolv-conf";
const PODS: &str = "/etc/pods.conf";

fn behind_a_stub() -> Node {
    let node = kubeadm();
    node.link("/etc/resolv.conf", "../run/systemd/resolve/stub-resolv.conf");
    node
}

#[test]
fn it_is_read_as_the_kubelet_reads_it() {
    snapshot_findings!();
    let five = "search a.test b.test c.test d.test e.test\n";
    for (version, text, expected) in [
        ("1.34.3", "# nameserver 127.0.0.1\r\n nameserver 192.0.2.1\r\n", None),
        ("1.34.3", "nameserver ::1\n", Some((1, "::1"))),
        ("1.34.3", &"nameserver 192.0.2.1\n".repeat(4), Some((4, "only 3"))),
        ("1.34.3", five, None),
        ("1.25.3", five, Some((1, "d.test"))),
    ] {
        let node = Node::kubeadm(version);
        node.append(CONFIG, &format!("clusterDomain: cluster.local\nresolvConf: {PODS}\n"));
        let report = node.put(PODS, text).check();
        match expected {
            Some((line, says)) => report.has(&format!("{ID} warn restart {PODS}:{line}"), says),
            None => report.is(ID, "pass"),
        };
    }
}

#[test]
fn the_hosts_stub_is_no_use_to_pods() {
    snapshot_findings!();
    behind_a_stub().check().has("dns.resolv-conf warn restart", "127.0.0.53");
}

#[test]
fn an_empty_flag_gives_pods_no_file() {
    behind_a_stub().extra_args("--resolv-conf=").check().is(ID, "pass");
}

#[test]
fn a_missing_file_fails() {
    snapshot_findings!();
    let report = behind_a_stub().extra_args(&format!("--resolv-conf={PODS}")).check();
    report.has(&format!("{ID} fail restart {DEFAULTS}:1"), PODS);
}

#[test]
fn an_unreadable_file_is_unknown() {
    snapshot_findings!();
    let node = behind_a_stub();
    node.extra_args(&format!("--resolv-conf={PODS}")).unreadable(PODS).check().is(ID, "unknown");
}

#[test]
fn a_relative_path_starts_at_the_config_file() {
    let node = kubeadm();
    node.append(CONFIG, "resolvConf: pods.conf\n")
        .put("/var/lib/kubelet/pods.conf", "nameserver 192.0.2.1\n");
    node.check().is(ID, "pass");
}

#[test]
fn a_file_under_run_needs_its_writer() {
    snapshot_findings!();
    let node = kubeadm();
    node.append(CONFIG, "resolvConf: /run/systemd/resolve/resolv.conf\n").check().is(ID, "skip");
    node.link("/etc/systemd/system/systemd-resolved.service", "/dev/null");
    node.check().has("dns.resolv-conf fail reboot", "systemd-resolved");
}
