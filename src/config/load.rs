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
const MAX_SIZE: usize = 1 << 20;

/// Reads `path`, or else the node's own file if it has one, then `config.d/*.toml` beside it.
pub fn load(node: &Root, path: Option<&str>) -> Result<Config> {
    let root = if path.is_some() { &Root::this_machine() } else { node };
    let mut files = match root.read_small(path.unwrap_or(DEFAULT_PATH)) {
        Err(error) if path.is_none() && error.is_missing() => Vec::new(),
        file => vec![file?],
    };
    let parent = path.unwrap_or(DEFAULT_PATH).rsplit_once('/').map_or("", |(parent, _)| parent);
    let directory = format!("{parent}/config.d");
    let names = root.list(&directory, ".toml", Watch::No)?;
    for name in names.iter().filter(|name| !name.starts_with('.')) {
        files.push(root.read_small(&format!("{directory}/{name}"))?);
        let size: usize = files.iter().map(|file| file.bytes.len()).sum();
        ensure!(size <= MAX_SIZE, "the config is larger than 1 MiB, with the files of {directory}");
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
    let line = |error: &toml::de::Error| {
        let before = text.bytes().take(error.span().map_or(0, |span| span.start));
        before.filter(|byte| *byte == b'\n').count()
    };
    let table = DeTable::parse(text).map_err(|error| {
        let cause = lookalike(text.lines().nth(line(&error)).unwrap_or_default());
        anyhow!("{path}:{}: {}", line(&error) + 1, cause.unwrap_or(error.message()))
    });
    let table = table?.into_inner();
    let wrong = |error: toml::de::Error| {
        anyhow!("{path}:{}: {}", line(&error) + 1, without_value(error.message()))
    };
    interpret(table.clone()).map(|_| table).map_err(wrong)
}

/// What an editor or a web page has put into a line that looks right.
fn lookalike(line: &str) -> Option<&'static str> {
    line.chars().find_map(|c| match c {
        '\0' => Some("the file is saved as UTF-16; save it as UTF-8"),
        '\u{a0}' | '\u{2000}'..='\u{200b}' | '\u{202f}' | '\u{3000}' => {
            Some("a no-break space, or another special one; type a plain space")
        }
        '\u{2018}'..='\u{201f}' => Some("a typographic quote; type a plain one"),
        _ => None,
    })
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
