//! The entry that the boot loader will start.

use serde::Serialize;

use crate::{
    model::{Fact, boot::Trouble},
    syntax::{Located, Origin, cmdline},
};

/// Where no entry boots, the facts about it are blocked by `boot.kernel`.
#[derive(Clone, Debug, Default, Serialize)]
pub struct BootEntry {
    /// The next kernel's `uname -r`.
    pub release: Fact<Located<String>>,
    /// The directory of its modules, which under ostree is in another deployment than today's.
    pub modules: Fact<String>,
    /// The next kernel's command line, a word at a time. It may hold a secret.
    #[serde(skip)]
    pub command_line: Fact<Vec<Located<String>>>,
    /// The running kernel's; empty where a copy does not show it.
    #[serde(skip)]
    pub today: Vec<String>,
    pub loader: Loader,
    pub troubles: Vec<Located<Trouble>>,
    pub faults: Vec<Located<Fault>>,
    /// What kept a fault from being ruled out.
    pub unseen: Vec<String>,
    /// Where GRUB's defaults have a word that the entry lacks.
    pub unapplied: Option<Origin>,
    pub system: System,
}

#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Loader {
    /// With the path of its config.
    Grub(String),
    #[default]
    SystemdBoot,
    /// ostree writes the entry as the node shuts down.
    Staged,
}

/// What decides the meaning of the command line.
#[derive(Clone, Debug, Default, Serialize)]
pub struct System {
    pub systemd: u32,
    pub initrd_tool: Option<InitrdTool>,
    /// The next kernel is built without the memory controller of cgroup v1.
    pub lacks_v1_memory: bool,
    /// In bytes; empty where a copy does not show them.
    pub huge_page_sizes: Vec<u64>,
    /// Some of the CPUs that are online share a core.
    pub has_smt: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum InitrdTool {
    InitramfsTools,
    Dracut,
}

/// What the entry names, and the node lacks.
#[derive(Clone, Debug, Serialize, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "snake_case")]
pub enum Fault {
    Kernel {
        path: String,
        damage: Damage,
    },
    /// `is_spare` where the kernel can mount the root by itself.
    Initrd {
        path: String,
        damage: Damage,
        is_spare: bool,
    },
    NoInitrd(Need),
    /// The initrd lacks a module without which the root cannot be mounted.
    NoDriver {
        path: String,
        module: String,
    },
    /// With their directory.
    NoModules(String),
    /// GRUB searches for this, in vain.
    LostSearch(String),
    NoRoot,
    /// No device has the name that `root=` gives, or it holds no file system.
    LostRoot(String),
    OtherRoot {
        name: String,
        device: String,
        today: String,
    },
    RootType {
        given: String,
        real: String,
    },
    /// The program that `init=` names is missing. An initrd starts the usual one then.
    LostInit {
        path: String,
        has_initrd: bool,
    },
    /// `init=` or `rdinit=` names a program other than systemd.
    OtherInit(String),
    /// initramfs-tools has no script of the name that `boot=` gives.
    NoBootScript,
    /// SELinux is to enforce a policy, and there is none.
    NoPolicy,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Damage {
    Missing,
    Empty,
    CutOff,
    /// It does not begin as such a file does.
    Garbled,
}

/// Why the kernel cannot mount the root by itself.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Need {
    /// Only an initrd can find a device by this name.
    Name(String),
    Module(String),
}

impl BootEntry {
    /// Each value of a parameter, in order; empty for a bare word. The kernel takes `-` for `_`.
    pub fn values<'a>(&'a self, name: &'a str) -> impl Iterator<Item = Located<&'a str>> {
        self.command_line.known().into_iter().flatten().filter_map(move |word| {
            let value = cmdline::value(&word.value, name)?;
            Some(Located { value, origin: word.origin.clone() })
        })
    }

    /// The same of the running kernel.
    pub fn values_today<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        self.today.iter().filter_map(move |word| cmdline::value(word, name))
    }

    /// The last value of a parameter, unless the running kernel has that one too.
    pub fn changed<'a>(&'a self, name: &'a str) -> Option<Located<&'a str>> {
        self.values(name).last().filter(|next| self.values_today(name).last() != Some(next.value))
    }
}
