//! Each cause once, however many nodes have it.

use std::{cmp::Reverse, collections::BTreeMap};

use serde::Serialize;

use super::Node;
use crate::{
    check::{self, Scope, Status},
    facts::When,
    syntax::Origin,
};

/// In the words of its first node.
#[derive(Serialize)]
pub struct Cause {
    pub check: String,
    pub code: Option<String>,
    pub status: Status,
    pub when: When,
    #[serde(flatten)]
    pub origin: Option<Origin>,
    pub message: String,
    pub fix: String,
    /// Other nodes have other names or numbers in the message or the fix.
    pub varies: bool,
    pub nodes: Vec<String>,
}

impl Cause {
    pub fn bites_by(&self, event: When) -> bool {
        let is_clusters = check::all().any(|it| it.id == self.check && it.scope == Scope::Cluster);
        self.when <= event && !is_clusters
    }
}

/// The worst, then the soonest, then the most common, first.
pub(super) fn of(nodes: &BTreeMap<String, Node>) -> Vec<Cause> {
    let mut causes = BTreeMap::new();
    for (name, node) in nodes {
        for (check, found) in &node.alarms {
            // Not by `code`, which older reports lack, and which two mistyped flags share.
            let words = [found.path.as_deref().unwrap_or_default(), &found.message];
            let key = (check, found.status, found.when, words.map(|it| outline(it, name)));
            let cause = causes.entry(key).or_insert_with(|| Cause {
                check: check.clone(),
                code: None,
                status: found.status,
                when: found.when,
                origin: found.path.clone().map(|path| Origin { path, line: found.line }),
                message: found.message.clone(),
                fix: found.fix.clone(),
                varies: false,
                nodes: Vec::new(),
            });
            cause.code = cause.code.take().or_else(|| found.code.clone());
            cause.varies |= cause.message != found.message || cause.fix != found.fix;
            if cause.nodes.last() != Some(name) {
                cause.nodes.push(name.clone());
            }
        }
    }
    let mut causes = Vec::from_iter(causes.into_values());
    causes.sort_by_key(|cause| (Reverse(cause.status), cause.when, Reverse(cause.nodes.len())));
    causes
}

/// A message without what differs from node to node: its name, addresses, times, sizes and IDs.
fn outline(message: &str, node: &str) -> String {
    let short = node.split('.').next().unwrap_or(node);
    let word = |word: &str| {
        let word = word.trim_matches(|c| "()\"`,.:;".contains(c));
        match word {
            _ if word.starts_with("--") => word.to_owned(),
            _ if word.split('.').next() == Some(short) || word.starts_with("UUID=") => "*".into(),
            _ if word.starts_with("/dev/") => "*".into(),
            _ if word.starts_with('/') => word.replace(node, "*"),
            _ if is_number(word) => "*".into(),
            _ => word.to_owned(),
        }
    };
    Vec::from_iter(message.split(' ').map(word)).join(" ")
}

/// Also an address, a time, a size, an ID, or a name in a series such as `eth1` or `ip-10-0-0-7`;
/// not a setting's name such as `KMSv2`.
fn is_number(word: &str) -> bool {
    word.contains(|c: char| c.is_ascii_digit())
        && (word.starts_with(|c: char| c.is_ascii_digit()) || !word.contains(char::is_uppercase))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_nodes_own_words_do_not_part_a_cause_and_a_flag_or_a_file_does() {
        let same = |a, b| outline(a, "east.example.test") == outline(b, "west.example.test");
        assert!(same("east has 192.0.2.1 (/dev/sda2)", "west has 192.0.2.7 (/dev/vdb)"));
        assert!(same("/pki/east.example.test.crt ends", "/pki/west.example.test.crt ends"));
        assert!(!same("no gate KMSv2", "no gate IPv6DualStack"));
        assert!(!same("no --v6 flag", "no --v4 flag"));
        assert!(!same("/mnt/data1 fails", "/mnt/data2 fails"));
    }
}
