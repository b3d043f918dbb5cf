mod cni;
mod config;
mod proxy;

use super::Check;

pub const CHECKS: &[Check] = &[cni::CHECK, proxy::CHECK, config::CHECK];
