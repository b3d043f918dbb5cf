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
        takes_role_labels: false,
        refuses_swap: false,
        own_runtime: None,
        renew_certificate: "Renew it with openshift-ansible's certificate playbooks.",
    },
    network: Network {
        name_must_resolve: true,
        refuses_loopback_alias: true,
        needs_network_manager: true,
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
    },
    cluster: Cluster {
        control_plane: ControlPlane::MasterConfig("/etc/origin/master/master-config.yaml"),
        node_group_files: &["/etc/sysconfig/atomic-openshift-node", "/etc/sysconfig/origin-node"],
        has_infra_nodes: true,
    },
    join: Join {
        proof: None,
        path_parts: &["origin", "openshift"],
        adds_to: &["/etc/origin/"],
        replaces: &[CONFIG],
    },
};
