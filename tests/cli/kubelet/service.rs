//! From units and environment files to the command line.

use super::{CONFIG, DEFAULTS, DROP_IN, flag, kubeadm};

const BASE: &str =
    "--config=/var/lib/kubelet/config.yaml --kubeconfig=/etc/kubernetes/kubelet.conf";

#[test]
fn traces_each_word_to_its_line() {
    let node = kubeadm();
    node.put(DEFAULTS, "# note\r\nA=\"--max-pods=9 \\\n  --v=3\"\r\nB=east\r\n").put(
        DROP_IN,
        format!("[Service]\nExecStart=\nExecStart=/usr/bin/kubelet {BASE} \\\n# off\n --provider-id=%N-$$ \\\n \"$A\" $UNSET --node-labels=zone=${{B}}\n"),
    );
    assert_eq!(flag(&node, "max-pods").unwrap(), format!("9 {DEFAULTS}:2"));
    assert_eq!(flag(&node, "v").unwrap(), format!("3 {DEFAULTS}:3"));
    assert_eq!(flag(&node, "provider-id").unwrap(), format!("kubelet-$ {DROP_IN}:5"));
    assert_eq!(flag(&node, "node-labels").unwrap(), format!("zone=east {DEFAULTS}:4"));
}

#[test]
fn drop_ins_apply_by_name_and_hide_their_namesakes() {
    let node = kubeadm();
    let set = |path: &str, pods: u32| {
        node.put(path, format!("[Service]\nEnvironment=KUBELET_EXTRA_ARGS=--max-pods={pods}\n"));
    };
    let pods = || flag(&node, "max-pods").map(|flag| flag[..1].to_owned());
    node.remove(DEFAULTS);
    set(DROP_IN, 1);
    set("/usr/lib/systemd/system/kubelet.service.d/20-own.conf", 2);
    set("/etc/systemd/system/kubelet.service.d/99.conf.bak", 3);
    assert_eq!(pods().unwrap(), "1");
    node.link(DROP_IN, "/dev/null");
    assert_eq!(pods(), None);
    set("/usr/lib/systemd/system/service.d/30-all.conf", 4);
    assert_eq!(pods().unwrap(), "4");
    node.link("/etc/systemd/system/node.service", "/usr/lib/systemd/system/kubelet.service");
    set("/etc/systemd/system/node.service.d/40-alias.conf", 5);
    assert_eq!(pods().unwrap(), "5");
}

#[test]
fn environment_files_match_patterns_and_may_be_required() {
    snapshot_findings!();
    let node = kubeadm();
    node.put(DROP_IN, "[Service]\nEnvironmentFile=/etc/%p.d/*.env\n");
    node.check().has(&format!("kubelet.args fail restart {DROP_IN}:2"), "/etc/kubelet.d/*.env");
    node.put("/etc/kubelet.d/a.env", "KUBELET_EXTRA_ARGS=--v=4\n");
    assert_eq!(flag(&node, "v").unwrap(), "4 /etc/kubelet.d/a.env:1");
    node.check().is("kubelet.args", "pass");
}

#[test]
fn says_what_systemd_passes_over() {
    snapshot_findings!();
    for (path, text, line, says) in [
        (DEFAULTS, "export KUBELET_EXTRA_ARGS=--v=2\n", 1, "export"),
        (DEFAULTS, "\u{feff}KUBELET_EXTRA_ARGS=--v=2\n", 1, "BOM"),
        (DEFAULTS, "K\0U\0B\0", 1, "UTF-16"),
        (DEFAULTS, "KUBELET_EXTRA_ARGS=--v=2 \\\r\n --token=canary\r\n", 2, "NAME=value"),
        (DEFAULTS, "KUBELET_EXTRA_ARGS=\"--v=2\n", 1, "never closed"),
        (DEFAULTS, "KUBELET_EXTRA_ARG=--v=2\n", 1, "KUBELET_EXTRA_ARGS"),
        (DEFAULTS, "KUBELET_EXTRA_ARGS=--v=2\nKUBELET_EXTRA_ARGS=--max-pods=9\n", 1, "kubelet:2"),
        (DROP_IN, "[Service]\nEnvironment=KUBELET_EXTRA_ARGS=--v=2\n", 2, DEFAULTS),
        (DROP_IN, "[Service]\nEnvironment=A=--v=2 --password=canary\n", 2, "quotes"),
        (DROP_IN, "Environment=A=canary\n", 1, "[Service]"),
        (DROP_IN, "[service]\nEnvironment=A=1\n", 2, "[Service]"),
        (DROP_IN, "[Service]\nEnvironmentFile=\"/etc/x\"\n", 2, "absolute"),
        (DROP_IN, "[Service]\nExecStart=/bin/x 'canary\n", 2, "never closed"),
    ] {
        let report = kubeadm().put(path, text).check();
        report.has(&format!("kubelet.args warn restart {path}:{line}"), says);
        report.is("kubelet.args", "warn").quiet_but(&["kubelet.args"]);
    }
}

