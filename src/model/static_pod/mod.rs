//! Static pods, as the kubelet loads them (`pkg/kubelet/config/{file,common}.go`).

mod api_reference;
mod command;
mod program;
mod refusal;
#[cfg(test)]
mod tests;
mod upgrade;

use std::collections::BTreeSet;

pub use api_reference::REFUSED_FROM;
pub use command::Command;
pub use program::{FileFlag, Holds, Program};
use serde::Serialize;

use super::{Gap, names::node_name_fault, path::file_name};
use crate::syntax::{
    Located, Origin, SyntaxError,
    x509::Damage,
    yaml::{self, Node},
};

/// One file of the static pod path. Of its text it keeps only names and paths.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Manifest {
    pub path: String,
    /// Whatever could be made of it, even if it is refused.
    pub pod: Option<Pod>,
    /// Why the kubelet passes over it, completing "the file …".
    pub refusal: Option<Located<String>>,
    /// The program that it runs, or by the look of it was meant to.
    pub meant_for: Option<Program>,
    /// Where a second pod starts, which the kubelet does not read.
    pub second_pod: Option<Origin>,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Pod {
    /// `NAMESPACE/NAME`, if both are valid.
    pub name: Option<String>,
    pub host_network: bool,
    /// Those of its containers that run a known program.
    pub commands: Vec<Command>,
    /// The volumes that a container mounts; the kubelet sets up no others.
    pub host_paths: Vec<Located<HostPath>>,
    /// The first API object that it names, as in "a Secret".
    pub api_reference: Option<Located<&'static str>>,
}

#[derive(Clone, Debug, Serialize)]
pub struct HostPath {
    pub path: String,
    /// Such as `DirectoryOrCreate`.
    pub kind: &'static str,
}

impl Manifest {
    /// Fails for a file past one of nodevet's limits.
    pub fn parse(path: &str, bytes: &[u8], refuses_api_references: bool) -> Result<Self, Gap> {
        if let Some(damage) = Damage::of_text(bytes) {
            return Ok(Self::unreadable(path, damage.to_string()));
        }
        let cut_off = |cause| Damage::with_ending(cause, bytes);
        let located = |line, value| Located { value, origin: Origin::line(path, line) };
        let mut manifest = Self::named(path);
        let tree = match document(bytes) {
            Ok(tree) => tree,
            Err(error) if error.over_limit => return Err(Gap::past_limit(path, error)),
            Err(error) => {
                let cause = cut_off(format!("does not parse: {}", error.cause));
                manifest.refusal = Some(located(error.line, cause));
                let text = String::from_utf8_lossy(bytes);
                manifest.meant_for = manifest.meant_for.or_else(|| Program::in_text(&text));
                return Ok(manifest);
            }
        };
        let pod = Pod::of(path, &tree);
        let invalid = refusal::of(&tree).map(|error| located(error.line, cut_off(error.cause)));
        manifest.refusal = invalid.or_else(|| {
            let Located { value, origin } = pod.api_reference.clone()?;
            let value = format!("names {value}, as no static pod may from 1.{REFUSED_FROM}");
            refuses_api_references.then_some(Located { value, origin })
        });
        manifest.meant_for = pod.commands.first().map(|own| own.program).or(manifest.meant_for);
        manifest.pod = Some(pod);
        let later = yaml::parse_all(bytes).unwrap_or_default().into_iter().skip(1);
        let mut later = later.filter(|document| text(document, "kind") == Some("Pod"));
        manifest.second_pod = later.next().map(|document| Origin::line(path, document.line));
        Ok(manifest)
    }

    /// `why` completes "the file …".
    pub fn unreadable(path: &str, why: String) -> Self {
        let refusal = Some(Located { value: why, origin: Origin::file(path) });
        Self { refusal, ..Self::named(path) }
    }

    fn named(path: &str) -> Self {
        let meant_for = Program::of_manifest(file_name(path));
        Self { path: path.into(), meant_for, ..Self::default() }
    }

    /// The pod, unless the kubelet refuses it.
    pub fn accepted(&self) -> Option<&Pod> {
        if self.refusal.is_some() { None } else { self.pod.as_ref() }
    }
}

/// apimachinery's `yaml.ToJSON` takes whatever starts with a brace for JSON.
fn document(bytes: &[u8]) -> Result<Node, SyntaxError> {
    if bytes.trim_ascii_start().starts_with(b"{")
        && let Err(error) = serde_json::from_slice::<serde::de::IgnoredAny>(bytes)
    {
        let line = error.line().try_into().unwrap_or(1);
        return Err(SyntaxError::new(line, "it starts with `{`, and is not JSON"));
    }
    yaml::parse(bytes)
}

impl Pod {
    fn of(path: &str, tree: &Node) -> Self {
        let mounts = containers(tree).flat_map(|container| items(container, &["volumeMounts"]));
        let mounted = BTreeSet::from_iter(mounts.map(|one| text(one, "name")));
        let host_path = |volume: &Node| {
            let source = volume.get("hostPath")?;
            let kind = refusal::HOST_PATH_TYPES.iter().find(|k| text(source, "type") == Some(k))?;
            let place = source.get("path")?;
            let value = HostPath { path: place.as_str()?.into(), kind };
            let found = Located { value, origin: Origin::line(path, place.line) };
            mounted.contains(&text(volume, "name")).then_some(found)
        };
        let name = tree.get("metadata").and_then(|metadata| {
            let (name, namespace) = (text(metadata, "name")?, text(metadata, "namespace"));
            let namespace = namespace.unwrap_or("default");
            (is_pod_name(name) && is_label(namespace)).then(|| format!("{namespace}/{name}"))
        });
        let commands = items(tree, &["spec", "containers"]).iter();
        Self {
            name,
            host_network: tree.at(&["spec", "hostNetwork"]).and_then(Node::as_bool) == Some(true),
            commands: commands.filter_map(|container| Command::of(path, tree, container)).collect(),
            host_paths: items(tree, &["spec", "volumes"]).iter().filter_map(host_path).collect(),
            api_reference: api_reference::first(path, tree),
        }
    }
}

/// The kubelet adds `-` and the node's name before it validates.
fn is_pod_name(name: &str) -> bool {
    node_name_fault(&format!("{name}-n")).is_none()
}

fn is_label(name: &str) -> bool {
    node_name_fault(name).is_none() && name.len() <= 63 && !name.contains('.')
}

fn items<'a>(node: &'a Node, path: &[&str]) -> &'a [Node] {
    node.at(path).map_or(&[], Node::items)
}

/// Go does not tell an empty string from none.
fn text<'a>(node: &'a Node, key: &str) -> Option<&'a str> {
    node.get(key)?.as_str().filter(|text| !text.is_empty())
}

/// With the init containers.
fn containers(pod: &Node) -> impl Iterator<Item = &Node> {
    items(pod, &["spec", "initContainers"]).iter().chain(items(pod, &["spec", "containers"]))
}

/// The nodes at a dotted path, in which `*` stands for each item of a list or value of a map.
fn select<'a>(node: &'a Node, path: &str) -> Vec<&'a Node> {
    let step = |nodes: Vec<&'a Node>, key: &str| {
        let mut next = Vec::new();
        for node in nodes {
            if key == "*" {
                next.extend(node.items().iter().chain(node.entries().iter().map(|e| &e.node)));
            } else {
                next.extend(node.get(key));
            }
        }
        next.retain(|node| node.value != yaml::Value::Null);
        next
    };
    path.split('.').fold(vec![node], step)
}
