//! What the container runtimes make of their units, flags and files.

pub mod cni;
pub mod crio;
pub mod docker;
mod fault;
pub mod flags;
pub mod image;
mod places;
pub mod proxy;
pub mod registries;
pub mod schema;
pub mod settings;
mod setup;
pub mod template;
pub mod unit;

pub use fault::{BOM, Effect, Fault, Need, Thing, blankness, parse_json, parse_toml, shown};
use serde::Serialize;
pub use setup::Setup;

use super::Version;
use crate::syntax::{Located, Origin};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Engine {
    #[default]
    Containerd,
    Crio,
    /// Through the kubelet's own dockershim.
    Docker,
    CriDockerd,
}

impl Engine {
    pub const ALL: [Self; 4] = [Self::Docker, Self::Crio, Self::Containerd, Self::CriDockerd];

    pub fn name(self) -> &'static str {
        match self {
            Self::Containerd => "containerd",
            Self::Crio => "crio",
            Self::Docker => "docker",
            Self::CriDockerd => "cri-dockerd",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|engine| engine.name() == name)
    }

    /// Where it listens unless it is told otherwise.
    pub fn socket(self) -> &'static str {
        match self {
            Self::Containerd => "/run/containerd/containerd.sock",
            Self::Crio => "/run/crio/crio.sock",
            Self::Docker => "/run/docker.sock",
            Self::CriDockerd => "/run/cri-dockerd.sock",
        }
    }

    /// The services that may run it, without `.service`.
    pub fn units(self) -> &'static [&'static str] {
        match self {
            Self::Containerd => &["containerd"],
            Self::Crio => &["crio", "cri-o"],
            Self::Docker => &["docker", "container-engine", "snap.docker.dockerd"],
            Self::CriDockerd => &["cri-docker", "cri-dockerd"],
        }
    }

    /// The names of its daemon's binary.
    pub fn programs(self) -> &'static [&'static str] {
        match self {
            Self::Containerd => &["containerd"],
            Self::Crio => &["crio"],
            Self::Docker => &["dockerd", "dockerd-current", "dockerd-latest"],
            Self::CriDockerd => &["cri-dockerd", "cri-docker"],
        }
    }

    /// The packages that have its version.
    pub fn packages(self) -> &'static [&'static str] {
        match self {
            Self::Containerd => &["containerd", "containerd.io", "moby-containerd"],
            Self::Crio => &["cri-o"],
            Self::Docker => &["docker-ce", "docker.io", "moby-engine", "docker"],
            Self::CriDockerd => &["cri-dockerd"],
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Driver {
    Systemd,
    Cgroupfs,
}

impl Driver {
    pub fn named(name: &str) -> Option<Self> {
        [Self::Systemd, Self::Cgroupfs].into_iter().find(|driver| driver.as_str() == name)
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Systemd => "systemd",
            Self::Cgroupfs => "cgroupfs",
        }
    }
}

/// A service's working directory is `/`.
pub fn absolute(path: &str) -> String {
    let mut parts = Vec::new();
    // As Go's `filepath.Clean`.
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()),
            name => parts.push(name),
        }
    }
    format!("/{}", parts.join("/"))
}

pub fn by_default(value: &str, file: &str) -> Located<String> {
    Located { value: value.to_owned(), origin: Origin::file(file) }
}

pub const fn version(major: u32, minor: u32, patch: u32) -> Version {
    Version { major, minor, patch: Some(patch) }
}

/// The release in a runtime's or a package's version, such as `v2.1.4-k3s1` or `5:24.0.7-1~ubuntu`.
pub fn release(text: &str) -> Option<Version> {
    let text = text.split_once(':').map_or(text, |(_epoch, rest)| rest).trim_start_matches('v');
    let digits = text.split(|c: char| !c.is_ascii_digit() && c != '.').next()?;
    let mut numbers = digits.split('.').map(|number| number.parse().ok());
    Some(version(numbers.next()??, numbers.next()??, numbers.next().flatten().unwrap_or(0)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_release_in_a_version() {
        assert_eq!(release("1.6.20~ds1-1+deb12u3"), Some(version(1, 6, 20)));
        assert_eq!(release("5:24.0.7-1~ubuntu"), Some(version(24, 0, 7)));
        assert_eq!(release("v2.1.4-k3s1"), Some(version(2, 1, 4)));
        assert_eq!(release("1.7"), Some(version(1, 7, 0)));
        assert_eq!(release("unknown"), None);
    }
}
