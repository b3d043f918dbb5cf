//! What is known about the node: plain serializable data, with no secret in it.

pub mod cloud;
pub mod cluster;
pub mod dns;
pub mod drift;
mod fact;
pub mod host;
pub mod kubelet;
pub mod nm;
pub mod setup;
mod version;

pub use fact::{Fact, Gap, Located, Origin, When};
use serde::Serialize;
pub use version::Version;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Facts {
    /// False for a copy of a node, judged with `--root`.
    pub live: bool,
    /// Seconds since the epoch: the present, or when a sosreport was taken.
    pub now: i64,
    pub platform: Platform,
    pub host: Fact<host::Host>,
    pub dns: Fact<dns::Dns>,
    pub nm: Fact<nm::NetworkManager>,
    /// Skipped on a host with no kubelet.
    pub kubelet: Fact<kubelet::Kubelet>,
    pub cloud: Fact<cloud::Cloud>,
    pub instance: Fact<cloud::Instance>,
    pub setup: Fact<setup::Setup>,
    pub cluster: Fact<cluster::Cluster>,
    pub placement: Fact<cluster::Placement>,
    pub storage: Fact<cluster::Storage>,
    pub drift: Fact<drift::Drift>,
    /// The outcome of each `[[expect]]` rule, by its name.
    pub expectations: std::collections::BTreeMap<String, Fact<drift::Expectation>>,
}

/// A group of facts that one probe gathers. A check names those that it reads, and a probe that
/// no selected check needs does not run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Topic {
    Host,
    /// The platform too.
    Kubelet,
    Nm,
    Dns,
    /// `Dns`, but only where no name is static, so that a PTR record may name the host.
    Ptr,
    Cloud,
    Instance,
    Setup,
    Cluster,
    Placement,
    Storage,
    Drift,
}

impl Topic {
    pub const ALL: [Self; 12] = {
        use Topic::*;
        [Host, Kubelet, Nm, Dns, Ptr, Cloud, Instance, Setup, Cluster, Placement, Storage, Drift]
    };

    /// The topics that this one's probe builds on.
    pub fn inputs(self) -> &'static [Self] {
        use Topic::*;
        match self {
            Host | Kubelet | Nm => &[],
            Dns | Ptr => &[Host, Kubelet],
            Cloud | Setup | Cluster | Storage => &[Kubelet],
            Placement => &[Kubelet, Setup],
            Instance => &[Host, Kubelet, Cloud],
            // Drift is about the files that these read.
            Drift => &[Host, Kubelet, Nm, Cloud, Setup],
        }
    }
}

impl Facts {
    /// The search domains that the kubelet gives to pods, where it has a file of its own for that.
    pub fn pod_search(&self) -> impl Iterator<Item = (String, &Origin)> {
        let resolver = self.kubelet.known().and_then(|kubelet| kubelet.resolver.known());
        let own = resolver.filter(|resolver| resolver.path != dns::RESOLV_CONF);
        own.into_iter().flat_map(|resolver| &resolver.search).flat_map(|list| {
            list.value.iter().map(|domain| (dns::normal_domain(domain), &list.origin))
        })
    }

    /// The name that the node goes by, for headings and labels.
    pub fn node_name(&self) -> Option<&str> {
        let name = self.kubelet.known().and_then(|kubelet| kubelet.node_name.known());
        name.map(|name| name.name.as_str()).or_else(|| self.host.known()?.name())
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Platform {
    OpenShift3,
    OpenShift4,
    Kubeadm,
    Aks,
    Eks,
    K3s,
    Rke2,
    #[default]
    Generic,
}

impl Platform {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::OpenShift3 => "openshift3",
            Self::OpenShift4 => "openshift4",
            Self::Kubeadm => "kubeadm",
            Self::Aks => "aks",
            Self::Eks => "eks",
            Self::K3s => "k3s",
            Self::Rke2 => "rke2",
            Self::Generic => "generic",
        }
    }
}
