//! A container's command line, and where the paths in it lie on the host.

use std::path::Path;

use serde::Serialize;

use super::{Program, items, text};
use crate::{
    model::{Version, path::file_name, runtime::image},
    syntax::{Located, Origin, yaml::Node},
};

#[derive(Clone, Debug, Serialize)]
pub struct Command {
    pub program: Program,
    pub origin: Origin,
    /// By the tag of its image.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<Version>,
    /// No script or init container runs first, which could make or change its files.
    pub is_direct: bool,
    /// Not shown: any of them may be a secret.
    #[serde(skip)]
    words: Vec<Word>,
    #[serde(skip)]
    mounts: Vec<Mount>,
}

#[derive(Clone, Debug)]
struct Word {
    text: String,
    line: u32,
}

#[derive(Clone, Debug)]
struct Mount {
    inside: String,
    /// `None` for a volume that is no hostPath.
    on_host: Option<String>,
}

impl Command {
    pub(super) fn of(path: &str, pod: &Node, container: &Node) -> Option<Self> {
        let given = items(container, &["command"]).iter().chain(items(container, &["args"]));
        let word = |text: &str, node: &Node| Word { text: text.into(), line: node.line };
        let mut words = Vec::from_iter(given.clone().filter_map(|n| Some(word(n.as_str()?, n))));
        let first = file_name(&words.first()?.text);
        let is_plain = first == "hyperkube" || Program::named(first).is_some();
        if !is_plain {
            // Some installers wrap the command in `sh -c`.
            words.clear();
            for node in given {
                let parts = node.as_str().unwrap_or_default().split_whitespace();
                words.extend(parts.map(|part| word(part.trim_matches(['"', '\'']), node)));
            }
        }
        let mut before_flags = words.iter().take_while(|word| !word.text.starts_with("--"));
        let (program, line) = before_flags
            .find_map(|word| Some((Program::named(file_name(&word.text))?, word.line)))?;
        let mount = |mount: &Node| {
            let volumes = items(pod, &["spec", "volumes"]);
            let volume = volumes.iter().find(|one| text(one, "name") == text(mount, "name"));
            let on_host = volume.and_then(|volume| text(volume.get("hostPath")?, "path"));
            let part = text(mount, "subPath").unwrap_or_default();
            let on_host = on_host.map(|base| format!("{base}/{part}"));
            Some(Mount { inside: text(mount, "mountPath")?.into(), on_host })
        };
        Some(Self {
            program,
            origin: Origin::line(path, line),
            version: text(container, "image").and_then(image::version),
            is_direct: is_plain && items(pod, &["spec", "initContainers"]).is_empty(),
            mounts: items(container, &["volumeMounts"]).iter().filter_map(mount).collect(),
            words,
        })
    }

    /// The last value of a flag that takes one, unless it is empty.
    pub fn flag(&self, name: &str) -> Option<Located<String>> {
        let is_it = |word: &Word| {
            word.text.strip_prefix("--").and_then(|flag| flag.split('=').next()) == Some(name)
        };
        let at = self.words.iter().rposition(is_it)?;
        let Word { text, line } = &self.words[at];
        let joined = text.split_once('=').map(|(_, value)| value);
        let value = joined.or_else(|| Some(&self.words.get(at + 1)?.text))?;
        let origin = Origin::line(&self.origin.path, *line);
        (!value.is_empty()).then(|| Located { value: value.into(), origin })
    }

    /// The name of each flag, with its value if that is joined to it or follows it.
    pub fn flags(&self) -> impl Iterator<Item = Located<(&str, &str)>> {
        self.words.iter().enumerate().filter_map(|(at, word)| {
            let flag = word.text.strip_prefix("--")?;
            let next = self.words.get(at + 1).map_or("", |next| &next.text);
            let value = flag.split_once('=').unwrap_or((flag, next));
            Some(Located { value, origin: Origin::line(&self.origin.path, word.line) })
        })
    }

    pub fn has_mounts(&self) -> bool {
        !self.mounts.is_empty()
    }

    /// Where a path in the container is on the host; `None` where no hostPath volume holds it.
    pub fn on_host(&self, path: &str) -> Option<String> {
        let covering = (self.mounts.iter())
            .filter_map(|mount| Some((mount, Path::new(path).strip_prefix(&mount.inside).ok()?)));
        let (mount, rest) = covering.min_by_key(|(_, rest)| rest.as_os_str().len())?;
        let whole = Path::new(mount.on_host.as_ref()?).join(rest);
        Some(whole.components().collect::<std::path::PathBuf>().display().to_string())
    }
}
