//! A kubelet that `kubelet.service` starts with a command line of its own.

use super::{kubeadm, traits::*};

pub const PLATFORM: Platform = Platform {
    name: "generic",
    title: "Kubernetes",
    marks: &[],
    kubelet: Kubelet {
        units: &[KUBELET_UNIT],
        // Those of kOps, and of kube-up on GCE.
        starters: &[
            "kops-configuration.service",
            "kube-node-configuration.service",
            "kube-master-configuration.service",
        ],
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
        configs: CloudConfigs::Optional(USUAL_CLOUD_CONFIGS),
        meant_for_kubelet: &[],
        readable_under: None,
        names_by_instance: false,
    },
    cluster: Cluster {
        control_plane: ControlPlane::StaticPods,
        hosting: HOSTING,
        node_group_files: &[],
        has_infra_nodes: false,
    },
    join: Join {
        proof: None,
        path_parts: &["kube", "containerd", "crio", "docker", "/cni/"],
        adds_to: &["/etc/kubernetes/", "/var/lib/kubelet/", "/etc/cni/"],
        replaces: &[],
    },
    upgrade: Upgrade {
        longest_step: None,
        rewrites: &[Rewrite {
            paths: &[
                "/etc/sysconfig/kubelet",
                "/var/lib/kubelet/kubelet.conf",
                "*/lib/systemd/system/kubelet.service",
            ],
            only: None,
            given: Some("kops-configuration.service"),
            says: "nodeup writes the file anew for the new version",
            advice: "If the cluster's spec sets this, change it before `kops update cluster`.",
            may_keep_fault: false,
        }],
    },
};

/// Most installers follow kubeadm's layout, and the flags show where one does not.
const HOSTING: Hosting = Hosting {
    pki: Some(Pki { entries: kubeadm::PKI, renews_at_start: false, advise }),
    ..kubeadm::HOSTING
};

fn advise(repair: &Repair) -> String {
    let what = if repair.need == Need::RenewAuthority { "the CA" } else { "the certificate" };
    format!(
        "Issue {what} anew with the tool that installed this cluster, and restart what uses it, on \
         one host at a time."
    )
}
