//! Canonical Kubernetes: the snap `k8s`, with the kubelet's flags in a file.

use super::traits::*;

/// From `k8s::common::execute_service` in `k8s/lib.sh`.
const ARGUMENTS: ArgumentFile = ArgumentFile {
    path: "/var/snap/k8s/common/args/kubelet",
    program: "/snap/k8s/current/bin/kubelet",
    variables: &[
        ("SNAP", "/snap/k8s/current"),
        ("SNAP_DATA", "/var/snap/k8s/current"),
        ("SNAP_COMMON", "/var/snap/k8s/common"),
    ],
    dropped: &[],
    keeps_all: None,
};

pub const PLATFORM: Platform = Platform {
    name: "canonical",
    title: "Canonical Kubernetes",
    marks: &[Mark::Path(ARGUMENTS.path)],
    kubelet: Kubelet {
        units: &["snap.k8s.kubelet.service"],
        starters: &[],
        launcher: Launcher::ArgumentFile(&ARGUMENTS),
        held_by: &[],
        version: VersionSource::BinaryOnly,
        packages: &[],
        last_minor: None,
        vendor_build: false,
        own_flags: &[],
        ignores_unknown_gates: false,
        picks_resolver: false,
        takes_role_labels: true,
        refuses_swap: true,
        own_runtime: Some("containerd.sock"),
        renew_certificate: "Run `k8s refresh-certs --expires-in 1y`.",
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
        path_parts: &["/k8s/", "kube"],
        adds_to: &["/var/snap/k8s/", "/etc/kubernetes/"],
        replaces: &[],
    },
    upgrade: Upgrade { longest_step: Some(1), rewrites: &[] },
};
