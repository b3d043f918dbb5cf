//! The conditions that a report calls for, and how they differ from the Node's.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::{
    check::{self, Status},
    facts::{
        When,
        cluster::{CONDITION_PREFIX, Condition},
    },
    report::{Report, printable},
};

/// An unchanged condition is written again this often, to show that the agent lives.
const HEARTBEAT: SignedDuration = SignedDuration::from_hours(1);
const MAX_MESSAGE: usize = 300;
pub const PASSED: &str = "ChecksPassed";

/// One for each verdict. As with the kubelet's pressure conditions, `True` is the bad state.
pub fn of(report: &Report) -> Vec<Condition> {
    let alarms = report.alarms();
    let condition = |(event, verdict): (&When, &Status)| {
        let biting = |(id, finding): &&(&str, &check::Finding)| {
            finding.when <= *event && finding.status == *verdict && !report.is_of_cluster(id)
        };
        let mut causes = alarms.iter().filter(biting);
        let (reason, message) = match causes.next() {
            Some((id, finding)) => {
                let place =
                    finding.origin.as_ref().map(|at| format!(" ({at})")).unwrap_or_default();
                let text = printable(&format!("{id}: {}{place}", finding.message));
                let mut text: String = text.chars().take(MAX_MESSAGE).collect();
                if let more @ 1.. = causes.count() {
                    text += &format!(", and {more} more");
                }
                (camel_case(id) + &camel_case(verdict.as_str()), text)
            }
            None if *verdict == Status::Skip => {
                ("NothingChecked".into(), "no check applies".into())
            }
            None => (PASSED.into(), "nodevet finds no fault".into()),
        };
        let name = match event {
            When::Now => "Failing",
            When::Restart => "RestartUnsafe",
            When::Reboot => "RebootUnsafe",
            When::Upgrade => "UpgradeUnsafe",
        };
        let status = match verdict {
            Status::Fail => "True",
            Status::Unknown | Status::Skip => "Unknown",
            Status::Pass | Status::Warn => "False",
        };
        let kind = format!("{CONDITION_PREFIX}{name}");
        Condition { kind, status: status.into(), reason, message, ..Condition::default() }
    };
    report.verdict.iter().map(condition).collect()
}

fn camel_case(id: &str) -> String {
    let words = id.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    words.map(|word| word[..1].to_ascii_uppercase() + &word[1..]).collect()
}

/// A strategic merge patch that names only our conditions; `None` if the Node is up to date.
pub fn patch(on_node: &[Condition], wanted: &[Condition], now: Timestamp) -> Option<Value> {
    let (mut entries, mut due) = (Vec::new(), false);
    for condition in wanted {
        let kept = counterpart(on_node, condition).filter(|old| old.status == condition.status);
        // A clock that jumps back must not stop the heartbeat.
        let fresh = |at: Timestamp| now.duration_since(at).abs() < HEARTBEAT;
        due |= !kept.is_some_and(|old| {
            (&old.reason, &old.message) == (&condition.reason, &condition.message)
                && old.last_heartbeat_time.is_some_and(fresh)
        });
        entries.push(json!(Condition {
            last_heartbeat_time: Some(now),
            last_transition_time: kept.and_then(|old| old.last_transition_time).or(Some(now)),
            ..condition.clone()
        }));
    }
    for stale in on_node.iter().filter(|old| counterpart(wanted, old).is_none()) {
        due = true;
        entries.push(json!({"type": stale.kind, "$patch": "delete"}));
    }
    due.then(|| json!({"status": {"conditions": entries}}))
}

/// The condition whose change is worth an Event: a fault before a repair, and the soonest.
pub fn most_notable_change<'a>(
    on_node: &[Condition],
    wanted: &'a [Condition],
) -> Option<&'a Condition> {
    let changed = wanted.iter().filter(|condition| {
        counterpart(on_node, condition).map_or(PASSED, |old| &old.reason) != condition.reason
    });
    changed.min_by_key(|condition| (condition.status != "True", condition.reason == PASSED))
}

fn counterpart<'a>(among: &'a [Condition], of: &Condition) -> Option<&'a Condition> {
    among.iter().find(|other| other.kind == of.kind)
}
