//! NetworkManager, on disk and over D-Bus.

pub mod addressing;
mod bus;
mod config;
pub mod ifcfg;
mod keyfile;
mod profiles;
mod running;
mod variant;

pub use bus::Bus;
use rustix::fs::{IFlags, ioctl_getflags};

use super::{Context, host, systemd::units};
use crate::{
    model::{
        Fact, Gap,
        glibc::RESOLV_CONF,
        nm::{Lists, NetworkManager, UnitState},
        path::file_name,
    },
    root::{Root, Watch},
    syntax::{Format, resolv_conf},
};

pub const OWN_RESOLV_CONF: &str = "/run/NetworkManager/resolv.conf";
const UNIT: &str = "NetworkManager.service";
/// OpenShift 3's, and those of OpenShift 4 on premises and on a single node.
const RESOLVER_SCRIPTS: [&str; 3] = ["99-origin-dns.sh", "30-resolv-prepender", "forcedns"];

pub async fn probe(context: &Context, bus: &mut Bus) -> Result<NetworkManager, Gap> {
    let deadline = context.network_deadline();
    let mut nm = context.read("NetworkManager's files", deadline, read).await?;
    let answer = match (context.root.socket(bus::SYSTEM), &nm.service) {
        (Ok(socket), Some(service)) => {
            bus.look(&socket, context.daemon, service.enabled, deadline).await
        }
        (Ok(_), None) => Ok(None),
        (Err(gap), _) => Err(gap),
    };
    if let Ok(Some((Some(version), _))) = answer {
        nm.version = Some(version);
    }
    nm.running = answer.map(|answer| answer.map(|(_, running)| running)).into();
    Ok(nm)
}

/// All but `running`.
fn read(root: &Root) -> Result<NetworkManager, Gap> {
    let units = units::Units::new(root)?;
    let Some(unit) = units.find(UNIT)? else {
        let absent = Gap::skip("NetworkManager is not installed");
        let (config, profiles) = (absent.clone().into(), absent.into());
        return Ok(NetworkManager { config, profiles, ..NetworkManager::default() });
    };
    units.watch(UNIT);
    let version = installed_version(root);
    let config = config::read(root, version);
    let profiles = config.as_ref().map_err(Gap::clone).and_then(|(_, at)| profiles::read(root, at));
    let is_script = |name: &&str| {
        let path = format!("/etc/NetworkManager/dispatcher.d/{name}");
        root.watch(&path, Format::Opaque);
        root.exists(&path).unwrap_or(false)
    };
    let flags = root.with_file(RESOLV_CONF, |file, _| Ok(ioctl_getflags(&file)?));
    Ok(NetworkManager {
        service: Some(UnitState { path: unit.path, masked: unit.masked, enabled: unit.enabled }),
        version,
        config: config.map(|(config, _)| config).into(),
        profiles: profiles.into(),
        running: Fact::default(),
        own_view: own_view(root),
        resolver_script: RESOLVER_SCRIPTS.into_iter().find(is_script).map(str::to_owned),
        resolver_locked: flags.is_ok_and(|flags| flags.contains(IFlags::IMMUTABLE)),
    })
}

/// Behind a stub, the second file has the real servers.
fn own_view(root: &Root) -> Option<Lists> {
    let read = |path| root.read(path, Watch::No);
    let file =
        read("/run/NetworkManager/no-stub-resolv.conf").or_else(|_| read(OWN_RESOLV_CONF)).ok()?;
    let text = file.text();
    let parsed = resolv_conf::parse(&text);
    let servers = parsed.nameservers.iter().map(|server| server.address).collect();
    Some(Lists { search: host::search_list(&parsed), servers })
}

/// Its plugins are in a directory named after its version.
fn plugin_directories(root: &Root) -> Vec<String> {
    let multiarch = format!("/usr/lib/{}-linux-gnu/NetworkManager", std::env::consts::ARCH);
    let inside = |top: &str| {
        let names = root.list(top, "", Watch::No).unwrap_or_default();
        Vec::from_iter(names.iter().map(|name| format!("{top}/{name}")))
    };
    [inside("/usr/lib64/NetworkManager"), inside(&multiarch)].concat()
}

fn installed_version(root: &Root) -> Option<[u32; 3]> {
    plugin_directories(root).iter().filter_map(|path| parse_version(file_name(path))).max()
}

/// A copy may leave all the plugins out.
fn may_have_ifcfg_plugin(root: &Root) -> bool {
    let directories = plugin_directories(root).into_iter();
    let plugins =
        directories.flat_map(|path| root.list(&path, ".so", Watch::No).unwrap_or_default());
    let plugins = Vec::from_iter(plugins);
    plugins.is_empty() || plugins.iter().any(|name| name.contains("ifcfg-rh"))
}

/// Such as `1.42.2-8.el9`.
fn parse_version(text: &str) -> Option<[u32; 3]> {
    let mut parts = text.split(['.', '-']).map(|part| part.parse().ok());
    Some([parts.next()??, parts.next()??, parts.next().flatten().unwrap_or(0)])
}

/// As NetworkManager reads one in its config and in `ifcfg-*`.
fn boolean(text: &str) -> Option<bool> {
    match &*text.trim().to_ascii_lowercase() {
        "yes" | "true" | "on" | "1" | "y" | "t" => Some(true),
        "no" | "false" | "off" | "0" | "n" | "f" => Some(false),
        _ => None,
    }
}

/// A server may carry a name after `#`, for DNS over TLS.
fn server(text: &str) -> Option<std::net::IpAddr> {
    text.split(['#', '%']).next()?.parse().ok()
}
