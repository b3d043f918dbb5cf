//! Whether systemd-resolved's stub answers after the next boot, where the host rests on it.

use super::{Lists, resolved};
use crate::{
    model::{
        Gap,
        glibc::{RESOLV_CONF, ResolverFile, is_resolved},
        net::Trouble,
        systemd::Installed,
    },
    probe::{net_config::daemon_config, os, systemd::units},
    root::Root,
    syntax::{Format, Origin, numbered},
};

const UNIT: &str = "systemd-resolved.service";
/// From this release, `stub-resolv.conf` lists the real servers while the stub is off.
const FOLLOWS_LISTENER: u32 = 247;

pub fn dead_end(root: &Root, file: &ResolverFile, next: &Lists) -> Result<Option<Trouble>, Gap> {
    let Some(first) = file.nameservers.first() else { return Ok(None) };
    if !file.nameservers.iter().all(|server| is_resolved(server.address)) {
        return Ok(None);
    }
    let is_its_file = file.target.as_ref().is_some_and(|path| path.starts_with(resolved::RUN));
    let is_off = |unit: Installed| unit.masked || !unit.enabled && root.is_complete();
    // `dns.nameservers` reports a link whose target is lost.
    if !is_its_file && units::find(root, UNIT)?.is_some_and(is_off) {
        let problem = format!("this names the stub of {UNIT}, which the next boot does not start");
        let fix = format!("Enable {UNIT}, or list the real nameservers in {RESOLV_CONF}.");
        return Ok(Some(Trouble::new(problem, fix).at(&first.origin)));
    }
    let config = daemon_config(root, "resolved")?;
    let listener = config.last("Resolve", "DNSStubListener");
    if let Some(off) = listener.filter(|own| own.flag() == Some(false))
        && config.last("Resolve", "DNSStubListenerExtra").is_none()
        && !(is_its_file && os::systemd_release(root, &os::release(root)?) >= FOLLOWS_LISTENER)
    {
        let problem = format!("this turns off the stub, the only nameserver in {RESOLV_CONF}");
        let fix = format!("Remove this line, or link {RESOLV_CONF} to {}.", resolved::OUTPUT);
        return Ok(Some(Trouble::new(problem, fix).at(&off.origin)));
    }
    let servers = next.servers.as_deref().unwrap_or_default();
    let Some(upstream) = servers.first() else { return Ok(None) };
    if !servers.iter().all(|own| own.value.is_loopback()) {
        return Ok(None);
    }
    Ok(dnsmasq_asks_stub(root)?.map(|origin| {
        let problem = format!(
            "systemd-resolved forwards to dnsmasq at {}, and dnsmasq forwards back ({origin})",
            upstream.value
        );
        Trouble::new(problem, "Give one of the two a real nameserver.").at(&upstream.origin)
    }))
}

/// The line that makes the stub dnsmasq's only upstream.
fn dnsmasq_asks_stub(root: &Root) -> Result<Option<Origin>, Gap> {
    if !units::find(root, "dnsmasq.service")?.is_some_and(|unit| unit.enabled) {
        return Ok(None);
    }
    let names = root.list("/etc/dnsmasq.d", "", Format::Ini)?;
    let paths = names.iter().map(|name| format!("/etc/dnsmasq.d/{name}"));
    let mut origin = Origin::file(RESOLV_CONF);
    for path in paths.chain(["/etc/dnsmasq.conf".into()]) {
        let Some(file) = root.read_optional(&path, Format::Ini)? else { continue };
        for (number, line) in numbered(&file.text()) {
            match line.split_once('=').map(|(key, value)| (key.trim(), value.trim())) {
                Some(("server", server)) if server.parse().is_ok_and(is_resolved) => {
                    origin = file.origin(number);
                }
                // One for some domains only.
                Some(("server", server)) if server.starts_with('/') => {}
                Some(("server" | "resolv-file" | "servers-file" | "conf-file", _)) => {
                    return Ok(None);
                }
                _ => {}
            }
        }
    }
    Ok(Some(origin))
}
