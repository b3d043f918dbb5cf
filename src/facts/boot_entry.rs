//! The entry that the boot loader will start.

use serde::Serialize;

use crate::{model::Fact, syntax::Located};

#[derive(Clone, Debug, Default, Serialize)]
pub struct BootEntry {
    /// The next kernel's `uname -r`.
    pub release: Fact<Located<String>>,
    /// The next kernel's command line, a word at a time. It may hold a secret.
    #[serde(skip)]
    pub command_line: Fact<Vec<Located<String>>>,
}

impl BootEntry {
    /// Each value of a parameter, in order; empty for a bare word. The kernel takes `-` for `_`.
    pub fn values<'a>(&'a self, name: &'a str) -> impl Iterator<Item = Located<&'a str>> {
        self.command_line.known().into_iter().flatten().filter_map(move |word| {
            let (key, value) = word.value.split_once('=').unwrap_or((&word.value, ""));
            let is_it = key.replace('-', "_") == name.replace('-', "_");
            is_it.then(|| Located { value, origin: word.origin.clone() })
        })
    }
}
