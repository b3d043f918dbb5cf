//! The accepted baseline, and differences from it by meaning.

pub mod command;
mod compare;
mod coverage;
mod diff;
mod digests;
mod node;
#[cfg(test)]
mod properties;
mod record;
mod scope;
mod session;
mod state;
mod store;
#[cfg(test)]
mod tests;

use std::{collections::BTreeMap, sync::Arc};

use jiff::Timestamp;
use tokio::sync::oneshot::{self, error::TryRecvError};

use self::{
    digests::Sources,
    node::{Membership, Node},
    scope::Scope,
    session::{Held, Order, Session},
    store::Store,
};
use crate::{
    config::Config,
    facts::{Facts, drift::Drift},
    model::Gap,
    probe::Context,
    root::{Root, Stamp, Watch, stall},
    syntax::Format,
};

#[derive(Default)]
pub struct Memory {
    kept: Kept,
    /// From the last comparison, which may end after its run has given up on it.
    coming: Option<oneshot::Receiver<Kept>>,
}

/// Cheap to clone, so that a run which hangs takes nothing with it.
#[derive(Clone, Default)]
struct Kept {
    last: Option<Arc<Last>>,
    /// A state that could not be saved.
    held: Option<Arc<Held>>,
    changes_total: u64,
}

/// A result, and all that it rests on. The daemon keeps this, and not the baseline.
struct Last {
    inputs: (Scope, Node, Sources, Stamp),
    files: BTreeMap<String, Format>,
    stamp: Stamp,
    drift: Drift,
}

/// Compares the files that `context.root` has seen with the baseline. Only a daemon writes it.
pub async fn inspect(context: &Context, memory: &mut Memory, known: &Facts) -> Result<Drift, Gap> {
    let (config, membership) = (context.config.clone(), Membership::of(known));
    let (mut next, done) = memory.begin(stall::any())?;
    let sources = context.daemon.then(|| Sources::of(known));
    let work = move |root: &Root| {
        let drift = match sources {
            Some(sources) => next.watch(root, &config, membership, sources, Timestamp::now()),
            None => Session::open(root, &config, membership, Timestamp::now())
                .and_then(|session| session.carry_out(&Order::Look, None))
                .map(|done| done.compared.drift),
        };
        let changes_total = next.changes_total;
        done.send(next).ok();
        drift.map(|drift| Drift { changes_total, ..drift })
    };
    context.read_once("the watched files", context.last_deadline(), work).await
}

impl Memory {
    /// A slow comparison is left to finish, and counts: a second one beside it would slow both, and
    /// hold the files in memory twice. One that may be `hung` is given up.
    fn begin(&mut self, hung: bool) -> Result<(Kept, oneshot::Sender<Kept>), Gap> {
        match self.coming.as_mut().map(oneshot::Receiver::try_recv) {
            Some(Ok(kept)) => self.kept = kept,
            Some(Err(TryRecvError::Empty)) if !hung => {
                return Err(Gap::unknown("time ran out while reading the watched files"));
            }
            _ => {}
        }
        let (done, coming) = oneshot::channel();
        self.coming = Some(coming);
        Ok((self.kept.clone(), done))
    }
}

impl Kept {
    /// One of the daemon's runs.
    fn watch(
        &mut self,
        root: &Root,
        config: &Config,
        membership: Membership,
        sources: Sources,
        now: Timestamp,
    ) -> Result<Drift, Gap> {
        let session = Session::open(root, config, membership, now)?;
        let store = Store { root, directory: &config.state_dir };
        root.watch(&store.baseline_path(), Watch::Wake);
        let inputs = (session.scope.clone(), session.node.clone(), sources, store.stamp());
        if let Some(last) = &self.last
            && last.inputs == inputs
            && last.stamp == Stamp::of(root, last.files.keys())
        {
            last.files.iter().for_each(|(path, format)| root.watch(path, *format));
            return Ok(last.drift.clone());
        }
        self.last = None;
        let done = session.carry_out(&Order::Record, self.held.as_deref())?;
        let digests = inputs.2.digests(root, &done.files);
        let drift = Drift { digests, unsaved: done.unsaved, ..done.compared.drift };
        self.changes_total += drift.changes_total;

        // A file that changed a moment ago may change again within the same tick of its clock.
        let stamp = Stamp::of(root, done.files.keys());
        let at_rest = stamp.newest < now.as_second() - 1;
        let baseline = &done.held.state.baseline;
        let timeless = baseline.pause.is_none() && baseline.unsettled.is_empty();
        if at_rest && timeless && drift.unread.is_empty() && drift.unsaved.is_none() {
            let (files, drift) = (done.files, drift.clone());
            self.last = Some(Arc::new(Last { inputs, files, stamp, drift }));
        }
        self.held = drift.unsaved.is_some().then(|| Arc::new(done.held));
        Ok(drift)
    }
}
