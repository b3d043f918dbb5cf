//! RKE1, whose kubelet is a container that Docker starts with its own start.

use super::traits::*;

pub const PLATFORM: Platform = Platform {
    name: "rke",
    title: "RKE",
    marks: &[Mark::Path("/etc/kubernetes/ssl/kubecfg-kube-node.yaml")],
    kubelet: Kubelet {
        units: &["docker.service"],
        starters: &[],
        launcher: Launcher::Container { name: "kubelet" },
        held_by: &[],
        version: VersionSource::BinaryOnly,
        packages: &[],
        last_minor: None,
        vendor_build: false,
        own_flags: &[],
        ignores_unknown_gates: false,
        picks_resolver: true,
        takes_role_labels: false,
        refuses_swap: false,
        own_runtime: Some("docker"),
        renew_certificate: "Run `rke cert rotate --service kubelet`.",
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
        path_parts: &["kube"],
        adds_to: &["/etc/kubernetes/", "/etc/cni/"],
        replaces: &[],
    },
    upgrade: Upgrade { longest_step: Some(1), rewrites: &[] },
};
