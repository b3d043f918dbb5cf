//! The service's environment at its next start, and what that makes of `ExecStart=`, as in
//! systemd's `env-file.c` and `env-util.c`.

use std::collections::{BTreeMap, BTreeSet};

use super::{Flaw, Flaws, MAX_VALUE, MAX_WORDS, Service, Word, setting::Command};
use crate::{
    model::{Gap, path::file_name},
    syntax::{
        Origin,
        envfile::{self, is_variable_name},
        unit::{self, Folds, LATEST, Split},
    },
};

/// Of a whole command line, in bytes: what Linux allows by default.
const MAX_COMMAND: usize = 2 << 20;

/// Not `Debug`: a value may be a secret.
#[derive(Clone)]
pub struct Variable {
    pub value: String,
    pub origin: Origin,
    folds: Folds,
    from_file: bool,
}

impl Variable {
    pub fn new(value: String, origin: Origin) -> Self {
        Self { value, origin, folds: Folds::default(), from_file: false }
    }

    fn words(&self) -> impl Iterator<Item = Word> {
        unit::split(&self.value, Split::Variable, LATEST).words.into_iter().map(
            |(offset, value)| {
                let line = self.folds.line_at(offset).or(self.origin.line);
                Word { value, origin: Origin { line, ..self.origin.clone() } }
            },
        )
    }

    /// It came with a package or with kubeadm, to be overridden.
    fn is_default(&self) -> bool {
        let path = &self.origin.path;
        path.starts_with("/usr/")
            || path.starts_with("/lib/")
            || ["10-kubeadm.conf", "kubeadm-flags.env"].contains(&file_name(path))
    }
}

#[derive(Default)]
pub struct Environment {
    pub variables: BTreeMap<String, Variable>,
    /// Assignments that a later one replaced.
    replaced: Vec<(String, Variable)>,
    /// The names that the command line asked for.
    used: BTreeSet<String>,
    /// Bytes handed out.
    spent: usize,
}

impl Environment {
    /// Applies a `system.conf`, whose `DefaultEnvironment=` every service is given.
    pub fn read_defaults(&mut self, release: u32, path: &str, bytes: &[u8]) -> Result<(), Gap> {
        for entry in unit::parse(bytes, release).entries {
            if entry.section != "Manager" || entry.key != "DefaultEnvironment" {
                continue;
            } else if entry.value.is_empty() {
                *self = Self::default();
            }
            for (_, word) in unit::split(&entry.value, Split::Assignments, release).words {
                let assignment = word.split_once('=').filter(|pair| is_variable_name(pair.0));
                let Some((name, value)) = assignment else { continue };
                self.set(name.into(), Variable::new(value.into(), Origin::line(path, entry.line)))?;
            }
        }
        Ok(())
    }

    /// Applies `Environment=`.
    pub fn assign(&mut self, service: &Service) -> Result<(), Gap> {
        for assignment in &service.assignments {
            let (name, value) = assignment.value.clone();
            self.set(name, Variable::new(value, assignment.origin.clone()))?;
        }
        Ok(())
    }

    /// Applies `UnsetEnvironment=`, whose items are `NAME` or `NAME=value`.
    pub fn unset(&mut self, service: &Service) {
        for item in &service.unset {
            let (name, value) = item.split_once('=').map_or((&**item, None), |(n, v)| (n, Some(v)));
            if self.variables.get(name).is_some_and(|set| value.is_none_or(|v| v == set.value)) {
                self.variables.remove(name);
            }
        }
    }

    fn set(&mut self, name: String, variable: Variable) -> Result<(), Gap> {
        if variable.value.len() > MAX_VALUE
            || self.variables.len() + self.replaced.len() > MAX_WORDS
        {
            return Err(Gap::past_limit(
                &variable.origin.path,
                "its variables are too long or too many",
            ));
        }
        let old = self.variables.insert(name.clone(), variable);
        self.replaced.extend(old.map(|old| (name, old)));
        Ok(())
    }

