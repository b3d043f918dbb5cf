//! One file for each platform, with every trait stated. The rest of the crate asks for a trait,
//! and never for a platform by its name.

mod aks;
mod canonical;
mod control_plane;
mod eks;
mod generic;
mod gke;
mod k0s;
mod k3s;
mod kubeadm;
mod microk8s;
mod microshift;
mod openshift3;
mod openshift4;
mod rke;
mod rke2;
mod traits;

pub use traits::*;

/// Where a node has the marks of several, the first counts.
pub const ALL: &[&Platform] = &[
    &openshift3::PLATFORM,
    &rke2::PLATFORM,
    &k3s::PLATFORM,
    &k0s::PLATFORM,
    &microk8s::PLATFORM,
    &canonical::PLATFORM,
    &microshift::PLATFORM,
    &rke::PLATFORM,
    &openshift4::PLATFORM,
    &gke::PLATFORM,
    &aks::PLATFORM,
    &eks::PLATFORM,
    &kubeadm::PLATFORM,
    UNMARKED,
];

/// That of a node with none of the marks.
pub const UNMARKED: &Platform = &generic::PLATFORM;

/// What a kubelet leaves on a node, whatever starts it.
pub const SIGNS_OF_A_KUBELET: &[&str] = &[
    "/etc/kubernetes/kubelet.conf",
    "/var/lib/kubelet/config.yaml",
    "/var/lib/kubelet/kubeconfig",
    "/var/lib/kubelet/pki/kubelet-client-current.pem",
    "/var/lib/kubelet/cpu_manager_state",
    "/var/lib/k0s/kubelet.conf",
    "/var/lib/k0s/kubelet",
    "/var/snap/microk8s/current/args/kubelet",
    "/var/snap/k8s/common/args/kubelet",
    "/var/lib/microshift/resources/kubelet",
];

/// How the paths start that a machine's first boot or its join may write.
pub const WRITTEN_AT_JOIN: &[&str] = &[
    "/etc/cni/net.d",
    "/etc/default/kubelet",
    "/etc/eks/",
    "/etc/k0s/",
    "/etc/kubernetes/",
    "/etc/node-sizing.env",
    "/etc/origin/",
    "/etc/rancher/",
    "/etc/sysconfig/kubelet",
    "/etc/systemd/system/k3s",
    "/home/kubernetes/kubelet-config.yaml",
    "/var/lib/k0s/",
    "/var/lib/kubelet",
    "/var/lib/rancher/",
];

/// The pool of a node, by the label that its provider gives it, or else by its role.
pub fn pool(label: impl Fn(&str) -> Option<String>) -> Option<String> {
    const POOLS: [&str; 8] = [
        "karpenter.sh/nodepool",
        "eks.amazonaws.com/nodegroup",
        "alpha.eksctl.io/nodegroup-name",
        "cloud.google.com/gke-nodepool",
        "kubernetes.azure.com/agentpool",
        "agentpool",
        "kops.k8s.io/instancegroup",
        "hypershift.openshift.io/nodePool",
    ];
    let has = |role: &&str| label(&format!("node-role.kubernetes.io/{role}")).is_some();
    let role = || ["control-plane", "master", "infra", "compute", "worker"].into_iter().find(has);
    POOLS.into_iter().find_map(&label).or_else(|| role().map(Into::into))
}
