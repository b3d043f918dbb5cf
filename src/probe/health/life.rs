//! Tells a crash loop, in which the kubelet is up for a moment now and then, from an ordinary start.

use std::time::{Duration, SystemTime};

use tokio::time::{Instant, timeout};

use super::unit;
use crate::{
    facts::{
        health::{Life, UnitState},
        kubelet::Kubelet,
    },
    probe::{Context, procfs},
    root::Root,
};

/// A kubelet that has run for this long has got through its start.
const STEADY: Duration = Duration::from_secs(30);
/// After this long, its earlier restarts are forgotten.
const SOUND: Duration = Duration::from_secs(600);
/// Longer than the `RestartSec=` of any platform, and than a stop and a start by hand.
const GAP: Duration = Duration::from_secs(15);
/// For a boot, and for a start that systemd has queued.
const BOOT: Duration = Duration::from_secs(300);

/// What the daemon has seen.
#[derive(Clone, Default)]
pub struct History {
    /// The process that systemd was last asked about, with its answer.
    asked: Option<(u32, UnitState)>,
    forgotten_restarts: u32,
    /// Of the processes since then, the one that is running apart.
    longest_life: Duration,
    last_seen: Option<(u32, Duration)>,
    down_since: Option<Instant>,
}

/// One look at the service.
struct Look {
    /// The process's ID and age.
    process: Option<(u32, Duration)>,
    unit: Option<UnitState>,
    is_booting: bool,
}

pub async fn life(context: &Context, kubelet: &Kubelet, history: &mut History) -> Life {
    let (Ok(bus), Some(running)) = (context.root.socket(unit::BUS), kubelet.running.known()) else {
        return Life::default();
    };
    let pid = running.as_ref().map(|running| running.pid);
    let read = move |root: &Root| {
        let start = |pid: u32| procfs::start_time(root, &pid.to_string());
        Ok((pid.and_then(start), start(1)))
    };
    let times = context.read("the kubelet's process", context.files_deadline(), read).await;
    let (started, booted) = times.unwrap_or_default();
    let age = |since: SystemTime| since.elapsed().unwrap_or_default();
    // One that has exited since it was found is as young as can be.
    let process = pid.map(|pid| (pid, started.map(age).unwrap_or_default()));
    let unit = match (&history.asked, process) {
        (Some((asked, unit)), Some((pid, age))) if *asked == pid && age > STEADY => {
            Some(unit.clone())
        }
        (_, Some((_, age))) if age > STEADY && !context.daemon => None,
        _ => {
            let state = timeout(context.share(15), unit::state(&bus, &kubelet.unit)).await;
            state.ok().and_then(Result::ok)
        }
    };
    history.asked = pid.zip(unit.clone());
    let is_booting = context.daemon && booted.is_some_and(|booted| age(booted) < BOOT);
    Life { started, ..history.judge(Look { process, unit, is_booting }, context.daemon) }
}

impl History {
    fn judge(&mut self, Look { process, unit, is_booting }: Look, is_daemon: bool) -> Life {
        let restarts = unit.as_ref().map(|unit| unit.restarts);
        self.note(process, restarts);
        let recent = restarts.unwrap_or(0).saturating_sub(self.forgotten_restarts);
        // At a boot it may well exit twice before its runtime is up.
        let is_often = recent >= if is_daemon { 3 } else { 2 };
        let is_looping = is_often
            && match process {
                Some((_, age)) => age < STEADY.max(self.longest_life * 2),
                None => unit.as_ref().is_some_and(|unit| {
                    let is_new = unit.unchanged_for.is_some_and(|time| time < STEADY);
                    unit.active == "activating"
                        || is_new && unit.active.ends_with("ing")
                        || is_new && unit.active == "active"
                }),
            };
        let down_for = self.down_since.map(|since| since.elapsed()).unwrap_or_default();
        let is_starting = match (process, &unit) {
            (Some((_, age)), _) => age < STEADY,
            (None, None) => down_for < GAP,
            (None, Some(unit)) if unit.has_job => down_for < BOOT,
            (None, Some(unit)) if unit.active == "failed" => false,
            (None, Some(unit)) => unit.unchanged_for.map_or(is_booting, |time| time < GAP),
        };
        let is_settling = is_daemon && is_starting && !is_looping;
        Life { started: None, unit, is_looping, is_settling, is_booting }
    }

    fn note(&mut self, process: Option<(u32, Duration)>, restarts: Option<u32>) {
        let is_first = self.last_seen.is_none() && self.down_since.is_none();
        if let Some((pid, age)) = self.last_seen
            && process.is_none_or(|(now, _)| now != pid)
            && age < SOUND
        {
            self.longest_life = self.longest_life.max(age);
        }
        self.last_seen = process;
        self.down_since =
            if process.is_some() { None } else { self.down_since.or(Some(Instant::now())) };
        let enough = if is_first { STEADY } else { SOUND };
        match restarts {
            Some(count) if count == 0 || process.is_some_and(|(_, age)| age >= enough) => {
                (self.forgotten_restarts, self.longest_life) = (count, Duration::ZERO);
            }
            Some(count) if count < self.forgotten_restarts => self.forgotten_restarts = 0,
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A letter for each look of a daemon: Looping, Settling, or neither. A look is the count of
    /// restarts, and the age of the process if there is one.
    fn course(looks: &[(u32, Option<u64>)]) -> String {
        let mut history = History::default();
        let letter = |&(restarts, age): &(u32, Option<u64>)| {
            let active = if age.is_some() { "active" } else { "activating" }.into();
            let unchanged_for = Some(Duration::from_secs(age.unwrap_or(1)));
            let unit = Some(UnitState { active, restarts, unchanged_for, ..UnitState::default() });
            let process = age.map(|age| (restarts, Duration::from_secs(age)));
            match history.judge(Look { process, unit, is_booting: false }, true) {
                Life { is_looping: true, .. } => 'L',
                Life { is_settling: true, .. } => 'S',
                _ => '-',
            }
        };
        looks.iter().map(letter).collect()
    }

    #[test]
    fn a_loop_holds_whether_or_not_the_kubelet_is_up() {
        let looks = [(1, None), (2, Some(1)), (3, Some(1)), (4, None), (5, Some(9)), (5, Some(31))];
        assert_eq!(course(&looks), "SSLLL-");
    }

    #[test]
    fn a_slow_loop_does_not_flap() {
        let looks = [(1, Some(5)), (1, Some(290)), (2, Some(280)), (3, Some(5)), (3, Some(290))];
        assert_eq!(course(&looks), "S--LL");
    }

    #[test]
    fn one_crash_is_no_loop_whatever_came_long_before() {
        assert_eq!(course(&[(9, Some(5000)), (9, None), (10, Some(2)), (10, Some(60))]), "-SS-");
    }

    #[test]
    fn a_restart_on_request_ends_a_loop() {
        assert_eq!(course(&[(7, None), (0, Some(2)), (0, Some(40))]), "LS-");
    }
}
