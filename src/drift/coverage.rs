//! Tells a file that is new from one that a new release or config has only now begun to watch.

use super::{
    record::NOTHING,
    scope::{Globs, Scope, steps},
    state::{Baseline, State},
};
use crate::root::{Root, Watch};

/// The config's patterns when the baseline was last brought up to date.
pub struct Coverage {
    extra: Globs,
    ignore: Globs,
}

impl Coverage {
    pub fn of(baseline: &Baseline) -> Self {
        Self { extra: Globs::new(&baseline.extra_paths), ignore: Globs::new(&baseline.ignore) }
    }

    /// Whether a file that the baseline lacks would be in it, had it been there. A file that is
    /// asked for by name is recorded even while it is missing, so only a pattern or a listing can
    /// have missed one.
    pub fn would_have_seen(&self, baseline: &Baseline, scope: &Scope, path: &str) -> bool {
        let is_new_in = |(directory, name): (&str, &str)| {
            baseline.directories.get(directory).is_some_and(|names| !names.contains(name))
                && baseline.suffixes.get(directory).is_none_or(|then| path.ends_with(then))
                && scope.directories.get(directory).is_some_and(|now| path.ends_with(now))
        };
        let is_new_match = scope.matched.contains(path) && self.extra.lead_to(path);
        !self.ignore.cover(path)
            && !baseline.unread.contains(path)
            && (is_new_match || steps(path).any(is_new_in))
    }
}

/// Records what else lies in each directory that is listed for the first time, or `afresh` in all.
pub fn note_directories(root: &Root, scope: &Scope, state: &mut State, afresh: bool) {
    for (directory, &suffix) in &scope.directories {
        if (afresh || !state.baseline.directories.contains_key(directory))
            && let Ok(mut names) = root.list(directory, "", Watch::No)
        {
            names.retain(|name| !scope.files.contains_key(&format!("{directory}/{name}")));
            state.amend().directories.insert(directory.clone(), names.into_iter().collect());
        }
        if state.baseline.suffixes.get(directory).is_none_or(|then| then != suffix) {
            state.amend().suffixes.insert(directory.clone(), suffix.to_owned());
        }
    }
}

/// A directory of the baseline that a failed probe did not get to, with the reason.
pub fn lost_directories(baseline: &Baseline, scope: &Scope) -> Option<(String, String)> {
    let probe = scope.failed_probes.first()?;
    let is_lost =
        |path: &&String| !scope.directories.contains_key(*path) && !scope.ignore.cover(path);
    let path = baseline.directories.keys().find(is_lost)?;
    Some((
        path.clone(),
        format!("the {probe} probe failed, so a new file in {path} would not be seen"),
    ))
}

/// Stops watching a file. If it is there, it is not new when it is watched again.
pub fn forget(state: &mut State, path: &str) {
    let baseline = state.amend();
    if baseline.files.remove(path).is_some_and(|record| record.outside.is != NOTHING)
        && let Some((directory, name)) = path.rsplit_once('/')
        && let Some(names) = baseline.directories.get_mut(directory)
    {
        names.insert(name.to_owned());
    }
}
