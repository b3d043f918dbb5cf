//! YAML and JSON as Go programs read them: libyaml's grammar, which go-yaml is a port of, with
//! YAML 1.1 scalars (`yes` is true, `0644` is octal), merge keys, and the last duplicate winning.

use std::{
    collections::HashMap,
    panic::{AssertUnwindSafe, PanicHookInfo, catch_unwind},
};

use libyaml_safer::{Event, EventData, Parser, ScalarStyle};

use super::SyntaxError;

pub const MAX_DEPTH: usize = 64;
/// Counted after aliases are expanded.
pub const MAX_NODES: usize = 200_000;
/// An alias counts as one more node for each this many bytes of text that it copies.
const BYTES_PER_NODE: usize = 64;

/// Not `Serialize`: a tree may hold secrets, so it cannot become a fact by accident.
#[derive(Clone, Debug, PartialEq)]
pub struct Node {
    pub line: u32,
    pub value: Value,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Null,
    Bool(bool),
    Int(i128),
    Float(f64),
    String(String),
    List(Vec<Node>),
    /// In the file's order, duplicates included.
    Map(Vec<Entry>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    pub key: String,
    /// The key's line.
    pub line: u32,
    pub node: Node,
}

impl Node {
    /// The entry in force for a key.
    pub fn entry(&self, key: &str) -> Option<&Entry> {
        self.entries().iter().rfind(|entry| entry.key == key)
    }

    pub fn get(&self, key: &str) -> Option<&Node> {
        self.entry(key).map(|entry| &entry.node)
    }

    /// The node at a path of keys.
    pub fn at(&self, path: &[&str]) -> Option<&Node> {
        path.iter().try_fold(self, |node, key| node.get(key))
    }

    /// Empty unless this is a map.
    pub fn entries(&self) -> &[Entry] {
        match &self.value {
            Value::Map(entries) => entries,
            _ => &[],
        }
    }

    /// Empty unless this is a list.
    pub fn items(&self) -> &[Node] {
        match &self.value {
            Value::List(items) => items,
            _ => &[],
        }
    }

    pub fn as_str(&self) -> Option<&str> {
        match &self.value {
            Value::String(text) => Some(text),
            _ => None,
        }
    }

    pub fn as_bool(&self) -> Option<bool> {
        match self.value {
            Value::Bool(value) => Some(value),
            _ => None,
        }
    }

    /// A string, number or boolean as text.
    pub fn scalar(&self) -> Option<String> {
        match &self.value {
            Value::Bool(value) => Some(value.to_string()),
            Value::Int(value) => Some(value.to_string()),
            Value::Float(value) => Some(value.to_string()),
            Value::String(text) => Some(text.clone()),
            Value::Null | Value::List(_) | Value::Map(_) => None,
        }
    }

    /// The type, for a message: "a string".
    pub fn kind(&self) -> &'static str {
        match self.value {
            Value::Null => "empty",
            Value::Bool(_) => "a boolean",
            Value::Int(_) | Value::Float(_) => "a number",
            Value::String(_) => "a string",
            Value::List(_) => "a list",
            Value::Map(_) => "a map",
        }
    }
}

/// The first document, which is all that Go's `Unmarshal` reads. An empty file is `Null`.
pub fn parse(bytes: &[u8]) -> Result<Node, SyntaxError> {
    Ok(Reader::new(&normalize(bytes)).document()?.unwrap_or(Node { line: 1, value: Value::Null }))
}

/// Every document of a stream.
pub fn parse_all(bytes: &[u8]) -> Result<Vec<Node>, SyntaxError> {
    let bytes = normalize(bytes);
    let mut reader = Reader::new(&bytes);
    std::iter::from_fn(|| reader.document().transpose()).collect()
}

/// Go takes UTF-16, and a block scalar that ends the text without a line break. libyaml-safer 0.3
/// garbles the one and panics at the other.
fn normalize(bytes: &[u8]) -> Vec<u8> {
    let utf16 = |rest: &[u8], unit: fn([u8; 2]) -> u16| {
        let units = Vec::from_iter(rest.as_chunks().0.iter().copied().map(unit));
        String::from_utf16_lossy(&units).into_bytes()
    };
    let mut text = match bytes {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        _ => bytes.to_vec(),
    };
    text.extend((!text.ends_with(b"\n")).then_some(b'\n'));
    text
}

