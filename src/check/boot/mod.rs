mod kernel;
mod mounts;
mod units;

use super::Check;

pub const CHECKS: &[Check] = &[units::CHECK, mounts::CHECK, kernel::CHECK];
