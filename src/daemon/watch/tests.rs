use std::{fs, os::unix::fs::symlink, path::PathBuf};

use notify::{Event, EventKind, event::Flag};
use tokio::time::timeout;

use super::*;
use crate::{root::Watch, syntax::Format};

/// A node whose runs read `/etc/app/file` and list `/etc/app/drop.d`.
struct Rig {
    dir: tempfile::TempDir,
    watcher: Watcher,
}

impl Rig {
    fn new() -> Self {
        Self { dir: tempfile::tempdir().unwrap(), watcher: Watcher::default() }
    }

    fn path(&self, path: &str) -> PathBuf {
        let path = self.dir.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        path
    }

    fn put(&self, path: &str) {
        fs::write(self.path(path), fastrand::u64(..).to_string()).unwrap();
    }

    fn rename(&self, from: &str, to: &str) {
        fs::rename(self.path(from), self.path(to)).unwrap();
    }

    fn link(&self, path: &str, target: &str) {
        symlink(target, self.path("new-link")).unwrap();
        self.rename("new-link", path);
    }

    fn run(&self) -> Context {
        let root = Root::copy(self.dir.path());
        root.read("/etc/app/file", Format::Opaque).ok();
        root.list("/etc/app/drop.d", ".conf", Format::Unit).ok();
        root.watch("/var/lib/nodevet/baseline.json", Watch::Wake);
        let started = Instant::now();
        Context { started, ..Context::new(root, Arc::default()) }
    }

    async fn stays_quiet(&mut self) -> bool {
        timeout(Duration::from_millis(150), self.watcher.changed(std::future::pending))
            .await
            .is_err()
    }

    /// Runs until nothing is pending.
    async fn settle(&mut self) {
        loop {
            self.watcher.follow(&self.run()).await;
            // Forgives the charges, so that a pending run is not mistaken for quiet.
            self.watcher.pace = pace::Pace::default();
            if self.stays_quiet().await {
                return;
            }
        }
    }

    async fn wakes(&mut self) {
        timeout(Duration::from_secs(30), self.watcher.changed(std::future::pending))
            .await
            .expect("no wake-up");
    }

    async fn notices(&mut self, change: impl FnOnce(&Self)) {
        self.settle().await;
        change(self);
        self.wakes().await;
    }
}

#[tokio::test]
async fn outlives_every_way_to_save() {
    let mut rig = Rig::new();
    rig.put("etc/app/file");
    rig.put("etc/app/new");
    rig.notices(|rig| rig.rename("etc/app/new", "etc/app/file")).await;
    rig.notices(|rig| rig.put("etc/app/file")).await;
    rig.notices(|rig| rig.rename("etc/app/file", "etc/app/file~")).await;
    rig.notices(|rig| rig.put("etc/app/file")).await;
    rig.notices(|rig| fs::remove_file(rig.path("etc/app/file")).unwrap()).await;
}

#[tokio::test]
async fn follows_directories_that_come_and_go() {
    let mut rig = Rig::new();
    rig.notices(|rig| rig.put("etc/app/drop.d/a.conf")).await;
    rig.notices(|rig| rig.put("etc/app/drop.d/b.conf")).await;
    rig.notices(|rig| {
        fs::remove_dir_all(rig.path("etc/app")).unwrap();
        rig.put("etc/app/file");
    })
    .await;
    rig.notices(|rig| rig.put("etc/app/file")).await;
    rig.notices(|rig| {
        rig.rename("etc", "old");
        rig.put("etc/app/file");
    })
    .await;
    rig.notices(|rig| rig.put("etc/app/file")).await;
}

#[tokio::test]
async fn follows_chains_of_links() {
    let mut rig = Rig::new();
    rig.put("data/one/file");
    rig.put("data/two/file");
    rig.link("data/current", "one");
    rig.link("middle/file", "../data/current/file");
    rig.link("etc/app/file", "/middle/file");
    rig.notices(|rig| rig.put("data/one/file")).await;
    rig.notices(|rig| rig.link("data/current", "two")).await;
    rig.notices(|rig| rig.put("data/two/file")).await;
    rig.notices(|rig| rig.link("etc/app/file", "file")).await;
    rig.notices(|rig| rig.link("etc/app/file", "/data/one/file")).await;
}

#[tokio::test]
async fn ignores_reads_neighbours_and_its_own_state() {
    let mut rig = Rig::new();
    for path in ["etc/app/file", "etc/app/drop.d/a.conf", "var/lib/nodevet/baseline.json"] {
        rig.put(path);
    }
    rig.settle().await;
    rig.run();
    for path in ["etc/app/.file.swp", "etc/app/drop.d/a.conf~", "var/lib/nodevet/new"] {
        rig.put(path);
    }
    rig.rename("var/lib/nodevet/new", "var/lib/nodevet/baseline.json");
    assert!(rig.stays_quiet().await);
    assert!(!rig.watcher.is_polling());
    rig.put("var/lib/nodevet/baseline.json");
    rig.wakes().await;
}

#[tokio::test]
async fn finds_a_change_between_the_read_and_the_watch() {
    let mut rig = Rig::new();
    let context = rig.run();
    rig.put("etc/app/file");
    rig.watcher.follow(&context).await;
    rig.wakes().await;
}

#[tokio::test]
async fn polls_while_it_cannot_watch_and_recovers() {
    let mut rig = Rig::new();
    rig.put("etc/app/file");
    let (watches, (release, held)) = (rig.watcher.watches.clone(), std::sync::mpsc::channel());
    let (locked, is_locked) = std::sync::mpsc::channel();
    let holder = std::thread::spawn(move || {
        let _hung = watches.lock();
        locked.send(()).unwrap();
        held.recv().unwrap()
    });
    is_locked.recv().unwrap();
    rig.watcher.follow(&rig.run()).await;
    rig.wakes().await;
    rig.notices(|rig| rig.put("etc/app/drop.d/a.conf")).await;
    assert!(rig.watcher.is_polling());
    release.send(()).unwrap();
    holder.join().unwrap();
    rig.settle().await;
    assert!(!rig.watcher.is_polling());
}

#[test]
fn an_overflowed_queue_is_a_change() {
    let plan = plan::Plan::default();
    assert!(plan.cares(&Event::new(EventKind::Other).set_flag(Flag::Rescan)));
    assert!(!plan.cares(&Event::new(EventKind::Other)));
}

#[tokio::test]
async fn other_events_are_paced_as_files_are() {
    let (mut watcher, mut events) = (Watcher::default(), 0);
    let storm = async || {
        tokio::task::yield_now().await;
        events += 1;
    };
    watcher.changed(storm).await;
    assert!(events > 1, "one run answers a burst");
}
