//! Gets one node's report, from the DaemonSet's pod or from a pod of its own.

use std::{cell::RefCell, collections::BTreeMap};

use anyhow::{Result, anyhow, bail, ensure};
use serde_json::{Value, json};
use tokio::{
    sync::{OnceCell, watch},
    time::timeout,
};

use super::{
    api::{Api, Kubectl, refusal},
    objects::{Node, Pod},
    pod::Template,
};
use crate::{facts::When, platform};

pub struct Visitor<'a> {
    pub kubectl: &'a Kubectl,
    pub api: &'a Api,
    pub template: Template,
    /// The DaemonSet's running pods, by node.
    pub agents: BTreeMap<String, Pod>,
    pub pool_label: Option<&'a str>,
    pub stop: watch::Receiver<bool>,
    pub may_delete: OnceCell<bool>,
    /// Pods that could not be deleted.
    pub left: RefCell<Vec<String>>,
}

impl Visitor<'_> {
    /// Under the Node's name and pool. Where there is none, it says why.
    pub async fn report(&self, node: &Node) -> Value {
        let name = &node.metadata.name;
        let unready = node.ready().filter(|ready| ready.status != "True");
        let mut report = match (self.ask(node).await, unready) {
            (Ok(report), None) => report,
            (Ok(report), Some(ready)) => not_ready(report, &ready.message),
            (Err(error), _) => {
                let is_ready = node.ready().is_some_and(|ready| ready.status == "True");
                let lead = if is_ready { "" } else { "NotReady, and " };
                // Without its name, nodes with one reason stand together.
                let why = format!("{lead}{error}").replace(name, "NODE");
                json!({"schema": 1, "unanswered": why})
            }
        };
        let label = |key: &str| node.metadata.labels.get(key).cloned();
        let pool = self.pool_label.map_or_else(|| platform::pool(label), label);
        report["node"] = json!(name);
        if pool.is_some() || self.pool_label.is_some() {
            report["pool"] = json!(pool);
        }
        report
    }

    async fn ask(&self, node: &Node) -> Result<Value> {
        let name = &node.metadata.name;
        if node.metadata.labels.get("kubernetes.io/os").is_some_and(|os| os != "linux") {
            bail!("it does not run Linux");
        } else if node.ready().is_none_or(|ready| ready.status == "Unknown") {
            bail!("no kubelet reports for it");
        }
        let Some(agent) = self.agents.get(name) else {
            return parse(&self.by_own_pod(name).await?);
        };
        match self.bounded(self.by_agent(agent)).await.and_then(|output| parse(&output)) {
            // `kubectl exec` needs a right of its own, and a way to the kubelet.
            Err(_) if !*self.stop.borrow() => parse(&self.by_own_pod(name).await?),
            outcome => outcome,
        }
    }

    /// A fresh check, with the agent's own config and state.
    async fn by_agent(&self, agent: &Pod) -> Result<Vec<u8>> {
        let Some(container) = agent.spec.containers.first() else { bail!("its agent is empty") };
        let (namespace, name) = (&agent.metadata.namespace, &agent.metadata.name);
        let mut arguments =
            vec!["exec", "-n", namespace, name, "-c", &container.name, "--", "nodevet"];
        arguments.extend(container.args.iter().chain(&self.template.arguments).map(String::as_str));
        let output = self.kubectl.run(&arguments).await?;
        Ok([output.stdout, output.stderr].concat())
    }

    async fn by_own_pod(&self, node: &str) -> Result<Vec<u8>> {
        let name = format!("nodevet-check-{:012x}", fastrand::u64(..1 << 48));
        // No pod is made that could not be taken away. A right to delete shows on any name.
        let may_delete = async || self.template.delete(self.api, &name).await.is_ok();
        let may_delete = *self.may_delete.get_or_init(may_delete).await;
        ensure!(
            may_delete && self.left.borrow().is_empty(),
            "it got no pod, since pods cannot be deleted"
        );
        // Never given up half way, or the pod might come into being after its deletion.
        let output = match self.template.create(self.api, &name, node).await {
            Err(error) if refusal(&error).is_some() => bail!(refused(&error.to_string(), &name)),
            Err(error) => Err(error),
            Ok(()) => self.bounded(self.template.output(self.api, &name)).await,
        };
        if self.template.delete(self.api, &name).await.is_err() {
            self.left.borrow_mut().push(name.clone());
        }
        output.map_err(|error| anyhow!(error.to_string().replace(&name, "POD")))
    }

    async fn bounded<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let (mut stop, wait) = (self.stop.clone(), self.template.lifetime);
        tokio::select! {
            _ = stop.wait_for(|stop| *stop) => bail!("interrupted"),
            outcome = timeout(wait, work) => {
                outcome.map_err(|_| anyhow!("it gave no report within {wait:?}; see --wait"))?
            }
        }
    }
}

/// Lines of standard error may stand around it.
fn parse(output: &[u8]) -> Result<Value> {
    let text = String::from_utf8_lossy(output);
    let start = if text.starts_with('{') { 0 } else { text.find("\n{").unwrap_or_default() };
    let report = serde_json::Deserializer::from_str(&text[start..]).into_iter::<Value>().next();
    let report = report.and_then(Result::ok).filter(|it| it["verdict"].is_object());
    let said = text.lines().next().unwrap_or("it printed nothing");
    report.ok_or_else(|| anyhow!("no report: {said:.300}"))
}

fn refused(message: &str, pod: &str) -> String {
    if message.contains("PodSecurity") || message.contains("security context constraint") {
        "refused by pod security; name a namespace that allows privileged pods with --namespace"
            .into()
    } else {
        format!("its pod was refused: {}", message.replace(pod, "POD"))
    }
}

/// A node that is NotReady does not work, whatever it sees from within.
fn not_ready(mut report: Value, why: &str) -> Value {
    if report["verdict"][When::Now.as_str()] == "fail" {
        return report;
    }
    let finding = json!({
        "code": "condition", "status": "fail", "when": When::Now,
        "message": format!("the Node is NotReady: {why}"),
        "fix": "Read its conditions and events with `kubectl describe node`.",
    });
    if let Some(checks) = report["checks"].as_array_mut() {
        checks.retain(|check| check["id"] != "node.ready");
        checks.push(json!({"id": "node.ready", "status": "fail", "findings": [finding]}));
    }
    report["status"] = json!("fail");
    let verdicts = report["verdict"].as_object_mut().into_iter().flatten();
    verdicts.for_each(|(_, status)| *status = json!("fail"));
    report
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_report_among_other_lines_and_else_quotes_the_first() {
        assert!(parse(b"nodevet: a\n{\n\"verdict\": {}}\ncommand terminated").is_ok());
        let error = parse(b"exec format error\n").unwrap_err().to_string();
        assert_eq!(error, "no report: exec format error");
        assert!(parse(b"[1]").is_err() && parse(b"{\"verdict\": {").is_err());
    }

    #[test]
    fn a_node_that_is_not_ready_fails_whatever_it_says() {
        let report =
            not_ready(json!({"verdict": {"now": "pass", "reboot": "pass"}, "checks": []}), "a");
        assert_eq!(report["verdict"], json!({"now": "fail", "reboot": "fail"}));
        assert_eq!(report["checks"][0]["findings"][0]["message"], "the Node is NotReady: a");
    }
}
