//! What the CNI config needs of the host's interfaces, and what systemd-networkd does to its own.

use super::{Boot, daemon_config};
use crate::{
    facts::net_config::{PodNetwork, Taken},
    model::{
        Gap,
        net::{Interface, networkd::Networkd},
    },
    root::Watch,
    syntax::{Located, Origin, yaml},
};

/// Plugins, with how the host's end of a pod's veth pair is named, and whether it is a bridge's port.
const VETHS: [(&str, &str, bool); 7] = [
    ("bridge", "veth", true),
    ("flannel", "veth", true),
    ("ptp", "veth", false),
    ("calico", "cali", false),
    ("cilium-cni", "lxc", false),
    ("aws-cni", "eni", false),
    ("azure-vnet", "azv", false),
];
/// It routes each pod by a rule that does not claim to be the kernel's.
const WITH_RULES: &str = "aws-cni";
/// The release that brought `ManageForeignRoutingPolicyRules=`.
const MANAGES_RULES: u32 = 249;

/// `networkd` is `None` if it does not run.
pub fn read(boot: &Boot, networkd: Option<&Networkd>) -> Result<PodNetwork, Gap> {
    let mut pods = PodNetwork::default();
    for path in boot.known.cni.known().iter().flat_map(|cni| &cni.files) {
        // `net.cni` reports one that does not load.
        let file = boot.root.read(path, Watch::No).ok();
        let Some(tree) = file.and_then(|file| yaml::parse(&file.bytes).ok()) else { continue };
        for plugin in tree.get("plugins").map_or(std::slice::from_ref(&tree), yaml::Node::items) {
            let kind = plugin.get("type").and_then(yaml::Node::as_str).unwrap_or_default();
            let master =
                plugin.get("master").filter(|_| ["macvlan", "ipvlan", "vlan"].contains(&kind));
            pods.interfaces.extend(master.and_then(|node| {
                Some(Located {
                    value: node.as_str()?.to_owned(),
                    origin: Origin::line(path, node.line),
                })
            }));
            // kube-router names its bridge so.
            pods.has_no_agent |= kind == "bridge"
                && plugin.get("bridge").and_then(yaml::Node::as_str) != Some("kube-bridge");
            let Some(networkd) = networkd else { continue };
            pods.taken = pods.taken.or_else(|| taken(networkd, kind));
            if kind == WITH_RULES && boot.systemd >= MANAGES_RULES && manages_rules(boot)? {
                pods.rules_at_risk = Some(kind.to_owned());
            }
        }
    }
    Ok(pods)
}

fn taken(networkd: &Networkd, plugin: &str) -> Option<Taken> {
    let (_, prefix, is_port) = VETHS.into_iter().find(|(own, ..)| *own == plugin)?;
    let veth = Interface {
        device_type: Some("ether".into()),
        kind: Some("veth".into()),
        driver: Some("veth".into()),
        permanent_mac: Some(String::new()),
        // Nothing is in force on it, so a condition that cannot be judged does not match.
        network_file: Some(String::new()),
        ..Interface::named(&format!("{prefix}0a1b2c3d"))
    };
    let (network, detaches) = networkd.takes(&veth)?;
    let term = network.settings.iter().find(|own| own.section == "Match");
    Some(Taken {
        origin: term.map_or(&network.origin, |own| &own.origin).clone(),
        pattern: format!("{prefix}*"),
        is_detached: is_port && detaches,
    })
}

fn manages_rules(boot: &Boot) -> Result<bool, Gap> {
    let config = daemon_config(boot.root, "networkd")?;
    Ok(config.flag("Network", "ManageForeignRoutingPolicyRules") != Some(false))
}
