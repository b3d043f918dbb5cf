//! What the kubelet itself makes of its command line and config files.

use crate::{
    check::Finding,
    facts::{
        Version,
        kubelet::{Kubelet, Settings},
    },
};

pub fn judge(
    _kubelet: &Kubelet,
    _settings: &Settings,
    _upgrade_to: Option<Version>,
) -> Vec<Finding> {
    Vec::new()
}
