//! The accepted baseline, and differences from it by meaning.

mod compare;
mod coverage;
mod diff;
mod digests;
mod lifecycle;
#[cfg(test)]
mod properties;
mod record;
mod scope;
mod session;
mod state;
mod store;
#[cfg(test)]
mod tests;

use std::{
    collections::{BTreeMap, VecDeque},
    sync::Arc,
    time::Duration,
};

use jiff::Timestamp;
use tokio::{
    sync::oneshot::{self, error::TryRecvError},
    time::Instant,
};

pub use self::digests::Sources;
use self::{
    lifecycle::{Lifecycle, Membership},
    scope::Scope,
    session::{Session, Snapshot},
    store::Store,
};
pub use self::{
    session::{Action, Applied, BaselineSource},
    state::{Event, EventKind},
};
use crate::{
    config::Config,
    facts::{Facts, Topic, drift::Drift},
    model::Gap,
    probe::{self, Context},
    root::{Root, Stamp, Watch, stall},
    syntax::Format,
};

/// For a command's comparison, its wait for the lock, and its write.
const TIMEOUT: Duration = Duration::from_secs(30);

/// What lasts from one run to the next.
#[derive(Default)]
pub struct Tracker {
    cache: Cache,
    /// From the last comparison, which may end after its run has given up on it.
    in_flight: Option<oneshot::Receiver<Cache>>,
}

/// Cheap to clone, so that a run which hangs takes nothing with it.
#[derive(Clone, Default)]
struct Cache {
    last: Option<Arc<LastRun>>,
    /// A state that could not be saved.
    unsaved: Option<Arc<Snapshot>>,
    kept: Option<Arc<std::fs::File>>,
    changes_total: u64,
}

/// What a comparison rests on, besides the watched files.
#[derive(PartialEq)]
struct Inputs {
    scope: Scope,
    node: Lifecycle,
    sources: Sources,
    baseline: Stamp,
}

/// A result, and all that it rests on. The daemon keeps this, and not the baseline.
struct LastRun {
    inputs: Inputs,
    files: BTreeMap<String, Format>,
    stamp: Stamp,
    drift: Drift,
}

/// Compares the files that `context.root` has seen with the baseline. Only a daemon writes it.
pub async fn inspect(
    context: &Context,
    tracker: &mut Tracker,
    known: &Facts,
) -> Result<Drift, Gap> {
    let (config, membership) = (context.config.clone(), Membership::of(known));
    let (mut next, sender) = tracker.begin(stall::any())?;
    let sources = context.daemon.then(|| Sources::of(known));
    let work = move |root: &Root| {
        let drift = match sources {
            // The daemon has just recorded them.
            Some(sources) => next
                .watch(root, &config, membership, sources, Timestamp::now())
                .map(|drift| Drift { unrecorded: 0, ..drift }),
            None => Session::open(root, &config, membership, Timestamp::now())
                .and_then(|session| session.apply(&Action::Look, None))
                .map(|applied| applied.compared.drift),
        };
        let changes_total = next.changes_total;
        sender.send(next).ok();
        drift.map(|drift| Drift { changes_total, ..drift })
    };
    context.read_once("the watched files", context.last_deadline(), work).await
}

/// For a command. It first runs the probes that read files, to learn which those are.
pub async fn apply(context: &Context, action: Action) -> Result<Applied, Gap> {
    let topics = Topic::Drift.inputs();
    let facts = probe::gather(context, &topics, &mut probe::Caches::default()).await;
    let (config, membership) = (context.config.clone(), Membership::of(&facts));
    let work = move |root: &Root| {
        Session::open(root, &config, membership, Timestamp::now())?.apply(&action, None)
    };
    context.read_once("the watched files", Instant::now() + TIMEOUT, work).await
}

/// The oldest event first.
pub async fn history(context: &Context) -> Result<VecDeque<Event>, Gap> {
    let config = context.config.clone();
    let read = move |root: &Root| {
        let store = Store { root, directory: &config.state_dir };
        // So that a closed directory is an error, and not an empty history.
        root.exists(&store.baseline_path())?;
        Ok(store.history(&Lifecycle::read(root, Membership::default())?.machine).events)
    };
    context.read_once("the history", context.last_deadline(), read).await
}

impl Tracker {
    /// A slow comparison is left to finish, and counts: a second one beside it would slow both, and
    /// hold the files in memory twice. One that may be `hung` is given up.
    fn begin(&mut self, hung: bool) -> Result<(Cache, oneshot::Sender<Cache>), Gap> {
        match self.in_flight.as_mut().map(oneshot::Receiver::try_recv) {
            Some(Ok(cache)) => self.cache = cache,
            Some(Err(TryRecvError::Empty)) if !hung => {
                return Err(Gap::unknown("time ran out while reading the watched files"));
            }
            _ => {}
        }
        let (sender, in_flight) = oneshot::channel();
        self.in_flight = Some(in_flight);
        Ok((self.cache.clone(), sender))
    }
}

impl Cache {
    /// One of the daemon's runs.
    fn watch(
        &mut self,
        root: &Root,
        config: &Config,
        membership: Membership,
        sources: Sources,
        now: Timestamp,
    ) -> Result<Drift, Gap> {
        let mut session = Session::open(root, config, membership, now)?;
        session.kept.clone_from(&self.kept);
        let store = Store { root, directory: &config.state_dir };
        root.watch(&store.baseline_path(), Watch::Wake);
        let (scope, node) = (session.scope.clone(), session.node.clone());
        let inputs = Inputs { scope, node, sources, baseline: store.stamp() };
        if let Some(last) = &self.last
            && last.inputs == inputs
            && last.stamp == Stamp::of(root, last.files.keys())
        {
            last.files.iter().for_each(|(path, format)| root.watch(path, *format));
            return Ok(last.drift.clone());
        }
        self.last = None;
        let applied = session.apply(&Action::Record, self.unsaved.as_deref())?;
        match &applied.source {
            BaselineSource::Restored if applied.unsaved.is_none() => {
                tracing::warn!("the baseline was deleted, and has been written again as it was");
            }
            BaselineSource::Replaced(why) => {
                tracing::warn!("started a new baseline, and kept baseline.json.old: {why}");
            }
            _ => {}
        }
        self.kept = store.hold().map(Arc::new).or(self.kept.take());
        let digests = inputs.sources.digests(root, &applied.files);
        let drift = Drift { digests, unsaved: applied.unsaved, ..applied.compared.drift };
        self.changes_total += drift.changes_total;

        // A file that changed a moment ago may change again within the same tick of its clock.
        let stamp = Stamp::of(root, applied.files.keys());
        let at_rest = stamp.newest < now.as_second() - 1;
        let baseline = &applied.snapshot.state.baseline;
        let timeless = baseline.pause.is_none() && baseline.unsettled.is_empty();
        if at_rest && timeless && drift.unread.is_empty() && drift.unsaved.is_none() {
            let (files, drift) = (applied.files, drift.clone());
            self.last = Some(Arc::new(LastRun { inputs, files, stamp, drift }));
        }
        self.unsaved = drift.unsaved.is_some().then(|| Arc::new(applied.snapshot));
        Ok(drift)
    }
}
