//! What the kubelet needs in order to sign in, and where its name comes from.

use super::{CONFIG, DROP_IN, kubeadm, kubelet_facts};

const KUBECONFIG: &str = "/etc/kubernetes/kubelet.conf";

#[test]
fn a_start_loads_the_kubeconfigs_certificate_before_the_rotated_one() {
    snapshot_findings!();
    let node = kubeadm();
    node.append(CONFIG, "rotateCertificates: true\n").kubeconfig(KUBECONFIG, "old.crt");
    node.check().has(&format!("kubelet.certificate fail restart {KUBECONFIG}"), "does not exist");
    let mut params = rcgen::CertificateParams::default();
    params.not_after = rcgen::date_time_ymd(2020, 1, 1);
    let expired = params.self_signed(&rcgen::KeyPair::generate().unwrap()).unwrap().pem();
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
