//! The kubelet's next start, on copies of nodes.

mod checks;
mod copies;
mod identity;
mod launchers;
mod platforms;
mod resolver;
mod service;
mod swap;

use serde_json::Value;

use crate::support::Node;

const CONFIG: &str = "/var/lib/kubelet/config.yaml";
const DEFAULTS: &str = "/etc/default/kubelet";
const DROP_IN: &str = "/etc/systemd/system/kubelet.service.d/20-own.conf";

fn kubeadm() -> Node {
    Node::kubeadm("1.34.3")
}

fn kubelet_facts(node: &Node) -> Value {
    let facts: Value = serde_json::from_str(&node.run(&["facts"]).stdout).unwrap();
    facts["kubelet"].clone()
}

/// The last value of a flag of the next start, as `VALUE PATH:LINE`.
fn flag(node: &Node, name: &str) -> Option<String> {
    let facts = kubelet_facts(node);
    let flags = facts["next"]["command"]["flags"].as_array().unwrap_or_else(|| panic!("{facts:#}"));
    let flag = flags.iter().rfind(|flag| flag["name"] == name)?;
    let (value, origin) = (flag["value"].as_str()?, &flag["origin"]);
    Some(format!("{value} {}:{}", origin["path"].as_str()?, origin["line"]))
}
