//! Whether a unit's conditions and assertions hold after a boot. Follows systemd's `condition.c`.

use super::boot::{Boot, Fate};
use crate::{
    facts::boot_units::{Certainty, Fault, Obstacle},
    model::{
        Gap,
        boot_units::{Line, Unit},
        runtime::shown,
    },
    root::Watch,
};

const CONTAINER: &str = "/run/systemd/container";

/// Whether a test comes out true, with the reason as a clause. `None` where that cannot be told.
type Answer = Option<(bool, String)>;

pub enum Verdict {
    Holds,
    Unknown,
    Fails(Obstacle),
}

/// `family` is `Condition` or `Assert`.
pub fn judge(boot: &Boot, unit: &Unit, family: &str) -> Result<Verdict, Gap> {
    let (mut verdict, mut alternatives) = (Verdict::Holds, Vec::new());
    for line in unit.lines.iter().filter(|line| line.key.starts_with(family)) {
        let own = judge_line(boot, unit, &line.key[family.len()..], line)?;
        match own {
            _ if line.value.starts_with('|') => alternatives.push(own),
            Verdict::Fails(_) => return Ok(own),
            Verdict::Unknown => verdict = own,
            Verdict::Holds => {}
        }
    }
    let best = alternatives.into_iter().min_by_key(|it| match it {
        Verdict::Holds => 0,
        Verdict::Unknown => 1,
        Verdict::Fails(_) => 2,
    });
    Ok(best.filter(|best| !matches!(best, Verdict::Holds)).unwrap_or(verdict))
}

/// How sure it is that a unit runs its commands; `None` if it will not.
pub fn runs(boot: &Boot, unit: &Unit) -> Result<Option<Certainty>, Gap> {
    Ok(match (judge(boot, unit, "Condition")?, judge(boot, unit, "Assert")?) {
        (Verdict::Fails(_), _) | (_, Verdict::Fails(_)) => None,
        (Verdict::Holds, Verdict::Holds) if unit.value("ExecCondition").is_none() => {
            Some(Certainty::Certain)
        }
        _ => Some(Certainty::Doubtful),
    })
}

fn judge_line(boot: &Boot, unit: &Unit, test: &str, line: &Line) -> Result<Verdict, Gap> {
    let operand = line.value.trim_start_matches(['|', ' ']);
    let (wanted, operand) =
        operand.strip_prefix('!').map_or((true, operand), |it| (false, it.trim()));
    let answer = match test {
        "PathExists" | "PathIsDirectory" | "FileNotEmpty" | "FileIsExecutable"
        | "DirectoryNotEmpty" => path(boot, test, operand)?,
        "PathIsMountPoint" => boot
            .stays_unmounted(operand)?
            .then(|| (false, format!("nothing mounts {} at boot", shown(operand)))),
        "KernelCommandLine" => command_line(boot, operand),
        "Host" => host(boot, operand),
        "Virtualization" if operand == "container" => {
            let is_in = boot.root.exists(CONTAINER)?;
            Some((is_in, format!("the host is {} container", if is_in { "a" } else { "no" })))
        }
        "Capability" if !boot.root.exists(CONTAINER)? => Some((true, "systemd has it".into())),
        "FirstBoot" => {
            let has_booted = boot.root.metadata("/etc/machine-id").is_ok_and(|it| it.len() > 31);
            has_booted.then(|| {
                (
                    ["0", "no", "false", "off"].contains(&operand),
                    "this host has booted before".to_owned(),
                )
            })
        }
        _ => None,
    };
    Ok(match answer {
        None => Verdict::Unknown,
        Some((is_true, _)) if is_true == wanted => Verdict::Holds,
        Some((_, why)) => {
            let fault = Fault::Unmet { setting: format!("{}=", line.key), why };
            let obstacle = Obstacle::new(&unit.name, fault, Some(&line.origin));
            let is_of_file = test.contains("Path") || test.contains("File");
            Verdict::Fails(if is_of_file {
                obstacle.at_most(boot.certainty(unit))
            } else {
                obstacle
            })
        }
    })
}

fn path(boot: &Boot, test: &str, path: &str) -> Result<Answer, Gap> {
    let name = shown(path);
    let meta = match boot.fate(path)? {
        Fate::Unknown => return Ok(None),
        Fate::Missing => return Ok(Some((false, format!("{name} does not exist")))),
        Fate::Lost(loss) => {
            let why = format!("{} is {}, and nothing makes it again", shown(&loss.path), loss.why);
            return Ok(Some((false, why)));
        }
        Fate::Stays => boot.root.metadata(path)?,
    };
    let (is_true, kind) = match test {
        "PathExists" => return Ok(Some((true, format!("{name} exists")))),
        "PathIsDirectory" => (meta.is_dir(), "a directory"),
        "FileIsExecutable" => (super::is_program(&meta), "an executable file"),
        "FileNotEmpty" => (meta.is_file() && meta.len() > 0, "a file with content"),
        _ => (!boot.root.list(path, "", Watch::No)?.is_empty(), "a directory with content"),
    };
    Ok(Some((is_true, format!("{name} is {}{kind}", if is_true { "" } else { "not " }))))
}

fn command_line(boot: &Boot, wanted: &str) -> Answer {
    let words = boot.known.boot_entry.known()?.command_line.known()?;
    let key = |word: &str| word.split('=').next().unwrap_or_default().to_owned();
    let has = words.iter().any(|word| word.value == wanted || key(&word.value) == wanted);
    let verb = if has { "has" } else { "lacks" };
    Some((has, format!("the next kernel command line {verb} that {}", shown(&key(wanted)))))
}

fn host(boot: &Boot, pattern: &str) -> Answer {
    let is_machine_id = pattern.replace('-', "").len() == 32 && !pattern.contains(['.', '*']);
    let name = boot.systemd.hostname.as_ref().ok().filter(|_| !is_machine_id)?;
    let fits = glob::Pattern::new(&pattern.to_lowercase()).ok()?.matches(&name.to_lowercase());
    Some((fits, format!("the host is named {name}")))
}
