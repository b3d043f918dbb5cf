//! The container runtime, its pod network and its proxy.

mod cni;
mod containerd;
mod others;
mod service;

use crate::support::Node;

const CONFIG: &str = "/etc/containerd/config.toml";
const UNIT: &str = "/usr/lib/systemd/system/containerd.service";
const NETWORK: &str = "/etc/cni/net.d/10-pods.conflist";
const CRI: &str = "plugins.\"io.containerd.grpc.v1.cri\"";

fn install(node: &Node, directory: &str, programs: &str) {
    for path in programs.split(' ').map(|name| format!("{directory}/{name}")) {
        node.put(&path, "#!/bin/sh\n").chmod(&path, 0o755);
    }
}

fn package(node: &Node, name: &str, release: &str) {
    let status = format!("Package: {name}\nStatus: install ok installed\nVersion: {release}\n");
    node.put("/var/lib/dpkg/status", status);
}

/// A healthy node with that release of containerd, its programs and a pod network.
fn with_containerd(kubelet: &'static str, release: &str) -> Node {
    let node = Node::kubeadm(kubelet);
    install(&node, "/usr/bin", "containerd containerd-shim-runc-v2 runc iptables");
    install(&node, "/opt/cni/bin", "bridge host-local loopback portmap");
    package(&node, "containerd", release);
    let config = format!(
        "version = 2\n[{CRI}.containerd.runtimes.runc]\nruntime_type = \"io.containerd.runc.v2\"\n\
         [{CRI}.containerd.runtimes.runc.options]\nSystemdCgroup = true\n"
    );
    let network = r#"{"cniVersion": "1.0.0", "name": "pods", "plugins": [
        {"type": "bridge", "isGateway": true, "ipMasq": true,
         "ipam": {"type": "host-local",
                  "subnet": "10.244.0.0/24",
                  "routes": [{"dst": "0.0.0.0/0"}]}},
        {"type": "portmap"}]}"#;
    node.put(CONFIG, config).put(NETWORK, network);
    node.append(
        "/var/lib/kubelet/config.yaml",
        "cgroupDriver: systemd\nclusterDNS: [10.96.0.10]\n",
    );
    node
}

pub fn node() -> Node {
    with_containerd("1.34.3", "1.7.24-1")
}

/// Asserts the finding, and that no other check speaks up.
#[track_caller]
fn only(node: &Node, expected: &str, says: &str) {
    let id = expected.split(' ').next().unwrap();
    node.check().has(expected, says).quiet_but(&[id]);
}

#[test]
fn a_healthy_node_passes_every_check() {
    for release in ["1.6.20", "1.7.24", "2.1.4"] {
        let report = with_containerd("1.34.3", release).check();
        for id in "runtime.service runtime.config runtime.cgroups runtime.version net.cni net.proxy"
            .split(' ')
        {
            report.is(id, "pass");
        }
        report.quiet_but(&[]);
    }
}

#[test]
fn drift_covers_both_configs_and_shows_no_credential() {
    let node = node();
    node.put("/etc/machine-id", "0123456789abcdef0123456789abcdef\n");
    assert_eq!(node.run(&["drift", "accept"]).code, 0);
    node.append(
        CONFIG,
        &format!("[{CRI}.registry.configs.\"a.test\".auth]\npassword = \"canary\"\n"),
    );
    node.replace(NETWORK, "\"portmap\"", "\"portmap\", \"k8s_auth_token\": \"canary\"");
    let shown = node.run(&["drift", "show"]).stdout;
    assert!(shown.contains(CONFIG) && shown.contains(NETWORK), "{shown}");
    node.check().quiet_but(&["drift.files"]);
}

#[test]
fn a_file_that_imports_its_importer_is_not_loaded_twice() {
    let node = node();
    node.replace(CONFIG, "version = 2\n", "version = 2\nimports = ['conf.d/a.toml']\n");
    let overriding = node.text(CONFIG).replace("true", "false");
    node.put("/etc/containerd/conf.d/a.toml", overriding.replace("conf.d/a", "../config"));
    assert_eq!(node.check().0["verdict"]["restart"], "fail");
}

#[test]
fn a_registrys_file_that_cannot_be_read_is_no_pass() {
    let node = node();
    node.append(CONFIG, &format!("[{CRI}.registry]\nconfig_path = '/etc/containerd/certs.d'\n"));
    node.put("/etc/containerd/certs.d/README", "").check().quiet_but(&[]);
    node.unreadable("/etc/containerd/certs.d/docker.io/hosts.toml");
    node.check().is("runtime.config", "unknown");
}

#[test]
fn a_data_directory_may_begin_like_one_of_the_kernels() {
    let node = node();
    node.put("/sysdata/other", "").replace(CONFIG, "= 2\n", "= 2\nroot = '/sysdata/containerd'\n");
    node.check().quiet_but(&[]);
}
