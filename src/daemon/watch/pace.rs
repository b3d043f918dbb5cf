//! Turns events into runs: soon after an edit, and seldom during a storm.

use std::{
    sync::{Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use tokio::{
    sync::Notify,
    time::{Instant, sleep_until},
};

/// A save is several events. It is over after this long without one.
const QUIET: Duration = Duration::from_millis(20);
/// Events that go on for this long are a storm, whose end is not waited for.
const LONGEST: Duration = Duration::from_millis(60);
/// Each run is charged time, and waits while more than `CREDIT` is owed. So single edits give
/// five runs a second at length, and a storm gives one.
const EDIT_COST: Duration = Duration::from_millis(200);
const STORM_COST: Duration = Duration::from_secs(1);
const CREDIT: Duration = Duration::from_secs(3);

#[derive(Clone, Copy)]
struct Burst {
    first: Instant,
    last: Instant,
}

/// The events that no run has answered yet. Any thread may raise it.
#[derive(Default)]
pub struct Signal {
    burst: Mutex<Option<Burst>>,
    begun: Notify,
}

impl Signal {
    fn burst(&self) -> MutexGuard<'_, Option<Burst>> {
        self.burst.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn raise(&self) {
        let now = Instant::now();
        match &mut *self.burst() {
            Some(burst) => burst.last = now,
            none => {
                *none = Some(Burst { first: now, last: now });
                self.begun.notify_one();
            }
        }
    }
}

#[derive(Default)]
pub struct Pace {
    /// When the runs so far are paid for.
    paid: Option<Instant>,
}

impl Pace {
    /// Waits until a run is due. Safe to cancel.
    pub async fn settled(&mut self, signal: &Signal) {
        loop {
            let burst = *signal.burst();
            let Some(burst) = burst else {
                signal.begun.notified().await;
                continue;
            };
            match self.admit(burst, Instant::now()) {
                Ok(()) => return *signal.burst() = None,
                Err(due) => sleep_until(due).await,
            }
        }
    }

    /// Charges for a run, or says when to ask again.
    fn admit(&mut self, Burst { first, last }: Burst, now: Instant) -> Result<(), Instant> {
        let paid = self.paid.map_or(now, |paid| paid.max(now));
        let due = (last + QUIET).min(first + LONGEST);
        let due = due.max(now + (paid - now).saturating_sub(CREDIT));
        if now < due {
            return Err(due);
        }
        self.paid =
            Some(paid + if last - first > LONGEST - QUIET { STORM_COST } else { EDIT_COST });
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The milliseconds at which runs start during a minute, given those of the events.
    fn runs(is_event: impl Fn(u64) -> bool) -> Vec<u64> {
        let (start, mut pace, mut burst) = (Instant::now(), Pace::default(), None::<Burst>);
        let run = |ms: &u64| {
            let now = start + Duration::from_millis(*ms);
            if is_event(*ms) {
                burst.get_or_insert(Burst { first: now, last: now }).last = now;
            }
            burst.take_if(|burst| pace.admit(*burst, now).is_ok()).is_some()
        };
        (0..60_000).filter(run).collect()
    }

    #[test]
    fn a_save_is_one_prompt_run() {
        assert_eq!(runs(|ms| ms % 250 < 5), Vec::from_iter((24..60_000).step_by(250)));
    }

    #[test]
    fn a_storm_is_a_run_a_second_and_one_after_its_end() {
        for gap in [1, 30] {
            let runs = runs(|ms| ms < 50_000 && ms % gap == 0);
            assert!((50..70).contains(&runs.len()), "{runs:?}");
            assert!((49_980..=51_000).contains(runs.last().unwrap()), "{runs:?}");
        }
    }
}
