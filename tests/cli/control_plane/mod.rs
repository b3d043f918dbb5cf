//! Control-plane hosts: their certificates, static pods and addresses.

mod address;
mod certificates;
mod manifests;

use std::time::Duration;

use base64::{Engine, prelude::BASE64_STANDARD};
use jiff::{SignedDuration, Timestamp};
use rcgen::{BasicConstraints, CertificateParams, DnType, IsCa, Issuer, KeyPair};

use crate::support::Node;

const CERTIFICATES: &str = "control-plane.certificates";
const MANIFESTS: &str = "control-plane.manifests";
const ADDRESS: &str = "control-plane.address";
const API_SERVER: &str = "/etc/kubernetes/manifests/kube-apiserver.yaml";
const PKI: &str = "/etc/kubernetes/pki";
const YEAR: i32 = 365;

const API_SERVER_POD: &str = "\
apiVersion: v1
kind: Pod
metadata: {name: kube-apiserver, namespace: kube-system}
spec:
  containers:
  - command:
    - kube-apiserver
    - --advertise-address=192.0.2.11
    - --client-ca-file=/etc/kubernetes/pki/ca.crt
    - --tls-cert-file=/etc/kubernetes/pki/apiserver.crt
    - --tls-private-key-file=/etc/kubernetes/pki/apiserver.key
    - --oidc-client-secret=canary
    env: [{name: HTTPS_PROXY, value: 'http://u:canary@proxy'}, {name: A, value: canary}]
    image: registry.k8s.io/kube-apiserver:v1.34.3
    name: kube-apiserver
    volumeMounts: [{name: certs, mountPath: /etc/kubernetes/pki}]
  hostNetwork: true
  volumes:
  - {name: certs, hostPath: {path: /etc/kubernetes/pki, type: DirectoryOrCreate}}
";
const ETCD_POD: &str = "\
apiVersion: v1
kind: Pod
metadata: {name: etcd, namespace: kube-system}
spec:
  hostNetwork: true
  containers:
  - {name: etcd, image: etcd, command: [etcd, '--listen-client-urls=https://[::1]:2379,https://192.0.2.11:2379']}
";

/// A certificate and its key, which can sign others.
pub struct Pair {
    certificate: String,
    key: String,
    issuer: Issuer<'static, KeyPair>,
}

impl Pair {
    /// It ends in that many days. Without `by` it is a CA, with the name that every CA has.
    fn new(days: i32, by: Option<&Self>) -> Self {
        let mut params = CertificateParams::new(["192.0.2.11".to_owned()]).unwrap();
        params.distinguished_name.push(DnType::CommonName, by.map_or("kubernetes", |_| "leaf"));
        let end = Timestamp::now() + SignedDuration::from_hours(24 * i64::from(days));
        params.not_after =
            rcgen::date_time_ymd(1970, 1, 1) + Duration::from_secs(end.as_second().unsigned_abs());
        let key = KeyPair::generate().unwrap();
        let signed = match by {
            Some(ca) => params.signed_by(&key, &ca.issuer),
            None => {
                params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
                params.self_signed(&key)
            }
        };
        let (certificate, pem) = (signed.unwrap().pem(), key.serialize_pem());
        Self { certificate, key: pem, issuer: Issuer::new(params, key) }
    }

    fn put<'a>(&self, node: &'a Node, stem: &str) -> &'a Node {
        node.put(&format!("{stem}.crt"), &self.certificate).put(&format!("{stem}.key"), &self.key)
    }

    fn kubeconfig(&self, ca: &Self) -> String {
        let [ca, certificate, key] =
            [&ca.certificate, &self.certificate, &self.key].map(|pem| BASE64_STANDARD.encode(pem));
        format!(
            "clusters:\n- cluster:\n    certificate-authority-data: {ca}\n    \
             server: https://192.0.2.11:6443\n  name: c\n\
             contexts: [{{name: c, context: {{cluster: c, user: c}}}}]\ncurrent-context: c\n\
             users:\n- name: c\n  user:\n    client-certificate-data: {certificate}\n    \
             client-key-data: {key}\n"
        )
    }
}

fn worker(version: &'static str) -> Node {
    let node = Node::kubeadm(version);
    node.append("/var/lib/kubelet/config.yaml", "staticPodPath: /etc/kubernetes/manifests\n");
    node
}

/// A healthy kubeadm control-plane host, and its CA.
pub fn master() -> (Node, Pair) {
    let (node, ca) = (worker("1.34.3"), Pair::new(10 * YEAR, None));
    ca.put(&node, &format!("{PKI}/ca"));
    Pair::new(YEAR, Some(&ca)).put(&node, &format!("{PKI}/apiserver"));
    for name in ["scheduler", "admin"] {
        node.put(
            &format!("/etc/kubernetes/{name}.conf"),
            Pair::new(YEAR, Some(&ca)).kubeconfig(&ca),
        );
    }
    node.put(API_SERVER, API_SERVER_POD).put("/etc/kubernetes/manifests/etcd.yaml", ETCD_POD);
    (node, ca)
}

