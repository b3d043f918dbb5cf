//! A launcher that makes the kubelet's flags from a `NodeConfig`, as in origin's
//! `pkg/cmd/server/kubernetes/node`.

use std::collections::BTreeMap;

use super::Launch;
use crate::{
    facts::kubelet::Comparable,
    model::{
        Gap,
        path::{beside, file_name},
        systemd::{Environment, Flaw, Service, Word},
    },
    probe::systemd::{StartContext, command},
    root::{Cause, File},
    syntax::{
        Format, Located, Origin, SyntaxError,
        yaml::{Entry, Node, Value},
    },
};

/// Keys that stand for a flag, unless `kubeletArguments` has that flag too.
const FIELDS: [(&str, &str); 4] = [
    ("masterKubeConfig", "kubeconfig"),
    ("nodeName", "hostname-override"),
    ("nodeIP", "node-ip"),
    ("dnsDomain", "cluster-domain"),
];

pub fn launch(
    start: &mut StartContext,
    service: &Service,
    mut environment: Environment,
    config: &str,
    bootstrap: &str,
) -> Result<Launch, Gap> {
    let command = command(start, service, &mut environment)?;
    // To 3.9 the unit runs `openshift start node --config=…`, and from 3.10 a script.
    let program = command.first().filter(|word| file_name(&word.value) == "openshift");
    let named = program.and_then(|_| config_flag(&command));
    let file = match (named, start.root.read(config, Format::Yaml)) {
        (Some(Word { value, origin }), _) if value != config => {
            if value.is_empty()
                && let Some(gap) = start.flags_gap.clone()
            {
                start.root.read(config, Format::Yaml).map_err(|_| gap)?
            } else {
                start.need("node config", &service.absolute(&value), Format::Yaml, &origin)?
            }
        }
        (_, Ok(file)) => file,
        (None, Err(error)) if error.cause == Cause::Absent && start.has(bootstrap) => {
            start.root.read(bootstrap, Format::Yaml)?
        }
        (_, Err(error)) => return Err(start.lacks("node config", error, &Origin::file(config))),
    };
    // No flag comes from the environment.
    start.flags_gap = None;
    start.inputs.push(file.path.clone());
    let document = start.yaml("OpenShift", &file)?;
    let words = flags(&file, &document)
        .map_err(|error| start.flaws.rejected("OpenShift", &file.path, error))?;
    note_repeats(start, &file, &document);
    let upstream = document.get("dnsRecursiveResolvConf").and_then(|node| {
        let path = node.as_str().filter(|path| !path.is_empty())?;
        Some(Located { value: beside(&file.path, path), origin: file.origin(node.line) })
    });
    Ok(Launch {
        program: program.map_or("/usr/bin/hyperkube", |word| &word.value).to_owned(),
        words,
        environment: environment.variables.into_keys().collect(),
        comparable: Comparable::WhereSet,
        upstream_resolver: upstream,
        ..Launch::default()
    })
}

fn config_flag(command: &[Word]) -> Option<Word> {
    command.iter().enumerate().rev().find_map(|(at, word)| {
        match word.value.strip_prefix("--config")? {
            "" => command.get(at + 1).cloned(),
            rest => {
                Some(Word { value: rest.strip_prefix('=')?.into(), origin: word.origin.clone() })
            }
        }
    })
}

fn flags(file: &File, document: &Node) -> Result<Vec<Word>, SyntaxError> {
    let wrong = |line, key: &str, node: &Node, wanted: &str| {
        SyntaxError::new(line, format!("{key} is {}, where {wanted} has to stand", node.kind()))
    };
    if document.get("kind").and_then(Node::as_str) != Some("NodeConfig") {
        let line = document.entry("kind").map_or(1, |entry| entry.line);
        return Err(SyntaxError::new(line, "it does not say `kind: NodeConfig`"));
    }
    let word = |flag: &str, value: &str, line| Word {
        value: format!("--{flag}={value}"),
        origin: file.origin(line),
    };
    let mut flags = BTreeMap::new();
    for (key, flag) in FIELDS {
        let Some(node) = document.get(key).filter(|node| node.value != Value::Null) else {
            continue;
        };
        let value = match node.as_str().ok_or_else(|| wrong(node.line, key, node, "a string"))? {
            "" => continue,
            path if flag == "kubeconfig" => beside(&file.path, path),
            value => value.to_owned(),
        };
        flags.insert(flag, vec![word(flag, &value, node.line)]);
    }
    if let Some(Entry { key, line, node }) = document.entry("kubeletArguments") {
        if !matches!(node.value, Value::Map(_) | Value::Null) {
            return Err(wrong(*line, key, node, "a map"));
        }
        for Entry { key, line, node } in node.entries() {
            // A key that is no flag's name may be a pasted secret.
            let shown = if key.bytes().all(|b| b.is_ascii_lowercase() || b == b'-') {
                key
            } else {
                "a key"
            };
            if !matches!(node.value, Value::List(_) | Value::Null) {
                return Err(wrong(*line, shown, node, "a list of strings"));
            }
            let item = |item: &Node| match &item.value {
                Value::String(value) => Ok(word(key, value, item.line)),
                Value::Null => Ok(word(key, "", item.line)),
                _ => Err(wrong(item.line, &format!("an item of {shown}"), item, "a quoted string")),
            };
            flags.insert(key, node.items().iter().map(item).collect::<Result<_, _>>()?);
        }
    }
    Ok(flags.into_values().flatten().collect())
}

/// Of two equal keys the last wins, without a word: the usual end of pasting a second
/// `kubeletArguments` into the file.
fn note_repeats(start: &mut StartContext, file: &File, document: &Node) {
    for map in [document].into_iter().chain(document.get("kubeletArguments")) {
        let mut seen = BTreeMap::new();
        for entry in map.entries() {
            if let Some(old) = seen.insert(&entry.key, entry)
                && old.node.value != Value::Null
                && (old.node.scalar().is_none() || old.node.value != entry.node.value)
            {
                let flaw =
                    Flaw::Overridden { name: entry.key.clone(), by: file.origin(entry.line) };
                start.flaws.note(flaw, &file.origin(old.line));
            }
        }
    }
}
