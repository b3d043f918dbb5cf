//! `sysctl.d`, as systemd's `sysctl.c` reads it.

use super::{SyntaxError, numbered};

const MAX_LINES: usize = 20_000;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Line {
    /// The path under `/proc/sys`, or a pattern for such paths.
    pub key: String,
    /// `None` for `-key`, which only keeps patterns away from that key. It may be a secret.
    pub value: Option<String>,
    pub number: u32,
}

pub fn parse(text: &str) -> Result<Vec<Line>, SyntaxError> {
    let line = |(number, line): (u32, &str)| {
        let line = Some(line.trim_ascii()).filter(|line| !line.starts_with(['#', ';']))?;
        let (key, value) = match line.split_once('=') {
            Some((key, value)) => (key.strip_prefix('-').unwrap_or(key), Some(value.trim_ascii())),
            None => (line.strip_prefix('-')?, None),
        };
        Some(Line { key: path_of(key.trim_ascii()), value: value.map(str::to_owned), number })
    };
    let lines = Vec::from_iter(numbered(text).filter_map(line).take(MAX_LINES + 1));
    match lines.get(MAX_LINES) {
        Some(line) => Err(SyntaxError::limit(line.number, "too many settings")),
        None => Ok(lines),
    }
}

/// Where the first separator is a dot, dots and slashes change places.
pub fn path_of(key: &str) -> String {
    let is_dotted = key.chars().find(|c| matches!(c, '.' | '/')) == Some('.');
    let path = if is_dotted { swapped(key) } else { key.to_owned() };
    Vec::from_iter(path.split('/').filter(|part| !part.is_empty())).join("/")
}

/// A path under `/proc/sys` as `sysctl` names it, and the other way round.
pub fn swapped(key: &str) -> String {
    let swap = |c| match c {
        '.' => '/',
        '/' => '.',
        other => other,
    };
    key.chars().map(swap).collect()
}

/// As the kernel's `proc_get_long`: the first word counts, so a comment after a space does no harm.
pub fn number(value: &str) -> Option<i64> {
    let word = value.split_ascii_whitespace().next()?;
    let digits = word.strip_prefix('-').unwrap_or(word);
    let size = match digits.strip_prefix("0x") {
        _ if !digits.starts_with(|c: char| c.is_ascii_digit()) => return None,
        Some(hex) => u64::from_str_radix(hex, 16),
        None if digits.starts_with('0') => u64::from_str_radix(digits, 8),
        None => digits.parse(),
    };
    let size = i64::try_from(size.ok()?).unwrap_or(i64::MAX);
    Some(if word.starts_with('-') { -size } else { size })
}
