//! One of containerd's config files. Follows `loadConfigFile` and `resolveImports` in
//! `server/config/config.go`.

use std::sync::LazyLock;

use super::Build;
use crate::{
    model::{
        Gap,
        runtime::{
            BOM, Effect, Fault, absolute,
            schema::Schema,
            settings::{Decoder, Settings, Spelling},
        },
    },
    syntax::{
        Located, SyntaxError, toml,
        yaml::{Entry, Node},
    },
};

static TOP: LazyLock<Schema> =
    LazyLock::new(|| Schema::new(include_str!("../../../data/runtime/containerd.txt")));

pub struct ConfigFile {
    pub(super) path: String,
    pub(super) tree: Node,
    /// All but the plugins' tables.
    pub(super) top: Settings,
}

impl ConfigFile {
    pub fn parse(build: Build, path: &str, bytes: &[u8]) -> Result<Result<Self, Fault>, Gap> {
        let parsed = match bytes.strip_prefix(BOM) {
            Some(_) if build.is_2() => Err(SyntaxError::new(1, "a byte order mark")),
            rest => toml::parse(rest.unwrap_or(bytes)),
        };
        let tree = match parsed {
            Ok(tree) => tree,
            Err(error) => return Fault::unparsed(Effect::Exits, path, bytes, &error).map(Err),
        };
        let mut top = Settings::default();
        let keys = TOP.keys(Some(build.release));
        Decoder { file: path, spelling: spelling(build), settings: &mut top }.table(
            &keys,
            &[],
            &tree,
        );
        let mistyped = top.mistyped(Effect::Exits).next();
        Ok(mistyped.map_or(Ok(Self { path: path.to_owned(), tree, top }), Err))
    }

    pub fn imports(&self) -> Vec<Located<String>> {
        self.top.strings(&["imports"])
    }

    pub fn version(&self) -> Option<Located<i128>> {
        self.top.integer(&["version"]).filter(|version| version.value != 0)
    }

    pub(super) fn plugin_tables(&self) -> &[Entry] {
        self.tree.get("plugins").map_or(&[], Node::entries)
    }
}

/// Where an import leads. One with a `*` is a pattern, and may match nothing.
pub fn import_path(build: Build, importer: &str, import: &str) -> String {
    let directory = importer.rsplit_once('/').map_or("", |(directory, _)| directory);
    if import.starts_with('/') || (import.contains('*') && !build.since(1, 7, 16)) {
        return absolute(import);
    }
    absolute(&format!("{directory}/{import}"))
}

/// go-toml 1 tries a few spellings of a field; 2 takes any letter case.
pub(super) fn spelling(build: Build) -> Spelling {
    if build.is_2() {
        return str::eq_ignore_ascii_case;
    }
    |key, field| {
        let (first, rest) = field.split_at(1);
        let lower_first = first.to_lowercase() + rest;
        [field, &field.to_lowercase(), &field.to_uppercase(), &lower_first].contains(&key)
    }
}
