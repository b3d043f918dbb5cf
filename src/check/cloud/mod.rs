//! The node against its cloud.

mod azure;
mod control_plane;
mod file;
mod openstack;
mod secret_mode;

use super::Check;
use crate::{
    facts::{
        Facts,
        cloud::{Mode, Provider},
    },
    model::Gap,
};

pub const CHECKS: &[Check] = &[
    azure::config::CHECK,
    azure::location::CHECK,
    azure::instance::CHECK,
    azure::storage_class::CHECK,
    openstack::config::CHECK,
    openstack::instance::CHECK,
    secret_mode::CHECK,
    control_plane::CHECK,
];

/// How the node uses this provider. Skips unless it does, or may.
fn mode(facts: &Facts, provider: Provider) -> Result<Mode, Gap> {
    let cloud = facts.cloud.get()?;
    match (cloud.mode, cloud.provider) {
        (Mode::None, _) => Err(Gap::skip("the kubelet has no cloud provider")),
        (Mode::External, None) => Ok(Mode::External),
        (mode, used) if used == Some(provider) => Ok(mode),
        _ => Err(elsewhere(provider)),
    }
}

fn elsewhere(provider: Provider) -> Gap {
    Gap::skip(format!("the node's cloud is not {}", provider.as_str()))
}
