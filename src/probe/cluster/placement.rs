//! Finds the routers and the registry, and asks for a node that each may run on.

use std::{collections::BTreeMap, ops::ControlFlow};

use serde::Deserialize;

use super::{
    api::{Api, Meta, escape},
    node::{NodeObject, Taint},
};
use crate::{
    facts::cluster::{Fit, INFRA_ROLE, Imposer, Labels, Placement, Workload},
    model::Gap,
    syntax::selector,
};

const KINDS: [(&str, &str); 2] =
    [("deployment", "/apis/apps/v1"), ("deploymentconfig", "/apis/apps.openshift.io/v1")];
/// Looked for in every namespace.
const NAMES: [&str; 2] = ["router", "docker-registry"];
/// Searched for shards too, such as `router-internal`.
const NAMESPACES: [&str; 3] = ["default", "openshift-ingress", "openshift-image-registry"];

#[derive(Debug)]
pub struct Defaults<'a> {
    pub has_infra_nodes: bool,
    /// From the master config, if this host has it.
    pub selector: Option<&'a str>,
}

#[derive(Deserialize)]
struct Object {
    metadata: Meta,
    #[serde(default)]
    spec: Spec,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Spec {
    replicas: Option<u32>,
    template: Template,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Template {
    spec: Pod,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Pod {
    node_selector: Labels,
    tolerations: Vec<Taint>,
}

pub async fn read(api: &mut Api, defaults: &Defaults<'_>) -> Result<Placement, Gap> {
    let labels = |text: &str| selector::parse(text).map(Labels::from_iter);
    let mut workloads = Vec::new();
    for ((kind, namespace, name), pod) in find(api).await? {
        let object =
            api.get::<Object>(&format!("/api/v1/namespaces/{}", escape(&namespace))).await?;
        let mut annotations = object.map(|object| object.metadata.annotations).unwrap_or_default();
        // The annotation replaces the default, even when it is empty.
        let annotation = annotations.remove("openshift.io/node-selector");
        let (imposed, imposed_by) = match (annotation.as_deref(), defaults.selector) {
            (Some(text), _) => (labels(text), Imposer::Annotation),
            (None, Some(text)) => (labels(text), Imposer::MasterConfig),
            (None, None) if defaults.has_infra_nodes => (Some(Labels::new()), Imposer::Unseen),
            (None, None) => (Some(Labels::new()), Imposer::Nothing),
        };
        let fit = match &imposed {
            Some(imposed) => fit(api, &pod, imposed).await?,
            None => Fit::Malformed,
        };
        let (selector, imposed) = (pod.node_selector, imposed.unwrap_or_default());
        workloads.push(Workload { kind, namespace, name, selector, imposed, imposed_by, fit });
    }
    let mut has_infra_nodes = None;
    if workloads.is_empty() && defaults.has_infra_nodes {
        let mut found = false;
        for (key, value) in [("region", "infra"), (INFRA_ROLE, "true")] {
            let selector = Labels::from([(key.into(), value.into())]);
            found = found || fit(api, &Pod::default(), &selector).await? != Fit::NoNode;
        }
        has_infra_nodes = Some(found);
    }
    Ok(Placement { workloads, has_infra_nodes })
}

/// By kind, namespace and name.
async fn find(api: &mut Api) -> Result<BTreeMap<(&'static str, String, String), Pod>, Gap> {
    let mut found = BTreeMap::new();
    for (kind, group) in KINDS {
        let by_name = NAMES.map(|name| format!("{kind}s?fieldSelector=metadata.name%3D{name}&"));
        let by_place = NAMESPACES.map(|namespace| format!("namespaces/{namespace}/{kind}s?"));
        for query in by_name.iter().chain(&by_place) {
            let keep = |Object { metadata: Meta { name, namespace, .. }, spec }| {
                let ours = NAMES.contains(&&*name)
                    || name.starts_with("router-")
                    || name == "image-registry";
                if ours && spec.replicas != Some(0) {
                    found.insert((kind, namespace, name), spec.template.spec);
                }
                ControlFlow::Continue(())
            };
            if !api.list(&format!("{group}/{query}limit=100"), keep).await? {
                break;
            }
        }
    }
    Ok(found)
}

/// The server picks the nodes, and the first that will do ends the list.
async fn fit(api: &mut Api, pod: &Pod, imposed: &Labels) -> Result<Fit, Gap> {
    let own = &pod.node_selector;
    let clash = imposed.iter().find(|(key, value)| own.get(*key).is_some_and(|own| own != *value));
    if let Some((key, _)) = clash {
        return Ok(Fit::Clash(key.clone()));
    }
    let terms =
        Vec::from_iter(own.iter().chain(imposed).map(|(key, value)| format!("{key}={value}")));
    let mut fit = Fit::NoNode;
    let examine = |NodeObject { spec, .. }| {
        let open = !spec.unschedulable && !spec.taints.iter().any(|taint| repels(taint, pod));
        fit = if open { Fit::Fits } else { Fit::NoneSchedulable };
        if open { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    let selector = escape(&terms.join(","));
    api.list(&format!("/api/v1/nodes?labelSelector={selector}&limit=20"), examine).await?;
    Ok(fit)
}

/// Taints that Kubernetes sets for a node's passing state say nothing about the selectors.
fn repels(taint: &Taint, pod: &Pod) -> bool {
    let passing = ["node.kubernetes.io/", "node.cloudprovider.kubernetes.io/"];
    let tolerates = |toleration: &Taint| {
        (toleration.effect.is_empty() || toleration.effect == taint.effect)
            && (toleration.key.is_empty() || toleration.key == taint.key)
            && (toleration.operator == "Exists" || toleration.value == taint.value)
    };
    taint.effect != "PreferNoSchedule"
        && !passing.iter().any(|prefix| taint.key.starts_with(prefix))
        && !pod.tolerations.iter().any(tolerates)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::probe::http::mock::Mock;

    /// An OpenShift 3 cluster whose router wants `region=infra`, which one node has.
    async fn placed(
        annotation: Option<&str>,
        default: Option<&str>,
        node: Value,
    ) -> (Fit, Imposer) {
        let annotations =
            annotation.map_or(json!({}), |s| json!({"openshift.io/node-selector": s}));
        let mock = Mock::new(move |request| {
            let pod = json!({"nodeSelector": {"region": "infra"},
                "tolerations": [{"key": "infra", "operator": "Exists"}]});
            let named = |name| {
                json!({"metadata": {"name": name, "namespace": "default"},
                "spec": {"template": {"spec": pod}}})
            };
            let items = match request.split(' ').nth(1).unwrap() {
                "/api/v1/namespaces/default" => {
                    return (200, json!({"metadata": {"annotations": annotations}}).to_string());
                }
                path if path.contains("deploymentconfigs") => {
                    json!([named("router"), named("shop")])
                }
                path if path.contains("deployments") => return (404, "404 page not found".into()),
                path if path.contains("zone") => json!([]),
                _ => json!([{"metadata": {}, "spec": node}]),
            };
            (200, json!({"metadata": {}, "items": items}).to_string())
        });
        let defaults = Defaults { has_infra_nodes: true, selector: default };
        let placement = read(&mut Api::at(&mock, 60_000), &defaults).await.unwrap();
        let [router] = &placement.workloads[..] else { panic!("{placement:?}") };
        (router.fit.clone(), router.imposed_by)
    }

    #[tokio::test]
    async fn the_annotation_replaces_the_default_selector() {
        let (primary, clash) = (Some("region=primary"), Fit::Clash("region".into()));
        assert_eq!(placed(None, primary, json!({})).await, (clash.clone(), Imposer::MasterConfig));
        assert_eq!(placed(Some(""), primary, json!({})).await, (Fit::Fits, Imposer::Annotation));
        assert_eq!(placed(primary, None, json!({})).await, (clash, Imposer::Annotation));
        assert_eq!(placed(None, None, json!({})).await, (Fit::Fits, Imposer::Unseen));
        assert_eq!(placed(Some("zone = a"), None, json!({})).await.0, Fit::NoNode);
        assert_eq!(placed(Some("zone"), None, json!({})).await.0, Fit::Malformed);
    }

    #[tokio::test]
    async fn a_node_must_be_schedulable() {
        let tainted = |key| json!({"taints": [{"key": key, "effect": "NoSchedule"}]});
        for (node, fit) in [
            (json!({"unschedulable": true}), Fit::NoneSchedulable),
            (tainted("gpu"), Fit::NoneSchedulable),
            (tainted("infra"), Fit::Fits),
            (tainted("node.kubernetes.io/not-ready"), Fit::Fits),
        ] {
            assert_eq!(placed(Some(""), None, node).await.0, fit);
        }
    }

    #[tokio::test]
    async fn notices_a_cluster_without_infra_nodes() {
        let mock = Mock::new(|_| (200, r#"{"metadata": {}, "items": null}"#.into()));
        let defaults = Defaults { has_infra_nodes: true, selector: None };
        let placement = read(&mut Api::at(&mock, 60_000), &defaults).await.unwrap();
        assert_eq!(placement.has_infra_nodes, Some(false));
    }
}
