//! What containerd, from 1.4 on, makes of its flags and its config.

mod command;
mod cri;
mod daemon;
mod file;
mod handler;
mod load;
mod names;
mod plugins;

pub use command::Command;
pub use file::{ConfigFile, import_path};

use super::{
    Version,
    runtime::{Effect, Fault, Setup, version},
};
use crate::syntax::Origin;

pub const CONFIG: &str = "/etc/containerd/config.toml";
/// Under its root. It lists the images.
pub const DATABASE: &str = "io.containerd.metadata.v1.bolt/meta.db";

/// One release of each kind of behaviour, for a node that does not show which it has.
pub const RELEASES: [Version; 4] =
    [version(1, 7, 24), version(1, 6, 20), version(2, 1, 9), version(2, 3, 5)];

#[derive(Clone, Copy, Debug)]
pub struct Build {
    pub release: Version,
    /// Debian's own package, which has another default for the CNI plugins' directory.
    pub debian: bool,
}

impl Build {
    fn since(self, major: u32, minor: u32, patch: u32) -> bool {
        self.release >= version(major, minor, patch)
    }

    fn is_2(self) -> bool {
        self.release.major >= 2
    }
}

/// The start with these files: the main one if it is there, then its imports in the order loaded.
pub fn start(build: Build, command: &Command, files: &[ConfigFile]) -> Setup {
    let main = command.config();
    let config = match load::merge(build, &main.value, files) {
        Ok(config) => config,
        Err(fault) => return Setup::stopped_by(fault),
    };
    let mut setup = Setup { faults: config.faults.clone(), ..Setup::default() };
    setup.faults.extend(unset(&main.value, files));
    daemon::start(&config, command, &mut setup);
    plugins::start(&config, &mut setup);
    if names::CRI.iter().all(|name| config.disabled(name).is_none()) {
        cri::start(&config, &mut setup);
    }
    setup
}

fn unset(main: &str, files: &[ConfigFile]) -> Option<Fault> {
    let state = match files.first() {
        None => "does not exist",
        Some(file) if file.tree.entries().is_empty() => "is empty",
        Some(_) => return None,
    };
    Some(Fault::new("no-config", Effect::Defaults, &Origin::file(main)).says(
        format!("{main} {state}, so containerd uses its defaults"),
        "Restore it from a backup or from a node like this one.",
    ))
}
