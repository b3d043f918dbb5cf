//! `/etc/resolv.conf`, and files like it.

use super::Os;
use crate::{
    model::{
        Gap,
        glibc::{IgnoredLine, Nameserver, RESOLV_CONF, ResolverFile},
        names::normal_domain,
    },
    probe::systemd::units,
    root::{Cause, File, Root},
    syntax::{
        Format,
        resolv_conf::{self, MAX_NAMESERVERS, ResolvConf},
        secret::scrub_text,
    },
};

/// Eight times what the kubelet takes. A longer list is refused.
const MAX_DOMAINS: usize = 256;

pub fn read(root: &Root, os: &Os) -> Result<ResolverFile, Gap> {
    let target = root.resolve(RESOLV_CONF).ok().map(|r| r.path).filter(|path| path != RESOLV_CONF);
    let writer = "systemd-resolved.service";
    let disabled = target.as_ref().is_some_and(|path| path.starts_with("/run/systemd/resolve/"))
        && units::find(root, writer)?
            .is_some_and(|unit| unit.masked || !unit.enabled && root.is_complete());
    let mut facts = ResolverFile {
        target,
        disabled_writer: disabled.then(|| writer.into()),
        search_limit: os.limits_search.then_some(6),
        ndots: 1,
        ..ResolverFile::default()
    };
    let file = match root.read(RESOLV_CONF, Format::ResolvConf) {
        Ok(file) => file,
        Err(error) => {
            return match error.cause {
                Cause::Absent | Cause::NotCopied if !root.is_complete() && !disabled => {
                    Err(Gap::skip(format!("this copy of the node has no {RESOLV_CONF}")))
                }
                Cause::Unseen(_) => Err(error.into()),
                _ => Ok(ResolverFile { unusable: Some(error.to_string()), ..facts }),
            };
        }
    };
    let text = file.text();
    let parsed = resolv_conf::parse(&text);
    if parsed.search.as_ref().is_some_and(|(_, domains)| domains.len() > MAX_DOMAINS) {
        return Err(Gap::unknown(format!(
            "{RESOLV_CONF} searches more than {MAX_DOMAINS} domains"
        )));
    }
    facts.nameservers = nameservers(&file, &parsed).take(MAX_NAMESERVERS).collect();
    facts.search = search_list(&parsed);
    facts.search_line = parsed.search.as_ref().map(|(line, _)| *line);
    let ndots = parsed.options.iter().rev().find_map(|(_, word)| word.strip_prefix("ndots:"));
    facts.ndots = ndots.and_then(|number| number.trim().parse().ok()).unwrap_or(1).min(15);
    facts.uses_tcp = parsed.options.iter().any(|(_, word)| word.starts_with("use-vc"));
    for &(line, cause) in parsed.ignored.iter().take(2 * MAX_NAMESERVERS) {
        let words = text.lines().nth(line as usize - 1).unwrap_or_default().to_ascii_lowercase();
        facts.ignored.push(IgnoredLine {
            line,
            is_nameserver: words.contains("nameserver"),
            cause,
        });
    }
    Ok(facts)
}

pub fn nameservers(file: &File, parsed: &ResolvConf) -> impl Iterator<Item = Nameserver> {
    parsed.nameservers.iter().map(|server| Nameserver {
        address: server.address,
        zone: server.zone.map(str::to_owned),
        origin: file.origin(server.line),
    })
}

/// Without the root domain, and cut after a word that was meant to start a comment.
pub fn search_list(parsed: &ResolvConf) -> Vec<String> {
    let mut list = Vec::new();
    for word in parsed.search.iter().flat_map(|(_, words)| words) {
        if word.starts_with(['#', ';']) {
            list.push(word[..1].to_owned());
            break;
        }
        list.extend(Some(normal_domain(&scrub_text(word))).filter(|domain| !domain.is_empty()));
    }
    list
}
