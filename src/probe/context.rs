//! What the probes of one run share.

use std::{sync::Arc, time::Duration};

use tokio::time::Instant;

use super::pulse::Pulse;
use crate::{
    config::Config,
    model::{Gap, Version},
    root::{Root, stall},
};

/// Each deadline is a share of the config's `timeout`, from the start of the run.
#[derive(Clone)]
pub struct Context {
    pub root: Root,
    pub config: Arc<Config>,
    /// From `--kubelet-version`.
    pub kubelet_version: Option<Version>,
    /// Another run will follow, so a retry can wait for it.
    pub daemon: bool,
    pub started: Instant,
    pub pulse: Pulse,
}

impl Context {
    /// For a daemon's run that starts now.
    pub fn new(root: Root, config: Arc<Config>) -> Self {
        let (started, pulse) = (Instant::now(), Pulse::default());
        Self { root, config, kubelet_version: None, daemon: true, started, pulse }
    }

    /// Whether silence since `asked` is the other side's. It is not if nodevet asked late, or was
    /// kept from its CPU, as the other side may have been too.
    pub fn require_fair_wait(&self, asked: Instant, whom: &str) -> Result<(), Gap> {
        let is_fair = self.pulse.longest_pause() < self.share(10)
            && asked + self.share(20) <= self.network_deadline();
        let why = || format!("nodevet was held up, and could not wait long enough for {whom}");
        if is_fair { Ok(()) } else { Err(Gap::unknown(why())) }
    }

    pub fn share(&self, percent: u32) -> Duration {
        self.config.timeout * percent / 100
    }

    /// For the probes that others build on: the platform, the host, the kubelet.
    pub fn files_deadline(&self) -> Instant {
        self.started + self.share(50)
    }

    /// For D-Bus, DNS, metadata and the API, and the files that they lead to.
    pub fn network_deadline(&self) -> Instant {
        self.started + self.share(72)
    }

    /// For what follows all probes: drift and `[[expect]]`.
    pub fn last_deadline(&self) -> Instant {
        self.started + self.share(88)
    }

    /// Reads files on another thread. `what` completes "time ran out while reading …". If a file
    /// hangs, the work starts over, and then finds that file unreadable.
    pub async fn read<T: Send + 'static>(
        &self,
        what: &str,
        deadline: Instant,
        work: impl Fn(&Root) -> Result<T, Gap> + Send + Sync + 'static,
    ) -> Result<T, Gap> {
        let root = self.root.clone();
        stall::retrying(what, deadline, move || work(&root)).await
    }

    /// As `read`, for work that must not start over.
    pub async fn read_once<T: Send + 'static>(
        &self,
        what: &str,
        deadline: Instant,
        work: impl FnOnce(&Root) -> Result<T, Gap> + Send + 'static,
    ) -> Result<T, Gap> {
        let root = self.root.clone();
        stall::blocking(what, deadline, move || work(&root)).await
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_deadline_that_nodevet_missed_is_unknown() {
        let config = Config { timeout: Duration::from_secs(1), ..Config::default() };
        let context = Context::new(Root::copy("/nonexistent".as_ref()), Arc::new(config));
        assert!(context.require_fair_wait(context.started, "it").is_ok());
        assert!(context.require_fair_wait(context.started + context.share(60), "it").is_err());
        std::thread::sleep(Duration::from_millis(250));
        assert!(context.require_fair_wait(context.started, "it").is_err());
    }
}
