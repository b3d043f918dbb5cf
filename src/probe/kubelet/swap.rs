//! Swap that is on, and swap that the next boot turns on.

use super::{
    Word,
    platform::Profile,
    service::Service,
    survey::{Survey, file_name},
    zram,
};
use crate::{
    facts::{
        Gap, Origin,
        kubelet::{Kubelet, Swap},
    },
    probe::{Format, Root},
    syntax::{fstab, numbered},
};

const MAX_KEPT: usize = 32;

pub fn read(
    survey: &Survey,
    profile: &Profile,
    service: &Service,
    kubelet: &Kubelet,
) -> Result<Option<Swap>, Gap> {
    let by_default = profile.refuses_swap && kubelet.version.known().is_none_or(|v| v.minor >= 8);
    let refuses = kubelet.switch("fail-swap-on", "failSwapOn")?.unwrap_or(by_default);
    let mut steps = service.before.iter().flat_map(|command| &command.words);
    let turns_off =
        steps.any(|word| word.value.split(' ').any(|word| file_name(word) == "swapoff"));
    let swap = || Swap { active: active(survey.root).into(), at_boot: at_boot(survey).into() };
    Ok((refuses && !turns_off).then(swap))
}

fn active(root: &Root) -> Result<Vec<Word>, Gap> {
    let file = match root.read("/proc/swaps", Format::Unwatched) {
        // A kernel built without swap.
        Err(error) if error.is_missing() && root.is_live() => return Ok(Vec::new()),
        other => other?,
    };
    let device = |(_, line): (u32, &str)| {
        Some(Word {
            value: line.split_whitespace().next()?.into(),
            origin: Origin::file(&file.path),
        })
    };
    Ok(numbered(&file.text()).skip(1).filter_map(device).take(MAX_KEPT).collect())
}

fn at_boot(survey: &Survey) -> Result<Vec<Word>, Gap> {
    let (root, mut found) = (survey.root, Vec::new());
    let is_masked = |name: &str| survey.units.is_masked(name);
    match root.read("/etc/fstab", Format::Fstab) {
        Ok(file) => {
            let entries = fstab::parse(&file.text()).into_iter();
            for entry in entries.filter(|e| e.fs_type == "swap" && e.is_automatic()).take(MAX_KEPT)
            {
                if !is_masked(&unit_name(&entry.source))? {
                    found.push(Word { value: entry.source, origin: file.origin(entry.line) });
                }
            }
        }
        Err(error) if error.is_missing() && root.would_hold(&error.path) => {}
        Err(error) => return Err(error.into()),
    }
    found.extend(zram::first_device(survey)?);
    // All of those hang on this target.
    if !found.is_empty() && is_masked("swap.target")? {
        found.clear();
    }
    for target in ["swap", "multi-user"] {
        let wants = format!("/etc/systemd/system/{target}.target.wants");
        for name in root.list(&wants, ".swap", Format::State)?.into_iter().take(MAX_KEPT) {
            if let Some(unit) = survey.units.find(&name)?.filter(|unit| !unit.masked) {
                found.push(Word { value: name, origin: Origin::file(unit.path) });
            }
        }
    }
    Ok(found)
}

/// The unit that systemd makes of an entry in fstab.
fn unit_name(source: &str) -> String {
    let path = match source.split_once('=') {
        Some((tag, value)) => {
            format!("dev/disk/by-{}/{}", tag.to_lowercase(), value.trim_matches('"'))
        }
        None => source.trim_matches('/').to_owned(),
    };
    let escape = |byte: u8| match byte {
        b'/' => "-".into(),
        _ if byte.is_ascii_alphanumeric() || b":_.".contains(&byte) => char::from(byte).into(),
        _ => format!("\\x{byte:02x}"),
    };
    path.bytes().take(200).map(escape).chain([".swap".into()]).collect()
}
