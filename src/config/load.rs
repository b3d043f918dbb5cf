//! Reads the config file and its drop-ins into one `Config`.

use anyhow::{Result, anyhow, bail, ensure};
use serde::Deserialize;
use toml::{
    Spanned,
    de::{DeTable, DeValue, Deserializer},
};

use super::Config;
use crate::root::{File, Root, Watch};

const DEFAULT_PATH: &str = "/etc/nodevet/config.toml";

/// Reads `path`, or else the node's own file if it has one, then `config.d/*.toml` beside it.
pub fn load(node: &Root, path: Option<&str>) -> Result<Config> {
    let root = if path.is_some() { &Root::this_machine() } else { node };
    let main = match path {
        Some(path) => root.read(path, Watch::No).map(Some),
        None => root.read_optional(DEFAULT_PATH, Watch::No),
    };
    let mut files = Vec::from_iter(main?);
    let parent = path.unwrap_or(DEFAULT_PATH).rsplit_once('/').map_or("", |(parent, _)| parent);
    let directory = format!("{parent}/config.d");
    let names = root.list(&directory, ".toml", Watch::No)?;
    for name in names.iter().filter(|name| !name.starts_with('.')) {
        let file = root.read(&format!("{directory}/{name}"), Watch::No);
        files.push(file?);
    }
    let texts = Vec::from_iter(files.iter().map(File::text));
    let mut merged = DeTable::new();
    for (file, text) in files.iter().zip(&texts) {
        merge(&mut merged, parse(&file.path, text)?);
    }
    let config = interpret(merged).map_err(|error| anyhow!("{}", error.message()))?;
    validate(&config)?;
    Ok(config)
}

/// Judges one file by itself, so that an error has its line.
fn parse<'a>(path: &str, text: &'a str) -> Result<DeTable<'a>> {
    // The error's own `Display` quotes the line, which may hold a secret.
    let describe = |error: toml::de::Error| {
        let before = text.bytes().take(error.span().map_or(0, |span| span.start));
        let line = before.filter(|byte| *byte == b'\n').count() + 1;
        anyhow!("{path}:{line}: {}", without_value(error.message()))
    };
    let table = DeTable::parse(text).map_err(describe)?.into_inner();
    interpret(table.clone()).map(|_| table).map_err(describe)
}

fn interpret(table: DeTable) -> Result<Config, toml::de::Error> {
    Config::deserialize(Deserializer::from(Spanned::new(0..0, table)))
}

/// serde quotes a value of the wrong type: `invalid type: string "…", expected a boolean`.
fn without_value(message: &str) -> String {
    match message.rsplit_once(", expected ") {
        Some((found, expected)) if !found.starts_with("unknown field") => {
            format!("wrong value, expected {expected}")
        }
        _ => message.to_owned(),
    }
}

/// A later file's key replaces an earlier one's; `[[expect]]` and `[[waive]]` add up.
fn merge<'a>(into: &mut DeTable<'a>, from: DeTable<'a>) {
    for (key, value) in from {
        let (span, adds_up) = (value.span(), ["expect", "waive"].contains(&&**key.get_ref()));
        match (into.get_mut(&key).map(Spanned::get_mut), value.into_inner()) {
            (Some(DeValue::Table(old)), DeValue::Table(new)) => merge(old, new),
            (Some(DeValue::Array(old)), DeValue::Array(new)) if adds_up => {
                new.into_iter().for_each(|item| old.push(item));
            }
            (_, value) => drop(into.insert(key, Spanned::new(span, value))),
        }
    }
}

/// What no single key can show.
fn validate(config: &Config) -> Result<()> {
    let Config { metrics, cluster, drift, .. } = config;
    ensure!(
        metrics.tls_cert.is_some() == metrics.tls_key.is_some(),
        "metrics.tls_cert and metrics.tls_key go together"
    );
    ensure!(
        metrics.tls_client_ca.is_none() || metrics.tls_cert.is_some(),
        "metrics.tls_client_ca needs metrics.tls_cert and metrics.tls_key"
    );
    ensure!(cluster.enabled || !cluster.conditions, "cluster.conditions needs cluster.enabled");
    ensure!(config.state_dir.is_absolute(), "state_dir must be an absolute path");
    for (key, path) in [
        ("cluster.kubeconfig", &cluster.kubeconfig),
        ("metrics.tls_cert", &metrics.tls_cert),
        ("metrics.tls_key", &metrics.tls_key),
        ("metrics.tls_client_ca", &metrics.tls_client_ca),
    ] {
        let absolute = path.as_ref().is_none_or(|path| path.starts_with('/'));
        ensure!(absolute, "{key} must be an absolute path");
    }
    ensure!(
        (metrics.textfile.as_ref())
            .is_none_or(|path| path.is_absolute() && path.extension() == Some("prom".as_ref())),
        "metrics.textfile must be an absolute path that ends in .prom"
    );
    ensure!(
        config.cloud.metadata_url.as_ref().is_none_or(|url| {
            url.starts_with("http://")
                && url.parse::<hyper::Uri>().is_ok_and(|u| u.host().is_some())
        }),
        "cloud.metadata_url must be an http:// URL"
    );
    ensure!(
        config.waive.iter().all(|waiver| !waiver.reason.trim().is_empty()),
        "each [[waive]] needs a reason"
    );
    for (key, patterns) in [("extra_paths", &drift.extra_paths), ("ignore", &drift.ignore)] {
        for pattern in patterns {
            glob::Pattern::new(pattern)
                .map_err(|e| anyhow!("drift.{key}: {pattern}: {}", e.msg))?;
            ensure!(pattern.starts_with('/'), "drift.{key}: {pattern} must start with /");
        }
    }
    let mut names = std::collections::BTreeSet::new();
    match config.expect.iter().find(|rule| !names.insert(&rule.name)) {
        Some(rule) => bail!("two [[expect]] rules are named {}", rule.name),
        None => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SHIPPED: &str = include_str!("../../config/config.toml");

    fn uncommented(pick: fn(&str) -> Option<&str>) -> String {
        Vec::from_iter(SHIPPED.lines().map(|line| pick(line).unwrap_or(line))).join("\n")
    }

    #[test]
    fn the_shipped_config_shows_the_defaults() {
        let defaults = uncommented(|line| line.strip_prefix('#').filter(|r| !r.starts_with(' ')));
        assert!(defaults.contains("\ninterval = "));
        for text in [SHIPPED, &defaults] {
            assert_eq!(toml::from_str::<Config>(text).unwrap(), Config::default());
        }
    }

    #[test]
    fn the_shipped_configs_examples_work() {
        let config = toml::from_str(&uncommented(|line| line.strip_prefix("#   "))).unwrap();
        validate(&config).unwrap();
        assert!(config.metrics.tls_client_ca.is_some() && !config.waive.is_empty());
    }
}
