//! A kubelet that `kubelet.service` starts with a command line of its own.

use super::{super::launch, Profile};
use crate::facts::Platform;

pub const PROFILE: Profile = Profile {
    platform: Platform::Generic,
    units: &["kubelet.service"],
    marked: |_| true,
    // Those of kOps, and of GKE and kube-up on GCE.
    starters: &[
        "kops-configuration.service",
        "kube-node-configuration.service",
        "kube-master-configuration.service",
    ],
    launch: launch::direct,
    version: |_| None,
    cloud_file: |_| None,
    refuses_swap: true,
    embedded: false,
};
