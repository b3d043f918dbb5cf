mod cni;
mod config;
mod firewall;
mod proxy;

use super::Check;

pub const CHECKS: &[Check] = &[cni::CHECK, proxy::CHECK, config::CHECK, firewall::CHECK];
