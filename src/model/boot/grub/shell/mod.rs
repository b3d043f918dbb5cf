//! Runs GRUB's script, as `grub-core/script/execute.c` does.

pub mod blscfg;
mod commands;
mod load;
mod test;

use std::{
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
};

use super::{Disk, NODE, UNKNOWN};
use crate::{
    model::{
        Gap,
        boot::{Entry, Trouble},
        path::beside,
    },
    syntax::{
        Located, Origin, bls,
        grub::{self, Block, Command, Part, Word},
    },
};

/// A command is a step, and so is each `STEP_BYTES` of a file or a value.
const MAX_STEPS: usize = 100_000;
const STEP_BYTES: usize = 64;
const MAX_DEPTH: usize = 64;
/// Each is `y` in every GRUB since 2.02.
const FEATURES: &str = "200_final all_video_module chainloader_bpb default_font_path \
    menuentry_id menuentry_options nativedisk_cmd ntldr platform_search_hint timeout_style";

#[derive(Clone)]
pub struct Item {
    pub title: String,
    pub id: String,
    pub origin: Origin,
    pub is_submenu: bool,
    /// It needs a password, once there are superusers.
    pub is_restricted: bool,
    pub body: Body,
}

#[derive(Clone)]
pub enum Body {
    Script(Block),
    Bls(Rc<bls::Fields>),
}

#[derive(Clone)]
pub struct Shell<'a> {
    pub disk: &'a dyn Disk,
    variables: BTreeMap<String, Located<String>>,
    pub exported: BTreeSet<String>,
    /// Each with the file that it stands in.
    functions: BTreeMap<String, (String, Block)>,
    arguments: Vec<String>,
    pub menu: Vec<Item>,
    pub loaded: Option<Entry>,
    pub searches: Vec<Located<String>>,
    pub hands_over: bool,
    /// `boot` was called with a kernel loaded.
    pub has_booted: bool,
    pub is_returning: bool,
    pub first_error: Option<Located<String>>,
    pub troubles: Vec<Located<Trouble>>,
    pub steps: usize,
    depth: usize,
}

impl<'a> Shell<'a> {
    pub fn new(disk: &'a dyn Disk, config: &str, is_efi: bool) -> Self {
        let directory = format!("{NODE}{}", beside(config, "").trim_end_matches('/'));
        let platform = if is_efi { "efi" } else { "pc" };
        let given = [
            ("prefix", &*directory),
            ("config_directory", &directory),
            ("root", "hd0"),
            ("grub_platform", platform),
        ];
        let features = FEATURES.split(' ').map(|name| (format!("feature_{name}"), "y"));
        let given = given.map(|(name, value)| (name.to_owned(), value)).into_iter().chain(features);
        let located = |value: &str| Located { value: value.into(), origin: Origin::file(config) };
        let variables = BTreeMap::from_iter(given.map(|(name, value)| (name, located(value))));
        Self {
            disk,
            exported: variables.keys().cloned().collect(),
            variables,
            functions: BTreeMap::new(),
            arguments: Vec::new(),
            menu: Vec::new(),
            loaded: None,
            searches: Vec::new(),
            hands_over: false,
            has_booted: false,
            is_returning: false,
            first_error: None,
            troubles: Vec::new(),
            steps: 0,
            depth: 0,
        }
    }

    pub fn report(&mut self, trouble: Trouble, origin: &Origin) {
        if !self.troubles.iter().any(|known| known.value == trouble) {
            self.troubles.push(Located { value: trouble, origin: origin.clone() });
        }
    }

    pub fn variable(&self, name: &str) -> Option<&Located<String>> {
        self.variables.get(name)
    }

    pub fn text(&self, name: &str) -> &str {
        match name.parse::<usize>() {
            Ok(number) => self.arguments.get(number.wrapping_sub(1)).map_or("", String::as_str),
            Err(_) => self.variable(name).map_or("", |it| &it.value),
        }
    }

    pub fn set(&mut self, name: &str, value: &str, origin: &Origin) {
        self.variables.insert(name.into(), Located { value: value.into(), origin: origin.clone() });
    }

    pub fn unset(&mut self, name: &str) {
        self.variables.remove(name);
    }

    /// As a submenu opens.
    pub fn keep_exported(&mut self) {
        self.variables.retain(|name, _| self.exported.contains(name));
    }

    /// The node's path for one of GRUB's, which may start with a device in parentheses.
    pub fn locate(&self, path: &str) -> Result<String, Gap> {
        match (path.strip_prefix(NODE), path.split_once(')')) {
            (Some(path), _) => Ok(path.into()),
            (_, Some((device, path))) if device.starts_with('(') => self.disk.locate(path),
            _ => self.disk.locate(path),
        }
    }

