//! `/etc/network/interfaces`, as `interfaces(5)` describes it.

use super::{SyntaxError, numbered, unit};

/// Its words may hold a secret, such as `wpa-psk`'s.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Line {
    pub number: u32,
    pub keyword: String,
    pub words: Vec<String>,
}

/// Only a whole line is a comment.
pub fn parse(text: &str) -> Result<Vec<Line>, SyntaxError> {
    unit::within_limit(text.as_bytes())?;
    let (mut lines, mut joined, mut first) = (Vec::new(), String::new(), 0);
    for (number, line) in numbered(text).chain([(0, "")]) {
        let line = line.trim_end();
        if joined.is_empty() {
            if line.trim_start().starts_with('#') {
                continue;
            }
            first = number;
        }
        joined += line.strip_suffix('\\').unwrap_or(line);
        if !line.ends_with('\\') {
            let mut words = joined.split_ascii_whitespace().map(str::to_owned);
            if let Some(keyword) = words.next() {
                lines.push(Line { number: first, keyword, words: words.collect() });
            }
            joined.clear();
        }
    }
    Ok(lines)
}
