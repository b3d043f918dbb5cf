//! Amazon EKS. On Amazon Linux 2023, nodeadm writes the kubelet's files and starts it at each boot.

use super::{Profile, generic};
use crate::{facts::Platform, probe::Format};

pub const PROFILE: Profile = Profile {
    platform: Platform::Eks,
    marked: |survey| survey.has("/etc/eks"),
    starters: &["nodeadm-run.service"],
    version: |survey| {
        let file = survey.root.read("/etc/eks/kubelet-version.txt", Format::Unwatched).ok()?;
        file.text().split_whitespace().find_map(|word| word.parse().ok())
    },
    ..generic::PROFILE
};
