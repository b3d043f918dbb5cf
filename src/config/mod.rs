//! nodevet's own settings. `config/config.toml` describes each key.

pub mod expect;
mod load;

use std::{
    collections::BTreeMap,
    net::SocketAddr,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result, bail};
pub use load::load;
use serde::{Deserialize, Deserializer, de::Error};

use crate::model::Version;

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub state_dir: PathBuf,
    #[serde(deserialize_with = "period")]
    pub interval: Duration,
    /// For a whole run.
    #[serde(deserialize_with = "period")]
    pub timeout: Duration,
    pub only: Vec<String>,
    pub skip: Vec<String>,
    pub upgrade_to: Option<Target>,
    pub metrics: Metrics,
    pub dns: Dns,
    pub cloud: Cloud,
    pub cluster: Cluster,
    pub drift: Drift,
    #[serde(deserialize_with = "severities")]
    pub severity: BTreeMap<String, Severity>,
    pub expect: Vec<expect::Rule>,
    pub waive: Vec<Waiver>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            state_dir: "/var/lib/nodevet".into(),
            interval: Duration::from_secs(60),
            timeout: Duration::from_secs(5),
            only: Vec::new(),
            skip: Vec::new(),
            upgrade_to: None,
            metrics: Metrics::default(),
            dns: Dns::default(),
            cloud: Cloud::default(),
            cluster: Cluster::default(),
            drift: Drift::default(),
            severity: BTreeMap::new(),
            expect: Vec::new(),
            waive: Vec::new(),
        }
    }
}

/// The kubelet of an upgrade.
#[derive(Clone, Debug, PartialEq)]
pub enum Target {
    Version(Version),
    /// The path of its binary on the node.
    OnNode(String),
    /// Likewise on the machine that runs nodevet.
    Here(String),
}

impl Target {
    /// From the command line.
    pub fn parse(text: &str) -> Result<Self> {
        match text.parse() {
            Ok(version) => Ok(Self::Version(version)),
            Err(_) if text.contains('/') || Path::new(text).is_file() => {
                Ok(Self::Here(std::path::absolute(text)?.to_string_lossy().into_owned()))
            }
            Err(error) => bail!("{error}, or the path of a kubelet"),
        }
    }
}

impl<'de> Deserialize<'de> for Target {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match String::deserialize(deserializer)? {
            path if path.starts_with('/') => Ok(Self::OnNode(path)),
            text => text.parse().map(Self::Version).map_err(Error::custom),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Metrics {
    #[serde(deserialize_with = "address")]
    pub listen: Option<SocketAddr>,
    pub textfile: Option<PathBuf>,
    pub tls_cert: Option<String>,
    pub tls_key: Option<String>,
    pub tls_client_ca: Option<String>,
}

impl Default for Metrics {
    fn default() -> Self {
        let listen = Some(([127, 0, 0, 1], 9737).into());
        Self { listen, textfile: None, tls_cert: None, tls_key: None, tls_client_ca: None }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Dns {
    pub require_fqdn: bool,
    pub expected_search: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Cloud {
    /// A base such as `http://127.0.0.1:8080`.
    pub metadata_url: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Cluster {
    pub enabled: bool,
    pub kubeconfig: Option<String>,
    pub conditions: bool,
    /// Whether the API server may be asked for its version, with no credential.
    pub probe: bool,
    /// Between looks at what belongs to the whole cluster.
    #[serde(deserialize_with = "period")]
    pub slow_interval: Duration,
}

impl Default for Cluster {
    fn default() -> Self {
        let slow_interval = Duration::from_secs(30 * 60);
        Self { enabled: false, kubeconfig: None, conditions: false, probe: true, slow_interval }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Drift {
    pub extra_paths: Vec<String>,
    pub ignore: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Warn,
    Fail,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Waiver {
    pub check: String,
    pub reason: String,
    pub path: Option<String>,
    pub contains: Option<String>,
    /// The last day, in UTC, on which it holds.
    #[serde(default, deserialize_with = "date")]
    pub until: Option<jiff::civil::Date>,
}

/// A length of time from a second to a year: `90s`, `1h 30m`, `2d`.
pub fn parse_duration(text: &str) -> Result<Duration> {
    const YEAR: Duration = Duration::from_secs(365 * 24 * 3600);
    let span: Option<jiff::Span> = text.parse().ok();
    span.and_then(|span| span.to_duration(jiff::SpanRelativeTo::days_are_24_hours()).ok())
        .and_then(|duration| Duration::try_from(duration).ok())
        .filter(|duration| (Duration::from_secs(1)..=YEAR).contains(duration))
        .context("expected a duration from 1s to 365d, such as \"90s\" or \"1h 30m\"")
}

fn period<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
    parse_duration(&String::deserialize(deserializer)?).map_err(Error::custom)
}

fn address<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<SocketAddr>, D::Error> {
    let expected = "expected an IP address and a port, such as \"0.0.0.0:9737\", or \"\" for none";
    match String::deserialize(deserializer)?.as_str() {
        "" => Ok(None),
        text => text.parse().map(Some).map_err(|_| Error::custom(expected)),
    }
}

/// Takes `drift.files` without quotes too, which TOML reads as a table in a table.
fn severities<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<BTreeMap<String, Severity>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "a severity is \"warn\" or \"fail\"")]
    enum Entry {
        One(Severity),
        Area(BTreeMap<String, Severity>),
    }
    let mut flat = BTreeMap::new();
    for (key, entry) in BTreeMap::<String, Entry>::deserialize(deserializer)? {
        match entry {
            Entry::One(severity) => flat.extend([(key, severity)]),
            Entry::Area(checks) => {
                flat.extend(checks.into_iter().map(|(name, it)| (format!("{key}.{name}"), it)))
            }
        }
    }
    Ok(flat)
}

/// Takes a TOML date and a quoted one alike.
fn date<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<jiff::civil::Date>, D::Error> {
    let text = match toml::Value::deserialize(deserializer)? {
        toml::Value::Datetime(date) => date.to_string(),
        other => other.as_str().unwrap_or_default().to_owned(),
    };
    text.parse().map(Some).map_err(|_| Error::custom("expected a date such as 2027-03-31"))
}
