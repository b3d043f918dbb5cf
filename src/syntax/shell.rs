//! Files of shell assignments that no shell runs: `ifcfg-*` as NetworkManager reads it, and
//! `os-release`. A line that is no assignment is passed over.

use super::numbered;

/// Not `Serialize`: a value may be a secret.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry<'a> {
    pub line: u32,
    pub key: &'a str,
    /// All that follows the `=`.
    pub raw: &'a str,
    /// `None` where only a shell could tell: an expansion, a second word, an open quote. To
    /// NetworkManager the variable is then unset.
    pub value: Option<String>,
}

/// In the file's order; the last entry for a key wins.
pub fn parse(text: &str) -> Vec<Entry<'_>> {
    let entries = numbered(text).filter_map(|(line, text)| {
        let (key, raw) = text.trim_ascii_start().split_once('=')?;
        let is_name = key.starts_with(|c: char| !c.is_ascii_digit())
            && key.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        is_name.then(|| Entry { line, key, raw, value: unquote(raw) })
    });
    entries.collect()
}

/// The value in force and its line, unless it is unset or empty.
pub fn get<'a>(entries: &'a [Entry], key: &str) -> Option<(u32, &'a str)> {
    let entry = entries.iter().rfind(|entry| entry.key == key)?;
    Some((entry.line, entry.value.as_deref().filter(|value| !value.is_empty())?))
}

fn unquote(raw: &str) -> Option<String> {
    let (mut value, mut chars, mut quote) = (String::new(), raw.chars(), None);
    while let Some(c) = chars.next() {
        match (quote, c) {
            (Some('\'' | '$'), '\'') | (Some('"'), '"') => quote = None,
            (Some('$'), '\\') => value.push(match chars.next()? {
                'n' => '\n',
                'r' => '\r',
                't' => '\t',
                other => other,
            }),
            (Some('\'' | '$'), c) => value.push(c),
            (None, '$') if chars.as_str().starts_with('\'') => quote = chars.next().map(|_| '$'),
            (_, '$' | '`') | (None, '|' | '&' | '(' | ')' | '<' | '>') => return None,
            (_, '\\') => {
                let escaped = chars.next()?;
                if quote.is_some() && !"$`\"\\".contains(escaped) {
                    value.push('\\');
                }
                value.push(escaped);
            }
            (None, '\'' | '"') => quote = Some(c),
            (None, c) if c == ';' || c.is_ascii_whitespace() => {
                let rest = chars.as_str().trim_ascii_start();
                let rest = rest.strip_prefix(';').unwrap_or(rest).trim_ascii_start();
                return (rest.is_empty() || rest.starts_with('#')).then_some(value);
            }
            (_, c) => value.push(c),
        }
    }
    quote.is_none().then_some(value)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unquotes_one_word() {
        for raw in ["\"a b\"", "'a b' # c", "a\\ b\r", "a' '\"b\";", "$'a b'"] {
            assert_eq!(unquote(raw).unwrap(), "a b", "{raw:?}");
        }
        assert_eq!(unquote("\"a\\$\\b\"#c").unwrap(), "a$\\b#c");
        for raw in ["a b", "\"a", "$A", "\"`a`\"", "a|b"] {
            assert_eq!(unquote(raw), None, "{raw:?}");
        }
    }

    #[test]
    fn the_last_assignment_wins() {
        let entries = parse("# A=0\nA=1\n  A=2\nA = 3\nB=1\nB=\n=4\n");
        assert_eq!(entries.len(), 4);
        assert_eq!((get(&entries, "A"), get(&entries, "B")), (Some((3, "2")), None));
    }
}
