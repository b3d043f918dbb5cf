//! Releases that were only read about, the skew, and upgrades that rewrite their own files.

use super::{CONFIG, EXTRA, only, upgraded, with_config, with_flags};
use crate::support::Node;

const FLAGS: &str = "/var/lib/kubelet/kubeadm-flags.env";
const MANIFEST: &str = "/etc/kubernetes/manifests/kube-apiserver.yaml";

#[test]
fn a_healthy_node_is_cleared_for_each_release() {
    for (from, to) in [
        ("1.18.8", "1.19"),
        ("1.25.3", "1.26"),
        ("1.26.1", "1.27"),
        ("1.27.1", "1.28"),
        ("1.34.3", "1.35"),
        ("1.35.7", "1.36"),
        ("1.36.3", "1.37"),
        ("1.37.2", "1.38"),
    ] {
        assert_eq!(upgraded(from, "--max-pods=50", "", to).0["verdict"]["upgrade"], "pass", "{to}");
    }
}

#[test]
fn what_the_releases_after_1_34_changed() {
    snapshot_findings!();
    for (version, flags, says) in [
        ("1.35.7", "--feature-gates=SizeMemoryBackedVolumes=true", "removed"),
        ("1.36.3", "--feature-gates=GitRepoVolumeDriver=true", "locked to false"),
        ("1.36.3", "--minimum-image-ttl-duration=-1m", "zero or more"),
        ("1.36.3", "--allowed-unsafe-sysctls=kernel.domainname", "no pod can have"),
        ("1.37.2", "--containerd-namespace=k8s.io", "no --containerd-namespace"),
    ] {
        only(&with_flags(version, flags), &format!("fail restart {EXTRA}:1"), says);
    }
    let lines = "allowedUnsafeSysctls: [kernel.domainname, user.max_user_namespaces]\n\
                 tlsCurvePreferences: [29]\ndefaultPodSysctls: {net.core.somaxconn: '1'}\n";
    with_config("1.37.2", lines).is("kubelet.args", "pass");
    let gate = "--feature-gates=NodeSwap=true";
    only(&upgraded("1.37.2", gate, "", "1.38"), "unknown upgrade", "NodeSwap");
}

#[test]
fn with_neither_binary_nor_table_nothing_is_certain() {
    snapshot_findings!();
    for version in ["1.27.4", "1.36.3", "1.50.0"] {
        only(&with_flags(version, "--max-pod=5"), "warn restart", "no release");
        only(&with_flags(version, "--feature-gates=Novelty=true"), "warn restart", "no release");
    }
    only(&with_flags("1.50.0", "--hairpin-mode=novel"), "warn restart", "unless a release after");
    only(&with_flags("1.50.0", "--network-plugin=cni"), "fail restart", "--network-plugin");
    only(&with_flags("1.50.0", "--max-pods=many"), "fail restart", "whole number");
}

#[test]
fn a_key_that_nobody_set_is_no_finding() {
    let lines = "crashLoopBackOff: {}\nimageMaximumGCAge: 0s\nnovelty: {size: '0'}\n\
                 logging: {options: {text: {infoBufferSize: '0'}}}\n";
    with_config("1.25.3", lines).is("kubelet.args", "pass");
    for lines in ["failSwapon: false\n", "crashLoopBackOff: {maxContainerRestartPeriod: 5s}\n"] {
        with_config("1.31.4", lines).is("kubelet.args", "warn");
    }
}

#[test]
fn kubeadm_takes_out_its_pause_flag_and_nothing_of_the_operators() {
    snapshot_findings!();
    const PAUSE: &str = "--pod-infra-container-image=pause";
    let node = Node::kubeadm("1.34.3");
    let check = || node.check_with(&["--upgrade-to", "1.35"]);
    node.put(FLAGS, format!("KUBELET_KUBEADM_ARGS={PAUSE}\n"));
    check().is("kubelet.args", "pass").has("kubelet.args pass upgrade", "`kubeadm upgrade`");
    node.extra_args(PAUSE);
    only(&check(), &format!("fail upgrade {EXTRA}:1"), "no --pod-infra");
}

