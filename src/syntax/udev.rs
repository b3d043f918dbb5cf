//! udev's rules, as far as they name a network interface.

use super::numbered;

const MAX_RULES: usize = 1024;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Rule {
    pub line: u32,
    pub conditions: Vec<Condition>,
    /// What `NAME=` assigns.
    pub name: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Condition {
    /// With its attribute: `ATTR{address}`.
    pub key: String,
    pub pattern: String,
    pub is_negated: bool,
}

/// udev passes over a line that it cannot split. The rules after a `GOTO` may not be reached, and
/// get a condition that nothing can judge.
pub fn naming_rules(text: &str) -> Vec<Rule> {
    let (mut rules, mut joined, mut first, mut may_be_skipped) =
        (Vec::new(), String::new(), 0, false);
    for (number, line) in numbered(text).filter(|(_, line)| !line.trim_start().starts_with('#')) {
        if joined.is_empty() {
            first = number;
        }
        let line = line.trim();
        joined += line.strip_suffix('\\').unwrap_or(line);
        if line.ends_with('\\') {
            continue;
        }
        let line = std::mem::take(&mut joined);
        may_be_skipped |= line.contains("GOTO");
        if let Some(mut rule) = rule(first, &line).filter(|_| rules.len() < MAX_RULES) {
            let jump = Condition { key: "GOTO".into(), pattern: String::new(), is_negated: false };
            rule.conditions.extend(may_be_skipped.then_some(jump));
            rules.push(rule);
        }
    }
    rules
}

fn rule(line: u32, mut rest: &str) -> Option<Rule> {
    let mut rule = Rule { line, ..Rule::default() };
    while !rest.is_empty() {
        let (head, tail) = rest.split_once('"')?;
        let (value, tail) = tail.split_once('"')?;
        let head = head.trim();
        let key = head.trim_end_matches(['=', '!', ':', '+', '-']);
        match (key.trim_end(), &head[key.len()..]) {
            (key, operator @ ("==" | "!=")) => rule.conditions.push(Condition {
                key: key.into(),
                pattern: value.into(),
                is_negated: operator == "!=",
            }),
            ("NAME", "=" | ":=") => rule.name = value.into(),
            (_, "") => return None,
            _ => {}
        }
        rest = tail.trim_start_matches([',', ' ', '\t']);
    }
    (!rule.name.is_empty()).then_some(rule)
}
