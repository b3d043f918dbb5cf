//! What each version of the kubelet makes of its flags, config files, labels and taints.

mod binary;
mod releases;
mod values;

use crate::support::{Node, Report};

const EXTRA: &str = "/etc/default/kubelet";
const CONFIG: &str = "/var/lib/kubelet/config.yaml";
const HEADER: &str = "apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\n";

fn with_flags(version: &'static str, flags: &str) -> Report {
    Node::kubeadm(version).extra_args(flags).check()
}

/// The lines start at line 3.
fn with_config(version: &'static str, lines: &str) -> Report {
    Node::kubeadm(version).append(CONFIG, lines).check()
}

fn upgraded(from: &'static str, flags: &str, lines: &str, to: &str) -> Report {
    Node::kubeadm(from).extra_args(flags).append(CONFIG, lines).check_with(&["--upgrade-to", to])
}

fn findings<'a>(report: &'a Report, id: &str) -> &'a [serde_json::Value] {
    report.get(id)["findings"].as_array().unwrap()
}

/// Asserts that `kubelet.args` has this one finding, and that no other check speaks up.
#[track_caller]
fn only(report: &Report, finding: &str, says: &str) {
    report
        .has(&format!("kubelet.args {finding}"), says)
        .quiet_but(&["kubelet.args", "kubelet.skew"]);
    let alarms = findings(report, "kubelet.args").iter().filter(|it| it["status"] != "pass");
    assert_eq!(alarms.count(), 1, "{:#}", report.get("kubelet.args"));
}

#[test]
fn flags_that_keep_the_kubelet_down() {
    snapshot_findings!();
    for (version, flags, says) in [
        ("1.34.3", "--node-lables=a=b", "no --node-lables flag"),
        ("1.27.4", "--container-runtime=remote", "no --container-runtime flag"),
        ("1.15.0", "--allow-privileged", "no --allow-privileged flag"),
        ("1.35.0", "--pod-infra-container-image=pause", "--pod-infra-container-image"),
        ("1.25.3", "--config-dir=", "no --config-dir flag"),
        ("1.34.3", "--max-pods=many", "whole number"),
        ("1.34.3", "--max-pods --v=2", "takes --v=2"),
        ("1.34.3", "--max-pods", "no value"),
        ("1.34.3", "--fail-swap-on false", "`false` after --fail-swap-on"),
        ("1.34.3", "--v=2 # quieter now", "`#`"),
        ("1.34.3", "--version", "only prints"),
        ("1.25.3", "--logtostderr", "last word"),
        ("1.34.3", "--sync-frequency=30", "duration"),
        ("1.34.3", "--feature-gates=NodeSwap=false", "locked to true"),
        ("1.34.3", "--feature-gates=TopologyManager=true", "has been removed"),
        ("1.17.5", "--feature-gates=NodeSwap=true", "later version"),
        ("1.34.3", "--image-gc-high-threshold=75", "by default 80"),
        ("1.34.3", "--eviction-hard=memory.available<1GB", "quantity"),
        ("1.34.3", "--eviction-soft=memory.available<1Gi", "grace period"),
        ("1.34.3", "--cpu-manager-policy=static", "reserved CPU"),
        ("1.34.3", "--cgroups-per-qos=false", "enforceNodeAllocatable"),
        ("1.20.3", "--cpu-cfs-quota-period=50ms", "CustomCPUCFSQuotaPeriod"),
        ("1.34.3", "--tls-cipher-suites=TLS_RSA_WITH_AES_256_GCM_SHA384", "HTTP/2"),
    ] {
        only(&with_flags(version, flags), &format!("fail restart {EXTRA}:1"), says);
    }
}

#[test]
fn flags_that_only_look_wrong() {
    for (version, flags) in [
        ("1.26.3", "--container-runtime=remote"),
        ("1.23.6", "--network-plugin=cni --logtostderr -v2"),
        ("1.18.8", "--cpu-cfs-quota-period=50ms"),
        ("1.34.3", "--max_pods 0x20 -v 2 --v=4 --version=false --"),
        ("1.34.3", "--feature-gates=NodeSwap=true,ExecProbeTimeout=false"),
        ("1.34.3", "--feature-gates=AllAlpha=true --cpu-cfs-quota-period=50ms"),
        ("1.34.3", "--cgroups-per-qos=false --enforce-node-allocatable="),
        ("1.34.3", "--cpu-manager-policy=static --kube-reserved=cpu=100m"),
        ("1.34.3", "--max-pods=50 --max-pods 50 --eviction-hard=nodefs.available<0%"),
    ] {
        with_flags(version, flags).is("kubelet.args", "pass");
    }
}

