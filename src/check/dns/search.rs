//! dns.search

use super::{
    listed, must_resolve, need_answers, next_boot,
    short_name::{LackingDomain, lacking_domain},
};
use crate::{
    check::{Check, Finding, Outcome, Scope, shell_word},
    config::Config,
    facts::{
        Facts, Topic, When,
        dns::{Answer, Dns},
    },
    model::{
        Gap,
        glibc::{OLD_SEARCH_LENGTH, RESOLV_CONF, ResolverFile},
        names::{is_domain, normal_domain},
    },
    syntax::Origin,
};

pub const CHECK: Check = Check {
    id: "dns.search",
    title: "The search list holds what is needed, and nothing harmful",
    explain: "\
## What it looks at
The search list of `/etc/resolv.conf`, as glibc reads it. It fails when the
list lacks a domain of `dns.expected_search`, or the domain that a short node
name needs where names must resolve. It warns about a word that is no domain,
about OpenShift 3 without `cluster.local`, and about a wildcard zone, which it finds by asking for
`nodevet-wildcard-probe` under each domain, those of the pods' own resolver file
included. It also says when systemd-resolved, resolvconf or dhclient will drop a
domain at the next boot; nm.dns-search does that for NetworkManager.

## Why it matters
Pods inherit the list, and try it before most outside names (`ndots:5`). A
wildcard zone in it answers for all of them, so `github.com` leads to your
ingress. Without the right domain, nodes with short names cannot find each
other.

## How to fix it
Change the list where it is made. With NetworkManager, run
`nmcli connection modify PROFILE +ipv4.dns-search DOMAIN` and then
`nmcli device reapply DEVICE`.",
    scope: Scope::Node,
    needs: &[Topic::Dns, Topic::BootResolver],
    run,
};

fn run(facts: &Facts, config: &Config) -> Outcome {
    let (host, dns) = (facts.host.get()?, facts.dns.get()?);
    let file = host.resolver.get()?;
    if file.unusable.is_some()
        || file.nameservers.is_empty() && file.search_line.is_none() && file.ignored.is_empty()
    {
        let why = format!("{RESOLV_CONF} is missing or empty");
        let is_fault = matches!(need_answers(dns), Err(Gap::Blocked { .. }));
        return Err(if is_fault { Gap::blocked("dns.nameservers", why) } else { Gap::skip(why) });
    }
    let (search, origin) = (file.search_list(host.name()), file.search_origin());
    let mut findings = malformed(facts, file);
    let expected = config.dns.expected_search.iter().map(|domain| normal_domain(domain));
    let missing: Vec<_> = expected.filter(|domain| !search.contains(domain)).collect();
    if let Some(first) = missing.first() {
        let (why, fix) = match file.search_limit {
            Some(limit) if file.search.contains(first) => (
                format!(
                    "this glibc reads only the first {limit} domains, in {OLD_SEARCH_LENGTH} \
             characters"
                ),
                "Move it forward in the list.".into(),
            ),
            _ => ("dns.expected_search asks for it".into(), how_to_add(facts, first)),
        };
        let message = format!("the search list lacks {}: {why}", listed(&missing));
        findings.push(Finding::fail("expected-domain", When::Now, message, fix).at(&origin));
    } else if let Some(lacking) = lacking_domain(facts)
        && must_resolve(facts, config)?
    {
        findings.push(short_name_finding(facts, lacking).at(&origin));
    }
    let needed = facts.platform().ok().and_then(|platform| platform.network.needs_search_domain);
    if let Some(domain) = needed.filter(|domain| !search.iter().any(|own| own == domain))
        && findings.is_empty()
    {
        let message = format!(
            "the search list lacks {domain}, so the node cannot find the registry by its Service"
        );
        let fix = "Run `systemctl restart NetworkManager`, whose script 99-origin-dns.sh adds it.";
        findings.push(Finding::warn("cluster-domain", When::Now, message, fix).at(&origin));
    }
    findings.extend(next_boot::search(facts, config)?);

    match need_answers(dns) {
        Ok(()) => {
            findings.extend(search.iter().filter_map(|name| wildcard(dns, name, &origin)));
            let only_pods = facts.pod_search().filter(|(name, _)| !search.contains(name));
            findings.extend(only_pods.filter_map(|(name, origin)| wildcard(dns, &name, origin)));
        }
        Err(_) if !findings.is_empty() => {}
        Err(gap) if facts.live => return Err(gap),
        Err(_) => findings.push(Finding::note("only a live node can show a wildcard zone")),
    }
    Ok(findings)
}

