//! The findings for the flaws of any service's next start.

use super::finding::{Finding, Status, shell_word};
use crate::{facts::When, model::systemd::Flaw, syntax::Located};

/// `program` is such as "the kubelet", and `when` is its next start.
pub fn finding(
    Located { value: flaw, origin }: &Located<Flaw>,
    unit: &str,
    program: &str,
    when: When,
) -> Finding {
    let status = if flaw.is_fatal() { Status::Fail } else { Status::Warn };
    let when = if *flaw == Flaw::Volatile { When::Reboot } else { when };
    let (message, fix) = explain(flaw, unit, program);
    Finding::new(flaw.into(), status, when, message, fix).at(origin)
}

/// The message and the fix.
fn explain(flaw: &Flaw, unit: &str, program: &str) -> (String, String) {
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
            format!("Give {program}'s command in an `ExecStart=` line, after any empty one."),
        ),
        Flaw::SecondExecStart => (
            format!("{unit} has a second ExecStart=, so systemd will not load it"),
            "Put an empty `ExecStart=` line before this one, to replace the first.".into(),
        ),
        Flaw::Needs { what, problem } => (
            format!("{program} will not start without its {what}: {problem}"),
            format!("Restore the {what}, or correct the setting that names it."),
        ),
        Flaw::Rejected { reader, cause } => (
            format!("{reader} rejects this file, so {program} will not start: {cause}"),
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
            format!("{name} as set here never reaches {program}: {by} overrides it"),
            format!("Move what you need of this value to {by}, and remove it here."),
        ),
        Flaw::Misspelt { name, meant } => (
            format!("nothing reads {name}; {program}'s command line takes {meant}"),
            format!("Set these flags in {meant}."),
        ),
        Flaw::Volatile => (
            format!("this file is under /run, so the next boot starts {program} without it"),
            "Move it to the same place under /etc/systemd/system, or remove it.".into(),
        ),
    }
}
