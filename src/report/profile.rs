//! What a JSON report says of its node beside the findings, for a comparison with other nodes.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Serialize;

use crate::{facts::Facts, platform};

#[derive(Debug, Serialize)]
pub struct Profile {
    time: Timestamp,
    version: &'static str,
    kubelet_version: Option<String>,
    runtime: Option<String>,
    kernel: Option<String>,
    os: Option<String>,
    pool: Option<String>,
    settings: BTreeMap<String, String>,
}

impl Profile {
    pub fn new(
        facts: &Facts,
        [os, kernel]: [Option<String>; 2],
        settings: BTreeMap<String, String>,
    ) -> Self {
        let kubelet = facts.kubelet.known();
        let labels = kubelet.and_then(|it| it.next.known()).map(|next| next.labels());
        let label = |name: &str| Some(labels.as_ref()?.get(name)?.value.clone());
        let is_control_plane = facts.certificates.known().is_some();
        Self {
            time: Timestamp::from_second(facts.now).unwrap_or_default(),
            version: env!("CARGO_PKG_VERSION"),
            kubelet_version: kubelet.and_then(|it| it.version.known()).map(ToString::to_string),
            runtime: runtime(facts),
            kernel,
            os,
            pool: platform::pool(label).or(is_control_plane.then(|| "control-plane".into())),
            settings,
        }
    }
}

/// The one that runs, or else the one that is installed.
fn runtime(facts: &Facts) -> Option<String> {
    let running = facts.cri.known().and_then(|cri| cri.answers());
    let (name, release) = match (running, facts.runtime_config.known()) {
        (Some(answers), _) => (&*answers.name, answers.release),
        (None, config) => (config?.engine.name(), config?.release.as_ref().map(|it| it.value)),
    };
    Some(release.map_or(name.into(), |release| format!("{name} {release}")))
}
