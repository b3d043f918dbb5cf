//! Which `.network` file each interface gets from systemd-networkd, as in `networkd-link.c`.

mod settings;

use super::{
    Interface, Link, Plan, Stack, Trouble,
    config::{Config, Setting},
};
use crate::model::runtime::shown;

/// These stand on other interfaces, and carry nothing without one.
const STACKED: [&str; 8] =
    ["bond", "bridge", "vlan", "macvlan", "ipvlan", "dummy", "vrf", "batadv"];
/// Of bridges on VLANs on bonds.
const MAX_DEPTH: usize = 4;
/// From this release, it takes an interface out of a bridge that the file does not name.
const DETACHES_PORTS: u32 = 249;

/// The files in the order of their names. netplan's for NetworkManager are judged in this form too.
pub struct Networkd {
    pub stack: Stack,
    pub systemd: u32,
    /// It searches a lease's domains, unless a file says otherwise.
    pub uses_domains: bool,
    pub networks: Vec<Config>,
    pub devices: Vec<Config>,
}

/// An interface that the boot has, with its file.
type Matched<'a> = (Interface, &'a Config);

impl Networkd {
    /// The first that matches.
    pub fn network_of(&self, interface: &Interface) -> Option<&Config> {
        let names = Vec::from_iter(interface.next_names());
        self.networks.iter().find(|network| {
            network.matches(interface, "Name", &names).unwrap_or_else(|| {
                let in_force = interface.network_file.as_ref();
                in_force.map_or(!network.is_vendors(), |path| *path == network.path)
            })
        })
    }

    /// The names that the admin's files give in full, for a copy that does not show its interfaces.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        let own = self.networks.iter().filter(|network| !network.is_vendors());
        let names = own.flat_map(|network| network.words("Match", "Name"));
        names.filter(|name| !name.contains(['*', '?', '[', '!']))
    }

    /// `stopped` is why the program will not run.
    pub fn plan(&self, interfaces: &[Interface], stopped: Option<&Trouble>, plan: &mut Plan) {
        let made =
            Vec::from_iter(self.devices.iter().filter_map(|device| made(device, interfaces)));
        let lasts =
            |own: &&Interface| !own.is_stacked() && !made.iter().any(|it| it.name == own.name);
        let all = interfaces.iter().filter(lasts).chain(&made);
        let matched =
            Vec::from_iter(all.filter_map(|own| Some((own.clone(), self.network_of(own)?))));
        for (interface, network) in &matched {
            match stopped.cloned().or_else(|| held_down(interface, network, &made)) {
                Some(trouble) => plan.held_down.push((interface.name.clone(), trouble)),
                None => {
                    let mut link = Link::new(interface, self.stack, &network.origin);
                    settings::apply(self, network, &mut link, &mut plan.flaws);
                    if self.stack == Stack::NetworkManager {
                        link.addressing.routes.iter_mut().for_each(|it| it.value.on_link = true);
                    }
                    link.is_wired = stand(interface, &matched, &mut link, 0);
                    plan.links.push(link);
                }
            }
        }
        for interface in interfaces {
            if !matched.iter().any(|(own, _)| own.name == interface.name) {
                let hint = self.meant_for(interface);
                plan.unmatched.extend(hint.map(|hint| (interface.name.clone(), hint)));
            }
        }
    }

    /// A file that has the interface's address, or is in force on it, and will not match it.
    fn meant_for(&self, interface: &Interface) -> Option<Trouble> {
        let has_address = |own: &Setting| {
            let address = own.value.split('/').next().and_then(|address| address.parse().ok());
            own.key == "Address" && address.is_some_and(|it| interface.addresses.contains(&it))
        };
        let network = self.networks.iter().find(|network| {
            interface.network_file.as_ref() == Some(&network.path)
                || network.settings.iter().any(has_address)
        })?;
        let asked = Vec::from_iter(network.settings.iter().filter(|own| own.section == "Match"));
        let name = &interface.name;
        if interface.is_stacked() && self.network_of(interface).is_some() {
            let trouble =
                Trouble::new(format!("no file creates {name}"), "Define the device again.");
            return Some(trouble.at(&network.origin));
        }
        let terms = Vec::from_iter(asked.iter().map(|own| format!("{}={}", own.key, own.value)));
        let terms = if terms.is_empty() { "nothing".into() } else { shown(&terms.join(" and ")) };
        let mac = interface.permanent_mac.as_ref().map(|mac| format!(" ({mac})"));
        let trouble = Trouble::new(
            format!("this file matches {terms}, and not {name}{}", mac.unwrap_or_default()),
            format!("Make it match {}.", interface.next_name()),
        );
        Some(trouble.at(asked.first().map_or(&network.origin, |own| &own.origin)))
    }

    /// The admin's file that takes an interface which is for the CNI to set up, with whether it also
    /// takes that out of its bridge.
    pub fn takes(&self, interface: &Interface) -> Option<(&Config, bool)> {
        let network = self.network_of(interface).filter(|network| !network.is_vendors())?;
        let is_on = |section, key| network.flag(section, key) == Some(true);
        let detaches = self.systemd >= DETACHES_PORTS && !is_on("Network", "KeepMaster");
        (!is_on("Link", "Unmanaged")).then_some((network, detaches))
    }
}

