//! k3s, which holds the kubelet, and makes its flags from options of its own.

use super::traits::*;

pub const PLATFORM: Platform = Platform {
    name: "k3s",
    title: "k3s",
    marks: &[Mark::Path("/etc/rancher/k3s/config.yaml"), Mark::Path("/var/lib/rancher/k3s/agent")],
    kubelet: Kubelet {
        units: &["k3s-agent.service", "k3s.service"],
        starters: &[],
        launcher: Launcher::Options { product: "k3s" },
        held_by: &["k3s", "k3s-agent", "k3s-server"],
        version: VersionSource::BinaryOnly,
        packages: &[],
        last_minor: None,
        vendor_build: false,
        takes_role_labels: false,
        refuses_swap: false,
        own_runtime: Some("/k3s/"),
        renew_certificate: "Restart the service, which fetches a new certificate.",
    },
    network: Network {
        name_must_resolve: false,
        refuses_loopback_alias: false,
        needs_network_manager: false,
    },
    cloud: Cloud {
        configs: CloudConfigs::Optional(USUAL_CLOUD_CONFIGS),
        meant_for_kubelet: &[],
        readable_under: None,
    },
    cluster: Cluster {
        control_plane: ControlPlane::Managed,
        node_group_files: &[],
        has_infra_nodes: false,
    },
    join: Join {
        proof: None,
        path_parts: &["rancher", "k3s"],
        adds_to: &["/var/lib/rancher/"],
        replaces: &[],
    },
};
