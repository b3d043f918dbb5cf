//! Reads the files that give a service its environment.

use super::{drop_ins, start::StartContext};
use crate::{
    model::{
        Gap,
        systemd::{Environment, MAX_WORDS, Service},
    },
    root::{Cause, Evidence, ReadError, Root, Watch},
    syntax::{Format, Origin},
};

pub fn environment(start: &mut StartContext, service: &Service) -> Result<Environment, Gap> {
    let (mut environment, release) = (Environment::default(), start.systemd.release);
    for file in drop_ins::with_main(start.root, "systemd/system.conf", Watch::Wake)? {
        environment.read_defaults(release, &file.path, &file.bytes)?;
    }
    environment.assign(service)?;
    for pattern in &service.environment_files {
        let optional = pattern.value.starts_with('-');
        for path in matches(start.root, &pattern.value[usize::from(optional)..], optional)? {
            let watch =
                if path.starts_with("/run/") { Watch::Wake } else { Format::EnvFile.into() };
            match start.root.read(&path, watch) {
                Ok(file) => environment.read_file(
                    release,
                    &mut start.flaws,
                    &path,
                    &file.bytes,
                    optional,
                )?,
                Err(error) => unread(start, error, optional, &pattern.origin)?,
            }
        }
    }
    environment.unset(service);
    Ok(environment)
}

/// `Ok` where the start can be worked out without the file.
fn unread(
    start: &mut StartContext,
    error: ReadError,
    optional: bool,
    named_at: &Origin,
) -> Result<(), Gap> {
    if error.hides_text() {
        return Err(error.into());
    }
    match error.cause {
        Cause::NotCopied if !optional || start.root.evidence() == Evidence::Partial => {
            start.flags_gap.get_or_insert(error.into());
        }
        Cause::NotAFile(what) if optional => {
            start.flaws.ignored("this file", format!("it is {what}"), &Origin::file(error.path));
        }
        _ if optional => {}
        _ => return Err(start.lacks("environment file", error, named_at)),
    }
    Ok(())
}

/// The files that a pattern names. One that must match and does not is left as it is, to be missed.
pub fn matches(root: &Root, pattern: &str, optional: bool) -> Result<Vec<String>, Gap> {
    const WILD: [char; 3] = ['*', '?', '['];
    if !pattern.contains(WILD) {
        return Ok(vec![pattern.to_owned()]);
    }
    let options =
        glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
    let mut paths = vec![String::new()];
    for part in pattern.split('/').filter(|part| !part.is_empty()) {
        let wild = if part.contains(WILD) { glob::Pattern::new(part).ok() } else { None };
        for directory in std::mem::take(&mut paths) {
            let Some(wild) = &wild else {
                paths.push(format!("{directory}/{part}"));
                continue;
            };
            let names =
                root.list(&format!("/{}", directory.trim_start_matches('/')), "", Watch::Wake)?;
            let names = names.iter().filter(|name| wild.matches_with(name, options));
            paths.extend(names.map(|name| format!("{directory}/{name}")));
            if paths.len() > MAX_WORDS {
                return Err(Gap::past_limit(pattern, "it matches too many files"));
            }
        }
    }
    paths.retain(|path| root.exists(path) != Ok(false));
    paths.extend((paths.is_empty() && !optional).then(|| pattern.to_owned()));
    Ok(paths)
}
