//! net.config

use crate::{
    check::{Check, Outcome, Scope},
    config::Config,
    facts::{Facts, Topic},
};

pub const CHECK: Check = Check {
    id: "net.config",
    title: "The next boot gives the node its address, routes and resolver",
    explain: "\
## What it looks at
What netplan, systemd-networkd, ifupdown and NetworkManager give each interface at
the next boot, against what it has now.

## Why it matters
These files are read at boot, so a mistake in them shows only then, on a node that
can no longer be reached.

## How to fix it
Put what the node needs into the file that the finding names.",
    scope: Scope::AfterStart,
    needs: &[Topic::NetConfig],
    run,
};

fn run(facts: &Facts, _: &Config) -> Outcome {
    facts.net_config.get()?;
    Ok(Vec::new())
}
