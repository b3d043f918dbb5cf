//! The traffic that a node needs, and which of it a ruleset cuts.

use std::{
    net::{IpAddr, Ipv4Addr, Ipv6Addr},
    ops::RangeInclusive,
};

use ipnet::IpNet;
use serde::Serialize;

use super::{
    Ruleset,
    packet::{End, Packet},
    walk::Dropped,
};
use crate::{model::Gap, syntax::Origin};

/// The default of `net.ipv4.ip_local_port_range`.
const EPHEMERAL: RangeInclusive<u16> = 32768..=60999;
const WEB: [u16; 2] = [443, 80];
const DNS: u16 = 53;
const HEALTHZ: u16 = 10248;
/// They stand for any address outside the site, and nothing is sent to them.
const OUTSIDE: (Ipv4Addr, Ipv6Addr) =
    (Ipv4Addr::new(32, 0, 0, 1), Ipv6Addr::new(0x2600, 0, 0, 0, 0, 0, 0, 1));

/// What the rules may ask about the node. `None` is not known.
#[derive(Clone, Debug, Default)]
pub struct Node {
    pub is_ipv6: bool,
    pub address: Option<IpAddr>,
    pub interface: Option<String>,
    pub api: Option<Server>,
    pub nameservers: Vec<IpAddr>,
    /// `None` where the kubelet serves nothing.
    pub kubelet_port: Option<u16>,
    /// The UDP port of the tunnel that carries pods' traffic between nodes.
    pub tunnel_port: Option<u16>,
    pub pods: Pods,
}

#[derive(Clone, Debug)]
pub struct Server {
    pub address: Option<IpAddr>,
    pub port: u16,
    pub is_on_host: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Pods {
    pub network: Option<IpNet>,
    pub interface: Option<String>,
    pub add_on: AddOn,
}

/// What the pod network does about the host's firewall.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum AddOn {
    /// Nothing, as `bridge` and `ptp`.
    Nothing,
    /// It puts an accept first in iptables' `FORWARD`, as the `firewall` plugin does.
    AcceptsFirst,
    /// It puts an accept somewhere in that chain.
    Accepts,
    /// That, or it takes pods' packets past netfilter.
    #[default]
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Traffic {
    ToApi(u16),
    ToNameservers,
    PodsToPods,
    PodsToOutside,
    Loopback,
    ToKubelet(u16),
    /// From other nodes, to the API server on this one.
    ToOwnApi(u16),
    Tunnel(u16),
}

#[derive(Clone, Debug, Serialize)]
pub struct Cut {
    pub traffic: Traffic,
    /// The request gets through, and its reply does not.
    pub of_replies: bool,
    pub at: Origin,
    pub by_policy: bool,
    pub doubt: Option<Doubt>,
}

/// What may let the traffic through all the same.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Doubt {
    Rule(Origin),
    AddOn,
    /// A script whose effect on the rules is not known.
    Script(Origin),
}

struct Connection {
    protocol: &'static str,
    client: End,
    server: End,
}

impl Node {
    /// Traffic is cut where no connection that stands for it gets through.
    pub fn cuts(&self, rules: &Ruleset) -> Result<Vec<Cut>, Gap> {
        let mut cuts = Vec::new();
        for (traffic, connections) in self.traffic() {
            let each = connections.iter().map(|connection| self.cut(rules, traffic, connection));
            let all: Option<Vec<_>> = each.collect::<Result<_, _>>()?;
            cuts.extend(all.into_iter().flatten().min_by_key(|cut| cut.doubt.is_none()));
        }
        Ok(cuts)
    }

