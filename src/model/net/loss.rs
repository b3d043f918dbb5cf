//! Whether the next boot cuts the node off, and why.

use std::net::IpAddr;

use serde::Serialize;

use super::{Forecast, Interface, Link, Prefix, Trouble, forecast::Hop};
use crate::syntax::{Located, Origin};

#[derive(Clone, Debug, Serialize)]
pub struct Loss {
    pub trouble: Trouble,
    /// A script that may put it right.
    pub script: Option<Origin>,
}

impl Forecast {
    pub fn loss(&self) -> Option<Loss> {
        let Some(uplink) = self.uplink() else { return self.loss_of_everything() };
        let is_ipv6 = match self.server.filter(|server| self.now.route_to(*server).is_some()) {
            Some(server) => server.is_ipv6(),
            None => uplink.addresses[0].is_ipv6(),
        };
        let mut links = self.successors(uplink);
        links.retain(|link| {
            link.addressing.is_dynamic(is_ipv6)
                || link.addressing.of_family(is_ipv6).next().is_some()
        });
        let (trouble, wants_route) = match links.is_empty() {
            true => {
                let effect = format!("{} gets no address at the next boot", uplink.name);
                (self.why_no_address(uplink).so(&effect), false)
            }
            false => match self.wrong_network(uplink, &links, is_ipv6) {
                Some(trouble) => (trouble, false),
                None => (self.lost_server(uplink)?, true),
            },
        };
        Some(Loss { trouble, script: self.script_for(uplink, wants_route).cloned() })
    }

    /// Where the uplink is not known, or not ours to judge.
    fn loss_of_everything(&self) -> Option<Loss> {
        let has_address =
            |link: &Link| link.addressing.dhcp || !link.addressing.addresses.is_empty();
        if self.has_other_manager || self.plan.links.iter().any(has_address) {
            return None;
        }
        let trouble = self.plan.flaws.first()?.trouble.clone();
        let script = self.scripts.first().map(|script| script.origin.clone());
        Some(Loss { trouble: trouble.so("no interface gets an address at the next boot"), script })
    }

    fn why_no_address(&self, uplink: &Interface) -> Trouble {
        let name = &uplink.name;
        let among = |all: &[(String, Trouble)]| {
            all.iter().find(|(own, _)| own == name).map(|(_, trouble)| trouble.clone())
        };
        let own = self.plan.links.iter().find(|link| link.continues.contains(name));
        let flaw = self.flaw_of(uplink).cloned();
        let renamed = uplink.renamed.as_ref().filter(|_| own.is_none()).map(|new| {
            let problem =
                format!("this renames {name} to {}, which no network config matches", new.value);
            let fix = format!("Undo this, or put {} into the network config.", new.value);
            Trouble::new(problem, fix).at(&new.origin)
        });
        let today = uplink.addresses[0];
        let empty = own.map(|link| {
            match link.is_wired {
                true => Trouble::new(
                    format!(
                        "this config is the first to match {name}, and has no address and no DHCP"
                    ),
                    format!("Add {today} to it, or remove it if another file is meant to count."),
                ),
                false => Trouble::new(
                    format!("{name} has no port or parent that comes up"),
                    "Correct the names of the interfaces beneath it.",
                ),
            }
            .at(&link.origin)
        });
        let none = || {
            let fix = format!("Write {today} and its routes into the network config.");
            Trouble::new(format!("no network config matches {name}"), fix)
        };
        // A port's own address does nothing, which is no fault while its bridge may have one.
        let is_port = own.is_some_and(|link| link.name != uplink.next_name());
        let held = among(&self.plan.held_down);
        let first = if is_port { flaw.or(held) } else { held.or(flaw) };
        first.or(renamed).or(empty).or_else(|| among(&self.plan.unmatched)).unwrap_or_else(none)
    }

