//! Drift, and the operator's own rules.

mod files;
mod rules;
mod scope;
mod state;
mod toml;

use std::{fs, os::unix::fs::MetadataExt, path::Path};

use crate::support::{Node, SECRET};

const CHECK: &str = "drift.files";
const BASELINE: &str = "/var/lib/nodevet/baseline.json";
const CONFIG: &str = "/var/lib/kubelet/config.yaml";

/// Runs `nodevet drift …`, which must succeed and leave no secret in the state.
#[track_caller]
fn drift(node: &Node, args: &[&str]) -> String {
    let run = node.run(&[&["drift"], args].concat());
    assert_eq!(run.code, 0, "{run:#?}");
    for entry in fs::read_dir(node.path("/var/lib/nodevet")).into_iter().flatten() {
        assert!(!fs::read_to_string(entry.unwrap().path()).unwrap().contains(SECRET));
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

/// A node with its stored state, from `tests/fixtures`.
fn fixture(name: &str) -> Node {
    fn copy(from: &Path, to: &str, node: &Node) {
        for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
            let to = format!("{to}/{}", entry.file_name().to_string_lossy());
            match entry.path() {
                path if path.is_dir() => copy(&path, &to, node),
                path => _ = node.put(&to, fs::read(path).unwrap()),
            }
        }
    }
    let node = Node::empty("1.34.3");
    copy(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name), "", &node);
    // Git keeps no owners.
    let owner = fs::metadata(node.path(BASELINE)).map(|m| format!("\"{}:{}\"", m.uid(), m.gid()));
    node.replace(BASELINE, "\"0:0\"", &owner.unwrap());
    node
}
