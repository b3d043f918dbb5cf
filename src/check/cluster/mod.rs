//! The node against its cluster.

mod group;
mod registered;
mod roles;
mod runtime;
mod selectors;

use super::Check;

pub const CHECKS: &[Check] =
    &[registered::CHECK, roles::CHECK, group::CHECK, runtime::CHECK, selectors::CHECK];

const ROLE_PREFIX: &str = "node-role.kubernetes.io/";
