//! Which directories to watch, and which events in them matter.
//!
//! A watch on a file ends when another is renamed over it. So the watches are on directories:
//! each one on the way to a file, through every link, for the one name that leads on.

use std::{
    collections::{BTreeMap, BTreeSet},
    ffi::OsString,
    path::{Path, PathBuf},
};

use notify::{Event, EventKind, event::ModifyKind};

use crate::root::{Root, Watched};

#[derive(Default)]
pub struct Plan {
    /// By their place on this machine, which has no link in it. Some do not exist yet.
    pub directories: BTreeMap<PathBuf, Interest>,
    state_dir: PathBuf,
}

#[derive(Default)]
pub struct Interest {
    /// The entries whose every change matters.
    pub names: BTreeSet<OsString>,
    /// An entry that ends in one of these matters when it comes or goes.
    pub suffixes: BTreeSet<&'static str>,
}

impl Plan {
    pub fn new(root: &Root, seen: &Watched, state_dir: &Path) -> Self {
        let mut plan = Self::default();
        for path in seen.files.keys() {
            plan.lead_to(root, path);
        }
        for (path, suffix) in &seen.directories {
            let place = plan.lead_to(root, path);
            plan.directories.entry(place).or_default().suffixes.insert(suffix);
        }
        if let Ok(resolved) = root.resolve(&state_dir.to_string_lossy()) {
            plan.state_dir = root.locate(&resolved.path);
        }
        plan
    }

    /// Adds every step on the way to a path, and returns where it leads.
    fn lead_to(&mut self, root: &Root, path: &str) -> PathBuf {
        // A loop of links, or a closed directory, is mended somewhere along the path as written.
        let (end, links) = match root.resolve(path) {
            Ok(resolved) => (resolved.path, resolved.links),
            Err(_) => (path.to_owned(), Vec::new()),
        };
        for step in links.iter().chain([&end]).flat_map(|hop| Path::new(hop).ancestors()) {
            if let (Some(parent), Some(name)) = (step.parent(), step.file_name()) {
                let parent = root.locate(&parent.to_string_lossy());
                self.directories.entry(parent).or_default().names.insert(name.to_owned());
            }
        }
        root.locate(&end)
    }

    pub fn cares(&self, event: &Event) -> bool {
        let renamed = matches!(event.kind, EventKind::Modify(ModifyKind::Name(_)));
        let comes_or_goes = renamed || event.kind.is_create() || event.kind.is_remove();
        let matters = |path: &Path| {
            let (parent, name) = (path.parent()?, path.file_name()?);
            let interest = self.directories.get(parent)?;
            let fits = |suffix: &&str| name.as_encoded_bytes().ends_with(suffix.as_bytes());
            // The daemon saves its state by a rename. A command also touches the file afterwards.
            let ours = renamed && parent == self.state_dir;
            let listed = comes_or_goes && interest.suffixes.iter().any(fits);
            Some(!ours && (listed || interest.names.contains(name)))
        };
        event.need_rescan() || event.paths.iter().any(|path| matters(path) == Some(true))
    }
}
