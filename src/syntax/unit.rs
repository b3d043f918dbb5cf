//! systemd's unit files and drop-ins.

use super::SyntaxError;

/// Stands for the systemd release where it is not known, or does not matter.
pub const LATEST: u32 = u32::MAX;

/// What may stand before the program of a command. `|` has the user's shell run it.
pub fn command_prefixes(systemd: u32) -> &'static [char] {
    if systemd >= 258 { &['-', '@', ':', '+', '!', '|'] } else { &['-', '@', ':', '+', '!'] }
}
/// Of a unit or an environment file.
pub const MAX_LINES: usize = 50_000;

/// Refuses a file of more than `MAX_LINES`.
pub fn within_limit(bytes: &[u8]) -> Result<(), SyntaxError> {
    let count = |end| bytes.iter().filter(|&&byte| byte == end).count();
    if count(b'\n').max(count(b'\r')).max(count(0)) > MAX_LINES {
        return Err(SyntaxError::limit(1, format!("it has more than {MAX_LINES} lines")));
    }
    Ok(())
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Unit {
    /// In the file's order, repeats included.
    pub entries: Vec<Entry>,
    /// Lines that systemd passes over with a warning.
    pub ignored: Vec<SyntaxError>,
    /// Where systemd stops reading: a unit then fails to load, and a drop-in loses its rest.
    pub error: Option<SyntaxError>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pub section: String,
    pub key: String,
    /// With continued lines joined, and its quotes and escapes as written.
    pub value: String,
    pub line: u32,
    pub folds: Folds,
}

/// For a value that spans lines: the offset at which each further line starts, and its number.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Folds(pub Vec<(usize, u32)>);

impl Folds {
    /// The line of a byte of the value, unless that is the first line.
    pub fn line_at(&self, offset: usize) -> Option<u32> {
        self.0[..self.0.partition_point(|fold| fold.0 <= offset)].last().map(|fold| fold.1)
    }
}

/// What systemd takes for white space.
pub fn is_blank(c: char) -> bool {
    matches!(c, ' ' | '\t' | '\n' | '\r')
}

/// systemd's `parse_boolean`.
pub fn boolean(text: &str) -> Option<bool> {
    match &*text.to_ascii_lowercase() {
        "1" | "yes" | "y" | "true" | "t" | "on" => Some(true),
        "0" | "no" | "n" | "false" | "f" | "off" => Some(false),
        _ => None,
    }
}

/// Reads a file as that release of systemd does.
pub fn parse(bytes: &[u8], systemd: u32) -> Unit {
    let mut reader = Reader::default();
    reader.unit.error = reader.read(bytes, systemd).err();
    reader.unit
}

#[derive(Default)]
struct Reader {
    unit: Unit,
    section: Option<String>,
    /// The line being joined, and where its parts start.
    joined: Vec<u8>,
    parts: Vec<(usize, u32)>,
}

impl Reader {
    fn read(&mut self, bytes: &[u8], systemd: u32) -> Result<(), SyntaxError> {
        within_limit(bytes)?;
        let lines = bytes.split(|&b| b == b'\n').map(|l| l.strip_suffix(b"\r").unwrap_or(l));
        for (number, line) in (1..).zip(lines) {
            for line in line.split(|&b| b == b'\r' || b == 0) {
                let start = if systemd > 240 { line.trim_ascii_start() } else { line };
                if systemd >= 240 && matches!(start.first(), Some(b'#' | b';')) {
                    continue;
                }
                self.parts.push((self.joined.len(), number));
                self.joined.extend(line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line));
                if line.iter().rev().take_while(|&&b| b == b'\\').count() % 2 == 1 {
                    self.joined.pop();
                    self.joined.push(b' ');
                } else {
                    self.finish_line()?;
                }
            }
        }
        self.finish_line()
    }

    fn finish_line(&mut self) -> Result<(), SyntaxError> {
        let (bytes, parts) = (std::mem::take(&mut self.joined), std::mem::take(&mut self.parts));
        let Some(&(_, line)) = parts.first() else { return Ok(()) };
        if matches!(bytes.trim_ascii_start().first(), None | Some(b'#' | b';')) {
            return Ok(());
        }
        let whole =
            str::from_utf8(&bytes).map_err(|_| SyntaxError::new(line, "it is not UTF-8"))?;
        let whole = whole.trim_end_matches(is_blank);
        let text = whole.trim_start_matches(is_blank);
        if let Some(header) = text.strip_prefix('[') {
            let unclosed = || SyntaxError::new(line, "a section header must end in `]`");
            self.section = Some(header.strip_suffix(']').ok_or_else(unclosed)?.to_owned());
            return Ok(());
        }
        let cause = match (&self.section, text.split_once('=')) {
            (None, _) => "it stands before any section header, such as [Service]",
            (_, None) => "it has no `=`; the line before may lack its final `\\`",
            (Some(section), Some((key, value))) => {
                let value = value.trim_start_matches(is_blank);
                let start = whole.len() - value.len();
                let folds = parts[1..].iter().map(|&(at, line)| (at.saturating_sub(start), line));
                self.unit.entries.push(Entry {
                    section: section.clone(),
                    key: key.trim_end_matches(is_blank).to_owned(),
                    value: value.to_owned(),
                    line,
                    folds: Folds(folds.collect()),
                });
                return Ok(());
            }
        };
        self.unit.ignored.push(SyntaxError::new(line, cause));
        Ok(())
    }
}

