//! Which checks run, and so which probes.

use std::collections::BTreeSet;

use anyhow::{Result, bail};

use super::{Scope, expect};
use crate::{
    config::Config,
    facts::{Source, Topic},
};

/// A selector is a check's ID, or its first part.
pub fn selects(selector: &str, id: &str) -> bool {
    id.strip_prefix(selector).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Selection {
    Selected,
    NotInOnly,
    Skipped,
}

impl Selection {
    pub fn of(id: &str, config: &Config) -> Self {
        if config.skip.iter().any(|selector| selects(selector, id)) {
            Self::Skipped
        } else if config.only.is_empty() || config.only.iter().any(|selector| selects(selector, id))
        {
            Self::Selected
        } else {
            Self::NotInOnly
        }
    }

    pub fn why_left_out(self) -> Option<&'static str> {
        match self {
            Self::Selected => None,
            Self::NotInOnly => Some("left out by `only`"),
            Self::Skipped => Some("left out by `skip`"),
        }
    }
}

/// Whether the checks of the start must run, selected or not.
pub fn needs_start(config: &Config) -> bool {
    let mut after = super::all().filter(|check| check.scope == Scope::AfterStart);
    after.any(|check| Selection::of(check.id, config) == Selection::Selected)
}

/// What the checks that will run need to know.
pub fn topics(config: &Config) -> BTreeSet<Topic> {
    let (mut needed, with_start) = (Vec::new(), needs_start(config));
    for check in super::all() {
        let runs_anyway = with_start && check.scope == Scope::Start;
        match Selection::of(check.id, config) {
            Selection::Selected => needed.extend(check.needs),
            Selection::NotInOnly if runs_anyway => needed.extend(check.needs),
            // `skip` is how an operator keeps nodevet off a service.
            Selection::Skipped if runs_anyway => {
                needed.extend(check.needs.iter().filter(|topic| topic.source() != Source::Network))
            }
            Selection::NotInOnly | Selection::Skipped => {}
        }
    }
    for rule in &config.expect {
        if Selection::of(&rule.id(), config) == Selection::Selected {
            needed.extend(expect::needs(rule));
        }
    }
    needed.extend(config.cluster.conditions.then_some(Topic::Cluster));
    // Every report names its platform.
    Topic::with_inputs(needed.into_iter().chain([Topic::Platform]))
}

/// Refuses a selector that names no check: a typo would otherwise silence nothing, or everything.
pub fn validate(config: &Config) -> Result<()> {
    let ours = super::all().map(|check| check.id.to_owned());
    let ids: Vec<_> = ours.chain(config.expect.iter().map(|rule| rule.id())).collect();
    let selectors = (config.only.iter().map(|selector| ("only", selector)))
        .chain(config.skip.iter().map(|selector| ("skip", selector)))
        .chain(config.severity.keys().map(|selector| ("severity", selector)))
        .chain(config.waive.iter().map(|waiver| ("waive", &waiver.check)));
    for (key, selector) in selectors {
        let skips_all_rules = key == "skip" && selector == "expect";
        if !skips_all_rules && !ids.iter().any(|id| selects(selector, id)) {
            bail!("{key}: no check is named `{selector}`; see `nodevet explain`");
        }
    }
    Ok(())
}
