//! Notices that a watched file, or the kernel's hostname, has changed.

mod hostname;
mod inotify;
mod pace;
mod plan;
#[cfg(test)]
mod tests;

use std::{
    sync::{Arc, Mutex},
    time::{Duration, SystemTime},
};

use tokio::time::{Instant, sleep_until};

use crate::{
    model::Gap,
    probe::Context,
    root::{Root, Stamp, Watched, stall},
};

const POLL: Duration = Duration::from_secs(1);
/// For a look at the file system, which may hang.
const TIMEOUT: Duration = Duration::from_millis(1500);
/// A mount over a watched directory raises no event, so even quiet watches are installed again.
const REFRESH: Duration = Duration::from_secs(600);

#[derive(Default)]
pub struct Watcher {
    signal: Arc<pace::Signal>,
    pace: pace::Pace,
    watches: Arc<Mutex<inotify::Watches>>,
    hostname: Option<hostname::Hostname>,
    seen: Arc<Watched>,
    /// When the watches were installed, unless something has changed since.
    installed: Option<Instant>,
    poller: Option<Poller>,
}

impl Watcher {
    pub fn new(root: &Root) -> Self {
        Self { hostname: root.live().ok().and_then(hostname::Hostname::watch), ..Self::default() }
    }

    /// After each run: watches what `context.root` has seen since `context.started`.
    pub async fn follow(&mut self, context: &Context) {
        let seen = context.root.seen();
        if seen != *self.seen {
            self.seen = Arc::new(seen);
            self.poller = None;
        } else if self.installed.is_some_and(|installed| installed.elapsed() < REFRESH) {
            return;
        }
        let (seen, watches, signal) =
            (self.seen.clone(), self.watches.clone(), self.signal.clone());
        let (config, began) =
            (context.config.clone(), SystemTime::now() - context.started.elapsed());
        let install = move |root: &Root| {
            let plan = plan::Plan::new(root, &seen, &config.state_dir);
            // Held only by an earlier attempt that still hangs.
            Ok(watches.try_lock().is_ok_and(|mut watches| watches.install(plan, began, &signal)))
        };
        if context.read_once("the watched directories", Instant::now() + TIMEOUT, install).await
            == Ok(true)
        {
            (self.installed, self.poller) = (Some(Instant::now()), None);
        } else {
            self.installed = None;
            let root = context.root.fresh();
            self.poller.get_or_insert(Poller { root, due: Instant::now(), stamp: None });
        }
    }

    /// Returns when it is time to look again. `other` is one more source of events, which are paced
    /// with the rest. Safe to cancel.
    pub async fn changed(&mut self, mut other: impl AsyncFnMut()) {
        loop {
            tokio::select! {
                () = self.pace.settled(&self.signal) => break,
                () = hostname::Hostname::changed(&mut self.hostname) => self.signal.raise(),
                () = other() => self.signal.raise(),
                () = Poller::changed(&mut self.poller, &self.seen) => self.signal.raise(),
            }
        }
        self.installed = None;
    }

    /// Whether inotify has run out, so that files are polled.
    pub fn is_polling(&self) -> bool {
        self.poller.is_some()
    }
}

struct Poller {
    root: Root,
    due: Instant,
    /// `None` at first, which counts as a change: the run read the files before this saw them.
    stamp: Option<Stamp>,
}

impl Poller {
    async fn changed(poller: &mut Option<Self>, seen: &Arc<Watched>) {
        let Some(poller) = poller else { return std::future::pending().await };
        loop {
            sleep_until(poller.due).await;
            poller.due = Instant::now() + POLL;
            let (root, seen) = (poller.root.clone(), seen.clone());
            let look = move || {
                Ok::<_, Gap>(Stamp::of(&root, seen.files.keys().chain(seen.directories.keys())))
            };
            if let Ok(stamp) = stall::blocking("files", Instant::now() + TIMEOUT, look).await
                && poller.stamp.replace(stamp) != Some(stamp)
            {
                return;
            }
        }
    }
}