/// systemd's three ways to split a value into words.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Split {
    /// `ExecStart=`: C escapes apply, and an unknown one stays as it is.
    Command,
    /// `Environment=`: C escapes apply, and an unknown one is an error.
    Assignments,
    /// The value of a `$VARIABLE`: a backslash protects the next character, and nothing is wrong.
    Variable,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Words {
    /// Each with the offset at which it starts.
    pub words: Vec<(usize, String)>,
    /// Why the rest could not be split.
    pub error: Option<&'static str>,
}

pub fn split(text: &str, how: Split, systemd: u32) -> Words {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<(usize, String)>, None);
    let mut rest = text;
    while let Some(c) = rest.chars().next() {
        let (at, first) = (text.len() - rest.len(), word.is_none());
        rest = &rest[c.len_utf8()..];
        if quote.is_none() && is_blank(c) {
            words.extend(word.take());
            continue;
        }
        let (_, out) = word.get_or_insert((at, String::new()));
        let opens = first || how != Split::Assignments || systemd >= 233;
        match c {
            '\\' if how == Split::Variable => {
                let mut chars = rest.chars();
                out.extend(chars.next());
                rest = chars.as_str();
            }
            '\\' => match unescape(rest) {
                Some((c, length)) => {
                    out.push(c);
                    rest = &rest[length..];
                }
                None if how == Split::Command => {
                    let mut chars = rest.chars();
                    out.extend([c].into_iter().chain(chars.next()));
                    rest = chars.as_str();
                }
                None => return Words { words, error: Some("a backslash starts no known escape") },
            },
            _ if quote == Some(c) => quote = None,
            '"' | '\'' if quote.is_none() && opens => quote = Some(c),
            _ => out.push(c),
        }
    }
    if quote.is_some() && how != Split::Variable {
        return Words { words, error: Some("a quote is never closed") };
    }
    words.extend(word);
    Words { words, error: None }
}

/// The character that the text after a backslash stands for, and the length of that text.
fn unescape(text: &str) -> Option<(char, usize)> {
    let number = |from: usize, to: usize, radix| {
        let digits = text.get(from..to).filter(|digits| !digits.starts_with('+'))?;
        let code = u32::from_str_radix(digits, radix).ok().filter(|&code| code != 0)?;
        Some((char::from_u32(code)?, to))
    };
    match text.chars().next()? {
        'x' => number(1, 3, 16),
        'u' => number(1, 5, 16),
        'U' => number(1, 9, 16),
        '0'..='3' => number(0, 3, 8),
        'a' => Some(('\x07', 1)),
        'b' => Some(('\x08', 1)),
        'f' => Some(('\x0c', 1)),
        'n' => Some(('\n', 1)),
        'r' => Some(('\r', 1)),
        't' => Some(('\t', 1)),
        'v' => Some(('\x0b', 1)),
        's' => Some((' ', 1)),
        c @ ('\\' | '"' | '\'') => Some((c, 1)),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn values(text: &str, systemd: u32) -> Vec<String> {
        parse(text.as_bytes(), systemd).entries.into_iter().map(|entry| entry.value).collect()
    }

    fn words(text: &str, how: Split) -> Vec<String> {
        split(text, how, LATEST).words.into_iter().map(|word| word.1).collect()
    }

    #[test]
    fn joins_lines_and_remembers_them() {
        let unit = parse("\u{feff}[Service]\r\n A = x \\\r\n # no\r\n y\r\n".as_bytes(), LATEST);
        let [entry] = &unit.entries[..] else { panic!("{unit:?}") };
        assert_eq!((&*entry.section, &*entry.key, &*entry.value), ("Service", "A", "x   y"));
        assert_eq!(
            (entry.line, entry.folds.line_at(0), entry.folds.line_at(4)),
            (2, None, Some(4))
        );
    }

    #[test]
    fn old_releases_continue_comments() {
        let text = "[S]\n# note \\\nA=1\nB=x \\\n#y\n";
        assert_eq!(values(text, LATEST), ["1", "x"]);
        assert_eq!(values(text, 219), ["x  #y"]);
    }

    #[test]
    fn tells_ignored_lines_from_fatal_ones() {
        let unit = parse(b"A=1\n[S]\n--flag\n# \xff\nB=2\n[T\nC=3\n", LATEST);
        assert_eq!(unit.ignored.iter().map(|e| e.line).collect::<Vec<_>>(), [1, 3]);
        assert_eq!((unit.entries.len(), unit.error.unwrap().line), (1, 6));
    }

    #[test]
    fn splits_three_ways() {
        assert_eq!(words(r#"a="b c"d '' \x41\q"#, Split::Command), ["a=b cd", "", "A\\q"]);
        assert_eq!(words(r#"A=1 B=\q C=3"#, Split::Assignments), ["A=1"]);
        assert_eq!(words(r#"a\ b \n "c d"#, Split::Variable), ["a b", "n", "c d"]);
        assert!(split("'open", Split::Command, LATEST).error.is_some());
        assert_eq!(split("A=\"x y\"", Split::Assignments, 219).words.len(), 2);
    }
}
