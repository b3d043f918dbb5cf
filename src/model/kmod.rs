//! Whether a kernel can load a module. Follows `kmod_module_probe_insert_module` in libkmod's
//! `libkmod-module.c`, and `blacklisted` in the kernel's `kernel/module/main.c`.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::path::file_name;
use crate::syntax::{
    Located, Origin,
    kmod::{Loaded, Rule, normal},
};

/// How a module is asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Route {
    /// `modprobe NAME`, which pays no heed to `blacklist`.
    Name,
    /// The kernel or udev asks for an alias, such as `rtnl-link-veth`.
    Alias,
    /// systemd-modules-load, which asks by name and heeds `blacklist` all the same.
    List,
}

/// What a kernel's directory holds of the modules that matter.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Tree {
    pub release: String,
    pub directory: String,
    /// Each module of `modules.dep`, with all that it needs.
    pub modules: BTreeMap<String, Vec<String>>,
    pub built_in: BTreeSet<String>,
    /// A module that is in neither list is missing from the next kernel.
    pub is_whole: bool,
    /// The files that are listed, and are missing or empty, by module.
    pub lost: BTreeMap<String, String>,
    /// The index of names or that of aliases, where it is missing or empty.
    pub lost_index: Option<(Route, String)>,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Kmod {
    /// Those of `modprobe.d`, then those of the command line.
    #[serde(skip)]
    pub rules: Vec<Located<Rule>>,
    /// The names in `module_blacklist=`.
    pub refused: Vec<Located<String>>,
    pub tree: Option<Tree>,
    /// In the running kernel.
    pub loaded: Option<BTreeMap<String, Loaded>>,
    /// What the running kernel shows of the parameters that `rules` set, by `module.parameter`.
    #[serde(skip)]
    pub parameters: BTreeMap<String, String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Obstacle {
    /// The module itself, or one that it needs.
    pub module: String,
    pub kind: Kind,
    pub origin: Origin,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Kind {
    Blacklist,
    /// By the kernel itself.
    Refused,
    /// A command that loads nothing runs in its place.
    Install,
    /// A command runs in its place, and may load it.
    Script,
    Alias,
    /// The name of a parameter whose value the kernel rejects.
    BadOption(String),
    Missing,
    LostFile,
    LostIndex,
}

impl Kmod {
    pub fn is_loaded(&self, name: &str) -> bool {
        self.loaded.as_ref().is_some_and(|all| all.contains_key(name))
    }

    pub fn is_held(&self, name: &str) -> bool {
        self.loaded.as_ref().and_then(|all| all.get(name)).is_some_and(|it| it.is_held)
    }

    /// Whether the next kernel is known not to have it built in.
    pub fn must_load(&self, name: &str) -> bool {
        match &self.tree {
            Some(tree) if tree.built_in.contains(name) => false,
            Some(tree) if tree.is_whole || tree.modules.contains_key(name) => true,
            _ => self.is_loaded(name),
        }
    }

    /// All that a module needs, by the index or else by the running kernel.
    pub fn dependencies<'a>(&'a self, name: &'a str) -> Vec<&'a str> {
        if let Some(listed) = self.tree.as_ref().and_then(|tree| tree.modules.get(name)) {
            return listed.iter().map(String::as_str).collect();
        }
        let (mut found, mut pending) = (Vec::new(), vec![name]);
        while let Some(user) = pending.pop() {
            for (other, loaded) in self.loaded.iter().flatten() {
                if loaded.used_by.iter().any(|it| it == user) && !found.contains(&other.as_str()) {
                    found.push(other.as_str());
                    pending.push(other);
                }
            }
        }
        found.retain(|other| self.must_load(other));
        found
    }

    /// What stops a request. One that is certain comes before a script.
    pub fn obstacle(&self, name: &str, route: Route) -> Option<Obstacle> {
        let modules = [name].into_iter().chain(self.dependencies(name));
        let all = modules.filter_map(|module| self.obstacle_to_insert(module));
        let all = self.obstacle_to_find(name, route).into_iter().chain(all);
        all.min_by_key(|obstacle| obstacle.kind == Kind::Script)
    }

    fn obstacle_to_find(&self, name: &str, route: Route) -> Option<Obstacle> {
        let at = |kind, origin| Some(Obstacle { module: name.to_owned(), kind, origin });
        if let Some(tree) = &self.tree {
            if let Some((lost, path)) = &tree.lost_index
                && (*lost == Route::Name || route == Route::Alias)
            {
                return at(Kind::LostIndex, Origin::file(path));
            }
            if tree.is_whole && !tree.modules.contains_key(name) {
                return at(Kind::Missing, Origin::file(format!("{}/modules.dep", tree.directory)));
            }
        }
        self.rules.iter().find_map(|Located { value, origin }| match value {
            Rule::Blacklist(listed) if listed == name && route != Route::Name => {
                at(Kind::Blacklist, origin.clone())
            }
            Rule::Alias { name: alias, module }
                if route != Route::Alias && module != name && fits(alias, name) =>
            {
                at(Kind::Alias, origin.clone())
            }
            _ => None,
        })
    }

    fn obstacle_to_insert(&self, name: &str) -> Option<Obstacle> {
        let refused = self.refused.iter().find(|it| it.value == name);
        let lost = || self.tree.as_ref()?.lost.get(name);
        let (kind, origin) = (refused.map(|it| (Kind::Refused, it.origin.clone())))
            .or_else(|| lost().map(|path| (Kind::LostFile, Origin::file(path))))
            .or_else(|| self.install(name))
            .or_else(|| self.bad_option(name))?;
        Some(Obstacle { module: name.to_owned(), kind, origin })
    }

    /// The first command counts, and none where the module has a `softdep`.
    fn install(&self, module: &str) -> Option<(Kind, Origin)> {
        const IDLE: [&str; 7] = ["true", "false", ":", "exit", "echo", "logger", "null"];
        let (command, origin) = self.rules.iter().find_map(|rule| match &rule.value {
            Rule::Install { name, command } if fits(name, module) => Some((command, &rule.origin)),
            _ => None,
        })?;
        let is_soft =
            |rule: &Located<Rule>| matches!(&rule.value, Rule::Softdep(it) if fits(it, module));
        let command = command.split(" #").next().unwrap_or_default();
        let programs = command.split([';', '&', '|']).filter_map(|it| it.split_whitespace().next());
        let mut programs = programs.map(|program| file_name(program.trim_matches(['"', '\''])));
        let loads = ["modprobe", "insmod"].iter().any(|program| command.contains(program));
        if self.rules.iter().any(is_soft) || loads && normal(command).contains(module) {
            return None;
        }
        let is_idle = programs.all(|program| IDLE.contains(&program));
        Some((if is_idle { Kind::Install } else { Kind::Script }, origin.clone()))
    }

    /// The kernel passes over a parameter that it does not know, and rejects a value of another type.
    fn bad_option(&self, module: &str) -> Option<(Kind, Origin)> {
        self.rules.iter().find_map(|rule| {
            let Rule::Options { name, options } = &rule.value else { return None };
            let is_bad = |(key, value): &(String, Option<&str>)| {
                let now = self.parameters.get(&format!("{module}.{key}"));
                now.is_some_and(|now| !is_like(now, *value))
            };
            let (key, _) = parameters(options).filter(|_| name == module).find(is_bad)?;
            Some((Kind::BadOption(key), rule.origin.clone()))
        })
    }
}

/// The names and values in a rule's options.
pub fn parameters(options: &str) -> impl Iterator<Item = (String, Option<&str>)> {
    options.split_ascii_whitespace().map(|word| match word.split_once('=') {
        Some((key, value)) => (normal(key), Some(value.trim_matches('"'))),
        None => (normal(word), None),
    })
}

/// Whether a value suits a parameter that has the value `now`.
fn is_like(now: &str, value: Option<&str>) -> bool {
    let is_number = |text: &str| {
        let digits = text.trim_start_matches(['+', '-']);
        match digits.strip_prefix("0x") {
            Some(hex) => u64::from_str_radix(hex, 16).is_ok(),
            None => digits.parse::<u64>().is_ok(),
        }
    };
    match now {
        "Y" | "N" => value.map(str::to_lowercase).is_none_or(|value| {
            value.starts_with(['y', 'n', 't', 'f', 'e', 'd', '1', '0'])
                || value.starts_with("on")
                || value.starts_with("of")
        }),
        _ if is_number(now) => value.is_some_and(|value| value.split(',').all(is_number)),
        _ => true,
    }
}

fn fits(pattern: &str, name: &str) -> bool {
    pattern == name
        || pattern.contains(['*', '?', '['])
            && glob::Pattern::new(pattern).is_ok_and(|pattern| pattern.matches(name))
}
