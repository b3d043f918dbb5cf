//! What is mounted now, and after the next boot.

use serde::Serialize;

use crate::{
    model::{Gap, mount::Flaw},
    syntax::Origin,
};

#[derive(Clone, Debug, Default, Serialize)]
pub struct Mounts {
    pub failures: Vec<Failure>,
    /// One for each need that is affected, the weightiest need first.
    pub changes: Vec<Change>,
    /// Lines of fstab that an earlier one for the same mount point overrides.
    pub duplicates: Vec<Duplicate>,
    pub gaps: Vec<Gap>,
}

/// A mount or an encrypted volume that the next boot tries in vain.
#[derive(Clone, Debug, Serialize)]
pub struct Failure {
    /// A mount point, or a volume's name.
    pub subject: String,
    pub origin: Origin,
    pub flaw: Flaw,
    pub cost: Cost,
    /// Something that nodevet cannot see into may put it right.
    pub is_in_doubt: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Cost {
    Emergency,
    /// systemd does not start this unit.
    Stops(String),
    ReadOnlyRoot,
    /// The boot waits at a prompt, without end.
    Prompt,
    /// The boot goes on, perhaps after a timeout.
    Delay,
    /// The mount is there all the same, without the line's options.
    Options,
    /// It is marked as one that may fail.
    Nothing,
}

#[derive(Clone, Debug, Serialize)]
pub struct Duplicate {
    pub point: String,
    pub origin: Origin,
    pub first: Origin,
}

/// What the next boot's mounts do to something that the node needs.
#[derive(Clone, Debug, Serialize)]
pub struct Change {
    pub need: Need,
    /// Of the mount that is the cause.
    pub point: String,
    /// Its line or unit, if it has one.
    pub origin: Option<Origin>,
    pub effect: Effect,
    pub remedy: Option<Remedy>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Effect {
    /// It is mounted now, and no line or unit names it.
    ByHand,
    /// It is mounted now, and nothing starts its line or unit.
    NotStarted,
    /// It is mounted now, and will fail.
    Fails(Flaw),
    InMemory,
    /// It is not mounted now, and lacks what it will cover.
    Hides,
    /// It is not mounted now, and what it holds cannot be seen.
    MayHide,
    ReadOnly,
    NoExec,
    /// The need's service does not wait for it.
    Late {
        is_network: bool,
    },
}

/// What may bring back what a boot takes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Remedy {
    /// A service mounts it.
    Mounted(Origin),
    /// A script may mount or fill it, or does so late.
    Script(Origin),
    /// A script that runs at boot could not be read.
    UnreadScript,
    /// The node has been through a boot with it as it is.
    Proven,
}

#[derive(Clone, Debug, Serialize)]
pub struct Need {
    pub role: Role,
    /// As its user names it.
    pub path: String,
    /// The service that uses it.
    pub unit: String,
    /// A pod or a bootstrap may make it again.
    pub may_return: bool,
}

/// The weightiest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    EtcdData,
    KubeletProgram,
    KubeletConfig,
    Credentials,
    StaticPods,
    ControlPlaneFile,
    RuntimeProgram,
    RuntimeRoot,
    RuntimeConfig,
    CniPlugins,
    CniConfig,
    KubeletRoot,
    RuntimeState,
    CniState,
    PodLogs,
}

impl Role {
    /// Whether what it holds has to outlast a boot.
    pub fn is_kept(self) -> bool {
        !matches!(self, Self::RuntimeState | Self::CniState | Self::PodLogs)
    }

    pub fn is_written(self) -> bool {
        !self.is_kept() || matches!(self, Self::EtcdData | Self::RuntimeRoot | Self::KubeletRoot)
    }

    /// Not the runtime's root: an overlay runs the programs of a layer that is on a `noexec` mount.
    pub fn is_run(self) -> bool {
        matches!(self, Self::KubeletProgram | Self::RuntimeProgram | Self::CniPlugins)
    }
}
