//! Asks the API server.

mod api;
mod identity;
mod kubeconfig;
mod node;
mod placement;
mod storage;

pub use api::Api;
pub use node::{connect_as_node, node_path};

use super::{
    Context,
    pace::{self, Paced},
};
use crate::{
    facts::{
        Facts,
        cluster::{Cluster, Placement, Storage},
    },
    model::Gap,
};

#[derive(Default)]
pub struct Answers {
    pub node: Paced<Cluster>,
    /// With the connection that the Node was last read over.
    pub kept: Option<Api>,
    pub placement: Paced<Placement>,
    pub storage: Paced<Storage>,
}

/// This host's Node, in one request.
pub async fn probe(
    context: &Context,
    known: &Facts,
    cache: &mut Paced<Cluster>,
    kept: &mut Option<Api>,
) -> Result<Cluster, Gap> {
    allowed(context).inspect_err(|_| *kept = None)?;
    let name = node::name(known)?;
    let ask = async {
        let mut api = connect_as_node(context, known).await?;
        api.resume(kept.take());
        node::read_node(kept.insert(api), name).await
    };
    let question = format!("{name} {:?}", context.config.cluster.kubeconfig);
    cache.get(question, pace::FLOOR, context.config.interval, ask).await
}

pub async fn placement(
    context: &Context,
    known: &Facts,
    cache: &mut Paced<Placement>,
) -> Result<Placement, Gap> {
    allowed(context)?;
    let plane = known.control_plane.known();
    let defaults = placement::Defaults {
        has_infra_nodes: known.platform()?.cluster.has_infra_nodes,
        selector: plane.and_then(|plane| plane.default_selector.as_deref()),
    };
    let question = format!("{defaults:?}");
    slowly(context, cache, &question, async |api| placement::read(api, &defaults).await).await
}

pub async fn storage(context: &Context, cache: &mut Paced<Storage>) -> Result<Storage, Gap> {
    slowly(context, cache, "", storage::read).await
}

fn allowed(context: &Context) -> Result<(), Gap> {
    if !context.config.cluster.enabled {
        return Err(Gap::skip("the API server is asked only with cluster.enabled"));
    }
    context.root.live().map(drop)
}

/// Looks at what belongs to the whole cluster, once in each `cluster.slow_interval`.
async fn slowly<T: Clone>(
    context: &Context,
    cache: &mut Paced<T>,
    question: &str,
    read: impl AsyncFnOnce(&mut Api) -> Result<T, Gap>,
) -> Result<T, Gap> {
    allowed(context)?;
    let config = &context.config;
    let Some(path) = &config.cluster.kubeconfig else {
        return Err(Gap::skip("a kubelet may not read this; set cluster.kubeconfig on one host"));
    };
    let ask = async { read(&mut Api::from_kubeconfig(context, path).await?).await };
    let (keep, question) = (config.cluster.slow_interval, format!("{path} {question}"));
    cache.get(question, keep, config.interval.min(keep), ask).await
}
