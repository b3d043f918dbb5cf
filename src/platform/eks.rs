//! Amazon EKS. On Amazon Linux 2023, nodeadm writes the kubelet's files and starts it at each boot.

use super::traits::*;

pub const PLATFORM: Platform = Platform {
    name: "eks",
    title: "EKS",
    marks: &[Mark::Path("/etc/eks")],
    kubelet: Kubelet {
        units: &[KUBELET_UNIT],
        starters: &["nodeadm-run.service"],
        launcher: Launcher::Direct,
        held_by: &[],
        version: VersionSource::File("/etc/eks/kubelet-version.txt"),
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
        configs: CloudConfigs::Optional(USUAL_CLOUD_CONFIGS),
        meant_for_kubelet: &[],
        readable_under: None,
        names_by_instance: true,
    },
    cluster: Cluster {
        control_plane: ControlPlane::Managed,
        hosting: ELSEWHERE,
        node_group_files: &[],
        has_infra_nodes: false,
    },
    join: Join { proof: None, path_parts: &["/eks/", "nodeadm"], adds_to: &[], replaces: &[] },
    upgrade: Upgrade {
        longest_step: None,
        rewrites: &[Rewrite::by_new_image(&[
            "/etc/eks/kubelet/environment",
            "/etc/kubernetes/kubelet/*config.json",
            "/etc/systemd/system/kubelet.service",
            "/etc/systemd/system/kubelet.service.d/10-kubelet-args.conf",
            "/usr/bin/containerd",
        ])],
    },
};
