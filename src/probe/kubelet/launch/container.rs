//! A kubelet that Docker or podman runs.

use std::path::Path;

use serde::Deserialize;

use super::{Launch, UNTOLD};
use crate::{
    facts::kubelet::Comparable,
    model::{Gap, path::file_name, systemd::Word},
    probe::systemd::StartContext,
    root::Watch,
    syntax::Origin,
};

/// The options of `run` that take no word after them.
const SWITCHES: [&str; 16] = [
    "detach",
    "env-host",
    "http-proxy",
    "init",
    "interactive",
    "no-healthcheck",
    "no-hosts",
    "oom-kill-disable",
    "privileged",
    "publish-all",
    "quiet",
    "read-only",
    "replace",
    "rm",
    "sig-proxy",
    "tty",
];
/// Flags whose files nodevet reads on the host.
const PATHS: [&str; 4] = ["--config", "--config-dir", "--kubeconfig", "--root-dir"];
const CONTAINERS: &str = "/var/lib/docker/containers";

pub fn is_run(words: &[Word]) -> bool {
    after_run(words).is_some()
}

fn after_run(words: &[Word]) -> Option<&[Word]> {
    let (engine, rest) = words.split_first()?;
    let at = rest.iter().position(|word| word.value == "run")?;
    ["docker", "podman"].contains(&file_name(&engine.value)).then(|| &rest[at + 1..])
}

/// `None` unless the words are a `docker run` or a `podman run` of a kubelet.
pub fn of_command(words: &[Word]) -> Result<Option<Launch>, Gap> {
    let Some(rest) = after_run(words) else { return Ok(None) };
    let (mut rest, mut volumes) = (rest.iter(), Vec::new());
    let image = loop {
        let Some(word) = rest.next() else { return Ok(None) };
        let Some(option) = word.value.strip_prefix('-') else { break word };
        let is_switch = match option.strip_prefix('-') {
            Some(long) => SWITCHES.contains(&long),
            None => option.chars().all(|letter| "ditP".contains(letter)),
        };
        let (name, value) = match option.split_once('=') {
            Some(pair) => pair,
            None if is_switch => continue,
            None => (option, rest.next().map_or("", |word| &word.value)),
        };
        match name {
            "v" | "-volume" => volumes.extend(volume(value)),
            "-mount" => volumes.extend(mount(value)),
            _ => {}
        }
    };
    let Some(arguments) = arguments(rest.as_slice(), &image.value) else { return Ok(None) };
    if let Some(path) = paths(arguments).find(|path| !is_as_on_host(path, &volumes)) {
        return Err(Gap::unknown(format!(
            "{UNTOLD} the container ({}) gets {path}: no volume gives it the host's",
            words[0].origin
        )));
    }
    Ok(Some(Launch {
        program: words[0].value.clone(),
        image: Some(image.value.clone()),
        words: arguments.to_vec(),
        comparable: Comparable::Wholly,
        ..Launch::default()
    }))
}

/// The kubelet's own, whether the command or the image's entry point names it.
fn arguments<'a>(command: &'a [Word], image: &str) -> Option<&'a [Word]> {
    let named = command.iter().take_while(|word| !word.value.starts_with('-'));
    match named.clone().position(|word| file_name(&word.value) == "kubelet") {
        Some(at) => Some(&command[at + 1..]),
        None => (named.count() == 0 && image.contains("kubelet")).then_some(command),
    }
}

fn paths(words: &[Word]) -> impl Iterator<Item = &str> {
    words.iter().enumerate().filter_map(|(at, word)| {
        let next = || Some((word.value.as_str(), words.get(at + 1)?.value.as_str()));
        let (name, value) = word.value.split_once('=').or_else(next)?;
        (PATHS.contains(&name) && !value.is_empty()).then_some(value)
    })
}

/// The path on the host, and that in the container.
fn volume(text: &str) -> Option<(&str, &str)> {
    let mut parts = text.split(':');
    parts.next().zip(parts.next())
}

fn mount(text: &str) -> Option<(&str, &str)> {
    let field = |names: &[&str]| {
        let mut pairs = text.split(',').filter_map(|pair| pair.split_once('='));
        pairs.find(|(name, _)| names.contains(name)).map(|(_, value)| value)
    };
    field(&["source", "src"]).zip(field(&["target", "destination", "dst"]))
}

fn is_as_on_host(path: &str, volumes: &[(&str, &str)]) -> bool {
    let covering = volumes.iter().filter(|(_, inside)| Path::new(path).starts_with(inside));
    let closest = covering.max_by_key(|(_, inside)| inside.len());
    closest.is_some_and(|(host, inside)| Path::new(host) == Path::new(inside))
}

/// As much of Docker's `config.v2.json` as holds no secret.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Stored {
    name: String,
    path: String,
    #[serde(default)]
    args: Vec<String>,
    config: StoredConfig,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct StoredConfig {
    image: String,
}

/// The container of this name that Docker keeps. Its entry point may add flags.
pub fn of_docker(start: &mut StartContext, name: &str) -> Result<Launch, Gap> {
    for id in start.root.list(CONTAINERS, "", Watch::No)? {
        let path = format!("{CONTAINERS}/{id}/config.v2.json");
        let Some(file) = start.root.read_optional(&path, Watch::No)? else { continue };
        let stored = serde_json::from_slice::<Stored>(&file.bytes).ok();
        let Some(stored) = stored.filter(|it| it.name.trim_start_matches('/') == name) else {
            continue;
        };
        let command = [stored.path].into_iter().chain(stored.args);
        let command =
            Vec::from_iter(command.map(|value| Word { value, origin: Origin::file(&path) }));
        let Some(words) = arguments(&command, &stored.config.image) else { break };
        return Ok(Launch {
            program: "/usr/bin/dockerd".into(),
            words: words.to_vec(),
            image: Some(stored.config.image),
            comparable: Comparable::WhereSet,
            ..Launch::default()
        });
    }
    Err(Gap::unknown(format!("{UNTOLD} Docker starts the kubelet: {CONTAINERS} has no {name}")))
}
