//! The keys that netplan knows, and the values that it takes for them.

use std::net::IpAddr;

use super::Renderer;
use crate::{
    model::net::Prefix,
    syntax::{
        Located, Origin,
        yaml::{Entry, Node, Value},
    },
};

pub type Step<T = ()> = Result<T, Mistake>;

pub struct Mistake {
    pub line: u32,
    /// Holds no value from the file.
    pub cause: String,
}

impl Mistake {
    pub fn at(node: &Node, cause: impl Into<String>) -> Self {
        Self { line: node.line, cause: cause.into() }
    }

    pub fn unknown_key(Entry { key, line, .. }: &Entry) -> Self {
        let is_word =
            key.len() <= 32 && key.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
        let name = if is_word { format!("`{key}`") } else { "this".into() };
        Self { line: *line, cause: format!("{name} is no key that it knows in this place") }
    }
}

#[derive(Clone, Copy)]
pub enum Shape {
    Switch,
    Number,
    Text,
    OneOf(&'static str),
    List,
    Map,
    Keys(Table),
}

/// Keys, with spaces between them, by their shape.
pub type Table = &'static [(&'static str, Shape)];

use Shape::*;

const DHCP_OVERRIDES: Table = &[
    ("send-hostname use-dns use-hostname use-mtu use-ntp use-routes", Switch),
    ("route-metric", Number),
    ("hostname use-domains", Text),
];
pub const ROUTE: Table = &[
    ("on-link", Switch),
    ("table metric mtu congestion-window advertised-receive-window advertised-mss", Number),
    ("from to via", Text),
    ("scope", OneOf("global link host")),
    (
        "type",
        OneOf(
            "unicast anycast blackhole broadcast local multicast nat prohibit throw unreachable xresolve",
        ),
    ),
];
pub const RULE: Table = &[("from to", Text), ("mark priority table type-of-service", Number)];
const COMMON: Table = &[
    (
        "accept-ra critical dhcp4 dhcp6 hairpin ignore-carrier ipv6-privacy neigh-suppress optional \
      port-mac-learning",
        Switch,
    ),
    ("ipv6-mtu mtu", Number),
    ("gateway4 gateway6 ipv6-address-token macaddress renderer", Text),
    ("activation-mode", OneOf("manual off")),
    ("dhcp-identifier", OneOf("duid mac")),
    ("ipv6-address-generation", OneOf("eui64 stable-privacy")),
    ("addresses link-local optional-addresses routes routing-policy", List),
    ("dhcp4-overrides dhcp6-overrides", Keys(DHCP_OVERRIDES)),
    ("nameservers networkmanager openvswitch ra-overrides", Map),
];
const ETHERNET: Table = &[
    (
        "delay-virtual-functions-rebind emit-lldp generic-receive-offload \
      generic-segmentation-offload large-receive-offload receive-checksum-offload \
      tcp-segmentation-offload tcp6-segmentation-offload transmit-checksum-offload wakeonlan",
        Switch,
    ),
    ("virtual-function-count", Number),
    ("embedded-switch-mode infiniband-mode link set-name", Text),
    ("wakeonwlan", List),
    ("auth match", Map),
];
const WITH_PORTS: Table = &[("interfaces", List), ("parameters", Map)];
const VLAN: Table = &[("id", Number), ("link", Text)];

pub fn is_among(list: &str, word: &str) -> bool {
    list.split_ascii_whitespace().any(|own| own == word)
}

fn shape_in(table: Table, key: &str) -> Option<Shape> {
    table.iter().find(|(keys, _)| is_among(keys, key)).map(|(_, shape)| *shape)
}

/// The keys that only tunnels, modems and the like have are taken on trust.
pub fn check_device_key(kind: &str, entry: &Entry) -> Step {
    let own = match kind {
        "ethernets" => Some(ETHERNET),
        "bonds" | "bridges" => Some(WITH_PORTS),
        "vlans" => Some(VLAN),
        "dummy-devices" => Some(&[][..]),
        _ => None,
    };
    match (shape_in(COMMON, &entry.key), own) {
        (Some(shape), _) => check(shape, &entry.node),
        (None, Some(own)) => check_key(own, entry),
        (None, None) => Ok(()),
    }
}

