//! How long systemd waits for a service, and how long it tries again. Follows its `service.c`.

use super::unit::Unit;
use crate::{model::runtime::unit::seconds, syntax::Origin};

const DEFAULT_TIMEOUT: f64 = 90.0;
const DEFAULT_PAUSE: f64 = 0.1;
const DEFAULT_INTERVAL: f64 = 10.0;
const DEFAULT_BURST: f64 = 5.0;

/// The seconds after which a start fails; `None` if it may take for ever.
pub fn start_timeout(unit: &Unit) -> Option<f64> {
    match unit.last(&["TimeoutStartSec", "TimeoutSec"]) {
        Some(line) if line.value == "infinity" => None,
        Some(line) => Some(seconds(&line.value).unwrap_or(DEFAULT_TIMEOUT)).filter(|it| *it > 0.0),
        None => (unit.service_type() != "oneshot").then_some(DEFAULT_TIMEOUT),
    }
}

/// Where systemd gives up on a service that keeps exiting with an error.
pub struct Limit<'a> {
    pub starts: u32,
    /// The seconds between two of them.
    pub pause: f64,
    pub origin: Option<&'a Origin>,
}

/// `None` if systemd never gives up.
pub fn limit(unit: &Unit) -> Option<Limit<'_>> {
    let origin = |keys| unit.last(keys).map(|line| &line.origin).or(unit.origin.as_ref());
    if !matches!(unit.value("Restart"), Some("always" | "on-failure")) {
        return Some(Limit { starts: 1, pause: 0.0, origin: origin(&["Restart"]) });
    }
    let number = |keys, default| match unit.last(keys) {
        Some(line) if line.value == "infinity" => f64::INFINITY,
        line => line.and_then(|line| seconds(&line.value)).unwrap_or(default),
    };
    let interval = number(&["StartLimitIntervalSec", "StartLimitInterval"], DEFAULT_INTERVAL);
    let burst = number(&["StartLimitBurst"], DEFAULT_BURST);
    let pause = number(&["RestartSec"], DEFAULT_PAUSE);
    let keys = &["StartLimitIntervalSec", "StartLimitInterval", "StartLimitBurst", "Restart"];
    (burst > 0.0 && burst * pause < interval).then(|| Limit {
        starts: burst as u32,
        pause,
        origin: origin(keys),
    })
}
