//! The finding for a fault of the runtime, and when it bites.

use crate::{
    check::{Cause, Finding, Status},
    facts::{Facts, When, cri::Cri, runtime_config::RuntimeConfig},
    model::runtime::{Effect, Fault},
};

const MAX_FINDINGS: usize = 20;

/// For what follows from settings that the runtime has lost.
pub const LOST_SETTINGS: &[Cause] = &[Cause {
    check: "runtime.config",
    least: Status::Warn,
    events: &[When::Now, When::Restart],
    why: "the runtime goes without its settings",
}];

/// When a fault in the runtime's files bites. Reads `Cri`.
pub fn bites(facts: &Facts, config: &RuntimeConfig, effect: Effect) -> When {
    let is_in_force = match effect {
        Effect::NoPodsAfterBoot => return When::Reboot,
        Effect::Exits | Effect::NoCri => facts.cri.known().is_some_and(Cri::is_down),
        _ => facts.live && !config.changed,
    };
    if is_in_force { When::Now } else { When::Restart }
}

pub fn finding(fault: &Fault, name: &str, when: When) -> Finding {
    let problem = &fault.problem;
    let message = match (fault.effect, when) {
        (Effect::Exits, When::Now) => format!("{name} cannot start: {problem}"),
        (Effect::Exits, _) => format!("{name} will not start again: {problem}"),
        (Effect::NoCri, When::Now) => format!("{name} does not serve the kubelet: {problem}"),
        (Effect::NoCri, _) => {
            format!("after its next start, {name} will not serve the kubelet: {problem}")
        }
        (Effect::NoPods, When::Now) => format!("{name} cannot start a working pod: {problem}"),
        (Effect::NoPods | Effect::NoPodsAfterBoot, _) => {
            format!("after its next start, {name} cannot start a working pod: {problem}")
        }
        (Effect::Ignored | Effect::Defaults | Effect::Risk, _) => format!("{name}: {problem}"),
    };
    let status = if fault.effect.is_fatal() { Status::Fail } else { Status::Warn };
    Finding::new(fault.effect.into(), status, when, message, &fault.fix).at(&fault.origin)
}

/// The faults that cost the most, since the others show only once those are mended.
pub fn worst(faults: &[Fault]) -> impl Iterator<Item = &Fault> {
    let worst = faults.iter().map(|fault| fault.effect).min().filter(|effect| effect.is_fatal());
    faults
        .iter()
        .filter(move |fault| worst.is_none_or(|worst| fault.effect == worst))
        .take(MAX_FINDINGS)
}