/// libyaml-safer 0.3 panics at a tag with a comma after it, as in `[!a, b]`. We catch that and make
/// it a syntax error, so a panic hook should let it pass.
pub fn is_caught(panic: &PanicHookInfo) -> bool {
    panic.payload_as_str() == Some("TODO: What is expected here?")
}

struct Anchor {
    node: Node,
    cost: usize,
    height: usize,
}

struct Reader<'a> {
    bytes: &'a [u8],
    parser: Parser<&'a [u8]>,
    anchors: HashMap<String, Anchor>,
    spent: usize,
    /// Where the last event ended.
    line: u32,
    /// The deepest level reached inside the node being read.
    deepest: usize,
}

impl<'a> Reader<'a> {
    fn new(bytes: &'a [u8]) -> Self {
        let mut parser = Parser::new();
        parser.set_input(bytes);
        Self { bytes, parser, anchors: HashMap::new(), spent: 0, line: 1, deepest: 0 }
    }

    fn event(&mut self) -> Result<Event, SyntaxError> {
        let parsed = catch_unwind(AssertUnwindSafe(|| self.parser.parse())).map_err(|_| {
            SyntaxError::new(
                self.line,
                "an unquoted value starts with `!`, which YAML reads as a tag",
            )
        })?;
        parsed.inspect(|event| self.line = event.end_mark.line as u32 + 1).map_err(|error| {
            let Some(mark) = error.problem_mark() else {
                let last = self.bytes.trim_ascii_end().split(|byte| *byte == b'\n').count();
                return SyntaxError::new(last as u32, "the text is cut short or is not UTF-8");
            };
            // Errors about encoding carry a byte offset and no line.
            let line = if error.kind() == libyaml_safer::ErrorKind::Reader {
                let before = self.bytes.iter().take(mark.index as usize);
                before.filter(|byte| **byte == b'\n').count() as u64
            } else {
                mark.line
            };
            let cause = match (error.context(), error.context_mark()) {
                (Some(context), Some(start)) if !context.is_empty() => {
                    format!("{} {context} from line {}", error.problem(), start.line + 1)
                }
                _ => error.problem().to_owned(),
            };
            SyntaxError::new(line as u32 + 1, cause)
        })
    }

    fn document(&mut self) -> Result<Option<Node>, SyntaxError> {
        let mut root = None;
        loop {
            let event = self.event()?;
            match event.data {
                EventData::StreamStart { .. } | EventData::DocumentStart { .. } => {}
                EventData::DocumentEnd { .. } | EventData::StreamEnd => return Ok(root),
                _ => root = Some(self.node(event, 0)?),
            }
        }
    }

    fn spend(&mut self, cost: usize, depth: usize, line: u32) -> Result<(), SyntaxError> {
        self.spent += cost;
        self.deepest = self.deepest.max(depth);
        if depth > MAX_DEPTH {
            return Err(SyntaxError::limit(line, format!("nested deeper than {MAX_DEPTH} levels")));
        }
        if self.spent > MAX_NODES {
            return Err(SyntaxError::limit(line, format!("more than {MAX_NODES} values")));
        }
        Ok(())
    }

    fn node(&mut self, event: Event, depth: usize) -> Result<Node, SyntaxError> {
        let line = event.start_mark.line as u32 + 1;
        let spent_before = self.spent;
        let deepest_outside = std::mem::take(&mut self.deepest);
        self.spend(1, depth, line)?;
        let (anchor, value) = match event.data {
            EventData::Alias { anchor } => (None, self.alias(&anchor, depth, line)?),
            EventData::Scalar { anchor, tag, value, style, .. } => {
                self.spend(value.len() / BYTES_PER_NODE, depth, line)?;
                let typed = match tag.as_deref() {
                    None => style == ScalarStyle::Plain,
                    Some(tag) => ["int", "float", "bool", "null"]
                        .iter()
                        .any(|kind| tag.strip_prefix("tag:yaml.org,2002:") == Some(kind)),
                };
                (anchor, if typed { resolve(value) } else { Value::String(value) })
            }
            EventData::SequenceStart { anchor, .. } => (anchor, self.list(depth + 1)?),
            EventData::MappingStart { anchor, .. } => (anchor, self.map(depth + 1)?),
            _ => return Err(SyntaxError::new(line, "expected a value")),
        };
        let node = Node { line, value };
        if let Some(name) = anchor {
            let (cost, height) = (self.spent - spent_before, self.deepest - depth);
            self.spend(cost, depth, line)?;
            self.anchors.insert(name, Anchor { node: node.clone(), cost, height });
        }
        self.deepest = self.deepest.max(deepest_outside);
        Ok(node)
    }

