use crate::{
    check::{Check, Finding, Outcome, Scope, kubelet::commands},
    config::Config,
    facts::{Facts, Topic, When},
    model::{Gap, names::node_name_fault},
};

pub const CHECK: Check = Check {
    id: "node.registered",
    title: "The cluster has a Node of this name, and its cloud controller has initialized it",
    explain: "\
## What it looks at
With `cluster.enabled`, this host's Node, read with the kubelet's own credentials. Where those are
an exec plugin, as on EKS, it needs `cluster.kubeconfig`.

## Why it matters
A kubelet registers only as it starts, so after its Node is deleted it runs on and gets no pods.
With `--cloud-provider=external`, a Node has the taint
`node.cloudprovider.kubernetes.io/uninitialized`, and takes no ordinary pod, until a cloud
controller has found its machine.

## How to fix it
Restart the kubelet to register it again; if the Node vanishes again, a cloud controller finds no
machine of its name. For the taint, read the cloud controller manager's log.",
    scope: Scope::AfterStart,
    needs: &[Topic::Cluster],
    run,
};

const UNINITIALIZED: &str = "node.cloudprovider.kubernetes.io/uninitialized";

fn run(facts: &Facts, _: &Config) -> Outcome {
    let cluster = facts.cluster.get()?;
    let name = &cluster.name;
    Ok(match &cluster.node {
        None if node_name_fault(name).is_some() => {
            return Err(Gap::blocked("kubelet.node-name", "no Node can have this name"));
        }
        None => {
            let restart = commands::control(facts.kubelet.get()?, "restart");
            let fix = format!("Unless it was removed on purpose, run `{restart}`.");
            vec![
                Finding::fail(
                    "no-node",
                    When::Now,
                    format!("the cluster has no Node named {name}"),
                    fix,
                )
                .advising_restart(),
            ]
        }
        Some(node) if node.taints.iter().any(|key| key == UNINITIALIZED) => {
            let message = format!("Node {name} has the taint {UNINITIALIZED}, and takes no pods");
            let fix = "Check that a cloud controller manager runs, and finds this machine.";
            vec![Finding::fail("uninitialized", When::Now, message, fix)]
        }
        Some(_) => Vec::new(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        check::snapshot,
        facts::{
            cluster::{Cluster, Node},
            kubelet::Kubelet,
        },
        model::Fact,
    };

    fn judged(node: Option<Node>) -> Outcome {
        let kubelet = Kubelet { unit: "kubelet.service".into(), ..Kubelet::default() };
        let facts = Facts {
            kubelet: Fact::Known(kubelet).into(),
            cluster: Fact::Known(Cluster { name: "node1".into(), node }).into(),
            ..Facts::default()
        };
        run(&facts, &Config::default())
    }

    fn tainted(key: &str) -> Option<Node> {
        Some(Node {
            labels: [].into(),
            taints: vec![key.into()],
            conditions: Vec::new(),
            health: Vec::new(),
        })
    }

    #[test]
    fn the_node_exists_and_is_initialized() {
        let faults = [judged(None), judged(tainted(UNINITIALIZED))];
        insta::assert_snapshot!(snapshot::render(&CHECK, faults));
        assert_eq!(judged(tainted("dedicated")), Ok(Vec::new()));
    }
}
