//! A command line, as pflag splits it.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{catalog, go};
use crate::{
    model::Version,
    syntax::{
        Located, Origin,
        secret::{HIDDEN, is_secret_name, scrub, scrub_text},
    },
};

#[derive(Clone, Debug, Default, Serialize)]
pub struct CommandLine {
    pub flags: Vec<Flag>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub strays: Vec<Stray>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Flag {
    /// Without dashes in front, and with `-` for `_`.
    pub name: String,
    /// Hidden where it may be a secret. A boolean is `true` or `false`, an integer is decimal.
    pub value: String,
    pub origin: Origin,
    /// Its type in `data/flags.txt`; empty where no version has the flag.
    #[serde(skip)]
    pub kind: &'static str,
    #[serde(skip)]
    pub form: Form,
}

/// How a flag came by its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// `--name=value`
    Joined,
    /// `--name value`
    Split,
    /// `--name --other`, where the other flag became its value.
    Swallowed,
    /// `--name`, which needs no value.
    Bare,
    /// `--name` as the last word, though it needs a value.
    Starved,
}

/// The first of a run of words that are no flag and no flag's value.
#[derive(Clone, Debug, Serialize)]
pub struct Stray {
    /// Hidden where it may be a secret.
    pub word: String,
    /// The flag before it.
    pub after: Option<String>,
    pub origin: Origin,
}

impl CommandLine {
    /// Reads the words after the program's name.
    pub fn parse(words: &[Located<String>], version: Option<Version>) -> Self {
        let mut line = Self::default();
        let mut words = words.iter().peekable();
        let (mut flags_ended, mut straying) = (false, false);
        while let Some(word) = words.next() {
            if word.value == "--" && !flags_ended {
                flags_ended = true;
                continue;
            }
            let flag = if flags_ended { None } else { split(&word.value) };
            let Some((name, joined)) = flag else {
                if !std::mem::replace(&mut straying, true) {
                    line.stray(word);
                }
                continue;
            };
            straying = false;
            let known = |minor| catalog::FLAGS.look_up(&name, minor).kind();
            let kind = known(version.map(|it| it.minor)).or_else(|| known(None)).unwrap_or("");
            let needs_value = match kind {
                "bool" | "version" => false,
                "" => words.peek().is_some_and(|next| !next.value.starts_with('-')),
                _ => true,
            };
            let (value, form) = match joined {
                Some(value) => (value, Form::Joined),
                None if !needs_value => ("true", Form::Bare),
                None => match words.next().map(|next| next.value.as_str()) {
                    Some(next) if next.starts_with("--") => (next, Form::Swallowed),
                    Some(next) => (next, Form::Split),
                    None => ("", Form::Starved),
                },
            };
            let value = harmless_value(&name, kind, value);
            line.flags.push(Flag { name, value, origin: word.origin.clone(), kind, form });
        }
        line
    }

    fn stray(&mut self, word: &Located<String>) {
        let before = self.flags.last();
        // It may be the second half of a password with a space in it.
        let hide =
            before.is_some_and(|flag| flag.value.contains(HIDDEN) || flag.form == Form::Swallowed);
        self.strays.push(Stray {
            word: if hide { HIDDEN.into() } else { harmless_word(&word.value) },
            after: before.map(|flag| flag.name.clone()),
            origin: word.origin.clone(),
        });
    }

    /// Each time that a flag is given.
    pub fn all(&self, name: &str) -> impl DoubleEndedIterator<Item = &Flag> {
        self.flags.iter().filter(move |flag| flag.name == name)
    }

    /// The last value given for a flag, which may be empty.
    pub fn get(&self, name: &str) -> Option<Located<String>> {
        self.all(name).next_back().map(|flag| flag.located(&flag.value))
    }

