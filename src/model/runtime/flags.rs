//! A runtime's command line, as Go's `flag` and `pflag` read it.

use crate::syntax::{Located, Origin};

pub struct Flag {
    /// Without its dashes.
    pub name: String,
    pub value: Option<String>,
    pub origin: Origin,
}

#[derive(Default)]
pub struct Flags {
    pub all: Vec<Flag>,
    /// The first word that is neither a flag nor a flag's value. `flag` reads no further.
    pub operand: Option<Located<String>>,
}

impl Flags {
    /// `takes` says whether a flag of that name takes the word after it as its value.
    pub fn parse(arguments: &[Located<String>], takes: impl Fn(&str, &str) -> bool) -> Self {
        let mut flags = Self::default();
        let mut words = arguments.iter().peekable();
        while let Some(word) = words.next() {
            let dashless = word.value.strip_prefix("--").or_else(|| word.value.strip_prefix('-'));
            let Some(flag) = dashless.filter(|flag| !flag.is_empty()) else {
                flags.operand = Some(word.clone());
                break;
            };
            let (name, value) = match flag.split_once('=') {
                Some((name, value)) => (name, Some(value.to_owned())),
                None => {
                    let next = words.next_if(|next| takes(flag, &next.value));
                    (flag, next.map(|next| next.value.clone()))
                }
            };
            flags.all.push(Flag { name: name.to_owned(), value, origin: word.origin.clone() });
        }
        flags
    }

    /// For a program whose flags are too many to list, and which takes no operand.
    pub fn parse_any(arguments: &[Located<String>]) -> Self {
        Self::parse(arguments, |_, next| !next.starts_with('-'))
    }

    /// Each value given to a flag that goes by these names.
    pub fn values(&self, names: &[&str]) -> Vec<Located<String>> {
        let named = self.all.iter().filter(|flag| names.contains(&flag.name.as_str()));
        let located =
            |flag: &Flag| Some(Located { value: flag.value.clone()?, origin: flag.origin.clone() });
        named.filter_map(located).collect()
    }

    /// The last value, unless it is empty.
    pub fn text(&self, names: &[&str]) -> Option<Located<String>> {
        self.values(names).pop().filter(|text| !text.value.is_empty())
    }
}
