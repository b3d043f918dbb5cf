//! A `Root` that keeps a `Ledger`, and the test of one.

use std::{
    net::IpAddr,
    sync::{Arc, PoisonError},
};

use super::{
    Root, Watched, is_absent,
    ledger::{self, Ledger, Question},
    stall,
};
use crate::model::Gap;

impl Root {
    /// The same files, with nothing seen yet, and with a ledger.
    pub fn recording(&self) -> Self {
        Self { ledger: Some(Arc::default()), ..self.fresh() }
    }

    /// `None` if it cannot vouch for the work.
    pub fn take_ledger(&self) -> Option<Ledger> {
        self.with_ledger(std::mem::take).filter(|ledger| !ledger.is_void)
    }

    /// Whether the work would get the same answers now.
    pub fn confirms(&self, ledger: &Ledger) -> bool {
        ledger.answers.iter().all(|((path, it), then)| self.answer(path, *it) == Some(*then))
    }

    /// Watches what another `Root` has seen.
    pub fn adopt(&self, other: &Watched) {
        self.with_seen(|seen| seen.merge(other));
    }

    /// As `Live::hostname`, but fit for a ledger.
    pub fn hostname(&self) -> Result<String, Gap> {
        self.note("", Question::Hostname);
        self.live.as_ref().ok_or_else(Gap::live_only)?.hostname()
    }

    /// As `Live::addresses`, but fit for a ledger.
    pub fn addresses(&self) -> Result<Vec<(String, IpAddr)>, Gap> {
        self.note("", Question::Addresses);
        self.live.as_ref().ok_or_else(Gap::live_only)?.addresses()
    }

    pub(super) fn note(&self, path: &str, question: Question) {
        let key = || (path.to_owned(), question);
        if self.with_ledger(|it| !it.is_void && !it.answers.contains_key(&key())) == Some(true) {
            match self.answer(path, question) {
                Some(answer) => drop(self.with_ledger(|it| it.answers.insert(key(), answer))),
                None => self.void_ledger(),
            }
        }
    }

    pub(super) fn void_ledger(&self) {
        self.with_ledger(|ledger| ledger.is_void = true);
    }

    fn answer(&self, path: &str, question: Question) -> Option<u64> {
        let answer = match question {
            Question::Hostname => Ok(ledger::digest(self.live.as_ref()?.hostname().ok()?)),
            Question::Addresses => Ok(ledger::digest(self.live.as_ref()?.addresses().ok()?)),
            Question::Way => stall::guard(path, || self.walk(path, true)).map(ledger::digest),
            _ => self.reach(path, question, |real| ledger::answer(path, real, question)),
        };
        answer.map_or_else(|error| is_absent(&error).then_some(0), Some)
    }

    fn with_ledger<T>(&self, action: impl FnOnce(&mut Ledger) -> T) -> Option<T> {
        Some(action(&mut self.ledger.as_ref()?.lock().unwrap_or_else(PoisonError::into_inner)))
    }
}

#[cfg(test)]
mod tests {
    use std::{fs, os::unix::fs::symlink, time::Duration};

    use super::*;
    use crate::root::Watch;

    #[test]
    fn a_ledger_holds_until_any_answer_changes() {
        let changes: [fn(&std::path::Path) -> std::io::Result<()>; 5] = [
            |top| fs::write(top.join("file"), "b"),
            |top| fs::write(top.join("absent"), ""),
            |top| fs::write(top.join("folder/new"), ""),
            |top| fs::write(top.join("proc/value"), "1"),
            |top| {
                fs::remove_file(top.join("link")).and_then(|()| symlink("folder", top.join("link")))
            },
        ];
        let nodes = changes.map(|_| {
            let top = tempfile::tempdir().unwrap();
            ["folder", "proc"].iter().for_each(|it| fs::create_dir(top.path().join(it)).unwrap());
            ["file", "proc/value"]
                .iter()
                .for_each(|it| fs::write(top.path().join(it), "a").unwrap());
            symlink("file", top.path().join("link")).unwrap();
            top
        });
        let work = |root: &Root| {
            let root = root.recording();
            for path in ["/file", "/absent", "/proc/value"] {
                root.read_optional(path, Watch::No).unwrap();
            }
            root.list("/folder", "", Watch::No).and(root.resolve("/link")).unwrap();
            root.take_ledger()
        };
        for (top, change) in nodes.iter().zip(changes) {
            let root = Root::running_at(top.path());
            let at_rest =
                || work(&root).ok_or_else(|| std::thread::sleep(Duration::from_millis(100)));
            let ledger = std::iter::repeat_with(at_rest).flatten().next().unwrap();
            assert!(root.confirms(&ledger));
            change(top.path()).unwrap();
            assert!(!root.confirms(&ledger));
        }
    }

    #[test]
    fn a_question_to_the_kernel_voids_it() {
        let root = Root::running_at("/nonexistent".as_ref()).recording();
        root.live().unwrap();
        assert!(root.take_ledger().is_none());
    }
}
