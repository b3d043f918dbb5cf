//! Whether saved rules are in force. To list the kernel's rules takes `CAP_NET_ADMIN`, so this goes
//! by what loading them leaves behind.

use std::{
    fs::Metadata,
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use super::Loaded;
use crate::{
    facts::firewall::{Kind, State},
    model::firewall::{Ruleset, ufw},
    probe::{file_times, procfs, systemd::units},
    root::Root,
};

/// systemd keeps a link here for each unit that is active.
const ACTIVE: &str = "/run/systemd/units";
/// The longest that a `ufw` command takes.
const UFW_RUN: Duration = Duration::from_secs(300);

pub fn of(root: &Root, loaded: &Loaded, rules: &Ruleset) -> State {
    if lacks_modules(root, loaded, rules) {
        return State::Off;
    }
    let started = |unit: &str| {
        root.link_metadata(&format!("{ACTIVE}/invocation:{unit}")).ok()?.modified().ok()
    };
    let shows_units = root.exists(ACTIVE) == Ok(true);
    let last_load = match &loaded.kind {
        Kind::Ufw => started("ufw.service").max(ufw_command(root)),
        Kind::Firewalld => started("firewalld.service"),
        Kind::Service(unit) if shows_units && stays_active(root, unit) => started(unit),
        Kind::Service(unit) => started(unit).or_else(|| boot_time(root)),
        Kind::Script(_) => boot_time(root),
    };
    let Some(last_load) = last_load else {
        let is_seen = shows_units && !matches!(loaded.kind, Kind::Script(_));
        return if is_seen { State::Off } else { State::Unseen };
    };
    let is_newer = |path: &&String| {
        let time = root.metadata(path).ok().and_then(|meta| written(root, &meta));
        time.is_some_and(|time| file_times::is_after_start(time, last_load))
    };
    loaded.files.iter().find(is_newer).map_or(State::InForce, |path| State::Changed(path.clone()))
}

/// To copy a file changes its inode.
fn written(root: &Root, meta: &Metadata) -> Option<SystemTime> {
    if root.is_live() { Some(file_times::changed_at(meta)) } else { meta.modified().ok() }
}

/// Whether nothing uses a module that these rules would.
fn lacks_modules(root: &Root, loaded: &Loaded, rules: &Ruleset) -> bool {
    let text = procfs::text(root, "/proc/modules").unwrap_or_default();
    let users = |name: &str| {
        let line = text.lines().find(|line| line.split(' ').next() == Some(name))?;
        line.split(' ').nth(2)
    };
    let is_idle = |name| users(name).is_none_or(|count| count == "0");
    // Where the core is a module, no part of it can be built in.
    let is_modular = users(if loaded.is_native { "nf_tables" } else { "x_tables" }).is_some();
    is_modular
        && (rules.limits_rate(&loaded.files) && is_idle("nft_limit") && is_idle("xt_limit")
            || loaded.is_native && rules.tracks_state(&loaded.files) && is_idle("nft_ct"))
}

/// The `ufw` command loads rules without the unit. It takes a lock, and writes its rules last.
fn ufw_command(root: &Root) -> Option<SystemTime> {
    let time = |path: &str| written(root, &root.metadata(path).ok()?);
    let locked = time("/run/ufw.lock")?;
    let saved = [false, true].into_iter().filter_map(|is_ipv6| time(&ufw::rule_files(is_ipv6)[2]));
    saved.filter(|saved| *saved < locked + UFW_RUN).max()
}

/// Otherwise a service that has done its work looks like one that never ran.
fn stays_active(root: &Root, unit: &str) -> bool {
    let path = units::find(root, unit).ok().flatten().map(|it| it.path);
    let text = path.and_then(|path| procfs::text(root, &path)).unwrap_or_default();
    let mut values = text.lines().filter_map(|line| line.trim().strip_prefix("RemainAfterExit="));
    values.next_back().is_some_and(|value| ["yes", "true", "on", "1"].contains(&value))
}

fn boot_time(root: &Root) -> Option<SystemTime> {
    let stat = procfs::text(root, "/proc/stat")?;
    let seconds: u32 = stat.lines().find_map(|line| line.strip_prefix("btime "))?.parse().ok()?;
    Some(UNIX_EPOCH + Duration::from_secs(seconds.into()))
}
