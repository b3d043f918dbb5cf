//! The INI dialect of Go's gcfg, in which the OpenStack provider reads `cloud.conf`.

use std::{iter::Peekable, str::Chars};

use super::SyntaxError;

/// Sections and entries together.
pub const MAX_ITEMS: usize = 50_000;

/// Not `Serialize`: it holds secrets, so it cannot become a fact by accident.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Section {
    /// In lower case.
    pub name: String,
    /// From `[name "subsection"]`; its case matters.
    pub subsection: Option<String>,
    pub line: u32,
    /// In the file's order. Of a repeated key, a scalar keeps the last value and a list all.
    pub entries: Vec<Entry>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    /// In lower case.
    pub key: String,
    /// `None` for a key that stands alone, which means true.
    pub value: Option<String>,
    pub line: u32,
    /// A `#` or `;` in the middle of a word ended the value, and was likely meant as a part.
    pub cut: bool,
}

impl Entry {
    pub fn as_bool(&self) -> Option<bool> {
        match self.value.as_deref().unwrap_or("true").to_ascii_lowercase().as_str() {
            "true" | "yes" | "on" | "1" => Some(true),
            "false" | "no" | "off" | "0" => Some(false),
            _ => None,
        }
    }
}

/// The sections in the file's order; a name may come more than once.
pub fn parse(bytes: &[u8]) -> Result<Vec<Section>, SyntaxError> {
    let line_at = |offset| bytes[..offset].split(|byte| *byte == b'\n').count() as u32;
    let text = str::from_utf8(bytes)
        .map_err(|error| SyntaxError::new(line_at(error.valid_up_to()), "the text is not UTF-8"))?;
    if let Some(offset) = text.find('\0') {
        return Err(SyntaxError::new(line_at(offset), "a NUL byte"));
    }
    let mut scanner = Scanner { rest: text.chars().peekable(), line: 1 };
    scanner.sections()
}

struct Scanner<'a> {
    rest: Peekable<Chars<'a>>,
    line: u32,
}

impl Scanner<'_> {
    fn error<T>(&self, cause: &str) -> Result<T, SyntaxError> {
        Err(SyntaxError::new(self.line, cause))
    }

    /// The next character that is no blank, left in place.
    fn peek(&mut self) -> Option<char> {
        while self.rest.next_if(|c| is_blank(*c)).is_some() {}
        self.rest.peek().copied()
    }

    fn take(&mut self, wanted: char) -> bool {
        self.peek() == Some(wanted) && self.rest.next().is_some()
    }

    fn at_line_end(&mut self) -> bool {
        matches!(self.peek(), None | Some('\n' | '#' | ';'))
    }

    fn name(&mut self) -> Option<String> {
        self.peek().filter(|c| c.is_alphabetic())?;
        let letters =
            std::iter::from_fn(|| self.rest.next_if(|c| c.is_alphanumeric() || *c == '-'));
        Some(letters.flat_map(char::to_lowercase).collect())
    }

    fn sections(&mut self) -> Result<Vec<Section>, SyntaxError> {
        let (mut sections, mut items) = (Vec::new(), 0);
        while let Some(first) = self.peek() {
            if self.at_line_end() {
                self.rest.find(|c| *c == '\n');
                self.line += 1;
                continue;
            }
            items += 1;
            if items > MAX_ITEMS {
                return Err(SyntaxError::limit(self.line, format!("more than {MAX_ITEMS} keys")));
            }
            if first == '\u{feff}' {
                return self.error("a byte order mark (BOM), which the provider does not skip");
            } else if self.take('[') {
                sections.push(self.header()?);
            } else if let Some(section) = sections.last_mut() {
                section.entries.push(self.entry()?);
            } else {
                return self.error("expected a section header such as [Global] before any key");
            }
        }
        Ok(sections)
    }

    fn header(&mut self) -> Result<Section, SyntaxError> {
        let Some(name) = self.name() else { return self.error("expected a section name") };
        let subsection = if self.take('"') { Some(self.quoted(false)?) } else { None };
        if subsection.as_deref() == Some("") {
            return self.error("the subsection's name is empty");
        } else if !self.take(']') {
            return self.error("expected `]`; a name holds only letters, digits and `-`");
        } else if !self.at_line_end() {
            return self.error("text follows the section header");
        }
        Ok(Section { name, subsection, line: self.line, entries: Vec::new() })
    }

    fn entry(&mut self) -> Result<Entry, SyntaxError> {
        let line = self.line;
        let Some(key) = self.name() else {
            return self.error("expected a key, which starts with a letter, or a section header");
        };
        if self.at_line_end() {
            Ok(Entry { key, value: None, line, cut: false })
        } else if self.take('=') {
            let (value, cut) = self.value()?;
            Ok(Entry { key, value: Some(value), line, cut })
        } else if self.take('_') {
            self.error("an underscore in a key, which holds only letters, digits and `-`")
        } else {
            self.error("expected `=` after the key, which holds only letters, digits and `-`")
        }
    }

    fn value(&mut self) -> Result<(String, bool), SyntaxError> {
        let (mut value, mut kept, mut in_word) = (String::new(), 0, false);
        self.peek();
        while let Some(c) = self.rest.next_if(|c| !matches!(c, '\n' | '#' | ';')) {
            match c {
                '"' => value += &self.quoted(true)?,
                '\\' => {
                    self.rest.next_if_eq(&'\r');
                    // Later releases of gcfg also take `\"` here; the kubelet's does not.
                    if self.rest.next() != Some('\n') {
                        return self.error("outside double quotes, `\\` may only end a line");
                    }
                    self.line += 1;
                }
                '\r' => {}
                _ => value.push(c),
            }
            in_word = !is_blank(c) && c != '"';
            if !is_blank(c) {
                kept = value.len();
            }
        }
        value.truncate(kept);
        Ok((value, in_word && matches!(self.rest.peek(), Some('#' | ';'))))
    }

    /// What follows an opening quote. Only a value knows `\n` and `\t`.
    fn quoted(&mut self, in_value: bool) -> Result<String, SyntaxError> {
        let mut text = String::new();
        loop {
            match self.rest.next() {
                None | Some('\n') => return self.error("a double quote is not closed"),
                Some('"') => return Ok(text),
                Some('\r') => {}
                Some('\\') => text.push(match self.rest.next() {
                    Some(c @ ('\\' | '"')) => c,
                    Some('n') if in_value => '\n',
                    Some('t') if in_value => '\t',
                    _ => return self.error("an unknown escape; write a backslash as `\\\\`"),
                }),
                Some(c) => text.push(c),
            }
        }
    }
}

