//! The kubelet.

mod api;
mod args;
mod certificate;
mod cloud_provider;
pub(super) mod commands;
mod labels;
mod node_ip;
mod node_name;
mod pending;
mod running;
mod skew;
mod state;
mod swap;
pub(super) mod symptom;

use super::Check;

pub const CHECKS: &[Check] = &[
    args::CHECK,
    pending::CHECK,
    cloud_provider::CHECK,
    node_name::CHECK,
    node_ip::CHECK,
    labels::CHECK,
    certificate::CHECK,
    swap::CHECK,
    state::CHECK,
    api::CHECK,
    skew::CHECK,
    running::CHECK,
];
