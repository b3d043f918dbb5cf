//! Tells an answer that is late from one that nodevet itself was too late to see.

use std::{
    convert::Infallible,
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use tokio::time::{Instant, sleep};

const BEAT: Duration = Duration::from_millis(100);

/// The last beat of a run, and the longest time between two.
#[derive(Clone, Default)]
pub struct Pulse(Arc<Mutex<(Option<Instant>, Duration)>>);

impl Pulse {
    /// Beats for as long as it is polled.
    pub async fn keep(&self) -> Infallible {
        loop {
            self.beat();
            sleep(BEAT).await;
        }
    }

    /// The longest that this run has gone without a CPU.
    pub fn longest_pause(&self) -> Duration {
        self.beat().saturating_sub(BEAT)
    }

    fn beat(&self) -> Duration {
        let (last, longest) = &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let since = last.replace(Instant::now()).map(|last| last.elapsed());
        *longest = since.unwrap_or_default().max(*longest);
        *longest
    }
}
