//! Findings in each output's form: one file per output.

pub mod brief;
pub mod journal;
pub mod metrics;
pub mod plugin;
mod profile;
pub mod text;
pub mod trace;

use std::collections::BTreeMap;

use anyhow::{Result, bail};
pub use profile::Profile;
use regex_lite::{Captures, Regex};
use serde::{Deserialize, Serialize};

use crate::{
    check::{self, Checked, Finding, Scope, Status},
    config::{Config, Severity},
    facts::{Facts, When},
    syntax::secret::scrub_text,
};

/// Serializes as `--format json`.
#[derive(Debug, Serialize)]
pub struct Report {
    schema: u32,
    #[serde(flatten)]
    pub subject: Subject,
    pub status: Status,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub verdict: BTreeMap<When, Status>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub coverage: Option<Coverage>,
    #[serde(flatten)]
    pub profile: Option<Profile>,
    pub checks: Vec<Checked>,
    /// From `--for`: the event that alone decides the outcome.
    #[serde(skip)]
    pub gate: Option<When>,
}

/// What the verdicts speak of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Coverage {
    Node,
    /// There is no sign of a kubelet.
    Host,
    /// `only` leaves checks out.
    Selected,
}

impl Coverage {
    fn of(facts: &Facts, config: &Config) -> Self {
        if !config.only.is_empty() {
            Self::Selected
        } else if facts.installation.known().is_some_and(|found| !found.has_sign_of_kubelet()) {
            Self::Host
        } else {
            Self::Node
        }
    }

    pub fn caveat(self) -> Option<&'static str> {
        match self {
            Self::Node => None,
            Self::Host => Some("no kubelet was found, so only the host was judged"),
            Self::Selected => Some("only the selected checks were judged"),
        }
    }
}

#[derive(Debug, Serialize)]
#[serde(untagged)]
pub enum Subject {
    Node { node: String, platform: &'static str },
    Inventory { inventory: String },
}

impl Report {
    fn new(subject: Subject, checks: Vec<Checked>) -> Self {
        let status = checks.iter().map(|check| check.status).max().unwrap_or(Status::Skip);
        let verdict = BTreeMap::new();
        Self {
            schema: 1,
            subject,
            status,
            verdict,
            coverage: None,
            profile: None,
            checks,
            gate: None,
        }
    }

    pub fn of_node(facts: &Facts, config: &Config) -> Self {
        let node = facts.node_name().unwrap_or_default().to_owned();
        let subject = Subject::Node { node, platform: facts.platform_name() };
        let mut report = Self::new(subject, check::run(facts, config));
        let upgrade = config.upgrade_to.as_ref().map(|_| When::Upgrade);
        let events = [When::Now, When::Restart, When::Reboot].into_iter().chain(upgrade);
        report.verdict = events.map(|event| (event, report.verdict_by(event))).collect();
        report.coverage = Some(Coverage::of(facts, config));
        report
    }

    pub fn of_inventory(inventory: String, checks: Vec<Checked>) -> Self {
        Self::new(Subject::Inventory { inventory }, checks)
    }

    /// The worst finding about this node that bites by the event; `skip` if no check looked.
    fn verdict_by(&self, event: When) -> Status {
        let ours = self.checks.iter().filter(|check| check.scope != Scope::Cluster);
        let looked = ours.clone().any(|check| check.status != Status::Skip);
        let findings = ours.flat_map(|check| &check.findings);
        let biting = findings.filter(|finding| finding.counts() && finding.when <= event);
        biting.map(|f| f.status).fold(if looked { Status::Pass } else { Status::Skip }, Ord::max)
    }

    fn scope_of(&self, id: &str) -> Option<Scope> {
        self.checks.iter().find(|check| check.id == id).map(|check| check.scope)
    }

    pub fn is_of_cluster(&self, id: &str) -> bool {
        self.scope_of(id) == Some(Scope::Cluster)
    }

