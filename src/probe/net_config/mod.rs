//! Reads the network config, and the interfaces that it meets at the next boot.

mod cloud;
mod ifupdown;
mod leases;
mod netplan;
mod networkd;
mod nm;
mod now;
mod others;
mod pods;
mod udev;

use std::net::IpAddr;

pub use cloud::is_cloud;

use super::{
    host, os, procfs,
    systemd::{drop_ins, units::Units},
};
use crate::{
    facts::{Facts, net_config::NetConfig},
    model::{
        Gap,
        net::{Forecast, Interface, Link, config::Config},
        path::file_name,
    },
    root::{File, Root, Watch},
    syntax::{Format, Located, Origin, hosts},
};

/// Of one directory.
const MAX_FILES: usize = 1024;

/// What each part of the probe goes by.
struct Boot<'a> {
    root: &'a Root,
    known: &'a Facts,
    units: Units<'a>,
    systemd: u32,
    in_cloud: bool,
    /// Today's words.
    command_line: Vec<String>,
}

pub fn read(root: &Root, known: &Facts) -> Result<NetConfig, Gap> {
    let command_line = procfs::text(root, "/proc/cmdline").unwrap_or_default();
    let boot = &Boot {
        root,
        known,
        units: Units::new(root)?,
        systemd: os::systemd_release(root, &os::release(root)?),
        in_cloud: is_cloud(root, known),
        command_line: command_line.split_ascii_whitespace().map(str::to_owned).collect(),
    };
    let mut forecast =
        Forecast { now: now::read(root)?, leases: leases::read(root)?, ..Forecast::default() };
    let netplan = netplan::read(boot)?;
    forecast.plan.flaws.extend(netplan.flaws.iter().cloned());
    let files = networkd::Files::list(boot)?;
    udev::rename(boot, &files, &netplan, &mut forecast.now.interfaces)?;
    let (networkd, stopped) = networkd::read(boot, &files, &netplan, &mut forecast.plan)?;
    let ifupdown = ifupdown::read(boot, &mut forecast.now.interfaces)?;
    let managed = nm::rendered(boot, &netplan);

    let mut interfaces = forecast.now.interfaces.clone();
    if interfaces.is_empty() {
        let mut names =
            Vec::from_iter(networkd.names().chain(ifupdown.names()).chain(managed.names()));
        names.sort_unstable();
        names.dedup();
        interfaces.extend(names.into_iter().map(Interface::named));
    }
    networkd.plan(&interfaces, stopped.as_ref(), &mut forecast.plan);
    ifupdown.plan(&interfaces, ifupdown::stopped(boot, &ifupdown)?.as_ref(), &mut forecast.plan);
    managed.plan(&interfaces, nm::stopped(boot, &netplan).as_ref(), &mut forecast.plan);
    nm::plan(boot, &mut forecast)?;
    others::read(boot, &mut forecast)?;
    netplan::explain_absence(boot, &mut forecast)?;
    forecast.server =
        server(boot).filter(|it| !it.is_loopback() && forecast.now.holder(*it).is_none());

    let main = forecast.now.default_route().map(|(name, _)| name);
    let mut links = forecast.plan.links.clone();
    links.sort_by_key(|link| {
        let has_default = link.addressing.routes.iter().any(|route| route.value.is_default());
        (
            !main.is_some_and(|main| link.continues.contains(main)),
            !has_default,
            !link.addressing.dhcp,
        )
    });
    let loss = forecast.loss();
    let is_left_down = forecast.uplinks().any(|own| forecast.left_down.contains(&own.name));
    let runs_networkd = stopped.is_none() && links.iter().any(|it| it.stack == networkd.stack);
    Ok(NetConfig {
        is_cut_off: loss.is_some() || is_left_down,
        loss,
        in_cloud: boot.in_cloud,
        rewritten: rewritten(boot, &links),
        pods: pods::read(boot, runs_networkd.then_some(&networkd))?,
        links,
        forecast,
    })
}

