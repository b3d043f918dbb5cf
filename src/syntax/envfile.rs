//! The files that systemd's `EnvironmentFile=` names. They look like shell, and are not.

use super::{
    SyntaxError,
    unit::{Folds, within_limit},
};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct EnvFile {
    /// In the file's order; of two with one key, the last counts.
    pub entries: Vec<Entry>,
    /// Assignments that systemd drops because the key is no variable name, such as `export A`.
    pub dropped: Vec<Entry>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pub key: String,
    pub value: String,
    pub line: u32,
    pub folds: Folds,
    /// A quote is never closed, so the value runs to the end of the file.
    pub unclosed: bool,
}

pub fn is_variable_name(name: &str) -> bool {
    name.starts_with(|c: char| !c.is_ascii_digit())
        && name.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_')
}

/// Reads a file as that release of systemd does. After an error it uses none of the file.
pub fn parse(bytes: &[u8], systemd: u32) -> Result<EnvFile, SyntaxError> {
    if bytes.contains(&0) {
        return Err(SyntaxError::new(1, "it holds NUL bytes, as a file saved as UTF-16 does"));
    }
    within_limit(bytes)?;
    let (mut input, mut file) = (Input { bytes, line: 1, systemd }, EnvFile::default());
    while let Some(first) = input.next() {
        match first {
            b' ' | b'\t' | b'\n' | b'\r' => {}
            b'#' | b';' => input.skip_comment(),
            _ => match input.assignment(first)? {
                Some(entry) if is_variable_name(&entry.key) => file.entries.push(entry),
                other => file.dropped.extend(other),
            },
        }
    }
    Ok(file)
}

struct Input<'a> {
    bytes: &'a [u8],
    /// Of the next byte.
    line: u32,
    systemd: u32,
}

impl Input<'_> {
    fn next(&mut self) -> Option<u8> {
        let byte = *self.bytes.split_off_first()?;
        self.line += u32::from(byte == b'\n');
        Some(byte)
    }

    fn next_in_line(&mut self) -> Option<u8> {
        self.next().filter(|byte| !matches!(byte, b'\n' | b'\r'))
    }

    fn skip_comment(&mut self) {
        while let Some(byte) = self.next_in_line() {
            if byte == b'\\' && self.systemd < 254 {
                self.next();
            }
        }
    }

    /// `None` for a line with no `=`.
    fn assignment(&mut self, first: u8) -> Result<Option<Entry>, SyntaxError> {
        let (line, mut key) = (self.line, vec![first]);
        loop {
            match self.next_in_line() {
                None => return Ok(None),
                Some(b'=') => break,
                Some(byte) => key.push(byte),
            }
        }
        let mut value = Value { bytes: Vec::new(), folds: Vec::new(), line };
        let unclosed = self.value(&mut value);
        let text =
            |bytes| String::from_utf8(bytes).map_err(|_| SyntaxError::new(line, "it is not UTF-8"));
        let (key, folds) = (text(key.trim_ascii_end().to_vec())?, Folds(value.folds));
        Ok(Some(Entry { key, value: text(value.bytes)?, line, folds, unclosed }))
    }

    /// Returns whether a quote was left open.
    fn value(&mut self, value: &mut Value) -> bool {
        // Quotes count, and blanks do not, until the first bare character.
        let (mut bare, mut kept) = (false, 0);
        while let Some(byte) = self.next_in_line() {
            match byte {
                b' ' | b'\t' => {
                    if bare {
                        value.push(byte, self.line);
                    }
                    continue;
                }
                b'"' | b'\'' if !bare => {
                    if !self.quoted(byte, value) {
                        return true;
                    }
                }
                _ => {
                    bare = true;
                    if let Some(byte) = if byte == b'\\' { self.next_in_line() } else { Some(byte) }
                    {
                        value.push(byte, self.line);
                    }
                }
            }
            kept = value.bytes.len();
        }
        value.bytes.truncate(kept);
        false
    }

    /// Returns whether the quote was closed.
    fn quoted(&mut self, quote: u8, value: &mut Value) -> bool {
        let old = self.systemd <= 240;
        let escapable: &[u8] = if self.systemd >= 247 { b"\"\\$`" } else { b"\"" };
        while let Some(byte) = self.next() {
            match byte {
                _ if byte == quote => return true,
                b'\\' if old || quote == b'"' => match self.next() {
                    None | Some(b'\n') => {}
                    Some(next) => {
                        if !old && !escapable.contains(&next) {
                            value.push(byte, self.line);
                        }
                        value.push(next, self.line);
                    }
                },
                _ => value.push(byte, self.line),
            }
        }
        false
    }
}

struct Value {
    bytes: Vec<u8>,
    folds: Vec<(usize, u32)>,
    line: u32,
}

impl Value {
    fn push(&mut self, byte: u8, line: u32) {
        if line != self.line {
            self.folds.push((self.bytes.len(), line));
            self.line = line;
        }
        self.bytes.push(byte);
    }
}

#[cfg(test)]
mod tests {
    use super::{super::unit::LATEST, *};

    fn read(text: &str, systemd: u32) -> Vec<String> {
        let entries = parse(text.as_bytes(), systemd).unwrap().entries;
        entries.iter().map(|entry| format!("{}={}", entry.key, entry.value)).collect()
    }

    #[test]
    fn is_not_a_shell() {
        for (text, expected) in [
            (" A = 1 # x \r\n", "A=1 # x"),
            ("A=\"a\" 'b' c \"d\"", "A=abc \"d\""),
            ("no equals\nA=$B\\x", "A=$Bx"),
            ("A=\"\\$ \\q \\\"\"", "A=$ \\q \""),
            ("A=x \\\n y", "A=x  y"),
            ("A=x \\\r\n y\r\n", "A=x "),
        ] {
            assert_eq!(read(text, LATEST), [expected], "{text}");
        }
    }

    #[test]
    fn follows_the_release() {
        assert_eq!(read("# a \\\nA=1\nB='\\x'", 254), ["A=1", "B=\\x"]);
        assert_eq!(read("# a \\\nA=1\nB='\\x'", 219), ["B=x"]);
    }

    #[test]
    fn keeps_what_systemd_drops_apart() {
        let file = parse("\u{feff}A=1\nexport B=2\nC=\"x\ny".as_bytes(), LATEST).unwrap();
        assert_eq!(file.dropped.iter().map(|entry| entry.line).collect::<Vec<_>>(), [1, 2]);
        assert!(file.entries[0].unclosed);
        assert_eq!(file.entries[0].folds.line_at(2), Some(4));
        assert_eq!(parse(b"# \xff\nA=\xff", LATEST).unwrap_err().line, 2);
    }
}
