//! The firewall, now and after the next boot.

use serde::Serialize;

use crate::{
    model::{Gap, firewall::traffic::Cut},
    syntax::Located,
};

#[derive(Clone, Debug, Default, Serialize)]
pub struct Firewall {
    /// What loads rules at the next boot, in order.
    pub loaders: Vec<Loader>,
    /// Only DNS has the API server's name.
    pub api_needs_dns: bool,
    pub gaps: Vec<Gap>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Loader {
    pub kind: Kind,
    /// Those that its rules come from.
    pub files: Vec<String>,
    pub state: State,
    /// Why files of it are not loaded.
    pub refusals: Vec<Located<String>>,
    pub cuts: Vec<Cut>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Ufw,
    Firewalld,
    /// A service that runs `nft` or `iptables`, by its name.
    Service(String),
    /// A script that does, by its path.
    Script(String),
}

/// Whether the saved rules are those in force.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    InForce,
    Off,
    /// This file was written after the last known load. A reload leaves no trace.
    Changed(String),
    /// A copy of a disk does not show it.
    Unseen,
}
