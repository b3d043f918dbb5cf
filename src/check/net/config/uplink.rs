//! The node's address and routes. Of what changes there, only the gravest is reported.

use std::net::IpAddr;

use super::finding;
use crate::{
    check::{Finding, Status},
    facts::{Facts, When, net_config::NetConfig},
    model::{
        kubelet::go,
        net::{Forecast, Interface, Loss, Source, Stack, Trouble},
    },
    syntax::{Located, Origin},
};

pub fn judge(facts: &Facts, config: &NetConfig) -> Option<Finding> {
    let forecast = &config.forecast;
    if let Some(Loss { trouble, script }) = &config.loss {
        return Some(unless_scripted(trouble.clone(), script.as_ref()));
    }
    if config.is_cut_off {
        return Some(Finding::note("NetworkManager leaves the interface down; see nm.running"));
    }
    let uplink = forecast.uplink();
    let all = [
        node_ip(facts, config),
        default_route(facts, forecast),
        uplink.and_then(|uplink| address(facts, forecast, uplink)),
        uplink.and_then(|uplink| path(forecast, uplink)),
        uplink.and_then(|uplink| link_settings(config, uplink)),
        unjudged(forecast),
    ];
    all.into_iter().flatten().rev().max_by_key(|finding| finding.status)
}

fn unless_scripted(mut trouble: Trouble, script: Option<&Origin>) -> Finding {
    let Some(script) = script else { return finding(Status::Fail, trouble) };
    trouble.problem += &format!(", unless the command at {script} puts that right");
    finding(Status::Warn, trouble)
}

fn node_ip(facts: &Facts, config: &NetConfig) -> Option<Finding> {
    let forecast = &config.forecast;
    let flag = facts.kubelet.known()?.flag("node-ip").ok()??;
    let today = facts.host.known().and_then(|host| host.addresses.known());
    // `kubelet.node-ip` reports one that the host lacks already.
    let addresses = flag.value.split(',').filter_map(|part| go::ip(part.trim()));
    addresses.filter(|own| today.is_none_or(|today| today.contains(own))).find_map(|address| {
        let holder = forecast.now.holder(address);
        let name = holder.map_or("the interface", |own| &own.name);
        let (problem, origin) = match forecast.source(address) {
            Source::Replaced(Located { value, origin }) => {
                (format!("this gives {name} {value}"), origin)
            }
            Source::Unleased(origin) if !config.in_cloud => {
                (format!("this leaves {name} to DHCP, with no lease for {address}"), origin)
            }
            Source::Other if holder.is_some_and(|own| is_bare(forecast, own, address)) => {
                (format!("no network config gives {name} an address"), flag.origin.clone())
            }
            _ => return None,
        };
        let fix =
            format!("Put {address} into the network config, or change the kubelet's node IP.");
        let flaw =
            holder.and_then(|own| forecast.flaw_of(own)).filter(|_| is_alone(forecast, holder));
        let trouble = flaw.cloned().unwrap_or(Trouble::new(problem, fix).at(&origin));
        let trouble =
            trouble.so(&format!("the next boot does not bring back the node IP, {address}"));
        let mut finding =
            unless_scripted(trouble, holder.and_then(|own| forecast.script_for(own, false)));
        if forecast.has_routing_daemon || config.in_cloud {
            finding.status = Status::Warn;
        }
        Some(finding)
    })
}

/// Whether an interface is ours to judge, and gets no address of this one's family.
fn is_bare(forecast: &Forecast, interface: &Interface, address: IpAddr) -> bool {
    let links = forecast.successors(interface);
    forecast.decides(interface)
        && !links.iter().any(|link| link.addressing.is_dynamic(address.is_ipv6()))
}

/// Whether the config gives an interface no address that is new to it.
fn is_alone(forecast: &Forecast, interface: Option<&Interface>) -> bool {
    interface.is_some_and(|own| {
        let links = forecast.successors(own);
        let mut planned = links.iter().flat_map(|link| &link.addressing.addresses);
        planned.all(|it| own.addresses.contains(&it.value.address()))
    })
}

fn default_route(facts: &Facts, forecast: &Forecast) -> Option<Finding> {
    let kubelet = facts.kubelet.known();
    let is_needed = kubelet.is_some_and(|kubelet| kubelet.launcher_network.needs_default_route);
    let unit = kubelet.map_or("", |kubelet| &kubelet.unit);
    let hops = forecast.hops();
    let mut defaults = hops.iter().filter(|hop| hop.route.is_default() && !hop.route.rejects);
    let Some((name, route)) = forecast.now.default_route() else {
        let is_seen = forecast.now.interfaces.iter().any(|own| !own.addresses.is_empty());
        let message = format!("the host has no default route, and {unit} cannot start without one");
        let fix = "Give the host a default route, if need be on a dummy interface, or set node-ip \
                   and flannel-iface.";
        let status = if defaults.next().is_some() { Status::Warn } else { Status::Fail };
        let is_down = kubelet.is_some_and(|kubelet| kubelet.bites() == When::Now);
        let when = if is_down { When::Now } else { When::Reboot };
        return (is_needed && is_seen)
            .then(|| Finding::new("no-default-route", status, when, message, fix));
    };
    let uplink = forecast.now.interface(name).filter(|own| forecast.decides(own))?;
    if forecast.has_routing_daemon || defaults.any(|hop| hop.route.to == route.to) {
        return None;
    }
    let trouble = forecast.why_no_route(uplink, route.to.address());
    let script = forecast.script_for(uplink, true);
    if is_needed {
        let effect =
            format!("{unit}, which needs a default route, cannot start after the next boot");
        return Some(unless_scripted(trouble.so(&effect), script));
    }
    Some(match script {
        Some(script) => {
            Finding::note(format!("the default route may rest on the command at {script}"))
        }
        None => finding(
            Status::Warn,
            trouble.so(
                "the next boot leaves the node without a default route, and pods without a way out",
            ),
        ),
    })
}

