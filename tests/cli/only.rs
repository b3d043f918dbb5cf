//! `--only` changes which checks run, and not what they say. The one exception: a check that stands
//! aside for another's alarm is `unknown` when that other is left out.
//!
//! `NODEVET_TEST_ONLY=1 cargo test --test cli` also asks this of every node that the other tests
//! check, which takes minutes.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::{
    cloud::azure,
    support::{Node, is_alarm},
};

const KUBECONFIG: &str = "/etc/kubernetes/kubelet.conf";

fn checks(node: &Node, args: &[&str]) -> Vec<Value> {
    let run = node.run(&[&["--check", "--format", "json"], args].concat());
    let report: Value = serde_json::from_str(&run.stdout).unwrap_or_else(|_| panic!("{run:#?}"));
    report["checks"].as_array().unwrap().clone()
}

fn id(check: &Value) -> &str {
    check["id"].as_str().unwrap()
}

fn area(check: &Value) -> &str {
    id(check).split('.').next().unwrap()
}

fn is_selected(check: &Value, selector: &str) -> bool {
    id(check) == selector || area(check) == selector
}

/// Whether a quiet check sends its reader to another, in its reason for a skip or in a note.
fn points_to(check: &Value, other: &Value) -> bool {
    let notes = check["findings"].as_array().unwrap().iter().map(|note| &note["message"]);
    let mut texts = notes.chain([&check["reason"]]).filter_map(Value::as_str);
    !is_alarm(check) && texts.any(|text| text.contains(id(other)))
}

fn agrees(alone: &Value, full: &Value, left_out: &[&Value]) -> bool {
    let blockers = Vec::from_iter(left_out.iter().filter(|other| points_to(full, other)));
    let is_unknown = alone["status"] == "unknown";
    if full["status"] == "skip" && blockers.iter().any(|blocker| is_alarm(blocker)) {
        return is_unknown;
    }
    let is_same = alone["status"] == full["status"] && alone["findings"] == full["findings"];
    is_same || (is_unknown && !blockers.is_empty())
}