#[test]
fn config_files_that_keep_the_kubelet_down() {
    snapshot_findings!();
    for (lines, line, says) in [
        ("maxPods: \"200\"\n", 3, "maxPods is the string"),
        ("clusterDNS: 10.96.0.10\n", 3, "a list"),
        ("kubeReserved:\n  cpu: 1\n", 4, "kubeReserved.cpu is a number"),
        ("syncFrequency:\n", 3, "duration"),
        ("port: 1\n\tmaxPods: 5\n", 4, "not valid YAML"),
        ("podLogsDir: /var/log/pods/\n", 3, "absolute path"),
        ("kind: Config\n", 3, "kind is"),
        ("featureGates:\n  NodeSwapp: true\n", 4, "NodeSwapp is unknown"),
        ("authorization: {mode: RBAC}\n", 3, "one of Webhook, AlwaysAllow"),
        ("memorySwap: {swapBehavior: UnlimitedSwap}\n", 3, "NoSwap"),
    ] {
        only(&with_config("1.34.3", lines), &format!("fail restart {CONFIG}:{line}"), says);
    }
    only(&Node::kubeadm("1.34.3").put(CONFIG, "").check(), "fail restart", "is empty");
}

#[test]
fn config_files_as_people_and_kubeadm_save_them() {
    let lines = "podLogsDir: logs\nport: 0\nsyncFrequency: 0s\nmaxPods: 1e2\nclusterDNS:\nfailSwapOn: no # off\n\
                 logging: {flushFrequency: 0, options: {json: {infoBufferSize: \"0\"}}}\n";
    let text = format!("{HEADER}{lines}");
    for text in [text.replace('\n', "\r\n"), format!("\u{feff}---\n{text}"), text] {
        Node::kubeadm("1.34.3").put(CONFIG, text).check().is("kubelet.args", "pass");
    }
}

#[test]
fn settings_that_have_no_effect() {
    snapshot_findings!();
    let at = format!("warn restart {CONFIG}:3");
    only(&with_config("1.34.3", "MaxPods: many\n"), &at, "ignores MaxPods");
    only(&with_config("1.17.5", "seccompDefault: true\n"), &at, "later version");
    only(&with_config("1.34.3", "maxPods: x\nmaxPods: 6\n"), &at, "line 4 sets it again");
    for (flags, lines) in [
        ("--max-pods=50", "maxPods: 200\n"),
        ("--kube-reserved=cpu=1", "kubeReserved: {memory: 1Gi}\n"),
        ("--feature-gates=MemoryQoS=false", "featureGates: {MemoryQoS: true}\n"),
    ] {
        let report = Node::kubeadm("1.34.3").extra_args(flags).append(CONFIG, lines).check();
        only(&report, &at, EXTRA);
    }
    only(
        &with_flags("1.34.3", "--max-pods=50 --max-pods=60"),
        "warn restart",
        "--max-pods=50 has no",
    );
}

fn with_a_bad_drop_in() -> Node {
    let node = Node::kubeadm("1.34.3");
    node.extra_args("--config-dir=/etc/kubelet.d")
        .put("/etc/kubelet.d/10.conf", format!("{HEADER}maxPods: many\n"))
        .put("/etc/kubelet.d/15.conf.bak", "junk: [");
    node
}

fn with_a_corrected_drop_in() -> Node {
    let node = with_a_bad_drop_in();
    node.put("/etc/kubelet.d/20.conf", format!("{HEADER}maxPods: 50\nsyncFrequency:\n"));
    node
}

#[test]
fn drop_ins_are_judged_once_merged() {
    snapshot_findings!();
    only(&with_a_bad_drop_in().check(), "fail restart /etc/kubelet.d/10.conf:3", "maxPods");
    with_a_corrected_drop_in().check().is("kubelet.args", "pass");
}

