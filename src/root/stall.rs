//! Calls that may never return, such as a read on a dead mount or a hung system resolver.
//!
//! A thread in such a call cannot be taken back. So a call that has stalled is remembered, and is
//! not made again until it returns. And each kind of work may lose only a few threads, however
//! many of its files hang, so that it leaves the others room.

use std::{
    collections::BTreeSet,
    io,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    thread::{self, Thread, ThreadId},
    time::Duration,
};

use tokio::{
    sync::oneshot,
    time::{Instant, timeout_at},
};

use crate::model::Gap;

const MAX_HUNG_OF_A_KIND: usize = 3;
/// The unit's `TasksMax` leaves room for these, beside those of a run.
const MAX_HUNG: usize = 32;

struct Calls {
    under_way: Vec<Call>,
    /// A call that has been under way for this long has stalled.
    limit: Duration,
}

struct Call {
    key: String,
    /// Named after its kind of work.
    thread: Thread,
    since: Instant,
}

static CALLS: Mutex<Calls> =
    Mutex::new(Calls { under_way: Vec::new(), limit: Duration::from_secs(1) });

fn calls() -> MutexGuard<'static, Calls> {
    CALLS.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Calls {
    fn stalled(&self) -> impl Iterator<Item = &Call> {
        self.under_way.iter().filter(|call| call.since.elapsed() > self.limit)
    }
}

/// Forgets this thread's newest call, after a panic too.
struct Returned;

impl Drop for Returned {
    fn drop(&mut self) {
        let (calls, thread) = (&mut calls().under_way, thread::current().id());
        if let Some(index) = calls.iter().rposition(|call| call.thread.id() == thread) {
            calls.remove(index);
        }
    }
}

/// Sets how long a call may take.
pub fn set_limit(limit: Duration) {
    calls().limit = limit;
}

/// Whether some call has stalled.
pub fn any() -> bool {
    calls().stalled().next().is_some()
}

/// Makes a blocking call, unless an earlier one with this key has stalled.
pub fn guard<T>(key: &str, call: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
    {
        let mut calls = calls();
        if calls.stalled().any(|call| call.key == key) {
            return Err(io::Error::new(io::ErrorKind::TimedOut, "an earlier attempt still hangs"));
        }
        let (thread, since) = (thread::current(), Instant::now());
        calls.under_way.push(Call { key: key.to_owned(), thread, since });
    }
    let _returned = Returned;
    call()
}

/// Runs blocking work on a thread of its own, and gives up on it at the deadline. `what` names the
/// kind of work, and completes "time ran out while reading …".
pub async fn blocking<T: Send + 'static>(
    what: &str,
    deadline: Instant,
    work: impl FnOnce() -> Result<T, Gap> + Send + 'static,
) -> Result<T, Gap> {
    Worker::start(what, work)?.outcome_by(deadline).await.unwrap_or_else(|| Err(timed_out(what)))
}

/// As `blocking`, but starts over when a call of the work stalls. That call then fails at once, so
/// one hung file costs only what depends on it.
pub async fn retrying<T: Send + 'static>(
    what: &str,
    deadline: Instant,
    work: impl Fn() -> Result<T, Gap> + Send + Sync + 'static,
) -> Result<T, Gap> {
    let (work, step) = (Arc::new(work), calls().limit / 10);
    loop {
        let work = work.clone();
        let mut worker = Worker::start(what, move || work())?;
        while !worker.has_stalled() {
            if let Some(outcome) = worker.outcome_by(deadline.min(Instant::now() + step)).await {
                return outcome;
            } else if Instant::now() >= deadline {
                return Err(timed_out(what));
            }
        }
    }
}

struct Worker<'a, T> {
    what: &'a str,
    thread: ThreadId,
    outcome: oneshot::Receiver<Result<T, Gap>>,
}

