//! The API server and the controllers on this host.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::syntax::{Located, Origin};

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
