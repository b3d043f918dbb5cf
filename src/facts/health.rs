//! Whether the kubelet is up, steady and answering.

use std::time::{Duration, SystemTime};

use serde::Serialize;

/// How the kubelet's service has fared. Empty for a copy.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Life {
    #[serde(skip)]
    pub started: Option<SystemTime>,
    /// systemd is asked only about a kubelet that is down or new.
    pub unit: Option<UnitState>,
    /// It keeps exiting, whether or not it is up at this instant.
    pub is_looping: bool,
    /// It is amid an ordinary start, and the daemon will look again.
    pub is_settling: bool,
    /// The host has just booted, and the daemon will look again.
    pub is_booting: bool,
}

impl Life {
    /// What the kubelet has to bring up, such as the pod network, may still be on its way.
    pub fn is_new(&self) -> bool {
        self.is_settling || self.is_booting
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct UnitState {
    /// Such as `activating`.
    pub active: String,
    /// Such as `auto-restart`.
    pub sub: String,
    /// Such as `exit-code`.
    pub result: String,
    /// By systemd itself, since the last start on request. systemd counts them from release 235.
    pub restarts: u32,
    /// A start or a stop is queued, or under way.
    pub has_job: bool,
    /// Since its main process last started or exited; `None` if none has in this boot.
    #[serde(skip)]
    pub unchanged_for: Option<Duration>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Health {
    Down,
    /// By a signal, or by a debugger.
    Stopped,
    /// It is not meant to serve `/healthz`, or it cannot be told where.
    Unasked,
    /// It is too young for its silence to mean anything.
    Starting,
    Silent {
        address: String,
        why: String,
    },
    /// With the names of its own checks that fail.
    Unwell {
        address: String,
        failing: Vec<String>,
    },
    Well,
}