impl Boot<'_> {
    /// The last value of a parameter of the next kernel; today's, where that is not known.
    fn parameter(&self, name: &'static str) -> Option<Located<String>> {
        self.parameters(name).pop()
    }

    fn parameters(&self, name: &'static str) -> Vec<Located<String>> {
        let entry =
            self.known.boot_entry.known().filter(|entry| entry.command_line.known().is_some());
        let located = |value: &str, origin| Located { value: value.to_owned(), origin };
        match entry {
            Some(entry) => entry.values(name).map(|own| located(own.value, own.origin)).collect(),
            None => self
                .today(name)
                .map(|value| located(value, Origin::file("/proc/cmdline")))
                .collect(),
        }
    }

    fn today(&self, name: &'static str) -> impl Iterator<Item = &str> {
        let words = self.command_line.iter().map(|word| word.split_once('=').unwrap_or((word, "")));
        words.filter(move |(key, _)| *key == name).map(|(_, value)| value)
    }

    /// Whether the next boot has a file. One in `/run` comes back only if something writes it again,
    /// as the initrd and the agents of clouds do.
    fn keeps(&self, path: &str) -> bool {
        let Some((directory, _)) = path.rsplit_once('/').filter(|_| path.starts_with("/run/"))
        else {
            return true;
        };
        let is_generated = || {
            let text = procfs::text(self.root, path).unwrap_or_default();
            text.lines().next().is_some_and(|line| line.to_lowercase().contains("generated"))
        };
        let scripts = self.known.boot_scripts.known();
        self.in_cloud
            || self.parameter("ip").is_some()
            || scripts.is_some_and(|scripts| scripts.naming(directory).next().is_some())
            || is_generated()
    }

    /// The paths in a directory, without hidden files.
    fn list(
        &self,
        directory: &str,
        ending: &'static str,
        watch: Watch,
    ) -> Result<Vec<String>, Gap> {
        let names = self.root.list(directory, ending, watch)?;
        if names.len() > MAX_FILES {
            return Err(Gap::past_limit(directory, format!("it has more than {MAX_FILES} files")));
        }
        let shown = names.iter().filter(|name| !name.starts_with('.'));
        Ok(shown.map(|name| format!("{directory}/{name}")).collect())
    }
}

/// `networkd.conf` or `resolved.conf`, with its drop-ins. What comes before a mistake counts.
pub fn daemon_config(root: &Root, name: &str) -> Result<Config, Gap> {
    let mut config = Config::new("", &Origin::file(""));
    for file in drop_ins::with_main(root, &format!("systemd/{name}.conf"), Format::Unit.into())? {
        if let Err(error) = config.read(&file.path, &file.bytes)
            && error.over_limit
        {
            return Err(Gap::past_limit(&file.path, error));
        }
    }
    Ok(config)
}

/// Each of these programs passes over what is no file.
fn optional(root: &Root, path: &str, watch: Watch) -> Result<Option<File>, Gap> {
    match root.read(path, watch) {
        Err(error) if error.hides_text() => Err(error.into()),
        other => Ok(other.ok()),
    }
}

/// Only the admin's files are drift.
fn watch_of(path: &str, watch: impl Into<Watch>) -> Watch {
    match path.split('/').nth(1) {
        Some("etc") => watch.into(),
        Some("run") => Watch::Wake,
        _ => Watch::No,
    }
}

/// In the order of their names, where the first of a name hides the others.
fn by_name(paths: impl IntoIterator<Item = String>) -> Vec<String> {
    let mut paths = Vec::from_iter(paths);
    paths.sort_by(|a, b| file_name(a).cmp(file_name(b)));
    paths.dedup_by(|a, b| file_name(a) == file_name(b));
    paths
}

fn server(boot: &Boot) -> Option<IpAddr> {
    let client = boot.known.kubelet.known()?.client.known()?;
    let host = &client.first_hop().value.host;
    host.parse().ok().or_else(|| {
        let text = procfs::text(boot.root, "/etc/hosts")?;
        hosts::entries(&text).find(|entry| entry.has(host)).map(|entry| entry.address)
    })
}

/// A cloud's own data gives the same config again.
fn rewritten(boot: &Boot, links: &[Link]) -> Option<Origin> {
    let mut fixed = links.first()?.addressing.addresses.iter().map(|own| &own.origin);
    let origin = fixed.find(|origin| file_name(&origin.path).contains("cloud-init"))?;
    (!boot.in_cloud && host::cloud_init_rewrites_network(boot.root) == Ok(true))
        .then(|| origin.clone())
}
