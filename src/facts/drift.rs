//! How the watched files differ from the baseline, and how the operator's own rules came out.

use std::{collections::BTreeMap, fmt};

use serde::{Deserialize, Serialize};

use crate::syntax::Origin;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Drift {
    /// With those that had drifted, and cannot be read now.
    pub drifted_files: usize,
    /// Changes that this process has seen.
    pub changes_total: u64,
    /// By kind: a digest of the settings that sibling nodes share.
    pub digests: BTreeMap<&'static str, String>,
    pub files: Vec<Drifted>,
    /// Why a watched file could not be compared, by its path.
    pub unread: BTreeMap<String, String>,
    /// Paths that are watched and not in the stored baseline, as after an upgrade of nodevet.
    pub unrecorded: usize,
    /// Why the daemon holds its state only in memory.
    pub unsaved: Option<String>,
    pub paused_until: Option<jiff::Timestamp>,
    /// Until the node has joined a cluster, the kubelet's files may change freely.
    pub joined: bool,
}

impl Drift {
    pub fn note_on_unrecorded(&self) -> Option<String> {
        (self.unrecorded > 0).then(|| {
            format!(
                "{} newly watched paths are compared only after the daemon's next run, or \
                 `nodevet drift accept`",
                self.unrecorded
            )
        })
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Drifted {
    pub path: String,
    pub kind: Kind,
    pub changes: Vec<Change>,
    /// How many further changes are not listed.
    pub more: usize,
    /// When the file last changed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub time: Option<jiff::Timestamp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Added,
    Removed,
    Changed,
}

/// A value that may be a secret is left out.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Change {
    /// In brackets where it is about the file itself: `(mode)`.
    pub key: String,
    pub kind: Kind,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub old: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub new: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
}

impl Drifted {
    pub fn new(path: &str, kind: Kind) -> Self {
        Self { path: path.into(), kind, changes: Vec::new(), more: 0, time: None }
    }

    /// Such as `/etc/hosts changed`.
    pub fn heading(&self) -> String {
        let verb = match self.kind {
            Kind::Added => "appeared",
            Kind::Removed => "vanished",
            Kind::Changed => "changed",
        };
        format!("{} {verb}", self.path)
    }

    pub fn shorten(&mut self, most: usize) {
        self.more += self.changes.len().saturating_sub(most);
        self.changes.truncate(most);
    }
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let key = &self.key;
        let [old, new] = [&self.old, &self.new].map(|value| match value.as_deref() {
            Some("") => Some("\"\""),
            value => value,
        });
        match (self.kind, old, new) {
            (Kind::Added, _, None) => write!(f, "{key} added"),
            (Kind::Added, _, Some(new)) => write!(f, "{key} added: {new}"),
            (Kind::Removed, None, _) => write!(f, "{key} removed"),
            (Kind::Removed, Some(old), _) => write!(f, "{key} removed, was {old}"),
            (Kind::Changed, None, None) => write!(f, "{key} changed"),
            (Kind::Changed, old, new) => {
                let [old, new] = [old, new].map(|v| v.unwrap_or(crate::syntax::secret::HIDDEN));
                write!(f, "{key}: {old} → {new}")
            }
        }
    }
}

/// The outcome of a rule.
#[derive(Clone, Debug, Serialize)]
pub struct Expectation {
    pub holds: bool,
    pub origin: Option<Origin>,
    pub found: Found,
    /// Whether what the rule holds the value against is known to be no secret.
    #[serde(skip)]
    pub quotable: bool,
}

/// What a rule found, in as much detail as is safe.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Found {
    /// Why there is no value: no file, no such key, a file that does not parse.
    Nothing(String),
    /// A value that may be a secret, as may what the rule holds it against.
    Hidden,
    Harmless(String),
}
