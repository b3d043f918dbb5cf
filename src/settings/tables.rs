//! The C library's tables, and the hostname.

use std::collections::BTreeMap;

use super::{MAX_SETTINGS, Parsed, Sink, Value};
use crate::syntax::{self, SyntaxError, hosts::Entry, numbered};

/// Each canonical name has its addresses and aliases. The order of lines counts only where a name
/// or an address has several, since the first one then answers.
pub fn hosts(text: &str, sink: &mut Sink) -> Parsed {
    let text = text.to_ascii_lowercase();
    let mut lines = Vec::from_iter(syntax::hosts::entries(&text).take(MAX_SETTINGS + 1));
    if lines.len() > MAX_SETTINGS {
        return Err(SyntaxError::limit(1, format!("more than {MAX_SETTINGS} entries")));
    }
    let canonical = |line: &Entry| line.names().next().unwrap_or_default().to_owned();

    lines.sort_by_key(|line| line.address);
    for same in lines.chunk_by(|a, b| a.address == b.address).filter(|same| same.len() > 1) {
        let (first, name) = (&same[0], canonical(&same[0]));
        if !first.address.is_unspecified() && same.iter().any(|line| canonical(line) != name) {
            sink.put(&[format!("name of {}", first.address)], Value::Text(name), first.line)?;
        }
    }

    let places = lines
        .iter()
        .flat_map(|line| line.names().enumerate().map(move |(n, name)| (name, n == 0, line)));
    let mut places = Vec::from_iter(places.take(4 * MAX_SETTINGS + 1));
    if places.len() > 4 * MAX_SETTINGS {
        return Err(SyntaxError::limit(1, format!("more than {} names", 4 * MAX_SETTINGS)));
    }
    let rank = |line: &Entry| (line.address.is_ipv6(), line.line);
    places.sort_unstable_by(|a, b| a.0.cmp(b.0).then_with(|| rank(a.2).cmp(&rank(b.2))));
    for same in places.chunk_by(|a, b| a.0 == b.0) {
        let name = same[0].0;
        let mut own =
            Vec::from_iter(same.iter().filter(|place| place.1).map(|place| describe(place.2)));
        own.dedup();
        if let Some((.., line)) = same.iter().find(|place| place.1) {
            let value = Value::one_or_list(own.into_iter().map(Value::Text).collect());
            sink.put(&[name], value, line.line)?;
        }
        let mut addresses = Vec::from_iter(same.iter().map(|place| place.2.address));
        addresses.dedup();
        let competing = addresses.windows(2).any(|pair| pair[0].is_ipv6() == pair[1].is_ipv6());
        if competing && same.iter().any(|place| !place.1) {
            let value = Value::list(addresses.iter().map(ToString::to_string));
            sink.put(&[format!("addresses of {name}")], value, same[0].2.line)?;
        }
    }
    Ok(())
}

fn describe(line: &Entry) -> String {
    let mut words = Vec::from_iter(line.names().skip(1).map(str::to_owned));
    words.sort_unstable();
    words.insert(0, line.address.to_string());
    words.join(" ")
}

pub fn resolv_conf(text: &str, sink: &mut Sink) -> Parsed {
    let file = syntax::resolv_conf::parse(text);
    if let Some(first) = file.nameservers.first() {
        let servers = file.nameservers.iter().map(|server| match server.zone {
            Some(zone) => format!("{}%{zone}", server.address),
            None => server.address.to_string(),
        });
        sink.put(&["nameserver"], Value::list(servers), first.line)?;
    }
    if let Some((line, domains)) = &file.search {
        sink.put(&["search"], Value::list(domains.iter().map(|d| d.to_ascii_lowercase())), *line)?;
    }
    let (mut options, mut remark) = (BTreeMap::new(), 0);
    for &(line, word) in &file.options {
        if word.starts_with(['#', ';']) {
            remark = line;
        }
        // glibc knows no comments here, but passes over words that are no options.
        if line != remark || ["ndots:", "timeout:", "attempts:"].iter().any(|o| word.starts_with(o))
        {
            let (name, value) =
                word.trim_end().split_once(':').unwrap_or((word.trim_end(), "true"));
            options.insert(name, (value, line));
        }
    }
    for (name, (value, line)) in options {
        sink.put(&["options", name], Value::Text(value.into()), line)?;
    }
    // Go programs, the kubelet among them, read some of the lines that glibc does not.
    let ignored =
        |(line, _): &(u32, &str)| file.ignored.binary_search_by_key(line, |i| i.0).is_ok();
    let lines = numbered(text).filter(ignored).flat_map(|(_, text)| text.split_whitespace());
    match file.ignored.first() {
        Some((line, _)) => sink.put(&["(ignored)"], Value::list(lines), *line),
        None => Ok(()),
    }
}

pub fn hostname(text: &str, sink: &mut Sink) -> Parsed {
    let name = syntax::hostname::parse(text, syntax::hostname::RECENT);
    name.map_or(Ok(()), |name| sink.put(&["hostname"], Value::Text(name.name), name.line))
}

pub fn fstab(text: &str, sink: &mut Sink) -> Parsed {
    for mut entry in syntax::fstab::parse(text) {
        let name = if entry.target.starts_with('/') { &entry.target } else { "swap" };
        let key = [if entry.fs_type == "swap" || name != "swap" { name } else { "other" }];
        let automatic = entry.is_automatic();
        entry.options.retain(|option| !matches!(option.as_str(), "auto" | "noauto"));
        // The order of two opposites, such as `ro,rw`, counts.
        entry.options.sort_by_key(|option| match option.as_str() {
            "ro" => "rw".to_owned(),
            other => {
                other.split('=').next().unwrap_or_default().trim_start_matches("no").to_owned()
            }
        });
        entry.options.extend((!automatic).then(|| "noauto".into()));
        let words = [entry.source, entry.fs_type, entry.options.join(",")];
        sink.put(&key, Value::Text(words.join(" ")), entry.line)?;
    }
    Ok(())
}

pub fn nsswitch(text: &str, sink: &mut Sink) -> Parsed {
    syntax::nsswitch::parse(text).into_iter().try_for_each(|database| {
        let words = database.sources.iter().flat_map(|source| {
            let actions = source.actions.iter().map(|action| format!("[{action}]"));
            [source.name.to_owned()].into_iter().chain(actions)
        });
        let value = Value::Text(Vec::from_iter(words).join(" "));
        sink.put(&[database.name], value, database.line)
    })
}
