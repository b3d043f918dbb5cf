//! Azure Kubernetes Service: the flags stand in `/etc/default/kubelet`.

use super::traits::*;

pub const PLATFORM: Platform = Platform {
    name: "aks",
    title: "AKS",
    marks: &[Mark::Path("/opt/azure/containers")],
    kubelet: Kubelet {
        units: &[KUBELET_UNIT],
        starters: &[],
        launcher: Launcher::Direct,
        held_by: &[],
        version: VersionSource::BinaryOnly,
        packages: &["kubelet"],
        last_minor: None,
        vendor_build: false,
        own_flags: &[],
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
        prepares_kernel: false,
    },
    cloud: Cloud {
        configs: CloudConfigs::Required(CloudConfig {
            provider: "azure",
            path: "/etc/kubernetes/azure.json",
        }),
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
    join: Join { proof: None, path_parts: &["/azure/"], adds_to: &[], replaces: &[] },
    upgrade: Upgrade {
        longest_step: None,
        rewrites: &[Rewrite::by_new_image(&[
            "/etc/default/kubelet",
            "/etc/default/kubeletconfig.json",
            "/etc/systemd/system/kubelet.service",
            "/etc/systemd/system/kubelet.service.d/10-*.conf",
            "/usr/bin/containerd",
        ])],
    },
};
