//! Kubelets that a supervisor, a snap or a container engine starts, and those that a cloud names.

use super::{CONFIG, flag, kubeadm};
use crate::support::Node;

fn host() -> Node {
    let node = Node::empty("1.34.3");
    node.put("/etc/hostname", "node1\n").put("/etc/resolv.conf", "nameserver 192.0.2.1\n");
    node
}

fn joined<'a>(node: &'a Node, kubeconfig: &str) -> &'a Node {
    node.certificate("/pki/node.pem", "node1").kubeconfig(kubeconfig, "/pki/node.pem")
}

#[track_caller]
fn assert_healthy(node: &Node, platform: &str) {
    let report = node.check();
    report.is("kubelet.args", "pass").is("kubelet.node-name", "pass").quiet_but(&[]);
    assert_eq!(report.0["platform"], platform);
}

#[test]
fn k0s_passes_its_options_on() {
    snapshot_findings!();
    let node = host();
    let start = |options: &str| {
        node.service("k0sworker", &format!("ExecStart=/usr/local/bin/k0s {options}\n"))
    };
    joined(start("worker --data-dir /data --labels=a=b --token-file=/token"), "/data/kubelet.conf");
    assert_healthy(&node, "k0s");
    assert!(flag(&node, "cert-dir").unwrap().starts_with("/data/kubelet/pki "));
    start(r#"worker "--kubelet-extra-args=--v=2 --max-pod=5""#);
    node.check().has("kubelet.args fail restart", "--max-pod");
    start("controller").check().is("kubelet.args", "skip");
    start("controller --single").check().is("kubelet.args", "pass");
}

#[test]
fn a_snap_reads_a_file_of_arguments() {
    snapshot_findings!();
    for (platform, unit, file, socket) in [
        (
            "microk8s",
            "snap.microk8s.daemon-kubelite",
            "/var/snap/microk8s/current/args/kubelet",
            "${SNAP_COMMON}/run",
        ),
        ("canonical", "snap.k8s.kubelet", "/var/snap/k8s/common/args/kubelet", "/run/containerd"),
    ] {
        let node = host();
        let text = format!(
            "# a comment\n--kubeconfig /kubelet.conf\n\n--eviction-hard=\"memory.available<1Mi\"\n\
             --container-runtime-endpoint={socket}/containerd.sock\n"
        );
        joined(&node, "/kubelet.conf").service(unit, "ExecStart=/usr/bin/snap\n").put(file, text);
        assert_healthy(&node, platform);
        let report = node.append(file, "--network-plugin=cni\n--max-pod=5\n").check();
        report.has(&format!("kubelet.args fail restart {file}:7"), "--max-pod");
        let count = report.get("kubelet.args")["findings"].as_array().unwrap().len();
        assert_eq!(count, if platform == "microk8s" { 1 } else { 2 }, "its script drops old flags");
    }
}

#[test]
fn microshift_takes_sections_of_its_config() {
    snapshot_findings!();
    const FILE: &str = "/etc/microshift/config.d/10.yaml";
    const CLIENT: &str =
        "/var/lib/microshift/certs/kubelet-csr-signer-signer/csr-signer/kubelet-client/client.crt";
    let node = host();
    node.service("microshift", "ExecStart=microshift run\n")
        .service("crio", "ExecStart=/usr/bin/crio\n")
        .certificate(CLIENT, "edge")
        .put(FILE, "node: {hostnameOverride: edge}\nkubelet:\n  maxPods: 50\n");
    let report = node.check();
    assert_eq!(
        report.is("kubelet.args", "pass").is("kubelet.node-name", "pass").0["platform"],
        "microshift"
    );
    let report = node.replace(FILE, "50", "many").check();
    report.has(&format!("kubelet.args fail restart {FILE}:3"), "maxPods");
}

#[test]
fn gke_has_a_flag_of_its_own() {
    snapshot_findings!();
    let node = kubeadm();
    node.put("/home/kubernetes/bin/mounter", "")
        .extra_args("--pod-sysctls=a=1 --version=v1.34.3-gke.1");
    assert_eq!(node.check().is("kubelet.args", "pass").0["platform"], "gke");
    node.extra_args("--max-pod=5").check().has("kubelet.args warn restart", "--max-pod");
}

#[test]
fn podman_runs_the_kubelet_of_an_image() {
    snapshot_findings!();
    let node = kubeadm();
    node.remove("/usr/lib/systemd/system/kubelet.service.d/10-kubeadm.conf");
    let check = |volume: &str, flags: &str| {
        let start = format!(
            "ExecStart=/usr/bin/podman run --rm -it --name kubelet -e A=canary -v {volume}:ro \
             --mount type=bind,src=/etc/kubernetes,dst=/etc/kubernetes example.test/kubelet:v1.33.1 \
             --kubeconfig /etc/kubernetes/kubelet.conf --config={CONFIG} {flags}\n"
        );
        node.service("kubelet", &start).check()
    };
    check("/var/lib:/var/lib", "").quiet_but(&[]).is("kubelet.node-name", "pass");
    check("/var/lib:/var/lib", "--max-pod=5").has("kubelet.args fail restart", "1.33.1 has no");
    check("/srv:/var/lib", "").has("kubelet.args unknown restart", "no volume");
}

#[test]
fn rke_keeps_its_kubelet_in_dockers_store() {
    snapshot_findings!();
    const KUBECONFIG: &str = "/etc/kubernetes/ssl/kubecfg-kube-node.yaml";
    const STORED: &str = "/var/lib/docker/containers/b/config.v2.json";
    let node = host();
    node.service("docker", "ExecStart=/usr/bin/dockerd\n").check().is("kubelet.args", "skip");
    let stored = serde_json::json!({
        "Name": "/kubelet",
        "Path": "/opt/rke-tools/entrypoint.sh",
        "Args": ["kubelet", format!("--kubeconfig={KUBECONFIG}"), "--v=2"],
        "Config": {"Image": "rancher/hyperkube:v1.30.3-rancher1", "Env": ["A=canary"]},
    });
    joined(&node, KUBECONFIG)
        .put("/var/lib/docker/containers/a/config.v2.json", "{}")
        .put(STORED, stored.to_string());
    assert_healthy(&node, "rke");
    node.replace(STORED, "--v=2", "--max-pod=5").check().has("kubelet.args fail restart", "1.30.3");
}

#[test]
fn k3s_is_found_under_any_name() {
    let node = host();
    node.service("k3s-backup", "ExecStart=/usr/local/bin/backup\n")
        .service("k3s-edge", "ExecStart=/usr/local/bin/k3s agent --node-name edge\n")
        .certificate("/var/lib/rancher/k3s/agent/client-kubelet.crt", "edge");
    assert_healthy(&node, "k3s");
}

#[test]
fn a_script_before_the_start_turns_swap_off() {
    let node = kubeadm();
    node.put("/proc/swaps", "Filename Type Size Used Priority\n/swap.img file 1 0 -2\n");
    node.check().is("kubelet.swap", "fail");
    node.put("/opt/pre.sh", "swapoff --all || true\n")
        .append("/usr/lib/systemd/system/kubelet.service", "ExecStartPre=/bin/bash /opt/pre.sh\n");
    node.check().is("kubelet.swap", "pass");
}

fn on_aws(version: &'static str, hostname: &str) -> Node {
    let node = Node::kubeadm(version);
    let data = serde_json::json!({
        "v1": {"cloud_name": "aws", "region": "eu-west-1", "instance_id": "i-0a"},
        "ds": {"meta_data": {"local-hostname": "ip-192-0-2-11.corp.test other.test"}},
    });
    node.put("/run/cloud-init/instance-data.json", data.to_string())
        .put("/etc/hostname", hostname)
        .certificate("/var/lib/kubelet/pki/kubelet-client-current.pem", hostname);
    node
}

#[test]
fn aws_names_a_node_after_its_instance() {
    snapshot_findings!();
    const OWN: &str = "ip-192-0-2-11.eu-west-1.compute.internal";
    let in_tree = |name| {
        on_aws("1.23.6", name).extra_args("--cloud-provider=aws --hostname-override=node1").check()
    };
    in_tree(OWN).is("kubelet.node-name", "pass");
    in_tree("node1").has("kubelet.node-name fail restart", OWN);
    let eks = |name| on_aws("1.34.3", name).put("/etc/eks/release", "").check();
    eks(OWN).is("kubelet.node-name", "pass");
    eks("i-0a").is("kubelet.node-name", "pass");
    eks("ip-192-0-2-11.corp.test").has("kubelet.node-name fail restart", OWN);
    on_aws("1.34.3", "node1").check().is("kubelet.node-name", "pass");
}

#[test]
fn a_distributions_fallback_name_is_no_name() {
    let node = host();
    node.put("/etc/hostname", "fedora\n").check().is("hostname.valid", "pass");
    node.put("/etc/os-release", "ID=fedora\n").check().has("hostname.valid fail now", "fedora");
}
