//! Each verdict here is that of kubelet 1.34 on the same edit.

use rcgen::{CertificateParams, KeyPair, date_time_ymd};

use super::{CONFIG, KUBECONFIG, PEM, kubeadm};

const SERVER: &str = "server: 'https://api.example.test:6443'";
const USER: &str = "user: {client-certificate:";

#[test]
fn what_client_go_refuses() {
    snapshot_findings!();
    let cluster = |more| (SERVER, format!("{SERVER}, {more}"));
    let user = |more| (USER, format!("user: {{{more}, client-certificate:"));
    for (from, to) in [
        ("kind: Config", "kind: config".into()),
        ("users: [", "users: [{name: c}, ".into()),
        ("https://", "htps://canary@".into()),
        ("client-key", "clientKey".into()),
        cluster("insecure-skip-tls-verify: 'false'"),
        cluster("insecure-skip-tls-verify: true, certificate-authority: ca.crt"),
        cluster("certificate-authority-data: canary!"),
        cluster("proxy-url: 'ftp://u:canary@proxy'"),
        user("client-key-data: Y2FuYXJ5"),
        user("token: canary, username: a"),
        user("as-groups: [a]"),
        user("auth-provider: {name: gcp}"),
        user("exec: {apiVersion: client.authentication.k8s.io/v1, command: a}"),
        user("exec: {apiVersion: client.authentication.k8s.io/v1alpha1, command: a}"),
    ] {
        let report = kubeadm().replace(KUBECONFIG, from, &to).check();
        report.is("kubelet.args", "fail").quiet_but(&["kubelet.args"]);
    }
}

#[test]
fn what_client_go_passes_over() {
    for (from, to) in [
        ("apiVersion: v1\nkind: Config\n", "\u{feff}foo: bar\r\n"),
        ("users: [", "users: [{name: other, user: {client-key: /gone}}, "),
        (":6443'", ":6443/', certificate-authority-data: ''"),
        (USER, "user: {token: canary, exec: null, client-certificate:"),
    ] {
        kubeadm().replace(KUBECONFIG, from, to).check().quiet_but(&[]);
    }
}

#[test]
fn a_context_without_a_user_works_only_on_a_rotated_certificate() {
    snapshot_findings!();
    let node = kubeadm();
    node.replace(KUBECONFIG, "user: c}", "user: other}");
    node.check().has("kubelet.api fail restart", "no user");
    node.append(CONFIG, "rotateCertificates: true\n").check().quiet_but(&[]);
    node.extra_args("--bootstrap-kubeconfig=/etc/boot")
        .check()
        .has("kubelet.args fail restart", "gone");
}

#[test]
fn an_empty_kubeconfig_is_written_anew_only_from_a_bootstrap_one() {
    snapshot_findings!();
    let node = kubeadm();
    node.put(KUBECONFIG, "").extra_args("--bootstrap-kubeconfig=/etc/boot");
    node.check().has(&format!("kubelet.args fail restart {KUBECONFIG}"), "is empty");
    node.put("/etc/boot", [0; 9]).check().has("kubelet.args fail restart /etc/boot", "zeroed");
    node.kubeconfig("/etc/boot", PEM).check().quiet_but(&[]);
}

#[test]
fn a_client_certificate_that_is_damaged() {
    snapshot_findings!();
    let node = kubeadm();
    let whole = node.text(PEM);
    let other_key = whole.split("-----BEGIN PRIVATE").next().unwrap().to_owned()
        + &KeyPair::generate().unwrap().serialize_pem();
    for (text, says) in
        [("", "empty"), (&whole[..whole.len() - 60], "cut off"), (&other_key, "another")]
    {
        node.put(PEM, text).check().has(&format!("kubelet.certificate fail restart {PEM}"), says);
    }
}

#[test]
fn a_ca_that_is_empty_or_has_expired() {
    snapshot_findings!();
    let node = kubeadm();
    node.replace(KUBECONFIG, SERVER, &format!("{SERVER}, certificate-authority: ca.crt"));
    node.put("/etc/kubernetes/ca.crt", "").check().has("kubelet.args fail restart", "is empty");
    let mut params = CertificateParams::default();
    params.not_after = date_time_ymd(2020, 1, 1);
    let expired = params.self_signed(&KeyPair::generate().unwrap()).unwrap().pem();
    node.put("/etc/kubernetes/ca.crt", expired).check().has("kubelet.api fail now", "2020-01-01");
}

#[test]
fn a_node_may_not_act_as_another_user() {
    snapshot_findings!();
    let node = kubeadm();
    node.replace(KUBECONFIG, USER, "user: {as: bob, client-certificate:");
    node.check().has(&format!("kubelet.api fail restart {KUBECONFIG}:6"), "`as`");
    node.append(CONFIG, "rotateCertificates: true\n").check().quiet_but(&[]);
}

#[test]
fn a_sosreport_may_mask_secrets() {
    let node = kubeadm();
    node.put("/sos_commands/host/hostname", "node1.example.test");
    node.append(KUBECONFIG, "extensions:\n- name: ***** MASKED *****\n");
    node.check().is("kubelet.certificate", "pass");
}

#[test]
fn the_key_that_a_kubeconfig_names_is_not_parsed_once_the_kubelet_has_rotated() {
    let node = kubeadm();
    node.certificate("/etc/other.pem", "other").extra_args("--bootstrap-kubeconfig=/etc/boot");
    node.replace(KUBECONFIG, &format!("client-key: '{PEM}'"), "client-key: /etc/other.pem");
    node.check().is("kubelet.certificate", "fail");
    node.append(CONFIG, "rotateCertificates: true\n").check().quiet_but(&[]);
}

#[test]
fn a_proxys_password_is_not_taken_for_a_path() {
    let node = kubeadm();
    node.replace(KUBECONFIG, SERVER, &format!("{SERVER}, proxy-url: 'http://bob:/canary@p:3128'"));
    assert_eq!(node.run(&["facts"]).code, 0);
    assert_eq!(node.check().0["verdict"]["restart"], "fail");
}
