//! Pins the text that a user reads: one `insta` snapshot for each test, of the findings that it saw.
//!
//! `INSTA_UPDATE=always cargo test --test cli` accepts new wording; read it in `git diff`.
//! An entry is `ID STATUS WHEN [PATH[:LINE]]`, with its message and its fix indented below.

use std::{cell::RefCell, env, sync::LazyLock, thread};

use jiff::Timestamp;
use regex_lite::{Captures, Regex};
use serde_json::Value;

/// The first line of a test. When the test ends, its snapshot is compared with every alarm that it
/// met, and with the notes and reasons for a skip of the checks that it asserted something about.
macro_rules! snapshot_findings {
    () => {
        let _recording = $crate::snapshot::Recording::start(|findings| {
            insta::with_settings!({omit_expression => true}, { insta::assert_snapshot!(findings) })
        });
    };
}

/// Of one check in one report. Past this, only the first and the last two are shown.
const MAX_FINDINGS: usize = 12;

thread_local! {
    static ENTRIES: RefCell<Option<Vec<String>>> = const { RefCell::new(None) };
}

pub struct Recording {
    compare: fn(String),
}

impl Recording {
    pub fn start(compare: fn(String)) -> Self {
        ENTRIES.set(Some(Vec::new()));
        Self { compare }
    }
}

impl Drop for Recording {
    fn drop(&mut self) {
        let entries = ENTRIES.take().unwrap_or_default();
        if !thread::panicking() {
            (self.compare)(entries.join("\n"));
        }
    }
}

/// Adds a check of a JSON report to this test's snapshot, if it has one. No entry stands twice.
pub fn record(check: &Value) {
    ENTRIES.with_borrow_mut(|entries| {
        let Some(entries) = entries else { return };
        for entry in render(check) {
            if !entries.contains(&entry) {
                entries.push(entry);
            }
        }
    });
}

fn render(check: &Value) -> Vec<String> {
    let id = check["id"].as_str().unwrap();
    let findings = check["findings"].as_array().unwrap();
    let mut entries = Vec::from_iter(findings.iter().map(|finding| render_finding(id, finding)));
    if entries.len() > MAX_FINDINGS {
        let middle = 2..entries.len() - 2;
        let count = format!("{id} has {} more\n", middle.len());
        entries.splice(middle, [count]);
    }
    if let Some(reason) = check["reason"].as_str() {
        entries.push(format!("{id} skip\n  {}\n", normalize(reason)));
    }
    entries
}

fn render_finding(id: &str, finding: &Value) -> String {
    let text = |key: &str| finding[key].as_str().map(normalize);
    let mut entry = format!("{id} {} {}", text("status").unwrap(), text("when").unwrap());
    if let Some(path) = text("path") {
        entry += &format!(" {path}");
    }
    if let Some(line) = finding["line"].as_u64() {
        entry += &format!(":{line}");
    }
    entry += &format!("\n  {}\n", text("message").unwrap());
    if let Some(fix) = text("fix") {
        entry += &format!("  fix: {fix}\n");
    }
    if let Some(waived) = finding.get("waived") {
        entry += &format!("  waived: {waived}\n");
    }
    entry
}

/// Takes out what differs from run to run, and spells out control characters.
fn normalize(text: &str) -> String {
    static TEMPORARY: LazyLock<Regex> = LazyLock::new(|| {
        let prefix = env::temp_dir().join(".tmp");
        Regex::new(&format!(r"{}\w{{6}}", regex_lite::escape(prefix.to_str().unwrap()))).unwrap()
    });
    let mut plain = String::new();
    for character in without_recent_times(&TEMPORARY.replace_all(text, "[tmp]")).chars() {
        if character.is_control() {
            plain.extend(character.escape_default());
        } else {
            plain.push(character);
        }
    }
    plain
}

/// A time within a month of now was made from the clock; a fixed one stays.
fn without_recent_times(text: &str) -> String {
    static TIME: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\d{4}-\d\d-\d\dT[\d:]{8}Z").unwrap());
    let replace = |found: &Captures| {
        let time: Timestamp = found[0].parse().unwrap();
        let is_recent = time.duration_since(Timestamp::now()).as_hours().abs() < 31 * 24;
        if is_recent { "[time]".to_owned() } else { found[0].to_owned() }
    };
    TIME.replace_all(text, replace).into_owned()
}
