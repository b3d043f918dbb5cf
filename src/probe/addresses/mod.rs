//! The control plane's addresses, and whether the host has and keeps them.

mod cloud;
mod sources;
mod used;

use std::net::IpAddr;

use super::procfs;
use crate::{
    facts::{
        Facts,
        addresses::{Address, Addresses},
    },
    model::Gap,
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
    let sources = sources::Sources::read(root);
    let address = |used::Use { address: Located { value, origin }, program, is_bound }| Address {
        address: value,
        program,
        origin,
        is_bound,
        on_host: on_host(root, known, value).into(),
        source: sources.of(value).into(),
    };
    let used = uses.into_iter().map(address).collect();
    Ok(Addresses { used, in_cloud: cloud::is_cloud(root, known), unseen })
}

fn on_host(root: &Root, known: &Facts, address: IpAddr) -> Result<bool, Gap> {
    if let Some(own) = known.host.get()?.addresses.if_any()? {
        return Ok(own.contains(&address));
    }
    // A copy of `/proc` shows the IPv4 ones, each on the line before its route.
    let trie = procfs::text(root, "/proc/net/fib_trie").unwrap_or_default();
    let (mut own, mut last) = (Vec::<IpAddr>::new(), None::<IpAddr>);
    for line in trie.lines().map(str::trim) {
        if let Some(leaf) = line.strip_prefix("|-- ") {
            last = leaf.parse().ok();
        } else if line == "/32 host LOCAL" {
            own.extend(last);
        }
    }
    if own.is_empty() || address.is_ipv6() {
        return Err(Gap::skip("this copy does not show the host's addresses"));
    }
    Ok(own.contains(&address))
}
