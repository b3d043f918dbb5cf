//! A pod's address and routes. Follows `allocator/config.go` and `range.go` of `host-local`, and
//! `calcGateways` and `ensureAddr` of `bridge`.

use std::net::IpAddr;

use ipnet::IpNet;

use super::Plugin;
use crate::{
    model::runtime::{
        Effect, Fault, Setup, Thing,
        cni::{Network, field, is_on, text},
        shown,
    },
    syntax::{Located, yaml::Node},
};

/// Of ranges, and of routes.
const MAX_ITEMS: usize = 256;

struct Range {
    subnet: IpNet,
    /// Where it is written, and not the subnet's first address by default.
    gateway: Option<IpAddr>,
    line: u32,
}

impl Range {
    fn gateway(&self) -> Option<IpAddr> {
        self.gateway.or_else(|| self.subnet.hosts().find(|host| *host != self.subnet.network()))
    }
}

pub fn assigns(plugin: &Plugin, ipam: &Node, kind: &str, is_first: bool, setup: &mut Setup) {
    let network = plugin.network;
    let located = |key| {
        let origin = network.at(Network::line(ipam, key));
        Some(Located { value: text(ipam, key)?.to_owned(), origin })
    };
    if kind == "dhcp" {
        let socket = text(ipam, "daemonSocketPath").unwrap_or("/run/cni/dhcp.sock");
        let name = format!("the DHCP daemon's socket {}", shown(socket));
        let fault = network.fault(Network::line(ipam, "type"), name, "Run the plugin's daemon.");
        setup.needs.push(fault.unless(Thing::Socket(socket.to_owned())));
    }
    if kind != "host-local" {
        return;
    }
    let usual = || Located { value: "/var/lib/cni/networks".into(), origin: network.at(ipam.line) };
    setup.makes("dataDir", &located("dataDir").unwrap_or_else(usual), Effect::NoPods);
    if let Some(file) = located("resolvConf") {
        setup.reads("resolvConf", &file, Effect::NoPods);
    }
    let judged = match plugin.mistyped("host-local", ipam).pop() {
        Some(fault) => Err(fault),
        None => ranges(plugin, ipam).and_then(|ranges| {
            routes(plugin, ipam, &ranges, is_first)?;
            Ok(ranges)
        }),
    };
    match judged {
        Ok(ranges) if plugin.kind() == "bridge" => bridge(plugin, ipam, &ranges, setup),
        Ok(_) => {}
        Err(fault) => setup.faults.push(fault),
    }
}

fn items<'a>(node: &'a Node, key: &str) -> &'a [Node] {
    field(node, key).map_or(&[], |entry| entry.node.items())
}

fn ranges(plugin: &Plugin, ipam: &Node) -> Result<Vec<Range>, Fault> {
    let network = plugin.network;
    let mut nodes = Vec::from_iter(field(ipam, "subnet").map(|_| ipam));
    for set in items(ipam, "ranges") {
        if set.items().is_empty() {
            let fix = "Write it as [[{\"subnet\": \"…\"}]].";
            return Err(network.fault(set.line, "`ranges` must be a list of lists of ranges", fix));
        }
        nodes.extend(set.items().iter().take(MAX_ITEMS));
    }
    let from_runtime =
        field(plugin.node, "capabilities").is_some_and(|it| is_on(&it.node, "ipRanges"));
    if nodes.is_empty() && !from_runtime {
        let fix = "Give this node's pod subnet as `subnet`.";
        return Err(network.fault(ipam.line, "host-local has no `subnet` and no `ranges`", fix));
    }
    let mut ranges: Vec<Range> = Vec::new();
    for node in nodes.into_iter().take(MAX_ITEMS) {
        let range = range(network, node)?;
        let is_whole = |node| field(node, "rangeStart").or(field(node, "rangeEnd")).is_none();
        let overlaps = |other: &Range| {
            other.subnet.contains(&range.subnet) || range.subnet.contains(&other.subnet)
        };
        if is_whole(node) && ranges.iter().any(overlaps) {
            let problem = format!("the range {} overlaps another", range.subnet);
            return Err(network.fault(range.line, problem, "Remove one of the two."));
        }
        ranges.push(range);
    }
    Ok(ranges)
}

fn range(network: &Network, node: &Node) -> Result<Range, Fault> {
    let line = Network::line(node, "subnet");
    let written = text(node, "subnet").unwrap_or_default();
    let Ok(subnet) = written.parse::<IpNet>() else {
        let problem = format!("the subnet `{}` is no CIDR", shown(written));
        return Err(network.fault(line, problem, "Write it like 10.244.1.0/24."));
    };
    if subnet != subnet.trunc() {
        let problem = format!("the subnet {subnet} has host bits set");
        return Err(network.fault(line, problem, format!("Write it as {}.", subnet.trunc())));
    }
    if subnet.max_prefix_len() - subnet.prefix_len() < 3 {
        let problem = format!("the subnet {subnet} has room for one pod at most");
        return Err(network.fault(line, problem, "Give this node's whole pod subnet."));
    }
    let address = |key: &str| {
        let Some(written) = text(node, key) else { return Ok(None) };
        match written.parse::<IpAddr>() {
            Ok(address) if key == "gateway" || subnet.contains(&address) => Ok(Some(address)),
            _ => Err(network.fault(
                Network::line(node, key),
                format!("`{key}` is no address in {subnet}"),
                "Correct it, or remove it.",
            )),
        }
    };
    if let (Some(start), Some(end)) = (address("rangeStart")?, address("rangeEnd")?)
        && start >= end
    {
        let line = Network::line(node, "rangeEnd");
        return Err(network.fault(
            line,
            "`rangeEnd` is not after `rangeStart`",
            "Widen the range.",
        ));
    }
    Ok(Range { subnet, gateway: address("gateway")?, line })
}

