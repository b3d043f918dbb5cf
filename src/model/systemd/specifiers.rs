//! The `%` specifiers of a unit file, as in systemd's `unit-printf.c`.

use super::Manager;
use crate::model::Gap;

#[derive(Clone, Copy)]
pub struct Unit<'a> {
    pub name: &'a str,
    pub path: &'a str,
}

/// `None` where systemd knows no such specifier.
pub fn expand(manager: &Manager, unit: Unit, text: &str) -> Result<Option<String>, Gap> {
    let (mut out, mut chars) = (String::new(), text.chars());
    while let Some(c) = chars.next() {
        if c != '%' {
            out.push(c);
            continue;
        }
        match chars.next() {
            None | Some('%') => out.push('%'),
            Some(letter) => match lookup(manager, unit, letter)? {
                Some(value) => out.push_str(&value),
                None if letter.is_ascii_alphanumeric() && manager.release >= 236 => {
                    return Ok(None);
                }
                None => out.extend(['%', letter]),
            },
        }
    }
    Ok(Some(out))
}

fn lookup(manager: &Manager, unit: Unit, letter: char) -> Result<Option<String>, Gap> {
    let Unit { name: unit, path } = unit;
    let stem = unit.rsplit_once('.').map_or(unit, |(stem, _)| stem);
    let (prefix, instance) = stem.split_once('@').unwrap_or((stem, ""));
    let read = &manager.read;
    let os = |key: &str| manager.os_release.get(key).cloned().unwrap_or_default();
    let hostname = || manager.hostname.as_deref().map_err(Gap::clone);
    Ok(Some(match letter {
        'n' => unit.into(),
        'N' => stem.into(),
        'p' => prefix.into(),
        'P' => prefix.replace('-', "/"),
        'j' | 'J' => prefix.rsplit('-').next().unwrap_or(prefix).into(),
        'i' => instance.into(),
        'I' => instance.replace('-', "/").replace("\\x2d", "-"),
        'H' => hostname()?.into(),
        'l' if manager.release >= 246 => hostname()?.split('.').next().unwrap_or_default().into(),
        'm' => read("/etc/machine-id")?,
        'b' => read("/proc/sys/kernel/random/boot_id")?.replace('-', ""),
        'v' => read("/proc/sys/kernel/osrelease")?,
        'o' => os("ID"),
        'w' => os("VERSION_ID"),
        'W' => os("VARIANT_ID"),
        'B' => os("BUILD_ID"),
        'y' => path.into(),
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
