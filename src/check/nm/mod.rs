//! NetworkManager.

mod dns_search;
mod running;

use super::Check;

pub const CHECKS: &[Check] = &[running::CHECK, dns_search::CHECK];
