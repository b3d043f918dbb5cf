//! Keeps a fleet from burdening a service: answers are reused, and failures are retried ever later.

use std::time::Duration;

use tokio::time::Instant;

use crate::model::Gap;

/// However many runs a storm of edits sets off, a service is asked once in this time.
pub const FLOOR: Duration = Duration::from_millis(500);
const LONGEST_WAIT: Duration = Duration::from_secs(15 * 60);

/// How long to wait after so many failures in a row. The first is retried at the next run, and
/// later ones after up to one, two and then four intervals.
pub fn backoff(failures: u32, interval: Duration) -> Duration {
    match failures {
        0 | 1 => FLOOR,
        _ => jittered((interval * (1 << (failures - 2).min(2))).min(LONGEST_WAIT)),
    }
}

/// Up to a fifth shorter, so that nodes do not move in step.
fn jittered(wait: Duration) -> Duration {
    wait.mul_f64(1.0 - fastrand::f64() / 5.0)
}

/// The last answer to a question.
pub struct Paced<T>(Option<CachedAnswer<T>>);

struct CachedAnswer<T> {
    question: String,
    answer: Result<T, Gap>,
    failures: u32,
    due: Instant,
}

impl<T> Default for Paced<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<T: Clone> Paced<T> {
    /// Awaits `ask` if the question is new or the last answer is due. A good answer holds for
    /// `keep`; `interval` is the time between runs.
    pub async fn get(
        &mut self,
        question: String,
        keep: Duration,
        interval: Duration,
        ask: impl Future<Output = Result<T, Gap>>,
    ) -> Result<T, Gap> {
        let last = self.0.as_ref().filter(|last| last.question == question);
        if let Some(last) = last.filter(|last| Instant::now() < last.due) {
            return last.answer.clone();
        }
        let earlier = last.map_or(0, |last| last.failures);
        let answer = ask.await;
        let (failures, wait) = match answer {
            Ok(_) => (0, jittered(keep)),
            Err(Gap::Skip(_) | Gap::Blocked { .. }) => (0, FLOOR),
            Err(Gap::Unknown(_)) => (earlier + 1, backoff(earlier + 1, interval)),
        };
        let due = Instant::now() + wait;
        self.0 = Some(CachedAnswer { question, answer: answer.clone(), failures, due });
        answer
    }

    pub fn forget(&mut self) {
        self.0 = None;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MINUTE: Duration = Duration::from_secs(60);

    async fn get(paced: &mut Paced<u8>, question: &str, answer: Result<u8, Gap>) -> Option<u8> {
        paced.get(question.into(), MINUTE, MINUTE, async { answer }).await.ok()
    }

    #[tokio::test]
    async fn reuses_an_answer_until_it_is_due_or_the_question_changes() {
        let mut paced = Paced::default();
        assert_eq!(get(&mut paced, "a", Ok(1)).await, Some(1));
        assert_eq!(get(&mut paced, "a", Ok(2)).await, Some(1));
        assert_eq!(get(&mut paced, "b", Ok(3)).await, Some(3));
        for _ in 0..2 {
            paced.0.as_mut().unwrap().due = Instant::now();
            assert_eq!(get(&mut paced, "b", Err(Gap::unknown("down"))).await, None);
        }
        assert_eq!(get(&mut paced, "b", Ok(4)).await, None, "it backs off");
        paced.0.as_mut().unwrap().due = Instant::now();
        assert_eq!(get(&mut paced, "b", Ok(5)).await, Some(5));
    }

    #[test]
    fn waits_longer_up_to_a_limit() {
        assert_eq!(backoff(1, MINUTE), FLOOR);
        for (failures, minutes) in [(2, 1), (3, 2), (4, 4), (u32::MAX, 4)] {
            let most = MINUTE * minutes;
            assert!((most.mul_f64(0.8)..=most).contains(&backoff(failures, MINUTE)));
        }
        assert!(backoff(9, MINUTE * 60) <= LONGEST_WAIT);
    }
}
