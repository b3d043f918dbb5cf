//! Each platform is found by its files, and its launcher is followed.

use super::{CONFIG, flag, kubeadm, kubelet_facts};
use crate::support::Node;

const NODE_CONFIG: &str = "/etc/origin/node/node-config.yaml";
const WANTED: &str = "/etc/systemd/system/multi-user.target.wants/kubelet.service";

fn host(version: &'static str) -> Node {
    let node = Node::empty(version);
    node.put("/etc/hostname", "node1\n").put("/etc/resolv.conf", "nameserver 192.0.2.1\n");
    node
}

fn openshift3(start: &str) -> Node {
    let node = host("1.9.1");
    node.service("origin-node", &format!("EnvironmentFile=/etc/sysconfig/origin-node\nExecStart={start}\n"))
        .put("/etc/sysconfig/origin-node", format!("CONFIG_FILE={NODE_CONFIG}\n"))
        .certificate("/etc/origin/node/node.crt", "node1")
        .kubeconfig("/etc/origin/node/node.kubeconfig", "node.crt")
        .put(NODE_CONFIG, "kind: NodeConfig\nmasterKubeConfig: node.kubeconfig\nnodeName: node1\nkubeletArguments:\n  max-pods:\n  - '40'\n");
    node
}

#[test]
fn a_shared_unit_is_told_apart_by_the_files_around_it() {
    snapshot_findings!();
    for (path, platform) in [
        ("/usr/local/bin/kubenswrapper", "openshift4"),
        ("/opt/azure/containers/kubelet.sh", "aks"),
        ("/etc/eks/kubelet/environment", "eks"),
        ("/etc/rancher/k3s/config.yaml", "kubeadm"),
        (NODE_CONFIG, "kubeadm"),
    ] {
        assert_eq!(kubeadm().put(path, "").check().0["platform"], platform, "{path}");
    }
    let report = host("1.34.3").service("kubelet", "ExecStart=/opt/bin/kubelet\n").check();
    assert_eq!(report.is("kubelet.args", "pass").0["platform"], "generic");
    host("1.34.3").check().is("kubelet.args", "skip").is("kubelet.node-name", "skip");
}

#[test]
fn nodeadm_starts_the_kubelet_on_eks() {
    snapshot_findings!();
    let node = kubeadm();
    node.put("/etc/eks/release", "")
        .remove(WANTED)
        .check()
        .has("kubelet.args fail reboot", "enabled");
    node.service("nodeadm-run", "ExecStart=/usr/bin/nodeadm\n").check().is("kubelet.args", "pass");
}

fn origin() -> Node {
    openshift3("/usr/bin/openshift start node --config=${CONFIG_FILE} $OPTIONS")
}

#[test]
fn openshift3_makes_flags_from_its_node_config() {
    snapshot_findings!();
    let node = origin();
    node.check()
        .is("kubelet.args", "pass")
        .is("kubelet.node-name", "pass")
        .is("kubelet.swap", "pass");
    assert_eq!(flag(&node, "max-pods").unwrap(), format!("40 {NODE_CONFIG}:6"));
}

#[test]
fn openshift3_has_a_cloud_config_and_no_provider() {
    snapshot_findings!();
    let report = origin().put("/etc/origin/cloudprovider/aws.conf", "").check();
    report.has("kubelet.cloud-provider warn restart", "aws");
}

#[test]
fn openshift3_takes_the_last_kubelet_arguments() {
    snapshot_findings!();
    let report = origin().append(NODE_CONFIG, "kubeletArguments: {}\n").check();
    report.has(&format!("kubelet.args warn restart {NODE_CONFIG}:4"), "kubeletArguments");
}

#[test]
fn openshift3_wants_strings_for_arguments() {
    snapshot_findings!();
    let report = origin().append(NODE_CONFIG, "kubeletArguments: {max-pods: [40]}\n").check();
    report.has(&format!("kubelet.args fail restart {NODE_CONFIG}:7"), "max-pods");
}

#[test]
fn openshift310_starts_from_its_bootstrap_config() {
    snapshot_findings!();
    let node = openshift3("/usr/local/bin/openshift-node");
    let config = node.text(NODE_CONFIG);
    node.remove(NODE_CONFIG).check().has("kubelet.args fail restart", NODE_CONFIG);
    node.put("/etc/origin/node/bootstrap-node-config.yaml", config);
    assert_eq!(
        flag(&node, "max-pods").unwrap(),
        "40 /etc/origin/node/bootstrap-node-config.yaml:6"
    );
}

