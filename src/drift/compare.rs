//! Holds the node's files against the baseline, and moves the baseline where a change is no drift.
//! Nothing here writes: the caller saves the state, or throws it away.

use std::{
    collections::{BTreeMap, BTreeSet},
    os::unix::fs::MetadataExt,
};

use jiff::{SignedDuration, Timestamp};

use super::{
    coverage::{self, Coverage},
    diff,
    lifecycle::{Lifecycle, is_set_by_joining},
    record::{Digester, NOTHING, Reading, Record},
    scope::{Globs, Scope, steps},
    state::{Baseline, EventKind, State},
};
use crate::{
    facts::drift::{Drift, Drifted, Kind},
    probe,
    root::{Resolved, Root},
    syntax::Format,
};

/// For DHCP and the programs that follow it to write their files after a boot.
const SETTLING: SignedDuration = SignedDuration::from_mins(5);
/// For an installer to finish after the node has its credentials.
const JOINING: SignedDuration = SignedDuration::from_mins(10);

pub struct Comparison<'a> {
    pub root: &'a Root,
    pub scope: &'a Scope,
    pub node: &'a Lifecycle,
    pub now: Timestamp,
    /// The files and directories whose changes the operator accepts; the empty path is all.
    pub accept: &'a [String],
}

#[derive(Default)]
pub struct Compared {
    pub drift: Drift,
    pub accepted: Vec<Drifted>,
}

