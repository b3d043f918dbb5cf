//! Works out who writes the resolver's lists at the next boot, and from what.

mod dhclient;
mod lists;
mod resolvconf;
mod resolved;
mod stub;

use std::net::{IpAddr, Ipv4Addr};

use lists::Lists;

use super::dns;
use crate::{
    facts::{
        Facts,
        boot_resolver::{BootResolver, Change},
        boot_scripts::Command,
    },
    model::{
        Gap,
        glibc::{RESOLV_CONF, is_resolved},
        net::Stack,
    },
    root::{Root, Watch},
};

/// tailscaled writes the file again after each boot.
const TAILSCALE: Ipv4Addr = Ipv4Addr::new(100, 100, 100, 100);
/// These only hand on what a stanza of ifupdown says.
const PACKAGED: [&str; 3] = ["/resolvconf.service", "/if-up.d/000resolvconf", "/if-up.d/resolved"];

pub fn read(root: &Root, known: &Facts) -> Result<BootResolver, Gap> {
    let (config, file) = (known.net_config.get()?, known.host.get()?.resolver.get()?);
    if config.is_cut_off {
        return Err(Gap::skip("the next boot leaves the node without its network"));
    }
    let links = &config.links[..];
    let target = file.target.as_deref().unwrap_or(RESOLV_CONF);
    let asks_stub = file.nameservers.iter().any(|server| is_resolved(server.address));
    let (writer, output, next) = if target.starts_with(resolved::RUN) || asks_stub {
        ("systemd-resolved", resolved::OUTPUT, resolved::next(root, links)?)
    } else if target == resolvconf::OUTPUT {
        ("resolvconf", RESOLV_CONF, resolvconf::next(root, links)?)
    } else if let Some(lists) = dhclient::rewrites(root, links)? {
        ("dhclient", RESOLV_CONF, lists)
    } else {
        ("the admin", RESOLV_CONF, Lists::of_file(root, RESOLV_CONF, Watch::No)?)
    };

    let mut now = Lists::of_file(root, output, Watch::No)?;
    // Router advertisements bring IPv6 nameservers, and leave no record of that.
    if links.iter().any(|link| link.addressing.autoconf) {
        now.servers.iter_mut().for_each(|all| all.retain(|own| own.value.is_ipv4()));
    }
    let is_decided = !links.is_empty()
        && links.iter().all(|link| link.stack != Stack::NetworkManager)
        && !file.nameservers.iter().any(|server| server.address == TAILSCALE)
        && config.forecast.uplinks().all(|own| config.forecast.decides(own))
        && !known.boot_scripts.known().is_some_and(|it| it.commands.iter().any(sets_resolver));
    let next = if is_decided { next } else { Lists::UNSEEN };
    Ok(BootResolver {
        writer,
        output,
        origin: links.first().map(|link| link.origin.clone()),
        dead_end: stub::dead_end(root, file, &next)?,
        servers: Change { now: lists::values(now.servers), next: next.servers },
        search: Change { now: lists::values(now.search), next: next.search },
        server_name: server_name(root, known)?,
    })
}

fn sets_resolver(command: &Command) -> bool {
    let is_stock = PACKAGED.iter().any(|end| command.origin.path.ends_with(end));
    let is_tool = ["resolvectl", "systemd-resolve", "resolvconf"].contains(&command.program());
    !is_stock && (is_tool || command.names(RESOLV_CONF))
}

fn server_name(root: &Root, known: &Facts) -> Result<Option<String>, Gap> {
    let client = known.kubelet.known().and_then(|kubelet| kubelet.client.known());
    let Some(client) = client else { return Ok(None) };
    let name = &client.first_hop().value.host;
    let is_local = name.parse::<IpAddr>().is_ok()
        || name == "localhost"
        || known.host.get()?.name() == Some(name)
        || !dns::hosts(root, name)?.is_empty();
    Ok((!is_local).then(|| name.clone()))
}
