//! The host's addresses, and the interface with the default route.

use std::net::IpAddr;

use crate::{
    facts::host::Interface,
    model::Gap,
    probe::procfs,
    root::{Root, Watch},
};

pub fn read(root: &Root) -> (Result<Vec<IpAddr>, Gap>, Option<Interface>) {
    let all = match addresses(root) {
        Ok(all) => all,
        Err(gap) => return (Err(gap), None),
    };
    let main = default_route(root).map(|name| {
        let own = all.iter().filter(|(interface, _)| *interface == name).map(|(_, ip)| *ip);
        let is_link_local =
            |ip: &IpAddr| matches!(ip, IpAddr::V6(ip) if ip.is_unicast_link_local());
        let mut addresses: Vec<_> = own.filter(|ip| !is_link_local(ip)).collect();
        addresses.sort_by_key(IpAddr::is_ipv6);
        Interface { name, addresses }
    });
    (Ok(all.into_iter().map(|(_, address)| address).collect()), main)
}

/// Each with its interface's name.
pub fn addresses(root: &Root) -> Result<Vec<(String, IpAddr)>, Gap> {
    if root.is_live() { root.addresses() } else { recorded(root) }
}

/// What a copy of `/proc` shows, where each address is on the line before its route.
pub fn local_ipv4(root: &Root) -> Vec<IpAddr> {
    let trie = procfs::text(root, "/proc/net/fib_trie").unwrap_or_default();
    let (mut own, mut last) = (Vec::new(), None::<IpAddr>);
    for line in trie.lines().map(str::trim) {
        if let Some(leaf) = line.strip_prefix("|-- ") {
            last = leaf.parse().ok();
        } else if line == "/32 host LOCAL" {
            own.extend(last);
        }
    }
    own.sort_unstable();
    own.dedup();
    own
}

/// From a sosreport's `ip -o addr`.
fn recorded(root: &Root) -> Result<Vec<(String, IpAddr)>, Gap> {
    let file = root.read_optional("/sos_commands/networking/ip_-o_addr", Watch::No)?;
    let file = file.ok_or_else(Gap::live_only)?;
    let entry = |line: &str| {
        let mut words = line.split_ascii_whitespace();
        Some((words.nth(1)?.to_owned(), words.nth(1)?.split('/').next()?.parse().ok()?))
    };
    let all: Vec<_> = file.text().lines().filter_map(entry).collect();
    if all.is_empty() { Err(Gap::live_only()) } else { Ok(all) }
}

pub fn default_route(root: &Root) -> Option<String> {
    // The columns of the interface, the prefix's length or mask, and the metric; the metric's base.
    let best = |path, [name, length, metric]: [usize; 3], radix| {
        let file = root.read(path, Watch::No).ok()?;
        let route = |line: &str| {
            let words: Vec<_> = line.split_ascii_whitespace().collect();
            let (name, length) = (*words.get(name)?, words.get(length)?);
            let is_default =
                length.bytes().all(|digit| digit == b'0') && !["lo", "*"].contains(&name);
            is_default
                .then_some((u32::from_str_radix(words.get(metric)?, radix).ok()?, name.to_owned()))
        };
        file.text().lines().filter_map(route).min().map(|(_, name)| name)
    };
    best("/proc/net/route", [0, 7, 6], 10).or_else(|| best("/proc/net/ipv6_route", [9, 1, 5], 16))
}