pub fn is_within(path: &str, outer: &str) -> bool {
    path.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

impl Comparison<'_> {
    /// The files to compare. One in the baseline stays watched when no probe asks for it, as when
    /// it has vanished from its directory, unless the config has let go of it or it never was there.
    pub fn files(&self, state: &mut State) -> BTreeMap<String, Format> {
        let Scope { files, extra, ignore, .. } = self.scope;
        let named_before = Globs::new(&state.baseline.extra_paths);
        let stays = |path: &String| {
            let dropped = named_before.cover(path) && !extra.cover(path);
            let is_void = self.scope.is_whole() && state.baseline.files[path].is_void();
            files.contains_key(path) || !(dropped || is_void || ignore.cover(path))
        };
        let dropped = state.baseline.files.keys().filter(|path| !stays(path)).cloned();
        Vec::from_iter(dropped).iter().for_each(|path| coverage::forget(state, path));
        // Settings compare only with those of the same format.
        let recorded = (state.baseline.files.iter())
            .filter(|(path, record)| record.settings.is_some() || !files.contains_key(*path))
            .map(|(path, record)| (path.clone(), record.format));
        files.clone().into_iter().chain(recorded).collect()
    }

    pub fn run(&self, state: &mut State, files: &BTreeMap<String, Format>) -> Compared {
        self.notice_boot(state);
        let digester = Digester::new(&state.baseline.key);
        let before = Coverage::of(&state.baseline);
        let mut out = Compared::default();
        out.drift.unread = self.scope.unread.clone();
        out.drift.unread.extend(coverage::lost_directories(&state.baseline, self.scope));
        for (path, &format) in files {
            let known = state.baseline.files.contains_key(path);
            let is_new = !known && before.would_have_seen(&state.baseline, self.scope, path);
            match Reading::of(self.root, &digester, path, format) {
                Ok(reading) => {
                    out.drift.unrecorded += usize::from(!known && !is_new);
                    self.file(state, &digester, path, reading, is_new, &mut out);
                    self.update_format(state, &digester, path);
                }
                Err(error) if error.is_missing() => {}
                Err(error) => {
                    if !known && !is_new && !state.baseline.unread.contains(path) {
                        state.amend().unread.insert(path.clone());
                    }
                    out.drift.unread.insert(path.clone(), error.to_string());
                }
            }
        }
        let drifted = BTreeSet::from_iter(out.drift.files.iter().map(|file| &file.path));
        let over = |path: &String, _: &mut String| {
            !drifted.contains(path) && !out.drift.unread.contains_key(path)
        };
        for (path, _) in Vec::from_iter(state.history.noticed.extract_if(.., over)) {
            state.log(self.now, EventKind::Reverted, Some(Drifted::new(&path, Kind::Changed)));
        }
        self.catch_up(state);
        let is_unread = |path: &&String| out.drift.unread.contains_key(*path);
        let out_of_sight = state.history.noticed.keys().filter(is_unread).count();
        out.drift.drifted_files = out.drift.files.len() + out_of_sight;
        out.drift.paused_until = state.baseline.pause.map(|pause| pause.until);
        out.drift.joined = state.baseline.joined.is_some();
        out
    }

    fn notice_boot(&self, state: &mut State) {
        if let Some(boot) = self.node.boot.as_ref().filter(|boot| **boot != state.baseline.boot) {
            let baseline = state.amend();
            let generated = baseline.files.iter().filter(|(_, record)| record.generated);
            baseline.unsettled = generated.map(|(path, _)| path.clone()).collect();
            let booted = probe::uptime(self.root).and_then(|up| self.now.checked_sub(up).ok());
            (baseline.boot, baseline.booted) = (boot.clone(), booted.unwrap_or(self.now));
        }
    }

    fn file(
        &self,
        state: &mut State,
        digester: &Digester,
        path: &str,
        reading: Reading,
        is_new: bool,
        out: &mut Compared,
    ) {
        let old = state.baseline.files.get(path);
        if old.is_some_and(|old| {
            old.outside == reading.outside
                && (old.format == reading.format || old.outside.bytes.is_none())
        }) {
            if state.baseline.unsettled.contains(path) {
                state.amend().unsettled.remove(path);
            }
            return;
        }
        let new = reading.parse(digester, path);
        let nothing = Record::nothing(new.format);
        let old = old.or(is_new.then_some(&nothing));
        let Some((old, file)) =
            old.and_then(|old| Some((old, diff::between(digester, path, old, &new)?)))
        else {
            return self.adopt(state, path, new);
        };
        let fingerprint = new.fingerprint(digester);
        let is_unnoticed = state.history.noticed.get(path) != Some(&fingerprint);
        let regenerated = is_unnoticed
            && state.baseline.unsettled.contains(path)
            && old.outside.link == new.outside.link
            && (new.generated || new.outside.is == NOTHING);
        let accepted = if self.accept.iter().any(|outer| is_within(path, outer)) {
            out.accepted.push(file.clone());
            EventKind::Accepted
        } else if is_unnoticed && self.is_in_pause(&state.baseline, path) {
            EventKind::AcceptedInPause
        } else if self.is_joining(&state.baseline, &file, new.format) {
            EventKind::AcceptedOnJoining
        } else if regenerated && self.is_soon_after(state.baseline.booted, SETTLING) {
            return;
        } else if regenerated
            && new.outside.is != NOTHING
            && self.last_change(path).is_some_and(|at| at <= state.baseline.booted + SETTLING)
        {
            EventKind::AcceptedOnBoot
        } else {
            if is_unnoticed {
                out.drift.changes_total += 1;
                state.history.noticed.insert(path.to_owned(), fingerprint);
                state.log(self.now, EventKind::Drifted, Some(file.clone()));
            }
            if state.baseline.unsettled.contains(path) {
                state.amend().unsettled.remove(path);
            }
            return out.drift.files.push(Drifted { time: self.last_change(path), ..file });
        };
        state.history.noticed.remove(path);
        state.log(self.now, accepted, Some(file));
        self.adopt(state, path, new);
        // Changed, and nothing asks for it any more.
        if !self.scope.files.contains_key(path)
            && (accepted == EventKind::Accepted || state.baseline.files[path].outside.is == NOTHING)
        {
            coverage::forget(state, path);
        }
    }

    /// A file that was recorded as INI for want of a better format is recorded anew, as soon as it
    /// is byte for byte what the baseline holds.
    fn update_format(&self, state: &mut State, digester: &Digester, path: &str) {
        if let (Some(old), Some(&format)) =
            (state.baseline.files.get(path), self.scope.files.get(path))
            && old.format == Format::Ini
            && format.outranks(old.format)
            && let Ok(reading) = Reading::of(self.root, digester, path, format)
            && reading.outside == old.outside
        {
            self.adopt(state, path, reading.parse(digester, path));
        }
    }

    fn adopt(&self, state: &mut State, path: &str, record: Record) {
        let baseline = state.amend();
        baseline.unsettled.remove(path);
        baseline.unread.remove(path);
        baseline.files.insert(path.to_owned(), record);
    }

    /// False when the clock has gone back, so that no grace lasts for ever.
    fn is_soon_after(&self, start: Timestamp, span: SignedDuration) -> bool {
        (SignedDuration::ZERO..span).contains(&self.now.duration_since(start))
    }

    fn is_joining(&self, baseline: &Baseline, file: &Drifted, format: Format) -> bool {
        let path = &file.path;
        !self.scope.extra.cover(path)
            && baseline.joined.map_or_else(
                || is_set_by_joining(path),
                |at| {
                    self.is_soon_after(at, JOINING)
                        && self.node.ends_a_join(path, format, file.kind)
                },
            )
    }

    /// Nobody may have looked during the pause, so afterwards the file's own time decides.
    fn is_in_pause(&self, baseline: &Baseline, path: &str) -> bool {
        let Some(pause) = baseline.pause else { return false };
        self.now >= pause.from
            && (self.now <= pause.until
                || self.last_change(path).is_some_and(|at| at <= pause.until))
    }

    /// Of the file and of each link on the way to it; for one that is gone, of its directory.
    fn last_change(&self, path: &str) -> Option<Timestamp> {
        let changed = |path: &str| {
            let meta = self.root.link_metadata(path).ok()?;
            Timestamp::new(meta.ctime(), meta.ctime_nsec() as i32).ok()
        };
        let Resolved { path: end, links } = self.root.resolve(path).ok()?;
        let own = changed(&end).or_else(|| steps(&end).find_map(|(above, _)| changed(above)));
        links.iter().filter_map(|link| changed(link)).chain(own).max()
    }

    /// Brings the rest of the baseline up to date, once every file has been judged by the old one.
    fn catch_up(&self, state: &mut State) {
        let Scope { extra, ignore, unread, .. } = self.scope;
        if state.baseline.joined.is_none() && self.node.joined {
            state.amend().joined = Some(self.now);
        }
        if state.baseline.pause.is_some_and(|pause| !(pause.from..=pause.until).contains(&self.now))
        {
            state.amend().pause = None;
        }
        if !state.baseline.unsettled.is_empty()
            && !self.is_soon_after(state.baseline.booted, SETTLING)
        {
            state.amend().unsettled.clear();
        }
        // What a new pattern could not reach is no drift when it can.
        let mut extra = extra.texts();
        extra
            .retain(|glob| !unread.contains_key(glob) || state.baseline.extra_paths.contains(glob));
        let ignore = ignore.texts();
        if (&extra, &ignore) != (&state.baseline.extra_paths, &state.baseline.ignore) {
            let baseline = state.amend();
            (baseline.extra_paths, baseline.ignore) = (extra, ignore);
        }
        let afresh = self.accept.iter().any(String::is_empty);
        coverage::note_directories(self.root, self.scope, state, afresh);
    }
}
