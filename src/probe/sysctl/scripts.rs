//! What the commands that run at boot write to `/proc/sys`.

use super::{LEGACY, MAX_WRITES, lines};
use crate::{
    facts::{
        Facts,
        boot_scripts::{Command, Starter},
    },
    model::{
        Gap,
        sysctl::{Write, Writer},
    },
    root::{File, Root},
    syntax::{Format, sysctl::path_of},
};

/// `system` holds the files of `sysctl.d`.
pub fn add(
    root: &Root,
    known: &Facts,
    system: &[File],
    writes: &mut Vec<Write>,
) -> Result<(), Gap> {
    let commands = known.boot_scripts.known().map_or(&[][..], |scripts| &scripts.commands);
    let mut late = Vec::new();
    for (index, command) in commands.iter().enumerate() {
        let writer = match &command.starter {
            Starter::Timer(_) => Writer::Timer,
            Starter::Service(_) if command.origin.path.contains("/systemd/system/") => Writer::Unit,
            _ => Writer::Script,
        };
        let write = |key: &str, value: &str| {
            let (key, value) = (path_of(key), Some(value.to_owned()));
            Write { key, value, origin: command.origin.clone(), writer }
        };
        let target = command.words.iter().find_map(|word| word.strip_prefix("/proc/sys/"));
        match (command.program(), target) {
            ("sysctl", _) => {
                if command.names("--system") {
                    late.extend(lines(system, writer)?);
                }
                for path in files(command) {
                    let file = root.read_optional(path, Format::Ini)?;
                    late.extend(lines(file.as_slice(), writer)?);
                }
                let pairs = command.words.iter().filter_map(|word| word.split_once('='));
                late.extend(
                    pairs.filter(|(key, _)| !key.starts_with('-')).map(|(k, v)| write(k, v)),
                );
            }
            ("echo" | "printf", Some(key)) => late.extend(echoed(command).map(|it| write(key, it))),
            ("tee", Some(key)) => {
                let before = index.checked_sub(1).and_then(|index| echoed(&commands[index]));
                late.extend(before.map(|value| write(key, value)));
            }
            _ => {}
        }
        if late.len() > MAX_WRITES {
            return Err(Gap::past_limit(&command.origin.path, "there are too many settings"));
        }
    }
    late.sort_by_key(|write| write.writer == Writer::Timer);
    writes.extend(late);
    Ok(())
}

/// The files that procps's `sysctl` loads, beside those of `sysctl.d`.
fn files(command: &Command) -> Vec<&str> {
    let is_load = |word: &String| {
        word.starts_with("--load")
            || word.starts_with('-') && !word.starts_with("--") && word.contains('p')
    };
    if command.names("--system") {
        return vec![LEGACY];
    }
    let Some(at) = command.words.iter().position(is_load) else { return Vec::new() };
    let paths = command.words[at..].iter().filter_map(|word| Some(&word[word.find('/')?..]));
    // The target of a redirection is among the words.
    let is_output = |path: &&str| {
        let places = ["/dev/", "/proc/", "/tmp/", "/var/log/"];
        path.ends_with(".log") || places.iter().any(|place| path.starts_with(place))
    };
    let paths = Vec::from_iter(paths.filter(|path| !is_output(path)));
    if paths.is_empty() { vec![LEGACY] } else { paths }
}

fn echoed(command: &Command) -> Option<&str> {
    let mut words = command.words.iter().skip(1).map(String::as_str);
    words.find(|word| *word != "-n").filter(|_| ["echo", "printf"].contains(&command.program()))
}