    /// The wire stays what it is, whatever the files say.
    fn wrong_network(&self, uplink: &Interface, links: &[&Link], is_ipv6: bool) -> Option<Trouble> {
        let name = &uplink.name;
        let cut_off = "the next boot cuts the node off";
        if uplink.is_hardware && links.iter().all(|link| link.is_tagged) {
            let problem =
                format!("this puts the address on a VLAN, and {name} has it untagged now");
            let fix = "Undo this, unless the switch's port changes with the reboot.";
            return Some(Trouble::new(problem, fix).at(&links[0].origin).so(cut_off));
        }
        let fixed =
            Vec::from_iter(links.iter().flat_map(|link| link.addressing.of_family(is_ipv6)));
        let gateway = self.now.default_route().and_then(|(_, route)| route.via);
        for (other, whose) in [(self.server, "the API server's"), (gateway, "the gateway's")] {
            if let Some(own) = fixed.iter().find(|own| Some(own.value.address()) == other) {
                let problem = format!("this gives {name} {whose} address, {}", own.value.address());
                return Some(
                    Trouble::new(problem, "Correct the address.").at(&own.origin).so(cut_off),
                );
            }
        }
        let subnets = Vec::from_iter(self.now.subnets(name).filter(|it| it.is_ipv6() == is_ipv6));
        let is_here = |own: &&Located<Prefix>| {
            let address = own.value.address();
            uplink.addresses.contains(&address)
                || subnets.iter().any(|subnet| subnet.contains(address))
        };
        if links.iter().any(|link| link.addressing.is_dynamic(is_ipv6)) || fixed.iter().any(is_here)
        {
            return None;
        }
        let (Located { value, origin }, subnet) = (fixed.first()?, subnets.first()?);
        let problem = format!("this gives {name} {value}, and its network is {subnet}");
        let fix =
            format!("Put {} back, unless the node moves to that network.", uplink.addresses[0]);
        Some(Trouble::new(problem, fix).at(origin).so(cut_off))
    }

    fn lost_server(&self, uplink: &Interface) -> Option<Trouble> {
        let server = self.server?;
        let (_, today) = self.now.route_to(server).filter(|(name, _)| *name == uplink.name)?;
        let effect = format!("the node cannot reach its API server, {server}, after the next boot");
        let trouble = match self.hop_to(server) {
            None if self.has_routing_daemon => return None,
            None => self.why_no_route(uplink, server),
            Some(Hop { route, origin, .. }) if route.rejects => {
                let problem = format!("this route drops all that goes to {}", route.to);
                Trouble::new(problem, "Remove the route, or narrow it.").at(origin)
            }
            Some(Hop { link, route, origin }) if !link.is_wired => {
                let problem =
                    format!("this sends {} to {}, which leads nowhere", route.to, link.name);
                Trouble::new(problem, "Choose a subnet that the node does not use.").at(origin)
            }
            Some(Hop { route, origin, .. })
                if route.via.is_none() && today.via.is_some() && !route.is_default() =>
            {
                // A gateway that answers ARP for others would save it, and so would a wider network.
                let is_wider = uplink.addresses.iter().any(|own| route.to.contains(*own));
                let problem =
                    format!("this puts {} on the link, and it lies behind a gateway", route.to);
                (!is_wider).then(|| Trouble::new(problem, "Correct the route.").at(origin))?
            }
            Some(_) => return None,
        };
        Some(trouble.so(&effect))
    }

    /// Why no route of the next boot leads to an address that `uplink` reaches now.
    pub fn why_no_route(&self, uplink: &Interface, address: IpAddr) -> Trouble {
        let (name, links) = (&uplink.name, self.successors(uplink));
        let subnet =
            self.now.subnets(name).find(|it| uplink.addresses.iter().any(|own| it.contains(*own)));
        for link in &links {
            let mut kept = uplink.addresses.iter().filter_map(|own| link.addressing.find(*own));
            let narrowed =
                kept.find(|own| subnet.is_some_and(|it| it.length() < own.value.length()));
            let refused = link.addressing.routes.iter().find(|own| own.value.to.contains(address));
            let gateway = refused.and_then(|own| own.value.via);
            if let (Some(own), Some(subnet)) = (narrowed, subnet)
                && subnet.contains(gateway.unwrap_or(address))
            {
                let problem = format!("{} leaves out {}", own.value, gateway.unwrap_or(address));
                let fix = format!("Give it the prefix length /{} again.", subnet.length());
                return Trouble::new(problem, fix).at(&own.origin);
            }
            if let (Some(route), Some(gateway)) = (refused, gateway) {
                let problem = format!("the gateway {gateway} is in no subnet of {name}");
                let fix = "Correct the gateway or the prefix length, or mark the route as on-link.";
                return Trouble::new(problem, fix).at(&route.origin);
            }
        }
        self.flaw_of(uplink).cloned().unwrap_or_else(|| {
            let today = match address.is_unspecified() {
                true => self.now.default_route(),
                false => self.now.route_to(address),
            };
            let route = today.map_or(String::new(), |(_, route)| {
                let to = if route.is_default() {
                    "default route".into()
                } else {
                    format!("route to {}", route.to)
                };
                route.via.map_or(to.clone(), |via| format!("{to} via {via}"))
            });
            let problem = format!("no file brings back the {route} on {name}");
            let origin = links.first().map(|link| link.origin.clone());
            Trouble { origin, ..Trouble::new(problem, "Add the route to this config.") }
        })
    }
}
