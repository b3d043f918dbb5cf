//! A config as its program decodes it: the keys that it knows, from all of its files.

use std::collections::BTreeMap;

use super::{
    Effect, Fault,
    schema::{Key, Kind},
};
use crate::syntax::{
    Located, Origin,
    yaml::{Entry, Node, Value},
};

/// Not `Debug`: a value may be a secret.
#[derive(Clone)]
pub struct Setting {
    /// The key as the program spells it, or a description where the file chooses the key.
    name: &'static str,
    kind: Kind,
    /// Without its entries, if it is a table.
    pub node: Node,
    pub origin: Origin,
}

impl Setting {
    /// The fault, if the program cannot decode the value.
    pub fn mistyped(&self, effect: Effect) -> Option<Fault> {
        if self.kind.takes(&self.node) {
            return None;
        }
        let (name, wanted) = (self.name, self.kind.described());
        let key = if name == "*" { "this key".to_owned() } else { format!("`{name}`") };
        let fault = Fault::new("wrong-type", effect, &self.origin);
        Some(fault.says(format!("{key} must be {wanted}"), format!("Make it {wanted}.")))
    }
}

/// How a decoder matches a key in a file to the name of a field.
pub type Spelling = fn(key: &str, field: &str) -> bool;

/// By path. A later file's value replaces an earlier one's.
#[derive(Clone, Default)]
pub struct Settings(BTreeMap<Vec<String>, Setting>);

/// One file, being decoded.
pub struct Decoder<'a> {
    pub file: &'a str,
    pub spelling: Spelling,
    pub settings: &'a mut Settings,
}

impl Decoder<'_> {
    /// Adds the known keys of a table that stands at `path` in the schema.
    pub fn table(&mut self, keys: &[&Key], path: &[String], table: &Node) {
        let is_here = |key: &&&Key| {
            key.path.len() > path.len()
                && key.path.iter().zip(path).all(|(known, name)| *known == "*" || known == name)
        };
        let keys: Vec<&Key> = keys.iter().filter(is_here).copied().collect();
        for entry in table.entries() {
            self.entry(&keys, path, entry);
        }
    }

    fn entry(&mut self, keys: &[&Key], parent: &[String], entry: &Entry) {
        let depth = parent.len();
        let matches =
            |key: &&&Key| key.path[depth] == "*" || (self.spelling)(&entry.key, key.path[depth]);
        let Some(key) = keys.iter().find(matches) else { return };
        let name = key.path[depth];
        let kind = if key.path.len() > depth + 1 { Kind::Table } else { key.kind };
        let mut path = parent.to_vec();
        path.push(if name == "*" { entry.key.clone() } else { name.to_owned() });
        let node = match entry.node.value {
            Value::Map(_) => Node { line: entry.line, value: Value::Map(Vec::new()) },
            _ => entry.node.clone(),
        };
        let origin = Origin::line(self.file, entry.line);
        self.settings.0.insert(path.clone(), Setting { name, kind, node, origin });
        self.table(keys, &path, &entry.node);
    }
}

fn owned(path: &[&str]) -> Vec<String> {
    path.iter().map(|&name| name.to_owned()).collect()
}

impl Settings {
    /// The keys of one table, as most of Go's decoders match them: in any letter case.
    pub fn decode(keys: &[&Key], file: &str, path: &[&str], table: &Node) -> Self {
        let mut settings = Self::default();
        Decoder { file, spelling: str::eq_ignore_ascii_case, settings: &mut settings }.table(
            keys,
            &owned(path),
            table,
        );
        settings
    }

    pub fn get(&self, path: &[&str]) -> Option<&Setting> {
        self.0.get(&owned(path))
    }

    pub fn string(&self, path: &[&str]) -> Option<Located<String>> {
        let setting = self.get(path)?;
        Some(Located { value: setting.node.as_str()?.to_owned(), origin: setting.origin.clone() })
    }

    /// A string that is not empty. Most programs take an empty one as their default.
    pub fn text(&self, path: &[&str]) -> Option<Located<String>> {
        self.string(path).filter(|text| !text.value.is_empty())
    }

    pub fn integer(&self, path: &[&str]) -> Option<Located<i128>> {
        let setting = self.get(path)?;
        let Value::Int(value) = setting.node.value else { return None };
        Some(Located { value, origin: setting.origin.clone() })
    }

    /// Where a boolean is set to true.
    pub fn switched_on(&self, path: &[&str]) -> Option<&Origin> {
        let setting = self.get(path).filter(|setting| setting.node.as_bool() == Some(true));
        setting.map(|setting| &setting.origin)
    }

    pub fn strings(&self, path: &[&str]) -> Vec<Located<String>> {
        let Some(setting) = self.get(path) else { return Vec::new() };
        let located = |item: &Node| {
            let origin = Origin::line(&setting.origin.path, item.line);
            Some(Located { value: item.as_str()?.to_owned(), origin })
        };
        setting.node.items().iter().filter_map(located).collect()
    }

    /// The keys in a table.
    pub fn names(&self, table: &[&str]) -> Vec<&str> {
        let table = owned(table);
        let below = self.0.range(table.clone()..).take_while(|(path, _)| path.starts_with(&table));
        let children = below.filter(|(path, _)| path.len() == table.len() + 1);
        children.map(|(path, _)| path[table.len()].as_str()).collect()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&[String], &Setting)> {
        self.0.iter().map(|(path, setting)| (path.as_slice(), setting))
    }

    pub fn mistyped(&self, effect: Effect) -> impl Iterator<Item = Fault> {
        self.0.values().filter_map(move |setting| setting.mistyped(effect))
    }

    pub fn remove(&mut self, table: &[&str]) {
        let table = owned(table);
        self.0.retain(|path, _| !path.starts_with(&table));
    }

    /// Lays `later` over these, with each of its paths rewritten.
    pub fn merge(&mut self, later: Self, moved: impl Fn(Vec<String>) -> Vec<String>) {
        self.0.extend(later.0.into_iter().map(|(path, setting)| (moved(path), setting)));
    }
}
