//! Settings that the next boot loses, or brings.

use super::{NETWORK, SETTINGS, node, only, passes, with_script};
use crate::support::Node;

const LAST: &str = "/etc/sysctl.d/zz-tuning.conf";
const FIRST: &str = "/etc/sysctl.d/10-tuning.conf";
const FAILS: &str = "kernel.sysctl fail reboot";
const WARNS: &str = "kernel.sysctl warn reboot";
const KUBELETS: &str = "vm.overcommit_memory = 1\nkernel.panic = 10\nkernel.panic_on_oops = 1\n";

fn protected() -> Node {
    let node = node();
    node.append("/var/lib/kubelet/config.yaml", "protectKernelDefaults: true\n")
        .put("/proc/sys/vm/overcommit_memory", "1\n");
    node
}

fn with_plugin(kind: &str) -> Node {
    let node = node();
    node.replace(NETWORK, "\"bridge\"", &format!("\"{kind}\""));
    node
}

#[test]
fn settings_that_do_no_harm() {
    let node = node();
    let harmful = "user.max_net_namespaces = 0\n";
    node.put(FIRST, "net.bridge.bridge-nf-call-iptables=0\nnet.ipv4.conf.default.forwarding=0\n")
        .put("/etc/sysctl.conf", harmful)
        .put("/etc/sysctl.d/old.conf.bak", harmful)
        .put("/usr/lib/sysctl.d/vendor.conf", harmful)
        .link("/etc/sysctl.d/vendor.conf", "/dev/null")
        .put(
            LAST,
            "; net.ipv4.conf.default.forwarding = 0\r\nuser.max_user_namespaces = 0\r\n\
             net.ipv6.conf.all.disable_ipv6 = 1\nvm.overcommit_memory = 2\nvm.nr_hugepages = 128\n\
             kernel.pid_max = 100\nfs.nr_open = 1048576\nnet.ipv4.tcp_tw_recycle = 0\n\
             net.ipv4.conf.eth1.forwarding = 0\nfs.inotify.max_user_instances = \"1\"\n\
             kernel.hostname = Node1.example.test\nnet.netfilter.nf_conntrack_max = 10\n",
        );
    passes(&node);
}

#[test]
fn protected_defaults_that_no_boot_sets() {
    snapshot_findings!();
    only(&protected(), &format!("{FAILS} /var/lib/kubelet/config.yaml:3"), "vm.overcommit_memory");
    only(protected().put("/etc/sysctl.conf", KUBELETS), &format!("{FAILS} /etc/sysctl.conf:1"), "");
    let node = protected();
    node.put(FIRST, KUBELETS);
    only(node.put(LAST, "vm.panic_on_oom = 1\n"), &format!("{FAILS} {LAST}:1"), "panic_on_oom");
    only(node.put(LAST, "kernel.panic = 10s\n"), &format!("{FAILS} {LAST}:1"), "rejects");
    node.remove(LAST).link("/etc/systemd/system/systemd-sysctl.service", "/dev/null");
    only(&node, FAILS, "masked");
}

#[test]
fn protected_defaults_that_the_boot_sets() {
    passes(
        protected()
            .put(LAST, "-vm/overcommit_memory=0x1\r\nkernel.panic = 10 # s\nkernel.panic_on_o*=1"),
    );
    passes(protected().put("/etc/sysctl.conf", KUBELETS).link(LAST, "../sysctl.conf"));
    passes(protected().put("/proc/cmdline", "panic=10 oops=panic sysctl.vm.overcommit_memory=1\n"));
    for script in [
        "sysctl -qp",
        "sysctl -w kernel.panic=10 kernel.panic_on_oops=1\necho 1 >/proc/sys/vm/overcommit_memory",
    ] {
        let node = protected();
        with_script(node.put("/etc/sysctl.conf", KUBELETS), script);
        passes(&node);
    }
}

#[test]
fn the_kernels_build_decides_panic_on_oops() {
    snapshot_findings!();
    let node = protected();
    passes(node.put(LAST, "vm.overcommit_memory = 1\nkernel.panic = 10\n"));
    node.put("/proc/sys/kernel/osrelease", "6.12.1\n");
    passes(node.put("/boot/config-6.12.1", "CONFIG_PANIC_ON_OOPS=y\n"));
    only(node.put("/boot/config-6.12.1", "# CONFIG_PANIC_ON_OOPS is not set\n"), FAILS, "oops");
}

#[test]
fn protected_defaults_that_differ_now_or_come_late() {
    snapshot_findings!();
    let node = protected();
    node.put(LAST, KUBELETS).put("/proc/sys/kernel/panic", "0\n");
    only(&node, "kernel.sysctl fail restart", "kernel.panic is 0");
    let node = protected();
    node.put("/etc/sysctl.conf", KUBELETS).put("/etc/cron.d/tune", "@reboot root sysctl -p\n");
    only(&node, WARNS, "only a timer");
    only(protected().service("tuned", "ExecStart=/usr/sbin/tuned\n"), WARNS, "tuned.service");
}

#[test]
fn a_launcher_passes_the_protection_on() {
    for option in ["protect-kernel-defaults: true", "profile: cis"] {
        let node = Node::empty("1.34.3");
        node.service("rke2-agent", "ExecStart=/usr/local/bin/rke2 agent\n")
            .put("/etc/rancher/rke2/config.yaml", format!("{option}\n"))
            .put(SETTINGS, "net.ipv4.ip_forward = 1\n");
        only(&node, &format!("{FAILS} /etc/rancher/rke2/config.yaml:1"), "overcommit_memory");
    }
}

