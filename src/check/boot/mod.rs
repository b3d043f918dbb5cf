mod kernel;

use super::Check;

pub const CHECKS: &[Check] = &[kernel::CHECK];
