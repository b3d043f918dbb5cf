//! This host's Node.

use serde::Deserialize;

use super::api::{Api, Meta, escape};
use crate::{
    facts::{
        Facts,
        cluster::{CONDITION_PREFIX, Cluster, Condition, HEALTH_CONDITIONS, Node},
    },
    model::Gap,
    probe::Context,
    root::Root,
};

#[derive(Deserialize)]
pub struct NodeObject {
    metadata: Meta,
    #[serde(default)]
    pub spec: Spec,
    #[serde(default)]
    status: Status,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Spec {
    pub unschedulable: bool,
    pub taints: Vec<Taint>,
}

/// A toleration has the same fields, and an operator.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Taint {
    pub key: String,
    pub value: String,
    pub effect: String,
    pub operator: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Status {
    conditions: Vec<Condition>,
}

/// The name that the kubelet's credentials are good for.
pub fn name(known: &Facts) -> Result<&str, Gap> {
    let kubelet = known.kubelet.get()?;
    let running = || kubelet.process()?.node_name.as_ref();
    match kubelet.certified_name.known().and_then(Option::as_ref).or_else(running) {
        Some(name) => Ok(name),
        None => Ok(&kubelet.node_name.get()?.name),
    }
}

/// With the kubelet's credentials, or with `cluster.kubeconfig` where those cannot be used.
pub async fn connect_as_node(context: &Context, known: &Facts) -> Result<Api, Gap> {
    let own = async {
        let Some(path) = known.kubelet.get()?.kubeconfig.clone() else {
            return Err(Gap::skip("the kubelet has no kubeconfig; set cluster.kubeconfig"));
        };
        let api = Api::from_kubeconfig(context, &path).await;
        let joined = move |root: &Root| Ok(root.exists(&path)?);
        if api.is_err() && !context.read("a kubeconfig", context.network_deadline(), joined).await?
        {
            return Err(Gap::skip(
                "the kubelet has no kubeconfig yet: it has not joined a cluster",
            ));
        }
        api
    };
    let mut api = match (own.await, &context.config.cluster.kubeconfig) {
        (Err(_), Some(path)) => Api::from_kubeconfig(context, path).await?,
        (own, _) => own?,
    };
    api.heed(known.proxy.known().and_then(|proxy| proxy.kubelet.as_ref()));
    Ok(api)
}

pub fn node_path(name: &str) -> String {
    format!("/api/v1/nodes/{}", escape(name))
}

pub async fn read_node(api: &mut Api, name: &str) -> Result<Cluster, Gap> {
    // Version 0 is served from the API server's cache, and costs etcd nothing.
    let object = api.get(&format!("{}?resourceVersion=0", node_path(name))).await?;
    let node = object.map(|NodeObject { metadata, spec, status }| {
        let mut conditions = status.conditions;
        let health = conditions.iter().filter_map(of_health).collect();
        conditions.retain(|condition| condition.kind.starts_with(CONDITION_PREFIX));
        let taints = spec.taints.into_iter().map(|taint| taint.key).collect();
        Node { labels: metadata.labels, taints, conditions, health }
    });
    Ok(Cluster { name: name.into(), node })
}

/// After its first colon, a message holds times that change at every look.
fn of_health(condition: &Condition) -> Option<Condition> {
    let start = condition.message.split(':').next().unwrap_or_default();
    HEALTH_CONDITIONS.contains(&&*condition.kind).then(|| Condition {
        message: format!("{:.200}", start.trim_start_matches('[')),
        ..condition.clone()
    })
}
