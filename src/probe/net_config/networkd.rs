//! The files in `systemd/network`, and whether systemd-networkd starts.

use std::{fs::Metadata, os::unix::fs::MetadataExt};

use super::{Boot, by_name, daemon_config, optional, watch_of};
use crate::{
    model::{
        Gap,
        net::{Flaw, Plan, Stack, Trouble, config::Config, netplan::Netplan, networkd::Networkd},
        path::file_name,
    },
    probe::os,
    root::Watch,
    syntax::{Format, Origin},
};

const ADMIN: &str = "/etc/systemd/network";
/// The first that has a name wins.
const PLACES: [&str; 4] =
    [ADMIN, "/run/systemd/network", "/usr/local/lib/systemd/network", "/usr/lib/systemd/network"];
const UNIT: &str = "systemd-networkd.service";
/// Each of these starts it.
const STARTERS: [&str; 3] =
    [UNIT, "systemd-networkd.socket", "systemd-networkd-wait-online.service"];

/// The paths of what the boot finds there, apart from what netplan writes.
pub struct Files(Vec<String>);

impl Files {
    pub fn list(boot: &Boot) -> Result<Self, Gap> {
        let mut paths = Vec::new();
        for place in PLACES {
            let watch = if place == ADMIN { Watch::Wake } else { Watch::No };
            paths.extend(boot.list(place, "", watch)?);
        }
        paths.retain(|path| !path.starts_with(Netplan::OUTPUT) && boot.keeps(path));
        Ok(Self(paths))
    }

    pub fn retained(&self, keep: impl Fn(&str) -> bool) -> Self {
        Self(self.0.iter().filter(|path| keep(path)).cloned().collect())
    }

    /// In the order of their names, with drop-ins, and beside them those that their owner drops.
    pub fn configs(
        &self,
        boot: &Boot,
        ending: &str,
        mut generated: Vec<Config>,
    ) -> Result<(Vec<Config>, Vec<Flaw>), Gap> {
        let on_disk = self.0.iter().filter(|path| path.ends_with(ending)).cloned();
        let (admins, rest): (Vec<_>, Vec<_>) = on_disk.partition(|path| path.starts_with(ADMIN));
        let written = Vec::from_iter(generated.iter().map(|config| config.path.clone()));
        let (mut configs, mut flaws) = (Vec::new(), Vec::new());
        for path in by_name([admins, written, rest].concat()) {
            let own = generated.iter().position(|config| config.path == path);
            let mut parts = Vec::from_iter(own.is_none().then(|| path.clone()));
            let mut config = match own {
                Some(index) => generated.swap_remove(index),
                None => Config::new(&path, &Origin::file(&path)),
            };
            parts.extend(self.drop_ins(boot, config.name())?);
            match load(boot, &mut config, &parts)? {
                None => configs.push(config),
                Some(trouble) => flaws.push(Flaw { trouble, within: None }),
            }
        }
        Ok((configs, flaws))
    }

    fn drop_ins(&self, boot: &Boot, name: &str) -> Result<Vec<String>, Gap> {
        let mut paths = Vec::new();
        for directory in
            self.0.iter().filter(|path| file_name(path).strip_suffix(".d") == Some(name))
        {
            if name.ends_with(".link")
                || !boot.root.metadata(directory).is_ok_and(|it| is_private(&it))
            {
                paths.extend(boot.list(directory, ".conf", watch_of(directory, Format::Unit))?);
            }
        }
        Ok(by_name(paths))
    }
}

/// systemd-networkd does not run as root. A group other than root's is taken to be its own.
fn is_private(meta: &Metadata) -> bool {
    meta.is_file() | meta.is_dir()
        && meta.uid() == 0
        && meta.mode() & 0o004 == 0
        && (meta.gid() == 0 || meta.mode() & 0o040 == 0)
}

/// Gives the reason for which the whole config is dropped. An empty file masks.
fn load(boot: &Boot, config: &mut Config, paths: &[String]) -> Result<Option<Trouble>, Gap> {
    let is_udevs = config.path.ends_with(".link");
    let is_closed =
        |path: &str| !is_udevs && boot.root.metadata(path).is_ok_and(|it| is_private(&it));
    for path in paths {
        let Some(file) = optional(boot.root, path, watch_of(path, Format::Unit))? else { continue };
        if file.bytes.is_empty() && *path == config.path {
            break;
        }
        if path.starts_with(ADMIN)
            && let Some(closed) = [path, ADMIN].into_iter().find(|path| is_closed(path))
        {
            let problem = "only root may read this, and systemd-networkd does not run as root";
            let fix = "Give it the group systemd-network, and let that group read it.";
            return Ok(Some(Trouble::new(problem, fix).at(&Origin::file(closed))));
        }
        match config.read(path, &file.bytes) {
            Err(error) if error.over_limit => return Err(Gap::past_limit(path, error)),
            Err(error) => {
                let problem =
                    format!("systemd drops {} for this line ({})", config.name(), error.cause);
                return Ok(Some(Trouble::new(problem, "Correct it.").at(&file.origin(error.line))));
            }
            Ok(()) => {}
        }
    }
    Ok(None)
}

