//! The interfaces, addresses and routes of today.

use std::{cmp::Reverse, collections::BTreeMap, net::IpAddr};

use serde::Serialize;

use super::{Prefix, Route};
use crate::syntax::Located;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Now {
    /// Those of the hardware, and the others that have an address.
    pub interfaces: Vec<Interface>,
    /// With their interfaces. They come and go with pods.
    #[serde(skip)]
    pub routes: Vec<(String, Route)>,
}

/// An `Option` is `None` where the property could not be seen.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Interface {
    pub name: String,
    /// Its name after the next boot, if that is another, with the cause.
    pub renamed: Option<Located<String>>,
    /// The other names that it answers to after the next boot.
    pub alternative_names: Vec<String>,
    /// IPv4 first, and none that is link-local.
    #[serde(skip)]
    pub addresses: Vec<IpAddr>,
    pub is_hardware: bool,
    /// The kernel's `DEVTYPE`, such as `bridge` or `wlan`, or else `ether`, `loopback` or `none`.
    pub device_type: Option<String>,
    /// Such as `veth`; empty for hardware.
    pub kind: Option<String>,
    pub driver: Option<String>,
    pub mac: Option<String>,
    pub permanent_mac: Option<String>,
    pub mtu: Option<u32>,
    /// From udev's database.
    #[serde(skip)]
    pub properties: BTreeMap<String, String>,
    /// One of the programs whose files are read has set it up.
    pub is_managed: bool,
    /// The `.network` file in force.
    pub network_file: Option<String>,
    /// If it had a lease, that would be among those that are read.
    pub shows_leases: bool,
}

impl Interface {
    pub fn named(name: &str) -> Self {
        Self { name: name.to_owned(), ..Self::default() }
    }

    pub fn next_name(&self) -> &str {
        self.renamed.as_ref().map_or(&self.name, |name| &name.value)
    }

    pub fn next_names(&self) -> impl Iterator<Item = &str> {
        [self.next_name()].into_iter().chain(self.alternative_names.iter().map(String::as_str))
    }

    /// Whether it lasts only as long as a program or a file makes it anew.
    pub fn is_stacked(&self) -> bool {
        matches!(self.device_type.as_deref(), Some("bond" | "bridge" | "vlan"))
    }
}

impl Now {
    pub fn interface(&self, name: &str) -> Option<&Interface> {
        self.interfaces.iter().find(|interface| interface.name == name)
    }

    pub fn holder(&self, address: IpAddr) -> Option<&Interface> {
        self.interfaces.iter().find(|interface| interface.addresses.contains(&address))
    }

    pub fn route_to(&self, address: IpAddr) -> Option<&(String, Route)> {
        let fitting = self.routes.iter().filter(|(_, route)| route.to.contains(address));
        fitting.min_by_key(|(_, route)| (Reverse(route.to.length()), route.metric))
    }

    /// IPv4 before IPv6.
    pub fn default_route(&self) -> Option<&(String, Route)> {
        let defaults = self.routes.iter().filter(|(_, route)| route.is_default());
        defaults.min_by_key(|(_, route)| (route.to.is_ipv6(), route.metric))
    }

    /// Those that an interface reaches without a gateway.
    pub fn subnets<'a>(&'a self, name: &'a str) -> impl Iterator<Item = Prefix> + 'a {
        let own = self.routes.iter().filter(move |(own, route)| own == name && route.via.is_none());
        own.map(|(_, route)| route.to).filter(|to| to.length() > 0 && !to.is_one_host())
    }
}
