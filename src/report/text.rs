//! For a tired person: problems first, the rest counted in a line, the verdicts last.

use std::collections::BTreeMap;

use anstyle::{AnsiColor, Style};

use super::{Coverage, Report, Subject, printable};
use crate::{
    check::{Checked, Finding, Status},
    facts::When,
};

pub const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();

/// With colour; `report::print` takes it out again where there is no terminal.
pub fn render(report: &Report) -> String {
    let mut out = match &report.subject {
        Subject::Node { node, platform } => {
            format!("{BOLD}{}{BOLD:#} ({platform})\n\n", printable(node))
        }
        Subject::Inventory { inventory } => format!("{BOLD}{}{BOLD:#}\n\n", printable(inventory)),
    };
    for (id, finding) in report.alarms() {
        out +=
            &block(&painted(finding.status, &finding.status.as_str().to_uppercase()), id, finding);
    }
    for (id, finding) in report.findings().filter(|(_, finding)| !finding.counts()) {
        out += &block(&painted(Status::Skip, "WAIVED"), id, finding);
    }
    for (id, note) in report.findings().filter(|(_, finding)| finding.status == Status::Pass) {
        out += &format!("{DIM}note{DIM:#} {id}: {}\n", printable(&note.message));
        if !note.fix.is_empty() {
            out += &format!("  {}\n", printable(&note.fix));
        }
    }
    out += &blocked(report);
    out += &match report.coverage {
        Some(Coverage::Node | Coverage::Host) => counts(report),
        Some(Coverage::Selected) | None => passes(report) + &skips(report),
    };
    if let Some(caveat) = report.coverage.and_then(Coverage::caveat) {
        out += &format!("{caveat}\n");
    }
    out + "\n" + &verdicts(report)
}

pub fn painted(status: Status, text: &str) -> String {
    let style = match status {
        Status::Fail => AnsiColor::Red.on_default().bold(),
        Status::Warn => AnsiColor::Yellow.on_default().bold(),
        Status::Unknown => AnsiColor::Magenta.on_default().bold(),
        Status::Pass => AnsiColor::Green.on_default(),
        Status::Skip => DIM,
    };
    format!("{style}{text}{style:#}")
}

pub fn bites(status: Status, when: When) -> &'static str {
    match (status, when) {
        (Status::Unknown, When::Now) => "could not look",
        (_, When::Now) => "now",
        (_, When::Restart) => "at the next restart",
        (_, When::Reboot) => "at the next reboot",
        (_, When::Upgrade) => "at the upgrade",
    }
}

fn block(label: &str, id: &str, finding: &Finding) -> String {
    let when = bites(finding.status, finding.when);
    let mut out = format!("{label} {BOLD}{id}{BOLD:#}, {when}\n");
    let mut line = |label: &str, text: &str| out += &format!("  {label}{}\n", printable(text));
    line("", &finding.message);
    if let Some(origin) = &finding.origin {
        line("in:  ", &origin.to_string());
    }
    if let Some(waived) = &finding.waived {
        let until = waived.until.map(|day| format!(" (until {day})")).unwrap_or_default();
        line("waived: ", &format!("{}{until}", waived.reason));
    } else if !finding.fix.is_empty() {
        line("fix: ", &finding.fix);
    }
    out + "\n"
}

/// One line for each fault that keeps other checks from their work.
fn blocked(report: &Report) -> String {
    let mut by_cause = BTreeMap::<_, Vec<_>>::new();
    for check in &report.checks {
        if let Some(cause) = check.blocked_by {
            by_cause.entry(cause).or_default().push(&*check.id);
        }
    }
    let line = |(cause, ids): (_, Vec<_>)| {
        let ids = if ids.len() > 4 { format!("{} checks", ids.len()) } else { ids.join(", ") };
        format!("held up by {cause}: {ids}\n")
    };
    by_cause.into_iter().map(line).collect()
}

fn is_plain_skip(check: &&Checked) -> bool {
    check.status == Status::Skip && check.blocked_by.is_none()
}

fn counts(report: &Report) -> String {
    let passed = report.checks.iter().filter(|check| check.status == Status::Pass).count();
    let skipped = report.checks.iter().filter(is_plain_skip).count();
    let passed = painted(Status::Pass, &format!("{passed} passed"));
    format!("{passed}, {skipped} skipped{DIM}; `--format json` says which, and why{DIM:#}\n")
}

fn passes(report: &Report) -> String {
    let passed = report.checks.iter().filter(|check| check.status == Status::Pass);
    let ids: Vec<_> = passed.map(|check| &*check.id).collect();
    if ids.is_empty() {
        return String::new();
    }
    format!("{}: {}\n", painted(Status::Pass, &format!("{} passed", ids.len())), ids.join(", "))
}

/// One line for each reason.
fn skips(report: &Report) -> String {
    let mut by_reason = BTreeMap::<_, Vec<_>>::new();
    for check in report.checks.iter().filter(is_plain_skip).filter(|check| check.selected) {
        if let Some(reason) = &check.reason {
            by_reason.entry(printable(reason)).or_default().push(&*check.id);
        }
    }
    let line =
        |(reason, ids): (_, Vec<_>)| format!("{DIM}skipped {}: {reason}{DIM:#}\n", ids.join(", "));
    by_reason.into_iter().map(line).collect()
}

fn verdicts(report: &Report) -> String {
    let cell = |name: &str, status: Status| format!("{name}: {}", painted(status, status.as_str()));
    let cells: Vec<_> = report.verdict.iter().map(|(when, s)| cell(when.as_str(), *s)).collect();
    if cells.is_empty() { cell("result", report.status) + "\n" } else { cells.join("   ") + "\n" }
}
