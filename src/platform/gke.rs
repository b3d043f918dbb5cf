//! Google Kubernetes Engine: a service writes the kubelet's files, and starts it, at each boot.

use super::traits::*;

const CONFIG: &str = "/home/kubernetes/kubelet-config.yaml";

pub const PLATFORM: Platform = Platform {
    name: "gke",
    title: "GKE",
    marks: &[Mark::Path(CONFIG), Mark::Path("/home/kubernetes/bin")],
    kubelet: Kubelet {
        units: &[KUBELET_UNIT],
        starters: &["kube-node-configuration.service", "kube-master-configuration.service"],
        launcher: Launcher::Direct,
        held_by: &[],
        version: VersionSource::BinaryOnly,
        packages: &[],
        last_minor: None,
        vendor_build: true,
        own_flags: &["pod-sysctls"],
        ignores_unknown_gates: false,
        picks_resolver: false,
        takes_role_labels: false,
        refuses_swap: true,
        own_runtime: None,
        renew_certificate: RENEW_BY_BOOTSTRAP,
    },
    network: Network {
        name_must_resolve: false,
        refuses_loopback_alias: false,
        needs_network_manager: false,
        needs_search_domain: None,
        prepares_kernel: true,
    },
    cloud: Cloud {
        configs: CloudConfigs::Optional(USUAL_CLOUD_CONFIGS),
        meant_for_kubelet: &[],
        readable_under: None,
        names_by_instance: false,
    },
    cluster: Cluster {
        control_plane: ControlPlane::Managed,
        hosting: ELSEWHERE,
        node_group_files: &[],
        has_infra_nodes: false,
    },
    join: Join {
        proof: None,
        path_parts: &["kube", "containerd", "/cni/"],
        adds_to: &["/etc/cni/"],
        replaces: &[],
    },
    upgrade: Upgrade {
        longest_step: None,
        rewrites: &[Rewrite::by_new_image(&[
            CONFIG,
            "/etc/default/kubelet",
            "/etc/systemd/system/kubelet.service",
            "/usr/bin/containerd",
        ])],
    },
};