fn wildcard(dns: &Dns, domain: &str, origin: &Origin) -> Option<Finding> {
    match dns.decoy(domain)? {
        Answer::Found(_) => {
            let message = format!(
                "search domain {domain} is a wildcard zone, so it answers for the outside names \
                 that pods look up"
            );
            let fix = "Take it out of the search list, or remove the wildcard record.";
            Some(Finding::warn("wildcard", When::Now, message, fix).at(origin))
        }
        Answer::Silent => {
            Some(Finding::unknown(When::Now, format!("no answer for names under {domain}")))
        }
        _ => None,
    }
}

fn malformed(facts: &Facts, file: &ResolverFile) -> Vec<Finding> {
    let ignored = file.ignored.iter().filter(|line| !line.is_nameserver).map(|line| {
        let message = format!("glibc passes over this search line: {}", line.cause);
        let fix = "Write it as `search DOMAIN…` from the first column.";
        Finding::warn("ignored-line", When::Now, message, fix)
            .at(&Origin::line(RESOLV_CONF, line.line))
    });
    // nm.dns-search speaks for what a profile put there, and dns.nameservers for a file in CRLF.
    let own_view = facts.nm.known().and_then(|nm| nm.own_view.as_ref());
    let from_profile = |word: &String| {
        word.contains([',', ';']) && own_view.is_some_and(|own| own.search.contains(word))
    };
    let all_crlf = file.ignored.iter().any(|line| line.cause.contains("CRLF"));
    let bad = (file.search.iter())
        .find(|word| !(is_domain(word) || from_profile(word) || all_crlf && word.ends_with('\r')));
    let bad = bad.map(|word| {
        let (message, fix) = match word.as_str() {
            "#" | ";" => (
                "glibc takes the comment on this line for more search domains".into(),
                "Move the comment to a line of its own.",
            ),
            _ if word.ends_with('\r') => (
                "the line ends in a carriage return (CRLF), which spoils its last domain".into(),
                "Save the file with Unix line endings.",
            ),
            _ => (
                format!("the search list holds {word:?}, which is no domain"),
                "Separate the domains with spaces.",
            ),
        };
        Finding::warn("bad-domain", When::Now, message, fix).at(&file.search_origin())
    });
    ignored.chain(bad).collect()
}

fn short_name_finding(facts: &Facts, LackingDomain { name, domain }: LackingDomain) -> Finding {
    let needed = domain.as_deref().unwrap_or("a domain");
    let message = format!(
        "the search list lacks {needed}, which the short node name {name} needs to resolve"
    );
    Finding::fail(
        "node-domain",
        When::Now,
        message,
        how_to_add(facts, domain.as_deref().unwrap_or("DOMAIN")),
    )
}

fn how_to_add(facts: &Facts, domain: &str) -> String {
    let nm = facts.resolver_forecast().and(facts.nm.get()).ok();
    let domain = shell_word(domain);
    match nm.map(|nm| nm.devices().ok().and_then(<[_]>::first)) {
        Some(device) => {
            let (profile, device) = device.map_or(("PROFILE", "DEVICE"), |d| (&d.uuid, &d.name));
            format!(
                "Run `nmcli connection modify {} +ipv4.dns-search {domain}`, then \
                 `nmcli device reapply {}`.{}",
                shell_word(profile),
                shell_word(device),
                nm.map_or("", |nm| nm.after_reapply())
            )
        }
        None => format!(
            "Add {domain} to the search domains in the network's configuration, or to \
             {RESOLV_CONF} if nothing writes that file."
        ),
    }
}
