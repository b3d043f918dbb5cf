//! Firewall rules that the next boot loads.

mod firewalld;
mod iptables;
mod nftables;
mod ufw;

use std::{
    fs::File,
    time::{Duration, SystemTime},
};

use crate::support::Node;

const ID: &str = "net.firewall";
const CNI: &str = "/etc/cni/net.d/10-pods.conflist";
const BRIDGE: &str = r#"{"type": "bridge", "isDefaultGateway": true,
    "ipam": {"type": "host-local", "subnet": "10.244.0.0/24"}}"#;

/// A running node with the `bridge` plugin, whose copy shows which units are active.
fn node() -> Node {
    let node = Node::kubeadm("1.34.3");
    node.replace("/etc/kubernetes/kubelet.conf", "api.example.test", "192.0.2.1")
        .put("/proc/net/route", "Iface\tDestination\neth0\t00000000\ncni0\t0000F40A\n")
        .link("/run/systemd/units/invocation:kubelet.service", "1");
    plugins(&node, BRIDGE);
    node
}

fn plugins<'a>(node: &'a Node, list: &str) -> &'a Node {
    node.put(CNI, format!(r#"{{"cniVersion": "1.0.0", "name": "pods", "plugins": [{list}]}}"#))
}

/// Makes a unit active, after these files were written.
fn start<'a>(node: &'a Node, unit: &str, files: &[&str]) -> &'a Node {
    let link = format!("/run/systemd/units/invocation:{unit}.service");
    for path in files {
        written_ago(node, path, 3600);
    }
    // Only its time is read, which the standard library cannot set on a link.
    written_ago(node.put(&link, ""), &link, 1800)
}

fn written_ago<'a>(node: &'a Node, path: &str, seconds: u64) -> &'a Node {
    let time = SystemTime::now() - Duration::from_secs(seconds);
    File::open(node.path(path)).unwrap().set_modified(time).unwrap();
    node
}
