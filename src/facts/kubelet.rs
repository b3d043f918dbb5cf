//! The kubelet: what its next start will be, and what is running.

use std::time::SystemTime;

use serde::Serialize;

use super::{When, api::Client, cloud::Provider, health::Life};
use crate::{
    model::{
        Fact, Gap, Version,
        kubelet::{CommandLine, Machine, Settings, build::Build, go, validate::StartInput},
        systemd::Flaw,
    },
    syntax::{Located, Origin, x509},
};

#[derive(Clone, Debug, Default, Serialize)]
pub struct Kubelet {
    /// Such as `kubelet.service`.
    pub unit: String,
    /// The container that is the kubelet, where `unit` is only that of its engine.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub container: Option<&'static str>,
    /// Whether the next boot starts it.
    pub enabled: Fact<bool>,
    pub flaws: Vec<Located<Flaw>>,
    /// The binary that the next start runs.
    pub program: String,
    pub version: Fact<Version>,
    #[serde(skip)]
    pub build: Build,
    /// With `upgrade_to`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub upgrade: Option<Fact<Upgrade>>,
    /// The build has flags or gates beyond upstream's.
    pub vendor_build: bool,
    /// A launcher such as k3s adds settings of its own to those in `next`.
    pub has_launcher: bool,
    pub launcher_network: LauncherNetwork,
    /// What the next start gives it. Skipped where the unit is too broken to say.
    pub next: Fact<Settings>,
    /// Why `next` is only what the running kubelet was given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unforeseen: Option<Gap>,
    /// Why `next` may lack flags: a copy leaves out an environment file.
    pub flags_gap: Option<Gap>,
    /// Why `next` may lack config keys: a config file is broken, or was not seen.
    pub config_gap: Option<Gap>,
    pub machine: Machine,
    /// `None` while it is down.
    pub running: Fact<Option<Running>>,
    pub life: Life,
    /// It has been given a way into a cluster, or needs none.
    pub joined: bool,
    pub directories: Directories,
    /// The name that the next start registers.
    pub node_name: Fact<NodeName>,
    /// The names under which AWS knows this instance: its private DNS name, then its ID.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub instance_names: Option<Located<[String; 2]>>,
    /// The node name in the client certificate; `None` before joining, or with an exec plugin.
    pub certified_name: Fact<Option<String>>,
    /// The path of the kubeconfig that it signs in with.
    pub kubeconfig: Option<String>,
    pub client: Fact<Client>,
    pub certificate: Fact<Certificate>,
    /// It has a bootstrap kubeconfig that loads, with which a start can ask for a new certificate.
    pub has_bootstrap: bool,
    pub resolver: Fact<Resolver>,
    /// Its service runs `swapoff` first.
    pub turns_swap_off: bool,
    /// The cloud that the firmware names.
    pub machine_cloud: Option<Provider>,
    /// A provider's name, at a config file for it that stands where the platform puts one.
    pub cloud_file: Option<Located<String>>,
}

impl Kubelet {
    /// When a fault in the files bites: now if it is keeping the kubelet down.
    pub fn bites(&self) -> When {
        let is_down = matches!(self.running, Fact::Known(None)) || self.life.is_looping;
        if is_down { When::Now } else { When::Restart }
    }

    /// Whether a file is newer than the running kubelet, which has therefore not loaded it.
    pub fn started_before(&self, written: Option<SystemTime>) -> bool {
        !self.life.is_looping && self.life.started.zip(written).is_some_and(|(own, it)| own < it)
    }

    /// When a fault bites that the kubelet runs on with, in a file that it loads at its start.
    pub fn loaded_bites(&self, written: Option<SystemTime>) -> When {
        if self.started_before(written) || self.life.started.is_none() {
            return self.bites();
        }
        When::Now
    }

    pub fn process(&self) -> Option<&Running> {
        self.running.known()?.as_ref()
    }

    /// Whether a process vouches for the very settings of the next start.
    pub fn runs_next_start(&self) -> bool {
        let Some((running, next)) = self.process().zip(self.next.known()) else { return false };
        let (old, new) = (running.command.meaning(), next.command.meaning());
        let is_alike = match running.comparable {
            Comparable::Wholly => old == new && next.command.strays.is_empty(),
            _ => new.iter().all(|(name, value)| old.get(name) == Some(value)),
        };
        running.vouches && running.changed.is_empty() && is_alike && !self.life.is_looping
    }

    /// For `validate`.
    pub fn start_input<'a>(&'a self, settings: &'a Settings) -> StartInput<'a> {
        StartInput {
            settings,
            machine: &self.machine,
            has_launcher: self.has_launcher,
            is_all_seen: self.flags_gap.is_none() && self.config_gap.is_none(),
            is_running: self.runs_next_start(),
        }
    }

