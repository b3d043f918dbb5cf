//! A packet that is known in part, and whether a rule's conditions hold for it.

use std::{collections::BTreeMap, net::IpAddr, ops::RangeInclusive};

use ipnet::IpNet;

use super::{Condition, Field, Hook};

/// The names in `/etc/services` that rules commonly use.
const SERVICES: [(&str, u16); 10] = [
    ("ftp", 21),
    ("ssh", 22),
    ("smtp", 25),
    ("domain", 53),
    ("bootps", 67),
    ("bootpc", 68),
    ("http", 80),
    ("ntp", 123),
    ("snmp", 161),
    ("https", 443),
];

/// Ordered so that "and" is the least, and "or" the greatest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Holds {
    No,
    Maybe,
    Yes,
}

/// One end of a connection. `None` is not known.
#[derive(Clone, Debug)]
pub struct End {
    /// Some address in this network.
    pub address: Option<IpNet>,
    pub ports: RangeInclusive<u16>,
    /// The one that leads there; empty for the host itself. A last `*` stands for any ending.
    pub interface: Option<String>,
    pub is_host: bool,
}

pub struct Packet<'a> {
    pub is_ipv6: bool,
    pub protocol: &'static str,
    pub from: &'a End,
    pub to: &'a End,
    /// `new` or `established`.
    pub state: &'static str,
}

impl Holds {
    fn of(holds: bool) -> Self {
        if holds { Self::Yes } else { Self::No }
    }

    fn not(self) -> Self {
        if self == Self::Maybe { self } else { Self::of(self == Self::No) }
    }

    /// Of some value in one range, lying in another.
    fn within<T: Ord>(own: RangeInclusive<T>, listed: RangeInclusive<T>) -> Self {
        if listed.contains(own.start()) && listed.contains(own.end()) {
            Self::Yes
        } else if own.end() < listed.start() || own.start() > listed.end() {
            Self::No
        } else {
            Self::Maybe
        }
    }
}

impl Packet<'_> {
    pub(super) fn hooks(&self) -> &'static [Hook] {
        use Hook::*;
        match (self.from.is_host, self.to.is_host) {
            (true, true) => &[Output, Postrouting, Prerouting, Input],
            (true, false) => &[Output, Postrouting],
            (false, true) => &[Prerouting, Input],
            (false, false) => &[Prerouting, Forward, Postrouting],
        }
    }

    /// `steps` counts the values that were tried.
    pub(super) fn meets(
        &self,
        condition: &Condition,
        sets: &BTreeMap<String, Vec<String>>,
        steps: &mut usize,
    ) -> Holds {
        let (field, values, negated) = match condition {
            Condition::Is { field, values, negated } => (*field, values, *negated),
            Condition::WithinLimit => return Holds::Yes,
            Condition::Unknown => return Holds::Maybe,
        };
        let one = |value: &String| {
            // A program may fill a set that the files leave empty.
            let items = match value.strip_prefix('@') {
                Some(name) => sets.get(name).map_or(&[][..], Vec::as_slice),
                None => std::slice::from_ref(value),
            };
            *steps += items.len();
            items.iter().map(|item| self.has(field, item)).max().unwrap_or(Holds::Maybe)
        };
        let holds = values.iter().map(one).max().unwrap_or(Holds::Maybe);
        if negated { holds.not() } else { holds }
    }

    fn has(&self, field: Field, value: &str) -> Holds {
        if value.is_empty() || value.contains(['$', '`']) {
            return Holds::Maybe;
        }
        let is = |own: &str| Holds::of(value.eq_ignore_ascii_case(own));
        let is_loopback = self.from.is_host && self.to.is_host;
        match field {
            Field::Family if self.is_ipv6 => is("ipv6").max(is("ip6")),
            Field::Family => is("ipv4").max(is("ip")),
            Field::Protocol => {
                let number = if self.protocol == "tcp" { "6" } else { "17" };
                is(self.protocol).max(is(number)).max(is("all")).max(is("0"))
            }
            Field::Source => address(self.from.address, value),
            Field::Destination => address(self.to.address, value),
            Field::SourcePort => port(&self.from.ports, value),
            Field::DestinationPort => port(&self.to.ports, value),
            Field::In | Field::Out if is_loopback => interface(Some("lo"), value),
            Field::In => interface(self.from.interface.as_deref(), value),
            Field::Out => interface(self.to.interface.as_deref(), value),
            // Only a packet for a Service has had its address translated.
            Field::State if value.to_ascii_lowercase().ends_with("nat") => {
                Holds::of(!self.from.is_host && !self.to.is_host).min(Holds::Maybe)
            }
            Field::State => is(self.state),
            Field::DestinationType => is(if self.to.is_host { "local" } else { "unicast" }),
        }
    }
}

fn address(own: Option<IpNet>, value: &str) -> Holds {
    let listed = match value.split_once('-') {
        Some((first, last)) => first.parse().ok().zip(last.parse().ok()),
        None => network(value).map(|net| (net.network(), net.broadcast())),
    };
    match (own, listed) {
        (Some(own), Some((first, last))) => {
            Holds::within(own.network()..=own.broadcast(), first..=last)
        }
        _ if value.ends_with("/0") => Holds::Yes,
        (None, Some((first, _))) if first.is_loopback() || first.is_multicast() => Holds::No,
        _ => Holds::Maybe,
    }
}

fn network(value: &str) -> Option<IpNet> {
    let Some((address, mask)) = value.split_once('/') else {
        return value.parse::<IpAddr>().ok().map(IpNet::from);
    };
    value
        .parse()
        .ok()
        .or_else(|| IpNet::with_netmask(address.parse().ok()?, mask.parse().ok()?).ok())
}

fn port(own: &RangeInclusive<u16>, value: &str) -> Holds {
    let number = |text: &str| {
        let named = || SERVICES.iter().find(|(name, _)| *name == text).map(|(_, port)| *port);
        text.parse().ok().or_else(named)
    };
    let (first, last) = value.split_once('-').unwrap_or((value, value));
    match number(first).zip(number(last)) {
        Some((first, last)) => Holds::within(own.clone(), first..=last),
        None => Holds::Maybe,
    }
}

fn interface(own: Option<&str>, value: &str) -> Holds {
    let Some(own) = own else {
        return if value == "lo" { Holds::No } else { Holds::of(value == "*").max(Holds::Maybe) };
    };
    let (stem, listed) = (own.trim_end_matches('*'), value.trim_end_matches('*'));
    if own == value || value.ends_with('*') && stem.starts_with(listed) {
        Holds::Yes
    } else {
        Holds::of(own.ends_with('*') && listed.starts_with(stem)).min(Holds::Maybe)
    }
}
