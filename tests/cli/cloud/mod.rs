//! The node against its cloud, and against what stands beside its kubelet.

pub mod azure;
mod openstack;
mod setup;

use crate::support::Node;

const NODE_CONFIG: &str = "/etc/origin/node/node-config.yaml";
const SYSCONFIG: &str = "/etc/sysconfig/atomic-openshift-node";
const INSTANCE_DATA: &str = "/run/cloud-init/instance-data.json";

/// A healthy OpenShift 3 node, whose config ends in `kubeletArguments`.
fn openshift(version: &'static str, name: &str) -> Node {
    const PEM: &str = "/etc/origin/node/node.pem";
    let start = "ExecStart=/usr/bin/openshift start node --config=${CONFIG_FILE}";
    let config = format!(
        "apiVersion: v1\nkind: NodeConfig\nnodeName: {name}\nmasterKubeConfig: node.kubeconfig\n\
         kubeletArguments:\n  image-gc-high-threshold: ['90']\n"
    );
    let node = Node::empty(version);
    node.put("/etc/hostname", "node1.example.test\n")
        .put("/etc/resolv.conf", "search cluster.local example.test\nnameserver 192.0.2.1\n")
        .service("NetworkManager", "ExecStart=/usr/sbin/NetworkManager\n")
        .service("docker", "ExecStart=/usr/bin/dockerd\n")
        .service("atomic-openshift-node", &format!("EnvironmentFile={SYSCONFIG}\n{start}\n"))
        .put(SYSCONFIG, format!("CONFIG_FILE={NODE_CONFIG}\n"))
        .put(NODE_CONFIG, config)
        .certificate(PEM, name)
        .kubeconfig("/etc/origin/node/node.kubeconfig", PEM);
    node
}
