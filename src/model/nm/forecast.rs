//! The search list and the nameservers, now and after the next boot.

use std::collections::{BTreeMap, HashSet};

use super::{Boot, Device, Lists, MergedConfig, NetworkManager, Profile};
use crate::model::{
    Fact, Gap,
    glibc::ResolverFile,
    names::{domain_of, normal_domain},
};

pub struct ResolverForecast<'a> {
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
enum Control {
    Writes,
    /// Through systemd-resolved, resolvconf or netconfig, which have other sources too.
    Feeds,
    Not,
}

impl<'a> ResolverForecast<'a> {
    /// Skips where NetworkManager has no say. `hostnames` are the host's, now and after the boot.
    pub fn of(
        nm: &'a NetworkManager,
        file: &Fact<ResolverFile>,
        hostnames: &[&str],
    ) -> Result<Self, Gap> {
        let running = nm.running.if_any()?;
        if !nm.starts_at_boot() || matches!(running, Some(None)) {
            let has_devices = nm.devices().is_ok_and(|devices| !devices.is_empty());
            let why = "NetworkManager is not in use";
            return Err(if nm.starts_at_boot() || has_devices {
                Gap::blocked("nm.running", why)
            } else {
                Gap::skip(why)
            });
        }
        let (running, config) = (running.and_then(Option::as_ref), nm.config.get()?);
        let file = file.get()?;
        let control = control(nm, config, file);
        if control == Control::Not {
            return Err(Gap::skip("NetworkManager leaves /etc/resolv.conf alone"));
        }
        // Under a public suffix, it takes the name itself.
        let host_domains =
            hostnames.iter().filter_map(|name| Some([domain_of(name)?, name])).flatten();
        let mut forecast = Self {
            now: Lists {
                search: file.search.clone(),
                servers: file.nameservers.iter().map(|server| server.address).collect(),
            },
            applied: Lists::default(),
            planned: Lists::default(),
            next: Lists::default(),
            host_domains: host_domains.map(normal_domain).collect(),
            open: false,
            writes: control == Control::Writes,
            profiles: Vec::new(),
            boots: Vec::new(),
        };
        let global = config.global.as_ref().map(|global| &global.value);
        let Some(running) = running else {
            if control == Control::Feeds || forecast.now.servers.is_empty() {
                return Err(Gap::live_only());
            }
            return forecast.on_disk(nm, config);
        };

        let devices = &running.devices;
        let (mut applied, mut planned) = (Vec::new(), Vec::new());
        for device in devices {
            let (now, boot) = (device.applied.get()?, nm.at_boot(device, devices)?);
            if let Some(next) = boot.settings() {
                forecast.open |=
                    (0..2).any(|i| next.ip[i].takes_automatic_dns() && !now.ip[i].is_automatic());
                planned.push((next, device));
            } else if device.is_main {
                return Err(Gap::blocked("nm.running", "the main interface stays down at boot"));
            }
            if let Boot::Profile(profile) = boot {
                forecast.profiles.push(profile);
            }
            applied.push((now, device));
            forecast.boots.push((device, boot));
        }
        let why = "NetworkManager brings up no interface";
        if devices.is_empty() {
            return Err(Gap::skip(why));
        } else if config.broken.is_some() || config.switched_off.is_some() {
            return Err(Gap::blocked("nm.running", why));
        }
        forecast.applied = nm.merge(&applied, running.global.as_ref());
        forecast.planned = nm.merge(&planned, global);
        let own = nm.own_view.clone().unwrap_or_default();
        forecast.next = Lists {
            search: with_others(&forecast.planned.search, &own.search, &forecast.applied.search),
            servers: with_others(
                &forecast.planned.servers,
                &own.servers,
                &forecast.applied.servers,
            ),
        };
        if control == Control::Feeds {
            forecast.now.search =
                with_others(&forecast.applied.search, &own.search, &forecast.applied.search);
        }
        let has_stub = config.dns.as_ref().is_some_and(|dns| dns.value != "default");
        if control == Control::Feeds || has_stub || nm.resolver_script.is_some() {
            forecast.now.servers.clone_from(&forecast.applied.servers);
        }
        Ok(forecast)
    }

    /// A copy shows no devices, so each interface that a profile names stands for one.
    fn on_disk(mut self, nm: &'a NetworkManager, config: &MergedConfig) -> Result<Self, Gap> {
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

fn control(nm: &NetworkManager, config: &MergedConfig, file: &ResolverFile) -> Control {
    let leads_to = |place| file.target.as_ref().is_some_and(|target| target.contains(place));
    let running = nm.running.known().and_then(Option::as_ref).map(|running| &*running.rc_manager);
    let by_helper = running.filter(|manager| ["resolvconf", "netconfig"].contains(manager));
    match config.rc_manager.as_deref().filter(|manager| *manager != "auto").or(by_helper) {
        _ if leads_to("/run/NetworkManager/") => Control::Writes,
        _ if config.dns.as_ref().is_some_and(|dns| dns.value == "none") => Control::Not,
        _ if leads_to("/systemd/resolv") => Control::Feeds,
        _ if nm.resolver_locked => Control::Not,
        Some("unmanaged") => Control::Not,
        Some("resolvconf" | "netconfig") => Control::Feeds,
        Some("file") => Control::Writes,
        _ if file.target.is_some() => Control::Not,
        _ => Control::Writes,
    }
}