#[test]
fn look_alikes_are_quiet() {
    for (path, text) in [
        (
            DEFAULTS,
            "\u{feff}# a=b\n; c\n\nOLD_ARGS=--allow-privileged\nKUBELET_EXTRA_ARGS = '--v=2'\r\n",
        ),
        (
            DROP_IN,
            "\u{feff}[Service]\r\nEnvironment=\"HTTPS_PROXY=http://u:canary@proxy\" NO_PROXY=.test\r\n",
        ),
        (DROP_IN, "[Unit]\nAfter=x.service\n[X-Note]\nEnvironment=no\n[Service]\nCPUQuota=50%\n"),
    ] {
        kubeadm().put(path, text).check().is("kubelet.args", "pass").quiet_but(&[]);
    }
}

#[test]
fn a_start_that_cannot_happen_is_one_finding() {
    snapshot_findings!();
    for (text, line, says) in [
        ("[Service]\nExecStart=/usr/bin/kubelet\n", 2, "second ExecStart"),
        ("[Service]\nExecStart=\n", 2, "no ExecStart"),
        ("[Service]\nExecStart=\nExecStart=/usr/bin/kubelet --v=%z\n", 3, "specifier"),
        ("[Service]\nEnvironmentFile=/etc/gone\n", 2, "/etc/gone"),
    ] {
        let report = kubeadm().put(DROP_IN, text).check();
        report.has(&format!("kubelet.args fail restart {DROP_IN}:{line}"), says);
        report.is("kubelet.node-name", "skip").quiet_but(&["kubelet.args"]);
        assert_eq!(report.get("kubelet.args")["findings"].as_array().unwrap().len(), 1);
    }
    for path in [CONFIG, "/etc/kubernetes/kubelet.conf"] {
        let report = kubeadm().remove(path).check();
        report.has("kubelet.args fail restart", path).quiet_but(&["kubelet.args"]);
    }
    let report = kubeadm().link("/etc/systemd/system/kubelet.service", "/dev/null").check();
    report.has("kubelet.args fail restart", "masked").quiet_but(&["kubelet.args"]);
}

#[test]
fn a_joined_node_needs_its_unit() {
    snapshot_findings!();
    let report = kubeadm().remove("/usr/lib/systemd/system/kubelet.service").check();
    report.has("kubelet.args fail restart", "no kubelet.service").quiet_but(&["kubelet.args"]);
}

#[test]
fn something_else_in_an_optional_files_place_is_no_pass() {
    snapshot_findings!();
    let node = kubeadm();
    node.link(DEFAULTS, DEFAULTS)
        .check()
        .has(&format!("kubelet.args warn restart {DEFAULTS}"), "loop");
    nix::unistd::mkfifo(&node.remove(DEFAULTS).path(DEFAULTS), nix::sys::stat::Mode::S_IRWXU)
        .unwrap();
    node.check().has("kubelet.args unknown restart", "FIFO");
}

#[test]
fn the_next_boot_must_start_it() {
    snapshot_findings!();
    let node = kubeadm();
    node.remove("/etc/systemd/system/multi-user.target.wants/kubelet.service");
    node.link("/run/systemd/system/multi-user.target.wants/kubelet.service", "../kubelet.service");
    node.check().has("kubelet.args fail reboot", "not enabled");
    node.service("node", "ExecStart=/bin/true\n[Unit]\nWants=a.service kubelet.service\n");
    node.check().is("kubelet.args", "pass");
    node.put("/run/systemd/system/kubelet.service.d/a.conf", "[Service]\nEnvironment=A=1\n");
    node.check().has("kubelet.args warn reboot", "/run");
}

