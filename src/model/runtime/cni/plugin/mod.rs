//! One plugin of a network. The rules follow `plugins/main/` and `plugins/meta/` of
//! containernetworking/plugins; of any other plugin, only its programs are asked for.

mod ipam;

use std::sync::LazyLock;

use super::{Network, Places, field, is_on, text};
use crate::{
    model::runtime::{Effect, Fault, Setup, Thing, schema::Schema, settings::Settings, shown},
    syntax::yaml::{Node, Value},
};

static KEYS: LazyLock<Schema> =
    LazyLock::new(|| Schema::new(include_str!("../../../../../data/runtime/cni.txt")));

/// Those that give a pod an interface, and leave its address to `ipam`.
const MAIN: [&str; 4] = ["bridge", "ptp", "macvlan", "ipvlan"];
/// Those that only work on what an earlier plugin has made.
const CHAINED: [&str; 6] = ["portmap", "bandwidth", "firewall", "tuning", "sbr", "vrf"];

pub fn is_reference(kind: &str) -> bool {
    MAIN.contains(&kind) || CHAINED.contains(&kind)
}

pub struct Plugin<'a> {
    pub network: &'a Network,
    pub node: &'a Node,
    /// Its place in the chain.
    pub index: usize,
}

impl Plugin<'_> {
    pub fn kind(&self) -> &str {
        text(self.node, "type").unwrap_or_default()
    }

    pub fn fault(&self, key: &str, problem: impl Into<String>, fix: impl Into<String>) -> Fault {
        self.network.fault(Network::line(self.node, key), problem, fix)
    }

    /// The keys of an object that a table of the schema gives another type.
    pub fn mistyped(&self, table: &str, node: &Node) -> Vec<Fault> {
        let settings = Settings::decode(&KEYS.keys(None), &self.network.path, &[table], node);
        settings.mistyped(Effect::NoPods).collect()
    }

    fn number(&self, key: &str) -> Option<i128> {
        match field(self.node, key)?.node.value {
            Value::Int(number) => Some(number).filter(|number| *number != 0),
            _ => None,
        }
    }

    pub fn runs(&self, places: &Places, gives_address: bool, setup: &mut Setup) {
        let kind = self.kind();
        places.runs(kind, &self.network.at(Network::line(self.node, "type")), setup);
        let mistyped = [self.mistyped("all", self.node), self.mistyped(kind, self.node)].concat();
        if !mistyped.is_empty() {
            return setup.faults.extend(mistyped);
        }
        setup.faults.extend(self.misplaced(gives_address).or_else(|| self.out_of_range()));
        if is_on(self.node, "ipMasq") && ["bridge", "ptp"].contains(&kind) {
            let fault =
                self.fault("ipMasq", "iptables, which `ipMasq` needs,", "Install iptables.");
            let fault = Fault { code: "cni-iptables", ..fault };
            setup.needs.push(fault.unless(Thing::AnyProgram(&["iptables", "nft"])));
        }
        if MAIN[2..].contains(&kind)
            && let Some(master) = text(self.node, "master")
        {
            let name = format!("the interface `{}`", shown(master));
            let fault = self.fault("master", name, "Name an interface of this node.");
            setup.needs.push(fault.unless(Thing::Interface(master.to_owned())));
        }
        let ipam = field(self.node, "ipam").map(|entry| &entry.node);
        match ipam.and_then(|ipam| Some((ipam, text(ipam, "type")?))) {
            // Other plugins have managers built in, under names that are no programs.
            Some((ipam, name)) if MAIN.contains(&kind) || kind == "calico" => {
                places.runs(name, &self.network.at(Network::line(ipam, "type")), setup);
                if MAIN.contains(&kind) {
                    ipam::assigns(self, ipam, name, gives_address, setup);
                }
            }
            None if MAIN.contains(&kind) && gives_address && self.is_all_reference() => {
                let problem =
                    format!("`{kind}` has no `ipam` with a type, so a pod gets no address");
                setup.faults.push(self.fault("ipam", problem, "Add it, such as host-local."));
            }
            _ => {}
        }
    }

    /// Whether nothing in the chain can do more than the rules here know of.
    pub fn is_all_reference(&self) -> bool {
        self.network.plugins.iter().all(|plugin| text(plugin, "type").is_some_and(is_reference))
    }

    fn misplaced(&self, gives_address: bool) -> Option<Fault> {
        let (kind, plugins) = (self.kind(), &self.network.plugins);
        let makes_interface =
            |plugin: &Node| text(plugin, "type").is_some_and(|it| MAIN.contains(&it));
        let (problem, fix) = if self.index == 0 && CHAINED.contains(&kind) {
            ("comes first, and works only after a plugin that makes the interface", "Move it down.")
        } else if kind == "loopback" && plugins.len() == 1 && gives_address {
            (
                "alone gives a pod no address",
                "Rename this file so that it sorts last, or remove it.",
            )
        } else if MAIN.contains(&kind) && plugins[..self.index].iter().any(makes_interface) {
            ("would make the pod's interface a second time", "Remove one of the two.")
        } else {
            return None;
        };
        Some(self.fault("type", format!("`{kind}` {problem}"), fix))
    }

    fn out_of_range(&self) -> Option<Fault> {
        let (kind, node) = (self.kind(), self.node);
        let outside = |key, least, most| self.number(key).is_some_and(|it| it < least || it > most);
        let not_among =
            |key, words: &[&str]| text(node, key).is_some_and(|it| !words.contains(&it));
        let is_lone = |rate, burst| self.number(rate).is_some() != self.number(burst).is_some();
        let bad_name = |name: &str| name.len() > 15 || name.contains(['/', ':', ' ']);
        let sysctls = field(node, "sysctl").map_or(&[][..], |entry| entry.node.entries());
        let (key, wanted) = match kind {
            _ if is_reference(kind) && outside("mtu", 68, 65535) => ("mtu", "from 68 to 65535"),
            "bridge" if outside("vlan", 0, 4094) => ("vlan", "from 0 to 4094"),
            "bridge" if text(node, "bridge").is_some_and(bad_name) => {
                ("bridge", "a name of at most 15 characters, with no space, `/` or `:`")
            }
            "bridge" if is_on(node, "hairpinMode") && is_on(node, "promiscMode") => {
                ("promiscMode", "false while hairpinMode is true")
            }
            "macvlan" if not_among("mode", &["bridge", "private", "vepa", "passthru"]) => {
                ("mode", "bridge, private, vepa or passthru")
            }
            "ipvlan" if not_among("mode", &["l2", "l3", "l3s"]) => ("mode", "l2, l3 or l3s"),
            "portmap" if outside("markMasqBit", 0, 31) => ("markMasqBit", "from 0 to 31"),
            "bandwidth" if is_lone("ingressRate", "ingressBurst") => {
                ("ingressRate", "set together with ingressBurst")
            }
            "bandwidth" if is_lone("egressRate", "egressBurst") => {
                ("egressRate", "set together with egressBurst")
            }
            "tuning" if sysctls.iter().any(|entry| !entry.key.starts_with("net")) => {
                ("sysctl", "only keys under `net`")
            }
            _ => return None,
        };
        Some(self.fault(key, format!("`{key}` must be {wanted}"), format!("Make it {wanted}.")))
    }
}
