//! The next start of the kubelet's runtime.

use std::time::SystemTime;

use serde::Serialize;

use crate::{
    model::{
        Fact, Version,
        runtime::{Engine, Setup, proxy::HttpsProxy},
        systemd::Flaw,
    },
    syntax::{Located, Origin},
};

#[derive(Clone, Debug, Default, Serialize)]
pub struct RuntimeConfig {
    pub engine: Engine,
    /// The one that the kubelet talks to comes first. None where the kubelet's launcher starts it.
    pub services: Vec<Service>,
    /// That of the installed program, at the file that shows it.
    pub release: Option<Located<Version>>,
    pub setup: Fact<Setup>,
    /// Where it keeps images and containers.
    pub directories: Vec<String>,
    /// A unit or a config file is newer than the running process.
    pub changed: bool,
    /// Whether its next start listens where the kubelet's connects, if its config says where.
    pub serves_endpoint: Option<bool>,
    /// Its root holds no database, and so no image.
    pub lacks_images: bool,
    /// No proxy and no mirror stands between it and the registry of its sandbox image.
    pub pulls_directly: bool,
    pub https_proxy: Fact<Option<HttpsProxy>>,
    /// `None` where a copy does not show it.
    pub has_cgroup_v2: Option<bool>,
    #[serde(skip)]
    pub programs: Programs,
}

/// How the runtime finds the programs that it runs.
#[derive(Clone, Debug, Default)]
pub struct Programs {
    /// Its `PATH`; empty where that is not known.
    pub search_path: Vec<String>,
    /// The directory of its own binary.
    pub home: String,
    /// One that is missing here is missing on the node.
    pub are_shown: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct Service {
    pub engine: Engine,
    /// Such as `containerd.service`.
    pub unit: String,
    pub origin: Origin,
    pub flaws: Vec<Located<Flaw>>,
    /// What the unit's other settings do to it.
    pub settings: Setup,
    /// The hard limit of its `LimitNOFILE=`, where that is a number.
    pub open_files: Option<i64>,
    pub starts_at_boot: Fact<bool>,
    /// `None` while it is down.
    pub process: Fact<Option<Process>>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Process {
    pub pid: u32,
    #[serde(skip)]
    pub started: SystemTime,
    /// By a signal or a debugger.
    pub is_stopped: bool,
}
