//! The entries of the Boot Loader Specification, and systemd-boot's `loader.conf`.

use super::numbered;

/// Lines of a key and a value. Not `Serialize`: `options` may hold a secret.
#[derive(Clone, Debug, Default)]
pub struct Fields(Vec<(u32, String, String)>);

pub fn parse(text: &str) -> Fields {
    let field = |(line, text): (u32, &str)| {
        let (key, value) = text.trim_ascii().split_once([' ', '\t'])?;
        (!key.starts_with('#')).then(|| (line, key.to_owned(), value.trim_ascii().to_owned()))
    };
    Fields(numbered(text).filter_map(field).collect())
}

impl Fields {
    /// Each value of a key, with its line.
    pub fn all<'a>(&'a self, key: &'a str) -> impl Iterator<Item = (u32, &'a str)> {
        self.0.iter().filter(move |it| it.1 == key).map(|(line, _, value)| (*line, &**value))
    }

    pub fn last<'a>(&'a self, key: &'a str) -> Option<(u32, &'a str)> {
        self.all(key).last()
    }

    /// Empty where it is not set.
    pub fn text<'a>(&'a self, key: &'a str) -> &'a str {
        self.last(key).map_or("", |(_, value)| value)
    }
}
