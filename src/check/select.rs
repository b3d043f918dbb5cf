//! Which checks run, and so which probes.

use std::collections::BTreeSet;

use crate::{
    config::Config,
    facts::{Gap, Topic},
};

/// A selector is a check's ID, or its first part.
pub fn selects(selector: &str, id: &str) -> bool {
    id.strip_prefix(selector).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

pub fn admit(id: &str, config: &Config) -> Result<(), Gap> {
    if config.skip.iter().any(|selector| selects(selector, id)) {
        Err(Gap::skip("left out by `skip`"))
    } else if config.only.is_empty() || config.only.iter().any(|selector| selects(selector, id)) {
        Ok(())
    } else {
        Err(Gap::skip("left out by `only`"))
    }
}

/// What the selected checks need to know.
pub fn topics(config: &Config) -> BTreeSet<Topic> {
    let ours = super::all().filter(|check| admit(check.id, config).is_ok()).flat_map(|c| c.needs);
    let rules = config.expect.iter().filter(|rule| admit(&rule.id(), config).is_ok());
    let conditions = config.cluster.conditions.then_some(&Topic::Cluster);
    let needed = ours.chain(rules.flat_map(super::expect::needs)).chain(conditions);
    needed.flat_map(|topic| topic.inputs().iter().chain([topic])).copied().collect()
}

/// Refuses a selector that names no check: a typo would otherwise silence nothing, or everything.
pub fn validate(config: &Config) -> Result<(), String> {
    let ours = super::all().map(|check| check.id.to_owned());
    let ids: Vec<_> = ours.chain(config.expect.iter().map(|rule| rule.id())).collect();
    let selectors = (config.only.iter().map(|selector| ("only", selector)))
        .chain(config.skip.iter().map(|selector| ("skip", selector)))
        .chain(config.severity.keys().map(|selector| ("severity", selector)))
        .chain(config.waive.iter().map(|waiver| ("waive", &waiver.check)));
    for (key, selector) in selectors {
        let skips_all_rules = key == "skip" && selector == "expect";
        if !skips_all_rules && !ids.iter().any(|id| selects(selector, id)) {
            return Err(format!("{key}: no check is named `{selector}`; see `nodevet explain`"));
        }
    }
    Ok(())
}
