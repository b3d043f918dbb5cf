//! The node as a whole.

mod clock;
mod disk;
mod ready;

use super::Check;

pub const CHECKS: &[Check] = &[disk::CHECK, clock::CHECK, ready::CHECK];
