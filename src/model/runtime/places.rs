//! Where a runtime looks for its CNI config and plugins.

use serde::Serialize;

use super::{absolute, by_default};
use crate::syntax::{Located, Origin};

pub const CONFIGS: &str = "/etc/cni/net.d";

#[derive(Clone, Debug, Serialize)]
pub struct Places {
    pub configs: Located<String>,
    pub plugins: Vec<String>,
    /// Where the plugins' directories are set, or the file that leaves them at their default.
    pub plugins_set_at: Origin,
    pub choice: Choice,
    /// It runs the `loopback` plugin for every pod.
    pub runs_loopback: bool,
    /// It writes a config itself once the node is given its pods' addresses.
    pub has_template: bool,
    /// Its libcni is recent enough to take `"true"` for `true`.
    #[serde(skip)]
    pub takes_quoted_switch: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Choice {
    /// So many files by name, valid or not.
    First(usize),
    /// The first that loads, and has this name if one is given.
    FirstValid(Option<String>),
}

impl Places {
    /// The defaults of a runtime with this config file.
    pub fn new(file: &str, plugins: &[&str]) -> Self {
        Self {
            configs: by_default(CONFIGS, file),
            plugins: plugins.iter().map(|&directory| directory.to_owned()).collect(),
            plugins_set_at: Origin::file(file),
            choice: Choice::First(1),
            runs_loopback: true,
            has_template: false,
            takes_quoted_switch: true,
        }
    }

    pub fn set_plugins(&mut self, given: &[Located<String>]) {
        if let Some(first) = given.first() {
            self.plugins = given.iter().map(|directory| absolute(&directory.value)).collect();
            self.plugins_set_at = first.origin.clone();
        }
    }

    pub fn set_configs(&mut self, given: Option<Located<String>>) {
        if let Some(Located { value, origin }) = given {
            self.configs = Located { value: absolute(&value), origin };
        }
    }
}
