//! Netfilter's rules, whichever program loads them, and what they do to a node's own traffic.

pub mod firewalld;
pub mod iptables;
pub mod nft;
mod packet;
pub mod traffic;
pub mod ufw;
mod walk;

use std::collections::BTreeMap;

use super::Gap;
use crate::syntax::{Located, Origin, SyntaxError};

#[derive(Clone, Debug, Default)]
pub struct Ruleset {
    /// By family and name. iptables keeps its own under `ip` or `ip6`.
    tables: BTreeMap<(String, String), Table>,
}

#[derive(Clone, Debug, Default)]
struct Table {
    chains: BTreeMap<String, Chain>,
    /// The items of each named set.
    sets: BTreeMap<String, Vec<String>>,
}

#[derive(Clone, Debug, Default)]
struct Chain {
    hook: Option<Hook>,
    /// Where its policy is set to drop.
    drops: Option<Origin>,
    rules: Vec<Rule>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Hook {
    Prerouting,
    Input,
    Forward,
    Output,
    Postrouting,
}

#[derive(Clone, Debug)]
struct Rule {
    conditions: Vec<Condition>,
    verdict: Verdict,
    origin: Origin,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Verdict {
    /// On to the next rule, as after a counter or a log.
    Continue,
    Accept,
    /// Or reject.
    Drop,
    Return,
    Jump(String),
    Goto(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Condition {
    /// Values are in nft's spelling: `10.0.0.0/8`, `1-1024`, `eth*`, `@set`.
    Is {
        field: Field,
        values: Vec<String>,
        negated: bool,
    },
    /// A rate that ordinary traffic keeps within.
    WithinLimit,
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Field {
    Family,
    Protocol,
    Source,
    Destination,
    SourcePort,
    DestinationPort,
    In,
    Out,
    State,
    /// Such as `local` or `broadcast`.
    DestinationType,
}

/// Why rules were not loaded.
#[derive(Debug)]
pub enum Stop {
    /// Their owner refuses them.
    Refused(Located<String>),
    Unseen(Gap),
}

impl Stop {
    pub fn refused(cause: impl Into<String>, origin: &Origin) -> Self {
        Self::Refused(Located { value: cause.into(), origin: origin.clone() })
    }

    pub fn of_syntax(path: &str, error: SyntaxError) -> Self {
        match error.over_limit {
            true => Self::Unseen(Gap::past_limit(path, error.cause)),
            false => Self::refused(error.cause, &Origin::line(path, error.line)),
        }
    }
}

impl From<Gap> for Stop {
    fn from(gap: Gap) -> Self {
        Self::Unseen(gap)
    }
}

impl Hook {
    fn named(name: &str) -> Option<Self> {
        Some(match name {
            "prerouting" => Self::Prerouting,
            "input" => Self::Input,
            "forward" => Self::Forward,
            "output" => Self::Output,
            "postrouting" => Self::Postrouting,
            _ => return None,
        })
    }
}

impl Condition {
    fn is(field: Field, value: &str) -> Self {
        Self::Is { field, values: vec![value.to_owned()], negated: false }
    }
}

impl Ruleset {
    fn table(&mut self, family: &str, name: &str) -> &mut Table {
        self.tables.entry((family.to_owned(), name.to_owned())).or_default()
    }

    fn conditions<'a>(&'a self, files: &'a [String]) -> impl Iterator<Item = &'a Condition> {
        let chains = self.tables.values().flat_map(|table| table.chains.values());
        let rules = chains.flat_map(|chain| &chain.rules);
        rules.filter(|rule| files.contains(&rule.origin.path)).flat_map(|rule| &rule.conditions)
    }

    /// Whether a rule from these files limits a rate.
    pub fn limits_rate(&self, files: &[String]) -> bool {
        self.conditions(files).any(|condition| *condition == Condition::WithinLimit)
    }

    /// Whether a rule from these files asks for a connection's state.
    pub fn tracks_state(&self, files: &[String]) -> bool {
        self.conditions(files).any(|it| matches!(it, Condition::Is { field: Field::State, .. }))
    }
}

fn is_listed(list: &str, word: &str) -> bool {
    list.split_ascii_whitespace().any(|listed| listed == word)
}
