//! What systemd-resolved lists, as in its `resolved-resolv-conf.c` and `resolved-manager.c`.

use super::{Lists, dhclient};
use crate::{
    model::{
        Gap,
        glibc::{RESOLV_CONF, is_resolved},
        net::{Link, Stack},
    },
    probe::{net_config::daemon_config, procfs},
    root::{Root, Watch},
    syntax::{Located, Origin},
};

pub const RUN: &str = "/run/systemd/resolve/";
pub const OUTPUT: &str = "/run/systemd/resolve/resolv.conf";
/// What other programs have told it of each interface, by index.
const TOLD: &str = "/run/systemd/resolve/netif";
/// Upstream's `FallbackDNS=`, over its releases. A distribution may build it without them.
const FALLBACK: [&str; 6] = ["1.1.1.1", "8.8.8.8", "9.9.9.9", "1.0.0.1", "8.8.4.4", "9.9.9.10"];

pub fn next(root: &Root, links: &[Link]) -> Result<Lists, Gap> {
    let config = daemon_config(root, "resolved")?;
    let words = |key| {
        let settings = config.all("Resolve", key).into_iter();
        Some(settings.flat_map(|own| split(&own.value, &own.origin)).collect())
    };
    let is_set = |key| config.settings.iter().any(|own| own.key == key);
    let mut lists = Lists::of_words(words("DNS"), words("Domains"));
    if !is_set("DNS") && !root.resolve(RESOLV_CONF)?.path.starts_with(RUN) {
        lists = lists.and(Lists::of_file(root, RESOLV_CONF, Watch::No)?);
    }
    let mut indexes = Vec::new();
    for link in links {
        let today = link.continues.first().unwrap_or(&link.name);
        let index = procfs::text(root, &format!("/sys/class/net/{today}/ifindex"));
        let index = index.unwrap_or_default().trim().to_owned();
        let lease = match link.stack {
            Stack::Ifupdown => dhclient::next(root, link)?,
            _ if index.is_empty() => Lists::UNSEEN,
            _ => {
                let path = format!("/run/systemd/netif/leases/{index}");
                state(root, &path, "DNS", &["DOMAINNAME", "DOMAIN_SEARCH_LIST"])?
            }
        };
        lists = lists.and(Lists::of_link(link, lease));
        indexes.push(index);
    }
    // An interface that no config sets up, such as a VPN's, is taken to come back as it is.
    for index in root.list(TOLD, "", Watch::No)?.iter().filter(|own| !indexes.contains(own)) {
        lists = lists.and(state(root, &format!("{TOLD}/{index}"), "SERVERS", &["DOMAINS"])?);
    }
    if let Some(servers) = &mut lists.servers {
        servers.retain(|own| !is_resolved(own.value));
    }
    if lists.servers.as_ref().is_some_and(Vec::is_empty) {
        lists.servers = match is_set("FallbackDNS") {
            true => Lists::of_words(words("FallbackDNS"), None).servers,
            false => Lists::of_file(root, OUTPUT, Watch::No)?.servers.map(|mut today| {
                let is_built_in = |own: &Located<_>| FALLBACK.contains(&&*format!("{}", own.value));
                let is_in_use = today.len() > 2 && today.iter().take(3).all(is_built_in);
                today.retain(|_| is_in_use);
                today
            }),
        };
    }
    Ok(lists)
}

fn split(words: &str, origin: &Origin) -> Vec<Located<String>> {
    let words = words.split_ascii_whitespace();
    words.map(|word| Located { value: word.to_owned(), origin: origin.clone() }).collect()
}

/// One of systemd's files of `KEY=words` under `/run`.
fn state(root: &Root, path: &str, servers: &str, domains: &[&str]) -> Result<Lists, Gap> {
    let Some(file) = root.read_optional(path, Watch::No)? else { return Ok(Lists::UNSEEN) };
    let text = file.text();
    let words = |keys: &[&str]| {
        let pairs = text.lines().filter_map(|line| line.split_once('='));
        let own = pairs.filter(|(key, _)| keys.contains(key));
        Some(
            own.flat_map(|(_, value)| split(value.trim_matches('"'), &Origin::file(path)))
                .collect(),
        )
    };
    Ok(Lists::of_words(words(&[servers]), words(domains)))
}
