//! Reads the value of one setting of a unit, as in systemd's `load-fragment.c`.

use super::{Flaws, Manager, Word, specifiers};
use crate::{
    model::Gap,
    syntax::{
        Located, Origin, SyntaxError,
        envfile::is_variable_name,
        unit::{self, Entry, Split},
    },
};

pub struct Command {
    /// The program first. Specifiers are expanded, and variables are not.
    pub words: Vec<Word>,
    /// Such as `-` and `:`.
    pub prefixes: String,
}

/// Why systemd reads no further in a file.
pub enum Stop {
    Bad(SyntaxError),
    Unseen(Gap),
}

impl From<Gap> for Stop {
    fn from(gap: Gap) -> Self {
        Self::Unseen(gap)
    }
}

/// One line of a unit, being read.
pub struct Setting<'a> {
    pub manager: &'a Manager<'a>,
    pub flaws: &'a mut Flaws,
    pub unit: specifiers::Unit<'a>,
    /// Of the unit file or drop-in.
    pub path: &'a str,
    pub entry: &'a Entry,
    /// Where it puts the hostname into a word.
    pub hostname_used_at: Vec<Origin>,
}

const BAD_SPECIFIER: &str = "a `%` starts no known specifier; `%%` is a percent sign";

impl Setting<'_> {
    fn origin(&self, offset: usize) -> Origin {
        Origin::line(self.path, self.entry.folds.line_at(offset).unwrap_or(self.entry.line))
    }

    pub fn ignore(&mut self, cause: &str) {
        self.flaws.ignored("this line", cause, &Origin::line(self.path, self.entry.line));
    }

    pub fn split(&self, how: Split) -> unit::Words {
        unit::split(&self.entry.value, how, self.manager.release)
    }

    fn expand(&mut self, text: &str, offset: usize) -> Result<Option<String>, Gap> {
        if text.contains("%H") {
            let origin = self.origin(offset);
            self.hostname_used_at.push(origin);
        }
        specifiers::expand(self.manager, self.unit, text)
    }

    pub fn pattern(&mut self) -> Result<Option<Located<String>>, Gap> {
        let entry = self.entry;
        match self.expand(&entry.value, 0)? {
            Some(value) if value.starts_with('/') || value.starts_with("-/") => {
                return Ok(Some(Located { value, origin: self.origin(0) }));
            }
            Some(_) => self.ignore("EnvironmentFile= takes an absolute path, without quotes"),
            None => self.ignore(BAD_SPECIFIER),
        }
        Ok(None)
    }

    pub fn assignments(&mut self) -> Result<Vec<Located<(String, String)>>, Gap> {
        let unit::Words { words, mut error } = self.split(Split::Assignments);
        let mut assignments = Vec::new();
        for (offset, word) in words {
            let expanded = self.expand(&word, offset)?;
            match expanded.as_deref().map(|word| word.split_once('=')) {
                Some(Some((name, value))) if is_variable_name(name) => {
                    let value = (name.to_owned(), value.to_owned());
                    assignments.push(Located { value, origin: self.origin(offset) });
                }
                Some(_) => {
                    error = Some("a word is no NAME=value; a value with spaces needs quotes")
                }
                None => error = Some(BAD_SPECIFIER),
            }
        }
        if let Some(cause) = error {
            let origin = self.origin(0);
            self.flaws.ignored("a part of this Environment= line", cause, &origin);
        }
        Ok(assignments)
    }

    pub fn commands(&mut self) -> Result<Vec<Command>, Stop> {
        let unit::Words { words, mut error } = self.split(Split::Command);
        let Entry { value: text, .. } = self.entry;
        // An error in the first word, or in a command that may fail, only costs the line.
        let lenient = words.first().is_none_or(|first| first.1.starts_with('-'));
        let mut commands = Vec::new();
        let is_separator =
            |(at, word): &(usize, String)| word == ";" && text[*at..].starts_with(';');
        for words in words.split(is_separator).filter(|words| !words.is_empty()) {
            let program =
                words[0].1.trim_start_matches(unit::command_prefixes(self.manager.release));
            let prefixes = words[0].1[..words[0].1.len() - program.len()].to_owned();
            let arguments = words.iter().skip(1 + usize::from(prefixes.contains('@')));
            let arguments =
                arguments.map(|(at, word)| (*at, if word == "\\;" { ";" } else { word }));
            let mut command = Command { words: Vec::new(), prefixes };
            for (offset, word) in [(words[0].0, program)].into_iter().chain(arguments) {
                let value = self.expand(word, offset)?.unwrap_or_else(|| {
                    error = Some(BAD_SPECIFIER);
                    String::new()
                });
                command.words.push(Word { value, origin: self.origin(offset) });
            }
            let program = &command.words[0].value;
            let searched =
                self.manager.release >= 239 && !program.is_empty() && !program.contains('/');
            if !program.starts_with('/') && !searched {
                error.get_or_insert("the program is not named by an absolute path");
            }
            commands.push(command);
        }
        match error {
            None => return Ok(commands),
            Some(cause) if lenient => self.ignore(cause),
            Some(cause) => return Err(Stop::Bad(SyntaxError::new(self.entry.line, cause))),
        }
        Ok(Vec::new())
    }
}
