//! The flags and feature gates that a later release of a control plane's program refuses.

use super::{Command, Program};
use crate::{
    model::kubelet::{
        catalog::{CONTROL_PLANE, GATES, Presence},
        go,
    },
    syntax::Located,
};

impl Command {
    /// Each as a name, and a clause that says what became of it. Only names from the tables show.
    pub fn refused_by(&self, minor: u32) -> Vec<Located<(String, String)>> {
        let mut refused = Vec::new();
        for Located { value: (name, value), origin } in self.flags() {
            let key = format!("{}/{}", self.program, name);
            let mut add = |name: String, fate: String| {
                refused.push(Located { value: (name, fate), origin: origin.clone() });
            };
            if CONTROL_PLANE.look_up(&key, Some(minor)).presence == Presence::Removed {
                add(format!("--{name}"), "has been removed".into());
            } else if name == "feature-gates" && self.program != Program::Etcd {
                for (gate, given) in go::pairs("gates", value).unwrap_or_default() {
                    let gate = gate.trim_start_matches("kube:");
                    let entry = GATES.look_up(gate, Some(minor));
                    let fate = match entry.lock().filter(|on| go::boolean(given) == Some(!on)) {
                        _ if entry.presence == Presence::Removed => "has been removed".into(),
                        Some(on) => format!("is locked to {on}"),
                        None => continue,
                    };
                    add(format!("the feature gate {gate}"), fate);
                }
            }
        }
        refused
    }
}
