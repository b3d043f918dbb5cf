//! Today's network beside the next boot's: which addresses and routes come back.

use std::{cmp::Reverse, net::IpAddr};

use serde::Serialize;

use super::{Interface, Link, Now, Plan, Route, Trouble, ip_command::Added};
use crate::syntax::{Located, Origin};

#[derive(Clone, Debug, Default, Serialize)]
pub struct Forecast {
    /// Empty in a copy that does not show it.
    pub now: Now,
    pub plan: Plan,
    /// Where the kubelet's API server is, unless that is this host, or only DNS knows.
    pub server: Option<IpAddr>,
    #[serde(skip)]
    pub leases: Vec<Lease>,
    /// What other programs' files, and scripts, give in full.
    pub other_addresses: Vec<Located<IpAddr>>,
    /// Commands of the boot that add something which could not be placed.
    #[serde(skip)]
    pub scripts: Vec<Script>,
    /// Something else may set up an interface that none of the known programs runs now.
    pub has_other_manager: bool,
    /// A daemon such as FRR or keepalived may add routes and addresses.
    pub has_routing_daemon: bool,
    /// The interfaces that NetworkManager runs now, and will leave down.
    pub left_down: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Lease {
    pub address: IpAddr,
    pub path: String,
    pub is_endless: bool,
}

#[derive(Clone, Debug)]
pub struct Script {
    pub added: Added,
    pub interface: Option<String>,
    pub origin: Origin,
}

/// What gives the host an address at boot.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    /// A file of the network config, a script, or a lease without end.
    Fixed(Origin),
    /// The path of a DHCP lease.
    Leased(String),
    /// Nothing, and the network config has this other address for its interface.
    Replaced(Located<IpAddr>),
    /// Nothing: this config asks DHCP, which has not leased it.
    Unleased(Origin),
    /// None of the files that nodevet knows.
    Other,
}

/// A route of the next boot.
pub struct Hop<'a> {
    pub link: &'a Link,
    pub route: Route,
    pub origin: &'a Origin,
}

impl Forecast {
    /// Whether the files that are read decide what becomes of an interface.
    pub fn decides(&self, interface: &Interface) -> bool {
        let is_ours = interface.is_hardware || !self.successors(interface).is_empty();
        !self.left_down.contains(&interface.name)
            && (interface.is_managed || is_ours && !self.has_other_manager)
    }

    /// The interfaces that lead to the API server, and to everything else.
    pub fn uplinks(&self) -> impl Iterator<Item = &Interface> {
        let to_server = self.server.and_then(|server| self.now.route_to(server));
        let routes = to_server.into_iter().chain(self.now.default_route());
        routes.filter_map(|(name, _)| self.now.interface(name))
    }

    pub fn uplink(&self) -> Option<&Interface> {
        // A host with no network has its default route on one.
        let is_dummy = |own: &Interface| {
            let is_unwired = |link: &Link| link.name == own.name && !link.is_wired;
            !own.is_hardware && !own.is_stacked() && self.plan.links.iter().any(is_unwired)
        };
        self.uplinks().find(|own| !own.addresses.is_empty() && self.decides(own) && !is_dummy(own))
    }

    /// The links that take over from an interface: itself, what stands on it, or what gets its address.
    pub fn successors(&self, interface: &Interface) -> Vec<&Link> {
        let follows = |link: &&Link| {
            link.continues.contains(&interface.name)
                || interface.addresses.iter().any(|own| link.addressing.find(*own).is_some())
        };
        self.plan.links.iter().filter(|link| link.is_wired).filter(follows).collect()
    }

