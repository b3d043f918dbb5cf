//! OpenShift 3.6 to 3.11, which makes the kubelet's flags from `node-config.yaml`.

use super::traits::*;

const CONFIG: &str = "/etc/origin/node/node-config.yaml";
const BOOTSTRAP: &str = "/etc/origin/node/bootstrap-node-config.yaml";

pub const PLATFORM: Platform = Platform {
    name: "openshift3",
    title: "OpenShift",
    marks: &[Mark::Path(CONFIG), Mark::Path(BOOTSTRAP)],
    kubelet: Kubelet {
        units: &["atomic-openshift-node.service", "origin-node.service"],
        starters: &[],
        launcher: Launcher::NodeConfig { path: CONFIG, bootstrap: BOOTSTRAP },
        held_by: &["openshift"],
        version: VersionSource::BinaryOnly,
        packages: &["atomic-openshift-node", "origin-node"],
        last_minor: Some(11),
        vendor_build: true,
        own_flags: &[],
        ignores_unknown_gates: true,
        picks_resolver: false,
        takes_role_labels: false,
        refuses_swap: false,
        own_runtime: None,
        renew_certificate: "Renew it with openshift-ansible's certificate playbooks.",
    },
    network: Network {
        name_must_resolve: true,
        refuses_loopback_alias: true,
        needs_network_manager: true,
        needs_search_domain: Some("cluster.local"),
        prepares_kernel: false,
    },
    cloud: Cloud {
        configs: CloudConfigs::Optional(&[
            "/etc/azure/azure.conf",
            "/etc/origin/cloudprovider/azure.conf",
            "/etc/origin/cloudprovider/openstack.conf",
        ]),
        meant_for_kubelet: &[
            CloudConfig { provider: "azure", path: "/etc/azure/azure.conf" },
            CloudConfig { provider: "azure", path: "/etc/origin/cloudprovider/azure.conf" },
            CloudConfig { provider: "openstack", path: "/etc/origin/cloudprovider/openstack.conf" },
            CloudConfig { provider: "aws", path: "/etc/origin/cloudprovider/aws.conf" },
            CloudConfig { provider: "gce", path: "/etc/origin/cloudprovider/gce.conf" },
            CloudConfig { provider: "vsphere", path: "/etc/origin/cloudprovider/vsphere.conf" },
        ],
        readable_under: Some("/etc/origin/cloudprovider/"),
        names_by_instance: false,
    },
    cluster: Cluster {
        control_plane: ControlPlane::MasterConfig("/etc/origin/master/master-config.yaml"),
        hosting: HOSTING,
        node_group_files: &["/etc/sysconfig/atomic-openshift-node", "/etc/sysconfig/origin-node"],
        has_infra_nodes: true,
    },
    join: Join {
        proof: None,
        path_parts: &["origin", "openshift"],
        adds_to: &["/etc/origin/"],
        replaces: &[CONFIG],
    },
    upgrade: Upgrade { longest_step: Some(1), rewrites: &[] },
};

const HOSTING: Hosting = Hosting {
    manifests: Some("/etc/origin/node/pods"),
    rewritten: &[],
    rewrite: "",
    etcd_config: Some(EtcdConfig::Environment("/etc/etcd/etcd.conf")),
    move_address: "To move instead, replace this master with openshift-ansible's scaleup playbooks.",
    pki: Some(Pki { entries: PKI, renews_at_start: false, advise }),
};

/// After a new CA, the bundle also holds the old one.
const CAS: &[&str] = &["ca", "ca-bundle"];

#[rustfmt::skip]
const PKI: &[PkiEntry] = {
    use Role::{ApiServer, Authority, Component, Operator};
    &[
        PkiEntry::new("ca", Authority, "/etc/origin/master/ca.crt", &[]),
        PkiEntry::new("ca-bundle", Authority, "/etc/origin/master/ca-bundle.crt", &[]),
        PkiEntry::new("front-proxy-ca", Authority, "/etc/origin/master/front-proxy-ca.crt", &[]),
        PkiEntry::new("etcd-ca", Authority, "/etc/etcd/ca.crt", &[]),
        PkiEntry::new("etcd-client-ca", Authority, "/etc/origin/master/master.etcd-ca.crt", &[]),
        PkiEntry::new("apiserver", ApiServer, "/etc/origin/master/master.server.crt", CAS),
        PkiEntry::new("apiserver-kubelet-client", Component, "/etc/origin/master/master.kubelet-client.crt", CAS),
        PkiEntry::new("apiserver-proxy-client", Component, "/etc/origin/master/master.proxy-client.crt", CAS),
        PkiEntry::new("apiserver-etcd-client", Component, "/etc/origin/master/master.etcd-client.crt", &["etcd-client-ca"]),
        PkiEntry::new("front-proxy-client", Component, "/etc/origin/master/aggregator-front-proxy.crt", &["front-proxy-ca"]),
        PkiEntry::new("etcd-server", Component, "/etc/etcd/server.crt", &["etcd-ca"]),
        PkiEntry::new("etcd-peer", Component, "/etc/etcd/peer.crt", &["etcd-ca"]),
        PkiEntry::new("controller-manager", Component, "/etc/origin/master/openshift-master.kubeconfig", CAS),
        PkiEntry::new("admin", Operator, "/etc/origin/master/admin.kubeconfig", CAS),
    ]
};

fn advise(repair: &Repair) -> String {
    let is_etcds = |entry: &&PkiEntry| entry.name.contains("etcd");
    // The playbooks moved in 3.9.
    let [now, before] = match (repair.need, repair.entries.iter().all(is_etcds)) {
        (Need::RenewAuthority, true) => ["openshift-etcd/redeploy-ca", "redeploy-etcd-ca"],
        (Need::RenewAuthority, false) => {
            ["openshift-master/redeploy-openshift-ca", "redeploy-openshift-ca"]
        }
        (_, true) => ["openshift-etcd/redeploy-certificates", "redeploy-etcd-certificates"],
        (_, false) => ["redeploy-certificates"; 2],
    };
    let playbook =
        if (repair.is_before)(9) { format!("byo/openshift-cluster/{before}") } else { now.into() };
    format!(
        "In openshift-ansible, run `ansible-playbook -i INVENTORY playbooks/{playbook}.yml \
         -e openshift_certificate_expiry_fail_on_warn=false`."
    )
}