    fn alias(&mut self, name: &str, depth: usize, line: u32) -> Result<Value, SyntaxError> {
        let Some(&Anchor { cost, height, .. }) = self.anchors.get(name) else {
            let cause = "an unquoted value starts with `*`, which YAML reads as an unknown alias";
            return Err(SyntaxError::new(line, cause));
        };
        self.spend(cost, depth + height, line)?;
        Ok(self.anchors[name].node.value.clone())
    }

    fn list(&mut self, depth: usize) -> Result<Value, SyntaxError> {
        let mut items = Vec::new();
        loop {
            let event = self.event()?;
            if event.data == EventData::SequenceEnd {
                return Ok(Value::List(items));
            }
            items.push(self.node(event, depth)?);
        }
    }

    fn map(&mut self, depth: usize) -> Result<Value, SyntaxError> {
        let mut entries = Vec::new();
        loop {
            let event = self.event()?;
            let merges = match &event.data {
                EventData::MappingEnd => return Ok(Value::Map(entries)),
                EventData::Scalar { value, style: ScalarStyle::Plain, .. } => value == "<<",
                _ => false,
            };
            let key = self.node(event, depth)?;
            let event = self.event()?;
            let node = self.node(event, depth)?;
            if merges {
                merge(&mut entries, node)?;
                continue;
            }
            let Some(text) = key.scalar() else {
                return Err(SyntaxError::new(key.line, format!("a key is {}", key.kind())));
            };
            entries.push(Entry { key: text, line: key.line, node });
        }
    }
}

/// `<<: MAP` or `<<: [MAP, …]`, where an earlier map beats a later one.
fn merge(entries: &mut Vec<Entry>, source: Node) -> Result<(), SyntaxError> {
    let maps = match source.value {
        Value::List(maps) => maps,
        _ => vec![source],
    };
    for map in maps.into_iter().rev() {
        let Value::Map(merged) = map.value else {
            return Err(SyntaxError::new(map.line, "`<<` needs a map or a list of maps"));
        };
        entries.extend(merged);
    }
    Ok(())
}

/// The type that go-yaml gives an unquoted scalar.
fn resolve(text: String) -> Value {
    match text.as_str() {
        "" | "~" | "null" | "Null" | "NULL" => Value::Null,
        "y" | "Y" | "yes" | "Yes" | "YES" | "true" | "True" | "TRUE" | "on" | "On" | "ON" => {
            Value::Bool(true)
        }
        "n" | "N" | "no" | "No" | "NO" | "false" | "False" | "FALSE" | "off" | "Off" | "OFF" => {
            Value::Bool(false)
        }
        ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF" => Value::Float(f64::INFINITY),
        "-.inf" | "-.Inf" | "-.INF" => Value::Float(f64::NEG_INFINITY),
        ".nan" | ".NaN" | ".NAN" => Value::Float(f64::NAN),
        _ => number(&text).unwrap_or(Value::String(text)),
    }
}

