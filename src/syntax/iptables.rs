//! The input of `iptables-restore`, as its `iptables-restore.c` and `xshared.c` read it.

use super::{SyntaxError, numbered};

const MAX_LINES: usize = 50_000;

/// What one `COMMIT` puts in force.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Table {
    pub name: String,
    pub lines: Vec<(u32, Line)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Line {
    /// The policy of a chain that is not built in is `-`.
    Chain { name: String, policy: String },
    /// The arguments of one `iptables` command.
    Command(Vec<String>),
}

/// The tables that are committed, and the error that ends the reading before the rest.
pub fn parse(text: &str) -> (Vec<Table>, Option<SyntaxError>) {
    let mut tables = Vec::new();
    let error = read(text, &mut tables).err();
    (tables, error)
}

fn read(text: &str, tables: &mut Vec<Table>) -> Result<(), SyntaxError> {
    let mut open: Option<(u32, Table)> = None;
    for (line, text) in numbered(text).filter(|(_, it)| !it.is_empty() && !it.starts_with('#')) {
        let refuse = |cause| Err(SyntaxError::new(line, cause));
        if line as usize > MAX_LINES {
            return Err(SyntaxError::limit(line, "it has too many lines"));
        } else if text.ends_with('\r') && !text.starts_with(':') {
            return refuse("it ends in a carriage return (CRLF)");
        }
        let mut words = words(text);
        match (&mut open, text.as_bytes()[0]) {
            (None, b'*') => {
                let name = text[1..].trim_ascii().to_owned();
                if !["filter", "nat", "mangle", "raw", "security"].contains(&&*name) {
                    return refuse("there is no such table");
                }
                open = Some((line, Table { name, lines: Vec::new() }));
            }
            (None, _) => return refuse("it stands outside a table"),
            (Some(_), _) if text == "COMMIT" => tables.extend(open.take().map(|(_, table)| table)),
            (Some((_, table)), b':') => {
                let [name, policy, ..] = &words[..] else {
                    return refuse("the chain has no policy");
                };
                let chain = Line::Chain { name: name[1..].into(), policy: policy.clone() };
                table.lines.push((line, chain));
            }
            (Some((_, table)), first) => {
                if first == b'[' {
                    words.remove(0);
                }
                table.lines.push((line, Line::Command(words)));
            }
        }
    }
    open.map_or(Ok(()), |(line, _)| Err(SyntaxError::new(line, "the table has no COMMIT")))
}

/// Only double quotes group, and a backslash escapes only inside them.
fn words(text: &str) -> Vec<String> {
    let (mut words, mut word, mut quoted) = (Vec::new(), None::<String>, false);
    let mut chars = text.chars();
    while let Some(c) = chars.next() {
        match c {
            '"' => {
                quoted = !quoted;
                word.get_or_insert_default();
            }
            '\\' if quoted => word.get_or_insert_default().extend(chars.next()),
            ' ' | '\t' if !quoted => words.extend(word.take()),
            c => word.get_or_insert_default().push(c),
        }
    }
    words.extend(word);
    words
}
