//! The control plane's addresses, and whether the host has and keeps them.

mod used;

use std::net::IpAddr;

use super::{host::interfaces, net_config};
use crate::{
    facts::{
        Facts,
        addresses::{Address, Addresses},
    },
    model::{Gap, net::Source},
    root::Root,
    syntax::Located,
};

pub fn read(root: &Root, known: &Facts) -> Result<Addresses, Gap> {
    known.installation.get()?.kubelet_unit()?;
    let (mut uses, unseen) = used::all(root, known)?;
    if uses.is_empty() {
        let none = Gap::skip("no API server or etcd is bound to an address of this host");
        return Err(unseen.into_iter().next().unwrap_or(none));
    }
    uses.sort_by_key(|one| (one.address.value, !one.is_bound));
    uses.dedup_by_key(|one| one.address.value);
    let unread = |_| Gap::blocked("net.config", "the network config could not be read");
    let source = |address| {
        let config = known.net_config.if_any().map_err(unread)?;
        Ok(config.map_or(Source::Other, |config| config.forecast.source(address)))
    };
    let address = |used::Use { address: Located { value, origin }, program, is_bound }| Address {
        address: value,
        program,
        origin,
        is_bound,
        on_host: on_host(root, known, value).into(),
        source: source(value).into(),
    };
    let used = uses.into_iter().map(address).collect();
    Ok(Addresses { used, in_cloud: net_config::is_cloud(root, known), unseen })
}

fn on_host(root: &Root, known: &Facts, address: IpAddr) -> Result<bool, Gap> {
    if let Some(own) = known.host.get()?.addresses.if_any()? {
        return Ok(own.contains(&address));
    }
    let own = interfaces::local_ipv4(root);
    if own.is_empty() || address.is_ipv6() {
        return Err(Gap::skip("this copy does not show the host's addresses"));
    }
    Ok(own.contains(&address))
}
