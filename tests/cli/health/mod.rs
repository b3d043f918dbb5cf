//! What a power cut, a full disk or an edit leaves of the files that the kubelet starts from.

mod kubeconfig;
mod state;

const PEM: &str = "/var/lib/kubelet/pki/kubelet-client-current.pem";
const KUBECONFIG: &str = "/etc/kubernetes/kubelet.conf";
const CONFIG: &str = "/var/lib/kubelet/config.yaml";

fn kubeadm() -> crate::support::Node {
    crate::support::Node::kubeadm("1.34.3")
}
