//! What the kubelet holds its settings against at its start. Each part is `None` where the
//! settings make it irrelevant, or a copy does not show it.

use std::net::IpAddr;

use serde::Serialize;

use crate::syntax::{Located, Origin};

#[derive(Clone, Debug, Default, Serialize)]
pub struct Machine {
    /// In bytes.
    pub memory: Option<u64>,
    /// Those online, such as `0-3`.
    pub cpus: Option<String>,
    /// The directory that shows the host to have cgroup v1.
    pub cgroup_v1: Option<Origin>,
    /// The address to serve on, where no interface has it.
    pub lacks_address: Option<IpAddr>,
    /// The policy under which the CPU manager saved its state.
    pub cpu_policy: Option<Located<String>>,
    pub memory_policy: Option<Located<String>>,
}
