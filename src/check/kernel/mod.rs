mod modules;
mod sysctl;

use super::Check;

pub const CHECKS: &[Check] = &[modules::CHECK, sysctl::CHECK];
