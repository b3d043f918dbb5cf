//! What the running runtime answers over CRI.

use serde::Serialize;

use crate::model::{Version, runtime::Driver};

#[derive(Clone, Debug, Serialize)]
pub struct Cri {
    pub socket: String,
    pub state: State,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Answers(Box<Answers>),
    /// Docker runs, and the kubelet talks to it without CRI.
    Runs,
    /// Nothing listens on its socket, or this unit's process is gone.
    Down {
        unit: Option<String>,
    },
    /// Its process is stopped.
    Frozen {
        pid: u32,
    },
    /// It listens, and does not serve CRI.
    NoCri,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Answers {
    /// Such as `containerd` or `cri-o`.
    pub name: String,
    pub release: Option<Version>,
    /// The reason that it gives for `RuntimeReady=false`.
    pub not_ready: Option<String>,
    /// The reason that it gives for `NetworkReady=false`.
    pub no_network: Option<String>,
    /// It answers `RuntimeConfig`, from which a kubelet can take its cgroup driver.
    pub tells_driver: bool,
    pub driver: Option<Driver>,
    pub root: Option<String>,
    pub snapshotter: Option<String>,
    pub sandbox_image: Option<String>,
    /// The registry of the next start's sandbox image, where the node lacks that image and the
    /// registry's name does not resolve.
    pub unresolved_registry: Option<String>,
}

impl Cri {
    pub fn answers(&self) -> Option<&Answers> {
        match &self.state {
            State::Answers(answers) => Some(answers),
            _ => None,
        }
    }

    pub fn is_down(&self) -> bool {
        matches!(self.state, State::Down { .. } | State::NoCri)
    }
}
