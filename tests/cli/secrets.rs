//! A slip that joins a secret to a name or a path. Every run is searched for the secret.

use std::fs;

use crate::support::{Node, SECRET};

const SLIPS: [&str; 6] = [
    "AWS_SECRET_ACCESS_KEY=canary",
    "LICENSE=canary",
    " HTTPS_PROXY=http://bob:canary@proxy.example.test:3128",
    " token: canary",
    "-----BEGIN PRIVATE KEY----- canary -----END PRIVATE KEY-----",
    ",https://hooks.example.test/services/canary",
];

/// Each slip, at the end of each of these files.
fn assert_nothing_leaks(node: &Node, files: &[(&str, &str)]) {
    for ((path, text), slip) in files.iter().flat_map(|file| SLIPS.map(|slip| (file, slip))) {
        node.put(path, format!("{text}{slip}\n")).run(&["facts"]);
        node.run(&["--check", "--verbose"]);
        node.run(&["drift", "accept"]);
        for entry in fs::read_dir(node.path("/var/lib/nodevet")).unwrap() {
            let state = fs::read_to_string(entry.unwrap().path()).unwrap();
            assert!(!state.contains(SECRET), "{path} {slip}");
        }
        node.put(path, format!("{text}\n"));
    }
}

#[test]
fn on_kubeadm() {
    let node = Node::kubeadm("1.34.3");
    let config = node.text("/var/lib/kubelet/config.yaml") + "resolvConf: /etc/resolv.conf";
    assert_nothing_leaks(
        &node,
        &[
            ("/etc/default/kubelet", "KUBELET_EXTRA_ARGS=--node-labels=zone=a"),
            ("/etc/default/kubelet", "KUBELET_EXTRA_ARGS=--config=/etc/a.yaml"),
            ("/var/lib/kubelet/config.yaml", &config),
            ("/etc/hosts", "127.0.1.1 node1.example.test node1"),
            ("/etc/hostname", "node1.example.test"),
            ("/etc/resolv.conf", "nameserver 192.0.2.1\nsearch example.test"),
        ],
    );
}

#[test]
fn on_openshift3_and_k3s() {
    let node = Node::empty("1.11.0");
    let start = "EnvironmentFile=/etc/sysconfig/origin-node\n\
                 ExecStart=/usr/bin/openshift start node --config=${CONFIG_FILE}\n";
    node.service("origin-node", start).put("/etc/origin/node/node-config.yaml", "kind: NodeConfig");
    let lines = ["CONFIG_FILE=/etc/origin/node/node-config.yaml", "BOOTSTRAP_CONFIG_NAME=compute"];
    assert_nothing_leaks(&node, &lines.map(|line| ("/etc/sysconfig/origin-node", line)));
    let node = Node::empty("1.34.3");
    node.service("k3s", "ExecStart=/usr/local/bin/k3s server\n").put("/etc/hostname", "a");
    let lines = ["node-name: edge", "node-label:\n- zone=a", "data-dir: /data"];
    assert_nothing_leaks(&node, &lines.map(|line| ("/etc/rancher/k3s/config.yaml", line)));
}
