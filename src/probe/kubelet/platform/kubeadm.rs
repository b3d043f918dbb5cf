//! kubeadm: a drop-in builds the command line from two environment files.

use super::{Profile, generic};
use crate::facts::Platform;

/// kubeadm writes it when the node joins.
pub const JOINED: &str = "/var/lib/kubelet/kubeadm-flags.env";
/// The drop-in comes with the package.
const MARKS: [&str; 4] = [
    JOINED,
    "/usr/lib/systemd/system/kubelet.service.d/10-kubeadm.conf",
    "/lib/systemd/system/kubelet.service.d/10-kubeadm.conf",
    "/etc/systemd/system/kubelet.service.d/10-kubeadm.conf",
];

pub const PROFILE: Profile = Profile {
    platform: Platform::Kubeadm,
    marked: |survey| MARKS.iter().any(|path| survey.has(path)),
    ..generic::PROFILE
};
