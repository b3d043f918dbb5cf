//! What keeps systemd, or a platform's launcher, from starting the kubelet as the files ask.

use crate::{
    check::{Finding, Status, shell_word},
    facts::{
        Fact, Located, When,
        kubelet::{Flaw, Kubelet},
    },
};

pub fn judge(kubelet: &Kubelet) -> Vec<Finding> {
    let finding = |Located { value: flaw, origin }: &Located<Flaw>| {
        let status = if flaw.is_fatal() { Status::Fail } else { Status::Warn };
        let when = if *flaw == Flaw::Volatile { When::Reboot } else { kubelet.bites() };
        let (message, fix) = explain(flaw, &kubelet.unit);
        Finding::new(status, when, message, fix).at(origin)
    };
    let mut findings: Vec<_> = kubelet.flaws.iter().map(finding).collect();
    match &kubelet.enabled {
        Fact::Known(false) if !kubelet.flaws.iter().any(|flaw| flaw.value == Flaw::Masked) => {
            let message =
                format!("{} is not enabled, so the next boot will not start it", kubelet.unit);
            let fix = format!("Run `systemctl enable {}`.", shell_word(&kubelet.unit));
            findings.push(Finding::fail(When::Reboot, message, fix));
        }
        Fact::Known(_) => {}
        Fact::Missing(gap) => findings.extend(Finding::of_gap(When::Reboot, gap.clone())),
    }
    findings
}

/// The message and the fix.
fn explain(flaw: &Flaw, unit: &str) -> (String, String) {
    match flaw {
        Flaw::Masked => (
            format!("{unit} is masked, so nothing can start it"),
            format!(
                "Run `systemctl unmask {}`; if the unit file is empty, restore it.",
                shell_word(unit)
            ),
        ),
        Flaw::NoExecStart => (
            format!("{unit} is left with no ExecStart=, so systemd will not load it"),
            "Give the kubelet's command in an `ExecStart=` line, after any empty one.".into(),
        ),
        Flaw::SecondExecStart => (
            format!("{unit} has a second ExecStart=, so systemd will not load it"),
            "Put an empty `ExecStart=` line before this one, to replace the first.".into(),
        ),
        Flaw::Needs { what, problem } => (
            format!("the kubelet will not start without its {what}: {problem}"),
            format!("Restore the {what}, or correct the setting that names it."),
        ),
        Flaw::Rejected { reader, cause } => (
            format!("{reader} rejects this file, so the kubelet will not start: {cause}"),
            "Correct the file at this line.".into(),
        ),
        Flaw::Ignored { what, cause } => {
            (format!("systemd ignores {what}: {cause}"), "Correct it, or remove it.".into())
        }
        Flaw::Exported { name } => (
            format!("systemd does not know `export`, so this line does not set {name}"),
            "Remove the word `export`.".into(),
        ),
        Flaw::ByteOrderMark => (
            "the file starts with a byte order mark (BOM), so systemd ignores its first line"
                .into(),
            "Save the file as UTF-8 without a BOM.".into(),
        ),
        Flaw::UnclosedQuote { name } => (
            format!("a quote in {name} is never closed, so its value runs to the end of the file"),
            "Close the quote.".into(),
        ),
        Flaw::Overridden { name, by } => (
            format!("{name} as set here never reaches the kubelet: {by} overrides it"),
            format!("Move what you need of this value to {by}, and remove it here."),
        ),
        Flaw::Misspelt { name, meant } => (
            format!("nothing reads {name}; the kubelet's command line takes {meant}"),
            format!("Set these flags in {meant}."),
        ),
        Flaw::Volatile => (
            "this file is under /run, so the next boot starts the kubelet without it".into(),
            "Move it to the same place under /etc/systemd/system, or remove it.".into(),
        ),
    }
}