fn routes(plugin: &Plugin, ipam: &Node, ranges: &[Range], is_first: bool) -> Result<(), Fault> {
    let network = plugin.network;
    let mut has_default = is_on(plugin.node, "isDefaultGateway");
    let mut earlier = Vec::new();
    for route in items(ipam, "routes").iter().take(MAX_ITEMS) {
        let Some(to) = text(route, "dst").and_then(|text| text.parse::<IpNet>().ok()) else {
            let fix = "Write it like {\"dst\": \"0.0.0.0/0\"}.";
            return Err(network.fault(route.line, "a route's `dst` is no CIDR", fix));
        };
        let own = ranges.iter().find(|it| it.subnet.addr().is_ipv4() == to.addr().is_ipv4());
        has_default |= to.prefix_len() <= 1 && (own.is_some() || ranges.is_empty());
        let via = match text(route, "gw") {
            Some(written) => written.parse().ok(),
            None if own.is_none() => continue,
            None => own.and_then(Range::gateway),
        };
        if to != to.trunc() && to.addr().is_ipv4() {
            let problem = format!("the route to {to} has host bits set");
            return Err(network.fault(route.line, problem, format!("Write it as {}.", to.trunc())));
        }
        // The bridge adds its own default route unless it finds one with a `gw`.
        let is_added = to.prefix_len() == 0
            && is_on(plugin.node, "isDefaultGateway")
            && text(route, "gw").is_none();
        if plugin.kind() == "bridge" && (is_added || earlier.contains(&(to, via))) {
            let cause = if is_added { ", once for `isDefaultGateway`" } else { "" };
            let fault = network.fault(
                route.line,
                format!("the route to {to} is added twice{cause}"),
                "Remove this route.",
            );
            // Plugins before 1.0, which do not know that version of CNI, pass over the second.
            let is_recent = text(&network.tree, "cniVersion") >= Some("1.0.0");
            return Err(if is_recent { fault } else { Fault { effect: Effect::Risk, ..fault } });
        }
        earlier.push((to, via));
        let is_near =
            |via: IpAddr| ranges.is_empty() || ranges.iter().any(|it| it.subnet.contains(&via));
        if plugin.kind() == "bridge" && !via.is_some_and(is_near) {
            let problem = format!("the gateway of the route to {to} is not in the pods' subnet");
            return Err(network.fault(route.line, problem, "Correct the gateway, or remove it."));
        }
    }
    if !has_default && is_first && plugin.is_all_reference() {
        return Err(network.fault(
            Network::line(ipam, "routes"),
            "a pod gets no default route, so it reaches nothing beyond its subnet",
            "Add \"routes\": [{\"dst\": \"0.0.0.0/0\"}] to `ipam`.",
        ));
    }
    Ok(())
}

fn bridge(plugin: &Plugin, ipam: &Node, ranges: &[Range], setup: &mut Setup) {
    let (node, name) = (plugin.node, text(plugin.node, "bridge").unwrap_or("cni0"));
    if !is_on(node, "isGateway") && !is_on(node, "isDefaultGateway") {
        // A bridge of the operator's own may lead to a router.
        if name.starts_with("cni") && ranges.iter().all(|range| range.gateway.is_none()) {
            let problem = format!(
                "without `isGateway`, nothing gives {} the pods' gateway address",
                shown(name)
            );
            let fault = plugin.fault("isGateway", problem, "Set \"isGateway\": true.");
            setup.faults.push(Fault { effect: Effect::NoPodsAfterBoot, ..fault });
        }
        return;
    }
    let replaces = is_on(node, "forceAddress");
    let firsts = items(ipam, "ranges").iter().filter_map(|set| set.items().first()).chain([ipam]);
    let mut sets = firsts.filter(|range| text(range, "subnet").is_some_and(|it| !it.contains(':')));
    if let Some(second) = sets.nth(1)
        && !replaces
    {
        let problem = "a pod gets two IPv4 addresses, and the bridge takes only one gateway's";
        return setup.faults.push(plugin.network.fault(second.line, problem, "Keep one subnet."));
    }
    // With more ranges, any of their gateways may be the bridge's.
    let mut ipv4 = ranges.iter().filter(|range| range.subnet.addr().is_ipv4());
    let (Some(range), None) = (ipv4.next(), ipv4.next()) else { return };
    let Some(gateway) = range.gateway() else { return };
    let fault = plugin.network.fault(
        range.line,
        format!("the bridge {} cannot serve {}:", shown(name), range.subnet),
        "Put the subnet and the bridge's name back, or drain the node and delete the old bridge.",
    );
    let thing = Thing::Bridge { name: name.to_owned(), gateway, subnet: range.subnet, replaces };
    setup.needs.push(fault.unless(thing));
}