fn is_blank(c: char) -> bool {
    matches!(c, ' ' | '\t' | '\r')
}

#[cfg(test)]
mod tests {
    use super::*;

    fn entry(line: &str) -> Entry {
        parse(format!("[Global]\n{line}").as_bytes()).unwrap().remove(0).entries.remove(0)
    }

    #[test]
    fn values_follow_gcfg() {
        for (line, value, cut) in [
            ("k =  a b \r\n", "a b", false),
            ("k = a#b", "a", true),
            ("k = a ; note", "a", false),
            ("k = \" a#b \"", " a#b ", false),
            ("k = 'a;b'", "'a", true),
            (r#"k = "\\\"\n\t"x"#, "\\\"\n\tx", false),
            ("k = \"a\"# note", "a", false),
            ("k = a\\\r\n b", "a b", false),
            ("k =", "", false),
        ] {
            let entry = entry(line);
            assert_eq!((entry.value.as_deref(), entry.cut), (Some(value), cut), "{line}");
        }
        assert_eq!(entry("Use-Octavia ; on").as_bool(), Some(true));
        assert_eq!(entry("k = Off").as_bool(), Some(false));
        assert_eq!(entry("k = maybe").as_bool(), None);
    }

    #[test]
    fn keeps_order_and_lines() {
        let sections = parse(b"; note\n\n[ Class \"Ext\" ] # x\nA = 1\\\n2\nB\n[global]").unwrap();
        let class = &sections[0];
        assert_eq!((&*class.name, class.subsection.as_deref()), ("class", Some("Ext")));
        let keys = Vec::from_iter(class.entries.iter().map(|entry| (&*entry.key, entry.line)));
        assert_eq!((keys, sections[1].line), (vec![("a", 4), ("b", 6)], 7));
    }

    #[test]
    fn errors_give_the_line_and_quote_nothing() {
        for (text, line, says) in [
            (&b"k = canary"[..], 1, "section header"),
            (b"\xef\xbb\xbf[Global]", 1, "BOM"),
            (b"[a]\ncanary_x = 1", 2, "underscore"),
            (b"[a]\ncanary: 1", 2, "`=`"),
            (b"[a]\nk = \"canary\nb = 1", 2, "not closed"),
            (b"[a]\nk = canary\\\"", 2, "outside"),
            (b"[a]\nk = \"\\canary\"", 2, "escape"),
            (b"[a]\n# canary\xff", 2, "UTF-8"),
            (b"[a] canary", 1, "follows"),
            (b"[a \"\"]", 1, "empty"),
        ] {
            let error = parse(text).unwrap_err();
            assert!(error.line == line && error.cause.contains(says), "{error}");
            assert!(!error.cause.contains("canary"));
        }
        assert!(parse("[a]\n".repeat(MAX_ITEMS + 1).as_bytes()).unwrap_err().over_limit);
    }
}