#[test]
fn drop_ins_need_a_variable_before_1_30() {
    snapshot_findings!();
    let report = with_a_corrected_drop_in().check_with(&["--upgrade-to", "1.29"]);
    only(&report, "fail upgrade", "KUBELET_CONFIG_DROPIN_DIR_ALPHA");
}

#[test]
fn a_drop_in_needs_a_header_and_is_read_in_any_letter_case() {
    snapshot_findings!();
    let check = |text: &str| with_a_corrected_drop_in().put("/etc/kubelet.d/30.conf", text).check();
    let report = check(&format!("{HEADER}MaxPods: many\n"));
    only(&report, "fail restart /etc/kubelet.d/30.conf:3", "MaxPods is the string");
    only(&check("maxPods: 50\n"), "fail restart /etc/kubelet.d/30.conf", "has no kind");
}

#[test]
fn a_zero_in_a_drop_in_switches_a_feature_off() {
    snapshot_findings!();
    let node = Node::kubeadm("1.31.4");
    node.extra_args("--config-dir=/etc/kubelet.d");
    let check = |lines| node.put("/etc/kubelet.d/10.conf", format!("{HEADER}{lines}\n")).check();
    for lines in [
        "imageMaximumGCAge: 0s",
        "shutdownGracePeriod: 0s\nshutdownGracePeriodCriticalPods: 0s",
        "shutdownGracePeriod: 0s\nshutdownGracePeriodByPodPriority: [{priority: 0}]",
    ] {
        check(lines).is("kubelet.args", "pass");
    }
    for (lines, says) in
        [("imageMaximumGCAge: 1m", "not below"), ("shutdownGracePeriod: 5ms", "1s")]
    {
        only(&check(lines), "fail restart /etc/kubelet.d/10.conf:3", says);
    }
}