    /// The findings that are not waived and not mere notes: the worst, then the soonest, first,
    /// and what may be a cause before what may be its symptom.
    pub fn alarms(&self) -> Vec<(&str, &Finding)> {
        let mut alarms = Vec::from_iter(self.findings());
        alarms.retain(|(_, finding)| finding.counts() && finding.status.is_alarm());
        alarms.sort_by_key(|(id, finding)| {
            let may_be_symptom = self.scope_of(id) == Some(Scope::AfterStart);
            (std::cmp::Reverse(finding.status), finding.when, may_be_symptom)
        });
        alarms
    }

    /// Each with its check's ID.
    pub fn findings(&self) -> impl Iterator<Item = (&str, &Finding)> {
        self.checks.iter().flat_map(|check| check.findings.iter().map(|f| (&*check.id, f)))
    }

    /// The alarms that bear on the outcome.
    fn deciding(&self) -> Vec<(&str, &Finding)> {
        let mut alarms = self.alarms();
        alarms.retain(|(id, finding)| {
            self.gate.is_none_or(|event| finding.when <= event && !self.is_of_cluster(id))
        });
        alarms
    }

    /// The worst finding in a line, or else how many checks passed.
    pub fn headline(&self) -> String {
        let alarms = self.deciding();
        let Some((id, finding)) = alarms.first() else {
            let passed = self.checks.iter().filter(|check| check.status == Status::Pass).count();
            let caveat = self.coverage.and_then(Coverage::caveat);
            let rest = caveat.unwrap_or("the rest were skipped");
            return format!("{passed} of {} checks passed; {rest}", self.checks.len());
        };
        let more =
            if alarms.len() > 1 { format!(", +{} more", alarms.len() - 1) } else { "".into() };
        printable(&format!("{id} ({}{more}): {}", finding.when.as_str(), finding.message))
    }

    /// The report's status or the gate's verdict, where `--fail-on warn` makes a warning a failure.
    pub fn outcome(&self, fail_on: Severity) -> Status {
        let warns = || self.deciding().iter().any(|(_, finding)| finding.status == Status::Warn);
        match self.gate.map(|event| self.verdict_by(event)) {
            _ if fail_on == Severity::Warn && warns() => Status::Fail,
            Some(Status::Skip) => Status::Unknown,
            verdict => verdict.unwrap_or(self.status),
        }
    }
}

pub fn exit_code(outcome: Status) -> u8 {
    match outcome {
        Status::Fail => 1,
        Status::Unknown => 3,
        _ => 0,
    }
}

/// Control characters, and those that hide or reorder text.
fn acts(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}')
        || matches!(c, '\u{2060}'..='\u{2069}' | '\u{feff}')
}

/// Text from the node on one line, with no secret, and nothing that a terminal or a log would act on.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in scrub_text(text).chars() {
        if acts(c) { shown.extend(c.escape_default()) } else { shown.push(c) }
    }
    shown
}

/// Writes to standard output, without colour unless that is a terminal. A reader that has gone
/// away, such as `head`, is no error.
pub fn print(text: &str) -> Result<()> {
    use std::io::{ErrorKind, Write};
    let mut out = anstream::stdout().lock();
    match out.write_all(text.as_bytes()).and_then(|()| out.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            bail!("cannot print: {error}")
        }
        _ => Ok(()),
    }
}

/// Pretty JSON, scrubbed as `printable` is, with the characters that that hides written as escapes.
pub fn json(value: &impl Serialize) -> Result<String> {
    let text = serde_json::to_string_pretty(value)?;
    let text = Regex::new(r#""([^"\\]|\\.)*""#)?.replace_all(&text, |string: &Captures| {
        let plain: String = serde_json::from_str(&string[0]).unwrap_or_default();
        serde_json::Value::from(scrub_text(&plain)).to_string()
    });
    let mut safe = String::with_capacity(text.len() + 1);
    for c in text.chars() {
        if c != '\n' && acts(c) { safe += &format!("\\u{:04x}", c as u32) } else { safe.push(c) }
    }
    Ok(safe + "\n")
}
