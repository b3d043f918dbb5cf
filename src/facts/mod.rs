//! What is known about the node: plain serializable data, with no secret in it.

pub mod addresses;
pub mod api;
pub mod boot_entry;
pub mod boot_resolver;
pub mod boot_scripts;
pub mod boot_units;
pub mod certificates;
pub mod cloud;
pub mod cluster;
pub mod cni;
pub mod control_plane;
pub mod cri;
mod derived;
pub mod disk;
pub mod dns;
pub mod drift;
pub mod firewall;
pub mod health;
pub mod host;
pub mod installation;
pub mod kubelet;
pub mod kubelet_state;
pub mod modules;
pub mod mounts;
pub mod net_config;
pub mod node_group;
mod probed;
pub mod proxy;
pub mod runtime;
pub mod runtime_config;
pub mod static_pods;
pub mod swap;
pub mod sysctl;
mod when;

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

pub use probed::Probed;
use serde::Serialize;
use strum::{IntoStaticStr, VariantArray};
pub use when::When;

use crate::model::{Fact, nm::NetworkManager};

/// Cheap to clone.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Facts {
    /// False for a copy of a node, judged with `--root`.
    pub live: bool,
    /// A machine image that has yet to join.
    #[serde(skip)]
    pub image: bool,
    /// Seconds since the epoch: the present, or when a sosreport was taken.
    pub now: i64,
    #[serde(rename = "platform")]
    pub installation: Probed<installation::Installation>,
    pub host: Probed<host::Host>,
    pub dns: Probed<dns::Dns>,
    pub nm: Probed<NetworkManager>,
    /// Skipped on a host with no kubelet.
    pub kubelet: Probed<kubelet::Kubelet>,
    pub swap: Probed<swap::Swap>,
    pub runtime: Probed<runtime::Runtime>,
    pub cloud: Probed<cloud::Cloud>,
    pub instance: Probed<cloud::Instance>,
    pub control_plane: Probed<control_plane::ControlPlane>,
    pub node_group: Probed<node_group::NodeGroup>,
    pub cluster: Probed<cluster::Cluster>,
    pub placement: Probed<cluster::Placement>,
    pub storage: Probed<cluster::Storage>,
    pub runtime_config: Probed<runtime_config::RuntimeConfig>,
    pub cri: Probed<cri::Cri>,
    pub cni: Probed<cni::Cni>,
    pub proxy: Probed<proxy::Proxy>,
    pub health: Probed<health::Health>,
    pub api: Probed<api::Api>,
    pub disk: Probed<disk::Disk>,
    pub kubelet_state: Probed<kubelet_state::KubeletState>,
    pub static_pods: Probed<static_pods::StaticPods>,
    pub certificates: Probed<certificates::Certificates>,
    pub addresses: Probed<addresses::Addresses>,
    pub boot_scripts: Probed<boot_scripts::BootScripts>,
    pub boot_entry: Probed<boot_entry::BootEntry>,
    pub boot_units: Probed<boot_units::BootUnits>,
    pub mounts: Probed<mounts::Mounts>,
    pub modules: Probed<modules::Modules>,
    pub sysctl: Probed<sysctl::Sysctl>,
    pub net_config: Probed<net_config::NetConfig>,
    pub boot_resolver: Probed<boot_resolver::BootResolver>,
    pub firewall: Probed<firewall::Firewall>,
    pub drift: Probed<drift::Drift>,
    /// The outcome of each `[[expect]]` rule, by its name.
    pub expectations: Probed<BTreeMap<String, Fact<drift::Expectation>>>,
    /// The probes that have ended.
    #[serde(skip)]
    pub probes: BTreeMap<Topic, ProbeRun>,
}

#[derive(Clone, Copy, Debug)]
pub struct ProbeRun {
    /// False where the node has nothing of its topic.
    pub applies: bool,
    /// It came to a result, and met nothing that hangs.
    pub success: bool,
    pub took: Duration,
}

/// The facts that one probe gathers. A check or a probe can read only the topics that it declares,
/// and those that they build on. A probe that no check needs does not run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Topic {
    Platform,
    Host,
    Dns,
    /// `Dns`, but only where no name is static, so that a PTR record may name the host.
    Ptr,
    Nm,
    Kubelet,
    Swap,
    Runtime,
    Cloud,
    Instance,
    ControlPlane,
    NodeGroup,
    Cluster,
    Placement,
    Storage,
    RuntimeConfig,
    Cri,
    Cni,
    Proxy,
    Health,
    Api,
    Disk,
    KubeletState,
    StaticPods,
    Certificates,
    Addresses,
    BootScripts,
    BootEntry,
    BootUnits,
    Mounts,
    Modules,
    Sysctl,
    NetConfig,
    BootResolver,
    Firewall,
    Drift,
    Expect,
}

/// What a topic's probe turns to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Source {
    /// The node's files, which drift then covers.
    Files,
    /// Other hosts.
    Network,
    /// Whatever the other probes have read.
    Probes,
}

