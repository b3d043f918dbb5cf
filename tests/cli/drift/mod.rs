//! Drift, and the operator's own rules.

mod files;
mod rules;
mod state;

use crate::support::{Node, SECRET};

const CHECK: &str = "drift.files";
const BASELINE: &str = "/var/lib/nodevet/baseline.json";
const CONFIG: &str = "/var/lib/kubelet/config.yaml";

/// Runs `nodevet drift …`, which must succeed and leave no secret in the state.
#[track_caller]
fn drift(node: &Node, args: &[&str]) -> String {
    let run = node.run(&[&["drift"], args].concat());
    assert_eq!(run.code, 0, "{run:#?}");
    for entry in std::fs::read_dir(node.path("/var/lib/nodevet")).into_iter().flatten() {
        assert!(!std::fs::read_to_string(entry.unwrap().path()).unwrap().contains(SECRET));
    }
    run.stdout
}

/// A kubeadm node with a baseline, taken after `prepare`.
fn accepted(prepare: impl FnOnce(&Node) -> &Node) -> Node {
    let node = Node::kubeadm("1.34.3");
    drift(prepare(node.put("/etc/machine-id", "0123456789abcdef0123456789abcdef\n")), &["accept"]);
    node.check().is(CHECK, "pass");
    node
}

#[track_caller]
fn drifted(node: &Node) -> Vec<String> {
    let shown: serde_json::Value =
        serde_json::from_str(&drift(node, &["show", "--format", "json"])).unwrap();
    let describe =
        |file: &serde_json::Value| format!("{} {}", file["kind"], file["path"]).replace('"', "");
    shown["files"].as_array().unwrap().iter().map(describe).collect()
}
