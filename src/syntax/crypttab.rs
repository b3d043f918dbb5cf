//! `/etc/crypttab`, as systemd's `cryptsetup-generator.c` reads it.

use super::numbered;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pub name: String,
    pub device: String,
    /// `None` for `none` and `-` too.
    pub key: Option<String>,
    pub options: Vec<String>,
    pub line: u32,
}

impl Entry {
    /// The last value of an option; empty for a bare word.
    pub fn option(&self, name: &str) -> Option<&str> {
        self.options.iter().rev().find_map(|option| {
            let (key, value) = option.split_once('=').unwrap_or((option, ""));
            (key == name).then_some(value)
        })
    }
}

pub fn parse(text: &str) -> Vec<Entry> {
    let entry = |(line, text): (u32, &str)| {
        let mut fields = text.split_ascii_whitespace();
        let name = fields.next().filter(|field| !field.starts_with('#'))?.to_owned();
        let device = fields.next()?.to_owned();
        let key = fields.next().filter(|key| !["none", "-"].contains(key)).map(str::to_owned);
        let options = fields.next().unwrap_or_default().split_terminator(',');
        Some(Entry { name, device, key, options: options.map(str::to_owned).collect(), line })
    };
    numbered(text).filter_map(entry).collect()
}
