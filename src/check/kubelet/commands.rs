//! The commands that a fix gives for the kubelet.

use crate::{check::shell_word, facts::kubelet::Kubelet};

/// `verb` is `start` or `restart`.
pub fn control(kubelet: &Kubelet, verb: &str) -> String {
    match kubelet.container {
        Some(name) => format!("docker {verb} {name}"),
        None => format!("systemctl {verb} {}", shell_word(&kubelet.unit)),
    }
}

pub fn log(kubelet: &Kubelet) -> String {
    match kubelet.container {
        Some(name) => format!("docker logs --tail 50 {name}"),
        None => format!("journalctl -u {} -n 50", shell_word(&kubelet.unit)),
    }
}
