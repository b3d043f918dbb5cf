//! The node against its cluster.

mod group;
mod registered;
mod roles;
mod runtime;
mod selectors;

use super::{Cause, Check, Status};
use crate::facts::When;

pub const CHECKS: &[Check] =
    &[registered::CHECK, roles::CHECK, group::CHECK, runtime::CHECK, selectors::CHECK];

const REFUSED_LABELS: &[Cause] = &[Cause {
    check: "kubelet.labels",
    least: Status::Fail,
    events: When::TODAY,
    why: "the kubelet refuses its labels",
}];
const ROLE_PREFIX: &str = "node-role.kubernetes.io/";
