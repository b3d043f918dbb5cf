//! k0s, which unpacks a kubelet and a containerd, and runs them as its children.

use super::traits::*;

pub const PLATFORM: Platform = Platform {
    name: "k0s",
    title: "k0s",
    marks: &[Mark::Path("/var/lib/k0s/kubelet.conf"), Mark::Path("/var/lib/k0s/kubelet")],
    kubelet: Kubelet {
        units: &["k0sworker.service", "k0scontroller.service"],
        starters: &[],
        launcher: Launcher::Supervisor { data: "/var/lib/k0s" },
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
        own_runtime: Some("/k0s/"),
        renew_certificate: "Make a new token with `k0s token create`, move kubelet.conf away from the data directory, \
                            and start the service with that token.",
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
    join: Join { proof: None, path_parts: &["k0s"], adds_to: &["/var/lib/k0s/"], replaces: &[] },
    upgrade: Upgrade { longest_step: Some(1), rewrites: &[] },
};
