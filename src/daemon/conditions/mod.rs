//! Publishes the verdicts as Node conditions and Events.
//!
//! What is on the Node is known from the run's own look at it, so nothing is written while the
//! two agree, and conditions come back by themselves on a Node that was made anew.

#[cfg(test)]
mod tests;
mod wanted;

use std::time::Duration;

use hyper::Method;
use jiff::Timestamp;
use serde_json::{Value, json};
use tokio::time::Instant;

use super::log::Trouble;
use crate::{
    agent::Agent,
    facts::{Facts, Topic, cluster::Condition},
    model::Gap,
    probe::{Context, cluster, pace},
    report::Report,
};

/// A verdict that flaps gets this many writes at once, and then one in each `SPACING`.
const BURST: u32 = 10;
const SPACING: Duration = Duration::from_secs(30);

#[derive(Default)]
pub struct Publisher {
    /// When the writes so far would have ended, had each taken `SPACING`.
    paid_until: Option<Instant>,
    retry_at: Option<Instant>,
    failures: u32,
    trouble: Trouble,
}

impl Publisher {
    /// After each run, with a context whose deadlines start afresh. With `cluster.conditions` off,
    /// it takes off what an earlier config left.
    pub async fn publish(
        &mut self,
        context: &Context,
        answers: &mut cluster::Answers,
        facts: &Facts,
        report: &Report,
    ) {
        let on = context.config.cluster.conditions;
        let (name, node) = match facts.cluster.get() {
            Ok(cluster) => (&cluster.name, &cluster.node),
            Err(gap) => return self.note(if on { Err(gap) } else { Ok(()) }),
        };
        let Some(node) = node else { return };
        let wanted = if on { wanted::of(report) } else { Vec::new() };
        let Ok(now) = Timestamp::from_second(facts.now) else { return };
        let Some(patch) = wanted::patch(&node.conditions, &wanted, now) else {
            return self.note(Ok(()));
        };
        if !self.may_write() {
            return;
        }
        let write = async {
            let mut api = cluster::connect_as_node(context, facts).await?;
            api.write(Method::PATCH, &status_path(name), &patch).await?;
            answers.node.forget();
            let Some(changed) = wanted::most_notable_change(&node.conditions, &wanted) else {
                return Ok(());
            };
            let event = event(name, changed, now);
            api.write(Method::POST, "/api/v1/namespaces/default/events", &event).await
        };
        let outcome = write.await;
        self.failures = if outcome.is_ok() { 0 } else { self.failures + 1 };
        let wait = pace::backoff(self.failures, context.config.interval);
        self.retry_at = outcome.is_err().then(|| Instant::now() + wait);
        self.note(outcome);
    }

    fn may_write(&mut self) -> bool {
        let now = Instant::now();
        let paid_until = self.paid_until.map_or(now, |at| at.max(now)) + SPACING;
        let may = paid_until <= now + SPACING * BURST && self.retry_at.is_none_or(|at| at <= now);
        if may {
            self.paid_until = Some(paid_until);
        }
        may
    }

    fn note(&mut self, outcome: Result<(), Gap>) {
        self.trouble.note("cluster.conditions", outcome.map_err(Into::into));
    }
}

fn status_path(name: &str) -> String {
    cluster::node_path(name) + "/status"
}

fn event(node: &str, condition: &Condition, now: Timestamp) -> Value {
    let Condition { kind, status, reason, message, .. } = condition;
    json!({
        "metadata": {"generateName": "nodevet."},
        // The kubelet gives the name as the UID, and `kubectl describe node` looks for that.
        "involvedObject": {"kind": "Node", "name": node, "uid": node},
        "source": {"component": "nodevet", "host": node},
        "type": if reason == wanted::PASSED { "Normal" } else { "Warning" },
        "reason": reason,
        "message": format!("{kind} is {status}: {message}"),
        "firstTimestamp": now,
        "lastTimestamp": now,
        "count": 1,
    })
}

/// Takes our conditions off the Node. Returns a line for the operator.
pub async fn remove(context: &Context) -> anyhow::Result<String> {
    if !context.config.cluster.enabled {
        return Ok("cluster.enabled is off, so the API server was not asked".into());
    }
    let facts = Agent::default().look(context, &[Topic::Kubelet, Topic::Cluster].into()).await;
    let cluster = match facts.cluster.get() {
        Err(Gap::Skip(why)) => return Ok(format!("nothing to remove: {why}")),
        cluster => cluster?,
    };
    let (name, on_node) = (&cluster.name, cluster.node.as_ref().map(|node| &node.conditions));
    let Some(patch) = on_node.and_then(|ours| wanted::patch(ours, &[], Timestamp::now())) else {
        return Ok(format!("Node {name} has no conditions of nodevet's"));
    };
    let afresh = Context { started: Instant::now(), ..context.clone() };
    let mut api = cluster::connect_as_node(&afresh, &facts).await?;
    api.write(Method::PATCH, &status_path(name), &patch).await?;
    Ok(format!("removed nodevet's conditions from Node {name}"))
}
