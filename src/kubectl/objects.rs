//! The parts of Nodes and Pods that the plugin reads.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

#[derive(Deserialize)]
pub struct List<T> {
    #[serde(default)]
    pub metadata: Metadata,
    pub items: Option<Vec<T>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Metadata {
    pub name: String,
    pub namespace: String,
    pub labels: BTreeMap<String, String>,
    #[serde(rename = "continue")]
    pub next: String,
    #[serde(rename = "ownerReferences")]
    pub owners: Vec<Owner>,
}

#[derive(Deserialize)]
pub struct Owner {
    pub kind: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Node {
    pub metadata: Metadata,
    pub status: Status,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Pod {
    pub metadata: Metadata,
    pub spec: Spec,
    pub status: Status,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Spec {
    pub node_name: String,
    #[serde(rename = "hostPID")]
    pub host_pid: bool,
    pub containers: Vec<Container>,
    pub image_pull_secrets: Vec<Named>,
}

#[derive(Clone, Deserialize, Serialize)]
pub struct Named {
    pub name: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Container {
    pub name: String,
    pub image: String,
    pub args: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    pub phase: String,
    #[serde(flatten)]
    pub why: Reason,
    pub conditions: Vec<Condition>,
    pub container_statuses: Vec<ContainerStatus>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Condition {
    pub r#type: String,
    pub status: String,
    pub message: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ContainerStatus {
    /// One of `waiting`, `running` and `terminated`.
    pub state: BTreeMap<String, Reason>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Reason {
    pub reason: String,
    pub message: String,
}

impl Node {
    pub fn ready(&self) -> Option<&Condition> {
        self.status.conditions.iter().find(|condition| condition.r#type == "Ready")
    }
}

impl Pod {
    pub fn state(&self, state: &str) -> Option<&Reason> {
        self.status.container_statuses.first()?.state.get(state)
    }
}
