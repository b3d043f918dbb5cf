//! How one unit's start ends at the next boot. Follows systemd's `service.c` and `exec-invoke.c`.

use super::{
    boot::Boot,
    conditions::{self, Verdict},
    waits,
};
use crate::{
    facts::{
        boot_units::{Fault, Obstacle},
        runtime_config::Programs,
    },
    model::{
        Gap,
        boot_units::{
            Unit, patience,
            step::{self, Source, Step, Test},
        },
        runtime::{self, Effect, Setup, Thing, shown},
    },
    probe::{procfs, runtime_config::needs, systemd::PATH},
    syntax::Origin,
};

/// What the unit's dependents see of its end.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum End {
    /// Its job succeeds, and it is not active afterwards.
    Inactive,
    Failed,
}

type Found = Result<Option<Obstacle>, Gap>;

/// `None` unless something is known to go wrong.
pub fn end(boot: &Boot, unit: &Unit) -> Result<Option<(End, Obstacle)>, Gap> {
    for (family, end) in [("Condition", End::Inactive), ("Assert", End::Failed)] {
        if let Verdict::Fails(obstacle) = conditions::judge(boot, unit, family)? {
            return Ok(Some((end, obstacle)));
        }
    }
    if unit.kind() == "device" {
        return Ok(device(boot, unit).map(|obstacle| (End::Failed, obstacle)));
    }
    let Some((end, obstacle)) = service(boot, unit)? else { return Ok(None) };
    let is_skipped = unit.lines.iter().any(|line| line.key.starts_with("Condition"));
    let runs = if is_skipped { conditions::runs(boot, unit)? } else { None };
    Ok(Some((end, runs.into_iter().fold(obstacle, Obstacle::at_most))))
}

fn service(boot: &Boot, unit: &Unit) -> Result<Option<(End, Obstacle)>, Gap> {
    for line in unit.all("EnvironmentFile") {
        if let Some(found) = boot.without(unit, "environment file", &line.value, &line.origin)? {
            return Ok(Some((End::Failed, found)));
        }
    }
    let mut last = None;
    for step in step::of(unit).filter(|step| !step.may_fail) {
        // systemd calls a simple service started once it has forked.
        let is_unwatched = step.line.key == "ExecCondition"
            || step.line.key == "ExecStart" && ["simple", "idle"].contains(&unit.service_type());
        let found = match surroundings(boot, unit)? {
            None => failure(boot, unit, &step)?,
            found => found,
        };
        match found {
            Some(found) if !is_unwatched => return Ok(Some((End::Failed, found))),
            Some(found) if step.line.key == "ExecCondition" => {
                return Ok(Some((End::Inactive, found)));
            }
            found => last = last.or(found),
        }
    }
    if patience::start_timeout(unit).is_some()
        && let Some(found) = waits::never_ready(boot, unit)?
    {
        return Ok(Some((End::Failed, found)));
    }
    Ok(last.map(|found| (End::Inactive, found)))
}

fn lacks(unit: &Unit, what: &'static str, name: &str, problem: &str, at: &Origin) -> Obstacle {
    let fault = Fault::Lacks { what, name: shown(name), problem: problem.into() };
    Obstacle::new(&unit.name, fault, Some(at))
}

/// What each of its processes needs before its program runs.
fn surroundings(boot: &Boot, unit: &Unit) -> Found {
    if let Some(line) = unit.last(&["User"]).filter(|_| boot.shows_programs) {
        let text = |path| procfs::text(boot.root, path);
        let is_remote =
            |it: String| ["sss", "ldap", "winbind", "altfiles"].iter().any(|s| it.contains(s));
        let is_listed = |it: String| it.lines().any(|it| it.split(':').next() == Some(&line.value));
        if !line.value.starts_with(|c: char| c.is_ascii_digit() || c == '%')
            && unit.switch("DynamicUser") != Some(true)
            && !text("/etc/nsswitch.conf").is_some_and(is_remote)
            && !text("/etc/passwd").is_none_or(is_listed)
        {
            return Ok(Some(lacks(
                unit,
                "user",
                &line.value,
                "is not in /etc/passwd",
                &line.origin,
            )));
        }
    }
    match unit.last(&["WorkingDirectory"]).filter(|line| !line.value.starts_with("/var/")) {
        Some(line) => boot.without(unit, "working directory", &line.value, &line.origin),
        None => Ok(None),
    }
}

