//! The places that a boot empties.

use std::path::Path;

use crate::{
    model::{Gap, runtime::shown},
    probe::systemd::drop_ins,
    root::{Root, Watch},
    syntax::{
        Located,
        mountinfo::{self, Mount},
        tmpfiles::{self, Rule},
    },
};

/// A system that keeps one of these in memory fills it at each boot.
const FILLED: [&str; 4] = ["/", "/etc", "/usr", "/dev"];

pub struct Memory<'a> {
    root: &'a Root,
    /// Empty where a copy leaves them out.
    pub mounts: Vec<Mount>,
    rules: Vec<Located<Rule>>,
}

pub struct Loss {
    /// The path that was asked for, or where its links lead.
    pub path: String,
    /// Such as "under /run".
    pub why: String,
}

impl<'a> Memory<'a> {
    pub fn read(root: &'a Root) -> Result<Self, Gap> {
        let table = root.read_optional("/proc/1/mountinfo", Watch::No)?;
        let mounts = table.map(|file| mountinfo::parse(&file.text())).unwrap_or_default();
        let mut rules = Vec::new();
        for file in drop_ins::of_directory(root, "tmpfiles.d", Watch::No)? {
            let located = |rule: Rule| Located { origin: file.origin(rule.line), value: rule };
            rules.extend(tmpfiles::parse(&file.text()).into_iter().map(located));
        }
        Ok(Self { root, mounts, rules })
    }

    /// What the boot takes away on the way to a path, and tmpfiles.d does not make again.
    pub fn loss(&self, path: &str) -> Result<Option<Loss>, Gap> {
        let resolved = self.root.resolve(path)?;
        Ok([resolved.path].into_iter().chain(resolved.links).find_map(|path| {
            let why = self.why_emptied(&path).filter(|_| !self.is_made(&path))?;
            Some(Loss { path, why })
        }))
    }

    fn why_emptied(&self, path: &str) -> Option<String> {
        let is_under = |top: &str| path.strip_prefix(top).is_some_and(|it| it.starts_with('/'));
        let is_in_memory = |mount: &&Mount| {
            ["tmpfs", "ramfs"].contains(&mount.fs_type.as_str())
                && !FILLED.contains(&mount.point.as_str())
                && !mount.point.starts_with("/sys/")
                && mount.point != path
        };
        if let Some(top) = ["/run", "/var/run", "/dev/shm"].into_iter().find(|top| is_under(top)) {
            return Some(format!("under {top}"));
        } else if is_under("/tmp") && self.mounts.is_empty() {
            return Some("under /tmp".into());
        } else if let Some(mount) = mountinfo::holding(&self.mounts, path).filter(is_in_memory) {
            return Some(format!("on the tmpfs at {}", shown(&mount.point)));
        }
        let removes = |rule: &&Located<Rule>| {
            let (skipped, depth) = match rule.value.kind {
                'r' => (0, 1),
                'R' => (0, usize::MAX),
                'D' => (1, usize::MAX),
                _ => return false,
            };
            let options =
                glob::MatchOptions { require_literal_separator: true, ..glob::MatchOptions::new() };
            let mut places = Path::new(path).ancestors().skip(skipped).take(depth);
            glob::Pattern::new(&rule.value.path)
                .is_ok_and(|pattern| places.any(|place| pattern.matches_path_with(place, options)))
        };
        self.rules.iter().find(removes).map(|rule| format!("removed by {}", rule.origin))
    }

    /// Whether tmpfiles.d makes it.
    pub fn is_made(&self, path: &str) -> bool {
        self.rules.iter().any(|Located { value: rule, .. }| match rule.kind {
            'f' | 'F' | 'p' => rule.path == path,
            'd' | 'D' | 'v' | 'q' | 'Q' => Path::new(&rule.path).starts_with(path),
            'L' | 'C' => Path::new(path).starts_with(&rule.path),
            _ => false,
        })
    }
}
