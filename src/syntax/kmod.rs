//! `modprobe.d` as libkmod's `libkmod-config.c` reads it, and the lists of modules around it.

use super::{SyntaxError, numbered};

const MAX_RULES: usize = 20_000;

/// In a name, `-` has become `_`. That of a rule other than `Blacklist` or `Options` is a pattern.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Rule {
    Blacklist(String),
    /// The command may hold a secret.
    Install {
        name: String,
        command: String,
    },
    /// So may the options.
    Options {
        name: String,
        options: String,
    },
    Alias {
        name: String,
        module: String,
    },
    Softdep(String),
}

/// A line of `/proc/modules`.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize)]
pub struct Loaded {
    /// A mount, a netfilter rule or another module holds it.
    pub is_held: bool,
    pub used_by: Vec<String>,
}

pub fn normal(name: &str) -> String {
    name.replace('-', "_")
}

/// A carriage return stays part of the last word, and a byte order mark of the first.
pub fn rules(text: &str) -> Result<Vec<(u32, Rule)>, SyntaxError> {
    let (mut rules, mut lines) = (Vec::new(), numbered(text));
    while let Some((number, line)) = lines.next() {
        let mut line = line.to_owned();
        while line.ends_with('\\') {
            line.pop();
            let Some((_, more)) = lines.next() else { break };
            line += more;
        }
        rules.extend(rule(&line).map(|rule| (number, rule)));
        if rules.len() > MAX_RULES {
            return Err(SyntaxError::limit(number, "too many rules"));
        }
    }
    Ok(rules)
}

fn rule(line: &str) -> Option<Rule> {
    let mut words = line.split([' ', '\t']).filter(|word| !word.is_empty());
    let (kind, name) = (words.next()?, normal(words.next()?));
    let rest = Vec::from_iter(words);
    Some(match (kind, &rest[..]) {
        ("blacklist", _) => Rule::Blacklist(name),
        ("install", [_, ..]) => Rule::Install { name, command: rest.join(" ") },
        ("options", [_, ..]) => Rule::Options { name, options: rest.join(" ") },
        ("alias", [module, ..]) => Rule::Alias { name, module: normal(module) },
        ("softdep", [_, _, ..]) => Rule::Softdep(name),
        _ => return None,
    })
}

/// The lines of `modules-load.d`. systemd takes each whole line for one name.
pub fn list(text: &str) -> impl Iterator<Item = (u32, &str)> {
    let lines = numbered(text).map(|(number, line)| (number, line.trim_ascii()));
    lines.filter(|(_, line)| !line.is_empty() && !line.starts_with(['#', ';'])).take(MAX_RULES)
}

/// The lines of `modules.dep` or `modules.builtin`: a module's path, and those of all that it needs.
pub fn index(text: &str) -> impl Iterator<Item = (&str, &str)> {
    text.lines().map(|line| line.split_once(':').unwrap_or((line, "")))
}

/// The module in a file such as `kernel/net/br_netfilter.ko.xz`.
pub fn name_of(path: &str) -> String {
    let file = path.rsplit('/').next().unwrap_or(path);
    normal(file.split('.').next().unwrap_or(file))
}

pub fn loaded(text: &str) -> impl Iterator<Item = (String, Loaded)> {
    text.lines().take(MAX_RULES).filter_map(|line| {
        let mut words = line.split_ascii_whitespace();
        let (name, count, users) = (words.next()?, words.nth(1)?, words.next().unwrap_or("-"));
        let users =
            users.split(',').filter(|user| !user.is_empty() && !user.starts_with(['-', '[']));
        let used_by = users.map(str::to_owned).collect();
        Some((name.to_owned(), Loaded { is_held: count != "0", used_by }))
    })
}
