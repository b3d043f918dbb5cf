//! The inventory's checks: one file each, with its explanation.

mod cloud_config;
mod cloud_provider;
mod hostname;
mod node_group;
mod removed;
mod runtime;
mod selectors;
mod variables;

use super::Inventory;
use crate::{check::Check, model::Gap};

pub const CHECKS: &[Check<Inventory>] = &[
    hostname::CHECK,
    node_group::CHECK,
    runtime::CHECK,
    selectors::CHECK,
    cloud_provider::CHECK,
    variables::CHECK,
];

fn needs_nodes(inventory: &Inventory) -> Result<(), Gap> {
    inventory.nodes().next().map(drop).ok_or_else(|| Gap::skip("the group `nodes` has no host"))
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_check_is_explained() {
        for check in super::CHECKS {
            for heading in ["## What it looks at", "## Why it matters", "## How to fix it"] {
                assert!(check.explain.contains(heading), "{} lacks {heading}", check.id);
            }
        }
    }
}
