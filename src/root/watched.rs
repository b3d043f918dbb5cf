//! What the probes asked for, whether or not it was there: for the watcher, and for drift.

use std::collections::BTreeMap;

use crate::syntax::Format;

/// What a change to a file means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Watch {
    /// It runs the checks again, and is drift if the file's meaning in this format has changed.
    Drift(Format),
    /// It only runs the checks again: a program's own state.
    Wake,
    /// Nothing: `/proc`, `/sys`, package databases.
    No,
}

impl From<Format> for Watch {
    fn from(format: Format) -> Self {
        Self::Drift(format)
    }
}

impl Watch {
    pub fn format(self) -> Option<Format> {
        match self {
            Self::Drift(format) => Some(format),
            Self::Wake | Self::No => None,
        }
    }

    /// Where two probes differ on a file, the one that knows more of it counts, whichever was first.
    fn or(self, other: Self) -> Self {
        match (self.format(), other.format()) {
            (Some(ours), Some(theirs)) if theirs.outranks(ours) => other,
            (Some(_), _) => self,
            (None, _) => other,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Watched {
    pub files: BTreeMap<String, Watch>,
    /// Those whose new entries matter, with the ending of the names that do. It may be empty.
    pub directories: BTreeMap<String, &'static str>,
    /// Those of them that could not be listed, with the reason.
    pub unlisted: BTreeMap<String, String>,
}

impl Watched {
    pub(super) fn file(&mut self, path: &str, watch: Watch) {
        let known = self.files.entry(path.to_owned()).or_insert(watch);
        *known = known.or(watch);
    }

    pub(super) fn merge(&mut self, other: &Self) {
        other.files.iter().for_each(|(path, watch)| self.file(path, *watch));
        other.directories.iter().for_each(|(path, suffix)| self.directory(path, suffix));
        self.unlisted.extend(other.unlisted.clone());
    }

    pub(super) fn directory(&mut self, path: &str, suffix: &'static str) {
        let known = self.directories.entry(path.to_owned()).or_insert(suffix);
        if *known != suffix {
            *known = "";
        }
    }
}
