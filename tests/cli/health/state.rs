//! Checkpoints, and the kubelet's own certificates.

use super::{CONFIG, kubeadm};
use crate::support::Node;

const CPU: &str = "/var/lib/kubelet/cpu_manager_state";
const SOUND: &str = r#"{"policyName":"none","defaultCpuSet":"","checksum":1353318690}"#;

#[test]
fn a_checkpoint_that_the_kubelet_cannot_restore() {
    snapshot_findings!();
    let node = kubeadm();
    node.put(CPU, SOUND).check().is("kubelet.state", "pass");
    let altered = SOUND.replace("690", "691");
    for (text, says) in
        [("", "empty"), ("\0\0\0", "zeroed"), (&SOUND[..30], "cut off"), (&altered, "checksum")]
    {
        let report = node.put(CPU, text).check();
        report
            .has(&format!("kubelet.state fail restart {CPU}"), says)
            .quiet_but(&["kubelet.state"]);
    }
}

#[test]
fn a_file_that_no_start_fails_on_is_no_fault() {
    let node = kubeadm();
    node.put("/var/lib/kubelet/device-plugins/kubelet_internal_checkpoint", "");
    let clear = format!("[Service]\nExecStartPre=/bin/rm -f {CPU}\n");
    node.put(CPU, "").put("/etc/systemd/system/kubelet.service.d/20.conf", clear);
    node.check().is("kubelet.state", "pass");
    for (version, status) in [("1.33.1", "pass"), ("1.34.3", "fail")] {
        let node = Node::kubeadm(version);
        node.put("/var/lib/kubelet/dra_manager_state", "").check().is("kubelet.state", status);
    }
}

#[test]
fn the_state_is_where_the_flags_say() {
    let node = kubeadm();
    node.extra_args("--root-dir=/data").put(CPU, "").check().is("kubelet.state", "pass");
    node.put("/data/pods", "").check().has("kubelet.state fail restart /data/pods", "no directory");
}

#[test]
fn a_serving_certificate_and_its_key() {
    snapshot_findings!();
    let (node, pki) = (kubeadm(), "/var/lib/kubelet/pki");
    let [certificate, key] = ["crt", "key"].map(|ending| format!("{pki}/kubelet.{ending}"));
    node.certificate(&certificate, "a").put(&key, node.text(&certificate));
    node.check().is("kubelet.state", "pass");
    node.certificate(&key, "b")
        .check()
        .has(&format!("kubelet.state fail restart {key}"), "another");
    node.put(&certificate, "").check().has("kubelet.state fail restart", "empty");
    node.append(CONFIG, "serverTLSBootstrap: true\n").check().is("kubelet.state", "pass");
    node.put(&format!("{pki}/kubelet-server-current.pem"), "").check().is("kubelet.state", "fail");
}

#[test]
fn a_zeroed_config_and_an_empty_client_ca() {
    snapshot_findings!();
    let node = kubeadm();
    node.append(CONFIG, "authentication: {x509: {clientCAFile: ca.crt}}\n");
    node.put("/var/lib/kubelet/ca.crt", "").check().has("kubelet.state fail restart", "empty");
    node.put(CONFIG, [0; 64]).check().has("kubelet.args fail restart", "zeroed");
}
