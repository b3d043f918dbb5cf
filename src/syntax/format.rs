//! The kinds of file that nodevet reads.

use serde::{Deserialize, Serialize};

/// How a file's owner reads it, which tells drift what in it has meaning. The baseline
/// stores these names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Format {
    /// YAML or JSON.
    Yaml,
    Toml,
    /// A Go program's INI file, such as OpenStack's `cloud.conf`.
    Gcfg,
    /// GLib's INI: NetworkManager's profiles and config.
    Keyfile,
    /// systemd's `EnvironmentFile=`.
    EnvFile,
    /// Shell assignments: `ifcfg-*`, `os-release`.
    Shell,
    Unit,
    Hosts,
    ResolvConf,
    Hostname,
    Fstab,
    Nsswitch,
    /// PEM, perhaps with a private key.
    Certificate,
    /// INI or plain lines, with comments: a file that only the config names.
    Ini,
    /// Any change of content counts.
    Opaque,
}

impl Format {
    /// Whether this one counts where a file is read in both formats. One that names the file's
    /// owner beats a guess.
    pub fn outranks(self, other: Self) -> bool {
        self.rank() < other.rank()
    }

    fn rank(self) -> u8 {
        match self {
            Self::Yaml => 0,
            Self::Toml => 1,
            Self::Gcfg => 2,
            Self::Keyfile => 3,
            Self::EnvFile => 4,
            Self::Shell => 5,
            Self::Unit => 6,
            Self::Hosts => 7,
            Self::ResolvConf => 8,
            Self::Hostname => 9,
            Self::Fstab => 10,
            Self::Nsswitch => 11,
            Self::Certificate => 12,
            Self::Ini => u8::MAX - 1,
            Self::Opaque => u8::MAX,
        }
    }
}
