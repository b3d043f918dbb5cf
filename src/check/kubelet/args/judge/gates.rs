//! Feature gates, whether a flag or a config file sets them.

use super::{spelling::nearest, trial::Trial};
use crate::model::kubelet::catalog::{GATES, Presence};

pub fn judge(trial: &mut Trial) {
    for (name, gate) in trial.gates.clone() {
        let entry = GATES.look_up(&name, trial.minor());
        let remove = format!("Remove {name} from the feature gates.");
        // A lock is lifted only by removing the gate, so the other value stays fatal.
        let locked = entry.below.and_then(|state| state.strip_prefix("locked-"));
        let locked = locked.filter(|_| trial.version.is_some()).map(|state| state == "on");
        if entry.presence.is_absent() && !trial.vendor {
            let has = |it: &&str| GATES.look_up(it, trial.minor()).presence == Presence::Present;
            let meant = || nearest(&name, GATES.names().filter(|_| !trial.is_full()).filter(has));
            let (cause, fix) = match entry.presence {
                Presence::Removed => ("has been removed", remove),
                Presence::NotYet => ("comes with a later version", remove),
                _ => match meant() {
                    Some(meant) => ("is unknown", format!("Write {meant}, if that was meant.")),
                    None => ("is unknown", remove),
                },
            };
            trial.fail(&name, &gate.origin, &format!("the feature gate {name} {cause}"), fix);
        } else if let Some(on) = locked.filter(|on| gate.value.parse() == Ok(!on)) {
            let cause = format!("the feature gate {name} is locked to {on}");
            trial.fail(&name, &gate.origin, &cause, remove);
        } else if name == "DynamicKubeletConfig" && gate.value == "true" && trial.since(24) {
            trial.fail(
                &name,
                &gate.origin,
                &format!("the feature {name} has been removed"),
                remove,
            );
        } else if entry.presence != Presence::Present {
            trial.unjudged.push(name);
        }
    }
}
