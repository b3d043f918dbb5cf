//! Many nodes' reports as one answer.

mod causes;
mod odd;
pub mod saved;
pub mod text;

use std::collections::{BTreeMap, BTreeSet, btree_map::Entry};

use jiff::{SignedDuration, Timestamp};
use serde::Serialize;

use self::{
    causes::Cause,
    odd::{Odd, Settings, Words},
    saved::{Finding, Saved},
};
use crate::{
    check::{Selection, Status},
    config::Severity,
    facts::When,
    report::Coverage,
};

const GATHERING: SignedDuration = SignedDuration::from_mins(10);

#[derive(Default)]
pub struct Fleet {
    /// A report from before this is stale.
    oldest: Option<Timestamp>,
    nodes: BTreeMap<String, Node>,
    set_aside: Vec<SetAside>,
    words: Words,
}

struct Node {
    source: String,
    time: Option<Timestamp>,
    /// Why nothing is known of it.
    unanswered: Option<String>,
    pool: String,
    verdict: BTreeMap<When, Status>,
    /// Each with its check.
    alarms: Vec<(String, Finding)>,
    /// The checks that its config skips.
    left_out: Vec<String>,
    settings: Settings,
}

/// Serializes as `--format json`.
#[derive(Serialize)]
pub struct Answer {
    schema: u32,
    nodes: usize,
    verdict: BTreeMap<When, Tally>,
    causes: Vec<Cause>,
    differences: Vec<Odd>,
    unanswered: Vec<Unanswered>,
    left_out: Vec<LeftOut>,
    set_aside: Vec<SetAside>,
}

/// How many nodes have each verdict.
#[derive(Default, Serialize)]
struct Tally {
    pass: usize,
    warn: usize,
    fail: usize,
    unknown: usize,
}

#[derive(Serialize)]
struct Unanswered {
    reason: String,
    nodes: Vec<String>,
}

/// A check that `skip` leaves out, and on how many nodes.
#[derive(Serialize)]
struct LeftOut {
    check: String,
    nodes: usize,
}

#[derive(Serialize)]
struct SetAside {
    source: String,
    kind: Flaw,
    reason: String,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, strum::IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
enum Flaw {
    Bad,
    Stale,
    Doubled,
}

impl Fleet {
    pub fn since(oldest: Timestamp) -> Self {
        Self { oldest: Some(oldest), ..Self::default() }
    }

    pub fn refuse(&mut self, source: &str, reason: String) {
        self.set_aside.push(SetAside { source: source.into(), kind: Flaw::Bad, reason });
    }

    /// `written` stands in for the time of a report that has none.
    pub fn add(&mut self, source: &str, bytes: &[u8], written: Option<Timestamp>) {
        saved::parse(bytes, |report| match report {
            Ok(report) => self.take(source, report, written),
            Err(reason) => self.refuse(source, reason),
        });
    }

    fn take(&mut self, source: &str, mut report: Saved, written: Option<Timestamp>) {
        // A node's clock may be ahead, and no report is newer than its file.
        report.time = report.time.into_iter().chain(written).min();
        let name = report.node.take().filter(|name| !name.is_empty()).unwrap_or(source.into());
        let mut new = Node::of(source, report, &mut self.words);
        match self.nodes.entry(name) {
            Entry::Vacant(entry) => drop(entry.insert(new)),
            Entry::Occupied(mut entry) => {
                if new.outranks(entry.get()) {
                    new = entry.insert(new);
                }
                let reason = format!("{} is counted by {}", entry.key(), entry.get().source);
                self.set_aside.push(SetAside { source: new.source, kind: Flaw::Doubled, reason });
            }
        }
    }

    /// It has a count for the `gate`, even if no report has that verdict.
    pub fn answer(mut self, gate: Option<When>) -> Answer {
        self.forget_stale();
        let mut unanswered = BTreeMap::<_, Vec<_>>::new();
        for (name, node) in &self.nodes {
            if let Some(reason) = &node.unanswered {
                unanswered.entry(reason.clone()).or_default().push(name.clone());
            }
        }
        let mut left_out = BTreeMap::<_, usize>::new();
        for check in self.nodes.values().flat_map(|node| &node.left_out) {
            *left_out.entry(check.clone()).or_default() += 1;
        }
        let given = self.nodes.values().flat_map(|node| node.verdict.keys());
        let events = BTreeSet::from_iter(given.chain(When::TODAY).copied().chain(gate));
        Answer {
            schema: 1,
            nodes: self.nodes.len(),
            verdict: events.into_iter().map(|event| (event, self.tally(event))).collect(),
            causes: causes::of(&self.nodes),
            differences: odd::of(&self.nodes),
            unanswered: (unanswered.into_iter())
                .map(|(reason, nodes)| Unanswered { reason, nodes })
                .collect(),
            left_out: left_out.into_iter().map(|(check, nodes)| LeftOut { check, nodes }).collect(),
            set_aside: self.set_aside,
        }
    }