    /// The version to upgrade to. Where that could not be read, `kubelet.args` says so.
    pub fn upgrade_to(&self) -> Option<Version> {
        Some(self.upgrade.as_ref()?.known()?.version)
    }

    /// When a fault in a flag bites: now too if the running kubelet has that value already.
    pub fn flag_bites(&self, name: &str) -> When {
        let value = |command: &CommandLine| command.get(name).map(|flag| flag.value);
        match (self.process(), self.next.known()) {
            (Some(running), Some(next)) if value(&running.command) == value(&next.command) => {
                When::Now
            }
            _ => self.bites(),
        }
    }

    /// A flag of the next start, unless it is unset or empty.
    pub fn flag(&self, name: &str) -> Result<Option<Located<String>>, Gap> {
        match self.next.get()?.command.get(name) {
            None => self.flags_gap.clone().map_or(Ok(None), Err),
            found => Ok(found.filter(|flag| !flag.value.is_empty())),
        }
    }

    /// A setting of the next start, by flag or config key. `None` only where its default holds.
    pub fn setting(&self, flag: &str, key: &str) -> Result<Option<Located<String>>, Gap> {
        match self.next.get()?.value(flag, key) {
            None => self.config_gap.clone().or(self.flags_gap.clone()).map_or(Ok(None), Err),
            found => Ok(found),
        }
    }

    /// A boolean `setting`.
    pub fn switch(&self, flag: &str, key: &str) -> Result<Option<bool>, Gap> {
        Ok(self.setting(flag, key)?.and_then(|setting| go::boolean(&setting.value)))
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Upgrade {
    /// Of Kubernetes, where a release of OpenShift was named.
    pub version: Version,
    pub is_by_binary: bool,
    #[serde(skip)]
    pub build: Build,
}

/// What a launcher needs of the network in order to start.
#[derive(Clone, Debug, Default, Serialize)]
pub struct LauncherNetwork {
    /// `flannel-iface`
    pub interface: Option<Located<String>>,
    /// It is told no address and no interface, and takes those of the default route.
    pub needs_default_route: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct Running {
    pub pid: u32,
    /// Where the process does not show its flags, those of the next start if no file has changed.
    pub command: CommandLine,
    pub comparable: Comparable,
    pub version: Fact<Version>,
    /// The name that it started under, where that can be told.
    pub node_name: Option<String>,
    /// Files that it read at its start, and that have changed since.
    pub changed: Vec<String>,
    /// It runs the binary of the next start, and has lived past the parsing of its settings.
    #[serde(skip)]
    pub vouches: bool,
}

/// How far the running command line can be held against the next one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Comparable {
    Wholly,
    /// A launcher adds flags of its own.
    WhereSet,
    Not,
}

#[derive(Clone, Debug, Serialize)]
pub struct NodeName {
    pub name: String,
    pub source: NameSource,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum NameSource {
    /// It changes when the hostname does.
    Hostname,
    Override(Origin),
    /// An in-tree provider chooses it.
    Cloud,
    /// An in-tree provider gives it the instance's, which this file shows.
    Instance(Origin),
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Directories {
    /// `--root-dir`
    pub root: String,
    /// `--cert-dir`
    pub certificates: String,
    /// The words of the service's `ExecStartPre=` that name a state file, as one does to delete it.
    pub cleared: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Certificate {
    pub origin: Origin,
    pub content: Result<Subject, Unusable>,
    /// The one that the kubeconfig names, where a start needs that in date as well.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub needed_at_start: Option<Box<Certificate>>,
    #[serde(skip)]
    pub written: Option<SystemTime>,
}

/// Why the kubelet cannot use a certificate, as a clause: "it is empty".
#[derive(Clone, Debug, Serialize)]
pub struct Unusable(pub String);

#[derive(Clone, Debug, Serialize)]
pub struct Subject {
    /// What follows `system:node:` in its common name.
    pub node_name: Option<String>,
    /// It has the organization `system:nodes`.
    pub in_nodes_group: bool,
    pub not_before: jiff::Timestamp,
    pub not_after: jiff::Timestamp,
    /// The certificate itself, and those that follow it.
    #[serde(skip)]
    pub chain: Vec<x509::Certificate>,
}

/// The resolver file that the kubelet gives to pods, as the kubelet reads it.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Resolver {
    pub path: String,
    /// Where the path is set, unless it is the default.
    pub set_at: Option<Origin>,
    /// Why it cannot be read.
    pub problem: Option<String>,
    pub nameservers: Vec<Located<String>>,
    pub search: Option<Located<Vec<String>>>,
    /// systemd-resolved writes it, and will not start at the next boot.
    pub lost_at_boot: bool,
}