#[test]
fn follows_shells_and_plain_scripts() {
    snapshot_findings!();
    let node = kubeadm();
    let start =
        |command: &str| node.put(DROP_IN, format!("[Service]\nExecStart=\nExecStart={command}\n"));
    node.extra_args("--v=4 --max-pods=9");
    for command in [
        "/usr/bin/nice -n 5 /usr/bin/kubelet $BASE $KUBELET_EXTRA_ARGS",
        "/bin/sh -ec 'mkdir -p /var/lib/kubelet; exec kubelet $BASE $KUBELET_EXTRA_ARGS 2>&1'",
        "/opt/start $BASE $KUBELET_EXTRA_ARGS",
    ] {
        start(command).put(
            "/opt/start",
            "#!/bin/sh\nset -e\nP=10250\nexec /usr/bin/kubelet \"$@\" \\\n  --port=$P\n",
        );
        assert_eq!(flag(&node, "max-pods").unwrap(), format!("9 {DEFAULTS}:1"), "{command}");
    }
    assert_eq!(flag(&node, "port").unwrap(), "10250 /opt/start:3");
    for script in
        ["exec kubelet --node-ip=$(ip r)", "if true; then\nkubelet\nfi", "exec /opt/start"]
    {
        node.put("/opt/start", format!("#!/bin/sh\n{script}\n"));
        node.check().has("kubelet.args unknown restart", "/opt/start");
    }
}

#[test]
fn refuses_what_is_past_a_limit() {
    snapshot_findings!();
    let repeated =
        format!("[Service]\nExecStart=\nExecStart=/usr/bin/kubelet {}\n", "${A}".repeat(5000));
    for (path, text) in [
        (DEFAULTS, "A=1\n".repeat(60_000)),
        (DEFAULTS, format!("A={}\n", "x".repeat(300_000))),
        (DROP_IN, format!("{repeated}Environment=A={}\n", "x".repeat(100_000))),
    ] {
        kubeadm().put(path, text).check().has("kubelet.args unknown restart", path);
    }
}

#[test]
fn the_managers_variables_come_first() {
    snapshot_findings!();
    const MANAGER: &str = "/etc/systemd/system.conf.d/k.conf";
    let node = kubeadm();
    node.put(
        MANAGER,
        "[Manager]\nDefaultEnvironment=T=canary \"KUBELET_EXTRA_ARGS=--v=3 --port=1\"\n",
    );
    node.check().has(&format!("kubelet.args warn restart {MANAGER}:2"), DEFAULTS);
    assert_eq!(flag(node.remove(DEFAULTS), "port").unwrap(), format!("1 {MANAGER}:2"));
}

#[test]
fn a_directory_named_kubelet_is_not_the_program() {
    let node = kubeadm();
    node.put("/opt/start", "#!/bin/sh\nexec /usr/bin/kubelet.real \"$@\"\n");
    for command in [
        "/opt/start $BASE --v=3 --root-dir /var/lib/kubelet",
        "/bin/sh -c 'exec kubelet $BASE --v 3 --root-dir /var/lib/kubelet'",
    ] {
        node.put(DROP_IN, format!("[Service]\nExecStart=\nExecStart={command}\n"));
        assert_eq!(flag(&node, "v").unwrap(), format!("3 {DROP_IN}:3"), "{command}");
    }
}

#[test]
fn a_required_service_must_not_be_masked() {
    snapshot_findings!();
    let node = kubeadm();
    node.put(DROP_IN, "[Unit]\nRequires=containerd.service docker.service\n");
    node.check().is("kubelet.args", "pass");
    node.link("/etc/systemd/system/docker.service", "/dev/null");
    node.check().has(&format!("kubelet.args fail restart {DROP_IN}:2"), "docker.service");
}

#[test]
fn a_newer_systemd_has_a_prefix_for_the_shell() {
    let node = kubeadm();
    node.replace(
        "/usr/lib/systemd/system/kubelet.service.d/10-kubeadm.conf",
        "=/usr/bin/kubelet",
        "=|/usr/bin/kubelet",
    );
    node.check().is("kubelet.args", "pass");
    node.put("/usr/lib/systemd/libsystemd-shared-257.so", "").check().is("kubelet.args", "fail");
}
