//! RKE2, which is configured as k3s is, and runs its kubelet as a child.

use super::{Profile, k3s};
use crate::facts::Platform;

pub const PROFILE: Profile = Profile {
    platform: Platform::Rke2,
    units: &["rke2-agent.service", "rke2-server.service"],
    marked: |survey| k3s::is_marked(survey, "rke2"),
    launch: |survey, service, environment| k3s::launch(survey, service, environment, "rke2"),
    ..k3s::PROFILE
};