/// Runs each check alone, and each area alone, and reports every difference from the full run.
#[track_caller]
pub fn assert_agrees(node: &Node) {
    let all = checks(node, &[]);
    let mut differences = Vec::new();
    for selector in BTreeSet::from_iter(all.iter().flat_map(|check| [id(check), area(check)])) {
        let left_out = Vec::from_iter(all.iter().filter(|check| !is_selected(check, selector)));
        let some = checks(node, &["--only", selector]);
        assert_eq!(some.len(), all.len());
        for (alone, full) in some.iter().zip(&all) {
            if is_selected(full, selector) && !agrees(alone, full, &left_out) {
                differences.push(format!("--only {selector}\n  alone: {alone}\n  full:  {full}"));
            }
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

/// The node must set off these checks, or it would prove nothing about them.
#[track_caller]
fn assert_agrees_on(node: &Node, alarms: &[&str]) {
    let all = checks(node, &[]);
    let raised = Vec::from_iter(all.iter().filter(|check| is_alarm(check)).map(id));
    assert_eq!(raised, alarms);
    assert_agrees(node);
}

fn kubeadm() -> Node {
    Node::kubeadm("1.34.3")
}

#[test]
fn a_healthy_node() {
    assert_agrees_on(&kubeadm(), &[]);
}

#[test]
fn a_host_that_lost_the_name_that_it_joined_under() {
    let node = kubeadm();
    node.put("/etc/hostname", "other.example.test\n")
        .put("/proc/sys/kernel/hostname", "localhost\n");
    assert_agrees_on(&node, &["hostname.valid"]);
}

#[test]
fn a_kubelet_without_its_kubeconfig() {
    let node = kubeadm();
    node.remove(KUBECONFIG);
    assert_agrees_on(&node, &["kubelet.args"]);
}

#[test]
fn a_plugin_whose_check_is_blocked_says_unknown() {
    let args = ["--check", "--only", "kubelet.certificate", "--format", "nagios"];
    let run = kubeadm().remove(KUBECONFIG).run(&args);
    assert!(run.code == 3 && run.stdout.starts_with("NODEVET UNKNOWN"), "{run:?}");
}

#[test]
fn a_kubelet_that_cannot_start() {
    let node = kubeadm();
    node.link("/etc/systemd/system/kubelet.service", "/dev/null");
    assert_agrees_on(&node, &["kubelet.args"]);
}

#[test]
fn a_kubelet_with_bad_settings_and_no_runtime() {
    let node = kubeadm();
    node.put("/etc/fstab", "/swap none swap sw\n").extra_args(
        "--container-runtime-endpoint=unix:///run/crio/crio.sock --hostname-override=other \
         --node-ip=127.0.0.1 --node-labels=a=b/c",
    );
    let alarms = [
        "kubelet.args",
        "kubelet.node-name",
        "kubelet.node-ip",
        "kubelet.labels",
        "kubelet.swap",
        "node.runtime",
    ];
    assert_agrees_on(&node, &alarms);
}

#[test]
fn a_host_that_changes_at_its_next_boot() {
    let (node, profile) = (kubeadm(), "/etc/NetworkManager/system-connections/eth0.nmconnection");
    node.service("NetworkManager", "ExecStart=/usr/sbin/NetworkManager\n")
        .put(
            profile,
            "[connection]\ntype=ethernet\n[ipv4]\nmethod=manual\naddress1=192.0.2.11/24\n",
        )
        .chmod(profile, 0o600)
        .put("/etc/resolv.conf", "search corp.test\nnameserver 192.0.2.1\n")
        .put("/proc/sys/kernel/hostname", "node1.example.test\n")
        .put("/etc/hostname", "node2.example.test\n")
        .configure("dns.expected_search = ['site.test']\n");
    assert_agrees_on(&node, &["hostname.persistent", "dns.search", "nm.dns-search"]);
}

#[test]
fn a_resolver_that_the_next_boot_takes_away() {
    let (node, real) = (kubeadm(), "/run/systemd/resolve/resolv.conf");
    node.put(real, "nameserver 192.0.2.1\n")
        .link("/etc/resolv.conf", real)
        .link("/etc/systemd/system/systemd-resolved.service", "/dev/null")
        .put("/etc/nsswitch.conf", "hosts: files\n")
        .extra_args(&format!("--resolv-conf={real}"));
    assert_agrees_on(&node, &["dns.fqdn", "dns.resolv-conf"]);
}

#[test]
fn a_cloud_config_for_another_vm() {
    let node = azure::on_openshift();
    node.replace("/etc/azure/azure.conf", "westus", "eastus")
        .replace("/etc/azure/azure.conf", "cluster-rg", "other")
        .put(
            "/etc/origin/master/master-config.yaml",
            "kubernetesMasterConfig: {controllerArguments: {}}\n",
        );
    assert_agrees_on(&node, &["azure.location", "azure.instance", "control-plane.cloud-provider"]);
}

#[test]
fn a_cloud_config_that_does_not_parse_and_no_network_manager() {
    let node = azure::on_openshift();
    node.replace("/etc/azure/azure.conf", ": ", "=")
        .remove("/etc/systemd/system/multi-user.target.wants/NetworkManager.service");
    assert_agrees_on(&node, &["nm.running", "azure.config"]);
}

#[test]
fn a_master_whose_kubelet_has_the_wrong_provider() {
    let node = Node::kubeadm("1.17.5");
    let pod = "spec: {containers: [{command: [kube-controller-manager, --cloud-provider=aws]}]}";
    node.put("/etc/kubernetes/manifests/kube-controller-manager.yaml", pod)
        .extra_args("--cloud-provider=AWS");
    assert_agrees_on(&node, &["kubelet.cloud-provider"]);
}

#[test]
fn an_openstack_config_that_lacks_a_key() {
    let (node, config) = (Node::kubeadm("1.17.5"), "/etc/kubernetes/cloud.conf");
    node.extra_args(&format!("--cloud-provider=openstack --cloud-config={config}"))
        .put(config, "[Global]\nauth-url = https://keystone.example.test/v3\npassword = canary\n")
        .chmod("/etc", 0o755)
        .chmod("/etc/kubernetes", 0o755);
    assert_agrees_on(&node, &["openstack.config", "cloud.secret-mode"]);
}

#[test]
fn a_node_that_drifted_and_breaks_its_rules() {
    let node = kubeadm();
    node.configure(
        "[[expect]]\nname = 'pods'\nfact = 'kubelet.flag.max-pods'\nequals = 50\n\
         [[expect]]\nname = 'search'\nfact = 'dns.search'\ncontains = 'corp.test'\n",
    );
    assert_eq!(node.run(&["drift", "accept"]).code, 0);
    node.extra_args("--max-pods=60").append("/etc/hosts", "::1 a\n");
    assert_agrees_on(&node, &["drift.files", "expect.pods", "expect.search"]);
}
