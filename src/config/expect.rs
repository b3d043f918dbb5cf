//! `[[expect]]`: an operator's own rule. No error quotes a rule's value, which may be a secret.

use anyhow::{Result, anyhow, bail};
use regex_lite::{Regex, RegexBuilder};
use serde::Deserialize;
use toml::Value;

use crate::facts::When;

/// The facts that a rule may name. One that ends in a dot takes a name after it.
pub const FACTS: [&str; 12] = [
    "platform",
    "node.name",
    "host.name",
    "host.static_name",
    "host.addresses",
    "dns.search",
    "dns.nameservers",
    "kubelet.version",
    "kubelet.flag.",
    "kubelet.config.",
    "kubelet.label.",
    "kubelet.gate.",
];

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "Written")]
pub struct Rule {
    pub name: String,
    pub subject: Subject,
    pub test: Test,
    /// The first event at which it bites if the rule is not met.
    pub when: When,
    pub fix: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Subject {
    /// One of `FACTS`, and the name after it.
    Fact(&'static str, String),
    File {
        path: String,
        key: Option<String>,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub enum Test {
    Equals(Vec<String>),
    Contains(String),
    Matches(String),
    Present,
    Absent,
}

impl Rule {
    /// The check's ID.
    pub fn id(&self) -> String {
        format!("expect.{}", self.name)
    }

    pub fn file(&self) -> Option<&str> {
        match &self.subject {
            Subject::File { path, .. } => Some(path),
            Subject::Fact(..) => None,
        }
    }
}

/// `^` and `$` stand for the ends of a line. Matching takes time in proportion to the text.
pub fn regex(pattern: &str) -> Result<Regex, regex_lite::Error> {
    RegexBuilder::new(pattern).multi_line(true).crlf(true).size_limit(1 << 18).build()
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    name: String,
    fact: Option<String>,
    file: Option<String>,
    key: Option<String>,
    equals: Option<Value>,
    contains: Option<Value>,
    matches: Option<String>,
    present: Option<bool>,
    absent: Option<bool>,
    when: Option<When>,
    fix: Option<String>,
}

impl TryFrom<Written> for Rule {
    type Error = anyhow::Error;

    fn try_from(written: Written) -> Result<Self> {
        let name = &written.name;
        let allowed = |c: char| c.is_ascii_alphanumeric() || c == '-' || c == '_';
        if !(1..=63).contains(&name.len()) || !name.chars().all(allowed) {
            bail!("the name of a rule is 1 to 63 letters, digits, `-` and `_`");
        }
        let parts = written.subject().and_then(|subject| Ok((subject, written.test()?)));
        let (subject, test) = parts.map_err(|why| anyhow!("expect.{name}: {why}"))?;
        let fix = written.fix.filter(|fix| !fix.trim().is_empty());
        Ok(Self { name: written.name, subject, test, when: written.when.unwrap_or(When::Now), fix })
    }
}

impl Written {
    fn subject(&self) -> Result<Subject> {
        match (&self.fact, &self.file, &self.key) {
            (Some(fact), None, None) => {
                let named = |known: &&'static str| {
                    let rest = fact.strip_prefix(known)?;
                    (known.ends_with('.') != rest.is_empty())
                        .then(|| Subject::Fact(known, rest.into()))
                };
                let list =
                    || FACTS.map(|f| format!("{f}{}", if f.ends_with('.') { "NAME" } else { "" }));
                let unknown =
                    || anyhow!("there is no such fact; choose from {}", list().join(", "));
                FACTS.iter().find_map(named).ok_or_else(unknown)
            }
            (None, Some(path), _) if !path.starts_with('/') => {
                bail!("`file` must start with /")
            }
            (None, Some(_), Some(key)) if key.is_empty() => bail!("`key` is empty"),
            (None, Some(path), key) => Ok(Subject::File { path: path.clone(), key: key.clone() }),
            _ => bail!("give either `fact`, or `file` with or without a `key`"),
        }
    }

    fn test(&self) -> Result<Test> {
        let equals = self.equals.as_ref().map(|value| match value {
            Value::Array(items) => {
                items.iter().map(scalar).collect::<Result<_>>().map(Test::Equals)
            }
            one => Ok(Test::Equals(vec![scalar(one)?])),
        });
        let contains = self.contains.as_ref().map(|value| scalar(value).map(Test::Contains));
        let matches = self.matches.as_ref().map(|pattern| match regex(pattern) {
            Ok(_) => Ok(Test::Matches(pattern.clone())),
            Err(error) => Err(anyhow!("`matches` is no regular expression: {error}")),
        });
        let presence = |wanted| Ok(if wanted { Test::Present } else { Test::Absent });
        let presences = [self.present.map(presence), self.absent.map(|absent| presence(!absent))];
        let mut tests = [equals, contains, matches].into_iter().chain(presences).flatten();
        match (tests.next(), tests.next()) {
            (Some(test), None) => test,
            _ => bail!("give one of `equals`, `contains`, `matches`, `present` and `absent`"),
        }
    }
}

fn scalar(value: &Value) -> Result<String> {
    match value {
        Value::String(text) => Ok(text.clone()),
        Value::Integer(number) => Ok(number.to_string()),
        Value::Float(number) => Ok(number.to_string()),
        Value::Boolean(switch) => Ok(switch.to_string()),
        _ => bail!("a value to test for is a string, a number or a boolean"),
    }
}
