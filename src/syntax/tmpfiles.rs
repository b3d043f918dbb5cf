//! The lines of `tmpfiles.d`, as far as they make or remove a path.

use super::{
    numbered,
    unit::{self, LATEST, MAX_LINES, Split},
};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rule {
    /// Such as `d` or `L`, without modifiers.
    pub kind: char,
    /// A pattern in a rule that removes.
    pub path: String,
    pub line: u32,
}

pub fn parse(text: &str) -> Vec<Rule> {
    let rule = |(line, text): (u32, &str)| {
        let kind = text.trim_start().chars().next().filter(char::is_ascii_alphabetic)?;
        let (_, path) = unit::split(text, Split::Command, LATEST).words.into_iter().nth(1)?;
        let path = path.replace("%t", "/run").replace("%T", "/tmp");
        let path = path.strip_prefix("/var").filter(|it| it.starts_with("/run/")).unwrap_or(&path);
        path.starts_with('/').then(|| Rule { kind, path: path.trim_end_matches('/').into(), line })
    };
    numbered(text).take(MAX_LINES).filter_map(rule).collect()
}
