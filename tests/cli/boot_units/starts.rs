//! Starts that fail, never end, or come too late.

use super::*;

fn with_helper(dependency: &str, lines: &str) -> Node {
    let node = node();
    node.put(KUBELET, dependency).put(HELPER, format!("[Service]\n{lines}\n"));
    node
}

#[test]
fn conditions_must_hold_after_the_boot() {
    snapshot_findings!();
    let with = |lines: &str| {
        let node = node();
        node.put(KUBELET, format!("[Unit]\n{lines}\n")).put("/run/ready", "").put("/etc/hold", "");
        node
    };
    for (line, says) in [
        ("ConditionPathExists=/run/ready", "/run/ready is under /run"),
        ("ConditionPathExists=!/etc/hold", "/etc/hold exists"),
        ("AssertFileNotEmpty=/etc/hold", "not a file with content"),
        ("ConditionPathIsMountPoint=/data", "nothing mounts /data"),
        ("ConditionHost=gpu-*", "node1"),
        ("ConditionPathExists=|/etc/a\nConditionPathExists=|/etc/b", "/etc/a"),
    ] {
        fails(&with(line), &format!("{KUBELET}:2"), says);
    }
    for lines in [
        "ConditionPathExists=!/run/ready",
        "ConditionPathExists=|/etc/a\nConditionPathExists=|/etc/hold",
        "ConditionPathExists=/etc/a\nConditionHost=",
        "ConditionVirtualization=!container",
        "[Service]\nConditionPathExists=/etc/a",
    ] {
        passes(&with(lines));
    }
    passes(with("ConditionPathExists=/run/ready").put("/etc/tmpfiles.d/a.conf", "f /run/ready\n"));
}

#[test]
fn a_required_service_must_start() {
    snapshot_findings!();
    for (lines, says) in [
        ("ExecStart=/opt/gone --token=canary", "/opt/gone, which does not exist"),
        ("ExecStart=/etc/hostname", "not executable"),
        ("ExecStart=/bin/sh /opt/gone.sh", "/opt/gone.sh"),
        ("ExecStart=/bin/sh -c 'echo canary; exit 3'", "always fails"),
        ("ExecStart=/bin/test -f /etc/licence", "/etc/licence"),
        ("ExecStart=/bin/sleep 1\nUser=gone", "/etc/passwd"),
        ("ExecStart=/bin/sleep 1\nEnvironmentFile=/etc/gone", "/etc/gone"),
        ("ExecStart=/bin/sleep 60\nTimeoutStartSec=5", "sleeps for 60 seconds"),
    ] {
        let lines = format!("Type=oneshot\n{lines}");
        fails(&with_helper(REQUIRES_HELPER, &lines), "", says);
        passes(&with_helper(&REQUIRES_HELPER.replace("Requires", "Wants"), &lines));
    }
    let node = with_helper(REQUIRES_HELPER, "Type=oneshot\nExecStart=/opt/up");
    program(&node, "/opt/up", "#!/bin/sh\r\ntrue\r\n");
    fails(&node, "", "DOS line endings");
    program(&node, "/opt/up", "#!/bin/sh\nif test -f /etc/a; then exit 1; fi\n");
    passes(&node);
    for lines in [
        "ExecStart=/opt/gone",
        "Type=oneshot\nExecStart=-/opt/gone",
        "Type=oneshot\nExecStart=/opt/gone\n[Unit]\nConditionPathExists=/opt/gone",
    ] {
        passes(&with_helper(REQUIRES_HELPER, lines));
    }
    let unordered = with_helper("[Unit]\nRequires=helper.service\n", "Type=oneshot\nExecStart=/a");
    finds(&unordered, "warn", "", "may not work");
}

#[test]
fn requisite_and_binds_to_ask_for_more_than_requires() {
    snapshot_findings!();
    let with = |key| {
        with_helper(
            &REQUIRES_HELPER.replace("Requires", key),
            "Type=oneshot\nExecStart=/bin/sleep 1",
        )
    };
    passes(&with("Requires"));
    fails(&with("Requisite"), &format!("{KUBELET}:2"), "starts nothing");
    fails(&with("BindsTo"), &format!("{KUBELET}:2"), "exits once");
    passes(with("BindsTo").append(HELPER, "RemainAfterExit=yes\n"));
}

