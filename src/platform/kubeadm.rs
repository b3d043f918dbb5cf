//! kubeadm: a drop-in, which comes with the package, builds the command line from two
//! environment files.

use super::traits::*;

const FLAGS: &str = "/var/lib/kubelet/kubeadm-flags.env";
/// From "Kubelet client certificate rotation fails" in kubeadm's troubleshooting guide.
const RENEW: &str = "On a control-plane host, run `kubeadm kubeconfig user --org system:nodes \
    --client-name system:node:NODE_NAME >kubelet.conf`, and check its `server`. On this node, move \
    /var/lib/kubelet/pki/kubelet-client* away, put that file at /etc/kubernetes/kubelet.conf, and \
    run `systemctl restart kubelet`. Once /var/lib/kubelet/pki/kubelet-client-current.pem is back, \
    name it there as `client-certificate` and `client-key`, in place of their `-data`.";

pub const PLATFORM: Platform = Platform {
    name: "kubeadm",
    title: "kubeadm",
    marks: &[
        Mark::Path(FLAGS),
        Mark::Path("/usr/lib/systemd/system/kubelet.service.d/10-kubeadm.conf"),
        Mark::Path("/lib/systemd/system/kubelet.service.d/10-kubeadm.conf"),
        Mark::Path("/etc/systemd/system/kubelet.service.d/10-kubeadm.conf"),
    ],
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
        renew_certificate: RENEW,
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
        proof: Some(FLAGS),
        path_parts: &["kube"],
        adds_to: &["/etc/kubernetes/", "/var/lib/kubelet/"],
        replaces: &[],
    },
    upgrade: Upgrade { longest_step: Some(1), rewrites: REWRITES },
};

const REWRITES: &[Rewrite] = &[
    Rewrite {
        paths: &[FLAGS],
        only: Some("--pod-infra-container-image"),
        given: None,
        says: "`kubeadm upgrade` to 1.35 takes the flag out",
        advice: "Run `kubeadm upgrade` on this node before you upgrade the kubelet's package.",
        may_keep_fault: false,
    },
    Rewrite {
        paths: &["/etc/kubernetes/manifests/kube-[acs]*r.yaml"],
        only: None,
        given: None,
        says: "`kubeadm upgrade` writes the file anew, with the `extraArgs` of the cluster's config",
        advice: "If the ConfigMap kubeadm-config sets this, change it there first.",
        may_keep_fault: true,
    },
];

pub(super) const HOSTING: Hosting = Hosting {
    manifests: Some("/etc/kubernetes/manifests"),
    rewritten: &[],
    rewrite: "",
    etcd_config: None,
    move_address: MOVE_BY_HAND,
    pki: Some(Pki { entries: PKI, renews_at_start: false, advise }),
};

/// Named as `kubeadm init phase certs` and `kubeconfig` name them (`phases/certs/certlist.go`).
#[rustfmt::skip]
pub(super) const PKI: &[PkiEntry] = {
    use Role::{Authority, Component, Operator};
    use crate::model::static_pod::Program::{ApiServer, ControllerManager, Etcd, Scheduler};
    &[
        PkiEntry::new("ca", Authority, "/etc/kubernetes/pki/ca.crt", &[])
            .by_flag(&[(ApiServer, "client-ca-file")]),
        PkiEntry::new("front-proxy-ca", Authority, "/etc/kubernetes/pki/front-proxy-ca.crt", &[])
            .by_flag(&[(ApiServer, "requestheader-client-ca-file")]),
        PkiEntry::new("etcd-ca", Authority, "/etc/kubernetes/pki/etcd/ca.crt", &[])
            .by_flag(&[(Etcd, "trusted-ca-file"), (ApiServer, "etcd-cafile")]),
        PkiEntry::new("apiserver", Role::ApiServer, "/etc/kubernetes/pki/apiserver.crt", &["ca"])
            .by_flag(&[(ApiServer, "tls-cert-file")]),
        PkiEntry::new("apiserver-kubelet-client", Component, "/etc/kubernetes/pki/apiserver-kubelet-client.crt", &["ca"])
            .by_flag(&[(ApiServer, "kubelet-client-certificate")]),
        PkiEntry::new("apiserver-etcd-client", Component, "/etc/kubernetes/pki/apiserver-etcd-client.crt", &["etcd-ca"])
            .by_flag(&[(ApiServer, "etcd-certfile")]),
        PkiEntry::new("front-proxy-client", Component, "/etc/kubernetes/pki/front-proxy-client.crt", &["front-proxy-ca"])
            .by_flag(&[(ApiServer, "proxy-client-cert-file")]),
        PkiEntry::new("etcd-server", Component, "/etc/kubernetes/pki/etcd/server.crt", &["etcd-ca"])
            .by_flag(&[(Etcd, "cert-file")]),
        PkiEntry::new("etcd-peer", Component, "/etc/kubernetes/pki/etcd/peer.crt", &["etcd-ca"])
            .by_flag(&[(Etcd, "peer-cert-file")]),
        PkiEntry::new("controller-manager", Component, "/etc/kubernetes/controller-manager.conf", &["ca"])
            .by_flag(&[(ControllerManager, "kubeconfig")]),
        PkiEntry::new("scheduler", Component, "/etc/kubernetes/scheduler.conf", &["ca"])
            .by_flag(&[(Scheduler, "kubeconfig")]),
        PkiEntry::new("etcd-healthcheck-client", Operator, "/etc/kubernetes/pki/etcd/healthcheck-client.crt", &["etcd-ca"]),
        PkiEntry::new("admin", Operator, "/etc/kubernetes/admin.conf", &["ca"]),
        PkiEntry::new("super-admin", Operator, "/etc/kubernetes/super-admin.conf", &["ca"]),
    ]
};

fn advise(repair: &Repair) -> String {
    let certs = if (repair.is_before)(20) { "kubeadm alpha certs" } else { "kubeadm certs" };
    let PkiEntry { name, .. } = repair.entries[0];
    let is_kubeconfig = repair.entries[0].is_kubeconfig();
    let step = match repair.need {
        Need::Renew if repair.entries.len() > 1 => format!("Run `{certs} renew all`."),
        Need::Renew if is_kubeconfig => format!("Run `{certs} renew {name}.conf`."),
        Need::Renew => format!("Run `{certs} renew {name}`."),
        // `renew` starts from the old certificate, and keeps its names.
        Need::Reissue => format!(
            "Move {} aside, and run `kubeadm init phase {} {name} --config FILE` with the \
             cluster's kubeadm config.",
            repair.files,
            if is_kubeconfig { "kubeconfig" } else { "certs" }
        ),
        Need::RenewAuthority => format!(
            "kubeadm renews no CA. Sign a new certificate with the same key and subject, put it on \
             every node and in every kubeconfig, and run `{certs} renew all`."
        ),
    };
    if repair.entries.iter().all(|entry| entry.role == Role::Operator) {
        return step;
    }
    format!(
        "{step} Then restart the pods that use it, on one host at a time: move their manifests \
         away for 20 seconds."
    )
}
