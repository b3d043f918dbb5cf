//! The host's name, now and after the next boot.

mod persistent;
mod valid;

use super::{Check, shell_word};
use crate::{facts::Facts, model::names::is_placeholder};

pub const CHECKS: &[Check] = &[valid::CHECK, persistent::CHECK];

/// The command that gives the host this name, now and for good.
fn set_hostname(name: &str) -> String {
    format!("`hostnamectl set-hostname {}`", shell_word(name))
}

/// The name in the client certificate; with none, the one that the kubelet started under.
fn joined_name(facts: &Facts) -> Option<&str> {
    let kubelet = facts.kubelet.known()?;
    let certified = kubelet.certified_name.known().and_then(Option::as_deref);
    certified.or_else(|| kubelet.process()?.node_name.as_deref()).filter(|n| !is_placeholder(n))
}
