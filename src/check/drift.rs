//! `drift.files`

use super::{Check, Finding, Outcome, Scope, shell_word};
use crate::{
    config::Config,
    facts::{Facts, Topic, When, drift::Drifted},
    syntax::Origin,
};

pub const CHECKS: &[Check] = &[Check {
    id: "drift.files",
    title: "No watched file has changed in meaning since it was accepted",
    explain:
        "\
## What it looks at
Every file that another check reads, and those in `drift.extra_paths`, against the baseline in
`state_dir`: key by key, and by mode, owner and link target. Comments, layout, an order that does
not matter, a renewed certificate, an ordinary reboot and a first join are no drift. A value is
shown only where its key is known to be harmless. With no baseline yet, the check is skipped.

## Why it matters
Most of a node's files are read only when a program starts. An edit made by hand does nothing for
months, and then takes effect in a restart that nobody connects with it.

## How to fix it
`nodevet drift show` lists the changes. Undo them, or keep them with `nodevet drift accept`. Before
planned work, run `nodevet drift pause 30m`. Put files that change by themselves in `drift.ignore`.",
    scope: Scope::Node,
    needs: &[Topic::Drift],
    run,
}];

/// A finding is a line in the journal; `nodevet drift show` has the rest.
const MOST_FINDINGS: usize = 50;
const MOST_CHANGES: usize = 5;

fn run(facts: &Facts, config: &Config) -> Outcome {
    let drift = facts.drift.get()?;
    // Every file that a waiver names gets a finding, for the waiver to find.
    let is_waived =
        |file: &Drifted| config.waive.iter().any(|w| w.path.as_ref() == Some(&file.path));
    let (listed, rest): (Vec<_>, Vec<_>) =
        drift.files.iter().enumerate().partition(|(n, file)| *n < MOST_FINDINGS || is_waived(file));
    let mut findings = Vec::from_iter(listed.into_iter().map(|(_, file)| finding(file.clone())));
    if !rest.is_empty() {
        let message = format!("{} more files have changed", rest.len());
        findings.push(Finding::warn(
            "more-files",
            When::Now,
            message,
            "See them with `nodevet drift show`.",
        ));
    }
    for (path, why) in drift.unread.iter().take(MOST_FINDINGS) {
        findings.push(Finding::unknown(When::Now, why).at(&Origin::file(path)));
    }
    if let Some(why) = &drift.unsaved {
        let message = format!("{why}; what nodevet knows of drift is lost when it stops");
        findings.push(Finding::warn(
            "unsaved",
            When::Now,
            message,
            "Make room in `state_dir`, or make it writable.",
        ));
    }
    findings.extend(drift.note_on_unrecorded().map(Finding::note));
    if let Some(until) = drift.paused_until {
        findings
            .push(Finding::note(format!("paused: changes until {until:.0} become the baseline")));
    }
    if !drift.joined && facts.kubelet.known().is_some() {
        findings
            .push(Finding::note("the kubelet's files may change until the node joins a cluster"));
    }
    Ok(findings)
}

fn finding(mut file: Drifted) -> Finding {
    file.shorten(MOST_CHANGES);
    let mut changes = Vec::from_iter(file.changes.iter().map(ToString::to_string));
    changes.extend((file.more > 0).then(|| format!("and {} more", file.more)));
    let colon = if changes.is_empty() { "" } else { ": " };
    let message = format!("{}{colon}{}", file.heading(), changes.join("; "));
    let fix = format!(
        "Undo the change, or keep it with `nodevet drift accept {}`.",
        shell_word(&file.path)
    );
    let line = file.changes.iter().find_map(|change| change.line);
    Finding::warn("changed", When::Now, message, fix).at(&Origin { path: file.path, line })
}
