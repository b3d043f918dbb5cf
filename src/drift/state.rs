//! What is kept in the state directory. `docs/drift.md` describes it, and every later release
//! must read it.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use anyhow::{Result, anyhow};
use jiff::Timestamp;
use ring::rand::{SystemRandom, generate};
use serde::{Deserialize, Serialize};

use super::{lifecycle::Lifecycle, record::Record};
use crate::facts::drift::Drifted;

/// Format 2 adds `suffixes` and records of TOML, so a baseline of format 1 is one of format 2 as well.
pub const VERSION: u32 = 2;
pub const HISTORY_VERSION: u32 = 1;
const MOST_EVENTS: usize = 200;
const MOST_CHANGES_IN_EVENT: usize = 10;

#[derive(Clone, Debug)]
pub struct State {
    pub baseline: Baseline,
    pub history: History,
    pub unsaved: Unsaved,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Unsaved {
    pub baseline: bool,
    pub history: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Baseline {
    pub version: u32,
    pub machine: String,
    pub key: String,
    pub boot: String,
    /// When the node was first seen in this boot.
    pub booted: Timestamp,
    /// Generated files that have not yet come back as they were in the boot before.
    pub unsettled: BTreeSet<String>,
    /// When the node joined its cluster; the epoch if that was before the baseline.
    pub joined: Option<Timestamp>,
    pub pause: Option<Pause>,
    pub extra_paths: BTreeSet<String>,
    pub ignore: BTreeSet<String>,
    /// The names in each watched directory that were there, and were not watched files.
    pub directories: BTreeMap<String, BTreeSet<String>>,
    /// How the names that were looked for in each of those directories end. Where it is missing,
    /// they are taken to end as they do now.
    #[serde(default)]
    pub suffixes: BTreeMap<String, String>,
    /// Files that have been unreadable since they were first watched.
    pub unread: BTreeSet<String>,
    pub files: BTreeMap<String, Record>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pause {
    pub from: Timestamp,
    pub until: Timestamp,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct History {
    pub version: u32,
    pub machine: String,
    /// The fingerprint of each drifted file, as the last event about it found it.
    pub noticed: BTreeMap<String, String>,
    /// The oldest first.
    pub events: VecDeque<Event>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Event {
    pub time: Timestamp,
    pub event: EventKind,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<Drifted>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EventKind {
    Started,
    Paused,
    Drifted,
    Reverted,
    Accepted,
    AcceptedInPause,
    AcceptedOnJoining,
    AcceptedOnBoot,
}

impl State {
    /// With no file in it yet. A history of the same machine goes on.
    pub fn start(node: &Lifecycle, history: History, now: Timestamp) -> Result<Self> {
        let key = generate::<[u8; 32]>(&SystemRandom::new());
        let baseline = Baseline {
            version: VERSION,
            machine: node.machine.clone(),
            key: hex::encode(
                key.map_err(|_| anyhow!("the kernel gives no random bytes"))?.expose(),
            ),
            boot: node.boot.clone().unwrap_or_default(),
            booted: now,
            unsettled: BTreeSet::new(),
            joined: node.joined.then_some(Timestamp::UNIX_EPOCH),
            pause: None,
            extra_paths: BTreeSet::new(),
            ignore: BTreeSet::new(),
            directories: BTreeMap::new(),
            suffixes: BTreeMap::new(),
            unread: BTreeSet::new(),
            files: BTreeMap::new(),
        };
        let history = History { noticed: BTreeMap::new(), ..history };
        let mut state =
            Self { baseline, history, unsaved: Unsaved { baseline: true, history: true } };
        state.log(now, EventKind::Started, None);
        Ok(state)
    }

    /// The baseline, for a change that must be saved.
    pub fn amend(&mut self) -> &mut Baseline {
        self.unsaved.baseline = true;
        &mut self.baseline
    }

    pub fn log(&mut self, time: Timestamp, event: EventKind, mut file: Option<Drifted>) {
        self.unsaved.history = true;
        if let Some(file) = &mut file {
            file.shorten(MOST_CHANGES_IN_EVENT);
        }
        let events = &mut self.history.events;
        events.push_back(Event { time, event, file });
        events.drain(..events.len().saturating_sub(MOST_EVENTS));
    }
}
