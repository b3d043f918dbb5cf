//! Addresses and routes, whichever program sets them.

use std::{
    fmt,
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr},
};

use ipnet::IpNet;
use serde::{Serialize, Serializer};

use crate::syntax::Located;

/// An address with the length of its subnet's prefix.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Prefix(IpNet);

impl Prefix {
    pub fn new(address: IpAddr, length: u8) -> Option<Self> {
        IpNet::new(address, length).ok().map(Self)
    }

    /// `ADDRESS/LENGTH`, `ADDRESS/NETMASK`, or an address that stands for itself alone.
    pub fn parse(text: &str) -> Option<Self> {
        let Some((address, length)) = text.split_once('/') else {
            return Some(Self(text.parse::<IpAddr>().ok()?.into()));
        };
        let by_mask = || ipnet::ip_mask_to_prefix(length.parse().ok()?).ok();
        Self::new(address.parse().ok()?, length.parse().ok().or_else(by_mask)?)
    }

    /// For programs that take a missing length from the address's class.
    pub fn parse_classful(text: &str) -> Option<Self> {
        let Ok(address) = text.parse::<Ipv4Addr>() else { return Self::parse(text) };
        let length = match address.octets()[0] {
            ..128 => 8,
            128..192 => 16,
            _ => 24,
        };
        Self::new(address.into(), length)
    }

    /// The destination of a default route.
    pub fn everything(is_ipv6: bool) -> Self {
        let any: IpAddr =
            if is_ipv6 { Ipv6Addr::UNSPECIFIED.into() } else { Ipv4Addr::UNSPECIFIED.into() };
        Self(IpNet::new_assert(any, 0))
    }

    pub fn address(self) -> IpAddr {
        self.0.addr()
    }

    pub fn length(self) -> u8 {
        self.0.prefix_len()
    }

    pub fn subnet(self) -> Self {
        Self(self.0.trunc())
    }

    pub fn contains(self, address: IpAddr) -> bool {
        self.0.contains(&address)
    }

    pub fn is_ipv6(self) -> bool {
        self.address().is_ipv6()
    }

    pub fn is_one_host(self) -> bool {
        self.length() == self.0.max_prefix_len()
    }
}

impl fmt::Display for Prefix {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Serialize for Prefix {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// Of the main table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Route {
    pub to: Prefix,
    pub via: Option<IpAddr>,
    pub metric: u32,
    /// The gateway need not be in a subnet of the interface.
    pub on_link: bool,
    /// `blackhole`, `unreachable` or `prohibit`.
    pub rejects: bool,
}

impl Route {
    pub const REJECTING: [&str; 3] = ["blackhole", "unreachable", "prohibit"];

    pub fn new(to: Prefix, via: Option<IpAddr>) -> Self {
        let via = via.filter(|via| !via.is_unspecified());
        Self { to: to.subnet(), via, metric: 0, on_link: false, rejects: false }
    }

    pub fn default_via(gateway: IpAddr) -> Self {
        Self::new(Prefix::everything(gateway.is_ipv6()), Some(gateway))
    }

    pub fn on_link(self) -> Self {
        Self { on_link: true, ..self }
    }

    pub fn is_default(&self) -> bool {
        self.to.length() == 0
    }
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Addressing {
    pub addresses: Vec<Located<Prefix>>,
    pub routes: Vec<Located<Route>>,
    /// It asks for an IPv4 address.
    pub dhcp: bool,
    /// It takes IPv6 addresses and routes from the network.
    pub autoconf: bool,
    /// IPv4 routes come from DHCP too, or from a file that is not read. They are taken to be today's.
    pub has_more_routes: bool,
}

impl Addressing {
    /// All of it comes from the network.
    pub fn automatic() -> Self {
        Self { dhcp: true, autoconf: true, has_more_routes: true, ..Self::default() }
    }

    pub fn is_dynamic(&self, is_ipv6: bool) -> bool {
        if is_ipv6 { self.autoconf } else { self.dhcp }
    }

    pub fn of_family(&self, is_ipv6: bool) -> impl Iterator<Item = &Located<Prefix>> {
        self.addresses.iter().filter(move |own| own.value.is_ipv6() == is_ipv6)
    }

    pub fn find(&self, address: IpAddr) -> Option<&Located<Prefix>> {
        self.addresses.iter().find(|own| own.value.address() == address)
    }

    /// Whether the kernel takes the route, which needs a way to its gateway.
    pub fn accepts(&self, route: &Route) -> bool {
        let Some(gateway) = route.via else { return true };
        let direct = self.routes.iter().map(|own| own.value).filter(|own| own.via.is_none());
        let mut near = self.addresses.iter().map(|own| own.value).chain(direct.map(|own| own.to));
        route.on_link
            || self.is_dynamic(gateway.is_ipv6())
            || matches!(gateway, IpAddr::V6(gateway) if gateway.is_unicast_link_local())
            || near.any(|subnet| subnet.contains(gateway))
    }
}

/// As systemd writes one: it may have a port, an interface after `%` and a name after `#`.
pub fn nameserver(word: &str) -> Option<IpAddr> {
    let word = word.split(['#', '%']).next()?;
    word.parse().or_else(|_| word.parse().map(|socket: SocketAddr| socket.ip())).ok()
}
