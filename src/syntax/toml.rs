//! TOML, as the same tree that YAML gives.

use toml::{
    Spanned,
    de::{DeTable, DeValue},
};
use toml_parser::{Source, lexer::TokenKind};

use super::{
    SyntaxError,
    yaml::{Entry, MAX_DEPTH, MAX_NODES, Node, Value},
};

/// Always a map. A date or a time is a string. A byte order mark is passed over, which not every
/// Go library does.
pub fn parse(bytes: &[u8]) -> Result<Node, SyntaxError> {
    let lines = Lines::of(bytes);
    let text = str::from_utf8(bytes).map_err(|error| {
        SyntaxError::new(lines.at(error.valid_up_to()), "the text is not UTF-8")
    })?;
    if let Some(offset) = too_deep_at(text) {
        return Err(too_deep(lines.at(offset)));
    }
    let table = DeTable::parse(text).map_err(|error| {
        let line = lines.at(error.span().map_or(0, |span| span.start));
        // The error's own `Display` quotes the line; its message does not.
        match error.message() {
            message if message.contains("recursion") => too_deep(line),
            message => SyntaxError::new(line, message),
        }
    })?;
    let value = Reader { lines, nodes: 0 }.table(table.get_ref(), 1)?;
    Ok(Node { line: 1, value })
}

/// The crate limits dotted keys and brackets, but not the two together, and a tree of thousands of
/// levels overflows the stack when it is dropped.
fn too_deep_at(text: &str) -> Option<usize> {
    let (mut depth, mut open) = (0, Vec::new());
    for token in Source::new(text).lex() {
        match token.kind() {
            TokenKind::Dot => depth += 1,
            TokenKind::LeftCurlyBracket | TokenKind::LeftSquareBracket => {
                depth += 1;
                if depth > MAX_DEPTH {
                    return Some(token.span().start());
                }
                open.push(depth);
            }
            TokenKind::RightCurlyBracket | TokenKind::RightSquareBracket => drop(open.pop()),
            TokenKind::Comma => depth = open.last().copied().unwrap_or(0),
            TokenKind::Newline if open.is_empty() => depth = 0,
            _ => {}
        }
    }
    None
}

fn too_deep(line: u32) -> SyntaxError {
    SyntaxError::limit(line, format!("nested deeper than {MAX_DEPTH} levels"))
}

/// The offset of each line break but a final one.
struct Lines(Vec<usize>);

impl Lines {
    fn of(bytes: &[u8]) -> Self {
        let bytes = bytes.strip_suffix(b"\n").unwrap_or(bytes);
        Self((0..bytes.len()).filter(|at| bytes[*at] == b'\n').collect())
    }

    fn at(&self, offset: usize) -> u32 {
        self.0.partition_point(|end| *end < offset) as u32 + 1
    }
}

struct Reader {
    lines: Lines,
    nodes: usize,
}

impl Reader {
    fn table(&mut self, table: &DeTable, depth: usize) -> Result<Value, SyntaxError> {
        let mut pairs = Vec::from_iter(table);
        pairs.sort_by_key(|(key, _)| key.span().start);
        let entries = pairs.into_iter().map(|(key, value)| {
            let line = self.lines.at(key.span().start);
            Ok(Entry { key: key.get_ref().to_string(), line, node: self.node(value, depth)? })
        });
        entries.collect::<Result<_, _>>().map(Value::Map)
    }

