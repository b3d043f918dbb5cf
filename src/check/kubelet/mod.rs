//! The kubelet.

mod args;
mod labels;

use super::Check;

pub const CHECKS: &[Check] = &[args::CHECK, labels::CHECK];