    /// Applies an `EnvironmentFile=`.
    pub fn read_file(
        &mut self,
        release: u32,
        flaws: &mut Flaws,
        path: &str,
        bytes: &[u8],
        optional: bool,
    ) -> Result<(), Gap> {
        let parsed = match envfile::parse(bytes, release) {
            Ok(parsed) => parsed,
            Err(error) if optional && !error.over_limit => {
                flaws.ignored("this whole file", error.cause, &Origin::line(path, error.line));
                return Ok(());
            }
            Err(error) => return Err(flaws.rejected("systemd", path, error)),
        };
        for entry in parsed.dropped {
            let flaw = match entry.key.split_once([' ', '\t']) {
                Some(("export", name)) if is_variable_name(name.trim()) => {
                    Flaw::Exported { name: name.trim().into() }
                }
                _ if entry.key.starts_with("\u{feff}#") => continue,
                _ if entry.key.starts_with('\u{feff}') => Flaw::ByteOrderMark,
                _ => {
                    let cause = "it is no NAME=value; a value goes on only inside quotes, \
             or after `\\` and LF";
                    Flaw::Ignored { what: "this line", cause: cause.into() }
                }
            };
            flaws.note(flaw, &Origin::line(path, entry.line));
        }
        for envfile::Entry { key, value, line, folds, unclosed } in parsed.entries {
            let origin = Origin::line(path, line);
            if unclosed {
                flaws.note(Flaw::UnclosedQuote { name: key.clone() }, &origin);
            }
            self.set(key, Variable { value, origin, folds, from_file: true })?;
        }
        Ok(())
    }

    /// A variable for the command line. The budget keeps repeated use from multiplying its size.
    pub fn take(&mut self, name: &str) -> Result<Option<&Variable>, Gap> {
        self.used.insert(name.to_owned());
        let Some(variable) = self.variables.get(name) else { return Ok(None) };
        let words = variable.value.split_ascii_whitespace().count();
        self.spent += variable.value.len().max(words * (MAX_COMMAND / MAX_WORDS));
        if self.spent > MAX_COMMAND {
            return Err(Gap::past_limit(&variable.origin.path, "the command line is too long"));
        }
        Ok(Some(variable))
    }

    pub fn expand(&mut self, command: &Command) -> Result<Vec<Word>, Gap> {
        let mut words = Vec::new();
        for (index, word) in command.words.iter().enumerate() {
            match word.value.strip_prefix('$').filter(|name| !name.starts_with(['{', '$'])) {
                _ if index == 0 || command.prefixes.contains(':') => words.push(word.clone()),
                Some(name) => words.extend(self.take(name)?.into_iter().flat_map(Variable::words)),
                None => words.push(self.substitute(word)?),
            }
        }
        Ok(words)
    }

    /// Replaces `${NAME}` and `$$`. The word is traced to the last variable that gave it text.
    fn substitute(&mut self, word: &Word) -> Result<Word, Gap> {
        let mut out = Word { value: String::new(), origin: word.origin.clone() };
        let mut rest = word.value.as_str();
        while let Some((before, after)) = rest.split_once('$') {
            out.value.push_str(before);
            let braced = after
                .strip_prefix('{')
                .map(|inner| inner.split_at(inner.find(['}', ':']).unwrap_or(inner.len())));
            rest = match braced {
                Some((name, tail)) if tail.starts_with('}') => {
                    if let Some(variable) = self.take(name)?.filter(|v| !v.value.is_empty()) {
                        out.value.push_str(&variable.value);
                        if file_name(&variable.origin.path) != "os-release" {
                            out.origin = variable.origin.clone();
                        }
                    }
                    &tail[1..]
                }
                Some((name, tail)) => {
                    out.value.extend(["${", name]);
                    tail
                }
                None => {
                    out.value.push('$');
                    after.strip_prefix('$').unwrap_or(after)
                }
            };
        }
        out.value.push_str(rest);
        Ok(out)
    }

    /// Notes assignments that were meant for this command line, and never reach it.
    pub fn note_lost(&self, flaws: &mut Flaws, words: &[Word]) {
        let present: BTreeSet<_> = words.iter().map(|word| word.value.as_str()).collect();
        let is_lost = |variable: &Variable| {
            !variable.is_default() && variable.words().any(|word| !present.contains(&*word.value))
        };
        for (name, old) in self.replaced.iter().filter(|(name, _)| self.used.contains(name)) {
            let Some(new) = self.variables.get(name) else { continue };
            // A later drop-in or file that sets a plain value anew is how one changes it.
            let surprising = old.value.starts_with('-')
                || old.origin.path == new.origin.path
                || new.from_file && !old.from_file && old.origin.path.ends_with(".conf");
            if surprising && old.value != new.value && is_lost(old) {
                flaws.note(
                    Flaw::Overridden { name: name.clone(), by: new.origin.clone() },
                    &old.origin,
                );
            }
        }
        let outline = |name: &str| name.to_ascii_uppercase().replace(['_', 'S'], "");
        let used: BTreeMap<_, _> = self.used.iter().map(|name| (outline(name), name)).collect();
        for (name, variable) in self.variables.iter().filter(|(name, _)| !self.used.contains(*name))
        {
            if let Some(&meant) = used.get(&outline(name))
                && variable.value.starts_with('-')
                && is_lost(variable)
            {
                flaws.note(
                    Flaw::Misspelt { name: name.clone(), meant: meant.clone() },
                    &variable.origin,
                );
            }
        }
    }
}