    fn forget_stale(&mut self) {
        for node in self.nodes.values_mut() {
            if let Some(time) = node.time.filter(|time| Some(*time) < self.oldest) {
                let reason = format!("it is from {time:.0}, which is older than --max-age");
                let source = node.source.clone();
                self.set_aside.push(SetAside { source, kind: Flaw::Stale, reason });
                node.unanswered = Some("its report is stale".into());
                node.verdict.clear();
                node.alarms.clear();
                node.settings.clear();
            }
        }
    }

    fn tally(&self, event: When) -> Tally {
        let mut tally = Tally::default();
        for node in self.nodes.values() {
            // What fails by a reboot has failed by an upgrade.
            let has_failed = node.verdict.range(..=event).any(|(_, it)| *it == Status::Fail);
            *match node.verdict.get(&event) {
                _ if has_failed => &mut tally.fail,
                Some(Status::Pass) => &mut tally.pass,
                Some(Status::Warn) => &mut tally.warn,
                _ => &mut tally.unknown,
            } += 1;
        }
        tally
    }
}

impl Node {
    fn of(source: &str, mut report: Saved, words: &mut Words) -> Self {
        let settings = odd::settings(&report, words);
        let (mut alarms, mut left_out) = (Vec::new(), Vec::new());
        for check in report.checks {
            if check.reason.as_deref() == Selection::Skipped.why_left_out() {
                left_out.push(check.id.clone());
            }
            let counts = |it: &Finding| it.status.is_alarm() && it.waived.is_none();
            alarms
                .extend(check.findings.into_iter().filter(counts).map(|it| (check.id.clone(), it)));
        }
        // A part of a node can show that it fails, and not that it survives.
        let caveat = report.coverage.and_then(Coverage::caveat);
        if caveat.is_some() {
            report.verdict.values_mut().for_each(|status| *status = Status::Unknown.max(*status));
        }
        Self {
            source: source.into(),
            time: report.time,
            unanswered: report.unanswered.or(caveat.map(Into::into)),
            pool: report.pool.unwrap_or(report.platform),
            verdict: report.verdict,
            alarms,
            left_out,
            settings,
        }
    }

    /// Of two reports under one name the newer counts. Two from one gathering may be of two machines,
    /// so there the worse does.
    fn outranks(&self, other: &Self) -> bool {
        let worst = |node: &Self| node.verdict.values().max().copied().unwrap_or(Status::Unknown);
        match self.time.zip(other.time) {
            Some((own, others)) if own.duration_since(others).abs() > GATHERING => own > others,
            _ => (worst(self), self.time) > (worst(other), other.time),
        }
    }
}

impl Answer {
    /// As that of one node's report. What could not be counted keeps it from a pass.
    pub fn outcome(&self, gate: Option<When>, fail_on: Severity) -> Status {
        let last = self.verdict.last_key_value().map(|(event, _)| *event);
        let event = gate.or(last).unwrap_or(When::Reboot);
        let tallies = || self.verdict.range(..=event).map(|(_, tally)| tally);
        let causes = self.causes.iter().filter(|it| gate.is_none_or(|event| it.bites_by(event)));
        let any = |status| causes.clone().any(|cause| cause.status == status);
        if tallies().any(|it| it.fail > 0)
            || any(Status::Fail)
            || fail_on == Severity::Warn && any(Status::Warn)
        {
            Status::Fail
        } else if self.nodes == 0
            || self.verdict.get(&event).is_none_or(|tally| tally.unknown > 0)
            || any(Status::Unknown)
            || self.set_aside.iter().any(|it| it.kind != Flaw::Doubled)
        {
            Status::Unknown
        } else {
            Status::Pass
        }
    }
}
