//! A node's JSON report, of this release or an earlier one, as far as a fleet needs it.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Deserialize;

use crate::{check::Status, facts::When, report::Coverage};

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Saved {
    schema: Option<u32>,
    pub node: Option<String>,
    pub platform: String,
    pub verdict: BTreeMap<When, Status>,
    pub coverage: Option<Coverage>,
    pub checks: Vec<Check>,
    pub time: Option<Timestamp>,
    pub kubelet_version: Option<String>,
    pub runtime: Option<String>,
    pub kernel: Option<String>,
    pub os: Option<String>,
    pub pool: Option<String>,
    pub settings: BTreeMap<String, String>,
    /// In place of all that, why `kubectl nodevet` got no report.
    pub unanswered: Option<String>,
    /// In Ansible's result of the command that printed the report.
    stdout: Option<String>,
    /// In Ansible's result where the command did not run.
    msg: Option<serde::de::IgnoredAny>,
}

#[derive(Debug, Deserialize)]
pub struct Check {
    pub id: String,
    pub reason: Option<String>,
    pub findings: Vec<Finding>,
}

#[derive(Debug, Deserialize)]
pub struct Finding {
    pub code: Option<String>,
    pub status: Status,
    pub when: When,
    pub path: Option<String>,
    pub line: Option<u32>,
    pub message: String,
    #[serde(default)]
    pub fix: String,
    pub waived: Option<serde::de::IgnoredAny>,
}

impl Saved {
    fn accepted(self) -> Result<Self, String> {
        match (&self.schema, &self.stdout) {
            (None, stdout) if stdout.as_ref().map_or(self.msg.is_some(), String::is_empty) => {
                Ok(Self { unanswered: Some("Ansible got no report from it".into()), ..self })
            }
            (None, Some(stdout)) => {
                serde_json::from_str::<Self>(stdout).map_err(|it| explain(&it))?.accepted()
            }
            (None, None) => Err("it is no report of nodevet's".into()),
            (Some(2..), _) => Err("it is from a later nodevet".into()),
            _ if self.node.is_none() => Err("it is no report of a node".into()),
            _ if self.unanswered.is_none() && self.verdict.is_empty() => {
                Err("it has no verdict".into())
            }
            _ => Ok(self),
        }
    }
}

/// serde's own message would quote the value.
fn explain(error: &serde_json::Error) -> String {
    match error.classify() {
        serde_json::error::Category::Eof => "it is empty or cut off".into(),
        serde_json::error::Category::Data => "it is no report of nodevet's".into(),
        _ => "it is not JSON; save `nodevet --check --format json`".into(),
    }
}

/// Each of the reports that stand one after another. After a bad one, the next starts at the next
/// line that opens an object.
pub fn parse(bytes: &[u8], mut take: impl FnMut(Result<Saved, String>)) {
    if bytes.starts_with(b"\xff\xfe") || bytes.starts_with(b"\xfe\xff") {
        return take(Err("it is saved as UTF-16; save it as UTF-8".into()));
    }
    let mut rest = bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes).trim_ascii();
    if rest.is_empty() {
        return take(Err("it is empty".into()));
    }
    while !rest.is_empty() {
        let mut stream = serde_json::Deserializer::from_slice(rest).into_iter::<Saved>();
        let Some(report) = stream.next() else { return };
        let end = match report {
            Ok(_) => stream.byte_offset(),
            Err(_) => memchr::memmem::find(rest, b"\n{").unwrap_or(rest.len()),
        };
        take(report.map_err(|error| explain(&error)).and_then(Saved::accepted));
        rest = rest[end..].trim_ascii_start();
    }
}
