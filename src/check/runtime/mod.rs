mod cgroups;
mod config;
mod service;
mod version;
pub(super) mod wording;

use super::Check;

pub const CHECKS: &[Check] = &[service::CHECK, config::CHECK, cgroups::CHECK, version::CHECK];