    /// The flags' meaning by name: equal for two command lines that the kubelet takes alike.
    pub fn meaning(&self) -> BTreeMap<String, String> {
        let mut parts: BTreeMap<&str, BTreeMap<String, String>> = BTreeMap::new();
        for (position, flag) in self.flags.iter().enumerate() {
            let parts = parts.entry(&flag.name).or_default();
            if let Some(pairs) = flag.pairs() {
                let separator = if flag.kind == "thresholds" { '<' } else { '=' };
                parts.extend(pairs.map(|(k, v)| (k.to_owned(), format!("{k}{separator}{v}"))));
            } else if flag.kind == "strings" && !flag.value.is_empty() {
                parts.insert(format!("{position:09}"), flag.value.clone());
            } else if flag.kind == "taints" {
                *parts = flag.value.split(',').map(|it| (it.into(), it.into())).collect();
            } else if flag.kind != "strings" {
                let seconds =
                    if flag.kind == "duration" { go::duration(&flag.value) } else { None };
                parts
                    .insert(String::new(), seconds.map_or(flag.value.clone(), |s| format!("{s}s")));
            }
        }
        let join = |parts: BTreeMap<_, String>| parts.into_values().collect::<Vec<_>>().join(",");
        parts.into_iter().map(|(name, parts)| (name.to_owned(), join(parts))).collect()
    }
}

impl Flag {
    pub fn located(&self, value: &str) -> Located<String> {
        Located { value: value.into(), origin: self.origin.clone() }
    }

    /// The pairs of a well-formed map. They add to those of the same flag given before.
    pub fn pairs(&self) -> Option<impl Iterator<Item = (&str, &str)>> {
        if !matches!(self.kind, "pairs" | "pair" | "labels" | "thresholds" | "gates") {
            return None;
        }
        let pairs = go::pairs(self.kind, &self.value)?;
        Some(pairs.into_iter().map(|(key, value)| match go::boolean(value) {
            Some(on) if self.kind == "gates" => (key, if on { "true" } else { "false" }),
            _ => (key, value),
        }))
    }
}

/// A flag's name, and the value that is joined to it. `None` for a word that is no flag.
fn split(word: &str) -> Option<(String, Option<&str>)> {
    if let Some(rest) = word.strip_prefix("-v") {
        let value = rest.strip_prefix('=').filter(|value| !value.is_empty()).unwrap_or(rest);
        return Some(("v".into(), Some(value).filter(|value| !value.is_empty())));
    }
    let text = if word == "-h" { "help" } else { word.strip_prefix("--")? };
    let (name, value) = text.split_once('=').map_or((text, None), |(k, v)| (k, Some(v)));
    let is_name = name.starts_with(|c| c != '-') && !name.contains(char::is_whitespace);
    let name = name.split_once(':').map_or(name.into(), |(head, _)| format!("{head}:{HIDDEN}"));
    is_name.then(|| (name.replace('_', "-"), value))
}

/// The value in its usual spelling, with whatever may be a secret hidden.
fn harmless_value(name: &str, kind: &str, value: &str) -> String {
    let usual = match kind {
        "" if go::boolean(value).is_none() && !value.is_empty() => Some(HIDDEN.into()),
        _ if name.ends_with("password") => Some(HIDDEN.into()),
        // The colon keeps a well-formed header well-formed.
        "headers" if go::pairs(kind, value).is_some() => Some(format!("{HIDDEN}:{HIDDEN}")),
        "headers" => Some(HIDDEN.into()),
        _ if value.starts_with("--") => Some(harmless_word(value)),
        "bool" => go::boolean(value).map(|on| on.to_string()),
        "int32" | "int64" | "uint64" => go::integer(value).map(|number| number.to_string()),
        _ => None,
    };
    // Bad quoting can glue further lines of a file, or further flags, to a value.
    if usual.is_none()
        && let Some((head, _)) = value.trim_end().split_once('\n')
    {
        return format!("{}\n{HIDDEN}", harmless_value(name, kind, head));
    }
    // Bad quoting can glue further flags to a value, and a `\` the next line's variable.
    let has_pairs = matches!(kind, "pairs" | "pair" | "labels" | "gates" | "taints" | "vmodule");
    let scrub = if has_pairs { scrub_pairs } else { scrub };
    usual.unwrap_or_else(|| match value.split_once(" --") {
        Some((head, _)) => format!("{} --{HIDDEN}", scrub(head)),
        None => scrub(value),
    })
}

