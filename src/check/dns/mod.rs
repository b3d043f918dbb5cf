//! Name resolution.

mod address;
mod fqdn;
mod nameservers;
mod next_boot;
mod resolv_conf;
mod reverse;
mod search;
mod short_name;

use std::fmt::Display;

pub use next_boot::without_dns;

use super::{Check, Status};
use crate::{
    config::Config,
    facts::{
        Facts,
        dns::{Dns, Health},
    },
    model::Gap,
};

pub const CHECKS: &[Check] = &[
    fqdn::CHECK,
    address::CHECK,
    reverse::CHECK,
    nameservers::CHECK,
    resolv_conf::CHECK,
    search::CHECK,
];

/// Whether the node works only if its name resolves.
pub fn must_resolve(facts: &Facts, config: &Config) -> Result<bool, Gap> {
    Ok(config.dns.require_fqdn || facts.platform()?.network.name_must_resolve)
}

/// Of a fault in how the node's name resolves.
fn severity(must_resolve: bool) -> Status {
    if must_resolve { Status::Fail } else { Status::Warn }
}

/// For a check that has nothing to go on unless some nameserver answers.
fn need_answers(dns: &Dns) -> Result<(), Gap> {
    dns.servers.get()?;
    if dns.real_servers().any(|server| server.health == Health::Answers) {
        return Ok(());
    }
    Err(Gap::blocked("dns.nameservers", "no nameserver answers"))
}

/// The first few items, for a message.
pub fn listed(items: impl IntoIterator<Item = impl Display>) -> String {
    const SHOWN: usize = 8;
    let mut items = items.into_iter();
    let shown: Vec<_> = items.by_ref().take(SHOWN).map(|item| item.to_string()).collect();
    shown.join(", ") + if items.next().is_some() { " and more" } else { "" }
}

#[cfg(test)]
mod tests;