fn failure(boot: &Boot, unit: &Unit, step: &Step) -> Found {
    let origin = &step.line.origin;
    if let Some(found) = program(boot, unit, &step.words[0], origin)? {
        return Ok(Some(found));
    }
    if let Source::File(path) = step.source()
        && let Some(found) = boot.without(unit, "script", path, origin)?
    {
        return Ok(Some(found));
    }
    if unit.value("SuccessExitStatus").is_some() {
        return Ok(None);
    }
    for words in boot.script(step).decisive() {
        let found = match step::test(words) {
            Test::Always(false) => {
                Some(Obstacle::new(&unit.name, Fault::Fails(step.line.key.clone()), Some(origin)))
            }
            Test::Path(path, true) => boot.without(unit, "path", path, origin)?,
            Test::MountPoint(path) if boot.stays_unmounted(path)? => {
                let found = lacks(unit, "mount", path, "nothing mounts at boot", origin);
                Some(found.at_most(boot.certainty(unit)))
            }
            Test::Module(name) => module(boot, unit, name, origin),
            Test::Other if *words != step.words => {
                boot.without(unit, "program", &words[0], origin)?
            }
            _ => None,
        };
        if found.is_some() {
            return Ok(found);
        }
    }
    Ok(None)
}

fn program(boot: &Boot, unit: &Unit, name: &str, origin: &Origin) -> Found {
    if unit.lines.iter().any(|line| line.key.starts_with("Root") || line.key == "ExecSearchPath") {
        return Ok(None);
    }
    // An assignment as in a shell, whose value may be a secret.
    if let Some((key, _)) = name.split_once('=').filter(|(key, _)| !key.contains('/')) {
        return Ok(Some(lacks(unit, "program", &format!("{key}=…"), "is an assignment", origin)));
    }
    if !name.contains('/') {
        let is_there = |place: &&str| boot.root.exists(&format!("{place}/{name}")) != Ok(false);
        let is_missing = boot.shows_programs && !name.contains('%') && !PATH.iter().any(is_there);
        return Ok(is_missing.then(|| lacks(unit, "program", name, "is not installed", origin)));
    }
    let found = boot.without(unit, "program", name, origin)?;
    if found.is_some() || !boot.shows_programs {
        return Ok(found);
    }
    if boot.root.metadata(name).is_ok_and(|meta| !super::is_program(&meta)) {
        let is_mended = boot.commands().iter().any(|it| it.contains("chmod") && it.contains(name));
        return Ok((!is_mended).then(|| lacks(unit, "program", name, "is not executable", origin)));
    }
    match boot.interpreter(name).as_deref() {
        Some([only]) if only.ends_with('\r') => {
            Ok(Some(lacks(unit, "script", name, "has DOS line endings", origin)))
        }
        Some([first, ..]) => boot.without(unit, "interpreter", first, &Origin::line(name, 1)),
        _ => Ok(None),
    }
}

fn module(boot: &Boot, unit: &Unit, name: &str, origin: &Origin) -> Option<Obstacle> {
    let need =
        runtime::Fault::new("unit", Effect::Exits, origin).unless(Thing::KernelModule(name.into()));
    let mut setup = Setup { needs: vec![need], ..Setup::default() };
    needs::settle(boot.root, &Programs::default(), &mut setup);
    Some(lacks(unit, "module", name, setup.faults.first()?.problem.trim(), origin))
}

/// An interface or a disk that the machine lacks now.
fn device(boot: &Boot, unit: &Unit) -> Option<Obstacle> {
    let stem = unit.name.strip_suffix(".device")?;
    let (class, name) = match stem.strip_prefix("sys-subsystem-net-devices-") {
        Some(name) => ("net", name),
        None => ("block", stem.strip_prefix("dev-")?),
    };
    let is_disk = ["sd", "vd", "xvd", "nvme"].iter().any(|start| name.starts_with(start));
    let has = |name: &str| boot.root.exists(&format!("/sys/class/{class}/{name}"));
    let is_missing = (class == "net" || is_disk)
        && boot.shows_programs
        && has("") == Ok(true)
        && has(&name.replace("\\x2d", "-")) == Ok(false);
    is_missing.then(|| Obstacle::new(&unit.name, Fault::NotFound, None))
}
