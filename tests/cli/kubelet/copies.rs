//! What a copy can and cannot show: sosreports, and the version.

use super::{CONFIG, DEFAULTS, kubeadm};
use crate::support::{Node, nodevet};

/// What Debian's sosreport keeps of a kubeadm node.
fn sosreport() -> Node {
    let node = kubeadm();
    node.put("/sos_commands/dpkg/dpkg_-l", "ii  kubelet   1.31.4-1.1   amd64   Node agent\n")
        .link("/installed-debs", "sos_commands/dpkg/dpkg_-l")
        .put("/etc/fstab", "/swap none swap sw\n")
        .put("/etc/resolv.conf", "nameserver 127.0.0.53\n");
    for directory in ["/var/lib/kubelet", "/etc/kubernetes"] {
        std::fs::remove_dir_all(node.path(directory)).unwrap();
    }
    node
}

#[test]
fn what_a_sosreport_leaves_out_is_not_missing_and_not_a_pass() {
    snapshot_findings!();
    let node = sosreport();
    let report = node.check();
    for id in ["kubelet.swap", "kubelet.node-name", "dns.resolv-conf"] {
        report.is(id, "skip");
    }
    report.has("kubelet.args unknown restart", "leaves out").quiet_but(&["kubelet.args"]);
    node.extra_args("--cloud-provider=aws");
    node.check().has(&format!("kubelet.cloud-provider fail restart {DEFAULTS}:1"), "aws");
}

#[test]
fn a_sosreport_gives_the_version_by_its_packages() {
    let node = sosreport();
    let facts = nodevet(&["facts", "--root", node.path("/").to_str().unwrap()]).stdout;
    assert!(facts.contains("\"1.31.4\""), "{facts}");
}

#[test]
fn an_unreadable_input_is_unknown() {
    snapshot_findings!();
    for path in [CONFIG, DEFAULTS] {
        let node = kubeadm();
        std::fs::File::create(node.path(path)).unwrap().set_len(1 << 30).unwrap();
        node.check().has("kubelet.args unknown restart", path).is("kubelet.swap", "unknown");
    }
}

#[test]
fn what_a_sosreport_masks_was_not_seen() {
    let node = kubeadm();
    node.put("/sos_commands/a", "")
        .append(CONFIG, "providerID: ********\n")
        .replace(
            "/etc/kubernetes/kubelet.conf",
            "{server:",
            "{certificate-authority-data: ***** MASKED *****, server:",
        )
        .put("/var/lib/kubelet/pki/kubelet-client-current.pem", "-----SCRUBBED CERTIFICATE-----\n");
    node.check().is("kubelet.args", "pass").is("kubelet.certificate", "skip").quiet_but(&[]);
}
