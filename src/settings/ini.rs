//! Files of `key=value` lines, with or without sections.

use std::collections::BTreeMap;

use super::{Parsed, Setting, Sink, Value};
use crate::syntax::{self, envfile, numbered, secret::is_secret_name, unit::LATEST};

/// Each key's line and values.
type Table = BTreeMap<Vec<String>, (u32, Vec<Value>)>;

pub fn gcfg(bytes: &[u8], sink: &mut Sink) -> Parsed {
    for section in merged(syntax::gcfg::parse(bytes)?) {
        let ((name, subsection), entries) = section;
        for (key, entries) in entries {
            let value = |entry: &syntax::gcfg::Entry| {
                let text = entry.value.clone().unwrap_or_default();
                let is_switch = text.parse::<u8>().is_err() && !is_secret_name(&key);
                match entry.as_bool() {
                    Some(switch) if is_switch => Value::Text(switch.to_string()),
                    _ => Value::Text(text),
                }
            };
            // Only the lists of network names, zones and the like add up.
            let from = if key.ends_with("-network-name") || key.ends_with('s') {
                0
            } else {
                entries.len() - 1
            };
            let (last, values) = (&entries[entries.len() - 1], entries[from..].iter().map(value));
            let value = Value::one_or_list(values.collect());
            let bare = last.value.as_ref().is_none_or(|text| text.bytes().all(|b| b == b'='));
            let key = [Some(name.clone()), subsection.clone(), Some(key)].into_iter().flatten();
            sink.push(Setting { key: key.collect(), value, line: last.line, bare })?;
        }
    }
    Ok(())
}

type Entries = BTreeMap<String, Vec<syntax::gcfg::Entry>>;

fn merged(sections: Vec<syntax::gcfg::Section>) -> BTreeMap<(String, Option<String>), Entries> {
    let mut merged = BTreeMap::<_, Entries>::new();
    for section in sections {
        let entries = merged.entry((section.name, section.subsection)).or_default();
        for entry in section.entries {
            entries.entry(entry.key.clone()).or_default().push(entry);
        }
    }
    merged
}

pub fn keyfile(text: &str, sink: &mut Sink) -> Parsed {
    let file = syntax::keyfile::parse(text)?;
    let in_force = BTreeMap::from_iter(file.entries.iter().map(|e| ([e.group, e.key], e)));
    for (key, entry) in in_force {
        let value = match key {
            // NetworkManager keeps these up to date by itself.
            ["connection", "timestamp"] | [_, "seen-bssids"] => continue,
            [_, "dns" | "dns-search" | "dns-options"] if key[0].starts_with("ipv") => {
                Value::list(entry.list(';'))
            }
            _ => Value::Text(entry.string()),
        };
        sink.put(&key, value, entry.line)?;
    }
    Ok(())
}

pub fn environment(bytes: &[u8], sink: &mut Sink) -> Parsed {
    let file = envfile::parse(bytes, LATEST)?;
    // systemd drops `export A=1`, but a script that sources the file does not.
    let entries = file.entries.iter().chain(&file.dropped);
    for (key, entry) in BTreeMap::from_iter(entries.map(|entry| (&entry.key, entry))) {
        let key = match key.strip_prefix("export ") {
            Some(name) => vec!["export", name.trim_start()],
            None => vec![key.as_str()],
        };
        sink.put(&key, Value::Text(entry.value.clone()), entry.line)?;
    }
    Ok(())
}

pub fn shell(text: &str, sink: &mut Sink) -> Parsed {
    let entries = syntax::shell::parse(text);
    for (key, entry) in BTreeMap::from_iter(entries.iter().map(|entry| (entry.key, entry))) {
        let value = match (&entry.value, key) {
            (Some(list), "DOMAIN" | "SEARCH" | "IPV6_DOMAIN") => {
                Value::list(list.split_whitespace())
            }
            (Some(value), _) => Value::Text(value.clone()),
            (None, _) => Value::Text(format!("unquoted: {}", entry.raw.trim_end())),
        };
        sink.put(&[key], value, entry.line)?;
    }
    Ok(())
}

/// For a file whose owner is not known. One that is not INI after all means its lines, in order.
pub fn loose(text: &str, sink: &mut Sink) -> Parsed {
    let lines = numbered(text.trim_start_matches('\u{feff}')).map(|(n, line)| (n, line.trim_end()));
    let is_remark = |line: &str| line.is_empty() || line.trim_start().starts_with(['#', ';']);
    let lines = lines.filter(|(_, line)| !is_remark(line));
    let Some(table) = assignments(lines.clone()) else {
        let text = Vec::from_iter(lines.map(|(_, line)| line)).join("\n");
        return sink.put(&["(text)"], Value::Text(text), 1);
    };
    table
        .into_iter()
        .try_for_each(|(key, (line, values))| sink.put(&key, Value::one_or_list(values), line))
}

fn assignments<'a>(lines: impl Iterator<Item = (u32, &'a str)>) -> Option<Table> {
    const LONGEST_HEADER: usize = 200;
    let (mut table, mut section) = (Table::new(), None);
    for (number, line) in lines {
        let line = line.trim_start();
        if line.starts_with('[') && line.ends_with(']') && line.len() <= LONGEST_HEADER {
            section = Some(line.trim_matches(['[', ']']).trim());
            continue;
        }
        let (key, value) = line.split_once('=')?;
        let (key, value) = (key.trim_end(), without_remark(value.trim_start()));
        if key.is_empty() || key.contains([' ', '\t', ':']) || table.len() > super::MAX_SETTINGS {
            return None;
        }
        let value = value.strip_prefix('"').and_then(|v| v.strip_suffix('"')).unwrap_or(value);
        let key = section.into_iter().chain([key]).map(str::to_owned).collect();
        table.entry(key).or_insert((number, Vec::new())).1.push(Value::Text(value.into()));
    }
    Some(table)
}

/// Dialects differ on comments after a value, so only one that has plainly ended can have one.
fn without_remark(value: &str) -> &str {
    let end = match value.strip_prefix('"') {
        Some(rest) => rest.find('"').map(|at| at + 2).filter(|end| !value[..*end].contains('\\')),
        None => value.find(' ').filter(|end| {
            matches!(&value[..*end], "true" | "false") || value[..*end].parse::<f64>().is_ok()
        }),
    };
    let is_remark = |end: &usize| value[*end..].trim_start().starts_with(['#', ';']);
    end.filter(is_remark).map_or(value, |end| &value[..end])
}
