//! In the daemon, a probe of files runs again only if a file that it asked about has changed, or a
//! fact that it builds on.

use std::{any::Any, cell::RefCell, collections::BTreeMap, fmt::Debug, sync::Arc, time::Duration};

use tokio::time::Instant;

use super::context::Context;
use crate::{
    facts::Topic,
    model::Gap,
    root::{self, Ledger, Root, Watched},
};

/// For what no file shows, such as a file's time that was in the future and no longer is.
const LONGEST: Duration = Duration::from_secs(600);

#[derive(Default)]
pub struct Memo {
    /// Of each topic's latest fact.
    digests: RefCell<BTreeMap<Topic, u64>>,
    kept: RefCell<BTreeMap<Topic, Kept>>,
}

struct Kept {
    /// A `Result<T, Gap>`.
    outcome: Box<dyn Any>,
    inputs: Vec<Option<u64>>,
    ledger: Arc<Ledger>,
    seen: Watched,
    since: Instant,
}

impl Memo {
    pub fn note(&self, topic: Topic, fact: &impl Debug) {
        self.digests.borrow_mut().insert(topic, root::digest(format!("{fact:?}")));
    }

    /// As `Context::read`.
    pub async fn read<T: Clone + Send + 'static>(
        &self,
        context: &Context,
        topic: Topic,
        what: &str,
        deadline: Instant,
        work: impl Fn(&Root) -> Result<T, Gap> + Send + Sync + 'static,
    ) -> Result<T, Gap> {
        if !context.daemon {
            return context.read(what, deadline, work).await;
        }
        let digest = |input: &Topic| self.digests.borrow().get(input).copied();
        let inputs = Vec::from_iter(topic.inputs().iter().map(digest));
        let last = self.kept.borrow_mut().remove(&topic);
        if let Some(last) = last.filter(|it| it.inputs == inputs && it.since.elapsed() < LONGEST) {
            let ledger = last.ledger.clone();
            if context.read(what, deadline, move |root| Ok(root.confirms(&ledger))).await
                == Ok(true)
                && let Some(outcome) = last.outcome.downcast_ref::<Result<T, Gap>>().cloned()
            {
                tracing::debug!("unchanged");
                context.root.adopt(&last.seen);
                self.kept.borrow_mut().insert(topic, last);
                return outcome;
            }
        }
        let recording = Context { root: context.root.recording(), ..context.clone() };
        let outcome = recording.read(what, deadline, work).await;
        let seen = recording.root.seen();
        context.root.adopt(&seen);
        if let Some(ledger) = recording.root.take_ledger()
            && !matches!(outcome, Err(Gap::Unknown(_)))
        {
            let (outcome, since) = (Box::new(outcome.clone()), Instant::now());
            let kept = Kept { outcome, inputs, ledger: Arc::new(ledger), seen, since };
            self.kept.borrow_mut().insert(topic, kept);
        }
        outcome
    }
}
