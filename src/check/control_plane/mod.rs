//! The static pods, and what the control plane needs of its host.

mod address;
mod certificates;
mod manifests;

use super::Check;
use crate::{
    facts::{Facts, When},
    model::static_pod::Program,
};

pub const CHECKS: &[Check] = &[certificates::CHECK, manifests::CHECK, address::CHECK];

/// When a fault bites that keeps a static pod's program from starting. A restart of the kubelet
/// leaves its containers running.
fn bites(facts: &Facts, program: Option<Program>) -> When {
    let stopped = facts.static_pods.known().map_or(&[][..], |pods| &pods.stopped);
    if program.is_some_and(|program| stopped.contains(&program)) { When::Now } else { When::Reboot }
}
