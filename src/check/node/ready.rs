//! node.ready

use crate::{
    check::{Check, Finding, Outcome, Scope, kubelet::symptom, shell_word},
    config::Config,
    facts::{Facts, Topic, When, cluster::Condition},
    model::Gap,
};

pub const CHECK: Check = Check {
    id: "node.ready",
    title: "The Node is Ready, and free of pressure",
    explain: "\
## What it looks at
With `cluster.enabled`, the conditions of this host's Node: `Ready`,
`MemoryPressure`, `DiskPressure`, `PIDPressure` and `NetworkUnavailable`. Where
another check knows the cause, only that one fails.

## Why it matters
This is the cluster's own verdict. A Node with any of these gets no new pods, and
loses those that it has.

## How to fix it
`kubectl describe node` gives the whole message of the condition, and the
kubelet's log what led to it.",
    scope: Scope::AfterStart,
    needs: &[Topic::Cluster],
    run,
};

fn run(facts: &Facts, config: &Config) -> Outcome {
    // What keeps the Node from being read is said once.
    let cluster = facts.cluster.get().map_err(|gap| match gap {
        Gap::Unknown(why) => Gap::blocked("node.registered", why),
        gap => gap,
    })?;
    let node = cluster.node.as_ref();
    let node =
        node.ok_or_else(|| Gap::blocked("node.registered", "the cluster has no such Node"))?;
    let kubelet = facts.kubelet.get()?;
    let findings = judge(&cluster.name, &kubelet.unit, &node.health);
    if !findings.is_empty() && kubelet.life.is_new() {
        return Err(Gap::skip("the kubelet is just starting"));
    }
    Ok(findings.into_iter().map(|it| symptom::of(it, symptom::NODE_NOT_READY, config)).collect())
}

fn judge(name: &str, unit: &str, conditions: &[Condition]) -> Vec<Finding> {
    let fix = format!(
        "Read `kubectl describe node {}`, and the kubelet's log with `journalctl -u {} -n 50`.",
        shell_word(name),
        shell_word(unit)
    );
    let is_bad = |it: &&Condition| {
        if it.kind == "Ready" { it.status != "True" } else { it.status == "True" }
    };
    let finding = |Condition { kind, status, message, .. }: &Condition| {
        Finding::fail(
            "condition",
            When::Now,
            format!("Node {name} has {kind}={status}: {message}"),
            &fix,
        )
    };
    let mut findings = Vec::from_iter(conditions.iter().filter(is_bad).map(finding));
    if conditions.iter().all(|condition| condition.kind != "Ready") {
        findings.push(Finding::fail(
            "never-reported",
            When::Now,
            format!("no kubelet has reported on Node {name}"),
            fix,
        ));
    }
    findings
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::check::snapshot;

    fn judged(conditions: &[[&str; 3]]) -> Outcome {
        let condition = |[kind, status, message]: &[&str; 3]| Condition {
            kind: kind.to_string(),
            status: status.to_string(),
            message: message.to_string(),
            ..Condition::default()
        };
        Ok(judge("node1", "kubelet.service", &Vec::from_iter(conditions.iter().map(condition))))
    }

    #[test]
    fn each_bad_condition() {
        assert_eq!(judged(&[["Ready", "True", ""], ["PIDPressure", "False", ""]]), Ok(Vec::new()));
        let outcomes = [
            judged(&[
                ["Ready", "Unknown", "Kubelet stopped posting"],
                ["PIDPressure", "Unknown", ""],
            ]),
            judged(&[["Ready", "True", ""], ["DiskPressure", "True", "kubelet has disk pressure"]]),
            judged(&[]),
        ];
        insta::assert_snapshot!(snapshot::render(&CHECK, outcomes));
    }
}
