//! A launcher that makes the kubelet's flags from options of its own, as in k3s's `pkg/configfilearg`
//! and `pkg/daemons/agent`.

use std::collections::{BTreeMap, BTreeSet};

use super::{Launch, note_inputs};
use crate::{
    facts::kubelet::LauncherNetwork,
    model::{
        Gap,
        systemd::{Environment, Service, Word},
    },
    probe::systemd::{StartContext, command},
    root::Cause,
    syntax::{
        Format, Origin,
        yaml::{Node, Value},
    },
};

/// Options that take no word after them, among those that matter here.
const SWITCHES: [&str; 5] = [
    "with-node-id",
    "disable-agent",
    "disable-cloud-controller",
    "docker",
    "protect-kernel-defaults",
];
/// Options that become a flag, and whether their values add up.
const PASSED: [(&str, &str, bool); 7] = [
    ("protect-kernel-defaults", "protect-kernel-defaults", false),
    ("node-name", "hostname-override", false),
    ("resolv-conf", "resolv-conf", false),
    ("container-runtime-endpoint", "container-runtime-endpoint", false),
    ("node-ip", "node-ip", true),
    ("node-label", "node-labels", true),
    ("node-taint", "register-with-taints", true),
];
/// RKE2's names for providers that run outside the kubelet.
const EXTERNAL: [&str; 3] = ["external", "harvester", "rancher-vsphere"];

/// Each option's values. Some are secrets, and stay here.
#[derive(Default)]
struct LauncherOptions(BTreeMap<String, Vec<Word>>);

impl LauncherOptions {
    fn all(&self, name: &str) -> &[Word] {
        self.0.get(name).map_or(&[], Vec::as_slice)
    }

    fn last(&self, name: &str) -> Option<&Word> {
        self.all(name).last().filter(|word| !word.value.is_empty())
    }

    fn is_on(&self, name: &str) -> bool {
        self.last(name).is_some_and(|word| word.value == "true")
    }

    fn of_command(command: &[Word]) -> Self {
        let (mut options, mut words) = (Self::default(), command.iter().peekable());
        while let Some(word) = words.next() {
            let Some(text) = word.value.strip_prefix('-').map(|text| text.trim_start_matches('-'))
            else {
                continue;
            };
            let (name, value) = text.split_once('=').unwrap_or_else(|| {
                let takes = |next: &&Word| {
                    text == "kubelet-arg"
                        || !SWITCHES.contains(&text) && !next.value.starts_with('-')
                };
                (text, words.next_if(takes).map_or("true", |next| &next.value))
            });
            let name = match name {
                "c" => "config",
                "d" => "data-dir",
                "i" => "node-ip",
                name => name,
            };
            options
                .0
                .entry(name.into())
                .or_default()
                .push(Word { value: value.into(), origin: word.origin.clone() });
        }
        options
    }

    /// A later file replaces a key's values, unless the key ends in `+`.
    fn merge(&mut self, path: &str, document: &Node) {
        for entry in document.entries() {
            let values = self.0.entry(entry.key.trim_end_matches('+').into()).or_default();
            if !entry.key.ends_with('+') {
                values.clear();
            }
            let items = match &entry.node.value {
                Value::List(items) => items,
                _ => std::slice::from_ref(&entry.node),
            };
            values.extend(items.iter().filter_map(|item| {
                Some(Word { value: item.scalar()?, origin: Origin::line(path, item.line) })
            }));
        }
    }
}

/// The config file and its drop-ins, then the command line; a variable counts where neither speaks.
fn options(
    start: &mut StartContext,
    command: &[Word],
    environment: &Environment,
    product: &str,
) -> Result<LauncherOptions, Gap> {
    let variable = |name: &str| {
        let variable = environment
            .variables
            .get(&format!("{product}_{name}").to_uppercase().replace('-', "_"))?;
        Some(Word { value: variable.value.clone(), origin: variable.origin.clone() })
            .filter(|w| !w.value.is_empty())
    };
    let (given, mut options) = (LauncherOptions::of_command(command), LauncherOptions::default());
    let named = variable("config-file").or_else(|| given.last("config").cloned());
    let main = named
        .as_ref()
        .map_or(format!("/etc/rancher/{product}/config.yaml"), |word| word.value.clone());
    let mut drop_ins = start.root.list(&format!("{main}.d"), "ml", Format::Yaml)?;
    drop_ins.retain(|name| name.ends_with(".yaml") || name.ends_with(".yml"));
    let required = if drop_ins.is_empty() { named } else { None };
    for path in
        [main.clone()].into_iter().chain(drop_ins.iter().map(|name| format!("{main}.d/{name}")))
    {
        match (start.root.read(&path, Format::Yaml), &required) {
            (Ok(file), _) => options.merge(&path, &start.yaml("the launcher", &file)?),
            (Err(error), _) if error.cause == Cause::NotCopied => {
                start.flags_gap = Some(error.into())
            }
            (Err(error), None) if error.is_missing() => {}
            (Err(error), named) => {
                let origin = named.as_ref().map_or(Origin::file(&path), |word| word.origin.clone());
                return Err(start.lacks("config file", error, &origin));
            }
        }
        start.inputs.push(path);
    }
    for (name, values) in given.0 {
        options.0.entry(name).or_default().extend(values);
    }
    for name in ["node-name", "resolv-conf", "data-dir"] {
        options.0.entry(name.into()).or_insert_with(|| Vec::from_iter(variable(name)));
    }
    Ok(options)
}