/// It has two CPUs, 2 GiB and cgroup v1, and has run with no CPU policy.
fn small_machine() -> Node {
    let node = Node::kubeadm("1.34.3");
    node.put("/proc/meminfo", "MemTotal:  2097152 kB\n")
        .put("/sys/devices/system/cpu/online", "0-1\n")
        .put("/sys/fs/cgroup/memory/memory.limit_in_bytes", "0\n")
        .put("/var/lib/kubelet/cpu_manager_state", r#"{"policyName":"none"}"#);
    node
}

#[test]
fn a_reservation_must_fit_the_machine() {
    snapshot_findings!();
    let check = |flags| small_machine().extra_args(flags).check();
    check("--kube-reserved=memory=1Gi").is("kubelet.args", "pass");
    only(&check("--kube-reserved=memory=3Gi"), "fail restart", "above what");
}

#[test]
fn cgroup_v1_ends_with_1_35() {
    snapshot_findings!();
    let report = small_machine().check_with(&["--upgrade-to", "1.35"]);
    report.has("kubelet.args fail upgrade", "cgroup v1");
}

#[test]
fn the_cpu_policy_must_be_the_saved_one() {
    snapshot_findings!();
    let report =
        small_machine().extra_args("--cpu-manager-policy=static --reserved-cpus=0").check();
    only(&report, "fail restart", "cpu_manager_state was saved under none");
}

#[test]
fn an_upgrade_shows_only_what_it_changes() {
    snapshot_findings!();
    only(&upgraded("1.25.3", "--logtostderr=true", "", "1.26"), "fail upgrade", "--logtostderr");
    let gate = "featureGates: {TopologyManager: true}\n";
    only(&upgraded("1.25.3", "", gate, "1.29"), &format!("fail upgrade {CONFIG}:3"), "removed");
    upgraded("1.25.3", "", gate, "1.27").is("kubelet.args", "pass");
    only(&upgraded("1.34.3", "", "", "2.0"), "unknown upgrade", "beyond");
    only(&upgraded("1.25.3", "--logtostderr=true", "", "4.16"), "fail upgrade", "kubelet 1.29");
    only(&upgraded("1.34.3", "", "", "1.40"), "unknown upgrade", "beyond");
    only(&upgraded("1.33.4", "--node-lables=a", "", "1.34"), "fail restart", "--node-lables");
    upgraded("1.23.6", "", "logging: {sanitization: false}\n", "1.24")
        .has(&format!("kubelet.args warn upgrade {CONFIG}:3"), "logging.sanitization");
    upgraded("1.30.3", "--max-pods=50", "", "1.34").is("kubelet.args", "pass");
}

#[test]
fn a_fix_names_no_flag_that_this_kubelet_lacks() {
    let fix = |version, flags| {
        let report = with_flags(version, flags);
        findings(&report, "kubelet.args")[0]["fix"].as_str().unwrap().to_owned()
    };
    assert!(fix("1.23.6", "--network-plugin-dir=/x").contains("--cni-bin-dir"));
    assert!(!fix("1.24.3", "--network-plugin-dir=/x").contains("--cni-bin-dir"));
    assert!(fix("1.33.4", "--cloud-confg=").contains("--cloud-config"));
    assert!(!fix("1.34.3", "--cloud-confg=").contains("--cloud-config"));
}

#[test]
fn secrets_stay_out_of_findings() {
    snapshot_findings!();
    for flags in ["--token canary", "K3S_TOKEN=canary", "--manifest-url-header=Auth: canary"] {
        with_flags("1.34.3", flags).is("kubelet.args", "fail");
    }
    with_config("1.34.3", "staticPodURLHeader: {Auth: canary}\n").is("kubelet.args", "fail");
    with_config("1.34.3", "token: canary\n").is("kubelet.args", "warn");
}

#[test]
fn a_config_past_the_limits_is_unknown() {
    snapshot_findings!();
    only(&with_config("1.34.3", &format!("a: {}", "[".repeat(100))), "unknown restart", "deeper");
    let keys: String = (0..500).map(|n| format!("key{n}: 1\n")).collect();
    let report = with_config("1.34.3", &format!("maxPods: x\n{keys}"));
    report.is("kubelet.args", "fail");
    assert!(findings(&report, "kubelet.args").len() <= 100);
}

#[test]
fn labels_and_taints_that_are_refused() {
    snapshot_findings!();
    for (version, flags, says) in [
        (
            "1.34.3",
            "--node-labels=a=b,node-role.kubernetes.io/infra=",
            "node-role.kubernetes.io/infra",
        ),
        ("1.16.0", "--node-labels=topology.kubernetes.io/zone=a", "topology.kubernetes.io/zone"),
        ("1.34.3", "--node-labels=a=b/c", "must have a value"),
        ("1.34.3", "--node-labels=Example.test/a=b", "prefix"),
        ("1.34.3", "--register-with-taints=gpu=yes", "no effect"),
        ("1.34.3", "--register-with-taints=gpu:noschedule", "unknown effect"),
        ("1.34.3", "--register-with-taints=a:NoExecute,a=b:NoExecute", "twice"),
    ] {
        let report = with_flags(version, flags);
        report
            .has(&format!("kubelet.labels fail restart {EXTRA}:1"), says)
            .quiet_but(&["kubelet.labels"]);
    }
    with_config("1.34.3", "registerWithTaints:\n- {key: a, effect: Never}\n")
        .has(&format!("kubelet.labels fail restart {CONFIG}:4"), "Never");
}

#[test]
fn role_labels_by_version() {
    snapshot_findings!();
    let role =
        "--node-labels=node-role.kubernetes.io/infra=true,a.node.kubernetes.io/b,notk8s.io/c=";
    with_flags("1.12.0", role).is("kubelet.labels", "pass");
    with_flags("1.15.0", role).is("kubelet.labels", "warn");
    let report = upgraded("1.15.0", role, "", "1.17");
    report.has("kubelet.labels fail upgrade", "node-role.kubernetes.io/infra");
    assert_eq!(findings(&report, "kubelet.labels").len(), 1);
}

#[test]
fn labels_are_not_vouched_for_unseen() {
    snapshot_findings!();
    let node = Node::kubeadm("1.34.3");
    node.put(CONFIG, "#".repeat(5 << 20)).check().is("kubelet.labels", "unknown");
    node.put(CONFIG, HEADER)
        .put(EXTRA, "#".repeat(5 << 20))
        .check()
        .is("kubelet.labels", "unknown");
}
