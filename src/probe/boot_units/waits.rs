//! Starts that take long, or never end.

use super::boot::{Boot, Fate};
use crate::{
    facts::boot_units::{Fault, Obstacle},
    model::{
        Gap,
        boot_units::{
            Unit, patience,
            step::{self, Script, Step, Test},
        },
        path::file_name,
        runtime::shown,
    },
};

/// The seconds of sleep past which a node counts as not coming back.
const LONG: f64 = 600.0;
const TIME_DAEMONS: [&str; 6] = ["systemd-timesyncd", "chrony", "chronyd", "ntp", "ntpd", "ntpsec"];

/// The steps that a start waits for.
fn awaited(unit: &Unit) -> impl Iterator<Item = Step<'_>> {
    let waits_for_exit = ["oneshot", "forking"].contains(&unit.service_type());
    step::of(unit).filter(move |step| step.line.key != "ExecStart" || waits_for_exit)
}

/// The seconds for which a start sleeps.
pub fn sleep(boot: &Boot, unit: &Unit) -> f64 {
    awaited(unit).map(|step| boot.script(&step).sleep()).sum()
}

/// The step that outlasts the unit's timeout, or runs for ever where it has none.
pub fn never_ready(boot: &Boot, unit: &Unit) -> Result<Option<Obstacle>, Gap> {
    let limit = patience::start_timeout(unit).unwrap_or(LONG);
    for step in awaited(unit) {
        let script = boot.script(&step);
        let why = match script.sleep() {
            time if time.is_infinite() => Some("sleeps for ever".to_owned()),
            time if time > limit => Some(format!("sleeps for {time} seconds")),
            _ => endless(boot, unit, &script)?,
        };
        if let Some(why) = why {
            let fault = Fault::NeverReady(format!("its {}= {why}", step.line.key));
            return Ok(Some(Obstacle::new(&unit.name, fault, Some(&step.line.origin))));
        }
    }
    Ok(None)
}

fn endless(boot: &Boot, unit: &Unit, script: &Script) -> Result<Option<String>, Gap> {
    let jobs = &boot.transaction;
    for words in &script.commands {
        let program = file_name(&words[0]);
        if step::is_daemon(words) {
            return Ok(Some(format!("runs {}, which does not exit", shown(program))));
        }
        if program == "systemd-time-wait-sync"
            && !TIME_DAEMONS.iter().any(|name| jobs.has_job(&format!("{name}.service")))
        {
            return Ok(Some("waits for a time service, and the boot starts none".into()));
        }
        if program == "systemd-networkd-wait-online"
            && let Some(name) = missing_link(boot, words)
        {
            return Ok(Some(format!("waits for {}, which this host lacks", shown(name))));
        }
        let started = step::systemctl(words, &["start", "restart"]);
        if let Some(other) = started.iter().find(|other| jobs.is_after(other, &unit.name))
            && !words.iter().any(|word| word == "--no-block" || word.contains("ignore-dep"))
        {
            return Ok(Some(format!("waits for {other}, which is ordered after it")));
        }
    }
    let Some((condition, goes_on_if)) = &script.wait else { return Ok(None) };
    Ok(match step::test(condition) {
        Test::Always(holds) if holds == *goes_on_if => Some("loops for ever".into()),
        Test::Path(path, holds) if holds != *goes_on_if => {
            let never_comes = matches!(boot.fate(path)?, Fate::Lost(_) | Fate::Missing);
            never_comes.then(|| format!("waits for {}, which nothing makes at boot", shown(path)))
        }
        Test::MountPoint(path) if !goes_on_if && boot.stays_unmounted(path)? => {
            Some(format!("waits for {}, which nothing mounts at boot", shown(path)))
        }
        _ => None,
    })
}

/// An interface that `systemd-networkd-wait-online` is told to wait for without a timeout.
fn missing_link<'a>(boot: &Boot, words: &'a [String]) -> Option<&'a str> {
    let parts = Vec::from_iter(words.iter().flat_map(|word| word.splitn(2, '=')));
    let has = |name: &str| boot.root.exists(&format!("/sys/class/net/{name}"));
    let is_endless = parts.windows(2).any(|pair| matches!(pair, ["--timeout", "0" | "infinity"]));
    let named = parts.windows(2).filter(|pair| ["-i", "--interface"].contains(&pair[0]));
    let mut names = named.filter_map(|pair| pair[1].split(':').next());
    let is_judged = is_endless && !parts.contains(&"--any") && has("lo") == Ok(true);
    names.find(|name| is_judged && has(name) == Ok(false))
}
