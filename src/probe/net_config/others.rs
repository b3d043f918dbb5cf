//! What else gives the host addresses and routes: scripts, and programs whose boot is not forecast.

use super::{Boot, optional};
use crate::{
    facts::boot_scripts::Command,
    model::{
        Gap,
        net::{
            Forecast, Prefix, Script,
            ip_command::{self, Added},
        },
        path::file_name,
    },
    probe::nm::ifcfg,
    root::Watch,
    syntax::{Located, numbered},
};

const MANAGERS: [&str; 6] = [
    "wicked.service",
    "dhcpcd.service",
    "dhcpcd5.service",
    "connman.service",
    "network.service",
    "netctl.service",
];
const ROUTING_DAEMONS: [&str; 6] = [
    "frr.service",
    "bird.service",
    "zebra.service",
    "keepalived.service",
    "pacemaker.service",
    "gobgpd.service",
];
const IFCFG: [&str; 2] = ["/etc/sysconfig/network-scripts", "/etc/sysconfig/network"];

pub fn read(boot: &Boot, forecast: &mut Forecast) -> Result<(), Gap> {
    let (root, enabled) = (boot.root, boot.units.enabled()?);
    let has = |units: &[&str]| enabled.iter().any(|name| units.contains(&&**name));
    let shows_a_stack = root.is_complete() || root.exists("/run/systemd/system")?;
    forecast.has_routing_daemon = has(&ROUTING_DAEMONS);
    forecast.has_other_manager |= has(&MANAGERS)
        || root.exists("/etc/rc.d/init.d/network")?
        // udev starts it for each interface of a private network at Hetzner.
        || boot.units.path("hc-net-ifup@.service")?.is_some()
        || boot.parameter("ip").is_some()
        || !shows_a_stack && forecast.plan.links.is_empty() && forecast.plan.flaws.is_empty();
    if !has(&["NetworkManager.service"]) {
        written_addresses(boot, forecast)?;
    }
    for command in boot.known.boot_scripts.known().iter().flat_map(|scripts| &scripts.commands) {
        scripted(command, forecast);
    }
    Ok(())
}

/// Those in the files of the network scripts, wicked and dhcpcd.
fn written_addresses(boot: &Boot, forecast: &mut Forecast) -> Result<(), Gap> {
    let mut found: Vec<Located<Prefix>> = Vec::new();
    for directory in IFCFG {
        for path in boot.list(directory, "", Watch::No)? {
            if ifcfg::is_profile(file_name(&path))
                && let Some(file) = optional(boot.root, &path, Watch::Wake)?
            {
                found.extend(ifcfg::parse(&path, &file.text()).addressing.addresses);
            }
        }
    }
    if let Some(file) = optional(boot.root, "/etc/dhcpcd.conf", Watch::No)? {
        for (number, line) in numbered(&file.text()) {
            let value = line.trim().strip_prefix("static ip_address=").and_then(Prefix::parse);
            found.extend(value.map(|value| Located { value, origin: file.origin(number) }));
        }
    }
    let bare = |own: Located<Prefix>| Located { value: own.value.address(), origin: own.origin };
    forecast.other_addresses.extend(found.into_iter().map(bare));
    Ok(())
}

/// What a command spells out goes to its link.
fn scripted(command: &Command, forecast: &mut Forecast) {
    let Some((added, interface)) = ip_command::parse(&command.words) else { return };
    let origin = command.origin.clone();
    let link = forecast.plan.links.iter_mut().find(|link| match (interface, added) {
        (Some(name), _) => link.name == name,
        (None, Added::Route(Some(route))) => link.addressing.accepts(&route),
        (None, _) => false,
    });
    if link.is_some_and(|link| added.add_to(&mut link.addressing, &origin)) {
        return;
    }
    if let Added::Address(Some(address)) = added {
        forecast.other_addresses.push(Located { value: address.address(), origin: origin.clone() });
    }
    // A route that is spelled out needs an interface that is up.
    if !matches!(added, Added::Route(Some(_))) {
        forecast.scripts.push(Script { added, interface: interface.map(str::to_owned), origin });
    }
}
