//! Name resolution.

mod resolv_conf;

use super::Check;

pub const CHECKS: &[Check] = &[resolv_conf::CHECK];
