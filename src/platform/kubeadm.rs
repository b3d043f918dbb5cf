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
        takes_role_labels: false,
        refuses_swap: true,
        own_runtime: None,
        renew_certificate: RENEW,
    },
    network: Network {
        name_must_resolve: false,
        refuses_loopback_alias: false,
        needs_network_manager: false,
    },
    cloud: Cloud {
        configs: CloudConfigs::Optional(USUAL_CLOUD_CONFIGS),
        meant_for_kubelet: &[],
        readable_under: None,
    },
    cluster: Cluster {
        control_plane: ControlPlane::StaticPods,
        node_group_files: &[],
        has_infra_nodes: false,
    },
    join: Join {
        proof: Some(FLAGS),
        path_parts: &["kube"],
        adds_to: &["/etc/kubernetes/", "/var/lib/kubelet/"],
        replaces: &[],
    },
};
