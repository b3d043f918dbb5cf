//! k3s, which holds the kubelet, and makes its flags from options of its own.

use super::traits::*;

pub const PLATFORM: Platform = Platform {
    name: "k3s",
    title: "k3s",
    marks: &[Mark::Path("/etc/rancher/k3s/config.yaml"), Mark::Path("/var/lib/rancher/k3s/agent")],
    kubelet: Kubelet {
        units: &["k3s-agent.service", "k3s.service", "k3s-*.service"],
        starters: &[],
        launcher: Launcher::Options { product: "k3s" },
        held_by: &["k3s", "k3s-agent", "k3s-server"],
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
        path_parts: &["rancher", "k3s"],
        adds_to: &["/var/lib/rancher/"],
        replaces: &[],
    },
    upgrade: Upgrade { longest_step: Some(1), rewrites: &[] },
};

pub(super) const HOSTING: Hosting = Hosting {
    manifests: Some("agent/pod-manifests"),
    rewritten: &[],
    rewrite: "",
    etcd_config: Some(EtcdConfig::Yaml("server/db/etcd/config")),
    move_address: "To move a lone server instead, stop it and run `k3s server --cluster-reset`; \
                   one of several must leave the cluster and join again.",
    pki: Some(Pki { entries: PKI, renews_at_start: true, advise: |repair| advise("k3s", repair) }),
};

/// From `pkg/daemons/control/deps`. The kubeconfigs only point to these.
#[rustfmt::skip]
pub(super) const PKI: &[PkiEntry] = {
    use Role::{ApiServer, Authority, Component, Operator};
    &[
        PkiEntry::new("ca", Authority, "server/tls/server-ca.crt", &[]),
        PkiEntry::new("client-ca", Authority, "server/tls/client-ca.crt", &[]),
        PkiEntry::new("front-proxy-ca", Authority, "server/tls/request-header-ca.crt", &[]),
        PkiEntry::new("etcd-ca", Authority, "server/tls/etcd/server-ca.crt", &[]),
        PkiEntry::new("etcd-peer-ca", Authority, "server/tls/etcd/peer-ca.crt", &[]),
        PkiEntry::new("apiserver", ApiServer, "server/tls/serving-kube-apiserver.crt", &["ca"]),
        PkiEntry::new("apiserver-kubelet-client", Component, "server/tls/client-kube-apiserver.crt", &["client-ca"]),
        PkiEntry::new("apiserver-etcd-client", Component, "server/tls/etcd/client.crt", &["etcd-ca"]),
        PkiEntry::new("front-proxy-client", Component, "server/tls/client-auth-proxy.crt", &["front-proxy-ca"]),
        PkiEntry::new("etcd-server", Component, "server/tls/etcd/server-client.crt", &["etcd-ca"]),
        PkiEntry::new("etcd-peer", Component, "server/tls/etcd/peer-server-client.crt", &["etcd-peer-ca"]),
        PkiEntry::new("controller-manager", Component, "server/tls/client-controller.crt", &["client-ca"]),
        PkiEntry::new("scheduler", Component, "server/tls/client-scheduler.crt", &["client-ca"]),
        PkiEntry::new("supervisor", Component, "server/tls/client-supervisor.crt", &["client-ca"]),
        PkiEntry::new("admin", Operator, "server/tls/client-admin.crt", &["client-ca"]),
    ]
};

pub(super) fn advise(program: &str, repair: &Repair) -> String {
    let restart = format!("`systemctl restart {}`, on one server at a time", repair.unit);
    match repair.need {
        Need::Renew => format!("Run {restart}: a start renews what ends within 90 days."),
        // `createClientCertKey` leaves a file alone that it cannot parse.
        Need::Reissue => format!("Move {} aside, and run {restart}.", repair.files),
        Need::RenewAuthority => format!(
            "No start renews a CA. Prepare new ones with k3s's `rotate-default-ca-certs.sh`, run \
             `{program} certificate rotate-ca --path=DIRECTORY`, and restart every server and agent."
        ),
    }
}
