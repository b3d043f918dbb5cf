//! What systemd-resolved, resolvconf or dhclient will make of the resolver at the next boot.

use super::{listed, must_resolve};
use crate::{
    check::{Finding, Status},
    config::Config,
    facts::{Facts, When, boot_resolver::BootResolver},
    model::{Gap, names::normal_domain, net::Trouble},
};

/// Without DNS a node pulls no image, and may not find its API server.
pub fn without_dns(
    facts: &Facts,
    config: &Config,
    resolver: &BootResolver,
    trouble: Trouble,
) -> Result<Finding, Gap> {
    let (status, effect) = match &resolver.server_name {
        Some(name) => (Status::Fail, format!("cannot look up its API server, {name},")),
        None if must_resolve(facts, config)? => (Status::Fail, "cannot look up its name".into()),
        None => (Status::Warn, "cannot look up a registry, or any other name,".into()),
    };
    let Trouble { problem, fix, origin } =
        trouble.so(&format!("the node {effect} after the next boot"));
    Ok(Finding { origin, ..Finding::new("no-resolver", status, When::Reboot, problem, fix) })
}

pub fn nameservers(facts: &Facts, config: &Config) -> Result<Option<Finding>, Gap> {
    let Some(resolver) = facts.boot_resolver.known() else { return Ok(None) };
    if let Some(trouble) = resolver.dead_end.clone() {
        return without_dns(facts, config, resolver, trouble).map(Some);
    }
    let BootResolver { writer, servers, .. } = resolver;
    let lost = listed(servers.lost());
    let Some(next) = servers.next.as_ref().filter(|_| !lost.is_empty()) else { return Ok(None) };
    let fix = format!("Put {lost} into the network config, unless the change is meant.");
    let Some(first) = servers.gained().next().or(next.first()) else {
        let problem = format!("no file gives {writer} a nameserver in place of {lost}");
        let trouble = Trouble { problem, fix, origin: resolver.origin.clone() };
        return without_dns(facts, config, resolver, trouble).map(Some);
    };
    let left = listed(next.iter().map(|own| own.value));
    let message = format!("at the next boot {writer} drops nameserver {lost}, and lists {left}");
    Ok(Some(Finding::warn("dropped-nameserver", When::Reboot, message, fix).at(&first.origin)))
}

pub fn search(facts: &Facts, config: &Config) -> Result<Option<Finding>, Gap> {
    let Some(resolver) = facts.boot_resolver.known() else { return Ok(None) };
    let BootResolver { writer, search, .. } = resolver;
    let (lost, gained) = (search.lost(), Vec::from_iter(search.gained()));
    let origin = gained.first().map(|own| own.origin.clone()).or(resolver.origin.clone());
    if lost.is_empty() {
        let gained = listed(gained.iter().map(|own| &own.value));
        let is_news = !gained.is_empty() && !resolver.servers.now.is_empty();
        return Ok(is_news.then(|| Finding::note(format!("the next boot also searches {gained}"))));
    }
    let is_short = facts.node_name().is_some_and(|name| !name.contains('.'));
    let is_bare = search.next.as_ref().is_some_and(Vec::is_empty);
    let is_expected = |domain: &&String| {
        config.dns.expected_search.iter().any(|own| normal_domain(own) == **domain)
    };
    let is_needed =
        lost.iter().any(is_expected) || is_short && is_bare && must_resolve(facts, config)?;
    let status = if is_needed { Status::Fail } else { Status::Warn };
    let lost = listed(lost);
    let message = format!("at the next boot {writer} drops {lost} from the search list");
    let fix = format!("Put {lost} into the network config, unless the change is meant.");
    Ok(Some(Finding {
        origin,
        ..Finding::new("dropped-domain", status, When::Reboot, message, fix)
    }))
}
