//! The kinds of file that nodevet reads.

use serde::{Deserialize, Serialize};

/// How a file's owner reads it, which tells drift what in it has meaning. The baseline
/// stores these names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Format {
    /// YAML or JSON.
    Yaml,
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
    /// INI, TOML or plain lines, with comments: a file that only the config names.
    Ini,
    /// Any change of content counts.
    Opaque,
}
