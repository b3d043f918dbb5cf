//! Which files drift covers: those that the probes read, and those that the config names.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, anyhow};
use glob::{MatchOptions, Pattern};

use crate::{
    config::Config,
    root::{Root, Watch},
    settings::guess,
    syntax::{Format, secret::scrub_text},
};

/// Files and directories that `drift.extra_paths` may lead through.
const MOST_EXTRA: usize = 10_000;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Scope {
    pub files: BTreeMap<String, Format>,
    /// Those in which a new file is drift, with the ending of the names that are looked for.
    pub directories: BTreeMap<String, &'static str>,
    /// The files that `drift.extra_paths` leads to.
    pub matched: BTreeSet<String>,
    /// `drift.extra_paths`, and the files of `[[expect]]` rules.
    pub extra: Globs,
    /// `drift.ignore`, and our own state.
    pub ignore: Globs,
    /// Why a pattern could not be followed to its end, or a directory be listed.
    pub unread: BTreeMap<String, String>,
    /// The probes that came to no result, and so may not have named all their files.
    pub failed_probes: Vec<&'static str>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Globs(Vec<Pattern>);

impl Globs {
    pub fn new<T: AsRef<str>>(texts: impl IntoIterator<Item = T>) -> Self {
        let parse = |text: T| Pattern::new(text.as_ref().trim_end_matches('/')).ok();
        Self(texts.into_iter().filter_map(parse).collect())
    }

    pub fn texts(&self) -> BTreeSet<String> {
        self.0.iter().map(Pattern::to_string).collect()
    }

    /// Whether one matches the path, or a directory above it.
    pub fn cover(&self, path: &str) -> bool {
        let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
        let matches = |path: &str| self.0.iter().any(|glob| glob.matches_with(path, options));
        matches(path) || steps(path).any(|(directory, _)| matches(directory))
    }

    /// Whether one leads to the file. A directory stands for its files only without a wildcard.
    pub fn lead_to(&self, path: &str) -> bool {
        let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
        self.0.iter().any(|glob| {
            glob.matches_with(path, options)
                || steps(path).any(|(directory, _)| directory == glob.as_str())
        })
    }
}

/// Each directory above a path, the nearest first, with the name in it that leads on.
pub fn steps(path: &str) -> impl Iterator<Item = (&str, &str)> {
    std::iter::successors(path.rsplit_once('/'), |(directory, _)| directory.rsplit_once('/'))
}

pub fn is_in_memory(path: &str) -> bool {
    path.starts_with("/run/") || path.starts_with("/var/run/")
}

impl Scope {
    /// Whether a file that it lacks is one that nothing names.
    pub fn is_whole(&self) -> bool {
        self.failed_probes.is_empty() && self.unread.is_empty()
    }

    pub fn new(root: &Root, config: &Config) -> Self {
        let seen = root.seen();
        let named = config.expect.iter().filter_map(|rule| rule.file()).map(Pattern::escape);
        let ours = Pattern::escape(&config.state_dir.to_string_lossy());
        let mut scope = Self {
            extra: Globs::new(config.drift.extra_paths.iter().cloned().chain(named)),
            ignore: Globs::new(config.drift.ignore.iter().chain([&ours])),
            ..Self::default()
        };
        let mut walk = Walk { root, scope: &mut scope, left: MOST_EXTRA };
        for pattern in Globs::new(&config.drift.extra_paths).texts() {
            let parts = Vec::from_iter(pattern.split('/').filter(|part| !part.is_empty()));
            if let Err(why) = walk.expand("", &parts, true) {
                walk.scope.unread.insert(pattern, why.to_string());
            }
        }
        for (path, watch) in seen.files {
            let Some(format) = watch.format() else { continue };
            // Profiles and units in /run come and go with links, pods and boots.
            let fleeting = is_in_memory(&path) && format != Format::ResolvConf;
            let counts = !fleeting || scope.extra.cover(&path);
            // A path that a slip has joined to a secret leads nowhere, and must not be stored.
            let is_slip = || scrub_text(&path) != path && root.exists(&path) != Ok(true);
            if counts && !scope.ignore.cover(&path) && !is_slip() {
                scope.files.insert(path, format);
            }
        }
        let counts = |path: &String| !is_in_memory(path) && scrub_text(path) == **path;
        let is_watched = |path: &String| counts(path) && !scope.ignore.cover(path);
        let unlisted =
            Vec::from_iter(seen.unlisted.into_iter().filter(|(path, _)| is_watched(path)));
        scope.unread.extend(unlisted);
        let listed = seen.directories.into_iter().filter(|(path, _)| counts(path));
        scope.directories =
            listed.map(|(path, suffix)| (path.trim_end_matches('/').to_owned(), suffix)).collect();
        scope
    }
}

struct Walk<'a> {
    root: &'a Root,
    scope: &'a mut Scope,
    left: usize,
}

impl Walk<'_> {
    /// Adds what the `parts` of a pattern lead to from `path`. A path that is `literal`, with no
    /// wildcard in it, counts even while nothing is there.
    fn expand(&mut self, path: &str, parts: &[&str], literal: bool) -> Result<()> {
        if self.scope.ignore.cover(path) {
            return Ok(());
        }
        let too_many = || anyhow!("drift.extra_paths leads through more than {MOST_EXTRA} files");
        self.left = self.left.checked_sub(1).ok_or_else(too_many)?;
        match parts {
            [] => match self.root.metadata(path) {
                Ok(meta) if meta.is_dir() && literal => self.expand(path, &["**", "*"], false),
                Ok(meta) if meta.is_dir() => Ok(()),
                Err(error) if error.is_missing() && !literal => {
                    self.root.watch(path, Watch::Wake);
                    Ok(())
                }
                _ => {
                    self.scope.files.insert(path.to_owned(), guess(path));
                    self.scope.matched.insert(path.to_owned());
                    Ok(())
                }
            },
            ["**"] => self.expand(path, &["**", "*"], false),
            ["**", rest @ ..] => {
                self.expand(path, rest, false)?;
                for child in self.children(path, "*")? {
                    // A link may lead in a circle, or out into the whole disk.
                    if self.is_directory(&child) && self.root.link_target(&child) == Ok(None) {
                        self.expand(&child, parts, false)?;
                    }
                }
                Ok(())
            }
            [part, rest @ ..] if !part.contains(['*', '?', '[']) => {
                self.expand(&format!("{path}/{part}"), rest, literal)
            }
            [part, rest @ ..] => {
                let mut children = self.children(path, part)?;
                children.retain(|child| rest.is_empty() || self.is_directory(child));
                children.iter().try_for_each(|child| self.expand(child, rest, false))
            }
        }
    }

    fn is_directory(&self, path: &str) -> bool {
        self.root.metadata(path).is_ok_and(|meta| meta.is_dir())
    }

    /// A wildcard passes over what editors leave behind: `.name.swp`, `name~`.
    fn children(&self, directory: &str, part: &str) -> Result<Vec<String>> {
        let options = MatchOptions { require_literal_leading_dot: true, ..MatchOptions::new() };
        let glob = Pattern::new(part).map_err(|error| anyhow!(error.msg))?;
        let listed = if directory.is_empty() { "/" } else { directory };
        let names = self.root.list(listed, "", Watch::Wake)?;
        let fits = |name: &&String| glob.matches_with(name, options) && !name.ends_with('~');
        Ok(names.iter().filter(fits).map(|name| format!("{directory}/{name}")).collect())
    }
}
