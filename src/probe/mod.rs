//! All reading of the node: files, `/proc`, D-Bus, DNS, metadata, the API. Probes run
//! concurrently, and each turns whatever it cannot see by its deadline into a `Gap`.

mod cloud;
pub mod cluster;
pub mod dns;
mod expect;
mod format;
mod host;
mod http;
mod kubelet;
pub mod meaning;
pub mod nm;
mod os;
pub mod pace;
mod read_error;
mod root;
mod setup;
pub mod stall;
mod stamp;
mod units;

use std::{collections::BTreeSet, panic::AssertUnwindSafe, sync::Arc, time::Duration};

pub use format::Format;
use futures_util::FutureExt;
#[cfg(test)]
pub use http::mock;
pub use http::{Stream, cryptography};
pub use read_error::{Cause, ReadError};
pub use root::{File, Kind, Root, Seen};
pub use stamp::Stamp;
use tokio::{sync::oneshot, time::Instant};

use crate::{
    config::Config,
    facts::{Fact, Facts, Gap, Platform, Topic, Version},
};

/// The stages' deadlines count from the start of a run, so that they add up to less than the 5 s
/// within which `--check` answers.
const FILES: Duration = Duration::from_millis(2000);
const NETWORK: Duration = Duration::from_millis(3600);
const LAST: Duration = Duration::from_millis(4400);
/// For a probe to wrap up what it has after its own time-outs fire.
const GRACE: Duration = Duration::from_millis(200);

/// What the probes of one run share.
#[derive(Clone)]
pub struct Context {
    pub root: Root,
    pub config: Arc<Config>,
    /// From `--kubelet-version`.
    pub kubelet_version: Option<Version>,
    /// Another run will follow, so a retry can wait for it.
    pub daemon: bool,
    pub started: Instant,
}

impl Context {
    /// For the probes that others build on: the host, the kubelet.
    pub fn files_deadline(&self) -> Instant {
        self.started + FILES
    }

    /// For D-Bus, DNS, metadata and the API, and the files that they lead to.
    pub fn network_deadline(&self) -> Instant {
        self.started + NETWORK
    }

    /// For what follows all probes: drift and `[[expect]]`.
    pub fn last_deadline(&self) -> Instant {
        self.started + LAST
    }

    /// Reads files on another thread. `what` completes "time ran out while reading …".
    pub async fn read<T: Send + 'static>(
        &self,
        what: &str,
        deadline: Instant,
        work: impl FnOnce(&Root) -> Result<T, Gap> + Send + 'static,
    ) -> Result<T, Gap> {
        let root = self.root.clone();
        stall::blocking(what, deadline, move || work(&root)).await
    }
}

/// What probes keep between runs: connections, caches, back-off.
#[derive(Default)]
pub struct Memory {
    kubelet: kubelet::Memory,
    cloud: cloud::Memory,
    pub cluster: cluster::Memory,
}

/// Everything but D-Bus. That takes the longest, so `ask_bus` runs beside this and what follows it.
pub async fn gather(
    context: &Context,
    topics: &BTreeSet<Topic>,
    memory: &mut Memory,
    nm_installed: nm::Installed,
) -> Facts {
    let stage = Stage::new(context, topics);
    let now = jiff::Timestamp::now().as_second();
    let mut facts = Facts { live: context.root.is_live(), now, ..Facts::default() };
    let nm = stage.run(Topic::Nm, nm::probe(context, nm_installed));
    let rest = async {
        let mut platform = Platform::Generic;
        let kubelet = kubelet::probe(context, &mut memory.kubelet, &mut platform);
        let host = stage.run(Topic::Host, host::probe(context));
        (facts.host, facts.kubelet) = tokio::join!(host, stage.run(Topic::Kubelet, kubelet));
        facts.platform = platform;
        facts.now = facts.host.known().and_then(|host| host.copied_at).unwrap_or(now);

        let known = &facts;
        let cloud = async {
            let cloud = stage.run(Topic::Cloud, cloud::probe(context, known)).await;
            let instance = cloud::instance(context, &mut memory.cloud, known, &cloud);
            let instance = stage.run(Topic::Instance, instance).await;
            (cloud, instance)
        };
        let by_ptr = topics.contains(&Topic::Ptr)
            && known.host.known().is_some_and(|host| host.lacks_static_name());
        let dns =
            stage.run(if by_ptr { Topic::Ptr } else { Topic::Dns }, dns::probe(context, known));
        let cluster::Memory { node, placement, storage } = &mut memory.cluster;
        let placement = async {
            let setup = stage.run(Topic::Setup, setup::probe(context, known)).await;
            let placement = cluster::placement(context, placement, known, &setup);
            let placement = stage.run(Topic::Placement, placement).await;
            (setup, placement)
        };
        let cluster = stage.run(Topic::Cluster, cluster::probe(context, node, known));
        let storage = stage.run(Topic::Storage, cluster::storage(context, storage));
        (
            facts.dns,
            (facts.cloud, facts.instance),
            (facts.setup, facts.placement),
            facts.cluster,
            facts.storage,
        ) = tokio::join!(dns, cloud, placement, cluster, storage);
    };
    let (nm, ()) = tokio::join!(nm, rest);
    facts.nm = nm;
    facts.expectations = expect::probe(context, &facts).await;
    facts
}

pub async fn ask_bus(
    context: &Context,
    topics: &BTreeSet<Topic>,
    memory: &mut nm::Memory,
    nm_installed: oneshot::Receiver<bool>,
) -> Fact<nm::Answer> {
    Stage::new(context, topics).run(Topic::Nm, nm::ask(context, memory, nm_installed)).await
}

struct Stage<'a> {
    topics: &'a BTreeSet<Topic>,
    deadline: Instant,
}

impl<'a> Stage<'a> {
    fn new(context: &Context, topics: &'a BTreeSet<Topic>) -> Self {
        Self { topics, deadline: context.network_deadline() + GRACE }
    }

    /// Runs a probe if it is needed. Whatever the probe does, it ends in time and takes nothing
    /// else down. It is boxed at once, so that the caller's own future stays small.
    fn run<T>(
        &self,
        topic: Topic,
        probe: impl Future<Output = Result<T, Gap>>,
    ) -> impl Future<Output = Fact<T>> {
        let (probe, deadline) =
            (self.topics.contains(&topic).then(|| Box::pin(probe)), self.deadline);
        async move {
            let Some(probe) = probe else { return Fact::default() };
            match tokio::time::timeout_at(deadline, AssertUnwindSafe(probe).catch_unwind()).await {
                Ok(Ok(outcome)) => outcome.into(),
                Ok(Err(_)) => {
                    Gap::unknown(format!("nodevet hit a bug in its {topic:?} probe")).into()
                }
                Err(_) => Gap::unknown(format!("time ran out in the {topic:?} probe")).into(),
            }
        }
    }
}
