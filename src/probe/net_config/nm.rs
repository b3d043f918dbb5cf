//! The links that NetworkManager brings up, from its own profiles and from netplan's.

use super::Boot;
use crate::{
    model::{
        Gap,
        net::{
            Addressing, Dns, Forecast, Interface, Link, Stack, Trouble, netplan::Netplan,
            networkd::Networkd,
        },
        nm::{self, Device, NetworkManager, Profile, ProfileSettings},
        path::file_name,
    },
    syntax::{Located, Origin},
};

pub fn rendered(boot: &Boot, netplan: &Netplan) -> Networkd {
    let own = netplan.for_network_manager();
    let (networks, devices) = (own.networks, own.devices);
    Networkd {
        stack: Stack::NetworkManager,
        systemd: boot.systemd,
        uses_domains: true,
        networks,
        devices,
    }
}

/// Why it will not take what netplan writes for it.
pub fn stopped(boot: &Boot, netplan: &Netplan) -> Option<Trouble> {
    let state = match &boot.known.nm.known()?.service {
        Some(service) if service.enabled => return None,
        Some(service) if service.masked => "masked",
        Some(_) => "not enabled",
        // A copy may leave the unit out, though hardly that one alone.
        None if !boot.root.is_complete()
            && boot.units.path("systemd-networkd.service") == Ok(None) =>
        {
            return None;
        }
        None => "not installed",
    };
    let problem = format!("the renderer is NetworkManager, which is {state}");
    let fix = "Make the renderer networkd, or install and enable NetworkManager.";
    Some(Trouble::new(problem, fix).at(&netplan.for_network_manager().chosen_at?))
}

/// It is stale by the next boot.
fn is_netplans(path: &str) -> bool {
    path.starts_with("/run/") && file_name(path).starts_with("netplan-")
}

pub fn plan(boot: &Boot, forecast: &mut Forecast) -> Result<(), Gap> {
    let unseen = |_| Gap::blocked("nm.running", "NetworkManager's profiles were not seen");
    let nm = boot.known.nm.get().map_err(unseen)?;
    let devices = match nm.running.if_any() {
        Ok(running) => running.and_then(Option::as_ref).map_or(&[][..], |own| &own.devices),
        Err(gap) if nm.starts_at_boot() => return Err(unseen(gap)),
        Err(_) => &[],
    };
    if devices.is_empty() && nm.starts_at_boot() {
        // It makes up a profile for an interface that has none.
        forecast.has_other_manager = true;
        return from_disk(nm, forecast).map_err(unseen);
    }
    for device in devices {
        let Some(interface) =
            forecast.now.interfaces.iter_mut().find(|own| own.name == device.name)
        else {
            continue;
        };
        interface.is_managed = true;
        let applied = device.applied.known().unwrap_or(&device.loaded);
        interface.shows_leases = applied.ip[0].method == "manual";
        if device.file.as_deref().is_some_and(is_netplans) {
            continue;
        }
        let next = Device { name: interface.next_name().to_owned(), ..device.clone() };
        let outcome = nm.at_boot(device, devices).map_err(unseen)?;
        match outcome {
            nm::Boot::Profile(profile)
                if !profile.fits(&next, devices) && interface.renamed.is_some() => {}
            nm::Boot::Profile(profile) if nm.starts_at_boot() => {
                forecast.plan.links.push(of_profile(interface, profile));
            }
            nm::Boot::Implicit(settings) if nm.starts_at_boot() => {
                let origin = Origin::file(device.file.as_deref().unwrap_or("/etc/NetworkManager"));
                interface.shows_leases = false;
                forecast.plan.links.push(link(
                    interface,
                    &origin,
                    settings,
                    Addressing::automatic(),
                ));
            }
            _ if forecast.plan.links.iter().any(|link| link.continues.contains(&device.name)) => {}
            _ => forecast.left_down.push(device.name.clone()),
        }
    }
    Ok(())
}

/// Where it cannot be asked: the best profile that names each interface.
fn from_disk(nm: &NetworkManager, forecast: &mut Forecast) -> Result<(), Gap> {
    let usable = |own: &&Profile| own.loads_at_boot() && own.autoconnect && !is_netplans(&own.path);
    let mut profiles = Vec::from_iter(nm.profiles.get()?.iter().filter(usable));
    profiles.sort_by_key(|own| std::cmp::Reverse((own.priority, own.last_used)));
    for profile in profiles {
        let Some(name) = &profile.interface else { continue };
        let Forecast { now, plan, .. } = forecast;
        let assumed = now.interfaces.is_empty().then(|| Interface::named(name));
        let interface =
            now.interfaces.iter().find(|own| own.next_name() == name).or(assumed.as_ref());
        if let Some(interface) =
            interface.filter(|_| !plan.links.iter().any(|link| link.name == *name))
        {
            plan.links.push(of_profile(interface, profile));
        }
    }
    Ok(())
}

fn of_profile(interface: &Interface, profile: &Profile) -> Link {
    link(interface, &Origin::file(&profile.path), &profile.settings, profile.addressing.clone())
}

fn link(
    interface: &Interface,
    origin: &Origin,
    settings: &ProfileSettings,
    addressing: Addressing,
) -> Link {
    let from_dhcp = settings.ip[0].takes_automatic_dns();
    let mut dns =
        Dns { servers_from_dhcp: from_dhcp, search_from_dhcp: from_dhcp, ..Dns::default() };
    for ip in &settings.ip {
        dns.servers
            .extend(ip.servers.iter().map(|&value| Located { value, origin: origin.clone() }));
        let origin = Origin { line: ip.search_line, ..origin.clone() };
        dns.search.extend(
            ip.search.iter().cloned().map(|value| Located { value, origin: origin.clone() }),
        );
    }
    Link { dns, addressing, ..Link::new(interface, Stack::NetworkManager, origin) }
}
