//! How containerd makes one config of its files. Follows `LoadConfig` in `server/config/config.go`,
//! and from 2.0 the `configMigration` of each plugin under `plugins/cri/`.

use std::sync::LazyLock;

use super::{
    Build,
    file::{ConfigFile, spelling},
    names,
};
use crate::{
    model::runtime::{
        Effect, Fault,
        schema::{Key, Schema},
        settings::{Decoder, Settings},
        shown, version,
    },
    syntax::{Located, Origin, yaml::Entry},
};

static PLUGINS: LazyLock<Schema> =
    LazyLock::new(|| Schema::new(include_str!("../../../data/runtime/containerd-plugins.txt")));

/// What stays in the `cri` table from config version 3 on.
const STREAMING: [&str; 6] = [
    "disable_tcp_service",
    "stream_server_address",
    "stream_server_port",
    "stream_idle_timeout",
    "enable_tls_streaming",
    "x509_key_pair_streaming",
];

pub struct Config<'a> {
    pub build: Build,
    pub main: &'a str,
    pub top: Settings,
    /// By the last word of each plugin's name, with all of CRI laid out as in config version 2.
    pub plugins: Settings,
    /// By their full names, like `required`.
    pub disabled: Vec<Located<String>>,
    pub required: Vec<Located<String>>,
    pub faults: Vec<Fault>,
    /// The version that counts for the whole.
    version: i128,
}

pub fn merge<'a>(build: Build, main: &'a str, files: &[ConfigFile]) -> Result<Config<'a>, Fault> {
    let mut config = Config {
        build,
        main,
        top: Settings::default(),
        plugins: Settings::default(),
        disabled: Vec::new(),
        required: Vec::new(),
        faults: Vec::new(),
        version: whole_version(build, files)?,
    };
    for file in files {
        config.top.merge(file.top.clone(), |path| path);
        for name in file.top.strings(&["disabled_plugins"]) {
            config.disabled.extend(config.listed_plugin(file, name)?);
        }
        for name in file.top.strings(&["required_plugins"]) {
            config.required.push(config.listed_plugin(file, name.clone())?.unwrap_or(name));
        }
    }
    let keys = PLUGINS.keys(Some(build.release));
    for file in files {
        for table in file.plugin_tables() {
            config.add_plugin(&keys, file, table)?;
        }
    }
    config.note_wrong_types();
    Ok(config)
}

fn whole_version(build: Build, files: &[ConfigFile]) -> Result<i128, Fault> {
    let release = build.release;
    let highest = match (release.major, release.minor) {
        (1, _) => 2,
        (2, ..=2) => 3,
        _ => 4,
    };
    let enforced =
        build.since(1, 7, 17) || (version(1, 6, 32)..version(1, 7, 0)).contains(&release);
    let stated: Vec<_> = files.iter().filter_map(ConfigFile::version).collect();
    let refuse = |at: &Located<i128>, problem: String, highest: i128| {
        let fix = format!("Write this file as version {highest}, with that version's tables.");
        Err(Fault::new("config-version", Effect::Exits, &at.origin).says(problem, fix))
    };
    if (version(2, 3, 0)..=version(2, 3, 4)).contains(&release)
        && let Some(later) = stated.iter().find(|later| later.value > stated[0].value)
    {
        let problem = format!("{release} takes no import of a higher version than the main file");
        return refuse(later, problem, stated[0].value);
    }
    // 2.x migrates a file of version 1 to the version that counts so far.
    match stated.iter().rfind(|stated| !build.is_2() || stated.value > 1) {
        Some(last) if last.value > highest && enforced => {
            let problem = format!("config version {} is too new for {release}", last.value);
            refuse(last, problem, highest)
        }
        Some(last) => Ok(last.value),
        None => Ok(if build.is_2() { highest } else { 1 }),
    }
}

