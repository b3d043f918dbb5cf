//! MicroShift, which holds OpenShift's kubelet and writes its files anew at each start.

use super::traits::*;

pub const PLATFORM: Platform = Platform {
    name: "microshift",
    title: "MicroShift",
    marks: &[Mark::Path("/var/lib/microshift/resources/kubelet")],
    kubelet: Kubelet {
        units: &["microshift.service"],
        starters: &[],
        launcher: Launcher::Sections {
            directory: "/etc/microshift",
            certificate: "/var/lib/microshift/certs/kubelet-csr-signer-signer/csr-signer/kubelet-client/client.crt",
            runtime: "unix:///var/run/crio/crio.sock",
        },
        held_by: &["microshift"],
        version: VersionSource::BinaryOnly,
        packages: &["microshift"],
        last_minor: None,
        vendor_build: true,
        own_flags: &[],
        ignores_unknown_gates: true,
        picks_resolver: true,
        takes_role_labels: true,
        refuses_swap: false,
        own_runtime: None,
        renew_certificate: "Restart the service, which issues a new certificate.",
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
        path_parts: &["microshift"],
        adds_to: &["/var/lib/microshift/"],
        replaces: &[],
    },
    upgrade: Upgrade { longest_step: Some(2), rewrites: &[] },
};