fn number(text: &str) -> Option<Value> {
    if !text.starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c)) {
        return None;
    }
    let plain = text.replace('_', "").to_ascii_lowercase();
    let unsigned = plain.strip_prefix(['+', '-']).unwrap_or(&plain);
    let (radix, digits) = [("0x", 16), ("0o", 8), ("0b", 2), ("0", 8)]
        .into_iter()
        .find_map(|(prefix, radix)| Some((radix, unsigned.strip_prefix(prefix)?)))
        .filter(|(_, digits)| !digits.is_empty())
        .unwrap_or((10, unsigned));
    if !digits.starts_with('+')
        && let Ok(size) = u64::from_str_radix(digits, radix)
    {
        let size = i128::from(size);
        return Some(Value::Int(if plain.starts_with('-') { -size } else { size }));
    }
    plain.parse().ok().filter(|value: &f64| value.is_finite()).map(Value::Float)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn value(text: &str) -> Value {
        parse(format!("k: {text}").as_bytes()).unwrap().get("k").unwrap().value.clone()
    }

    #[test]
    fn a_block_scalar_may_end_the_file_without_a_line_break() {
        let file = parse(b"a: |-\n  text").unwrap();
        assert_eq!(file.get("a").unwrap().as_str(), Some("text"));
    }

    #[test]
    fn scalars_follow_yaml_1_1() {
        assert_eq!(value("yes"), Value::Bool(true));
        assert_eq!(value("0644"), Value::Int(420));
        assert_eq!(value("-0x10"), Value::Int(-16));
        assert_eq!(value("0"), Value::Int(0));
        assert_eq!(value("1_000"), Value::Int(1000));
        assert_eq!(value("1e3"), Value::Float(1000.0));
        assert_eq!(value("~"), Value::Null);
        for text in ["10.96.0.10", "-inf", "5m", "+"] {
            assert_eq!(value(text), Value::String(text.into()));
        }
        assert_eq!(value("\"true\""), Value::String("true".into()));
        assert_eq!(value("!!str 1"), Value::String("1".into()));
    }

    #[test]
    fn reads_json_as_people_save_it() {
        let tree = parse("\u{feff}{\r\n\t\"a\": 1,\r\n\t\"a\": [2],\r\n}\r\n".as_bytes()).unwrap();
        let entry = tree.entry("a").unwrap();
        assert_eq!((entry.line, entry.node.kind()), (3, "a list"));
    }

    #[test]
    fn merges_and_aliases() {
        let tree = parse(b"a: &a {p: 1, q: 1}\nb:\n  <<: *a\n  q: 2\n").unwrap();
        assert_eq!(tree.at(&["b", "p"]).unwrap().value, Value::Int(1));
        assert_eq!(tree.at(&["b", "q"]).unwrap().value, Value::Int(2));
    }

    #[test]
    fn errors_give_the_line_and_quote_nothing() {
        for text in [&b"a: 1\nb: *canary\n"[..], b"a: 1\nb: canary: x\n", b"a: 1\nb: canary\xff\n"]
        {
            let error = parse(text).unwrap_err();
            assert_eq!(error.line, 2, "{error}");
            assert!(!error.cause.contains("canary") && !error.over_limit);
        }
    }

    #[test]
    fn a_tag_before_a_comma_is_an_error_and_no_panic() {
        assert_eq!(parse(b"a: 1\nb: [!canary, c]").unwrap_err().line, 2);
    }

    #[test]
    fn reads_utf_16() {
        for unit in [u16::to_le_bytes, u16::to_be_bytes] {
            let bytes = Vec::from_iter("\u{feff}a: é\nb: |\n  c".encode_utf16().flat_map(unit));
            assert_eq!(parse(&bytes), parse("a: é\nb: |\n  c\n".as_bytes()));
        }
        assert!(parse(b"\xfe\xff\0[\xde\x67\x7f").is_err());
    }

    #[test]
    fn the_last_line_needs_no_newline() {
        for text in ["a: |-\n  b", "a: >-\n  b", "a: b # c", "a: 'b'"] {
            assert_eq!(parse(text.as_bytes()).unwrap().get("a").unwrap().as_str(), Some("b"));
        }
    }

    #[test]
    fn refuses_bombs() {
        assert!(parse("[".repeat(100_000).as_bytes()).unwrap_err().over_limit);
        let mut wide = "a0: &a0 x\n".to_owned();
        let mut deep = wide.clone();
        for n in 1..100 {
            wide += &format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9));
            deep += &format!("a{n}: &a{n} [*a{}]\n", n - 1);
        }
        assert!(parse(wide.as_bytes()).unwrap_err().cause.contains("values"));
        assert!(parse(deep.as_bytes()).unwrap_err().cause.contains("deeper"));
    }

    #[test]
    fn only_parse_all_reads_later_documents() {
        assert_eq!(parse(b"1\n---\n2\n").unwrap().value, Value::Int(1));
        assert_eq!(parse_all(b"1\n---\n2\n").unwrap().len(), 2);
        assert_eq!(parse(b"# nothing\n").unwrap().value, Value::Null);
    }
}
