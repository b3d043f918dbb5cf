//! The differences between two records of a file.

use std::cmp::Ordering;

use super::record::{Digester, FILE, Line, Record};
use crate::{
    facts::drift::{Change, Drifted, Kind},
    syntax::Format,
};

/// For one file. The rest are counted.
const MOST_CHANGES: usize = 200;

pub fn between(digester: &Digester, path: &str, old: &Record, new: &Record) -> Option<Drifted> {
    let (before, after) = (&old.outside, &new.outside);
    let kind = match (old.is_void(), new.is_void()) {
        (true, false) => Kind::Added,
        (false, true) => return Some(Drifted::new(path, Kind::Removed)),
        _ => Kind::Changed,
    };
    let mut file = Drifted::new(path, kind);
    if before.is != after.is && !(kind == Kind::Added && after.is == FILE) {
        file.about("(type)", Some(&before.is), Some(&after.is));
    }
    // A certificate's link is not recorded, though a release that read it otherwise did so.
    if new.format != Format::Certificate {
        file.about("(link)", before.link.as_ref(), after.link.as_ref());
    }
    if before.is == after.is {
        file.about("(mode)", before.mode.as_ref(), after.mode.as_ref());
        file.about("(owner)", before.owner.as_ref(), after.owner.as_ref());
    }
    // Equal bytes mean the same, however another release may have read them.
    if after.is == FILE && before.bytes != after.bytes {
        file.contents(digester, old, new);
    }
    (kind == Kind::Added || !file.changes.is_empty()).then_some(file)
}

impl Drifted {
    fn push(&mut self, change: impl FnOnce() -> Change) {
        if self.changes.len() < MOST_CHANGES { self.changes.push(change()) } else { self.more += 1 }
    }

    fn about(&mut self, key: &str, old: Option<&String>, new: Option<&String>) {
        if old != new {
            let kind = kind(old.is_some(), new.is_some());
            self.push(|| Change {
                key: key.into(),
                kind,
                old: old.cloned(),
                new: new.cloned(),
                line: None,
            });
        }
    }

    fn contents(&mut self, digester: &Digester, old: &Record, new: &Record) {
        let was_file = old.outside.is == FILE;
        let syntax = |record: &Record| match &record.error {
            Some(error) => format!("does not parse ({error})"),
            None => "parses".to_owned(),
        };
        match (&old.settings, &new.settings) {
            (Some(old), Some(new)) => self.settings(digester, old, new),
            (_, Some(new)) if !was_file => self.settings(digester, &[], new),
            _ if old.error.is_some() != new.error.is_some() => {
                self.about("(syntax)", was_file.then(|| syntax(old)).as_ref(), Some(&syntax(new)));
            }
            _ if was_file => self.push(|| Change {
                key: "(content)".into(),
                kind: Kind::Changed,
                old: None,
                new: None,
                line: None,
            }),
            _ => {}
        }
    }

    /// Walks two sorted lists side by side.
    fn settings(&mut self, digester: &Digester, old: &[Line], new: &[Line]) {
        let (mut old, mut new) = (old.iter().peekable(), new.iter().peekable());
        loop {
            let order = match (old.peek(), new.peek()) {
                (None, None) => return,
                (Some(before), Some(after)) => before.key().cmp(after.key()),
                (Some(_), None) => Ordering::Less,
                (None, Some(_)) => Ordering::Greater,
            };
            let (before, after) = (old.next_if(|_| order.is_le()), new.next_if(|_| order.is_ge()));
            if before.zip(after).is_none_or(|(a, b)| !a.agrees_with(b, digester, &self.path)) {
                self.push(|| Change {
                    key: before.or(after).map_or("", Line::key).to_owned(),
                    kind: kind(before.is_some(), after.is_some()),
                    old: before.and_then(Line::shown),
                    new: after.and_then(Line::shown),
                    line: after.and_then(|line| line.number),
                });
            }
        }
    }
}

fn kind(before: bool, after: bool) -> Kind {
    match (before, after) {
        (false, _) => Kind::Added,
        (_, false) => Kind::Removed,
        _ => Kind::Changed,
    }
}
