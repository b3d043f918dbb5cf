//! The `%` specifiers of a unit file.

use super::survey::Survey;
use crate::{facts::Gap, probe::Format};

/// `None` where systemd knows no such specifier.
pub fn expand(survey: &Survey, unit: &str, text: &str) -> Result<Option<String>, Gap> {
    let (mut out, mut chars) = (String::new(), text.chars());
    while let Some(c) = chars.next() {
        if c != '%' {
            out.push(c);
            continue;
        }
        match chars.next() {
            None | Some('%') => out.push('%'),
            Some(letter) => match lookup(survey, unit, letter)? {
                Some(value) => out.push_str(&value),
                None if letter.is_ascii_alphanumeric() && survey.systemd >= 236 => return Ok(None),
                None => out.extend(['%', letter]),
            },
        }
    }
    Ok(Some(out))
}

fn lookup(survey: &Survey, unit: &str, letter: char) -> Result<Option<String>, Gap> {
    let stem = unit.trim_end_matches(".service");
    let read =
        |path| Ok::<_, Gap>(survey.root.read(path, Format::Unwatched)?.text().trim().to_owned());
    let os = |key: &str| survey.os_release.get(key).cloned().unwrap_or_default();
    let hostname = || survey.hostname.as_deref().map_err(Gap::clone);
    Ok(Some(match letter {
        'n' => unit.into(),
        'N' | 'p' => stem.into(),
        'P' => stem.replace('-', "/"),
        'j' | 'J' => stem.rsplit('-').next().unwrap_or(stem).into(),
        'i' | 'I' => String::new(),
        'H' => hostname()?.into(),
        'l' if survey.systemd >= 246 => hostname()?.split('.').next().unwrap_or_default().into(),
        'm' => read("/etc/machine-id")?,
        'b' => read("/proc/sys/kernel/random/boot_id")?.replace('-', ""),
        'v' => read("/proc/sys/kernel/osrelease")?,
        'o' => os("ID"),
        'w' => os("VERSION_ID"),
        'W' => os("VARIANT_ID"),
        'B' => os("BUILD_ID"),
        'y' => survey.units.path(unit)?.unwrap_or_default(),
        't' => "/run".into(),
        'E' => "/etc".into(),
        'S' => "/var/lib".into(),
        'C' => "/var/cache".into(),
        'L' => "/var/log".into(),
        'T' => "/tmp".into(),
        'V' => "/var/tmp".into(),
        'h' => "/root".into(),
        'u' | 'g' => "root".into(),
        'U' | 'G' => "0".into(),
        'a' | 'A' | 'c' | 'd' | 'D' | 'f' | 'M' | 'q' | 'r' | 'R' | 's' | 'Y' => {
            return Err(Gap::unknown(format!(
                "{unit} uses %{letter}, which nodevet cannot expand"
            )));
        }
        _ => return Ok(None),
    }))
}
