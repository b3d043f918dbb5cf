//! The kernel's modules, now and after the next boot.

use std::{collections::BTreeSet, fmt};

use serde::Serialize;

use crate::{
    model::{
        Gap,
        kmod::{Kmod, Route},
    },
    syntax::{Located, Origin},
};

pub const BR_NETFILTER: &str = "br_netfilter";

#[derive(Clone, Debug, Default, Serialize)]
pub struct Modules {
    pub needs: Vec<Need>,
    pub kmod: Kmod,
    /// Those that bear on a need.
    pub requests: Vec<Request>,
    /// What masks systemd-modules-load.
    pub list_masked_at: Option<Origin>,
    /// A line that seems meant to load `br_netfilter`, with the reason that it does not.
    pub near_miss: Option<Located<&'static str>>,
    pub unseen_loader: Option<Unseen>,
    /// The program that the kernel runs to load a module, where it is missing.
    pub lost_modprobe: Option<String>,
    /// The files that have changed since the next kernel's initrd was made.
    pub newer_than_initrd: BTreeSet<String>,
    pub gaps: Vec<Gap>,
}

/// A module that the node cannot do without.
#[derive(Clone, Debug, Serialize)]
pub struct Need {
    pub module: String,
    /// Such as "the pod network".
    pub user: String,
    /// How it gets loaded on demand; `None` if nothing asks for it.
    pub route: Option<Route>,
    pub stage: Stage,
}

/// When a module is first needed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    /// The initrd may load it, from its own copies of the module and of `modprobe.d`.
    Initrd,
    /// While systemd mounts the disks and sets up the network.
    Boot,
    /// For the pods.
    Pods,
}

/// The boot asks for a module by its name.
#[derive(Clone, Debug, Serialize)]
pub struct Request {
    pub module: String,
    pub route: Route,
    /// It comes before systemd-sysctl.
    pub is_early: bool,
}

/// What runs at boot, and may set the kernel up in ways that cannot be seen.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Unseen {
    /// One whose job that is.
    Service(String),
    /// A `modprobe` that takes its names from elsewhere.
    Command(Origin),
    UnreadScript,
}

impl fmt::Display for Unseen {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Service(name) => f.write_str(name),
            Self::Command(origin) => write!(f, "the command at {origin}"),
            Self::UnreadScript => f.write_str("a script that could not be read"),
        }
    }
}

impl Modules {
    /// Whether a request that goes through brings the module, itself or as a dependency.
    pub fn is_requested(&self, module: &str, counts: impl Fn(&Request) -> bool) -> bool {
        self.requests.iter().filter(|request| counts(request)).any(|request| {
            let name = request.module.as_str();
            (name == module || self.kmod.dependencies(name).contains(&module))
                && (request.route != Route::List || self.list_masked_at.is_none())
                && self.kmod.obstacle(name, request.route).is_none()
        })
    }

    /// Whether netfilter rules or IPVS translate addresses now, as they do for Services.
    pub fn translates_addresses(&self) -> bool {
        ["xt_nat", "nft_nat", "ip_vs"].iter().any(|module| self.kmod.is_held(module))
    }
}
