//! How the packets of a network's pods meet the host's firewall.

use ipnet::IpNet;

use super::{Network, field, text};
use crate::{
    model::firewall::traffic::{AddOn, Pods},
    syntax::yaml::Node,
};

impl Network {
    pub fn pods(&self, is_ipv6: bool) -> Pods {
        let Some(main) = self.plugins.first() else { return Pods::default() };
        let has_firewall = self.plugins.iter().any(|it| text(it, "type") == Some("firewall"));
        let bridge = text(main, "bridge").unwrap_or("cni0");
        let (interface, add_on) = match text(main, "type").unwrap_or_default() {
            // kube-router's.
            "bridge" if bridge == "kube-bridge" => (bridge, AddOn::Accepts),
            "bridge" => (bridge, AddOn::Nothing),
            "ptp" => ("veth*", AddOn::Nothing),
            "flannel" => (bridge, AddOn::Accepts),
            "calico" => return Pods { interface: Some("cali*".into()), ..Pods::default() },
            _ => return Pods::default(),
        };
        let ipam = field(main, "ipam").map(|entry| &entry.node);
        let ranges =
            ipam.and_then(|ipam| field(ipam, "ranges")).map_or(&[][..], |it| it.node.items());
        let subnets = ipam.into_iter().chain(ranges.iter().flat_map(Node::items));
        let mut subnets = subnets.filter_map(|node| text(node, "subnet")?.parse::<IpNet>().ok());
        Pods {
            network: subnets.find(|subnet| subnet.addr().is_ipv6() == is_ipv6),
            interface: Some(interface.to_owned()),
            add_on: if has_firewall { AddOn::AcceptsFirst } else { add_on },
        }
    }
}