impl<'a, T: Send + 'static> Worker<'a, T> {
    /// Not on tokio's pool, which hung calls would fill, and which panics if it gets no thread.
    fn start(
        what: &'a str,
        work: impl FnOnce() -> Result<T, Gap> + Send + 'static,
    ) -> Result<Self, Gap> {
        let name = what.replace('\0', "");
        if !has_room(&name) {
            return Err(timed_out(what));
        }
        let ((sender, outcome), span) = (oneshot::channel(), tracing::Span::current());
        let thread =
            thread::Builder::new().name(name).spawn(move || sender.send(span.in_scope(work)).ok());
        let thread = thread.map_err(|error| {
            Gap::unknown(format!("cannot start a thread to read {what}: {error}"))
        })?;
        Ok(Self { what, thread: thread.thread().id(), outcome })
    }

    async fn outcome_by(&mut self, deadline: Instant) -> Option<Result<T, Gap>> {
        let sent = timeout_at(deadline, &mut self.outcome).await.ok()?;
        Some(sent.unwrap_or_else(|_| {
            Err(Gap::unknown(format!("nodevet hit a bug while reading {}", self.what)))
        }))
    }

    fn has_stalled(&self) -> bool {
        calls().stalled().any(|call| call.thread.id() == self.thread)
    }
}

fn has_room(kind: &str) -> bool {
    let calls = calls();
    let own = calls.stalled().filter(|call| call.thread.name() == Some(kind));
    own.count() < MAX_HUNG_OF_A_KIND && calls.stalled().count() < MAX_HUNG
}

fn timed_out(what: &str) -> Gap {
    let keys = BTreeSet::from_iter(calls().stalled().map(|call| call.key.clone()));
    if keys.is_empty() {
        return Gap::unknown(format!("time ran out while reading {what}"));
    }
    let keys = Vec::from_iter(keys).join(", ");
    Gap::unknown(format!("time ran out while reading {what} (no answer from {keys})"))
}

#[cfg(test)]
mod tests {
    use std::sync::RwLock;

    use super::*;

    fn in_a_minute() -> Instant {
        Instant::now() + Duration::from_secs(60)
    }

    /// Work that makes a call for each key. Each hangs while the lock is held for writing.
    fn calling(
        keys: &'static [&str],
        lock: &'static RwLock<()>,
    ) -> impl Fn() -> Result<usize, Gap> {
        move || Ok(keys.iter().filter(|key| guard(key, || Ok(lock.read().is_ok())).is_ok()).count())
    }

    fn block_on<T>(future: impl Future<Output = T>) -> T {
        tokio::runtime::Builder::new_current_thread()
            .enable_time()
            .build()
            .unwrap()
            .block_on(future)
    }

    #[test]
    fn a_hung_call_costs_only_itself_and_only_until_it_returns() {
        static LOCK: RwLock<()> = RwLock::new(());
        let hang = LOCK.write().unwrap();
        let answered = || block_on(retrying("one", in_a_minute(), calling(&["/hung"], &LOCK)));
        assert_eq!(answered(), Ok(0));
        assert!(guard("/other", || Ok(())).is_ok());
        drop(hang);
        while answered() != Ok(1) {
            thread::yield_now();
        }
    }

    #[test]
    fn many_hung_calls_hold_few_threads_and_leave_room_for_other_work() {
        static LOCK: RwLock<()> = RwLock::new(());
        let _hang = LOCK.write().unwrap();
        for _ in 0..2 {
            let work = calling(&["/nfs/1", "/nfs/2", "/nfs/3", "/nfs/4", "/nfs/5"], &LOCK);
            let outcome = block_on(retrying("many", in_a_minute(), work));
            assert!(matches!(outcome, Err(Gap::Unknown(why)) if why.contains("/nfs/1")));
        }
        let held = calls().stalled().filter(|call| call.key.starts_with("/nfs/")).count();
        assert_eq!(held, MAX_HUNG_OF_A_KIND);
        assert_eq!(block_on(blocking("other", in_a_minute(), || Ok(1))), Ok(1));
    }

    #[test]
    fn a_panic_is_unknown() {
        let outcome: Result<(), Gap> = block_on(blocking("it", in_a_minute(), || panic!("bug")));
        assert_eq!(outcome, Err(Gap::unknown("nodevet hit a bug while reading it")));
    }
}
