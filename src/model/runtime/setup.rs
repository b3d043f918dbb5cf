//! What a runtime's start comes to.

use serde::Serialize;

use super::{Driver, Effect, Fault, Need, Thing, absolute, places::Places, shown};
use crate::{
    model::Gap,
    syntax::{Located, Origin},
};

/// What a runtime makes of its config and flags. A default's origin is the main config file.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Setup {
    pub faults: Vec<Fault>,
    #[serde(skip)]
    pub needs: Vec<Need>,
    /// Why a need could not be looked into.
    pub gaps: Vec<Gap>,
    pub socket: Option<Located<String>>,
    /// Where it keeps images and containers.
    pub root: Option<Located<String>>,
    pub state: Option<Located<String>>,
    pub snapshotter: Option<Located<String>>,
    pub driver: Option<Located<Driver>>,
    /// Where it is told to use a shim that knows only cgroup v1.
    pub cgroup_v1_shim: Option<Origin>,
    /// Where it has a setting that only cgroup v2 allows.
    pub needs_cgroup_v2: Option<Origin>,
    pub sandbox_image: Option<Located<String>>,
    /// The registries for which the config itself names mirrors.
    #[serde(skip)]
    pub mirrored: Vec<String>,
    /// The directories of `hosts.toml` files.
    #[serde(skip)]
    pub registry_directories: Vec<String>,
    pub cni: Option<Places>,
}

impl Setup {
    pub fn stopped_by(fault: Fault) -> Self {
        Self { faults: vec![fault], ..Self::default() }
    }

    /// The fault that costs the most.
    pub fn worst(&self) -> Option<&Fault> {
        self.faults.iter().min_by_key(|fault| fault.effect)
    }

    /// The fault for which the runtime goes without settings that it was meant to have.
    pub fn lost_settings(&self) -> Option<&Fault> {
        self.faults.iter().find(|fault| matches!(fault.effect, Effect::Ignored | Effect::Defaults))
    }

    /// Whether it has fallen back to cgroupfs for want of those settings.
    pub fn has_lost_driver(&self) -> bool {
        let is_default = self.driver.as_ref().is_some_and(|it| it.value == Driver::Cgroupfs);
        is_default && self.lost_settings().is_some()
    }

    /// Notes an address that Go's `net.Listen` gets for TCP.
    pub fn listens(&mut self, key: &str, address: &Located<String>) {
        let fault = Fault::new("address", Effect::Exits, &address.origin);
        let name = format!("{key} {}", shown(&address.value));
        let parts = address.value.rsplit_once(':');
        let Some((host, port)) = parts.filter(|(host, _)| !host.contains('/')) else {
            let fix = "Write it as host:port, such as 127.0.0.1:1338.";
            return self.faults.push(fault.says(format!("{name} is no host:port"), fix));
        };
        let host = host.trim_matches(['[', ']']).to_owned();
        match port.parse() {
            Ok(port) => {
                let fault = fault.says(name, "Give an address of this node, and a free port.");
                self.needs.push(fault.unless(Thing::Listener { host, port }));
            }
            // Go looks a word up in /etc/services.
            Err(_) if !port.starts_with(|c: char| c.is_ascii_digit() || c == '-') => {}
            Err(_) => {
                let problem = format!("{name} has no valid port");
                self.faults.push(fault.says(problem, "Give a port from 0 to 65535."));
            }
        }
    }

    /// Notes a directory that the runtime makes at its start.
    pub fn makes(&mut self, key: &str, path: &Located<String>, effect: Effect) {
        let fault = Fault::new("directory", effect, &path.origin).says(
            format!("{key} {}", shown(&path.value)),
            "Name a directory on a writable file system.",
        );
        self.needs.push(fault.unless(Thing::Directory(absolute(&path.value))));
    }

    /// Notes a cgroup that a process moves itself to.
    pub fn joins(&mut self, key: &str, cgroup: Located<String>, is_made: bool, effect: Effect) {
        let fault = Fault::new("cgroup", effect, &cgroup.origin)
            .says(format!("{key} {}", shown(&cgroup.value)), "Correct it, or remove it.");
        self.needs.push(fault.unless(Thing::Cgroup { path: cgroup.value, is_made }));
    }

    /// Notes a file that the runtime reads.
    pub fn reads(&mut self, key: &str, path: &Located<String>, effect: Effect) {
        let fault = Fault::new("missing-file", effect, &path.origin).says(
            format!("{key} {}", shown(&path.value)),
            "Restore that file, or correct this setting.",
        );
        self.needs.push(fault.unless(Thing::File(absolute(&path.value))));
    }

    /// Notes a program that the runtime runs.
    pub fn runs(&mut self, role: &str, program: &Located<String>, effect: Effect) {
        let name = shown(&program.value);
        let fault = Fault::new("missing-program", effect, &program.origin)
            .says(format!("{role} {name}"), format!("Install {name}, or name one that is there."));
        self.needs.push(fault.unless(Thing::Program(program.value.clone())));
    }

    /// Notes a value that has to be one of a few words.
    pub fn one_of(&mut self, key: &str, value: &Located<String>, words: &[&str], effect: Effect) {
        if !words.contains(&value.value.as_str()) {
            self.faults.push(Fault::new("bad-value", effect, &value.origin).says(
                format!("{key} cannot be `{}`", shown(&value.value)),
                format!("Use one of: {}.", words.join(", ")),
            ));
        }
    }

    /// Notes a level for logrus, which all of the runtimes log with.
    pub fn logs_at(&mut self, level: &Located<String>) {
        const LEVELS: [&str; 8] =
            ["trace", "debug", "info", "warn", "warning", "error", "fatal", "panic"];
        let level = Located { value: level.value.to_lowercase(), origin: level.origin.clone() };
        self.one_of("the log level", &level, &LEVELS, Effect::Exits);
    }
}
