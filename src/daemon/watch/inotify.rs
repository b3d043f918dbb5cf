//! Keeps the kernel's watches in step with a plan.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs, io,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, PoisonError},
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use notify::{ErrorKind, Event, EventKindMask, INotifyWatcher, RecursiveMode, Watcher};

use super::{
    pace::Signal,
    plan::{Interest, Plan},
};

/// How far the clock that stamps files can lag.
const TICK: Duration = Duration::from_millis(20);

#[derive(Default)]
pub struct Watches {
    watcher: Option<INotifyWatcher>,
    /// Shared with the watcher's thread.
    plan: Arc<Mutex<Arc<Plan>>>,
    /// The device and inode that each watch was installed on.
    inodes: BTreeMap<PathBuf, (u64, u64)>,
}

impl Watches {
    /// False if the kernel refused a watch. Raises the signal if something changed after the run
    /// `began` and before it was watched.
    pub fn install(&mut self, plan: Plan, began: SystemTime, signal: &Arc<Signal>) -> bool {
        let plan = Arc::new(plan);
        let old = {
            let mut shared = self.plan.lock().unwrap_or_else(PoisonError::into_inner);
            std::mem::replace(&mut *shared, plan.clone())
        };
        if self.watcher.is_none() {
            self.watcher = start(self.plan.clone(), signal.clone()).ok();
        }
        let Some(watcher) = &mut self.watcher else { return false };
        let Ok(alive) = watcher.watched_paths() else {
            self.watcher = None;
            return false;
        };
        let mut alive = BTreeSet::from_iter(alive.iter().map(|watch| watch.path.as_path()));
        let inodes: BTreeMap<_, _> = (plan.directories.keys())
            .filter_map(|path| Some((path, fs::metadata(path).ok().filter(fs::Metadata::is_dir)?)))
            .map(|(path, meta)| (path.clone(), (meta.dev(), meta.ino())))
            .collect();
        alive.retain(|path| {
            let good = inodes.get(*path).is_some_and(|now| self.inodes.get(*path) == Some(now));
            if !good {
                watcher.unwatch(path).ok();
            }
            good
        });
        self.inodes = inodes;

        let mut complete = true;
        for (path, interest) in &plan.directories {
            let watched = alive.contains(path.as_path());
            if !self.inodes.contains_key(path) {
                continue;
            }
            if !watched && let Err(error) = watcher.watch(path, RecursiveMode::NonRecursive) {
                complete &= is_out_of_reach(&error);
                continue;
            }
            let before = if watched { old.directories.get(path) } else { None };
            if missed(path, interest, before, began) {
                signal.raise();
            }
        }
        complete
    }
}

fn start(plan: Arc<Mutex<Arc<Plan>>>, signal: Arc<Signal>) -> notify::Result<INotifyWatcher> {
    let handle = move |event: notify::Result<Event>| {
        let plan = plan.lock().unwrap_or_else(PoisonError::into_inner);
        if event.ok().is_none_or(|event| plan.cares(&event)) {
            signal.raise();
        }
    };
    // Without this mask, our own reads would be events.
    INotifyWatcher::new(handle, notify::Config::default().with_event_kinds(EventKindMask::CORE))
}

/// Whether polling would see no more than inotify does.
fn is_out_of_reach(error: &notify::Error) -> bool {
    match &error.kind {
        ErrorKind::Io(error) => error.kind() == io::ErrorKind::PermissionDenied,
        kind => matches!(kind, ErrorKind::PathNotFound),
    }
}

/// Whether anything that matters now, and did not `before`, has changed since the run began.
fn missed(directory: &Path, now: &Interest, before: Option<&Interest>, began: SystemTime) -> bool {
    // Whole seconds, which is all that some file systems keep.
    let began = (began - TICK).duration_since(UNIX_EPOCH).unwrap_or_default().as_secs() as i64;
    let recent = |path: &Path| fs::symlink_metadata(path).map(|meta| meta.ctime() >= began);
    let entries_changed = || recent(directory).unwrap_or(true);
    let mut names = now.names.iter().filter(|name| before.is_none_or(|b| !b.names.contains(*name)));
    let newly_listed = now.suffixes.iter().any(|s| before.is_none_or(|b| !b.suffixes.contains(s)));
    (newly_listed && entries_changed())
        || names.any(|name| recent(&directory.join(name)).unwrap_or_else(|_| entries_changed()))
}
