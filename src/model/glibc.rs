//! glibc's resolver settings, as in its `resolv/res_init.c`.

use std::net::IpAddr;

use serde::Serialize;

use super::names::{domain_of, normal_domain};
use crate::syntax::Origin;

pub const RESOLV_CONF: &str = "/etc/resolv.conf";
/// The bytes in which glibc before 2.26 keeps the search list, with one after each domain.
pub const OLD_SEARCH_LENGTH: usize = 256;

/// Whether this is the stub of systemd-resolved.
pub fn is_resolved(server: IpAddr) -> bool {
    [53, 54].map(|last| IpAddr::from([127, 0, 0, last])).contains(&server)
}

/// `/etc/resolv.conf`, as glibc reads it.
#[derive(Clone, Debug, Default, Serialize)]
pub struct ResolverFile {
    /// Where it leads, if it is a link.
    pub target: Option<String>,
    /// The service that writes the target, if the next boot does not start it.
    pub disabled_writer: Option<String>,
    /// Why glibc cannot read it, and so takes it as empty.
    pub unusable: Option<String>,
    /// Those that glibc asks.
    pub nameservers: Vec<Nameserver>,
    /// In the form of `normal_domain`.
    pub search: Vec<String>,
    pub search_line: Option<u32>,
    /// glibc passes over the domains after this many, and then keeps only `OLD_SEARCH_LENGTH`.
    pub search_limit: Option<usize>,
    pub ndots: usize,
    /// `options use-vc`
    pub uses_tcp: bool,
    pub ignored: Vec<IgnoredLine>,
}

#[derive(Clone, Debug, Serialize)]
pub struct IgnoredLine {
    pub line: u32,
    pub is_nameserver: bool,
    pub cause: &'static str,
}

#[derive(Clone, Debug, Serialize)]
pub struct Nameserver {
    pub address: IpAddr,
    /// The interface of a link-local address.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub zone: Option<String>,
    pub origin: Origin,
}

impl ResolverFile {
    pub fn search_origin(&self) -> Origin {
        Origin { path: RESOLV_CONF.into(), line: self.search_line }
    }

    /// The domains that glibc tries on a host of this name.
    pub fn search_list(&self, hostname: Option<&str>) -> Vec<String> {
        if self.search_line.is_none() {
            return hostname.and_then(domain_of).map(normal_domain).into_iter().collect();
        }
        let Some(limit) = self.search_limit else { return self.search.clone() };
        let mut length = 0;
        let fits = |domain: &&String| {
            length += domain.len() + 1;
            length <= OLD_SEARCH_LENGTH
        };
        self.search.iter().take(limit).take_while(fits).cloned().collect()
    }
}