    fn node(&mut self, value: &Spanned<DeValue>, depth: usize) -> Result<Node, SyntaxError> {
        let line = self.lines.at(value.span().start);
        self.nodes += 1;
        if depth > MAX_DEPTH {
            return Err(too_deep(line));
        }
        if self.nodes > MAX_NODES {
            return Err(SyntaxError::limit(line, format!("more than {MAX_NODES} values")));
        }
        let bad_number = || SyntaxError::new(line, "a number is malformed or out of range");
        let value = match value.get_ref() {
            DeValue::String(text) => Value::String(text.to_string()),
            DeValue::Boolean(switch) => Value::Bool(*switch),
            DeValue::Datetime(time) => Value::String(time.to_string()),
            DeValue::Integer(number) => {
                let number = i64::from_str_radix(number.as_str(), number.radix());
                Value::Int(number.map_err(|_| bad_number())?.into())
            }
            DeValue::Float(number) => {
                Value::Float(number.as_str().parse().map_err(|_| bad_number())?)
            }
            DeValue::Array(items) => {
                let items = items.iter().map(|item| self.node(item, depth + 1));
                Value::List(items.collect::<Result<_, _>>()?)
            }
            DeValue::Table(table) => self.table(table, depth + 1)?,
        };
        Ok(Node { line, value })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CONFIG: &str = "version = 2\nimports = [\n  'a', # first\n  \"b\",\n]\n\n\
        [plugins.'io.cri'.runc]\nSystemdCgroup = true\n[[mirror]]\nurl = 'x'\n[[mirror]]\nurl = 'y'\n";

    #[test]
    fn every_node_knows_its_line() {
        let tree = parse(CONFIG.as_bytes()).unwrap();
        let keys = Vec::from_iter(tree.entries().iter().map(|entry| (&*entry.key, entry.line)));
        assert_eq!(keys, [("version", 1), ("imports", 2), ("plugins", 7), ("mirror", 9)]);
        let lines = |key| Vec::from_iter(tree.get(key).unwrap().items().iter().map(|it| it.line));
        assert_eq!((lines("imports"), lines("mirror")), (vec![3, 4], vec![9, 11]));
        let switch = tree.at(&["plugins", "io.cri", "runc", "SystemdCgroup"]).unwrap();
        assert_eq!(switch, &Node { line: 8, value: Value::Bool(true) });
    }

    #[test]
    fn reads_a_file_that_was_saved_on_windows() {
        let saved = format!("\u{feff}{}", CONFIG.replace('\n', "\r\n"));
        assert_eq!(parse(saved.as_bytes()), Ok(parse(CONFIG.as_bytes()).unwrap()));
    }

    #[test]
    fn scalars_keep_their_types() {
        let value = |text| parse(format!("k = {text}").as_bytes()).unwrap().entries()[0].clone();
        for (text, wanted) in [
            ("0o644", Value::Int(420)),
            ("-1_000", Value::Int(-1000)),
            ("1e3", Value::Float(1000.0)),
            ("-inf", Value::Float(f64::NEG_INFINITY)),
            ("'true'", Value::String("true".into())),
            ("1979-05-27", Value::String("1979-05-27".into())),
        ] {
            assert_eq!(value(text).node.value, wanted);
        }
        assert_eq!(parse(b"# nothing").unwrap().value, Value::Map(Vec::new()));
    }

    #[test]
    fn errors_give_the_line_and_quote_nothing() {
        for text in [
            &b"a = 1\nb = canary\n"[..],
            b"canary = 1\ncanary = 2\n",
            b"[canary]\n[canary]\n",
            b"canary = 1\ncanary.b = 2\n",
            b"a = 1\nb = 'canary\xff'\n",
            b"a = 1\nb = ['canary',\n",
            b"a = 1\ncanary = 99999999999999999999\n",
        ] {
            let error = parse(text).unwrap_err();
            assert_eq!(error.line, 2, "{error}");
            assert!(!error.cause.contains("canary") && !error.over_limit, "{error}");
        }
    }

    #[test]
    fn refuses_bombs() {
        let dotted = |parts: usize| "a.".repeat(parts) + "a";
        for text in [
            format!("a = {}", "[".repeat(100_000)),
            format!("{} = 1", dotted(MAX_DEPTH)),
            format!("[{}]", dotted(1000)),
            format!("{}a = 1{}", format!("{} = {{", dotted(78)).repeat(79), "}".repeat(79)),
            format!("a = [{}]", "1,".repeat(MAX_NODES)),
        ] {
            assert!(parse(text.as_bytes()).unwrap_err().over_limit);
        }
    }
}
