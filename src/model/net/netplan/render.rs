//! The files that netplan writes for its definitions, as in its `networkd.c`.

use super::{Definition, Netplan, Renderer};
use crate::{
    model::net::config::Config,
    syntax::{Located, Origin},
};

/// What one renderer is given. NetworkManager's is in networkd's form too.
#[derive(Default)]
pub struct Rendered {
    /// Where the renderer is chosen.
    pub chosen_at: Option<Origin>,
    pub networks: Vec<Config>,
    pub devices: Vec<Config>,
}

impl Netplan {
    /// How the path of each file that it writes for systemd begins.
    pub const OUTPUT: &str = "/run/systemd/network/10-netplan-";

    fn written(&self) -> impl Iterator<Item = &Definition> {
        self.definitions.iter().filter(|_| self.is_tolerant || self.flaws.is_empty())
    }

    pub fn for_networkd(&self) -> Rendered {
        self.render(Renderer::Networkd)
    }

    pub fn for_network_manager(&self) -> Rendered {
        self.render(Renderer::NetworkManager)
    }

    /// The `.link` files that rename an interface.
    pub fn links(&self) -> impl Iterator<Item = Config> {
        self.written().filter_map(|definition| {
            let name = definition.set_name.as_ref()?;
            let mut link = file(definition, "link");
            link.settings
                .extend(definition.settings.iter().filter(|own| own.section == "Match").cloned());
            let original = original_name(definition);
            let original = original
                .map(|it| definition.setting(["Match", "OriginalName"], it.value, &it.origin));
            link.settings.extend(original);
            link.settings.push(definition.setting(["Link", "Name"], &name.value, &name.origin));
            Some(link)
        })
    }

    fn render(&self, wanted: Renderer) -> Rendered {
        let mut rendered = Rendered::default();
        for definition in self.written() {
            let chosen = definition.renderer.as_ref().or(self.renderer.as_ref());
            if chosen.map_or(Renderer::Networkd, |own| own.value) != wanted {
                continue;
            }
            rendered.chosen_at = chosen.map(|own| own.origin.clone());
            rendered.networks.push(self.network(definition));
            if let Some(kind) = virtual_kind(definition) {
                let mut device = file(definition, "netdev");
                device.settings =
                    Vec::from([("Name", &*definition.id), ("Kind", kind)].map(|(key, value)| {
                        definition.setting(["NetDev", key], value, &definition.origin)
                    }));
                rendered.devices.push(device);
            }
        }
        rendered
    }

    fn network(&self, definition: &Definition) -> Config {
        let mut network = file(definition, "network");
        let mut add = |name, value: &str, origin: &Origin| {
            network.settings.push(definition.setting(name, value, origin));
        };
        if let Some(name) = definition.set_name.clone().or_else(|| original_name(definition)) {
            add(["Match", "Name"], &name.value, &name.origin);
        }
        let client = match definition.dhcp {
            // What it passes through may give any address.
            _ if definition.has_passthrough => "yes",
            [true, true] => "yes",
            [true, false] => "ipv4",
            [false, true] => "ipv6",
            [false, false] => "no",
        };
        add(["Network", "DHCP"], client, &definition.origin);
        for upper in &self.definitions {
            let key = match &*upper.kind {
                "bonds" => "Bond",
                "bridges" => "Bridge",
                "vlans" => "VLAN",
                _ => continue,
            };
            if let Some(reference) = upper.lower.iter().find(|own| own.value == definition.id) {
                add(["Network", key], &upper.id, &reference.origin);
            }
        }
        network.settings.extend(definition.settings.iter().cloned());
        network
    }
}

fn file(definition: &Definition, ending: &str) -> Config {
    Config::new(&format!("{}{}.{ending}", Netplan::OUTPUT, definition.id), &definition.origin)
}

/// Without a `match`, the ID is the name.
fn original_name(definition: &Definition) -> Option<Located<String>> {
    let id = || Located { value: definition.id.clone(), origin: definition.origin.clone() };
    if definition.has_match { definition.matched_name.clone() } else { Some(id()) }
}

fn virtual_kind(definition: &Definition) -> Option<&'static str> {
    match &*definition.kind {
        "bonds" => Some("bond"),
        "bridges" => Some("bridge"),
        "vlans" => Some("vlan"),
        "vrfs" => Some("vrf"),
        "dummy-devices" => Some("dummy"),
        "virtual-ethernets" => Some("veth"),
        "tunnels" => Some("tunnel"),
        _ => None,
    }
}
