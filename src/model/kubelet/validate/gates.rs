//! Feature gates, whether a flag or a config file sets them. Follows `featureGate.SetFromMap` in
//! `k8s.io/component-base/featuregate`.

use super::validator::Validator;
use crate::model::kubelet::catalog::{GATES, Presence};

pub fn validate(validator: &mut Validator) {
    for (name, gate) in validator.gates.clone() {
        let entry = GATES.look_up(&name, validator.minor());
        let remove = format!("Remove {name} from the feature gates.");
        // A lock is lifted only by removing the gate, so the other value stays fatal.
        let locked = entry.below.and_then(|state| state.strip_prefix("locked-"));
        let locked = validator.version.and(locked).map(|state| state == "on");
        if entry.presence.is_absent() && !validator.vendor {
            let has =
                |it: &&str| GATES.look_up(it, validator.minor()).presence == Presence::Present;
            let meant = || validator.suggest(&name, GATES.names().filter(has));
            let (cause, fix) = match entry.presence {
                Presence::Removed => ("has been removed", remove),
                Presence::NotYet => ("comes with a later version", remove),
                _ => match meant() {
                    Some(meant) => ("is unknown", format!("Write {meant}, if that was meant.")),
                    None => ("is unknown", remove),
                },
            };
            validator.fail(&name, &gate.origin, &format!("the feature gate {name} {cause}"), fix);
        } else if let Some(on) = locked.filter(|on| gate.value.parse() == Ok(!on)) {
            let cause = format!("the feature gate {name} is locked to {on}");
            validator.fail(&name, &gate.origin, &cause, remove);
        } else if name == "DynamicKubeletConfig" && gate.value == "true" && validator.since(24) {
            validator.fail(
                &name,
                &gate.origin,
                &format!("the feature {name} has been removed"),
                remove,
            );
        } else if entry.presence != Presence::Present {
            validator.result.unjudged.push(name);
        }
    }
}
