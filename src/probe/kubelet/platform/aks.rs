//! Azure Kubernetes Service: the flags stand in `/etc/default/kubelet`.

use super::{Profile, generic};
use crate::facts::Platform;

pub const PROFILE: Profile = Profile {
    platform: Platform::Aks,
    marked: |survey| survey.has("/opt/azure/containers"),
    ..generic::PROFILE
};
