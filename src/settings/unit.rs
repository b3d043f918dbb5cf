//! systemd's units and drop-ins.

use std::collections::{BTreeMap, BTreeSet};

use super::{Parsed, Sink, Value};
use crate::syntax::unit::{self, Entry, LATEST, Split};

/// Keys whose words add up, in any order.
const SETS: &str = "After Alias Also Before BindsTo Conflicts Documentation PartOf RequiredBy \
    Requires Requisite WantedBy Wants";
/// Keys whose last assignment wins. Of any other, every assignment is taken to count.
const SCALARS: &str = "CPUAccounting Delegate Description Group KillMode LimitCORE LimitNOFILE \
    LimitNPROC MemoryAccounting OOMScoreAdjust RemainAfterExit Restart RestartSec Slice \
    StartLimitInterval SyslogIdentifier TasksMax TimeoutStartSec Type User WorkingDirectory";

pub fn read(bytes: &[u8], sink: &mut Sink) -> Parsed {
    let file = unit::parse(bytes, LATEST);
    if let Some(error) = file.error {
        return Err(error);
    }
    let mut keys = BTreeMap::<_, Vec<&Entry>>::new();
    for entry in &file.entries {
        keys.entry((entry.section.as_str(), entry.key.as_str())).or_default().push(entry);
    }
    for ((section, name), mut entries) in keys {
        let is_in = |names: &str| names.split(' ').any(|known| known == name);
        let last = entries[entries.len() - 1];
        if is_in(SCALARS) {
            sink.put(&[section, name], Value::Text(last.value.clone()), last.line)?;
            continue;
        }
        // An empty assignment also clears what earlier files set.
        if let Some(reset) = entries.iter().rposition(|entry| entry.value.is_empty()) {
            let bare = Value::Text(String::new());
            sink.put(&[section, name, "(reset)"], bare, entries[reset].line)?;
            entries.drain(..=reset);
        }
        if name == "Environment" {
            environment(section, &entries, sink)?;
        } else if name.starts_with("Exec") {
            for (index, entry) in entries.iter().enumerate() {
                let place = (index > 0).then(|| (index + 1).to_string());
                let key = Vec::from_iter([section, name].into_iter().chain(place.as_deref()));
                sink.put(&key, command(&entry.value), entry.line)?;
            }
        } else if is_in(SETS) {
            let words = entries.iter().flat_map(|entry| entry.value.split_whitespace());
            sink.put(&[section, name], Value::list(BTreeSet::from_iter(words)), last.line)?;
        } else if !entries.is_empty() {
            let values = entries.iter().map(|entry| Value::Text(entry.value.clone()));
            sink.put(&[section, name], Value::one_or_list(values.collect()), last.line)?;
        }
    }
    Ok(())
}

fn command(text: &str) -> Value {
    let split = unit::split(text, Split::Command, LATEST);
    match split.error {
        None => Value::Words(split.words.into_iter().map(|(_, word)| word).collect()),
        Some(error) => Value::Text(format!("{error}: {text}")),
    }
}

fn environment(section: &str, entries: &[&Entry], sink: &mut Sink) -> Parsed {
    let (mut variables, mut strays) = (BTreeMap::new(), Vec::new());
    for entry in entries {
        let split = unit::split(&entry.value, Split::Assignments, LATEST);
        strays.extend(split.error.map(|_| entry.value.clone()));
        for (_, word) in split.words {
            match word.split_once('=') {
                Some((name, value)) if crate::syntax::envfile::is_variable_name(name) => {
                    variables.insert(name.to_owned(), (value.to_owned(), entry.line));
                }
                _ => strays.push(word),
            }
        }
    }
    if !strays.is_empty() {
        let text = Value::Text(format!("ignored: {strays:?}"));
        sink.put(&[section, "Environment", "(ignored)"], text, entries[0].line)?;
    }
    variables.into_iter().try_for_each(|(name, (value, line))| {
        sink.put(&[section, "Environment", &name], Value::Text(value), line)
    })
}
