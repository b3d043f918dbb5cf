//! How NetworkManager merges profiles, leases and global settings into one resolver file, as in its
//! `nm-dns-manager.c`.

use std::{collections::HashSet, hash::Hash, net::IpAddr};

use serde::Serialize;

use super::{Device, GlobalDns, IpSettings, NetworkManager, ProfileSettings};
use crate::model::names::normal_domain;

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Lists {
    pub search: Vec<String>,
    pub servers: Vec<IpAddr>,
}

impl NetworkManager {
    /// What it writes for these devices, but for the hostname's domain, which it always adds.
    pub fn merge(
        &self,
        devices: &[(&ProfileSettings, &Device)],
        global: Option<&GlobalDns>,
    ) -> Lists {
        let families = devices.iter().flat_map(|(settings, device)| {
            settings.ip.iter().enumerate().map(|(family, ip)| (ip, offered(ip, family, device)))
        });
        let mut parts: Vec<_> = families
            .filter(|(ip, _)| ip.is_automatic() || ip.method == "manual")
            .map(|(ip, lists)| (if ip.priority == 0 { 100 } else { ip.priority }, lists))
            .collect();
        parts.sort_by_key(|(priority, _)| *priority);
        if let Some(&(first, _)) = parts.first().filter(|(priority, _)| *priority < 0) {
            parts.retain(|(priority, _)| *priority == first);
        }
        let mut parts: Vec<_> = parts.into_iter().map(|(_, lists)| lists).collect();
        if let Some(global) = global {
            if global.replaces_all {
                parts.clear();
            } else if self.is_at_least([1, 54, 1]) {
                parts.iter_mut().for_each(|lists| lists.search.clear());
            }
            if global.replaces_all || self.is_at_least([1, 42, 0]) {
                parts.insert(0, global.lists.clone());
            }
        }
        let entries = parts.iter().flat_map(|lists| &lists.search);
        let mut search = unique(entries.flat_map(|entry| self.domains_in(entry)));
        if self.version.is_some() && !self.is_at_least([1, 14, 6]) {
            search.truncate(6);
        }
        Lists { search, servers: unique(parts.iter().flat_map(|lists| lists.servers.clone())) }
    }

    /// What reaches the resolver file of one entry of `dns-search`. Before 1.56, an entry with a
    /// comma in it gets there whole, and one with a space not at all.
    pub fn domains_in<'a>(&self, entry: &'a str) -> impl Iterator<Item = String> + use<'a> {
        let splits = self.is_at_least([1, 54, 1]);
        let pieces = entry.split(move |c| splits && ", ".contains(c)).map(normal_domain);
        pieces.filter(|d| !d.is_empty() && !d.starts_with('~') && !d.contains([' ', '\t']))
    }
}

fn offered(ip: &IpSettings, family: usize, device: &Device) -> Lists {
    let mut lists = Lists { search: ip.search.clone(), servers: ip.servers.clone() };
    if ip.takes_automatic_dns() {
        let lease = &device.lease;
        lists.search.extend_from_slice(&lease.lists[family].search);
        lists.servers.extend(&lease.lists[family].servers);
        if family == 0 && (lists.search.is_empty() || lease.domains.len() > 1) {
            lists.search.extend_from_slice(&lease.domains);
        }
    }
    lists
}

fn unique<T: Clone + Eq + Hash>(items: impl Iterator<Item = T>) -> Vec<T> {
    let mut seen = HashSet::new();
    items.filter(|item| seen.insert(item.clone())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn searching(domains: &[&str], priority: i32) -> ProfileSettings {
        let mut settings = ProfileSettings::default();
        settings.ip[0].search = domains.iter().map(|domain| domain.to_string()).collect();
        settings.ip[0].priority = priority;
        settings
    }

    fn nm(minor: u32) -> NetworkManager {
        NetworkManager { version: Some([1, minor, 0]), ..NetworkManager::default() }
    }

    #[test]
    fn priority_orders_and_a_negative_one_excludes() {
        let (device, first) = (Device::default(), searching(&["A.", "~route", "x y", "b"], 0));
        let with = |priority| {
            let second = searching(&["c", "a"], priority);
            nm(42).merge(&[(&first, &device), (&second, &device)], None).search
        };
        assert_eq!(with(0), ["a", "b", "c"]);
        assert_eq!(with(50), ["c", "a", "b"]);
        assert_eq!(with(-1), ["c", "a"]);
    }

    #[test]
    fn a_leases_domain_name_is_only_a_fallback() {
        let mut device = Device::default();
        device.lease.domains = vec!["fifteen".into()];
        let merged = |settings| nm(42).merge(&[(&settings, &device)], None).search;
        assert_eq!(merged(searching(&[], 0)), ["fifteen"]);
        assert_eq!(merged(searching(&["a"], 0)), ["a"]);
    }

    #[test]
    fn global_searches_depend_on_the_version() {
        let lists = Lists { search: vec!["g".into()], servers: Vec::new() };
        let global = GlobalDns { lists, replaces_all: false };
        let devices = [(&searching(&["a"], 0), &Device::default())];
        assert_eq!(nm(40).merge(&devices, Some(&global)).search, ["a"]);
        assert_eq!(nm(42).merge(&devices, Some(&global)).search, ["g", "a"]);
        assert_eq!(nm(56).merge(&devices, Some(&global)).search, ["g"]);
    }
}
