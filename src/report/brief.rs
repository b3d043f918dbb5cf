//! A JSON report that fits a pod's termination message. That reaches the API server with the pod's
//! status, where the way back to the kubelet, for the pod's log, may be closed.

use anyhow::Result;
use serde_json::{Map, Value, json};

use super::Report;
use crate::check::Finding;

/// The kubelet cuts a longer one off.
const MAX_BYTES: usize = 4096;

/// The verdicts, and as many of the worst findings as fit; no settings.
pub fn render(report: &Report) -> Result<String> {
    let mut brief: Map<String, Value> = serde_json::from_str(&super::json(report)?)?;
    brief.remove("settings");
    let check = |(id, finding): (&str, &Finding)| json!({"id": id, "status": finding.status, "findings": [finding]});
    let checks = Vec::from_iter(report.alarms().into_iter().take(64).map(check));
    let mut checks: Vec<Value> = serde_json::from_str(&super::json(&checks)?)?;
    loop {
        brief.insert("checks".into(), checks.clone().into());
        let text = serde_json::to_string(&brief)?;
        if text.len() <= MAX_BYTES || checks.pop().is_none() {
            return Ok(text);
        }
    }
}
