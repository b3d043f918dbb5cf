//! The short-lived pod that checks one node.

use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use hyper::{Method, StatusCode};
use serde_json::{Value, json};
use tokio::time::{sleep, timeout};

use super::{
    api::{Api, refusal},
    objects::{Named, Pod},
};

pub const NAME_LABEL: &str = "app.kubernetes.io/name";
const POLL: Duration = Duration::from_millis(500);
const LOG_WAIT: Duration = Duration::from_secs(8);
const MAX_REPORT: usize = 4 << 20;

/// What all pods of a run have in common.
pub struct Template {
    pub namespace: String,
    pub image: String,
    pub pull_secrets: Vec<Named>,
    pub arguments: Vec<String>,
    pub lifetime: Duration,
}

impl Template {
    /// `docs/kubernetes.md` has the reason for each privilege.
    fn manifest(&self, name: &str, node: &str) -> Value {
        let own = ["--host=/host", "--termination-log=/dev/termination-log"].map(String::from);
        let arguments = [&own, &self.arguments[..]].concat();
        json!({
            "apiVersion": "v1",
            "kind": "Pod",
            "metadata": {"name": name, "labels": {NAME_LABEL: "nodevet-check"}},
            "spec": {
                "nodeName": node,
                "restartPolicy": "Never",
                "activeDeadlineSeconds": self.lifetime.as_secs().max(1),
                "terminationGracePeriodSeconds": 0,
                "hostPID": true,
                "hostNetwork": true,
                "automountServiceAccountToken": false,
                "enableServiceLinks": false,
                "tolerations": [{"operator": "Exists"}],
                "imagePullSecrets": self.pull_secrets,
                "volumes": [{"name": "host", "hostPath": {"path": "/", "type": "Directory"}}],
                "containers": [{
                    "name": "nodevet",
                    "image": self.image,
                    "args": arguments,
                    // With no request, it fits on a full node.
                    "resources": {"requests": {"memory": "0"}, "limits": {"memory": "256Mi"}},
                    "volumeMounts": [{
                        "name": "host",
                        "mountPath": "/host",
                        "readOnly": true,
                        "recursiveReadOnly": "IfPossible",
                    }],
                    "securityContext": {
                        "runAsUser": 0,
                        "allowPrivilegeEscalation": false,
                        "readOnlyRootFilesystem": true,
                        "capabilities": {"drop": ["ALL"], "add": ["DAC_READ_SEARCH", "SYS_PTRACE"]},
                        "seccompProfile": {"type": "RuntimeDefault"},
                        "appArmorProfile": {"type": "Unconfined"},
                        "seLinuxOptions": {"type": "spc_t"},
                    },
                }],
            },
        })
    }

    fn path(&self, name: &str) -> String {
        format!("/api/v1/namespaces/{}/pods/{name}", self.namespace)
    }

    pub async fn create(&self, api: &Api, name: &str, node: &str) -> Result<()> {
        let path = self.path("");
        match api
            .send(Method::POST, path.trim_end_matches('/'), Some(&self.manifest(name, node)))
            .await
        {
            // An earlier try got through.
            Err(error) if refusal(&error) == Some(StatusCode::CONFLICT) => Ok(()),
            outcome => outcome.map(drop),
        }
    }

    /// What the pod has printed, once it has ended; failing that, its termination message.
    pub async fn output(&self, api: &Api, name: &str) -> Result<Vec<u8>> {
        loop {
            sleep(POLL).await;
            let pod: Pod = api.get(&self.path(name)).await?;
            if pod.state("terminated").is_some_and(|end| end.reason == "OOMKilled") {
                bail!("its pod ran out of memory");
            } else if let Some(end) = pod.state("terminated") {
                let path = format!("{}/log?limitBytes={MAX_REPORT}", self.path(name));
                let log = timeout(LOG_WAIT, api.send(Method::GET, &path, None)).await;
                return match log.unwrap_or_else(|_| Err(anyhow!("it takes too long"))) {
                    Ok(log) if !log.is_empty() => Ok(log),
                    Err(error) if end.message.is_empty() => {
                        bail!("its pod's log cannot be read: {error}")
                    }
                    _ => Ok(end.message.clone().into_bytes()),
                };
            } else if let Some(why) = self.obstacle(&pod) {
                bail!(why);
            }
        }
    }

    fn obstacle(&self, pod: &Pod) -> Option<String> {
        if pod.status.phase == "Failed" {
            let why = &pod.status.why;
            return Some(format!("its kubelet gave up the pod: {}: {}", why.reason, why.message));
        }
        let waiting = pod.state("waiting")?;
        if waiting.reason.contains("Image") {
            Some(format!("image not pulled: {} ({}); see --image", self.image, waiting.reason))
        } else {
            let why = format!("its pod cannot start: {}: {}", waiting.reason, waiting.message);
            waiting.reason.ends_with("Error").then_some(why)
        }
    }

    /// At once, so that it also goes where no kubelet confirms it.
    pub async fn delete(&self, api: &Api, name: &str) -> Result<()> {
        let path = format!("{}?gracePeriodSeconds=0", self.path(name));
        match api.send(Method::DELETE, &path, None).await {
            Err(error) if refusal(&error) == Some(StatusCode::NOT_FOUND) => Ok(()),
            outcome => outcome.map(drop),
        }
    }
}