    fn traffic(&self) -> Vec<(Traffic, Vec<Connection>)> {
        let end = |address: Option<IpAddr>, interface, is_host| End {
            address: address.map(IpNet::from),
            ports: EPHEMERAL,
            interface,
            is_host,
        };
        let host = |address| end(address, Some(String::new()), true);
        let remote = |address| end(address, self.interface.clone(), false);
        let to = |protocol, client: &End, server: &End, port| Connection {
            protocol,
            client: client.clone(),
            server: End { ports: port..=port, ..server.clone() },
        };
        let (localhost, outside): (IpAddr, IpAddr) = match self.is_ipv6 {
            true => (Ipv6Addr::LOCALHOST.into(), OUTSIDE.1.into()),
            false => (Ipv4Addr::LOCALHOST.into(), OUTSIDE.0.into()),
        };
        let (own, local) = (host(self.address), host(Some(localhost)));
        let pod =
            End { address: self.pods.network, ..end(None, self.pods.interface.clone(), false) };
        let api = self.api.as_ref();
        let peer = remote(api.filter(|api| !api.is_on_host).and_then(|api| api.address));

        let mut all = Vec::new();
        match api {
            Some(&Server { address, port, is_on_host: true }) => {
                all.push((
                    Traffic::ToApi(port),
                    vec![to("tcp", &host(address), &host(address), port)],
                ));
                if address.is_some_and(|address| !address.is_loopback()) {
                    all.push((
                        Traffic::ToOwnApi(port),
                        vec![to("tcp", &peer, &host(address), port)],
                    ));
                }
            }
            Some(api) => {
                all.push((Traffic::ToApi(api.port), vec![to("tcp", &own, &peer, api.port)]))
            }
            None => {}
        }
        let mut nameservers = Vec::from_iter(self.nameservers.iter().map(|it| remote(Some(*it))));
        nameservers.extend(nameservers.is_empty().then(|| remote(None)));
        let lookups = nameservers.iter().map(|server| to("udp", &own, server, DNS));
        all.push((Traffic::ToNameservers, lookups.collect()));
        all.push((Traffic::PodsToPods, WEB.map(|port| to("tcp", &pod, &pod, port)).into()));
        let servers =
            [Some(outside), self.address].into_iter().flatten().map(|it| remote(Some(it)));
        let outward = servers.flat_map(|server| WEB.map(|port| to("tcp", &pod, &server, port)));
        all.push((Traffic::PodsToOutside, outward.collect()));
        all.push((Traffic::Loopback, vec![to("tcp", &local, &local, HEALTHZ)]));
        if let Some(port) = self.kubelet_port {
            all.push((Traffic::ToKubelet(port), vec![to("tcp", &peer, &own, port)]));
        }
        if let Some(port) = self.tunnel_port {
            all.push((Traffic::Tunnel(port), vec![to("udp", &remote(None), &own, port)]));
        }
        all
    }

    /// The surest drop of any packet of a connection.
    fn cut(&self, rules: &Ruleset, traffic: Traffic, of: &Connection) -> Result<Option<Cut>, Gap> {
        let (client, server, mut cuts) = (&of.client, &of.server, Vec::new());
        let packets = [
            (client, server, "new"),
            (server, client, "established"),
            (client, server, "established"),
        ];
        // A tunnel's packets get no reply: each end sends to the other's port.
        let count = if matches!(traffic, Traffic::Tunnel(_)) { 1 } else { packets.len() };
        for (index, (from, to, state)) in packets.into_iter().enumerate().take(count) {
            let packet = Packet { is_ipv6: self.is_ipv6, protocol: of.protocol, from, to, state };
            let is_forwarded = !from.is_host && !to.is_host;
            for dropped in rules.drops(&packet)? {
                let Dropped { at, by_policy, unless, is_shared } = dropped;
                let doubt = match self.pods.add_on {
                    _ if !is_forwarded => None,
                    // kube-proxy's `KUBE-FORWARD` comes first, and accepts these.
                    _ if is_shared && state == "established" => continue,
                    AddOn::AcceptsFirst if is_shared => continue,
                    AddOn::Accepts | AddOn::Unknown if is_shared && by_policy => continue,
                    AddOn::Accepts if is_shared => Some(Doubt::AddOn),
                    AddOn::Unknown => Some(Doubt::AddOn),
                    _ => None,
                };
                let doubt = unless.map(Doubt::Rule).or(doubt);
                cuts.push(Cut { traffic, of_replies: index == 1, at, by_policy, doubt });
            }
        }
        Ok(cuts.into_iter().min_by_key(|cut| cut.doubt.is_some()))
    }
}
