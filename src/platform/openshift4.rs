//! OpenShift 4 and OKD: the machine config operator writes `kubelet.service`, whose wrapper
//! (`kubenswrapper`, or `hyperkube` to 4.11) passes its words on.

use super::traits::*;

pub const PLATFORM: Platform = Platform {
    name: "openshift4",
    title: "OpenShift",
    marks: &[
        Mark::OsField("OPENSHIFT_VERSION"),
        Mark::OsId("rhcos"),
        Mark::OsId("scos"),
        Mark::Path("/usr/local/bin/kubenswrapper"),
        Mark::Path("/etc/machine-config-daemon"),
    ],
    kubelet: Kubelet {
        units: &[KUBELET_UNIT],
        starters: &[],
        launcher: Launcher::Direct,
        held_by: &[],
        version: VersionSource::OsField("OPENSHIFT_VERSION"),
        packages: &["kubelet"],
        last_minor: None,
        vendor_build: true,
        own_flags: &[],
        ignores_unknown_gates: true,
        picks_resolver: false,
        takes_role_labels: true,
        refuses_swap: true,
        own_runtime: None,
        renew_certificate: RENEW_BY_BOOTSTRAP,
    },
    network: Network {
        name_must_resolve: false,
        refuses_loopback_alias: false,
        needs_network_manager: true,
        needs_search_domain: None,
        prepares_kernel: false,
    },
    cloud: Cloud {
        configs: CloudConfigs::Optional(USUAL_CLOUD_CONFIGS),
        meant_for_kubelet: &[],
        readable_under: Some("/"),
        names_by_instance: false,
    },
    cluster: Cluster {
        control_plane: ControlPlane::Managed,
        hosting: HOSTING,
        node_group_files: &[],
        has_infra_nodes: false,
    },
    join: Join { proof: None, path_parts: &["openshift"], adds_to: &[], replaces: &[] },
    upgrade: Upgrade {
        // Workers may skip one, between two releases with extended support.
        longest_step: Some(2),
        rewrites: &[Rewrite {
            paths: &[
                "/etc/systemd/system/kubelet.service",
                "/etc/systemd/system/kubelet.service.d/10-mco-*.conf",
                "/etc/kubernetes/kubelet.conf",
                "/usr/bin/crio",
            ],
            only: None,
            given: None,
            says: "the machine config operator replaces the file",
            advice: "If a MachineConfig or a KubeletConfig of yours sets this, change that first.",
            may_keep_fault: false,
        }],
    },
};

/// Operators rotate the certificates, and roll out a new revision of a pod for each.
const HOSTING: Hosting = Hosting {
    manifests: Some("/etc/kubernetes/manifests"),
    rewritten: &[
        "etcd-pod.yaml",
        "kube-apiserver-pod.yaml",
        "kube-apiserver-startup-monitor-pod.yaml",
        "kube-controller-manager-pod.yaml",
        "kube-scheduler-pod.yaml",
    ],
    rewrite: "Its operator writes it anew when you set `spec.forceRedeploymentReason` on its \
              resource named `cluster`.",
    etcd_config: None,
    move_address: "To move instead, replace this machine.",
    pki: None,
};
