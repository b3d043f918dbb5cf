//! RKE2, which is configured as k3s is, and runs its kubelet as a child.

use super::{k3s, traits::*};

pub const PLATFORM: Platform = Platform {
    name: "rke2",
    title: "RKE2",
    marks: &[
        Mark::Path("/etc/rancher/rke2/config.yaml"),
        Mark::Path("/var/lib/rancher/rke2/agent"),
    ],
    kubelet: Kubelet {
        units: &["rke2-agent.service", "rke2-server.service"],
        starters: &[],
        launcher: Launcher::Options { product: "rke2" },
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
        own_runtime: Some("/k3s/"),
        renew_certificate: "Restart the service, which fetches a new certificate.",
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
        hosting: HOSTING,
        node_group_files: &[],
        has_infra_nodes: false,
    },
    join: Join {
        proof: None,
        path_parts: &["rancher", "rke2"],
        adds_to: &["/var/lib/rancher/"],
        replaces: &[],
    },
    upgrade: Upgrade { longest_step: Some(1), rewrites: &[] },
};

const HOSTING: Hosting = Hosting {
    rewritten: &[
        "cloud-controller-manager.yaml",
        "etcd.yaml",
        "kube-apiserver.yaml",
        "kube-controller-manager.yaml",
        "kube-proxy.yaml",
        "kube-scheduler.yaml",
    ],
    rewrite: "RKE2 writes it anew when its service restarts.",
    move_address: "To move a lone server instead, stop it and run `rke2 server --cluster-reset`; \
                   one of several must leave the cluster and join again.",
    pki: Some(Pki {
        entries: k3s::PKI,
        renews_at_start: true,
        advise: |repair| k3s::advise("rke2", repair),
    }),
    ..k3s::HOSTING
};
