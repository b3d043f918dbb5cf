//! The keys that a Go program decodes from its config, and the type of each.
//!
//! A schema is text. `[a/b c/*]` names the tables that the next lines are about, where `*` is any
//! key. `string since 1.7: x y` gives keys their type, and perhaps the releases that know them.

use crate::{
    model::{Version, kubelet::go},
    syntax::yaml::{Node, Value},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Any,
    Boolean,
    Integer,
    Number,
    String,
    Strings,
    List,
    Table,
    /// A string that Go's `time.ParseDuration` takes.
    Duration,
    /// A duration, or a number of nanoseconds.
    Interval,
}

impl Kind {
    fn named(name: &str) -> Option<Self> {
        Some(match name {
            "any" => Self::Any,
            "boolean" => Self::Boolean,
            "integer" => Self::Integer,
            "number" => Self::Number,
            "string" => Self::String,
            "strings" => Self::Strings,
            "list" => Self::List,
            "duration" => Self::Duration,
            "interval" => Self::Interval,
            _ => return None,
        })
    }

    pub fn takes(self, node: &Node) -> bool {
        match (self, &node.value) {
            (Self::Any, _) | (_, Value::Null) => true,
            (Self::Boolean, Value::Bool(_)) => true,
            (Self::Integer | Self::Number | Self::Interval, Value::Int(_)) => true,
            (Self::Number, Value::Float(_)) => true,
            (Self::String, Value::String(_)) => true,
            (Self::List, Value::List(_)) | (Self::Table, Value::Map(_)) => true,
            (Self::Strings, Value::List(items)) => items.iter().all(|it| Self::String.takes(it)),
            (Self::Duration | Self::Interval, Value::String(text)) => go::duration(text).is_some(),
            _ => false,
        }
    }

    pub fn described(self) -> &'static str {
        match self {
            Self::Any => "a value",
            Self::Boolean => "true or false, without quotes",
            Self::Integer => "a whole number, without quotes",
            Self::Number => "a number, without quotes",
            Self::String => "a string in quotes",
            Self::Strings => "a list of strings, such as [\"a\"]",
            Self::List => "a list",
            Self::Table => "a table of keys",
            Self::Duration | Self::Interval => "a duration with its unit, such as \"30s\"",
        }
    }
}

/// A key, or a table with no known keys.
#[derive(Debug)]
pub struct Key {
    pub path: Vec<&'static str>,
    pub kind: Kind,
    since: Option<Version>,
    before: Option<Version>,
}

pub struct Schema(Vec<Key>);

impl Schema {
    /// Panics at a mistake in the text, which is part of the program.
    pub fn new(text: &'static str) -> Self {
        let mut keys = Vec::new();
        let mut tables: Vec<Vec<&str>> = Vec::new();
        for line in text.lines().filter(|line| !line.starts_with('#')) {
            if let Some(header) = line.strip_prefix('[') {
                let paths = header.trim_end_matches(']').split(' ');
                tables = paths.map(|path| path.split_terminator('/').collect()).collect();
                let bare = tables.iter().filter(|path| path.last() == Some(&"*")).cloned();
                keys.extend(bare.map(|path| Key {
                    path,
                    kind: Kind::Table,
                    since: None,
                    before: None,
                }));
                continue;
            }
            let (head, names) = line.split_once(": ").expect("a line of a schema has a colon");
            let kind = head.split(' ').next().and_then(Kind::named).expect("a known type");
            let bound = |word| head.split_once(word).and_then(|(_, text)| super::release(text));
            for table in &tables {
                keys.extend(names.split(' ').map(|name| Key {
                    path: [table, &[name][..]].concat(),
                    kind,
                    since: bound(" since "),
                    before: bound(" before "),
                }));
            }
        }
        Self(keys)
    }

    /// The keys that a release knows; without one, those that any does.
    pub fn keys(&self, release: Option<Version>) -> Vec<&Key> {
        let knows = |key: &&Key| {
            release.is_none_or(|release| {
                key.since.is_none_or(|since| release >= since)
                    && key.before.is_none_or(|before| release < before)
            })
        };
        self.0.iter().filter(knows).collect()
    }
}
