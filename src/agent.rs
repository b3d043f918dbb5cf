//! One run: probes, then drift, then checks.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use tokio::{sync::oneshot, time::Instant};

use crate::{
    check,
    config::{self, Config},
    drift,
    facts::{Facts, Topic, Version},
    probe::{self, Context, Root, nm, stall},
};

/// What the command line says about the node and the config. It outlasts a reload.
#[derive(Clone)]
pub struct Setup {
    pub root: Root,
    pub config_file: Option<String>,
    pub only: Vec<String>,
    pub skip: Vec<String>,
    pub upgrade_to: Option<Version>,
    pub kubelet_version: Option<Version>,
}

impl Setup {
    /// The config files, with the command line's say over them.
    pub async fn load_config(&self) -> Result<Config, String> {
        let Self { root, config_file, only, skip, upgrade_to, .. } = self.clone();
        let load = move || Ok(config::load(&root, config_file.as_deref()));
        let deadline = Instant::now() + Duration::from_secs(4);
        let loaded = stall::blocking("the config", deadline, load).await;
        let mut config = loaded.map_err(|gap| gap.to_string())??;
        if !only.is_empty() {
            config.only = only;
        }
        config.skip.extend(skip);
        config.upgrade_to = upgrade_to.or(config.upgrade_to).map(Version::kubernetes);
        check::validate(&config)?;
        Ok(config)
    }

    /// For a daemon's run that starts now.
    pub fn context(&self, config: &Arc<Config>) -> Context {
        Context {
            root: self.root.fresh(),
            config: config.clone(),
            kubelet_version: self.kubelet_version,
            daemon: true,
            started: Instant::now(),
        }
    }
}

/// What lasts from one run to the next.
#[derive(Default)]
pub struct Agent {
    pub probes: probe::Memory,
    pub bus: nm::Memory,
    drift: drift::Memory,
}

impl Agent {
    pub async fn look(&mut self, context: &Context, topics: &BTreeSet<Topic>) -> Facts {
        let (sender, nm_installed) = oneshot::channel();
        let bus = probe::ask_bus(context, topics, &mut self.bus, nm_installed);
        let rest = async {
            let mut facts = probe::gather(context, topics, &mut self.probes, sender).await;
            if topics.contains(&Topic::Drift) {
                facts.drift = drift::inspect(context, &mut self.drift, &facts).await.into();
            }
            facts
        };
        let (answer, mut facts) = tokio::join!(bus, rest);
        nm::complete(&mut facts.nm, answer);
        facts
    }
}
