//! Files that a boot takes away.

use super::*;

const CONFIG: &str = "/var/lib/kubelet/config.yaml";

/// Moves a file, and leaves a link to it.
fn moved(path: &str, to: &str) -> Node {
    let node = node();
    node.put(to, node.text(path)).link(path, to);
    node
}

#[test]
fn a_unit_under_run_is_gone() {
    snapshot_findings!();
    let (node, unit) = (node(), "/run/systemd/system/helper.service");
    node.put(KUBELET, REQUIRES_HELPER).put(unit, "[Service]\nExecStart=/bin/sleep 9\n");
    fails(&node, unit, "its unit file");
    passes(node.put(HELPER, node.text(unit)));
    node.put("/tmp/helper.service", node.text(unit)).link(HELPER, "/tmp/helper.service");
    fails(&node, HELPER, "/tmp/helper.service");
}

#[test]
fn an_environment_file_under_run_needs_a_writer() {
    snapshot_findings!();
    let with = |lines: &str| {
        let node = node();
        node.put(RUNTIME, format!("[Service]\nEnvironmentFile=/run/site/env\n{lines}\n"));
        node.put("/run/site/env", "TOKEN=canary\n");
        node
    };
    let at = format!("{RUNTIME}:2");
    fails(&with(""), &at, "/run/site/env");
    fails(with("").put("/etc/tmpfiles.d/a.conf", "d /run/site\n"), &at, "/run/site/env");
    passes(with("").put("/etc/tmpfiles.d/a.conf", "C /run/site - - - - /etc/site\n"));
    let node = with("[Unit]\nAfter=helper.service");
    enable(&node, "helper.service", "[Service]\nType=oneshot\nExecStart=/opt/up\n");
    program(&node, "/opt/up", "#!/bin/sh\nmkdir -p /run/site\n");
    fails(&node, &at, "/run/site/env");
    program(&node, "/opt/up", "#!/bin/sh\necho A=1 >/run/site/env\n");
    passes(&node);
    program(&node, "/opt/up", "a binary");
    passes(&node);
}

#[test]
fn the_kubelets_files_are_followed_through_links() {
    snapshot_findings!();
    fails(&moved(CONFIG, "/tmp/config.yaml"), "", "/tmp/config.yaml");
    fails(&moved("/etc/kubernetes/kubelet.conf", "/dev/shm/a.conf"), "", "kubeconfig");
    passes(&moved(CONFIG, "/opt/config.yaml"));
    let on_disk = moved(CONFIG, "/tmp/config.yaml");
    passes(on_disk.put("/proc/1/mountinfo", "1 0 8:1 / / rw - ext4 /dev/sda1 rw\n"));
    fails(on_disk.put("/usr/lib/tmpfiles.d/tmp.conf", "D /tmp 1777\n"), "", "tmp.conf:1");
}

#[test]
fn flags_from_a_lost_file_fail_where_the_kubelet_needs_them() {
    snapshot_findings!();
    let node = node();
    node.put(KUBELET, "[Service]\nEnvironmentFile=-/run/flags\n");
    finds(node.put("/run/flags", "KUBELET_EXTRA_ARGS=--v=4\n"), "warn", "/run/flags:1", "--v");
    node.put("/run/flags", "KUBELET_EXTRA_ARGS=--hostname-override=other\n");
    fails(&node, "/run/flags:1", "--hostname-override");
    passes(node.extra_args("--hostname-override=other"));
}

#[test]
fn flannels_subnet_file_needs_flanneld() {
    snapshot_findings!();
    let (node, network) = (node(), "/etc/cni/net.d/10-flannel.conflist");
    node.put(network, r#"{"cniVersion": "1.0.0", "name": "a", "plugins": [{"type": "flannel"}]}"#);
    node.put("/run/flannel/subnet.env", "FLANNEL_SUBNET=10.244.0.1/24\n");
    fails(&node, network, "/run/flannel/subnet.env");
    passes(node.put("/var/log/pods/kube-flannel_kube-flannel-ds-a_1/0.log", ""));
}
