//! Each way in which a value can be wrong, alone or beside another.

use super::{CONFIG, EXTRA, HEADER, only, small_machine, with_config, with_flags};
use crate::support::Node;

#[track_caller]
fn refused_flags(version: &'static str, flags: &str, says: &str) {
    with_flags(version, flags).has(&format!("kubelet.args fail restart {EXTRA}:1"), says);
}

#[track_caller]
fn refused_config(lines: &str, says: &str) {
    with_config("1.34.3", lines).has(&format!("kubelet.args fail restart {CONFIG}"), says);
}

fn with_start(version: &'static str, flags: &str) -> Node {
    let node = Node::kubeadm(version);
    let unit = format!("[Service]\nExecStart=\nExecStart=/usr/bin/kubelet {flags}\n");
    node.put("/etc/systemd/system/kubelet.service.d/20-own.conf", unit);
    node
}

#[test]
fn a_flag_of_the_wrong_type() {
    snapshot_findings!();
    for (version, flags, says) in [
        ("1.34.3", "--fail-swap-on=maybe", "true or false"),
        ("1.34.3", "--v=high", "log level"),
        ("1.34.3", "--log-json-info-buffer-size=big", "quantity"),
        ("1.34.3", "--address=here", "IP address"),
        ("1.34.3", r#"--cluster-dns=a\\"b\\""#, "stray quotes"),
        ("1.34.3", "--kube-reserved=cpu", "NAME=VALUE"),
        ("1.34.3", "--eviction-hard=memory.available", "a list such as"),
        ("1.34.3", "--manifest-url-header=plain", "NAME:VALUE"),
        ("1.34.3", "--feature-gates=NodeSwap=perhaps", "NAME=true|false"),
        ("1.34.3", "--vmodule=kubelet", "PATTERN=LEVEL"),
        ("1.34.3", "--reserved-memory=1Gi", "0:memory=1Gi"),
        ("1.23.6", "--stderrthreshold=loud", "INFO, WARNING"),
    ] {
        refused_flags(version, flags, says);
    }
}

#[test]
fn words_that_a_shell_would_have_mended() {
    snapshot_findings!();
    refused_flags("1.34.3", "--max-pods=$PODS", "must be a whole number");
    refused_flags("1.34.3", "$MORE", "stray word");
    refused_flags("1.34.3", "\u{2013}max-pods=5", "stray word");
    for (flags, says) in [("${UNSET}", "an empty word"), ("'--max-pods=5 --v=2'", "whole number")] {
        let report = with_start("1.34.3", &format!("$BASE {flags}")).check();
        only(&report, "fail restart", says);
    }
}

#[test]
fn a_flag_that_swallows_the_next() {
    snapshot_findings!();
    only(&with_flags("1.34.3", "--provider-id --v=2"), "warn restart", "takes --v=2");
}

#[test]
fn a_key_of_the_wrong_type() {
    snapshot_findings!();
    for (lines, says) in [
        ("failSwapOn: 'false'", "true or false"),
        ("memoryThrottlingFactor: half", "a number"),
        ("logging: {flushFrequency: soon}", "duration"),
        ("logging: {options: {json: {infoBufferSize: big}}}", "quantity"),
        ("evictionHard: [a]", "a map"),
    ] {
        refused_config(lines, says);
    }
}

#[test]
fn a_drop_in_may_not_repeat_a_key() {
    snapshot_findings!();
    let node = Node::kubeadm("1.34.3");
    node.extra_args("--config-dir=/etc/kubelet.d").put(
        "/etc/kubelet.d/10.conf",
        format!("{HEADER}maxPods: 5\nmaxPods: 6\nClusterDomain: a\n"),
    );
    node.check()
        .has("kubelet.args fail restart /etc/kubelet.d/10.conf:4", "twice")
        .has("kubelet.args warn restart /etc/kubelet.d/10.conf:5", "letter case");
}

#[test]
fn a_number_out_of_its_range() {
    snapshot_findings!();
    for (lines, says) in [
        ("port: 70000", "1 to 65535"),
        ("healthzPort: -1", "a port, or 0"),
        ("oomScoreAdj: 2000", "-1000 to 1000"),
        ("imageGCHighThresholdPercent: 101", "0 to 100"),
        ("iptablesDropBit: 32", "0 to 31"),
        ("maxPods: -1", "zero or more"),
        ("memoryThrottlingFactor: 2", "at most 1"),
        ("tracing: {samplingRatePerMillion: 2000000}", "0 to 1000000"),
        (
            "crashLoopBackOff: {maxContainerRestartPeriod: 1h}\nfeatureGates: {AllAlpha: true}",
            "1s to 5m",
        ),
        ("cpuCFSQuotaPeriod: 2s\nfeatureGates: {AllAlpha: true}", "1ms to 1s"),
        ("userNamespaces: {idsPerPod: 1000}", "multiple of 65536"),
        ("containerLogMaxSize: large", "10Mi"),
    ] {
        refused_config(lines, says);
    }
    let flags = "--cpu-cfs-quota-period=2s --feature-gates=CustomCPUCFSQuotaPeriod=true";
    refused_flags("1.25.3", flags, "1us to 1s");
}

#[test]
fn settings_that_do_not_go_together() {
    snapshot_findings!();
    for (version, flags, says) in [
        ("1.31.4", "--runonce", "one pass"),
        ("1.34.3", "--system-cgroups=/system", "needs cgroupRoot"),
        ("1.34.3", "--logging-format=json --vmodule=a=1", "text log format"),
        ("1.34.3", "--container-runtime-endpoint=http://runtime", "the runtime's socket"),
        ("1.24.3", "--feature-gates=DynamicKubeletConfig=true", "the feature DynamicKubeletConfig"),
    ] {
        refused_flags(version, flags, says);
    }
    let both = "shutdownGracePeriod: 30s\nshutdownGracePeriodByPodPriority: [{priority: 0}]";
    refused_config(both, "stands beside");
    only(&with_config("1.34.3", "cgroupDriver: system\n"), "warn restart", "takes for cgroupfs");
}

#[test]
fn flags_that_must_be_given() {
    snapshot_findings!();
    only(&with_start("1.25.3", "$BASE").check(), "fail restart", "--container-runtime-endpoint");
    let report = with_start("1.34.3", &format!("--config={CONFIG}")).check();
    only(&report, "fail restart", "--kubeconfig is not given");
}

#[test]
fn reservations_that_are_refused() {
    snapshot_findings!();
    for (flags, says) in [
        ("--eviction-hard=disk.free<1Gi", "no eviction signal"),
        ("--kube-reserved=gpu=1", "no resource"),
        ("--kube-reserved=memory=1GB", "100m or 512Mi"),
        ("--qos-reserved=cpu=50%", "cannot be reserved"),
        ("--qos-reserved=memory=1Gi", "a share"),
        ("--enforce-node-allocatable=none,pods", "more than none"),
        ("--enforce-node-allocatable=system-reserved", "needs systemReservedCgroup"),
        ("--enforce-node-allocatable=kube-reserved", "needs kubeReservedCgroup"),
        ("--enforce-node-allocatable=all", "unknown level"),
        ("--reserved-cpus=first", "a list of CPUs"),
        ("--reserved-cpus=0 --kube-reserved-cgroup=/kube", "stands beside"),
        ("--allowed-unsafe-sysctls=vm.swappiness", "no pod can have"),
    ] {
        refused_flags("1.34.3", flags, says);
    }
}

#[test]
fn settings_that_need_another_machine() {
    snapshot_findings!();
    for (lines, says) in [
        ("reservedSystemCPUs: '7'", "a CPU that this node lacks"),
        ("failCgroupV1: true", "cgroup v1"),
        ("memorySwap: {swapBehavior: LimitedSwap}", "needs cgroup v2"),
        ("address: 192.0.2.77", "this node does not have"),
    ] {
        let node = small_machine();
        node.put(
            "/sos_commands/networking/ip_-o_addr",
            "2: eth0    inet 192.0.2.11/24 scope global\n",
        );
        node.append(CONFIG, lines)
            .check()
            .has(&format!("kubelet.args fail restart {CONFIG}:3"), says);
    }
}

#[test]
fn a_server_that_cannot_listen() {
    snapshot_findings!();
    let forbidden_first =
        "--tls-cipher-suites=TLS_RSA_WITH_AES_128_CBC_SHA,TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256";
    for (version, flags, says) in [
        ("1.34.3", "--read-only-port=10250", "main port too"),
        ("1.34.3", "--tls-cipher-suites=ECDHE-RSA-AES128", "unknown cipher suite"),
        ("1.22.4", forbidden_first, "HTTP/2 forbids"),
    ] {
        refused_flags(version, flags, says);
    }
    let node = Node::kubeadm("1.34.3");
    node.certificate("/etc/tls.crt", "node1").extra_args("--tls-cert-file=/etc/tls.crt");
    only(&node.check(), "fail restart", "only half");
}

#[test]
fn says_how_far_it_could_judge() {
    snapshot_findings!();
    with_flags("1.38.0", "").has("kubelet.args pass now", "from source and release notes");
    let mut unknown = Node::kubeadm("1.34.3");
    unknown.version = "";
    unknown.check().has("kubelet.args pass now", "version is not known");
    let vendors = Node::kubeadm("1.34.3");
    vendors.put("/usr/local/bin/kubenswrapper", "").extra_args("--feature-gates=Novelty=true");
    vendors.check().has("kubelet.args pass now", "is a vendor's");
}
