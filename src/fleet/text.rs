//! The fleet's answer for a person: the counts, the causes, the odd nodes, and what is not known.

use super::{Answer, Cause, Odd, Tally};
use crate::{
    check::Status,
    facts::When,
    report::{
        printable,
        text::{BOLD, bites, painted},
    },
};

/// JSON has them all.
const MOST_NAMES: usize = 10;
const MOST_DIFFERENCES: usize = 40;

pub fn render(answer: &Answer) -> String {
    let counts = answer.verdict.iter().map(|(event, tally)| survivors(*event, tally, answer.nodes));
    let mut parts = vec![String::from_iter(counts)];
    parts.extend(answer.causes.iter().map(cause));
    parts.extend(answer.unanswered.iter().map(|it| {
        let (label, count) = (painted(Status::Unknown, "NO ANSWER"), nodes(it.nodes.len()));
        format!("{label} from {count}: {}\n  nodes: {}\n", printable(&it.reason), names(&it.nodes))
    }));
    let mut odd =
        String::from_iter(answer.differences.iter().take(MOST_DIFFERENCES).map(difference));
    if let Some(more @ 1..) = answer.differences.len().checked_sub(MOST_DIFFERENCES) {
        odd += &format!("and {more} more differences; `--format json` has them\n");
    }
    let set_aside = answer.set_aside.iter().map(|it| {
        let kind: &str = it.kind.into();
        format!("{kind} report {}: {}\n", printable(&it.source), printable(&it.reason))
    });
    let left_out = answer.left_out.iter().map(|it| {
        format!("not judged on {}, by `skip`: {}\n", nodes(it.nodes), printable(&it.check))
    });
    parts.extend([odd, left_out.collect(), set_aside.collect()]);
    parts.retain(|part| !part.is_empty());
    parts.join("\n")
}

fn survivors(event: When, tally: &Tally, all: usize) -> String {
    let verb = if event == When::Now { "work" } else { "survive" };
    let (name, count) = (format!("{}:", event.as_str()), tally.pass + tally.warn);
    let mut line = format!("{name:8} {BOLD}{count} of {all}{BOLD:#} nodes {verb}");
    if tally.warn > 0 {
        line += &format!(" ({} with a warning)", tally.warn);
    }
    for (status, count) in [(Status::Fail, tally.fail), (Status::Unknown, tally.unknown)] {
        if count > 0 {
            line += &format!(", {}", painted(status, &format!("{count} {}", status.as_str())));
        }
    }
    line + "\n"
}

fn cause(cause: &Cause) -> String {
    let label = painted(cause.status, &cause.status.as_str().to_uppercase());
    let (check, when) = (printable(&cause.check), bites(cause.status, cause.when));
    let mut out =
        format!("{label} {BOLD}{check}{BOLD:#}, {when}, on {}\n", nodes(cause.nodes.len()));
    out += &format!("  {}\n", printable(&cause.message));
    if let Some(origin) = &cause.origin {
        out += &format!("  in:    {}\n", printable(&origin.to_string()));
    }
    if !cause.fix.is_empty() {
        out += &format!("  fix:   {}\n", printable(&cause.fix));
    }
    out += &format!("  nodes: {}\n", names(&cause.nodes));
    if cause.varies {
        out += "  The names and numbers are the first node's; each report has its own.\n";
    }
    out
}

fn difference(odd: &Odd) -> String {
    let shown = |value: &Option<String>| match value.as_deref() {
        None => "not set".into(),
        Some("") => "empty".into(),
        Some(value) => printable(value),
    };
    let name = odd.key.rsplit('.').next().unwrap_or_default();
    let mut out = format!(
        "{} of {} in {}: {} is {}, elsewhere {}\n",
        odd.nodes.len(),
        odd.of,
        printable(&odd.pool),
        printable(name),
        shown(&odd.value),
        shown(&odd.usual),
    );
    if name != odd.key {
        out += &format!("  key:   {}\n", printable(&odd.key));
    }
    out + &format!("  nodes: {}\n", names(&odd.nodes))
}

fn nodes(count: usize) -> String {
    format!("{count} node{}", if count == 1 { "" } else { "s" })
}

fn names(all: &[String]) -> String {
    let shown = Vec::from_iter(all.iter().take(MOST_NAMES).map(|name| printable(name))).join(", ");
    match all.len().saturating_sub(MOST_NAMES) {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}