/// What a `.netdev` creates.
fn made(device: &Config, today: &[Interface]) -> Option<Interface> {
    let (name, kind) =
        (&device.last("NetDev", "Name")?.value, &device.last("NetDev", "Kind")?.value);
    let known = today.iter().find(|own| own.name == *name).cloned();
    let has_own_type = ["bond", "bridge", "vlan", "vxlan", "wireguard"].contains(&&**kind);
    Some(Interface {
        kind: Some(kind.clone()),
        device_type: Some(if has_own_type { kind.clone() } else { "ether".into() }),
        driver: Some(kind.clone()),
        permanent_mac: Some(String::new()),
        ..known.unwrap_or_else(|| Interface::named(name))
    })
}

fn master(network: &Config) -> Option<&Setting> {
    network.last("Network", "Bond").or(network.last("Network", "Bridge"))
}

fn stays_down(network: &Config) -> Option<&Setting> {
    let policy = network.last("Link", "ActivationPolicy");
    policy.filter(|policy| ["manual", "down", "always-down"].contains(&&*policy.value))
}

fn held_down(interface: &Interface, network: &Config, made: &[Interface]) -> Option<Trouble> {
    let name = &interface.name;
    let remove = "Remove this setting.";
    if let Some(unmanaged) = network.last("Link", "Unmanaged").filter(|it| it.flag() == Some(true))
    {
        let problem = format!("this is the first file to match {name}, and has Unmanaged=yes");
        let fix = format!("Narrow its [Match], so that it leaves {name} out.");
        return Some(Trouble::new(problem, fix).at(&unmanaged.origin));
    }
    if let Some(policy) = stays_down(network) {
        let problem = format!("this activation mode keeps {name} down");
        return Some(Trouble::new(problem, remove).at(&policy.origin));
    }
    let master = master(network).filter(|it| made.iter().any(|own| own.name == it.value))?;
    let other = shown(&master.value);
    let fix = format!("Give {other} the addresses and routes of {name}, or take the port out.");
    let problem = format!("{name} becomes a port of {other}, which has no address");
    Some(Trouble::new(problem, fix).at(&master.origin))
}

/// Notes in `link` what lies beneath an interface, and says whether that leads to a wire.
fn stand(interface: &Interface, all: &[Matched], link: &mut Link, depth: usize) -> bool {
    let Some(kind) = interface.kind.as_deref().filter(|kind| STACKED.contains(kind)) else {
        return true;
    };
    link.is_tagged |= kind == "vlan";
    let carries = |(_, network): &&Matched| {
        let mut children =
            ["VLAN", "MACVLAN", "IPVLAN"].iter().flat_map(|key| network.words("Network", key));
        let is_port = master(network).is_some_and(|master| master.value == interface.name);
        (is_port || children.any(|name| name == interface.name)) && stays_down(network).is_none()
    };
    let mut is_wired = false;
    for (lower, _) in all.iter().filter(carries).filter(|_| depth < MAX_DEPTH) {
        if !link.continues.contains(&lower.name) {
            link.continues.push(lower.name.clone());
            is_wired |= stand(lower, all, link, depth + 1);
        }
    }
    is_wired
}
