//! What a file means, whatever its format: a flat set of settings, without comments, layout or an
//! order that does not matter. Drift compares these, and `[[expect]]` rules look keys up in them.

mod arguments;
mod certificate;
mod exposure;
mod guess;
mod ini;
mod shape;
mod tables;
mod tree;
mod unit;

pub use exposure::plain_name;
pub use guess::guess;

use crate::syntax::{Format, SyntaxError};

/// In one file. A `hosts` file has about one for each line.
pub const MAX_SETTINGS: usize = 150_000;
/// Of all the keys of a file together, each of which repeats the names above it.
const MAX_KEY_BYTES: usize = 8 << 20;

/// Not `Serialize`: any part of it may be a secret until `exposure` says otherwise.
#[derive(Clone, Debug)]
pub struct Setting {
    /// From the outside in: a section, a key in it, perhaps a `--flag` in its value.
    pub key: Vec<String>,
    pub value: Value,
    pub line: u32,
    /// The key stands without a value, as a secret pasted on a line of its own would.
    bare: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Value {
    Text(String),
    /// A YAML or TOML string that would be a number or a boolean without its quotes.
    Quoted(String),
    List(Vec<Value>),
    /// A command line, or a part of one.
    Words(Vec<String>),
}

impl Setting {
    pub fn new<T: AsRef<str>>(key: impl IntoIterator<Item = T>, value: Value) -> Self {
        let key = key.into_iter().map(|part| part.as_ref().to_owned()).collect();
        // Base64 ends in `=`, and so looks like an assignment.
        let bare = matches!(&value, Value::Text(text) if text.bytes().all(|byte| byte == b'='));
        Self { key, value, line: 1, bare }
    }
}

impl Value {
    pub fn list<T: Into<String>>(items: impl IntoIterator<Item = T>) -> Self {
        Self::List(items.into_iter().map(|item| Self::Text(item.into())).collect())
    }

    /// One value as itself, and several as a list.
    pub fn one_or_list(mut values: Vec<Self>) -> Self {
        if values.len() == 1 { values.remove(0) } else { Self::List(values) }
    }

    pub fn items(&self) -> Vec<&str> {
        match self {
            Self::Text(text) | Self::Quoted(text) => vec![text],
            Self::List(items) => items.iter().flat_map(Self::items).collect(),
            Self::Words(words) => words.iter().map(String::as_str).collect(),
        }
    }

    /// As text that differs whenever the value does, and never starts with `#`.
    pub fn render(&self) -> String {
        let plain = |text: &String, ambiguous: bool| {
            let quote = ambiguous || text.starts_with(['[', '"', '#']);
            if quote { format!("{text:?}") } else { text.clone() }
        };
        match self {
            Self::Text(text) => plain(text, false),
            Self::Quoted(text) => plain(text, true),
            Self::Words(words) => {
                let word = |word: &String| plain(word, word.is_empty() || word.contains(' '));
                Vec::from_iter(words.iter().map(word)).join(" ")
            }
            Self::List(items) => {
                let item = |item: &Self| match item {
                    Self::Text(text) => plain(text, text.is_empty() || text.contains(", ")),
                    other => other.render(),
                };
                format!("[{}]", Vec::from_iter(items.iter().map(item)).join(", "))
            }
        }
    }
}

/// A key's parts as one name: `Service.ExecStart --config`.
pub fn join<T: AsRef<str>>(parts: impl IntoIterator<Item = T>) -> String {
    let mut name = String::new();
    for part in parts {
        if !name.is_empty() {
            name.push(if part.as_ref().starts_with("--") { ' ' } else { '.' });
        }
        name += part.as_ref();
    }
    name
}

/// Takes settings one at a time, so that a huge file is never held twice.
struct Sink<'a> {
    take: &'a mut dyn FnMut(Setting),
    count: usize,
    key_bytes: usize,
}

type Parsed = Result<(), SyntaxError>;

impl Sink<'_> {
    fn put<T: AsRef<str>>(&mut self, key: &[T], value: Value, line: u32) -> Parsed {
        self.push(Setting { line, ..Setting::new(key, value) })
    }

    fn push(&mut self, setting: Setting) -> Parsed {
        let copies = 1 + arguments::of(&setting).map_or(0, |words| words.len());
        self.count += copies;
        self.key_bytes += copies * setting.key.iter().map(String::len).sum::<usize>();
        if self.count > MAX_SETTINGS || self.key_bytes > MAX_KEY_BYTES {
            return Err(SyntaxError::limit(setting.line, "too many keys, or too long ones"));
        }
        (self.take)(setting);
        Ok(())
    }
}

/// Gives each setting with its whole value, in no particular order. An opaque file has none.
pub fn read(format: Format, path: &str, bytes: &[u8], take: &mut dyn FnMut(Setting)) -> Parsed {
    let sink = &mut Sink { take, count: 0, key_bytes: 0 };
    let text = || String::from_utf8_lossy(bytes);
    match format {
        Format::Yaml => tree::yaml(path, bytes, sink),
        Format::Toml => tree::toml(bytes, sink),
        Format::Gcfg => ini::gcfg(bytes, sink),
        Format::Keyfile => ini::keyfile(&text(), sink),
        Format::Ini => ini::loose(&text(), sink),
        Format::EnvFile => ini::environment(bytes, sink),
        Format::Shell => ini::shell(&text(), sink),
        Format::Unit => unit::read(bytes, sink),
        Format::Hosts => tables::hosts(&text(), sink),
        Format::ResolvConf => tables::resolv_conf(&text(), sink),
        Format::Hostname => tables::hostname(&text(), sink),
        Format::Fstab => tables::fstab(&text(), sink),
        Format::Nsswitch => tables::nsswitch(&text(), sink),
        Format::Certificate => certificate::read(path, bytes, sink),
        Format::Opaque => Ok(()),
    }
}