pub fn launch(
    start: &mut StartContext,
    service: &Service,
    mut environment: Environment,
    product: &str,
) -> Result<Launch, Gap> {
    let command = command(start, service, &mut environment)?;
    let options = options(start, &command, &environment, product)?;
    note_inputs(start, service);
    let data = options
        .last("data-dir")
        .map_or(format!("/var/lib/rancher/{product}"), |word| word.value.clone());
    let origin = command.first().map_or(Origin::file(&data), |word| word.origin.clone());

    let mut flags: BTreeMap<&str, Vec<Word>> = BTreeMap::new();
    let own = |value: String| vec![Word { value, origin: origin.clone() }];
    flags.insert("kubeconfig", own(format!("{data}/agent/kubelet.kubeconfig")));
    if !options.is_on("disable-cloud-controller") {
        flags.insert("cloud-provider", own("external".into()));
    }
    let provider = options.last("cloud-provider-name");
    if let Some(provider) = provider {
        let is_external = EXTERNAL.contains(&provider.value.as_str());
        let value = if is_external { "external" } else { &provider.value };
        flags.insert("cloud-provider", vec![Word { value: value.into(), ..provider.clone() }]);
        let overridden = options
            .all("kubelet-arg")
            .iter()
            .any(|word| word.value.ends_with("cloud-provider=external"));
        if !is_external
            && !overridden
            && let Some(file) = options.last("cloud-provider-config")
        {
            flags.insert("cloud-config", vec![file.clone()]);
        }
    }
    let named_by_cloud = options.last("node-name").is_none()
        && (provider.is_some_and(|provider| provider.value == "aws")
            || options.is_on("node-name-from-cloud-provider-metadata"));
    let drop_ins = format!("{data}/agent/etc/kubelet.conf.d");
    let rewritten =
        ["00-", "10-cli-config", "20-cli-config"].map(|name| format!("{drop_ins}/{name}"));
    if start.has(&drop_ins) {
        flags.insert("config-dir", own(drop_ins));
    }
    if let Some(profile) = options.last("profile").filter(|it| it.value.starts_with("cis")) {
        flags.insert(
            "protect-kernel-defaults",
            vec![Word { value: "true".into(), ..profile.clone() }],
        );
    }
    for (name, flag, adds_up) in PASSED {
        let Some(last) = options.last(name) else { continue };
        let all = if adds_up { options.all(name) } else { std::slice::from_ref(last) };
        // The kubelet adds up labels itself, so each keeps its own line.
        let joined = || all.iter().map(|word| &*word.value).collect::<Vec<_>>().join(",");
        let values = if flag == "node-labels" {
            all.to_vec()
        } else {
            vec![Word { value: joined(), ..last.clone() }]
        };
        flags.insert(flag, values);
    }
    let mut replaced = BTreeSet::new();
    for argument in options.all("kubelet-arg") {
        let text = argument.value.trim_start_matches('-');
        let (key, value) = text.split_once('=').unwrap_or((text, "true"));
        let flag = key.trim_end_matches(['+', '-']);
        let values = flags.entry(flag).or_default();
        if replaced.insert(flag) && flag == key {
            values.clear();
        }
        values.push(Word { value: value.into(), origin: argument.origin.clone() });
    }
    let words = flags.into_iter().flat_map(|(flag, values)| {
        values
            .into_iter()
            .map(move |word| Word { value: format!("--{flag}={}", word.value), ..word })
    });
    Ok(Launch {
        program: command
            .first()
            .map_or(format!("/usr/local/bin/{product}"), |word| word.value.clone()),
        words: words.collect(),
        certificate: Some(format!("{data}/agent/client-kubelet.crt")),
        name_suffix: if named_by_cloud {
            Err(Gap::skip("RKE2 asks DNS or the cloud for the node's name"))
        } else if options.is_on("with-node-id") {
            node_id(start)
        } else {
            Ok(String::new())
        },
        rewritten: rewritten.into(),
        network: LauncherNetwork {
            interface: options.last("flannel-iface").cloned(),
            needs_default_route: options
                .last("flannel-iface")
                .or(options.last("node-ip"))
                .is_none(),
        },
        disabled: options.is_on("disable-agent"),
        environment: environment.variables.into_keys().collect(),
        ..Launch::default()
    })
}

fn node_id(start: &StartContext) -> Result<String, Gap> {
    let file = start.root.read_optional("/etc/rancher/node/id", Format::Opaque)?;
    let id = file
        .ok_or_else(|| Gap::skip("the node's name ends in an ID that its first start chooses"))?;
    Ok(format!("-{}", id.text().trim()))
}
