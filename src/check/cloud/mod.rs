//! The node against its cloud.

mod azure;
mod control_plane;
mod file;
mod openstack;
mod secret_mode;

use super::Check;
use crate::facts::{
    Facts, Gap, Platform,
    cloud::{Mode, Provider},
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

/// Whether the kubelet is known to be older than 1.`release`.
fn before(facts: &Facts, release: u32) -> bool {
    let openshift3 = facts.platform == Platform::OpenShift3;
    let version = facts.kubelet.known().and_then(|kubelet| kubelet.version.known());
    version.map_or(openshift3 && release > 11, |version| version.minor < release)
}
