//! The kernel's modules and settings after the next boot.

mod modules;
mod sysctl;

use crate::support::Node;

const TREE: &str = "/usr/lib/modules/6.12.1";
const LIST: &str = "/etc/modules-load.d/k8s.conf";
const SETTINGS: &str = "/etc/sysctl.d/k8s.conf";
const NETWORK: &str = "/etc/cni/net.d/10-pods.conflist";
const INDEX: &str = "\
kernel/overlay.ko.xz:
kernel/veth.ko.xz:
kernel/llc.ko.xz:
kernel/bridge.ko.xz: kernel/llc.ko.xz
kernel/br_netfilter.ko.xz: kernel/bridge.ko.xz kernel/llc.ko.xz
kernel/nf_conntrack.ko.xz:
kernel/xt_nat.ko.xz: kernel/nf_conntrack.ko.xz
kernel/xt_recent.ko.xz:
kernel/virtio_net.ko.xz:
kernel/vfat.ko.xz:
";
const LOADED: &str = "\
overlay 1 2 - Live 0x0
veth 1 0 - Live 0x0
llc 1 1 bridge, Live 0x0
bridge 1 1 br_netfilter, Live 0x0
br_netfilter 1 0 - Live 0x0
nf_conntrack 1 1 xt_nat, Live 0x0
xt_nat 1 3 - Live 0x0
virtio_net 1 0 - Live 0x0
";

/// A working node whose pods share a bridge.
fn node() -> Node {
    const DEVICE: &str = "/sys/devices/pci0000:00/virtio0";
    let node = Node::kubeadm("1.34.3");
    let network = r#"{"cniVersion": "1.0.0", "name": "pods", "plugins": [
        {"type": "bridge", "isGateway": true, "ipMasq": true,
         "ipam": {"type": "host-local", "subnet": "10.244.0.0/24", "routes": [{"dst": "0.0.0.0/0"}]}}]}"#;
    for path in INDEX.lines().map(|line| line.split(':').next().unwrap()) {
        node.put(&format!("{TREE}/{path}"), "module");
    }
    node.service(
        "containerd",
        "ExecStartPre=-/sbin/modprobe overlay\nExecStart=/usr/bin/containerd\n",
    )
    .put(NETWORK, network)
    .put(LIST, "overlay\nbr_netfilter\n")
    .put(SETTINGS, "net.ipv4.ip_forward = 1\nnet.bridge.bridge-nf-call-iptables = 1\n")
    .put(&format!("{TREE}/modules.dep"), INDEX)
    .put(&format!("{TREE}/modules.dep.bin"), INDEX)
    .put(&format!("{TREE}/modules.alias.bin"), INDEX)
    .put(&format!("{TREE}/modules.builtin"), "kernel/ext4.ko\n")
    .put("/proc/modules", LOADED)
    .put("/proc/meminfo", "MemTotal: 2048000 kB\nSwapTotal: 0 kB\nHugepagesize: 2048 kB\n")
    .put("/proc/net/route", "eth0\t00000000\t010200C0\t0003\t0\t0\t0\t00000000\t0\t0\t0\n")
    .put("/proc/sys/net/ipv4/ip_forward", "1\n")
    .put(&format!("{DEVICE}/net/eth0/mtu"), "1500\n")
    .link("/sys/class/net/eth0", &format!("{DEVICE}/net/eth0"))
    .link(&format!("{DEVICE}/driver/module"), "/sys/module/virtio_net");
    node
}

fn with_script(node: &Node, lines: &str) {
    node.put("/etc/rc.local", format!("#!/bin/sh\n{lines}\n")).chmod("/etc/rc.local", 0o755);
}

/// Asserts that this is the one finding of both checks. `expected` is as for `Report::has`.
#[track_caller]
fn only(node: &Node, expected: &str, says: &str) {
    let report = node.check();
    report.has(expected, says);
    let all = ["kernel.modules", "kernel.sysctl"]
        .map(|id| report.get(id)["findings"].as_array().unwrap());
    assert_eq!(
        all.iter().flat_map(|it| *it).filter(|it| it["status"] != "pass").count(),
        1,
        "{all:#?}"
    );
}

#[track_caller]
fn passes(node: &Node) {
    node.check().is("kernel.modules", "pass").is("kernel.sysctl", "pass");
}

#[test]
fn a_container_and_a_copy_without_a_kernel_are_skipped() {
    snapshot_findings!();
    Node::kubeadm("1.34.3").check().is("kernel.modules", "skip").is("kernel.sysctl", "skip");
    let node = node();
    node.remove(LIST).put("/run/systemd/container", "systemd-nspawn\n");
    node.check().is("kernel.modules", "skip").is("kernel.sysctl", "skip");
}

#[test]
fn a_file_that_cannot_be_read_is_no_pass() {
    snapshot_findings!();
    for path in [LIST, "/etc/modprobe.d/a.conf", "/proc/modules", &format!("{TREE}/modules.dep")] {
        node().unreadable(path).check().is("kernel.modules", "unknown");
    }
    node().unreadable(SETTINGS).check().is("kernel.sysctl", "unknown");
}

#[test]
fn drift_covers_the_admins_files_and_shows_no_secret() {
    let node = node();
    node.put("/etc/machine-id", "0123456789abcdef0123456789abcdef\n");
    assert_eq!(node.run(&["drift", "accept"]).code, 0);
    node.append(LIST, "canary\n")
        .append(SETTINGS, "net.ipv4.tcp_fastopen_key = canary\n")
        .put("/etc/modprobe.d/a.conf", "options veth key=canary\ninstall llc /opt/load canary\n")
        .put("/usr/lib/sysctl.d/50-vendor.conf", "vm.swappiness = 1\n")
        .append(&format!("{TREE}/modules.dep"), "kernel/new.ko:\n");
    let shown = node.run(&["drift", "show"]).stdout;
    assert!(
        [LIST, SETTINGS, "/etc/modprobe.d/a.conf"].iter().all(|it| shown.contains(it)),
        "{shown}"
    );
    assert!(!shown.contains("/usr/lib"), "{shown}");
    node.check().is("kernel.modules", "warn");
}
