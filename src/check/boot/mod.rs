mod kernel;
mod units;

use super::Check;

pub const CHECKS: &[Check] = &[units::CHECK, kernel::CHECK];
