//! What the API server says.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub type Labels = BTreeMap<String, String>;

pub const INFRA_ROLE: &str = "node-role.kubernetes.io/infra";
/// Starts the type of each Node condition that is ours.
pub const CONDITION_PREFIX: &str = "Nodevet";
/// The conditions that keep pods off a Node.
pub const HEALTH_CONDITIONS: [&str; 5] =
    ["Ready", "MemoryPressure", "DiskPressure", "PIDPressure", "NetworkUnavailable"];

#[derive(Clone, Debug, Serialize)]
pub struct Cluster {
    /// The name that was asked for.
    pub name: String,
    /// `None` if the cluster has no such Node.
    pub node: Option<Node>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Node {
    pub labels: Labels,
    /// The keys.
    pub taints: Vec<String>,
    /// Only ours.
    pub conditions: Vec<Condition>,
    /// Those of `HEALTH_CONDITIONS` that it has, each with no more than the start of its message.
    pub health: Vec<Condition>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Condition {
    #[serde(rename = "type")]
    pub kind: String,
    pub status: String,
    pub reason: String,
    pub message: String,
    pub last_heartbeat_time: Option<jiff::Timestamp>,
    pub last_transition_time: Option<jiff::Timestamp>,
}

/// Where the routers and the registry may run.
#[derive(Clone, Debug, Serialize)]
pub struct Placement {
    pub workloads: Vec<Workload>,
    /// Asked only of an OpenShift 3 cluster that has neither a router nor a registry.
    pub has_infra_nodes: Option<bool>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Workload {
    /// `deployment` or `deploymentconfig`.
    pub kind: &'static str,
    pub namespace: String,
    pub name: String,
    pub selector: Labels,
    /// What admission adds to the selector.
    pub imposed: Labels,
    pub imposed_by: Imposer,
    pub fit: Fit,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Imposer {
    Annotation,
    MasterConfig,
    /// The cluster has a default selector, and this host does not have the file that sets it.
    Unseen,
    Nothing,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Fit {
    /// The namespace's selector is no list of `key=value`.
    Malformed,
    /// The two selectors give this key two values.
    Clash(String),
    NoNode,
    /// Nodes match, and each is cordoned or has a taint that the pod does not tolerate.
    NoneSchedulable,
    Fits,
}

#[derive(Clone, Debug, Serialize)]
pub struct Storage {
    /// Only those of Azure disks.
    pub classes: Vec<DiskClass>,
}

#[derive(Clone, Debug, Serialize)]
pub struct DiskClass {
    pub name: String,
    pub csi: bool,
    /// Names are in lower case. A value that no check reads is empty.
    pub parameters: Labels,
    /// `namespace/name` of claims that want one disk on many nodes.
    pub shared_claims: Vec<String>,
}