/// The one that the kubelet has chosen, and other nodes know it by.
fn address(facts: &Facts, forecast: &Forecast, uplink: &Interface) -> Option<Finding> {
    let (name, links) = (&uplink.name, forecast.successors(uplink));
    let today = uplink.addresses[0];
    let own = uplink.addresses.iter().filter(|own| own.is_ipv6() == today.is_ipv6());
    let is_lost =
        |own: &IpAddr| matches!(forecast.source(*own), Source::Replaced(_) | Source::Unleased(_));
    let is_kept = !own.clone().all(is_lost);
    // `control-plane.address` reports these.
    let bound = facts.addresses.known().into_iter().flat_map(|all| &all.used);
    let is_bound = bound.into_iter().any(|used| used.is_bound && used.address == today);
    let effect = format!("the node, which is {today} now, comes back under another address");
    let fix = format!("Put {today} back, unless the change is meant.");
    let trouble = match forecast.source(today) {
        Source::Replaced(Located { value, origin }) if !is_kept && !is_bound => {
            Trouble::new(format!("this gives {name} {value}"), fix).at(&origin).so(&effect)
        }
        Source::Unleased(origin) if !is_kept && !is_bound => {
            let problem = format!(
                "this leaves {name} to DHCP, which may give it another address than {today}"
            );
            Trouble::new(problem, fix).at(&origin)
        }
        _ => {
            let next = links.iter().find_map(|link| link.addressing.find(today))?;
            let subnets =
                Vec::from_iter(forecast.now.subnets(name).filter(|it| it.contains(today)));
            let subnet = subnets.first().filter(|_| !subnets.contains(&next.value.subnet()))?;
            if next.value.is_one_host()
                && forecast.hop_to(subnet.address()).is_some_and(|hop| hop.route.to == *subnet)
            {
                return None;
            }
            let problem =
                format!("this gives {name} {}, and its network is {subnet} now", next.value);
            Trouble::new(problem, "Correct the prefix length, unless the change is meant.")
                .at(&next.origin)
        }
    };
    Some(finding(Status::Warn, trouble))
}

/// A gateway that changes, on the way to the API server or to everything else.
fn path(forecast: &Forecast, uplink: &Interface) -> Option<Finding> {
    let default = forecast.now.default_route().map(|today| (today, "the default route".to_owned()));
    let to_server = forecast.server.and_then(|server| {
        let what = format!("the route to the API server, {server},");
        Some((forecast.now.route_to(server)?, what, forecast.hop_to(server)?))
    });
    let default = default.and_then(|(today, what)| {
        let hops = forecast.hops().into_iter().filter(|hop| hop.route.to == today.1.to);
        Some((
            today,
            what,
            hops.min_by_key(|hop| (hop.route.metric, hop.route.via != today.1.via))?,
        ))
    });
    to_server.into_iter().chain(default).find_map(|((name, today), what, next)| {
        let is_same =
            today.via == next.route.via || today.via.is_none() && next.route.via == forecast.server;
        // The metrics and tables of NetworkManager's routes are not read.
        let may_stay = next.link.stack == Stack::NetworkManager
            && forecast
                .hops()
                .iter()
                .any(|it| (it.route.to, it.route.via) == (today.to, today.via));
        if is_same || may_stay || *name != uplink.name || forecast.has_routing_daemon {
            return None;
        }
        let way = |via: Option<IpAddr>| via.map_or("directly".into(), |via| format!("via {via}"));
        let problem = format!(
            "{what} goes {} now, and {} after the next boot",
            way(today.via),
            way(next.route.via)
        );
        let fix = "Write today's route into the network config, unless the change is meant.";
        Some(finding(Status::Warn, Trouble::new(problem, fix).at(next.origin)))
    })
}

fn link_settings(config: &NetConfig, uplink: &Interface) -> Option<Finding> {
    let name = &uplink.name;
    let link = config.links.iter().find(|link| link.name == uplink.next_name())?;
    let mac =
        link.mac.as_ref().filter(|mac| uplink.mac.as_ref().is_some_and(|own| *own != mac.value));
    let mtu =
        link.mtu.as_ref().zip(uplink.mtu).filter(|(next, now)| next.value > 0 && next.value < *now);
    let (problem, origin) = match (mac, mtu) {
        (Some(mac), _) if link.addressing.dhcp || config.in_cloud => (
            format!("this changes the MAC address of {name}, by which the network knows the node"),
            &mac.origin,
        ),
        (_, Some((next, now))) => (
            format!(
                "this lowers the MTU of {name} from {now} to {}, which may be too little for the pod network",
                next.value
            ),
            &next.origin,
        ),
        _ => return None,
    };
    Some(finding(
        Status::Warn,
        Trouble::new(problem, "Undo it, unless the change is meant.").at(origin),
    ))
}

fn unjudged(forecast: &Forecast) -> Option<Finding> {
    let name = &forecast.uplinks().find(|own| !forecast.decides(own))?.name;
    Some(Finding::note(format!("{name} is set up by something that nodevet does not forecast")))
}