#[test]
fn a_file_that_the_upgrade_replaces_does_not_fail_it() {
    for (mark, file) in [
        ("/usr/local/bin/kubenswrapper", "/etc/kubernetes/kubelet.conf"),
        ("/opt/azure/containers/kubelet.sh", "/etc/default/kubeletconfig.json"),
        ("/etc/eks/release", "/etc/kubernetes/kubelet/config.json"),
        ("/home/kubernetes/bin/mounter", "/home/kubernetes/kubelet-config.yaml"),
        ("/usr/lib/systemd/system/kops-configuration.service", "/var/lib/kubelet/kubelet.conf"),
    ] {
        let node = Node::empty("1.29.4");
        let text = format!(
            "{}authentication: {{webhook: {{enabled: false}}}}\nauthorization: {{mode: AlwaysAllow}}\n\
             memorySwap: {{swapBehavior: UnlimitedSwap}}\nfeatureGates: {{NodeSwap: true}}\n",
            super::HEADER
        );
        node.put(mark, "[Unit]").put(file, &text).put(CONFIG, &text);
        for (config, status) in [(file, "pass"), (CONFIG, "fail")] {
            node.service("kubelet", &format!("ExecStart=/usr/bin/kubelet --config={config}\n"));
            let report = node.check_with(&["--upgrade-to", "1.30"]);
            report
                .is("kubelet.args", status)
                .has(&format!("kubelet.args {status} upgrade"), "NoSwap");
        }
    }
}

fn control_plane(kubelet: &'static str, server: &str, flags: &str) -> Node {
    let node = Node::kubeadm(kubelet);
    node.append(CONFIG, "staticPodPath: /etc/kubernetes/manifests\n").put(
        MANIFEST,
        format!(
            "apiVersion: v1\nkind: Pod\nmetadata: {{name: kube-apiserver}}\nspec:\n  containers:\n  \
             - name: a\n    image: registry.example.test:5000/kube-apiserver:{server}\n    \
             command: [kube-apiserver, {flags}]\n"
        ),
    );
    node
}

#[test]
fn the_kubelet_keeps_within_its_servers_skew() {
    snapshot_findings!();
    let check = |kubelet, server| control_plane(kubelet, server, "").check();
    check("1.36.1", "v1.35.4").has("kubelet.skew fail restart", "newer than its API server");
    check("1.33.1", "v1.37.0").has("kubelet.skew warn now", "over 3 minor versions");
    check("1.24.3", "v1.27.0").has("kubelet.skew warn now", "over 2 minor versions");
    check("1.34.3", "v1.37.0").is("kubelet.skew", "pass");
    check("1.36.3", "v1.36.0").is("kubelet.skew", "pass");
    check("1.36.3", "latest").is("kubelet.skew", "skip");
}

#[test]
fn an_upgrade_goes_forward_by_the_platforms_step() {
    snapshot_findings!();
    let check = |to| control_plane("1.35.7", "v1.35.7", "").check_with(&["--upgrade-to", to]);
    check("1.36").is("kubelet.skew", "pass");
    check("1.37").has("kubelet.skew warn upgrade", "skips a minor version");
    check("1.34").has("kubelet.skew warn upgrade", "downgrade");
}

#[test]
fn a_control_planes_flags_and_gates_must_outlast_the_upgrade() {
    snapshot_findings!();
    for (from, to, flags, says) in [
        ("1.23.6", "1.24", "--insecure-port=0", "--insecure-port has been removed"),
        ("1.36.3", "1.37", "'--feature-gates=kube:SidecarContainers=true'", "has been removed"),
        ("1.35.7", "1.36", "--feature-gates, ImageVolume=false", "locked to true"),
    ] {
        let node = control_plane(from, &format!("v{from}"), flags);
        let check = || node.check_with(&["--upgrade-to", to]);
        check().has(&format!("control-plane.manifests warn upgrade {MANIFEST}:8"), says);
        node.put("/etc/kubernetes/manifests/own.yaml", node.text(MANIFEST)).remove(MANIFEST);
        check().has("control-plane.manifests fail upgrade", says);
    }
}
