//! The settings in force: flags over drop-ins over the config file, as in the kubelet's
//! `cmd/kubelet/app/server.go`.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{CommandLine, ConfigFile, go};
use crate::syntax::{
    Located,
    yaml::{Entry, Node, Value},
};

pub type Pairs = BTreeMap<String, Located<String>>;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Settings {
    pub command: CommandLine,
    /// `--config`, then the files of `--config-dir`, in the order that they apply.
    pub configs: Vec<ConfigFile>,
    /// The names, never the values, of the variables in its environment. Not shown, since a line of
    /// base64 reads as a name too.
    #[serde(skip)]
    pub environment: Vec<String>,
}

impl Settings {
    /// The value in force of a scalar setting: the flag's, else that of the config key (dotted).
    pub fn value(&self, flag: &str, key: &str) -> Option<Located<String>> {
        self.command.get(flag).or_else(|| {
            let Located { value: node, origin } = self.configured(key)?;
            Some(Located { value: node.scalar()?, origin })
        })
    }

    /// A list in force. The flags add up, and replace the config's.
    pub fn list(&self, flag: &str, key: &str) -> Option<Located<Vec<String>>> {
        if let Some(Located { origin, .. }) = self.command.get(flag) {
            let lists = self.command.all(flag).filter_map(|flag| go::csv(&flag.value));
            return Some(Located { value: lists.flatten().collect(), origin });
        }
        let Located { value: node, origin } = self.configured(key)?;
        Some(Located { value: node.items().iter().filter_map(Node::scalar).collect(), origin })
    }

    /// A map in force. The flags add up, and replace the config's.
    pub fn map(&self, flag: &str, key: &str) -> Pairs {
        match self.command.get(flag) {
            Some(_) => self.flag_pairs(flag),
            None => self.configured_pairs(key),
        }
    }

    /// Every label that `--node-labels` asks for.
    pub fn labels(&self) -> Pairs {
        self.flag_pairs("node-labels")
    }

    /// Every feature gate that is set. Here alone, flags and config files merge by key.
    pub fn gates(&self) -> Pairs {
        let mut gates = self.configured_pairs("featureGates");
        gates.append(&mut self.flag_pairs("feature-gates"));
        gates
    }

    /// A feature gate, where a flag or a config file sets it.
    pub fn gate(&self, name: &str) -> Option<Located<bool>> {
        let Located { value, origin } = self.gates().remove(name)?;
        Some(Located { value: value.parse().ok()?, origin })
    }

    /// Whether a path is that of a file of `--config-dir`.
    pub fn is_drop_in(&self, path: &str) -> bool {
        let has_main = self.command.get("config").is_some_and(|flag| !flag.value.is_empty());
        let mut drop_ins = self.configs.iter().skip(has_main.into());
        drop_ins.any(|file| file.path == path)
    }

    /// What the config files give a key, whatever the flags say.
    pub fn configured(&self, key: &str) -> Option<Located<&Node>> {
        let (file, entry) = self.layers(key).pop()?;
        Some(Located { value: &entry.node, origin: file.origin(entry.line) })
    }

    /// The config files' map for a key, merged by its own keys.
    pub fn configured_pairs(&self, key: &str) -> Pairs {
        let mut pairs = Pairs::new();
        for (file, map) in self.layers(key) {
            // Go decodes a null as the zero value, but in a drop-in it erases.
            let zero = if key == "featureGates" { "false" } else { "" };
            let zero = (!self.is_drop_in(&file.path)).then_some(zero);
            for entry in map.node.entries() {
                let origin = file.origin(entry.line);
                match entry.node.scalar().or(zero.map(Into::into)) {
                    Some(value) => pairs.insert(entry.key.clone(), Located { value, origin }),
                    None => pairs.remove(&entry.key),
                };
            }
        }
        pairs
    }

    pub fn flag_pairs(&self, name: &str) -> Pairs {
        let mut pairs = Pairs::new();
        for flag in self.command.all(name) {
            let given = flag.pairs().into_iter().flatten();
            pairs.extend(given.map(|(key, value)| (key.into(), flag.located(value))));
        }
        pairs
    }

    /// Each file's entry for a key. Drop-ins are JSON merge patches, in which a null erases.
    fn layers(&self, key: &str) -> Vec<(&ConfigFile, &Entry)> {
        let mut layers = Vec::new();
        for file in &self.configs {
            let Ok(root) = &file.content else { continue };
            let mut found: Option<&Entry> = None;
            for part in key.split('.') {
                found = found.map_or(root, |entry| &entry.node).entry(part);
                if found.is_none_or(|entry| entry.node.value == Value::Null) {
                    break;
                }
            }
            match found {
                Some(entry) if entry.node.value == Value::Null => layers.clear(),
                found => layers.extend(found.map(|entry| (file, entry))),
            }
        }
        layers
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::syntax::Origin;

    fn settings(flags: &str, configs: &[&str]) -> Settings {
        let word = |word: &str| Located { value: word.into(), origin: Origin::file("flags") };
        let words: Vec<_> = flags.split_whitespace().map(word).collect();
        let file = |(n, text): (usize, &&str)| ConfigFile::parse(&n.to_string(), text.as_bytes());
        Settings {
            command: CommandLine::parse(&words, None),
            configs: configs.iter().enumerate().map(file).collect(),
            ..Settings::default()
        }
    }

    #[test]
    fn flags_beat_drop_ins_which_beat_the_config_file() {
        let files = ["maxPods: 1\nport: 1\nhealthzPort: 1", "\nport: 2\nmaxPods: 2\nhealthzPort:"];
        let settings = settings("--max-pods=3", &files);
        assert_eq!(settings.value("max-pods", "maxPods").unwrap().value, "3");
        let port = settings.value("port", "port").unwrap();
        assert_eq!((port.value.as_str(), port.origin), ("2", Origin::line("1", 2)));
        assert_eq!(settings.value("healthz-port", "healthzPort"), None);
    }

    #[test]
    fn maps_merge_and_lists_are_replaced() {
        let files = [
            "featureGates: {A: true, B: true, C: true}\nclusterDNS: [a]\nkubeReserved: {cpu: '1'}",
            "featureGates: {B: null, D: no}\nclusterDNS: [b]",
        ];
        let settings = settings("--feature-gates=C=0 --kube-reserved=memory=1Gi", &files);
        let gates = ["A", "B", "C", "D"].map(|name| settings.gate(name).map(|gate| gate.value));
        assert_eq!(gates, [Some(true), None, Some(false), Some(false)]);
        assert_eq!(settings.list("cluster-dns", "clusterDNS").unwrap().value, ["b"]);
        assert!(settings.map("kube-reserved", "kubeReserved").keys().eq(["memory"]));
    }
}
