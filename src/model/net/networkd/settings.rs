//! What a `.network` file gives its interface, as in `networkd-address.c` and `networkd-route.c`.

use std::net::IpAddr;

use super::Networkd;
use crate::{
    model::net::{
        Flaw, Link, Prefix, Route, Trouble,
        config::{Config, Setting},
        nameserver,
    },
    syntax::Located,
};

/// From this release, an address without a prefix length stands for itself alone.
const CLASSLESS: u32 = 252;

pub fn apply(networkd: &Networkd, network: &Config, link: &mut Link, flaws: &mut Vec<Flaw>) {
    let mut ignore = |setting: &Setting| {
        let problem = format!("systemd-networkd ignores this {}=, which is not valid", setting.key);
        let trouble = Trouble::new(problem, "Correct it. A comment needs a line of its own.");
        flaws.push(Flaw {
            trouble: trouble.at(&setting.origin),
            within: Some(network.origin.clone()),
        });
    };
    let addressing = &mut link.addressing;
    let parse = if networkd.systemd >= CLASSLESS { Prefix::parse } else { Prefix::parse_classful };
    for setting in [network.all("Network", "Address"), network.all("Address", "Address")].concat() {
        match parse(&setting.value) {
            Some(address) => addressing.addresses.push(at(setting, address)),
            None => ignore(setting),
        }
    }
    for setting in network.all("Network", "Gateway") {
        match setting.value.parse() {
            Ok(gateway) => addressing.routes.push(at(setting, Route::default_via(gateway))),
            Err(_) if setting.value.starts_with('_') => addressing.has_more_routes = true,
            Err(_) => ignore(setting),
        }
    }
    for section in network.sections("Route") {
        let is_indirect = |own: &Setting| {
            ["NextHop", "MultiPathRoute"].contains(&&*own.key)
                || own.key == "Gateway" && own.value.starts_with('_')
        };
        if section.iter().any(is_indirect) {
            addressing.has_more_routes = true;
            continue;
        }
        match route(section) {
            Ok(route) => addressing.routes.extend(route),
            Err(setting) => ignore(setting),
        }
    }
    // A peer is reached without a gateway.
    for setting in network.all("Address", "Peer") {
        let route = Prefix::parse(&setting.value).map(|peer| Route::new(peer, None));
        addressing.routes.extend(route.map(|route| at(setting, route)));
    }

    let client = network.last("Network", "DHCP");
    let runs = |family: [&str; 2]| {
        client.is_some_and(|it| {
            it.flag() == Some(true) || it.value == "both" || family.contains(&&*it.value)
        })
    };
    let takes = |key| network.flag("DHCPv4", key).or(network.flag("DHCP", key));
    addressing.dhcp = runs(["ipv4", "v4"]);
    addressing.autoconf =
        runs(["ipv6", "v6"]) || network.flag("Network", "IPv6AcceptRA") != Some(false);
    addressing.has_more_routes |=
        addressing.dhcp && takes("UseGateway").or(takes("UseRoutes")) != Some(false);

    link.dns.servers_from_dhcp = addressing.dhcp && takes("UseDNS") != Some(false);
    let domains =
        ["DHCPv4", "DHCP", "Network"].iter().find_map(|it| network.last(it, "UseDomains"));
    link.dns.search_from_dhcp =
        addressing.dhcp && domains.map_or(networkd.uses_domains, |it| it.flag() == Some(true));
    for setting in network.all("Network", "DNS") {
        let servers = setting.value.split_ascii_whitespace().filter_map(nameserver);
        link.dns.servers.extend(servers.map(|server| at(setting, server)));
    }
    for setting in network.all("Network", "Domains") {
        let domains = setting.value.split_ascii_whitespace();
        link.dns.search.extend(domains.map(|domain| at(setting, domain.to_owned())));
    }
    link.mtu = network.last("Link", "MTUBytes").and_then(|it| Some(at(it, it.value.parse().ok()?)));
    let is_mac =
        |it: &&Setting| it.value.split(':').all(|byte| u8::from_str_radix(byte, 16).is_ok());
    link.mac =
        network.last("Link", "MACAddress").filter(is_mac).map(|it| at(it, it.value.to_lowercase()));
}

fn at<T>(setting: &Setting, value: T) -> Located<T> {
    Located { value, origin: setting.origin.clone() }
}

/// `None` for a route of another table. One bad value drops the section.
fn route(section: &[Setting]) -> Result<Option<Located<Route>>, &Setting> {
    let get = |key: &str| section.iter().rfind(|own| own.key == key && !own.value.is_empty());
    let via = get("Gateway").map(|own| own.value.parse::<IpAddr>().map_err(|_| own)).transpose()?;
    let to = get("Destination").map(|own| Prefix::parse(&own.value).ok_or(own)).transpose()?;
    let kind = get("Type").map_or("unicast", |own| &own.value);
    let rejects = Route::REJECTING.contains(&kind);
    let is_main = get("Table").is_none_or(|own| ["main", "254"].contains(&&*own.value));
    let to = to.or(via.map(|via| Prefix::everything(via.is_ipv6())));
    let Some(to) = to.filter(|_| is_main && (rejects || kind == "unicast")) else {
        return Ok(None);
    };
    let route = Route {
        metric: get("Metric").and_then(|own| own.value.parse().ok()).unwrap_or(0),
        on_link: get("GatewayOnLink").or(get("GatewayOnlink")).and_then(Setting::flag)
            == Some(true),
        rejects,
        ..Route::new(to, via)
    };
    Ok(Some(at(get("Gateway").unwrap_or(&section[0]), route)))
}