#[test]
fn an_earlier_unit_must_finish_starting() {
    snapshot_findings!();
    let with = |lines: &str| {
        let node = node();
        let text = format!("[Unit]\nBefore=kubelet.service\n[Service]\nType=oneshot\n{lines}\n");
        enable(&node, "helper.service", &text);
        program(&node, "/usr/bin/systemctl", "program");
        program(&node, "/opt/node_exporter", "program");
        program(&node, "/opt/systemd-networkd-wait-online", "program");
        node.put("/sys/class/net/lo/operstate", "unknown\n");
        node
    };
    for (command, says) in [
        ("/bin/sleep infinity", "sleeps for ever"),
        ("/opt/node_exporter --web.listen-address=:9100", "does not exit"),
        ("/bin/sh -c 'while true; do sleep 9; done'", "loops for ever"),
        ("/bin/sh -c 'until [ -e /run/go ]; do sleep 1; done'", "/run/go"),
        ("/opt/systemd-networkd-wait-online -i eth9 --timeout=0", "eth9"),
        ("/usr/bin/systemctl restart kubelet", "ordered after it"),
    ] {
        fails(&with(&format!("ExecStart={command}")), &format!("{HELPER}:5"), says);
        passes(&with(&format!("ExecStart={command}\nType=simple")));
        passes(&with(&format!("ExecStart={command}\nTimeoutStartSec=30")));
    }
    for command in [
        "/bin/sleep 20",
        "/bin/sh -c 'sleep infinity &'",
        "/bin/sh -c 'while true; do if ping a; then break; fi; done'",
        "/usr/bin/systemctl --no-block restart kubelet",
    ] {
        passes(&with(&format!("ExecStart={command}")));
    }
}

#[test]
fn the_kubelet_must_outlast_a_slow_runtime() {
    snapshot_findings!();
    let node = node();
    passes(node.put(RUNTIME, "[Service]\nExecStartPre=/bin/sleep 12\n"));
    fails(node.put(KUBELET, "[Service]\nRestartSec=100ms\n"), "", "after 5 starts");
    passes(node.append(KUBELET, "StartLimitInterval=0\n"));
    fails(node.put(KUBELET, "[Service]\nRestart=no\n"), &format!("{KUBELET}:2"), "not restarted");
    finds(node.remove(RUNTIME), "warn", "", "containerd.service");
    passes(node.append(KUBELET, "[Unit]\nAfter=containerd.service\n"));
}

#[test]
fn a_sandbox_must_leave_the_kubelet_its_work() {
    snapshot_findings!();
    let node = node();
    fails(node.put(KUBELET, "[Service]\nProtectSystem=strict\n"), "", "read-only");
    passes(node.append(KUBELET, "ReadWritePaths=/var\n"));
    fails(node.append(KUBELET, "ProtectKernelTunables=yes\n"), "", "kernel.panic");
}

#[test]
fn no_unit_may_stop_the_kubelet_or_turn_swap_on() {
    snapshot_findings!();
    let with = |command: &str| {
        let node = node();
        enable(&node, "helper.service", &format!("[Service]\nExecStart=/bin/sh -c '{command}'\n"));
        node
    };
    fails(&with("systemctl stop kubelet"), &format!("{HELPER}:2"), "stopped by");
    passes(&with("systemctl stop kubelet; systemctl start kubelet"));
    passes(&with("test -e /etc/hold && systemctl stop kubelet"));
    let swapping = with("mkswap /swapfile && swapon /swapfile");
    fails(&swapping, &format!("{HELPER}:2"), "refuses swap");
    passes(swapping.append("/var/lib/kubelet/config.yaml", "failSwapOn: false\n"));
}

#[test]
fn a_swap_file_of_no_size_is_none() {
    let node = node();
    program(&node, "/sbin/dphys-swapfile", "");
    enable(&node, "helper.service", "[Service]\nExecStart=/sbin/dphys-swapfile swapon\n");
    fails(&node, &format!("{HELPER}:2"), "refuses swap");
    passes(node.put("/etc/dphys-swapfile", "CONF_SWAPSIZE=0\n"));
}

#[test]
fn an_assignment_in_place_of_a_program_keeps_its_value() {
    let node = with_helper(REQUIRES_HELPER, "Type=oneshot\nExecStart=ROLE=canary /bin/sh\n");
    node.check().has(&format!("{ID} fail reboot"), "ROLE=…, which is an assignment");
}

#[test]
fn a_required_script_that_cannot_be_read_is_unknown() {
    let node = with_helper(REQUIRES_HELPER, "Type=oneshot\nExecStart=/opt/a.sh\n");
    program(&node, "/opt/a.sh", &format!("#!/bin/sh\n{}", "#".repeat(5 << 20)));
    node.check().has(&format!("{ID} unknown reboot"), "/opt/a.sh");
}