impl Topic {
    /// Its source, and the topics that it builds on.
    fn needs(self) -> (Source, &'static [Self]) {
        use {Source::*, Topic::*};
        match self {
            Platform | Host | Nm => (Files, &[]),
            Kubelet | Swap => (Files, &[Platform]),
            Runtime | Cloud | NodeGroup => (Files, &[Kubelet]),
            Dns | Ptr => (Network, &[Host, Kubelet]),
            Instance => (Network, &[Cloud]),
            Cluster => (Network, &[Proxy]),
            Placement => (Network, &[ControlPlane]),
            Storage => (Network, &[]),
            RuntimeConfig => (Files, &[Runtime]),
            Cri => (Network, &[RuntimeConfig]),
            Cni => (Files, &[RuntimeConfig]),
            Proxy => (Files, &[RuntimeConfig, Host]),
            Health => (Network, &[Kubelet]),
            Api => (Network, &[Kubelet, Host]),
            Disk => (Network, &[RuntimeConfig]),
            KubeletState => (Files, &[Kubelet]),
            StaticPods => (Files, &[Kubelet]),
            Certificates | ControlPlane => (Files, &[StaticPods]),
            Addresses => (Files, &[StaticPods, NetConfig]),
            BootScripts => (Files, &[Platform]),
            BootEntry => (Files, &[Platform]),
            BootUnits => (Files, &[BootEntry, BootScripts, Cni, Swap]),
            Mounts => (Files, &[Modules, StaticPods]),
            Modules => (Files, &[BootEntry, BootScripts, Cni]),
            Sysctl => (Files, &[Modules]),
            NetConfig => (Files, &[BootEntry, BootScripts, Cni, Host, Nm]),
            BootResolver => (Files, &[NetConfig]),
            Firewall => (Files, &[BootScripts, Cni, Host]),
            Drift | Expect => (Probes, &[]),
        }
    }

    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn source(self) -> Source {
        self.needs().0
    }

    /// Whether its probe would get other answers in another network namespace.
    pub fn needs_nodes_network(self) -> bool {
        use Topic::*;
        matches!(self, Dns | Ptr | Instance | Cluster | Placement | Storage | Health | Api)
            || matches!(self, Addresses | Sysctl | NetConfig | Firewall)
    }

    pub fn all() -> impl Iterator<Item = Self> {
        Self::VARIANTS.iter().copied()
    }

    pub fn of_files() -> impl Iterator<Item = Self> {
        Self::all().filter(|topic| topic.source() == Source::Files)
    }

    /// Every topic that this one builds on, however indirectly.
    pub fn inputs(self) -> BTreeSet<Self> {
        let mut all = Self::with_inputs([self]);
        all.remove(&self);
        all
    }

    pub fn with_inputs(topics: impl IntoIterator<Item = Self>) -> BTreeSet<Self> {
        let (mut all, mut next) = (BTreeSet::new(), Vec::from_iter(topics));
        while let Some(topic) = next.pop() {
            match topic {
                _ if !all.insert(topic) => {}
                Self::Drift => next.extend(Self::of_files().chain([Self::Expect])),
                _ => next.extend(topic.needs().1),
            }
        }
        all
    }
}

impl Facts {
    /// These topics, with the rest hidden.
    pub fn only(&self, topics: &BTreeSet<Topic>) -> Self {
        let has = |topic| topics.contains(&topic);
        Self {
            live: self.live,
            image: self.image,
            now: self.now,
            installation: self.installation.shown_if(has(Topic::Platform)),
            host: self.host.shown_if(has(Topic::Host)),
            dns: self.dns.shown_if(has(Topic::Dns) || has(Topic::Ptr)),
            nm: self.nm.shown_if(has(Topic::Nm)),
            kubelet: self.kubelet.shown_if(has(Topic::Kubelet)),
            swap: self.swap.shown_if(has(Topic::Swap)),
            runtime: self.runtime.shown_if(has(Topic::Runtime)),
            cloud: self.cloud.shown_if(has(Topic::Cloud)),
            instance: self.instance.shown_if(has(Topic::Instance)),
            control_plane: self.control_plane.shown_if(has(Topic::ControlPlane)),
            node_group: self.node_group.shown_if(has(Topic::NodeGroup)),
            cluster: self.cluster.shown_if(has(Topic::Cluster)),
            placement: self.placement.shown_if(has(Topic::Placement)),
            storage: self.storage.shown_if(has(Topic::Storage)),
            runtime_config: self.runtime_config.shown_if(has(Topic::RuntimeConfig)),
            cri: self.cri.shown_if(has(Topic::Cri)),
            cni: self.cni.shown_if(has(Topic::Cni)),
            proxy: self.proxy.shown_if(has(Topic::Proxy)),
            health: self.health.shown_if(has(Topic::Health)),
            api: self.api.shown_if(has(Topic::Api)),
            disk: self.disk.shown_if(has(Topic::Disk)),
            kubelet_state: self.kubelet_state.shown_if(has(Topic::KubeletState)),
            static_pods: self.static_pods.shown_if(has(Topic::StaticPods)),
            certificates: self.certificates.shown_if(has(Topic::Certificates)),
            addresses: self.addresses.shown_if(has(Topic::Addresses)),
            boot_scripts: self.boot_scripts.shown_if(has(Topic::BootScripts)),
            boot_entry: self.boot_entry.shown_if(has(Topic::BootEntry)),
            boot_units: self.boot_units.shown_if(has(Topic::BootUnits)),
            mounts: self.mounts.shown_if(has(Topic::Mounts)),
            modules: self.modules.shown_if(has(Topic::Modules)),
            sysctl: self.sysctl.shown_if(has(Topic::Sysctl)),
            net_config: self.net_config.shown_if(has(Topic::NetConfig)),
            boot_resolver: self.boot_resolver.shown_if(has(Topic::BootResolver)),
            firewall: self.firewall.shown_if(has(Topic::Firewall)),
            drift: self.drift.shown_if(has(Topic::Drift)),
            expectations: self.expectations.shown_if(has(Topic::Expect)),
            probes: BTreeMap::new(),
        }
    }
}
