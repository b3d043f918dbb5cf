//! One use of the state: load it, compare, and perhaps save it.

use std::{collections::BTreeMap, time::Duration};

use jiff::Timestamp;

use super::{
    compare::{Compared, Comparison, is_within},
    node::{Membership, Node},
    scope::Scope,
    state::{Happening, Pause, State, Unsaved},
    store::{Fault, Store, Writer},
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

pub enum Order {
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
    pub node: Node,
    now: Timestamp,
}

/// A state, and the stamp of the stored baseline that it grew from.
#[derive(Clone)]
pub struct Held {
    pub state: State,
    read: Stamp,
}

pub struct Done {
    pub compared: Compared,
    pub files: BTreeMap<String, Format>,
    pub held: Held,
    pub origin: Origin,
    /// Why the state could not be saved.
    pub unsaved: Option<String>,
}

#[derive(PartialEq, Eq)]
pub enum Origin {
    Stored,
    Started,
    /// With what was wrong with the old baseline.
    Replaced(String),
}

impl<'a> Session<'a> {
    pub fn open(
        root: &'a Root,
        config: &'a Config,
        membership: Membership,
        now: Timestamp,
    ) -> Result<Self, Gap> {
        let store = Store { root, directory: &config.state_dir };
        Ok(Self {
            store,
            scope: Scope::new(root, config),
            node: Node::read(root, membership)?,
            now,
        })
    }

    /// `held` is a state that could not be saved. It counts while the stored one is unchanged.
    pub fn carry_out(&self, order: &Order, held: Option<&Held>) -> Result<Done, Gap> {
        let Self { store, scope, node, now } = self;
        let accept = if let Order::Accept(paths) = order { paths.as_slice() } else { &[] };
        for _ in 0..ATTEMPTS {
            let mut read = store.stamp();
            let (mut state, origin) = match held.filter(|held| held.read == read) {
                Some(held) => (held.state.clone(), Origin::Stored),
                None => self.load(order, accept)?,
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
            if let Order::Pause(length) = order {
                state.amend().pause = Some(Pause { from: now, until: now + *length });
                state.log(now, Happening::Paused, None);
            }
            let writer = match (order, &origin) {
                (Order::Look, _) => None,
                (Order::Record, _) => {
                    (state.unsaved != Unsaved::default()).then_some(Writer::Daemon)
                }
                (_, Origin::Replaced(_)) => Some(Writer::Replacing),
                _ => Some(Writer::Command),
            };
            let saved = writer.map_or(Ok(true), |writer| store.save(&mut state, &mut read, writer));
            if saved != Ok(false) {
                return Ok(Done {
                    compared,
                    files,
                    held: Held { state, read },
                    origin,
                    unsaved: saved.err(),
                });
            }
        }
        Err(Gap::unknown(format!("other processes keep changing {}", store.baseline_path())))
    }

    fn load(&self, order: &Order, accept: &[String]) -> Result<(State, Origin), Gap> {
        let Self { store, node, now, .. } = self;
        let history = || store.history(&node.machine);
        let origin = match (store.baseline(), order) {
            (Ok(Some(baseline)), _) if baseline.machine == node.machine => {
                let state = State { baseline, history: history(), unsaved: Unsaved::default() };
                return Ok((state, Origin::Stored));
            }
            (Ok(None), Order::Look) => {
                return Err(Gap::skip(format!("there is no baseline yet; {TO_START}")));
            }
            (Ok(Some(_)), Order::Look) => {
                return Err(Gap::skip(format!(
                    "the baseline is another machine's, and this one has none; {TO_START}"
                )));
            }
            (Ok(_), _) => Origin::Started,
            (Err(Fault::Unusable(why)), _) if accept == [""] => Origin::Replaced(why),
            (Err(Fault::Unusable(why)), _) => {
                let way_out = "restore it, or start a new one with `nodevet drift accept`";
                return Err(Gap::unknown(format!("{why}; {way_out}")));
            }
            (Err(Fault::Unread(why)), _) => return Err(Gap::unknown(why)),
        };
        Ok((State::start(node, history(), *now).map_err(Gap::Unknown)?, origin))
    }
}
