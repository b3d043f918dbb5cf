//! One use of the state: load it, compare, and perhaps save it.

use std::{collections::BTreeMap, fs, sync::Arc, time::Duration};

use jiff::Timestamp;

use super::{
    compare::{Compared, Comparison, is_within},
    lifecycle::{Lifecycle, Membership},
    scope::Scope,
    state::{Baseline, EventKind, Pause, State, Unsaved},
    store::{BaselineError, Store, Writer},
};
use crate::{
    config::Config,
    model::Gap,
    root::{Root, Stamp},
    syntax::Format,
};

/// How often to start over because another process has saved first.
const ATTEMPTS: usize = 20;
const TO_START: &str = "the daemon starts one, and so does `nodevet drift accept`";
const WAY_OUT: &str = "restore it, or start a new one with `nodevet drift accept`";

pub enum Action {
    /// Writes nothing.
    Look,
    /// The daemon's: keeps the baseline and the history up to date.
    Record,
    /// These files and directories; the empty path is all.
    Accept(Vec<String>),
    Pause(Duration),
}

pub struct Session<'a> {
    store: Store<'a>,
    pub scope: Scope,
    pub node: Lifecycle,
    now: Timestamp,
    /// The baseline as the daemon last had it open, which outlasts a deletion.
    pub kept: Option<Arc<fs::File>>,
}

/// A state, and the stamp of the stored baseline that it grew from.
#[derive(Clone)]
pub struct Snapshot {
    pub state: State,
    read: Stamp,
}

pub struct Applied {
    pub compared: Compared,
    pub files: BTreeMap<String, Format>,
    pub snapshot: Snapshot,
    pub source: BaselineSource,
    /// Why the state could not be saved.
    pub unsaved: Option<String>,
}

#[derive(PartialEq, Eq)]
pub enum BaselineSource {
    Stored,
    Started,
    /// With what was wrong with the old baseline.
    Replaced(String),
    /// It had been deleted, and the daemon still had it.
    Restored,
}

impl<'a> Session<'a> {
    pub fn open(
        root: &'a Root,
        config: &'a Config,
        membership: Membership,
        now: Timestamp,
    ) -> Result<Self, Gap> {
        let store = Store { root, directory: &config.state_dir };
        let failed_probes = membership.failed_probes.clone();
        let scope = Scope { failed_probes, ..Scope::new(root, config) };
        Ok(Self { store, scope, node: Lifecycle::read(root, membership)?, now, kept: None })
    }

    /// `unsaved` is a state that could not be saved. It counts while the stored one is unchanged.
    pub fn apply(&self, action: &Action, unsaved: Option<&Snapshot>) -> Result<Applied, Gap> {
        let Self { store, scope, node, now, .. } = self;
        let accept = if let Action::Accept(paths) = action { paths.as_slice() } else { &[] };
        for _ in 0..ATTEMPTS {
            let mut read = store.stamp();
            let (mut state, source) = match unsaved.filter(|unsaved| unsaved.read == read) {
                Some(unsaved) => (unsaved.state.clone(), BaselineSource::Stored),
                None => self.load(action, accept)?,
            };
            // Another process may have begun a pause since this run did.
            let now = state
                .baseline
                .pause
                .filter(|pause| pause.from > *now)
                .map_or(*now, |_| Timestamp::now());
            let comparison = Comparison { root: store.root, scope, node, now, accept };
            let files = comparison.files(&mut state);
            let is_watched = |outer: &&String| {
                outer.is_empty() || files.keys().any(|path| is_within(path, outer))
            };
            if let Some(path) = accept.iter().find(|outer| !is_watched(outer)) {
                return Err(Gap::unknown(format!(
                    "{path} is not watched; see `nodevet drift show`"
                )));
            }
            let compared = comparison.run(&mut state, &files);
            if let Action::Pause(length) = action {
                state.amend().pause = Some(Pause { from: now, until: now + *length });
                state.log(now, EventKind::Paused, None);
            }
            let writer = match (action, &source) {
                (Action::Look, _) => None,
                (_, BaselineSource::Replaced(_)) => Some(Writer::Replacing),
                (Action::Record, _) => {
                    (state.unsaved != Unsaved::default()).then_some(Writer::Daemon)
                }
                _ => Some(Writer::Command),
            };
            let saved = writer.map_or(Ok(true), |writer| store.save(&mut state, &mut read, writer));
            if !matches!(saved, Ok(false)) {
                return Ok(Applied {
                    compared,
                    files,
                    snapshot: Snapshot { state, read },
                    source,
                    unsaved: saved.err().map(|error| error.to_string()),
                });
            }
        }
        Err(Gap::unknown(format!("other processes keep changing {}", store.baseline_path())))
    }

    fn load(&self, action: &Action, accept: &[String]) -> Result<(State, BaselineSource), Gap> {
        let Self { store, node, now, .. } = self;
        let history = || store.history(&node.machine);
        let stored = |baseline: Baseline, source| {
            let unsaved = Unsaved { baseline: source == BaselineSource::Restored, history: false };
            Ok((State { history: store.history(&baseline.machine), baseline, unsaved }, source))
        };
        let source = match (store.baseline(), action) {
            (Ok(Some(baseline)), _) if baseline.machine == node.machine || !node.has_id => {
                return stored(baseline, BaselineSource::Stored);
            }
            (Ok(Some(_)), Action::Look) => {
                return Err(Gap::skip(format!(
                    "the baseline is another machine's, and this one has none; {TO_START}"
                )));
            }
            (Ok(Some(_)), _) => BaselineSource::Replaced("it has another machine's ID".into()),
            (Ok(None), _) => match self.kept.as_deref().and_then(|file| store.reread(file)) {
                Some(baseline) => return stored(baseline, BaselineSource::Restored),
                None if accept != [""] && !history().events.is_empty() => {
                    let path = store.baseline_path();
                    return Err(Gap::unknown(format!(
                        "the baseline {path} was deleted; {WAY_OUT}"
                    )));
                }
                None if matches!(action, Action::Look) => {
                    return Err(Gap::skip(format!("there is no baseline yet; {TO_START}")));
                }
                None => BaselineSource::Started,
            },
            (Err(BaselineError::Unusable(why)), _) if accept == [""] => {
                BaselineSource::Replaced(why)
            }
            (Err(BaselineError::Unusable(why)), _) => {
                return Err(Gap::unknown(format!("{why}; {WAY_OUT}")));
            }
            (Err(BaselineError::Unread(why)), _) => return Err(Gap::unknown(why)),
        };
        let state = State::start(node, history(), *now);
        Ok((state.map_err(|error| Gap::unknown(error.to_string()))?, source))
    }
}