#[test]
fn the_cni_turns_forwarding_on() {
    snapshot_findings!();
    passes(node().put(SETTINGS, ""));
    passes(node().put(LAST, "net.ipv4.ip_forward = 0\nnet.ipv4.conf.default.forwarding = 0\n"));
    passes(with_plugin("calico").put(LAST, "net.ipv4.conf.default.forwarding = 0\n"));
}

#[test]
fn the_cni_leaves_forwarding_to_the_host() {
    snapshot_findings!();
    let node = with_plugin("aws-cni");
    passes(&node);
    only(
        node.put(LAST, "net.ipv4.conf.all.forwarding = 0\n"),
        &format!("{FAILS} {LAST}:1"),
        "host",
    );
    only(node.remove(LAST).put(SETTINGS, ""), WARNS, "ip_forward");
    only(node.put("/proc/sys/net/ipv4/ip_forward", "0\n"), "kernel.sysctl fail now", "ip_forward");
}

#[test]
fn one_interface_does_not_forward() {
    snapshot_findings!();
    for (name, says) in [("default", "cni0"), ("eth0", "eth0"), ("cni*", "cni0")] {
        let node = node();
        node.put(LAST, format!("net.ipv4.conf.{name}.forwarding = 0\n"));
        only(&node, &format!("{FAILS} {LAST}:1"), says);
    }
    // udev applies this one when the bridge appears.
    only(node().put(FIRST, "net.ipv4.conf.cni0.forwarding = 0\n"), FAILS, "cni0");
    passes(node().put(LAST, "net.ipv4.conf.cni*.forwarding = 0\n-net.ipv4.conf.cni0.forwarding\n"));
    only(node().put(LAST, "net.ipv4.conf.*.forwarding = 0\n"), WARNS, "udev");
    // systemd writes a repeated value only once, in its first place.
    let repeated = "net.ipv4.ip_forward = 1\nnet.ipv4.conf.default.forwarding = 0\n";
    only(node().put(FIRST, repeated), FAILS, "cni0");
}

#[test]
fn the_bridge_passes_iptables_by() {
    snapshot_findings!();
    let (node, off) = (node(), "net.bridge.bridge-nf-call-iptables=0");
    with_script(&node, &format!("sysctl -w {off}"));
    only(&node, &format!("{WARNS} /etc/rc.local:2"), "a script");
    only(node.remove("/etc/rc.local").put(LAST, off), &format!("{FAILS} {LAST}:1"), "Service");
    node.put("/proc/sys/net/bridge/bridge-nf-call-iptables", "0\n");
    only(&node, "kernel.sysctl fail now", "Service");
    passes(with_plugin("ptp").put(LAST, off));
}

#[test]
fn ipv6_is_turned_off_where_it_is_used() {
    snapshot_findings!();
    let node = node();
    node.put(LAST, "net.ipv6.conf.all.disable_ipv6 = 1\n").extra_args("--node-ip=2001:db8::11");
    only(&node, WARNS, "the node has an IPv6 address");
    node.extra_args("").replace(NETWORK, "0.0.0.0/0", "::/0");
    only(node.replace(NETWORK, "10.244.0.0/24", "2001:db8:1::/64"), FAILS, "the pods have");
    only(node.remove(LAST).put("/proc/cmdline", "ipv6.disable=1\n"), FAILS, "ipv6.disable=1");
}

#[test]
fn a_setting_leaves_no_room_for_pods() {
    snapshot_findings!();
    for (expected, line) in [
        (FAILS, "user.max_net_namespaces = 0"),
        (FAILS, "fs.inotify.max_user_instances = 4"),
        (WARNS, "fs.inotify.max_user_watches = 1024"),
        (FAILS, "kernel.pid_max = 5000"),
        (FAILS, "fs.nr_open = 65535"),
        (FAILS, "vm.nr_hugepages = 1024"),
        (WARNS, "vm.nr_hugepages = 800"),
        (FAILS, "vm.min_free_kbytes = 2097152"),
        (FAILS, "vm.overcommit_memory = 2\nvm.overcommit_ratio = 5"),
        (FAILS, "kernel.hostname = web1"),
    ] {
        let node = node();
        node.put(LAST, line).put("/proc/loadavg", "0.1 0.1 0.1 2/6000 99\n");
        only(&node, &format!("{expected} {LAST}:1"), line.split(' ').next().unwrap());
    }
}

#[test]
fn the_limit_on_open_files_is_held_against_the_units() {
    let node = node();
    node.put(LAST, "fs.nr_open = 65535\n")
        .put("/etc/systemd/system.conf", "[Manager]\nDefaultLimitNOFILE=1024:65535\n");
    passes(&node);
    node.service("containerd", "ExecStart=/usr/bin/containerd\nLimitNOFILE=1048576\n");
    only(&node, FAILS, "containerd.service");
}

#[test]
fn the_log_of_a_script_is_no_config() {
    let node = node();
    with_script(&node, "sysctl -p >> /var/log/rc.log");
    node.put("/var/log/rc.log", "user.max_net_namespaces = 0\n")
        .check()
        .is("kernel.sysctl", "pass");
}
