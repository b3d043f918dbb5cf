//! Gathers commands, and those of the shell scripts that they run.

use std::{collections::BTreeSet, io::Read, os::unix::fs::MetadataExt};

use crate::{
    facts::boot_scripts::{BootScripts, Command, Starter},
    model::Gap,
    root::{ReadError, Root, Watch},
    syntax::{Origin, envfile::is_variable_name, script},
};

const MAX_COMMANDS: usize = 20_000;
/// Of scripts and `sh -c` within one another.
const MAX_DEPTH: usize = 8;
const SHELLS: [&str; 4] = ["sh", "bash", "dash", "ash"];
/// Words that stand before the program of a command.
const LEADERS: [&str; 14] = [
    "!", "{", "command", "do", "elif", "else", "env", "exec", "if", "nohup", "sudo", "then",
    "until", "while",
];
/// What a distribution's own scripts do is known by their configs, and not by their commands.
const PACKAGED: [&str; 6] = ["/usr/lib", "/usr/share/", "/lib", "/etc/init.d/", "/proc/", "/sys/"];

pub struct Commands<'a> {
    root: &'a Root,
    pub found: BootScripts,
    scripts: BTreeSet<String>,
    depth: usize,
}

impl<'a> Commands<'a> {
    pub fn new(root: &'a Root) -> Self {
        Self { root, found: BootScripts::default(), scripts: BTreeSet::new(), depth: 0 }
    }

    /// Notes a file that may hide commands.
    pub fn or_unread<T>(&mut self, result: Result<T, ReadError>) -> Option<T> {
        result
            .map_err(|error| self.found.unread.extend(error.hides_text().then(|| error.into())))
            .ok()
    }

    pub fn add(&mut self, mut words: Vec<String>, origin: &Origin, starter: &Starter) {
        let leads = |word: &&String| {
            LEADERS.contains(&word.strip_prefix("/usr/bin/").unwrap_or(word))
                || word.split_once('=').is_some_and(|(name, _)| is_variable_name(name))
        };
        // An assignment on its own stays, since it may name what a later command uses.
        words.drain(..words.iter().take_while(leads).count().min(words.len().saturating_sub(1)));
        if self.found.commands.len() == MAX_COMMANDS || self.depth == MAX_DEPTH {
            if self.found.unread.is_empty() {
                let cause = "the scripts that run at boot are too long, or nest too deeply";
                self.found.unread.push(Gap::past_limit(&origin.path, cause));
            }
            return;
        }
        let command = Command { words, origin: origin.clone(), starter: starter.clone() };
        self.found.commands.push(command.clone());
        self.depth += 1;
        self.follow(&command);
        self.depth -= 1;
    }

    /// Adds the commands of a line that a shell runs.
    pub fn add_line(&mut self, line: &str, origin: &Origin, starter: &Starter) {
        for words in script::skim(line) {
            self.add(words.iter().map(script::Word::text).collect(), origin, starter);
        }
    }

    /// Adds the commands of a program, if that is an executable script.
    pub fn add_program(&mut self, path: &str, starter: &Starter) {
        self.add_if_script(path, starter, true);
    }

    fn add_if_script(&mut self, path: &str, starter: &Starter, needs_mode: bool) {
        let is_script = self.root.with_file(path, |file, meta| {
            let mut start = Vec::new();
            file.take(2).read_to_end(&mut start)?;
            Ok((!needs_mode || meta.mode() & 0o111 != 0) && start == b"#!")
        });
        if self.or_unread(is_script) == Some(true) {
            self.add_script(path, starter);
        }
    }

    fn follow(&mut self, command: &Command) {
        let Command { words, origin, starter } = command;
        let Some((program, arguments)) = words.split_first() else { return };
        if !SHELLS.contains(&command.program()) && !["source", "."].contains(&program.as_str()) {
            if is_own(program) {
                // It was meant to run, and a copy may have lost the modes of its files.
                self.add_if_script(program, starter, self.root.is_complete());
            }
            return;
        }
        let Some(at) = arguments.iter().position(|word| !word.starts_with('-')) else { return };
        if arguments[..at].iter().any(|flags| !flags.starts_with("--") && flags.contains('c')) {
            self.add_line(&arguments[at], origin, starter);
        } else if is_own(&arguments[at]) {
            self.add_script(&arguments[at], starter);
        }
    }

    fn add_script(&mut self, path: &str, starter: &Starter) {
        if !self.scripts.insert(path.to_owned()) {
            return;
        }
        let Some(file) = self.or_unread(self.root.read(path, Watch::Wake)) else { return };
        for words in script::skim(&file.text()) {
            let origin = file.origin(words[0].line);
            self.add(words.iter().map(script::Word::text).collect(), &origin, starter);
        }
    }
}

fn is_own(path: &str) -> bool {
    path.starts_with('/') && !PACKAGED.iter().any(|place| path.starts_with(place))
}
