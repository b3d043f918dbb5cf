//! Calls that may never return, such as a read on a dead mount or a hung system resolver.
//!
//! A thread in such a call cannot be taken back. So a call that has stalled is remembered, and is
//! not made again until it returns: each hung thing holds one thread, however many runs go by.

use std::{
    any::Any,
    io,
    sync::{Mutex, MutexGuard, PoisonError},
    thread::{self, ThreadId},
    time::{Duration, Instant},
};

use crate::facts::Gap;

/// A call that has been under way for this long has stalled.
const PATIENCE: Duration = Duration::from_secs(1);

struct Call {
    key: String,
    thread: ThreadId,
    since: Instant,
}

static CALLS: Mutex<Vec<Call>> = Mutex::new(Vec::new());

fn calls() -> MutexGuard<'static, Vec<Call>> {
    CALLS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Forgets this thread's newest call, after a panic too.
struct Returned;

impl Drop for Returned {
    fn drop(&mut self) {
        let (mut calls, thread) = (calls(), thread::current().id());
        if let Some(index) = calls.iter().rposition(|call| call.thread == thread) {
            calls.remove(index);
        }
    }
}

/// Whether some call has stalled.
pub fn any() -> bool {
    calls().iter().any(|call| call.since.elapsed() > PATIENCE)
}

/// Makes a blocking call, unless an earlier one with this key has stalled.
pub fn guard<T>(key: &str, call: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
    {
        let mut calls = calls();
        if calls.iter().any(|call| call.key == key && call.since.elapsed() > PATIENCE) {
            return Err(io::Error::new(io::ErrorKind::TimedOut, "an earlier attempt still hangs"));
        }
        let (thread, since) = (thread::current().id(), Instant::now());
        calls.push(Call { key: key.to_owned(), thread, since });
    }
    let _returned = Returned;
    call()
}

/// Runs blocking work on another thread, and gives up on it at the deadline. `what` completes
/// "time ran out while reading …".
pub async fn blocking<T: Send + 'static>(
    what: &str,
    deadline: tokio::time::Instant,
    work: impl FnOnce() -> Result<T, Gap> + Send + 'static,
) -> Result<T, Gap> {
    let outcome = untyped(what, deadline, Box::new(|| Box::new(work()))).await?;
    *outcome.downcast().expect("it is what `work` returned")
}

/// Not generic, so that the binary holds tokio's code for a task once, and not for each caller.
async fn untyped(
    what: &str,
    deadline: tokio::time::Instant,
    work: Box<dyn FnOnce() -> Box<dyn Any + Send> + Send>,
) -> Result<Box<dyn Any + Send>, Gap> {
    let mut task = tokio::task::spawn_blocking(work);
    match tokio::time::timeout_at(deadline, &mut task).await {
        Ok(Ok(outcome)) => Ok(outcome),
        Ok(Err(_)) => Err(Gap::unknown(format!("nodevet hit a bug while reading {what}"))),
        Err(_) => {
            // Drops the work if it is still queued behind hung threads.
            task.abort();
            let calls = calls();
            let stalled = calls.iter().filter(|call| call.since.elapsed() > PATIENCE);
            let keys: std::collections::BTreeSet<_> = stalled.map(|call| &*call.key).collect();
            let hint = match Vec::from_iter(keys).join(", ") {
                keys if keys.is_empty() => keys,
                keys => format!(" (no answer from {keys})"),
            };
            Err(Gap::unknown(format!("time ran out while reading {what}{hint}")))
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use super::*;

    #[tokio::test]
    async fn a_hung_call_is_not_repeated_until_it_returns() {
        let (release, held) = mpsc::channel::<()>();
        let (returned, done) = mpsc::channel();
        let (entered, inside) = mpsc::channel();
        thread::spawn(move || {
            let hang = || Ok(entered.send(()).is_ok() && held.recv().is_ok());
            returned.send(guard("/hung", hang).is_ok())
        });
        inside.recv().unwrap();
        thread::sleep(PATIENCE);
        assert_eq!(guard("/hung", || Ok(())).unwrap_err().kind(), io::ErrorKind::TimedOut);
        assert!(guard("/other", || Ok(())).is_ok());

        let (_keep, never) = mpsc::channel::<()>();
        let late = blocking("it", tokio::time::Instant::now(), move || Ok(never.recv())).await;
        assert!(matches!(late, Err(Gap::Unknown(why)) if why.contains("/hung")));

        drop(release);
        assert!(done.recv().unwrap());
        assert!(guard("/hung", || Ok(())).is_ok());
    }

    #[tokio::test]
    async fn a_panic_is_unknown() {
        let deadline = tokio::time::Instant::now() + Duration::from_secs(60);
        let outcome: Result<(), Gap> = blocking("it", deadline, || panic!("bug")).await;
        assert_eq!(outcome, Err(Gap::unknown("nodevet hit a bug while reading it")));
    }
}
