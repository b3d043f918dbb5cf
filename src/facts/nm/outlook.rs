//! The search list and the nameservers, now and after the next boot.

use std::collections::{BTreeMap, HashSet};

use super::{Boot, Config, Device, Lists, NetworkManager, Profile};
use crate::facts::{
    Facts, Gap,
    dns::{ResolverFile, normal_domain},
    host::{boot::next_name, domain_of},
};

pub struct Outlook<'a> {
    /// What the node's programs use.
    pub now: Lists,
    /// What the applied settings come to.
    pub applied: Lists,
    /// What the next boot's settings come to.
    pub planned: Lists,
    /// That, and what NetworkManager learns by other ways, such as a VPN or a router.
    pub next: Lists,
    /// The domains of the host's names, which NetworkManager adds by itself.
    pub host_domains: Vec<String>,
    /// A network that we have not heard from may add to `next`.
    pub open: bool,
    /// NetworkManager writes the resolver file itself.
    pub writes: bool,
    /// Those that the next boot brings up.
    pub profiles: Vec<&'a Profile>,
    /// Empty for a copy.
    pub boots: Vec<(&'a Device, Boot<'a>)>,
}

/// How NetworkManager's settings reach the resolver.
#[derive(PartialEq)]
enum Reach {
    Writes,
    /// Through systemd-resolved, resolvconf or netconfig, which have other sources too.
    Feeds,
    Not,
}

impl<'a> Outlook<'a> {
    /// Skips where NetworkManager has no say, or where nm.running has the cause.
    pub fn of(facts: &'a Facts) -> Result<Self, Gap> {
        let (nm, host) = (facts.nm.get()?, facts.host.get()?);
        let running = nm.running.if_any()?;
        if !nm.starts_at_boot() || matches!(running, Some(None)) {
            return Err(Gap::skip("NetworkManager is not in use; see nm.running"));
        }
        let (running, config) = (running.and_then(Option::as_ref), nm.config.get()?);
        let file = host.resolver.get()?;
        let reach = reach(nm, config, file);
        if reach == Reach::Not {
            return Err(Gap::skip("NetworkManager leaves /etc/resolv.conf alone"));
        }
        let next = next_name(facts).ok().and_then(|next| next.name);
        let written = host.static_name.known().and_then(|name| Some(&*name.as_ref()?.value));
        let names = [host.name(), written, next.as_deref()].into_iter().flatten();
        // Under a public suffix, it takes the name itself.
        let host_domains = names.filter_map(|name| Some([domain_of(name)?, name])).flatten();
        let mut outlook = Self {
            now: Lists {
                search: file.search.clone(),
                servers: file.nameservers.iter().map(|server| server.address).collect(),
            },
            applied: Lists::default(),
            planned: Lists::default(),
            next: Lists::default(),
            host_domains: host_domains.map(normal_domain).collect(),
            open: false,
            writes: reach == Reach::Writes,
            profiles: Vec::new(),
            boots: Vec::new(),
        };
        let global = config.global.as_ref().map(|global| &global.value);
        let Some(running) = running else {
            if reach == Reach::Feeds || outlook.now.servers.is_empty() {
                return Err(Gap::live_only());
            }
            return outlook.on_disk(nm, config);
        };

        let devices = &running.devices;
        let (mut applied, mut planned) = (Vec::new(), Vec::new());
        for device in devices {
            let (now, boot) = (device.applied.get()?, nm.at_boot(device, devices)?);
            if let Some(next) = boot.settings() {
                outlook.open |=
                    (0..2).any(|i| next.ip[i].takes_automatic_dns() && !now.ip[i].is_automatic());
                planned.push((next, device));
            } else if device.is_main {
                return Err(Gap::skip("the main interface stays down at boot; see nm.running"));
            }
            if let Boot::Profile(profile) = boot {
                outlook.profiles.push(profile);
            }
            applied.push((now, device));
            outlook.boots.push((device, boot));
        }
        if devices.is_empty() || config.broken.is_some() || config.switched_off.is_some() {
            return Err(Gap::skip("NetworkManager brings up no interface; see nm.running"));
        }
        outlook.applied = nm.merge(&applied, running.global.as_ref());
        outlook.planned = nm.merge(&planned, global);
        let own = nm.own_view.clone().unwrap_or_default();
        outlook.next = Lists {
            search: with_others(&outlook.planned.search, &own.search, &outlook.applied.search),
            servers: with_others(&outlook.planned.servers, &own.servers, &outlook.applied.servers),
        };
        if reach == Reach::Feeds {
            outlook.now.search =
                with_others(&outlook.applied.search, &own.search, &outlook.applied.search);
        }
        let has_stub = config.dns.as_ref().is_some_and(|dns| dns.value != "default");
        if reach == Reach::Feeds || has_stub || nm.resolver_script.is_some() {
            outlook.now.servers.clone_from(&outlook.applied.servers);
        }
        Ok(outlook)
    }

    /// A copy shows no devices, so each interface that a profile names stands for one.
    fn on_disk(mut self, nm: &'a NetworkManager, config: &Config) -> Result<Self, Gap> {
        let mut best: BTreeMap<_, &Profile> = BTreeMap::new();
        for profile in nm.profiles.get()?.iter().filter(|p| p.loads_at_boot() && p.autoconnect) {
            let held = best.entry(&profile.interface).or_insert(profile);
            if (profile.priority, profile.last_used) > (held.priority, held.last_used) {
                *held = profile;
            }
        }
        if best.is_empty() {
            return Err(Gap::skip("this copy has no profile that NetworkManager brings up"));
        }
        let device = Device::default();
        let planned: Vec<_> = best.values().map(|profile| (&profile.settings, &device)).collect();
        self.planned = nm.merge(&planned, config.global.as_ref().map(|global| &global.value));
        self.next = self.planned.clone();
        self.open = planned.iter().any(|(settings, _)| settings.ip[0].takes_automatic_dns());
        if self.open {
            self.next.search = with_others(&self.next.search, &self.now.search, &self.next.search);
        }
        // Any of several profiles may be for a device that the node does not have.
        if planned.len() > 1 {
            self.next.search.retain(|domain| self.now.search.contains(domain));
        }
        self.profiles = best.into_values().collect();
        Ok(self)
    }
}

/// `first`, then what is in `all` and not accounted for by `known`.
fn with_others<T: Clone + Eq + std::hash::Hash>(first: &[T], all: &[T], known: &[T]) -> Vec<T> {
    let counted: HashSet<_> = first.iter().chain(known).collect();
    first.iter().chain(all.iter().filter(|item| !counted.contains(item))).cloned().collect()
}

fn reach(nm: &NetworkManager, config: &Config, file: &ResolverFile) -> Reach {
    let leads_to = |place| file.target.as_ref().is_some_and(|target| target.contains(place));
    let running = nm.running.known().and_then(Option::as_ref).map(|running| &*running.rc_manager);
    let by_helper = running.filter(|manager| ["resolvconf", "netconfig"].contains(manager));
    match config.rc_manager.as_deref().filter(|manager| *manager != "auto").or(by_helper) {
        _ if leads_to("/run/NetworkManager/") => Reach::Writes,
        _ if config.dns.as_ref().is_some_and(|dns| dns.value == "none") => Reach::Not,
        _ if leads_to("/systemd/resolv") => Reach::Feeds,
        _ if nm.resolver_locked => Reach::Not,
        Some("unmanaged") => Reach::Not,
        Some("resolvconf" | "netconfig") => Reach::Feeds,
        Some("file") => Reach::Writes,
        _ if file.target.is_some() => Reach::Not,
        _ => Reach::Writes,
    }
}