    pub fn spend(&mut self, file: &str, bytes: usize) -> Result<(), Gap> {
        self.steps += 1 + bytes / STEP_BYTES;
        if self.steps > MAX_STEPS || self.depth > MAX_DEPTH {
            return Err(Gap::past_limit(file, "its script runs too long"));
        }
        Ok(())
    }

    pub fn read(&mut self, path: &str) -> Result<Option<String>, Gap> {
        let text = self.disk.read(path)?;
        self.spend(path, text.as_ref().map_or(0, String::len)).map(|()| text)
    }

    pub fn source(&mut self, path: &str) -> Result<bool, Gap> {
        let Some(text) = self.read(path)? else { return Ok(false) };
        let script = grub::parse(&text).map_err(|error| Gap::past_limit(path, error))?;
        if let Some(error) = script.first_error {
            let origin = Origin::line(path, error.line);
            self.first_error.get_or_insert(Located { value: error.cause, origin });
        }
        self.call(path, &script.commands, self.arguments.clone()).map(|_| true)
    }

    pub fn call(
        &mut self,
        file: &str,
        body: &[Command],
        arguments: Vec<String>,
    ) -> Result<bool, Gap> {
        let outer = std::mem::replace(&mut self.arguments, arguments);
        let result = self.run(file, body);
        (self.arguments, self.is_returning) = (outer, false);
        result
    }

    /// Whether the last command succeeds.
    fn run(&mut self, file: &str, commands: &[Command]) -> Result<bool, Gap> {
        let mut succeeds = true;
        self.depth += 1;
        for command in commands {
            self.spend(file, 0)?;
            if self.is_returning || self.has_booted {
                break;
            }
            succeeds = self.command(file, command)?;
            self.set("?", if succeeds { "0" } else { "1" }, &Origin::file(file));
        }
        self.depth -= 1;
        Ok(succeeds)
    }

    fn command(&mut self, file: &str, command: &Command) -> Result<bool, Gap> {
        match command {
            Command::Simple { words, block } => {
                let words = self.expand(file, words)?;
                let Some((name, rest)) = words.split_first() else { return Ok(true) };
                return match self.functions.get(&name.value).cloned() {
                    Some((file, body)) => {
                        self.call(&file, &body, rest.iter().map(|it| it.value.clone()).collect())
                    }
                    None => commands::run(self, name, rest, block.as_ref()),
                };
            }
            Command::If { branches, otherwise } => {
                for (condition, body) in branches {
                    if self.run(file, condition)? {
                        return self.run(file, body);
                    }
                }
                return otherwise.as_ref().map_or(Ok(true), |body| self.run(file, body));
            }
            Command::For { name, words, body } => {
                for word in self.expand(file, words)? {
                    self.set(name, &word.value, &word.origin);
                    self.run(file, body)?;
                }
            }
            Command::While { condition, until, body } => {
                while self.run(file, condition)? != *until && !self.is_returning && !self.has_booted
                {
                    self.run(file, body)?;
                }
            }
            Command::Function { name, body } => {
                self.functions.insert(name.clone(), (file.into(), body.clone()));
            }
        }
        Ok(true)
    }

    /// A word that holds a variable's value stands where that was set.
    pub fn expand(&mut self, file: &str, words: &[Word]) -> Result<Vec<Located<String>>, Gap> {
        let mut expanded = Vec::new();
        for word in words {
            let (here, mut open) = (Origin::line(file, word.line), None);
            for part in &word.parts {
                let (text, splits, origin) = match part {
                    Part::Bare(text) | Part::Quoted(text) => (text.clone(), false, None),
                    Part::Variable { name, quoted } => {
                        let set = self.variable(name).filter(|it| it.origin.line.is_some());
                        let set = set.filter(|it| !it.value.is_empty());
                        (self.text(name).to_owned(), !quoted, set.map(|it| it.origin.clone()))
                    }
                };
                self.spend(file, text.len())?;
                for (index, piece) in text.split(|c: char| splits && c.is_whitespace()).enumerate()
                {
                    if index > 0 {
                        self.spend(file, 0)?;
                        expanded.extend(open.take());
                    }
                    if !splits || !piece.is_empty() {
                        let word = open.get_or_insert_with(|| Located {
                            value: String::new(),
                            origin: here.clone(),
                        });
                        word.value += piece;
                        word.origin = origin.clone().unwrap_or_else(|| word.origin.clone());
                    }
                }
            }
            expanded.extend(open);
        }
        Ok(expanded)
    }
}
