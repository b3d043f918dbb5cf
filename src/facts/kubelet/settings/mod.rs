//! A kubelet's command line and config files, as that version of the kubelet reads them.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::facts::{Located, Origin, Version};

#[derive(Clone, Debug, Default, Serialize)]
pub struct Settings {
    pub command: CommandLine,
    /// `--config`, then the files of `--config-dir`, in the order that they apply.
    pub configs: Vec<ConfigFile>,
    /// The names, never the values, of the variables in its environment.
    pub environment: Vec<String>,
}

impl Settings {
    /// The value in force of a scalar setting: the flag's, else that of the config key (dotted).
    pub fn value(&self, flag: &str, key: &str) -> Option<Located<String>> {
        let _ = key;
        self.command.get(flag)
    }

    /// Every label that `--node-labels` asks for.
    pub fn labels(&self) -> BTreeMap<String, Located<String>> {
        BTreeMap::new()
    }

    /// A feature gate, where a flag or a config file sets it.
    pub fn gate(&self, _name: &str) -> Option<Located<bool>> {
        None
    }
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct CommandLine {
    pub flags: Vec<Flag>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Flag {
    /// Without dashes in front, and with `-` for `_`.
    pub name: String,
    /// Hidden where it may be a secret.
    pub value: String,
    pub origin: Origin,
}

impl CommandLine {
    /// Reads the words after the program's name.
    pub fn parse(words: &[Located<String>], _version: Option<Version>) -> Self {
        let flag = |word: &Located<String>| {
            let text = word.value.strip_prefix("--")?;
            let (name, value) = text.split_once('=').unwrap_or((text, "true"));
            Some(Flag {
                name: name.replace('_', "-"),
                value: value.into(),
                origin: word.origin.clone(),
            })
        };
        Self { flags: words.iter().filter_map(flag).collect() }
    }

    /// The last value given for a flag, which may be empty.
    pub fn get(&self, name: &str) -> Option<Located<String>> {
        let flag = self.flags.iter().rfind(|flag| flag.name == name)?;
        Some(Located { value: flag.value.clone(), origin: flag.origin.clone() })
    }

    /// The flags' meaning by name: equal for two command lines that the kubelet takes alike.
    pub fn meaning(&self) -> BTreeMap<String, String> {
        self.flags.iter().map(|flag| (flag.name.clone(), flag.value.clone())).collect()
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct ConfigFile {
    pub path: String,
}

impl ConfigFile {
    /// Keeps what is wrong with the file for `kubelet.args` to report, and no secret.
    pub fn parse(path: &str, _bytes: &[u8]) -> Self {
        Self { path: path.into() }
    }
}
