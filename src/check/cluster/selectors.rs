use crate::{
    check::{Check, Finding, Outcome, Scope, shell_word},
    config::Config,
    facts::{
        Facts, Topic, When,
        cluster::{Fit, INFRA_ROLE, Imposer, Workload},
    },
    model::Gap,
};

pub const CHECK: Check = Check {
    id: "cluster.selectors",
    title: "The router and the registry can be scheduled",
    explain: "\
## What it looks at
Deployments and DeploymentConfigs named `router` or `docker-registry` in any namespace, and
`router-*` and `image-registry` in `default`, `openshift-ingress` and `openshift-image-registry`.
Each one's node selector is joined with its namespace's annotation `openshift.io/node-selector` or,
without one, with `defaultNodeSelector` from this host's `master-config.yaml`. No key may get two
values, and some node must match that is neither cordoned nor tainted against the pod.

It needs `cluster.enabled` and `cluster.kubeconfig`, runs once in each `cluster.slow_interval`,
and stays out of the node's verdicts.

## Why it matters
Where one key has two values, admission refuses the pod: `pod node label selector conflicts with
its project node label selector`. Where no node matches, the pod stays Pending. With no infra node,
the installer may create neither component.

## How to fix it
Give the namespace an empty annotation, which replaces the default selector, and label the nodes
that are meant to be infra nodes.",
    scope: Scope::Cluster,
    needs: &[Topic::Placement],
    run,
};

fn run(facts: &Facts, _: &Config) -> Outcome {
    let placement = facts.placement.get()?;
    if placement.has_infra_nodes == Some(false) {
        let message = "the cluster has no router, no registry and no infra node";
        let fix = format!(
            "Label the infra nodes region=infra (from 3.10, {INFRA_ROLE}=true), and run the \
             installer's hosted playbook again."
        );
        return Ok(vec![Finding::fail("no-infra", When::Now, message, fix)]);
    } else if placement.workloads.is_empty() {
        return Err(Gap::skip("the cluster has no router or registry"));
    }
    Ok(placement.workloads.iter().filter_map(judge).collect())
}

fn judge(workload: &Workload) -> Option<Finding> {
    let Workload { kind, namespace, name, selector, imposed, .. } = workload;
    let who = format!("{kind} {namespace}/{name}");
    let source = match workload.imposed_by {
        Imposer::Annotation => "its namespace's openshift.io/node-selector",
        _ => "the master's defaultNodeSelector",
    };
    let clear = format!(
        "`kubectl annotate --overwrite namespace {} openshift.io/node-selector=`",
        shell_word(namespace)
    );
    let merged = std::collections::BTreeMap::from_iter(selector.iter().chain(imposed));
    let terms =
        Vec::from_iter(merged.iter().map(|(key, value)| format!("{key}={value}"))).join(",");
    let wants = match () {
        () if merged.is_empty() => "any node".into(),
        () if imposed.is_empty() => terms,
        () => format!("{terms}, counting {source}"),
    };
    let (message, fix) = match &workload.fit {
        Fit::Fits if workload.imposed_by == Imposer::Unseen => {
            let message =
                format!("{who} gets the default node selector, which only a master shows");
            return Some(Finding::unknown(When::Now, message));
        }
        Fit::Fits => return None,
        Fit::Malformed => (
            format!("{who} gets no pods: {source} is no list of key=value"),
            format!("Correct it, or run {clear}."),
        ),
        Fit::Clash(key) => (
            format!(
                "{who} gets no pods: it selects {key}={}, and {source} says {key}={}",
                selector.get(key)?,
                imposed.get(key)?
            ),
            format!("Run {clear}."),
        ),
        Fit::NoNode => (
            format!("{who} selects {wants}, and no node matches"),
            match imposed.is_empty() {
                true => "Label the nodes that it is meant for, or correct its selector.".into(),
                false => format!("Label the nodes that it is meant for, or run {clear}."),
            },
        ),
        Fit::NoneSchedulable => (
            format!("{who} selects {wants}, and each such node is cordoned or tainted"),
            "Uncordon one of them, or give the pods a toleration.".into(),
        ),
    };
    Some(Finding::fail("unschedulable", When::Now, message, fix))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::check::{Status, snapshot};

    fn judged(imposed_by: Imposer, fit: Fit) -> Option<Finding> {
        let region = |value: &str| [("region".to_owned(), value.to_owned())].into();
        let (namespace, name) = ("default".into(), "router".into());
        let (kind, selector, imposed) = ("deployment", region("infra"), region("primary"));
        let router = Workload { kind, namespace, name, selector, imposed, imposed_by, fit };
        judge(&router)
    }

    #[test]
    fn names_both_selectors() {
        let fits = [Fit::Clash("region".into()), Fit::Malformed, Fit::NoNode, Fit::NoneSchedulable];
        let findings = fits.map(|fit| judged(Imposer::MasterConfig, fit).unwrap());
        insta::assert_snapshot!(snapshot::render(&CHECK, [Ok(findings.into())]));
        assert_eq!(judged(Imposer::Annotation, Fit::Fits), None);
        assert_eq!(judged(Imposer::Unseen, Fit::Fits).unwrap().status, Status::Unknown);
    }
}
