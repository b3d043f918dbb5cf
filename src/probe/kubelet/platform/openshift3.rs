//! OpenShift 3.6 to 3.11, which makes the kubelet's flags from `node-config.yaml`.

use std::collections::BTreeMap;

use super::{
    super::{
        Word,
        environment::Environment,
        launch::{self, Launch},
        service::Service,
        survey::{Survey, beside, file_name},
    },
    Profile, generic,
};
use crate::{
    facts::{
        Gap, Origin, Platform,
        kubelet::{Comparable, Flaw},
    },
    probe::{Cause, File, Format, Root},
    syntax::{
        SyntaxError,
        yaml::{Entry, Node, Value},
    },
};

const CONFIG: &str = "/etc/origin/node/node-config.yaml";
/// What 3.10 and later start from until the node has been given its group's config.
const BOOTSTRAP: &str = "/etc/origin/node/bootstrap-node-config.yaml";
/// Keys that stand for a flag, unless `kubeletArguments` has that flag too.
const FIELDS: [(&str, &str); 4] = [
    ("masterKubeConfig", "kubeconfig"),
    ("nodeName", "hostname-override"),
    ("nodeIP", "node-ip"),
    ("dnsDomain", "cluster-domain"),
];

pub const PROFILE: Profile = Profile {
    platform: Platform::OpenShift3,
    units: &["atomic-openshift-node.service", "origin-node.service"],
    marked: |survey| survey.has(CONFIG) || survey.has(BOOTSTRAP),
    launch,
    cloud_file,
    refuses_swap: false,
    ..generic::PROFILE
};

fn cloud_file(root: &Root) -> Option<Word> {
    let generated = ["azure", "openstack", "aws", "gce", "vsphere"]
        .map(|name| (name, format!("/etc/origin/cloudprovider/{name}.conf")));
    let mut places = [("azure", "/etc/azure/azure.conf".to_owned())].into_iter().chain(generated);
    let (name, path) = places.find(|(_, path)| root.exists(path) == Ok(true))?;
    Some(Word { value: name.into(), origin: Origin::file(path) })
}

fn launch(
    survey: &mut Survey,
    service: &Service,
    mut environment: Environment,
) -> Result<Launch, Gap> {
    let command = launch::command(survey, service, &mut environment)?;
    // To 3.9 the unit runs `openshift start node --config=…`, and from 3.10 a script.
    let program = command.first().filter(|word| file_name(&word.value) == "openshift");
    let named = program.and_then(|_| config_flag(&command));
    let file = match (named, survey.root.read(CONFIG, Format::Yaml)) {
        (Some(Word { value, origin }), _) if value != CONFIG => {
            if let Some(gap) = survey.flags_gap.clone().filter(|_| value.is_empty()) {
                survey.root.read(CONFIG, Format::Yaml).map_err(|_| gap)?
            } else {
                survey.need("node config", &service.absolute(&value), Format::Yaml, &origin)?
            }
        }
        (_, Ok(file)) => file,
        (None, Err(error)) if error.cause == Cause::Absent && survey.has(BOOTSTRAP) => {
            survey.root.read(BOOTSTRAP, Format::Yaml)?
        }
        (_, Err(error)) => return Err(survey.lacks("node config", error, &Origin::file(CONFIG))),
    };
    // No flag comes from the environment.
    survey.flags_gap = None;
    survey.inputs.push(file.path.clone());
    let document = survey.yaml("OpenShift", &file)?;
    let words =
        flags(&file, &document).map_err(|error| survey.rejected("OpenShift", &file.path, error))?;
    note_repeats(survey, &file, &document);
    let upstream = document.get("dnsRecursiveResolvConf").and_then(|node| {
        let path = node.as_str().filter(|path| !path.is_empty())?;
        Some(Word { value: beside(&file.path, path), origin: file.origin(node.line) })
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
fn note_repeats(survey: &mut Survey, file: &File, document: &Node) {
    for map in [document].into_iter().chain(document.get("kubeletArguments")) {
        let mut seen = BTreeMap::new();
        for entry in map.entries() {
            if let Some(old) = seen.insert(&entry.key, entry)
                && old.node.value != Value::Null
                && (old.node.scalar().is_none() || old.node.value != entry.node.value)
            {
                let flaw =
                    Flaw::Overridden { name: entry.key.clone(), by: file.origin(entry.line) };
                survey.note(flaw, &file.origin(old.line));
            }
        }
    }
}