/// A label or a gate may be named after a token. None has a blank in it.
fn scrub_pairs(list: &str) -> String {
    let pair = |pair: &str| {
        let (key, value) = pair.split_once('=').unwrap_or(("", pair));
        let value = match value.trim().split_once(char::is_whitespace) {
            Some((word, _)) => format!("{} {HIDDEN}", scrub_text(word)),
            None => scrub_text(value).into(),
        };
        if pair.contains('=') { format!("{key}={value}") } else { value }
    };
    Vec::from_iter(list.split(',').map(pair)).join(",")
}

/// A word out of place, shown as far as its shape says that it is no secret.
fn harmless_word(word: &str) -> String {
    let first = word.split(char::is_whitespace).next().unwrap_or_default();
    let (name, value) = first.split_once('=').unwrap_or((first, ""));
    let bare_name = name.trim_start_matches(|c: char| !c.is_alphanumeric());
    let is_flag = catalog::FLAGS.knows(bare_name);
    let has_value = !value.trim_matches('=').is_empty();
    // A variable may hold a secret under any name.
    let is_variable = has_value
        && !value.starts_with('-')
        && name.len() > 1
        && name.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_');
    let is_pair = has_value && !is_variable && !name.starts_with('-');
    let is_plain = first.starts_with('/')
        || go::ip(first).is_some()
        || go::boolean(first).is_some()
        || first.len() <= 5;
    let mut shown = if is_flag && !is_secret_name(name) || is_pair || is_plain {
        scrub(first)
    } else if is_flag || is_variable || name.starts_with('-') && name.len() < first.len() {
        format!("{name}={HIDDEN}")
    } else {
        return HIDDEN.into();
    };
    if first.len() < word.len() {
        shown += &format!(" {HIDDEN}");
    }
    shown
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> CommandLine {
        let word =
            |word: &str| Located { value: word.replace('~', " "), origin: Origin::file("f") };
        CommandLine::parse(&text.split(' ').map(word).collect::<Vec<_>>(), "1.34".parse().ok())
    }

    #[test]
    fn spelling_and_order_do_not_change_the_meaning() {
        for (one, other) in [
            ("--max-pods=8 -v2", "--v 2 --max_pods 010"),
            ("--fail-swap-on", "--fail-swap-on=false --fail-swap-on=1"),
            ("--node-labels=a=1,b=2", "--node-labels=b=0 --node-labels=b=2,a=1,"),
            ("--cluster-dns=a,b", "--cluster-dns=a --cluster-dns b"),
            ("--sync-frequency=1m", "--sync-frequency=60s"),
            ("--feature-gates=A=t", "--feature-gates=A=true"),
        ] {
            assert_eq!(parse(one).meaning(), parse(other).meaning());
        }
        assert_ne!(parse("--cluster-dns=a,b").meaning(), parse("--cluster-dns=b,a").meaning());
    }

    #[test]
    fn finds_stray_words() {
        for (text, word) in [
            ("--fail-swap-on false", "false"),
            ("--node-labels=a=b, zone=east", "zone=east"),
            ("--v=2 # a comment", "#"),
            ("-max-pods=5", "-max-pods=5"),
            ("-- --v=2", "--v=2"),
            ("--v=2 ", ""),
        ] {
            let words: Vec<_> = parse(text).strays.into_iter().map(|stray| stray.word).collect();
            assert_eq!(words, [word]);
        }
        assert!(parse("--max-pods 5 --novelty 1 --").strays.is_empty());
    }

    #[test]
    fn keeps_no_secret() {
        for text in [
            "--token=canary",
            "--token canary",
            "--token:canary",
            "--token~canary",
            "-token=canary",
            "token=canary",
            "CANARY123",
            "canary",
            "Y2FuYXJ5canary==",
            "--storage-driver-password=my canary",
            "--manifest-url-header=Authorization: Bearer canary",
            "--manifest-url-header=X-Id:canary",
            "--manifest-url=https://user:canary@host/?sig=canary",
            "--manifest-url=user:canary@host/?sig=canary",
            "--hostname-override=node1TOKEN=canary",
            "--v=password=canary",
            "--v=2 LICENSE=canary",
            "--v=2 https_proxy=user:canary@proxy",
            "--max-pods --join=canary",
            "--v=2~--join~canary",
            "--node-labels=a=b\nTOKEN=canary",
        ] {
            assert!(!format!("{:?}", parse(text)).to_lowercase().contains("canary"), "{text}");
        }
    }
}