/// A server of k3s or RKE2, with no files of its control plane yet.
fn rancher(product: &str) -> Node {
    let node = Node::empty("1.31.7");
    let unit = if product == "k3s" { "k3s" } else { "rke2-server" };
    node.put("/etc/hostname", "node1\n")
        .service(unit, &format!("ExecStart=/usr/local/bin/{product} server\n"))
        .put(&format!("/etc/rancher/{product}/config.yaml"), "data-dir: /data\ntoken: canary\n")
        .certificate("/data/agent/client-kubelet.crt", "node1");
    node
}

fn openshift(version: &'static str) -> Node {
    let node = Node::empty(version);
    node.put("/etc/origin/node/node-config.yaml", "kind: NodeConfig\n").put(
        "/etc/origin/master/master-config.yaml",
        "servingInfo:\n  bindAddress: 0.0.0.0:8443\n  certFile: master.server.crt\n  \
         keyFile: master.server.key\n  namedCertificates:\n  \
         - {certFile: named/public.crt, keyFile: named/public.key}\n",
    );
    node.service("origin-node", "ExecStart=/usr/bin/openshift start node\n")
        .service("docker", "ExecStart=/usr/bin/dockerd\n")
        .put("/etc/sysconfig/origin-node", "BOOTSTRAP_CONFIG_NAME=masters\n");
    node
}

#[test]
fn a_healthy_host_passes_and_a_worker_skips() {
    snapshot_findings!();
    let report = master().0.check();
    report.is(CERTIFICATES, "pass").is(MANIFESTS, "pass").is(ADDRESS, "skip");
    let (node, ca) = (worker("1.34.3"), Pair::new(YEAR, None));
    node.put(&format!("{PKI}/ca.crt"), &ca.certificate)
        .put("/etc/kubernetes/admin.conf", Pair::new(-1, Some(&ca)).kubeconfig(&ca));
    node.check().is(CERTIFICATES, "skip").is(MANIFESTS, "skip").is(ADDRESS, "skip");
}

#[test]
fn a_copy_is_no_alarm_for_the_secrets_that_it_lacks() {
    let node = master().0;
    node.remove(&format!("{PKI}/ca.key")).remove(&format!("{PKI}/apiserver.key"));
    node.check().is(CERTIFICATES, "pass").is(MANIFESTS, "pass");
    node.remove(&format!("{PKI}/apiserver.crt")).put("/sos_commands/date", "");
    node.check().is(CERTIFICATES, "pass").is(MANIFESTS, "pass");
}

#[test]
fn a_manifest_drifts_and_a_renewal_does_not() {
    snapshot_findings!();
    let (node, ca) = master();
    assert_eq!(node.run(&["drift", "accept"]).code, 0);
    let state = node.text("/var/lib/nodevet/baseline.json");
    assert!(state.contains(API_SERVER) && !state.contains("canary") && !state.contains("ca.key"));
    assert!(!node.run(&["facts"]).stdout.contains(ca.key.lines().nth(2).unwrap()));
    let renewed = Pair::new(2 * YEAR, Some(&ca));
    renewed.put(&node, &format!("{PKI}/apiserver"));
    node.put("/etc/kubernetes/admin.conf", renewed.kubeconfig(&ca))
        .check()
        .is("drift.files", "pass");
    node.replace(API_SERVER, "secret=canary", "secret=canary2");
    node.check().has(&format!("drift.files warn now {API_SERVER}"), "--oidc-client-secret");
}

#[test]
fn a_manifest_that_rke2_rewrites_is_no_drift() {
    snapshot_findings!();
    let (node, path) = (rancher("rke2"), "/data/agent/pod-manifests/etcd.yaml");
    assert_eq!(node.put(path, ETCD_POD).run(&["drift", "accept"]).code, 0);
    node.replace(path, "image: etcd", "image: new").check().is("drift.files", "pass");
    node.put(path, "").check().has(&format!("{MANIFESTS} fail now {path}"), "is empty");
}

#[test]
fn a_manifest_that_is_no_file_is_not_passed_over() {
    let node = worker("1.34.3");
    let path = "/etc/kubernetes/manifests/etcd.yaml";
    let report = node.link(path, path).check();
    assert!(report.0.to_string().contains("is a loop of links, not a file"), "{}", report.0);
}

#[test]
fn drift_shows_no_number_from_a_pods_variables() {
    let (node, _) = master();
    node.put("/etc/machine-id", "0123456789abcdef0123456789abcdef\n");
    assert_eq!(node.run(&["drift", "accept"]).code, 0);
    node.replace(API_SERVER, "{name: A,", "{name: SUPPORT_PIN, value: '987654'}, {name: A,");
    let shown = node.run(&["drift", "show"]).stdout;
    assert!(shown.contains(API_SERVER) && !shown.contains("987654"), "{shown}");
}