#[test]
fn openshift4_passes_words_through_its_wrapper() {
    let node = host("1.29.8");
    node.put("/usr/local/bin/kubenswrapper", "#!/bin/sh\nif true; then exec \"$@\"; fi\n")
        .put(CONFIG, "kind: KubeletConfiguration\napiVersion: kubelet.config.k8s.io/v1beta1\n")
        .service("kubelet", &format!("ExecStart=/usr/local/bin/kubenswrapper /usr/bin/kubelet --config={CONFIG} --hostname-override=${{N}}\n"));
    node.check().is("kubelet.args", "pass");
    assert_eq!(kubelet_facts(&node)["node_name"]["name"], "node1");
}

#[test]
fn k3s_and_rke2_merge_their_options() {
    snapshot_findings!();
    for product in ["k3s", "rke2"] {
        let (node, config) = (host("1.31.7"), format!("/etc/rancher/{product}/config.yaml"));
        let start = format!(
            "ExecStart=/usr/local/bin/{product} agent '--token' 'canary' --node-name edge\n"
        );
        node.service(&format!("{product}-agent"), &start)
            .put("/usr/lib/systemd/system/rke2-server.service", "[Service]\n")
            .put(&config, "token: canary\nnode-name: other\nkubelet-arg: [v=1, max-pods=5]\n")
            .put(&format!("{config}.d/a.yaml"), "kubelet-arg: [v=2]\n")
            .put(&format!("{config}.d/b.yml"), "kubelet-arg+: --port=1\n")
            .certificate(&format!("/var/lib/rancher/{product}/agent/client-kubelet.crt"), "edge");
        assert_eq!(node.check().is("kubelet.node-name", "pass").0["platform"], product);
        assert_eq!(flag(&node, "max-pods"), None);
        assert_eq!(flag(&node, "v").unwrap(), format!("2 {config}.d/a.yaml:1"));
        assert_eq!(flag(&node, "port").unwrap(), format!("1 {config}.d/b.yml:1"));
        node.append(&config, "with-node-id: true\n").put("/etc/rancher/node/id", "0a1b2c3d\n");
        node.check().has("kubelet.node-name fail restart", "edge-0a1b2c3d");
        node.put(&config, "token: *canary\n")
            .check()
            .has(&format!("kubelet.args fail restart {config}:1"), "rejects");
    }
}

#[test]
fn rke2_has_names_of_its_own_for_providers() {
    snapshot_findings!();
    const FILE: &str = "/etc/rancher/rke2/config.yaml";
    let node = host("1.31.7");
    node.service("rke2-agent", "ExecStart=/usr/local/bin/rke2 agent\n")
        .certificate("/var/lib/rancher/rke2/agent/client-kubelet.crt", "node1.ec2.internal")
        .put(FILE, "cloud-provider-name: harvester\ncloud-provider-config: /etc/cloud\n");
    node.check().is("kubelet.cloud-provider", "pass").is("kubelet.node-name", "fail");
    assert_eq!(flag(&node, "cloud-config"), None);
    node.put(FILE, "cloud-provider-name: aws\nkubelet-arg: [cloud-provider=external]\n");
    node.check().is("kubelet.cloud-provider", "pass").is("kubelet.node-name", "skip");
}

#[test]
fn kops_and_gce_start_the_kubelet_themselves() {
    snapshot_findings!();
    for starter in ["kops", "kube-node", "kube-master"] {
        let node = host("1.34.3");
        node.service("kubelet", "ExecStart=/usr/local/bin/kubelet\n").remove(WANTED);
        node.check().is("kubelet.args", "fail");
        node.service(&format!("{starter}-configuration"), "ExecStart=/opt/configure\n");
        node.check().is("kubelet.args", "pass");
    }
}

#[test]
fn each_platform_renews_a_certificate_in_its_own_way() {
    snapshot_findings!();
    let report = origin().put("/etc/origin/node/node.crt", "").check();
    report.has("kubelet.certificate fail restart", "cannot use");
    let node = host("1.31.7");
    node.service("k3s-agent", "ExecStart=/usr/local/bin/k3s agent\n")
        .put("/var/lib/rancher/k3s/agent/client-kubelet.crt", "junk");
    node.check().has("kubelet.certificate fail restart", "cannot use");
}

#[test]
fn openshift3_needs_the_clusters_search_domain() {
    snapshot_findings!();
    let node = origin();
    let report = node.append("/etc/resolv.conf", "search example.test\n").check();
    report.has("dns.search warn now", "lacks cluster.local");
    node.append("/etc/resolv.conf", "search cluster.local example.test\n")
        .check()
        .is("dns.search", "pass");
}