    pub fn hops(&self) -> Vec<Hop<'_>> {
        let mut hops = Vec::new();
        for link in &self.plan.links {
            let addressing = &link.addressing;
            for Located { value, origin } in &addressing.addresses {
                hops.push(Hop { link, route: Route::new(*value, None), origin });
            }
            let accepted = addressing.routes.iter().filter(|own| addressing.accepts(&own.value));
            hops.extend(accepted.map(|own| Hop { link, route: own.value, origin: &own.origin }));
            let returns = |(name, route): &&(String, Route)| {
                link.continues.contains(name)
                    && match route.to.is_ipv6() {
                        true => addressing.autoconf,
                        false if route.via.is_some() => addressing.has_more_routes,
                        false => addressing.dhcp,
                    }
            };
            let kept = self.now.routes.iter().filter(returns);
            hops.extend(kept.map(|(_, route)| Hop { link, route: *route, origin: &link.origin }));
        }
        hops
    }

    /// Among equals, the one that is most like today's.
    pub fn hop_to(&self, address: IpAddr) -> Option<Hop<'_>> {
        let today = self.now.route_to(address);
        self.hops().into_iter().filter(|hop| hop.route.to.contains(address)).min_by_key(|hop| {
            let is_same = today.is_some_and(|(name, route)| {
                hop.link.continues.contains(name) && route.via == hop.route.via
            });
            (Reverse(hop.route.to.length()), hop.route.metric, !is_same, !hop.link.is_wired)
        })
    }

    /// A lease's file outlives the change to a fixed address, so the config counts first.
    pub fn source(&self, address: IpAddr) -> Source {
        let links = || self.plan.links.iter();
        let planned = links().find_map(|link| Some(&link.addressing.find(address)?.origin));
        let other = self.other_addresses.iter().find(|own| own.value == address);
        if let Some(origin) = planned.or(other.map(|own| &own.origin)) {
            return Source::Fixed(origin.clone());
        }
        let is_ipv6 = address.is_ipv6();
        let is_near =
            |link: &&Link| link.addressing.addresses.iter().any(|own| own.value.contains(address));
        let holder = self.now.holder(address);
        let own = match holder {
            Some(holder) if self.decides(holder) => self.successors(holder),
            Some(_) => Vec::new(),
            None => links().filter(is_near).collect(),
        };
        let dynamic = own.iter().find(|link| link.addressing.is_dynamic(is_ipv6));
        let lease = self.leases.iter().find(|lease| lease.address == address);
        let fixed = || own.iter().flat_map(|link| link.addressing.of_family(is_ipv6));
        let fixed = fixed().find(|own| own.value.contains(address)).or(fixed().next());
        match (lease.filter(|_| dynamic.is_some() || own.is_empty()), dynamic, fixed) {
            (Some(lease), ..) if lease.is_endless => Source::Fixed(Origin::file(&lease.path)),
            (Some(lease), ..) => Source::Leased(lease.path.clone()),
            (None, Some(link), _) if !is_ipv6 && holder.is_some_and(|own| own.shows_leases) => {
                Source::Unleased(link.origin.clone())
            }
            (None, None, Some(Located { value, origin })) => {
                Source::Replaced(Located { value: value.address(), origin: origin.clone() })
            }
            _ => Source::Other,
        }
    }

    /// The mistake that may have cost an interface a part of its config.
    pub fn flaw_of(&self, interface: &Interface) -> Option<&Trouble> {
        let own = self.successors(interface);
        let bears = |within: &Origin| match own.is_empty() {
            true => !self.plan.links.iter().any(|link| link.origin == *within),
            false => own.iter().any(|link| link.origin == *within),
        };
        let flaws = || self.plan.flaws.iter();
        let flaw = flaws().find(|flaw| flaw.within.as_ref().is_some_and(bears));
        flaw.or_else(|| flaws().find(|flaw| flaw.within.is_none())).map(|flaw| &flaw.trouble)
    }

    /// A script that may give an interface an address, or any a route.
    pub fn script_for(&self, interface: &Interface, wants_route: bool) -> Option<&Origin> {
        let helps = |script: &&Script| match script.added {
            Added::Route(_) => wants_route,
            Added::Address(_) => {
                script.interface.as_ref().is_none_or(|name| name == interface.next_name())
            }
        };
        self.scripts.iter().find(helps).map(|script| &script.origin)
    }
}
