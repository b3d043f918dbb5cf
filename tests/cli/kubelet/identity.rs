//! What the kubelet needs in order to sign in, and where its name comes from.

use std::time::{Duration, UNIX_EPOCH};

use rcgen::{CertificateParams, DnType, KeyPair, date_time_ymd};

use super::{CONFIG, DROP_IN, kubeadm, kubelet_facts};
use crate::support::Node;

const PEM: &str = "/var/lib/kubelet/pki/kubelet-client-current.pem";
const KUBECONFIG: &str = "/etc/kubernetes/kubelet.conf";

#[test]
fn a_start_loads_the_kubeconfigs_certificate_before_the_rotated_one() {
    snapshot_findings!();
    let node = kubeadm();
    node.append(CONFIG, "rotateCertificates: true\n").kubeconfig(KUBECONFIG, "old.crt");
    node.check().has(&format!("kubelet.certificate fail restart {KUBECONFIG}"), "does not exist");
    let mut params = CertificateParams::default();
    params.not_after = date_time_ymd(2020, 1, 1);
    let expired = params.self_signed(&KeyPair::generate().unwrap()).unwrap().pem();
    node.put("/etc/kubernetes/old.crt", expired).extra_args("--bootstrap-kubeconfig=/etc/boot");
    node.check()
        .has("kubelet.certificate fail restart /etc/kubernetes/old.crt", "2020-01-01")
        .quiet_but(&["kubelet.certificate"]);
    node.kubeconfig("/etc/boot", "old.crt").check().quiet_but(&[]);
}

#[test]
fn a_kubeconfig_has_to_lead_to_a_server() {
    snapshot_findings!();
    let node = kubeadm();
    node.replace(KUBECONFIG, "current-context: c", "current-context: other");
    node.check().has(&format!("kubelet.args fail restart {KUBECONFIG}:3"), "current-context");
    let report = node.put(KUBECONFIG, "").check();
    report.is("kubelet.args", "fail").quiet_but(&["kubelet.args"]);
}

#[test]
fn an_override_made_of_the_hostname_pins_nothing() {
    for (name, follows) in [("%H", true), ("node1.example.test", false)] {
        let node = kubeadm();
        let start = format!("ExecStart=/usr/bin/kubelet $BASE --hostname-override={name}");
        node.put(DROP_IN, format!("[Service]\nExecStart=\n{start}\n"));
        assert_eq!(kubelet_facts(&node)["node_name"]["source"] == "hostname", follows);
    }
}

/// A certificate that names the node and no group.
fn with_certificate(mut params: CertificateParams) -> Node {
    params.distinguished_name.push(DnType::CommonName, "system:node:node1.example.test");
    let key = KeyPair::generate().unwrap();
    let node = kubeadm();
    node.put(PEM, params.self_signed(&key).unwrap().pem() + &key.serialize_pem());
    node
}

#[test]
fn a_certificate_from_the_future() {
    snapshot_findings!();
    let mut params = CertificateParams::default();
    params.not_before = date_time_ymd(4000, 1, 1);
    with_certificate(params).check().has("kubelet.certificate fail now", "not valid before");
}

#[test]
fn a_certificate_outside_the_group_of_nodes() {
    snapshot_findings!();
    let report = with_certificate(CertificateParams::default()).check();
    report.has("kubelet.certificate warn now", "O=system:nodes");
}

#[test]
fn a_certificate_that_is_about_to_expire() {
    snapshot_findings!();
    let in_a_week = UNIX_EPOCH.elapsed().unwrap() + Duration::from_secs(7 * 24 * 3600);
    let mut params = CertificateParams::default();
    params.not_after = date_time_ymd(1970, 1, 1) + in_a_week;
    let node = with_certificate(params);
    node.check().has("kubelet.certificate warn now", "certificate expires at");
    node.append(CONFIG, "rotateCertificates: true\n");
    node.check().has("kubelet.certificate warn now", "overdue for rotation");
}
