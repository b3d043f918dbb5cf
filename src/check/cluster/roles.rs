use super::{REFUSED_LABELS, ROLE_PREFIX};
use crate::{
    check::{Check, Finding, Outcome, Scope, shell_word},
    config::Config,
    facts::{Facts, Topic, When},
    model::Gap,
};

pub const CHECK: Check = Check {
    id: "node.roles",
    title: "The Node has the labels that the files ask for, and an infra node is not compute",
    explain: "\
## What it looks at
With `cluster.enabled`, the Node's labels against the kubelet's `--node-labels`. It also warns of an
infra node (the infra role, or `region=infra`) that has the compute role, unless it is a master too
or the files ask for both roles.

## Why it matters
A kubelet applies its labels only when it first registers; a later edit never arrives. OpenShift's
upgrade to 3.10 gives the compute role to each node without a node group, and applications then
crowd out the router and the registry.

## How to fix it
Label the Node with `kubectl label`, or make the files say what the Node has. Give an infra node an
infra node group before you take the compute label off.",
    scope: Scope::AfterStart,
    needs: &[Topic::Cluster],
    run,
};

fn run(facts: &Facts, _: &Config) -> Outcome {
    let cluster = facts.cluster.get()?;
    let node = cluster.node.as_ref().ok_or_else(|| Gap::blocked("node.registered", "no Node"))?;
    let (name, kubelet) = (shell_word(&cluster.name), facts.kubelet.get()?);
    let asked = kubelet.next.get()?.labels();
    let mut findings = Vec::new();
    for (key, wanted) in &asked {
        let has = match node.labels.get(key) {
            Some(value) if *value == wanted.value => continue,
            Some(value) => format!("has {key}={value}"),
            None => "lacks it".into(),
        };
        let label = format!("{key}={}", wanted.value);
        let message = format!("the kubelet asks for the label {label}, and the Node {has}");
        let fix = format!(
            "Labels apply only when a node registers. Run `kubectl label --overwrite node {name} \
             {}`, or change the file.",
            shell_word(&label)
        );
        findings.push(
            Finding::warn("label-not-applied", When::Now, message, fix)
                .at(&wanted.origin)
                .unless(REFUSED_LABELS),
        );
    }
    findings.extend(kubelet.flags_gap.clone().and_then(|gap| Finding::of_gap(When::Now, gap)));

    let key = |role| format!("{ROLE_PREFIX}{role}");
    let is = |role| node.labels.get(&key(role)).is_some_and(|value| value != "false");
    let infra = is("infra") || node.labels.get("region").is_some_and(|region| region == "infra");
    let meant = ["infra", "compute"].into_iter().all(|role| asked.contains_key(&key(role)));
    if infra && is("compute") && !is("master") && !meant {
        let message = "this infra node also has the compute role, so applications land on it";
        let fix = format!(
            "Give it an infra node group, then run `kubectl label node {name} {}-`.",
            key("compute")
        );
        findings.push(Finding::warn("infra-and-compute", When::Now, message, fix));
    }
    Ok(findings)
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
        model::{
            Fact,
            kubelet::{CommandLine, Settings},
        },
        syntax::{Located, Origin},
    };

    fn judged(asked: &str, has: &str) -> String {
        let full = |labels: &str| labels.replace('@', ROLE_PREFIX);
        let value = format!("--node-labels={}", full(asked));
        let word = Located { value, origin: Origin::file("/args") };
        let version: crate::model::Version = "1.11".parse().unwrap();
        let command = CommandLine::parse(&[word], Some(version));
        let next = Fact::Known(Settings { command, ..Settings::default() });
        let has = full(has);
        let labels = has.split(',').filter_map(|label| label.split_once('='));
        let labels = labels.map(|(key, value)| (key.into(), value.into())).collect();
        let node =
            Some(Node { labels, taints: Vec::new(), conditions: Vec::new(), health: Vec::new() });
        let facts = Facts {
            kubelet: Fact::Known(Kubelet {
                next,
                version: Fact::Known(version),
                ..Kubelet::default()
            })
            .into(),
            cluster: Fact::Known(Cluster { name: "n".into(), node }).into(),
            ..Facts::default()
        };
        snapshot::render(&CHECK, [run(&facts, &Config::default())])
    }

    #[test]
    fn an_infra_node_is_compute_only_on_purpose() {
        insta::assert_snapshot!(judged("region=infra", "region=infra,@compute=true"));
        assert_eq!(judged("@infra=true", "region=infra,@infra=true"), "");
        assert_eq!(judged("@infra=true,@compute=true", "@infra=true,@compute=true"), "");
        assert_eq!(judged("", "@master=true,@infra=true,@compute=true"), "");
        assert_eq!(judged("", "@infra=,@worker="), "");
    }

    #[test]
    fn the_node_has_what_the_files_ask_for() {
        insta::assert_snapshot!(judged("tier=web", "zone=a"));
        assert!(judged("tier=web", "tier=db").contains("has tier=db"));
        assert_eq!(judged("tier=web", "tier=web,zone=a"), "");
    }
}
