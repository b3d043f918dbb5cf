//! The runtime's unit and environment.

use super::*;

const DROP_IN: &str = "/etc/systemd/system/containerd.service.d/a.conf";

#[test]
fn an_empty_unit_is_called_empty() {
    snapshot_findings!();
    let fails = format!("node.runtime fail restart {UNIT}");
    only(node().put(UNIT, ""), &fails, "is empty");
    only(node().put(UNIT, [0; 1200]), &fails, "is empty but for zero bytes");
}

#[test]
fn a_unit_that_runs_and_has_no_file_will_not_start_again() {
    snapshot_findings!();
    let node = node();
    node.remove(UNIT).link("/run/systemd/units/invocation:containerd.service", "0123");
    only(&node, "node.runtime fail restart", "is gone");
}

#[test]
fn a_unit_can_keep_the_runtime_from_its_work() {
    snapshot_findings!();
    for (lines, says) in [
        ("ExecStart=/usr/bin/containerd", "second ExecStart"),
        ("ExecStart=\nExecStart=/bin/true", "and not containerd"),
        ("EnvironmentFile=/etc/default/gone", "environment file"),
        ("ExecStartPost=/bin/false", "always fails"),
        ("ExecStartPre=-/sbin/modprobe overlay\nExecStartPre=/opt/gone", "does not exist"),
        ("Type=forking", "never gives"),
        ("User=containerd", "not root"),
        ("ProtectSystem=strict\nReadWritePaths=/run", "/var/lib/containerd read-only"),
        ("CapabilityBoundingSet=~CAP_NET_ADMIN", "CAP_NET_ADMIN"),
        ("SystemCallFilter=@system-service", "@mount"),
        ("TasksMax=10", "too little"),
        ("MemoryMax=8M", "too little"),
        ("WatchdogSec=30", "keep-alive"),
    ] {
        only(
            node().put(DROP_IN, format!("[Service]\n{lines}\n")),
            "runtime.service fail restart",
            says,
        );
    }
    let fails = "runtime.config fail restart";
    only(
        node().put(DROP_IN, "[Service]\nEnvironment=PATH=/opt/bin:$PATH\n"),
        fails,
        "runc is not in",
    );
    only(node().replace(UNIT, "containerd\n", "containerd --debug\n"), fails, "no flag --debug");
}

#[test]
fn usual_settings_of_a_unit_are_harmless() {
    let lines = "[Service]\nType=notify\nUser=root\nLimitNOFILE=1024:524288\nTasksMax=infinity\n\
                 MemoryMax=2G\nProtectSystem=full\nExecStartPre=-/bin/false\nWatchdogSec=0\n\
                 CapabilityBoundingSet=~CAP_SYS_BOOT\nPrivateNetwork=yes\nPrivateNetwork=no\n";
    node().put(DROP_IN, lines).check().quiet_but(&[]);
}

#[test]
fn something_must_start_it_at_boot() {
    snapshot_findings!();
    let node = node();
    node.remove("/etc/systemd/system/multi-user.target.wants/containerd.service");
    only(&node, "runtime.service fail reboot", "containerd.service");
    node.put("/etc/systemd/system/kubelet.service.d/a.conf", "[Unit]\nWants=containerd.service\n");
    node.check().quiet_but(&[]);
}

#[test]
fn a_proxy_must_spare_the_api_server() {
    snapshot_findings!();
    let proxy = |spared: &str| {
        format!("[Service]\nEnvironment=HTTPS_PROXY=http://u:canary@proxy.test NO_PROXY={spared}\n")
    };
    let of_kubelet = "/etc/systemd/system/kubelet.service.d/a.conf";
    only(node().put(of_kubelet, proxy("localhost")), "net.proxy warn restart", "api.example.test");
    let node_with_proxy = node();
    node_with_proxy.put(DROP_IN, proxy("10.*")).check().quiet_but(&[]);
    install(&node_with_proxy, "/opt/cni/bin", "calico");
    node_with_proxy.replace(NETWORK, "portmap", "calico");
    only(&node_with_proxy, "net.proxy warn restart", "10.96.0.1");
    let spared = proxy(".example.test,10.96.0.0/12");
    node().put(of_kubelet, &spared).put(DROP_IN, &spared).check().quiet_but(&[]);
}
