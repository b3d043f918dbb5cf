//! Runs each probe as soon as those that it builds on have ended, and keeps its troubles to itself.

use std::{collections::BTreeSet, fmt::Debug, panic::AssertUnwindSafe};

use futures_util::FutureExt;
use tokio::{
    sync::watch,
    time::{Instant, timeout_at},
};
use tracing::Instrument;

use super::{context::Context, memo::Memo};
use crate::{
    facts::{Facts, ProbeRun, Probed, Source, Topic},
    model::{Fact, Gap},
    root::{Namespace, Root},
};

/// Where a probe's result goes.
type Field<T> = fn(&mut Facts) -> &mut Probed<T>;

pub struct Run<'a> {
    context: &'a Context,
    topics: &'a BTreeSet<Topic>,
    memo: &'a Memo,
    facts: watch::Sender<Facts>,
}

impl<'a> Run<'a> {
    pub fn new(
        context: &'a Context,
        topics: &'a BTreeSet<Topic>,
        memo: &'a Memo,
        facts: Facts,
    ) -> Self {
        Self { context, topics, memo, facts: watch::Sender::new(facts) }
    }

    pub fn facts(&self) -> Facts {
        self.facts.borrow().clone()
    }

    /// Runs a probe if its topic is needed. It is shown only the topics that it builds on.
    pub async fn probe<T: Debug>(
        &self,
        topic: Topic,
        field: Field<T>,
        probe: impl AsyncFnOnce(&Context, &Facts) -> Result<T, Gap>,
    ) {
        if !self.topics.contains(&topic) {
            return;
        }
        let inputs = topic.inputs();
        let are_in = |facts: &Facts| inputs.iter().all(|input| facts.probes.contains_key(input));
        self.facts.subscribe().wait_for(are_in).await.ok();
        let known = self.facts.borrow().only(&inputs);
        let probe = async |context: &Context| {
            if let (true, Ok(live)) = (topic.needs_nodes_network(), context.root.live()) {
                live.require(Namespace::Network)?;
            }
            probe(context, &known).await
        };
        let (fact, run) = measure(self.context, topic, probe).await;
        if self.context.daemon && topic.source() == Source::Files {
            self.memo.note(topic, &fact);
        }
        self.facts.send_modify(|facts| {
            *field(facts) = fact.into();
            facts.probes.insert(topic, run);
        });
    }

    /// Runs a probe that only reads files. `what` completes "time ran out while reading …".
    pub async fn files<T: Clone + Debug + Send + 'static>(
        &self,
        topic: Topic,
        field: Field<T>,
        what: &str,
        read: fn(&Root, &Facts) -> Result<T, Gap>,
    ) {
        let probe = async |context: &Context, known: &Facts| {
            let is_first = topic.inputs().is_empty();
            let deadline =
                if is_first { context.files_deadline() } else { context.network_deadline() };
            let known = known.clone();
            self.memo.read(context, topic, what, deadline, move |root| read(root, &known)).await
        };
        self.probe(topic, field, probe).await;
    }
}

/// Whatever the probe does, it ends in time and takes nothing else down.
pub async fn measure<T>(
    context: &Context,
    topic: Topic,
    probe: impl AsyncFnOnce(&Context) -> Result<T, Gap>,
) -> (Fact<T>, ProbeRun) {
    let (name, started) = (topic.name(), Instant::now());
    let context = Context { root: context.root.for_probe(), ..context.clone() };
    let own_deadline = match topic.source() {
        Source::Files | Source::Network => context.network_deadline(),
        Source::Probes => context.last_deadline(),
    };
    // For the probe to wrap up what it has after its own time-outs fire.
    let deadline = own_deadline + context.share(4);
    let span = tracing::debug_span!("probe", name);
    let probe = AssertUnwindSafe(Box::pin(probe(&context))).catch_unwind().instrument(span.clone());
    let outcome = match timeout_at(deadline, probe).await {
        Ok(Ok(outcome)) => outcome,
        Ok(Err(_)) => Err(Gap::unknown(format!("nodevet hit a bug in its {name} probe"))),
        Err(_) => Err(Gap::unknown(format!("time ran out in the {name} probe"))),
    };
    let success = !matches!(outcome, Err(Gap::Unknown(_))) && !context.root.met_hang();
    let applies = !matches!(outcome, Err(Gap::Skip(_)));
    let took = started.elapsed();
    tracing::debug!(parent: &span, success, ?took, "ended");
    (outcome.into(), ProbeRun { applies, success, took })
}
