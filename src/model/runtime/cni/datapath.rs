//! What a network asks of the kernel.

use serde::Serialize;

use super::{Network, field, is_on, text};
use crate::syntax::Origin;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Datapath {
    /// The module for the kind of interface that a pod gets.
    pub link: Option<&'static str>,
    /// The Linux bridge that joins the pods.
    pub bridge: Option<String>,
    /// Its agent loads `br_netfilter`, and turns it on.
    pub sets_up_bridge: bool,
    /// Who turns on forwarding, where the host routes for the pods.
    pub forwarding: Option<Forwarder>,
    /// Where it gives pods IPv6 addresses.
    pub ipv6: Option<Origin>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Forwarder {
    /// A reference plugin, at each pod's start, if `ip_forward` is off.
    Plugin,
    /// An agent, at its start, and for each interface that it makes.
    Agent,
    Host,
}

impl Network {
    pub fn datapath(&self) -> Datapath {
        let Some(plugin) = self.plugins.first() else { return Datapath::default() };
        let kind = text(plugin, "type").unwrap_or_default();
        let forwarding = match kind {
            "bridge" if !is_on(plugin, "isGateway") && !is_on(plugin, "isDefaultGateway") => None,
            "bridge" | "ptp" | "flannel" => Some(Forwarder::Plugin),
            "calico" | "cilium-cni" => Some(Forwarder::Agent),
            "aws-cni" | "azure-vnet" => Some(Forwarder::Host),
            _ => None,
        };
        let link = match kind {
            "macvlan" => Some("macvlan"),
            "ipvlan" => Some("ipvlan"),
            _ => (forwarding.is_some() || kind == "bridge").then_some("veth"),
        };
        let delegate = field(plugin, "delegate").map_or(plugin, |entry| &entry.node);
        let has_bridge = kind == "bridge"
            || kind == "flannel" && text(delegate, "type").is_none_or(|it| it == "bridge");
        let bridge = has_bridge.then(|| text(delegate, "bridge").unwrap_or("cni0").to_owned());
        let ipv6 = field(plugin, "ipam").and_then(|ipam| {
            let sets = field(&ipam.node, "ranges").map_or(&[][..], |it| it.node.items());
            let mut ranges = sets.iter().flat_map(|set| set.items()).chain([&ipam.node]);
            let range = ranges.find(|it| text(it, "subnet").is_some_and(|it| it.contains(':')))?;
            Some(self.at(Self::line(range, "subnet")))
        });
        // kube-router names its bridge so.
        let sets_up_bridge = bridge.as_deref() == Some("kube-bridge");
        Datapath { link, bridge, sets_up_bridge, forwarding, ipv6 }
    }
}
