//! The kubelet: what its next start will be, and what is running.

pub mod settings;

use serde::Serialize;
pub use settings::Settings;

use super::{Fact, Origin, Version, When};

#[derive(Clone, Debug, Default, Serialize)]
pub struct Kubelet {
    /// Such as `kubelet.service`.
    pub unit: String,
    /// Of the binary that the next start runs.
    pub version: Fact<Version>,
    /// The build has flags or gates beyond upstream's.
    pub vendor_build: bool,
    /// What the next start gives it. Skipped where the unit is too broken to say.
    pub next: Fact<Settings>,
    /// `None` while it is down.
    pub running: Fact<Option<Running>>,
    /// The name that the next start registers.
    pub node_name: Fact<NodeName>,
    /// The node name in the client certificate; `None` before joining, or with an exec plugin.
    pub certified_name: Fact<Option<String>>,
    /// The path of the kubeconfig that it signs in with.
    pub kubeconfig: Option<String>,
}

impl Kubelet {
    /// When a fault in the files bites: now if it is keeping the kubelet down.
    pub fn bites(&self) -> When {
        if matches!(self.running, Fact::Known(None)) { When::Now } else { When::Restart }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Running {
    pub pid: u32,
    pub command: settings::CommandLine,
}

#[derive(Clone, Debug, Serialize)]
pub struct NodeName {
    pub name: String,
    pub source: NameSource,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum NameSource {
    /// It changes when the hostname does.
    Hostname,
    Override(Origin),
    /// An in-tree provider chooses it.
    Cloud,
}
