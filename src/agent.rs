//! One run: probes, then drift, then checks.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use anyhow::Result;
use tokio::time::Instant;

use crate::{
    check,
    config::{self, Config, Target},
    drift,
    facts::{Facts, Topic},
    model::Version,
    probe::{self, Context},
    report::Profile,
    root::{Root, stall},
};

/// What the command line says about the node and the config. It outlasts a reload.
#[derive(Clone)]
pub struct Options {
    pub root: Root,
    pub config_file: Option<String>,
    pub only: Vec<String>,
    pub skip: Vec<String>,
    pub upgrade_to: Option<Target>,
    pub kubelet_version: Option<Version>,
    pub timeout: Option<Duration>,
}

impl Options {
    /// The config files, with the command line's say over them.
    pub async fn load_config(&self) -> Result<Config> {
        let Self { root, config_file, only, skip, upgrade_to, timeout, .. } = self.clone();
        let load = move || Ok(config::load(&root, config_file.as_deref()));
        let deadline = Instant::now() + timeout.unwrap_or(Config::default().timeout).mul_f64(0.8);
        let loaded = stall::blocking("the config", deadline, load).await;
        let mut config = loaded??;
        if !only.is_empty() {
            config.only = only;
        }
        config.skip.extend(skip);
        config.upgrade_to = upgrade_to.or(config.upgrade_to);
        config.timeout = timeout.unwrap_or(config.timeout);
        check::validate(&config)?;
        Ok(config)
    }

    /// For a daemon's run that starts now.
    pub fn context(&self, config: &Arc<Config>) -> Context {
        let context = Context::new(self.root.fresh(), config.clone());
        Context { kubelet_version: self.kubelet_version, ..context }
    }
}

/// What lasts from one run to the next.
#[derive(Default)]
pub struct Agent {
    pub probes: probe::Caches,
    drift: drift::Tracker,
}

impl Agent {
    pub async fn look(&mut self, context: &Context, topics: &BTreeSet<Topic>) -> Facts {
        let mut facts = probe::gather(context, topics, &mut self.probes).await;
        if topics.contains(&Topic::Drift) {
            let inspect =
                async |context: &Context| drift::inspect(context, &mut self.drift, &facts).await;
            let (drift, run) = probe::measure(context, Topic::Drift, inspect).await;
            facts.drift = drift.into();
            facts.probes.insert(Topic::Drift, run);
        }
        facts
    }
}

/// After a run, for its JSON report.
pub async fn profile(context: &Context, facts: &Facts) -> Profile {
    let sources = drift::Sources::of(facts);
    let read = move |root: &Root| Ok((probe::describe(root), sources.settings(root)));
    let found =
        context.read("the shared settings", context.started + context.share(96), read).await;
    let (system, settings) = found.unwrap_or_default();
    Profile::new(facts, system, settings)
}
