//! Feature gates, whether a flag or a config file sets them. Follows `featureGate.SetFromMap` in
//! `k8s.io/component-base/featuregate`.

use super::validator::Validator;
use crate::model::kubelet::{
    build::Kind,
    catalog::{GATES, Presence},
};

pub fn validate(validator: &mut Validator) {
    for (name, gate) in validator.gates.clone() {
        let entry = validator.build.look_up(Kind::Gate, &name);
        let (what, remove) =
            (format!("the feature gate {name}"), format!("Remove {name} from the feature gates."));
        let has = |it: &&str| GATES.look_up(it, validator.minor()).below.is_some();
        let respell = || match validator.suggest(&name, GATES.names().filter(has)) {
            Some(meant) => format!("Write {meant}, if that was meant."),
            None => remove.clone(),
        };
        let lock = validator.version.and(entry.lock()).filter(|on| gate.value.parse() == Ok(!on));
        let (cause, fix) = match (entry.presence, lock) {
            (Presence::Removed, _) => (format!("{what} has been removed"), remove),
            (Presence::NotYet, _) => (format!("{what} comes with a later version"), remove),
            (Presence::Never, _) => (format!("{what} is unknown"), respell()),
            (Presence::Unheard, _) => {
                let fix = respell();
                validator.unheard(&name, &gate.origin, &what, fix);
                continue;
            }
            (_, Some(on)) => (format!("{what} is locked to {on}"), remove),
            _ if name == "DynamicKubeletConfig" && gate.value == "true" && validator.since(24) => {
                (format!("the feature {name} has been removed"), remove)
            }
            (Presence::Unsure, _) => {
                validator.result.unjudged.push(name);
                continue;
            }
            (Presence::Present, _) => continue,
        };
        validator.fail(&name, &gate.origin, &cause, fix);
    }
}
