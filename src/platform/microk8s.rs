//! MicroK8s: a snap whose `kubelite` holds the kubelet, with its flags in a file.

use super::traits::*;

/// From `run-kubelite-with-args`, and `sanitise_argskubelet` in `actions/common/utils.sh`.
const ARGUMENTS: ArgumentFile = ArgumentFile {
    path: "/var/snap/microk8s/current/args/kubelet",
    program: "/snap/microk8s/current/kubelite",
    variables: &[
        ("SNAP", "/snap/microk8s/current"),
        ("SNAP_DATA", "/var/snap/microk8s/current"),
        ("SNAP_COMMON", "/var/snap/microk8s/common"),
    ],
    dropped: &[
        "add-dir-header",
        "alsologtostderr",
        "cni-bin-dir",
        "cni-cache-dir",
        "cni-conf-dir",
        "container-runtime",
        "docker-endpoint",
        "experimental-dockershim-root-directory",
        "image-pull-progress-deadline",
        "log-backtrace-at",
        "log-dir",
        "log-file",
        "log-file-max-size",
        "log-flush-frequency",
        "logtostderr",
        "network-plugin",
        "network-plugin-mtu",
        "one-output",
        "pod-infra-container-image",
        "skip-headers",
        "skip-log-headers",
        "stderrthreshold",
    ],
    keeps_all: Some("/var/snap/microk8s/current/var/lock/no-arg-sanitisation"),
};

pub const PLATFORM: Platform = Platform {
    name: "microk8s",
    title: "MicroK8s",
    marks: &[Mark::Path(ARGUMENTS.path)],
    kubelet: Kubelet {
        units: &["snap.microk8s.daemon-kubelite.service"],
        starters: &[],
        launcher: Launcher::ArgumentFile(&ARGUMENTS),
        held_by: &["kubelite"],
        version: VersionSource::BinaryOnly,
        packages: &[],
        last_minor: None,
        vendor_build: false,
        own_flags: &[],
        ignores_unknown_gates: false,
        picks_resolver: true,
        takes_role_labels: false,
        refuses_swap: true,
        own_runtime: Some("/microk8s/"),
        renew_certificate: "Run `microk8s leave` here, and join the node again; on a lone node, run \
                            `microk8s refresh-certs --cert ca.crt`.",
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
        path_parts: &["microk8s"],
        adds_to: &["/var/snap/microk8s/"],
        replaces: &[],
    },
    upgrade: Upgrade { longest_step: Some(1), rewrites: &[] },
};
