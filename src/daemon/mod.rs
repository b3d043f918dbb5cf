//! When to look again, and whom to tell.

pub mod conditions;
mod endpoint;
mod log;
mod sandbox;
mod systemd;
mod textfile;
mod watch;

use std::{sync::Arc, time::Duration};

use anyhow::{Result, anyhow};
use hyper::body::Bytes;
use tokio::{
    signal::unix::{SignalKind, signal},
    time::{Instant, sleep_until},
};

use self::{
    conditions::Publisher,
    endpoint::Endpoint,
    log::{Log, Trouble},
    sandbox::Sandbox,
    watch::Watcher,
};
use crate::{
    agent::{Agent, Options},
    check::{self, Status},
    config::Config,
    facts::Facts,
    probe::Context,
    report::{Report, journal::Logged, metrics},
};

/// Longer than publishing a run can take.
const SLACK: Duration = Duration::from_secs(30);

struct Daemon {
    options: Options,
    config: Arc<Config>,
    agent: Agent,
    watcher: Watcher,
    endpoint: Endpoint,
    publisher: Publisher,
    sandbox: Sandbox,
    log: Log,
    logged: Logged,
    activity: metrics::Activity,
    watch_trouble: Trouble,
    tls_trouble: Trouble,
    textfile_trouble: Trouble,
}

/// Returns when told to stop, if it cannot start, or if only a restart can help it.
pub async fn run(options: Options, verbose: bool) -> Result<()> {
    let listen = |kind| signal(kind).map_err(|error| anyhow!("cannot catch signals: {error}"));
    let mut hangup = listen(SignalKind::hangup())?;
    let mut terminate = listen(SignalKind::terminate())?;
    let mut interrupt = listen(SignalKind::interrupt())?;
    let mut daemon = Daemon::start(options, verbose).await?;
    let log = daemon.log.clone();
    let work = async {
        loop {
            daemon.look().await?;
            let due = Instant::now() + jittered(daemon.config.interval);
            tokio::select! {
                biased;
                _ = hangup.recv() => daemon.reload().await,
                () = systemd::pet_watchdog() => {}
                () = sleep_until(due) => {}
                () = daemon.watcher.changed(async || daemon.agent.probes.bus.changed().await) => {}
            }
        }
    };
    let outcome = tokio::select! {
        outcome = Box::pin(work) => outcome,
        _ = terminate.recv() => Ok(()),
        _ = interrupt.recv() => Ok(()),
    };
    systemd::tell("STOPPING=1");
    log.flush();
    outcome
}

impl Daemon {
    async fn start(options: Options, verbose: bool) -> Result<Self> {
        let config = Arc::new(options.load_config().await?);
        let mut daemon = Self {
            sandbox: Sandbox::at_start(&options.context(&config)).await,
            config,
            log: Log::start(options.root.is_live(), verbose)?,
            watcher: Watcher::new(&options.root),
            options,
            agent: Agent::default(),
            endpoint: Endpoint::default(),
            publisher: Publisher::default(),
            logged: Logged::default(),
            activity: metrics::Activity::default(),
            watch_trouble: Trouble::default(),
            tls_trouble: Trouble::default(),
            textfile_trouble: Trouble::default(),
        };
        if !daemon.options.root.is_live() {
            tracing::warn!(
                "--root without --check: watching the copy as a daemon, and keeping state inside it"
            );
        }
        daemon.endpoint.publish(daemon.page_before_first_run(), Default::default(), None);
        daemon.endpoint.configure(&daemon.options.context(&daemon.config)).await?;
        systemd::ready();
        Ok(daemon)
    }

    fn page_before_first_run(&self) -> Bytes {
        let facts = Facts::default();
        let mut report = Report::of_node(&facts, &self.config);
        let checks = report.checks.iter_mut().map(|check| &mut check.status);
        checks.chain(report.verdict.values_mut()).for_each(|status| *status = Status::Unknown);
        metrics::render(&report, &facts, &self.activity).into()
    }

    /// One run, with its results told to everyone.
    async fn look(&mut self) -> Result<()> {
        let context = self.options.context(&self.config);
        let facts = self.agent.look(&context, &check::topics(&self.config)).await;
        let report = Report::of_node(&facts, &self.config);
        let took = context.started.elapsed();
        self.logged.changes(&report).into_iter().for_each(|entry| self.log.finding(entry));

        // Each step that follows gets its own time, whatever the one before has used up.
        let afresh = || Context { started: Instant::now(), ..context.clone() };
        let renewed = self.endpoint.renew(&afresh()).await;
        self.tls_trouble.note("keeping the metrics' TLS certificate up to date", renewed);
        self.watcher.follow(&context).await;
        let polling = "inotify has run out or hangs, so files are polled each second; see \
                       fs.inotify.max_user_watches and max_user_instances";
        let watching = if self.watcher.is_polling() { Err(anyhow!(polling)) } else { Ok(()) };
        self.watch_trouble.note("watching files", watching);

        self.activity = metrics::Activity {
            runs: self.activity.runs + 1,
            last_run_timestamp: jiff::Timestamp::now().as_duration().as_secs_f64(),
            last_run_seconds: took.as_secs_f64(),
            drift_changes: (facts.drift.known())
                .map_or(self.activity.drift_changes, |drift| drift.changes_total),
            polling: self.watcher.is_polling(),
            reload_refused: self.activity.reload_refused,
        };
        let page = Bytes::from(metrics::render(&report, &facts, &self.activity));
        let stale_at = Instant::now() + self.config.interval * 2 + self.config.timeout + SLACK;
        self.endpoint.publish(page.clone(), report.verdict.clone(), Some(stale_at));
        let (status, headline) = (report.status.as_str(), report.headline());
        systemd::tell(&format!("WATCHDOG=1\nSTATUS={status}: {headline:.500}"));
        let written = textfile::write(&afresh(), page, self.options.config_file.is_none()).await;
        let unsaved = facts.drift.known().is_some_and(|drift| drift.unsaved.is_some());
        let cannot_write = written.is_err() || unsaved;
        self.textfile_trouble.note("metrics.textfile", written);
        self.publisher.publish(&afresh(), &mut self.agent.probes.cluster, &facts, &report).await;
        if cannot_write { self.sandbox.require_current(&afresh()).await } else { Ok(()) }
    }

    async fn reload(&mut self) {
        let attempt = async {
            let config = Arc::new(self.options.load_config().await?);
            self.endpoint.configure(&self.options.context(&config)).await?;
            anyhow::Ok(config)
        };
        let outcome = attempt.await;
        self.activity.reload_refused = outcome.is_err();
        match outcome {
            Ok(config) => {
                self.config = config;
                tracing::info!("reloaded the config");
            }
            Err(error) => tracing::error!("kept the old config: {error}"),
        }
    }
}

/// Within a tenth either way, so that a fleet never moves in step.
fn jittered(interval: Duration) -> Duration {
    interval.mul_f64(0.9 + 0.2 * fastrand::f64())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn jitter_spreads_runs_around_the_interval() {
        fastrand::seed(1);
        let waits = Vec::from_iter((0..500).map(|_| jittered(Duration::from_secs(60)).as_secs()));
        assert_eq!((waits.iter().min(), waits.iter().max()), (Some(&54), Some(&65)));
    }
}