impl Config<'_> {
    pub fn disabled(&self, name: &str) -> Option<&Located<String>> {
        self.disabled.iter().find(|disabled| disabled.value == name)
    }

    fn takes_short_names(&self, file: &ConfigFile) -> bool {
        if self.build.is_2() {
            return file.version().is_none_or(|version| version.value == 1);
        }
        self.version < 2
    }

    /// The full name of a plugin in a list; `None` if containerd matches it to none.
    fn listed_plugin(
        &self,
        file: &ConfigFile,
        name: Located<String>,
    ) -> Result<Option<Located<String>>, Fault> {
        let is_short = !name.value.contains('.');
        if self.takes_short_names(file) && is_short {
            return Ok(Some(Located { value: names::full_name(&name.value), ..name }));
        }
        if self.takes_short_names(file) && !self.build.is_2() {
            return Ok(None);
        }
        if is_short || (!self.build.is_2() && !is_uri(&name.value)) {
            return Err(needs_full_name(&name.value, &name.origin));
        }
        Ok(Some(name))
    }

    fn add_plugin(&mut self, keys: &[&Key], file: &ConfigFile, table: &Entry) -> Result<(), Fault> {
        let origin = Origin::line(&file.path, table.line);
        let written = Located { value: table.key.clone(), origin: origin.clone() };
        let name = match self.listed_plugin(file, written) {
            Ok(Some(name)) => name.value,
            Err(fault) if !self.build.is_2() => return Err(fault),
            Err(Fault { problem, fix, .. }) => {
                self.ignores(table, &origin, problem, fix);
                return Ok(());
            }
            Ok(None) => {
                let problem = "the config has no `version = 2`, so it is read as version 1";
                self.ignores(table, &origin, problem, "Put `version = 2` on the first line.");
                return Ok(());
            }
        };
        if !names::is_built_in(self.build, &name) || self.disabled(&name).is_some() {
            if names::CRI[1..].contains(&name.as_str()) && !self.build.is_2() {
                let problem = format!("{} knows no table of config version 3", self.build.release);
                let fix = format!("Move these settings to [plugins.\"{}\"].", names::CRI[0]);
                self.ignores(table, &origin, problem, fix);
            }
            return Ok(());
        }
        let id = names::id(&name);
        let mut settings = Settings::default();
        Decoder { file: &file.path, spelling: spelling(self.build), settings: &mut settings }
            .table(keys, &[id.to_owned()], &table.node);
        if id == "cri" && self.has_split_cri(file) {
            self.keep_streaming(&mut settings, file, table, &origin);
        }
        if !self.build.is_2() {
            self.drop_earlier_table(id, &settings, &origin);
        }
        self.plugins.merge(settings, as_version_2);
        Ok(())
    }

    fn has_split_cri(&self, file: &ConfigFile) -> bool {
        if self.build.since(2, 3, 0) {
            return file.version().is_some_and(|version| version.value >= 4);
        }
        self.build.is_2() && self.version >= 3
    }

    fn keep_streaming(
        &mut self,
        cri: &mut Settings,
        file: &ConfigFile,
        table: &Entry,
        at: &Origin,
    ) {
        let moved = cri.names(&["cri"]).into_iter().filter(|key| !STREAMING.contains(key));
        let moved: Vec<String> = moved.map(str::to_owned).collect();
        for key in &moved {
            cri.remove(&["cri", key]);
        }
        if moved.is_empty() {
            return;
        }
        let problem = match file.version().map(|version| version.value) {
            Some(2) => "a later file's `version = 3` counts for this one too".to_owned(),
            Some(3..) => format!("config version 3 has moved `{}` to another table", moved[0]),
            _ => "the config has no `version = 2`, so it is not migrated".to_owned(),
        };
        let fix = "Put `version = 2` on the first line of each file, or move these settings to \
                   io.containerd.cri.v1.runtime and io.containerd.cri.v1.images.";
        self.ignores(table, at, problem, fix);
    }

    /// In 1.x a later file's table takes the place of an earlier one's.
    fn drop_earlier_table(&mut self, id: &str, later: &Settings, at: &Origin) {
        let kept: std::collections::BTreeSet<_> = later.iter().map(|(path, _)| path).collect();
        let lost = self.plugins.iter().find(|(path, setting)| {
            id == "cri" && path[0] == id && setting.node.scalar().is_some() && !kept.contains(path)
        });
        if let Some((_, lost)) = lost {
            let file = &lost.origin.path;
            self.faults.push(Fault::new("import-replaces", Effect::Ignored, at).says(
                format!("this import takes the place of the whole CRI table of {file}"),
                format!("Move these settings into {file}: containerd 1.x does not merge tables."),
            ));
        }
        self.plugins.remove(&[id]);
    }

    fn ignores(
        &mut self,
        table: &Entry,
        at: &Origin,
        why: impl Into<String>,
        fix: impl Into<String>,
    ) {
        let is_cri = ["cri", "io"].contains(&table.key.as_str()) || table.key.contains(".cri");
        if is_cri && !table.node.entries().is_empty() {
            let problem = format!("{}, and these CRI settings are ignored", why.into());
            self.faults.push(Fault::new("table-ignored", Effect::Ignored, at).says(problem, fix));
        }
    }

    /// A runtime's options are decoded only when a pod asks for it, so `cri` judges those.
    fn note_wrong_types(&mut self) {
        let is_option = |path: &[String]| {
            path.iter().rev().nth(1).is_some_and(|table| table == "options") && path.len() > 4
        };
        let settings = self.plugins.iter().filter(|(path, _)| !is_option(path));
        self.faults.extend(settings.filter_map(|(_, setting)| setting.mistyped(Effect::Exits)));
    }
}

fn is_uri(name: &str) -> bool {
    name.starts_with("io.containerd.") && name.split('.').count() >= 4
}

fn needs_full_name(name: &str, origin: &Origin) -> Fault {
    let fix = match name {
        "io" => "Put the plugin's name in quotes: [plugins.\"io.containerd.…\"].".to_owned(),
        "cri" => format!("Write \"{}\" in a table's name; remove it from a list.", names::CRI[0]),
        _ if name.contains('.') => "Write it as io.containerd.TYPE.VERSION.NAME.".to_owned(),
        _ => format!("Write \"{}\".", shown(&names::full_name(name))),
    };
    let problem = format!("from config version 2, `{}` is no plugin's name", shown(name));
    Fault::new("plugin-name", Effect::Exits, origin).says(problem, fix)
}

/// Where config version 2 has a key of version 3.
fn as_version_2(path: Vec<String>) -> Vec<String> {
    let words: Vec<&str> = path.iter().map(String::as_str).collect();
    let moved = match words[..] {
        ["images", "pinned_images", "sandbox"] => vec!["cri", "sandbox_image"],
        ["images", "snapshotter"] => vec!["cri", "containerd", "snapshotter"],
        ["images" | "runtime", ..] => [&["cri"], &words[1..]].concat(),
        _ => return path,
    };
    moved.into_iter().map(str::to_owned).collect()
}