/// With the reason that it will not run, if there is one.
pub fn read(
    boot: &Boot,
    files: &Files,
    netplan: &Netplan,
    plan: &mut Plan,
) -> Result<(Networkd, Option<Trouble>), Gap> {
    let rendered = netplan.for_networkd();
    let is_wanted = !rendered.networks.is_empty();
    let has_own = files.0.iter().any(|path| path.starts_with(ADMIN) && path.ends_with(".network"));
    let stopped = stopped(boot, is_wanted, has_own)?;
    let mut networkd = Networkd {
        stack: Stack::Networkd,
        systemd: boot.systemd,
        uses_domains: false,
        networks: Vec::new(),
        devices: Vec::new(),
    };
    // The vendor's files say nothing about a host that does not use it.
    if stopped.is_none() || is_wanted || has_own {
        let (networks, dropped) = files.configs(boot, ".network", rendered.networks)?;
        let (devices, more) = files.configs(boot, ".netdev", rendered.devices)?;
        (networkd.networks, networkd.devices) = (networks, devices);
        networkd.uses_domains = uses_domains(boot)?;
        plan.flaws.extend(dropped.into_iter().chain(more).filter(|_| stopped.is_none()));
    }
    let masks = files.0.iter().filter(|path| file_name(path).starts_with("10-netplan-"));
    for path in
        masks.filter(|path| path.ends_with(".network") && boot.units.masks(path) == Ok(true))
    {
        let trouble = Trouble::new("this masks the file that netplan generates", "Remove it.");
        plan.flaws.push(Flaw { trouble: trouble.at(&Origin::file(path)), within: None });
    }
    Ok((networkd, stopped))
}

/// The default of `UseDomains=`, which Ubuntu turned on until 24.10.
fn uses_domains(boot: &Boot) -> Result<bool, Gap> {
    let (config, os) = (daemon_config(boot.root, "networkd")?, os::release(boot.root)?);
    let is_built_on = os.get("ID").is_some_and(|id| id == "ubuntu")
        && os.get("VERSION_ID").is_some_and(|own| own.as_str() < "24.10");
    let set = config.flag("DHCPv4", "UseDomains").or(config.flag("Network", "UseDomains"));
    Ok(set.unwrap_or(is_built_on))
}

/// netplan's generator enables it, for one boot at a time.
fn stopped(boot: &Boot, by_netplan: bool, has_own: bool) -> Result<Option<Trouble>, Gap> {
    let (root, units) = (boot.root, &boot.units);
    units.watch(UNIT);
    let trouble = |state: &str, fix: &str, origin: Origin| {
        Ok(Some(Trouble::new(format!("{UNIT} is {state}"), fix).at(&origin)))
    };
    if let Some(word) = boot.parameters("systemd.mask").into_iter().find(|word| word.value == UNIT)
    {
        return trouble("masked on the kernel's command line", "Remove that word.", word.origin);
    }
    let path = match units.path(UNIT)? {
        Some(path) if !path.starts_with("/run/") && units.masks(&path)? => {
            return trouble(
                "masked",
                "Run `systemctl unmask systemd-networkd`.",
                Origin::file(path),
            );
        }
        Some(path) => path,
        // A copy may leave the unit out.
        None if !root.is_complete() && (by_netplan || has_own) => return Ok(None),
        None => return Ok(Some(Trouble::new(format!("{UNIT} is not installed"), "Install it."))),
    };
    let by_vendor =
        |name| root.exists(&format!("/usr/lib/systemd/system/multi-user.target.wants/{name}"));
    if by_netplan
        || !units.shows_links()
        || units.enabled()?.iter().any(|name| STARTERS.contains(&&**name))
        || by_vendor(UNIT)?
        || root.exists("/run/systemd/netif/state")? && units.is_pulled_in(UNIT)?
    {
        return Ok(None);
    }
    trouble("not enabled", "Run `systemctl enable systemd-networkd`.", Origin::file(path))
}
