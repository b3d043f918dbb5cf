//! What the next boot starts, on copies of nodes that have systemd's own units.

mod files;
mod starts;
mod transaction;

use crate::support::Node;

const ID: &str = "boot.units";
const ADMIN: &str = "/etc/systemd/system";
const VENDOR: &str = "/usr/lib/systemd/system";
const KUBELET: &str = "/etc/systemd/system/kubelet.service.d/a.conf";
const RUNTIME: &str = "/etc/systemd/system/containerd.service.d/a.conf";
const HELPER: &str = "/etc/systemd/system/helper.service";
const REQUIRES_HELPER: &str = "[Unit]\nRequires=helper.service\nAfter=helper.service\n";

fn program(node: &Node, path: &str, text: &str) {
    node.put(path, text).chmod(path, 0o755);
}

fn node() -> Node {
    let node = Node::kubeadm("1.34.3");
    for (name, lines) in [
        ("graphical", "Requires=multi-user.target\nAfter=multi-user.target"),
        ("multi-user", "Requires=basic.target\nAfter=basic.target"),
        (
            "basic",
            "Requires=sysinit.target\nWants=sockets.target\nAfter=sysinit.target sockets.target",
        ),
        ("sysinit", "DefaultDependencies=no\nWants=local-fs.target\nAfter=local-fs.target"),
        ("local-fs", "DefaultDependencies=no"),
        ("sockets", ""),
        ("network-online", ""),
        ("rescue", "Requires=sysinit.target"),
    ] {
        node.put(&format!("{VENDOR}/{name}.target"), format!("[Unit]\n{lines}\n"));
    }
    for name in
        "containerd containerd-shim-runc-v2 runc kubelet kube-proxy sh sleep test".split(' ')
    {
        program(&node, &format!("/usr/bin/{name}"), "program");
    }
    program(&node, "/usr/lib/systemd/systemd", "program");
    node.link(&format!("{VENDOR}/default.target"), "graphical.target")
        .link("/bin", "usr/bin")
        .put("/run/systemd/generator/stamp", "")
        .put("/etc/passwd", "root:x:0:0::/root:/bin/sh\n")
        .put("/var/log/pods/default_web_1/0.log", "")
        .append(&format!("{VENDOR}/kubelet.service"), "Restart=always\nRestartSec=10\n");
    node
}

fn enable(node: &Node, name: &str, text: &str) {
    let path = format!("{ADMIN}/{name}");
    node.put(&path, text).link(&format!("{ADMIN}/multi-user.target.wants/{name}"), &path);
}

#[track_caller]
fn finds(node: &Node, status: &str, at: &str, says: &str) {
    let report = node.check_with(&["--only", ID]);
    report.has(format!("{ID} {status} reboot {at}").trim_end(), says);
    assert_eq!(report.get(ID)["findings"].as_array().unwrap().len(), 1, "{:#}", report.get(ID));
}

#[track_caller]
fn fails(node: &Node, at: &str, says: &str) {
    finds(node, "fail", at, says);
}

#[track_caller]
fn passes(node: &Node) {
    node.check_with(&["--only", ID]).is(ID, "pass");
}

#[test]
fn a_healthy_node_passes() {
    node().check().is(ID, "pass");
}

#[test]
fn an_unreadable_unit_is_unknown() {
    snapshot_findings!();
    let node = node();
    enable(&node, "helper.service", "");
    finds(node.unreadable(HELPER), "unknown", "", HELPER);
}

#[test]
fn what_another_check_reports_is_only_pointed_to() {
    let node = node();
    node.put(KUBELET, "[Unit]\nRequires=containerd.service\n");
    node.link(&format!("{ADMIN}/containerd.service"), "/dev/null");
    node.check().is("node.runtime", "fail").is(ID, "pass");
}
