//! Nameservers and search domains, from whichever source.

use std::net::IpAddr;

use crate::{
    model::{
        Gap,
        names::{is_domain, normal_domain},
        net::{Link, nameserver},
    },
    probe::host,
    root::{Root, Watch},
    syntax::{Located, resolv_conf},
};

/// A list is `None` if a part of it was not seen.
#[derive(Clone)]
pub struct Lists {
    pub servers: Option<Vec<Located<IpAddr>>>,
    pub search: Option<Vec<Located<String>>>,
}

impl Lists {
    pub const EMPTY: Self = Self { servers: Some(Vec::new()), search: Some(Vec::new()) };
    pub const UNSEEN: Self = Self { servers: None, search: None };

    /// Leaves out words that are no address, and domains that only route queries.
    pub fn of_words(
        servers: Option<Vec<Located<String>>>,
        search: Option<Vec<Located<String>>>,
    ) -> Self {
        let server = |Located { value, origin }: Located<String>| {
            Some(Located { value: nameserver(&value)?, origin })
        };
        let domain = |Located { value, origin }: Located<String>| {
            let value = normal_domain(&value);
            (!value.starts_with('~') && is_domain(&value)).then_some(Located { value, origin })
        };
        Self {
            servers: servers.map(|all| all.into_iter().filter_map(server).collect()),
            search: search.map(|all| all.into_iter().filter_map(domain).collect()),
        }
    }

    /// A file in the form of `resolv.conf`.
    pub fn of_file(root: &Root, path: &str, watch: impl Into<Watch>) -> Result<Self, Gap> {
        let Some(file) = root.read_optional(path, watch)? else { return Ok(Self::EMPTY) };
        let text = file.text();
        let parsed = resolv_conf::parse(&text);
        let origin = file.origin(parsed.search.as_ref().map_or(1, |(line, _)| *line));
        let domain = |value| Located { value, origin: origin.clone() };
        let search = host::search_list(&parsed).into_iter().map(domain).collect();
        let servers = host::nameservers(&file, &parsed)
            .map(|server| Located { value: server.address, origin: server.origin });
        Ok(Self { servers: Some(servers.collect()), ..Self::of_words(None, Some(search)) })
    }

    /// What a link's config spells out, and what it takes of a lease.
    pub fn of_link(Link { dns, .. }: &Link, lease: Self) -> Self {
        let search = Some(dns.search.clone());
        let own = Self { servers: Some(dns.servers.clone()), ..Self::of_words(None, search) };
        own.and(Self {
            servers: if dns.servers_from_dhcp { lease.servers } else { Some(Vec::new()) },
            search: if dns.search_from_dhcp { lease.search } else { Some(Vec::new()) },
        })
    }

    pub fn and(self, other: Self) -> Self {
        Self {
            servers: self.servers.zip(other.servers).map(|(own, more)| [own, more].concat()),
            search: self.search.zip(other.search).map(|(own, more)| [own, more].concat()),
        }
    }
}

pub fn values<T>(list: Option<Vec<Located<T>>>) -> Vec<T> {
    list.into_iter().flatten().map(|own| own.value).collect()
}