pub fn check_key(table: Table, entry: &Entry) -> Step {
    check(shape_in(table, &entry.key).ok_or_else(|| Mistake::unknown_key(entry))?, &entry.node)
}

pub fn check(shape: Shape, node: &Node) -> Step {
    match shape {
        Switch => switch(node).map(drop),
        Number if text(node).is_ok_and(|it| it.is_empty() || it.parse::<u32>().is_ok()) => Ok(()),
        Number => Err(Mistake::at(node, "this must be a whole number")),
        Text => text(node).map(drop),
        // `off` reads as a boolean.
        OneOf(words) if node.as_bool() == Some(false) && is_among(words, "off") => Ok(()),
        OneOf(words) if is_among(words, &text(node)?.to_lowercase()) => Ok(()),
        OneOf(words) => Err(Mistake::at(node, format!("this must be one of: {words}"))),
        List => list(node).map(drop),
        Map => map(node).map(drop),
        Keys(table) => map(node)?.iter().try_for_each(|entry| check_key(table, entry)),
    }
}

fn wrong_kind(node: &Node, wanted: &str) -> Mistake {
    Mistake::at(node, format!("this is {}, and must be {wanted}", node.kind()))
}

pub fn map(node: &Node) -> Step<&[Entry]> {
    matches!(node.value, Value::Map(_))
        .then(|| node.entries())
        .ok_or_else(|| wrong_kind(node, "a map"))
}

pub fn list(node: &Node) -> Step<&[Node]> {
    matches!(node.value, Value::List(_))
        .then(|| node.items())
        .ok_or_else(|| wrong_kind(node, "a list"))
}

pub fn text(node: &Node) -> Step<String> {
    match node.value {
        Value::Null => Ok(String::new()),
        _ => node.scalar().ok_or_else(|| wrong_kind(node, "a single value")),
    }
}

pub fn switch(node: &Node) -> Step<bool> {
    match &*text(node)?.to_ascii_lowercase() {
        "true" | "on" | "yes" | "y" => Ok(true),
        "false" | "off" | "no" | "n" => Ok(false),
        _ => Err(Mistake::at(node, "this must be true or false")),
    }
}

pub fn renderer(path: &str, node: &Node) -> Step<Located<Renderer>> {
    let value = match &*text(node)? {
        "networkd" => Renderer::Networkd,
        "NetworkManager" => Renderer::NetworkManager,
        _ => return Err(Mistake::at(node, "the renderer must be networkd or NetworkManager")),
    };
    Ok(Located { value, origin: Origin::line(path, node.line) })
}

pub fn ip(node: &Node) -> Step<IpAddr> {
    text(node)?.parse().map_err(|_| Mistake::at(node, "this is no IP address"))
}

/// One of `addresses`, which is a key where it has options.
pub fn address(node: &Node) -> Step<Prefix> {
    let text = node.entries().first().map_or_else(|| text(node), |entry| Ok(entry.key.clone()))?;
    let Some((address, length)) = text.rsplit_once('/') else {
        return Err(Mistake::at(node, "the address lacks its prefix length, such as /24"));
    };
    let length = length.split(|c: char| !c.is_ascii_digit()).next().and_then(|it| it.parse().ok());
    let prefix = address.parse().ok().zip(length.filter(|length| *length > 0));
    let prefix = prefix.and_then(|(address, length)| Prefix::new(address, length));
    prefix.ok_or_else(|| Mistake::at(node, "this is no IP address with a prefix length"))
}

pub fn mac(node: &Node) -> Step<String> {
    let text = text(node)?;
    let is_byte = |part: &str| part.len() == 2 && part.bytes().all(|it| it.is_ascii_hexdigit());
    let is_valid = [6, 20].contains(&text.split(':').count()) && text.split(':').all(is_byte);
    is_valid.then_some(text).ok_or_else(|| Mistake::at(node, "this is no MAC address"))
}
