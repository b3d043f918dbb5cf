//! What stands beside the kubelet on this host: a control plane, a node group, a runtime.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{Fact, Located, Origin};

#[derive(Clone, Debug, Serialize)]
pub struct Setup {
    pub control_plane: Fact<ControlPlane>,
    pub group: Fact<NodeGroup>,
    pub runtime: Fact<Runtime>,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct ControlPlane {
    pub components: Vec<Component>,
    /// Why a component cannot read its own settings.
    pub faults: Vec<Located<String>>,
    /// Each file that was written after components had started that read it only then.
    pub unread: BTreeMap<String, Vec<&'static str>>,
    /// OpenShift 3's `projectConfig.defaultNodeSelector`; `None` without a master config.
    pub default_selector: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Component {
    /// `kube-apiserver`, or a key such as `controllerArguments`.
    pub name: &'static str,
    pub origin: Origin,
    pub provider: Option<Located<String>>,
    pub config: Option<Located<ConfigUse>>,
}

#[derive(Clone, Debug, Serialize)]
pub struct ConfigUse {
    pub path: String,
    pub file: ConfigMatch,
}

/// How a component's `--cloud-config` stands to the kubelet's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ConfigMatch {
    Same,
    Other,
    Missing,
    /// No volume of the pod holds it.
    NotMounted,
}

#[derive(Clone, Debug, Serialize)]
pub struct NodeGroup {
    /// The sysconfig file that the sync pod reads.
    pub path: String,
    /// Each `BOOTSTRAP_CONFIG_NAME` as the sync pod reads it, quotes and all. It takes the first.
    pub names: Vec<Located<String>>,
    /// Whether `node-config.yaml` is what the sync pod last fetched, where both are there.
    pub in_sync: Option<bool>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Runtime {
    /// `None` for a socket of no runtime that nodevet knows.
    pub name: Option<&'static str>,
    pub socket: String,
    /// `None` where it is the kubelet's default.
    pub chosen_at: Option<Origin>,
    pub unit: Option<String>,
    pub masked: bool,
    /// `None` in a copy, and where a unit serves the socket.
    pub socket_exists: Option<bool>,
    /// The runtimes that are installed, where this one is not.
    pub others: Vec<&'static str>,
}
