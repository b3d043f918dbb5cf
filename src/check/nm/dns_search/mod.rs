//! nm.dns-search

mod cause;
mod wording;

use std::collections::{BTreeMap, BTreeSet};

use cause::Divergence;

use crate::{
    check::{
        Check, Finding, Outcome, Scope, Status,
        dns::{listed, must_resolve},
        shell_word,
    },
    config::Config,
    facts::{Facts, Topic, When},
    model::{
        Gap,
        names::{is_domain, normal_domain},
        nm::{
            Boot, Device, NetworkManager, Profile, ProfileSettings, ResolverForecast,
            is_ovn_profile,
        },
    },
    syntax::Origin,
};

pub const CHECK: Check = Check {
    id: "nm.dns-search",
    title: "NetworkManager's search list is the same on disk and in force",
    explain: "\
## What it looks at
The search list in four places: the profile on disk that the next boot picks
(keyfile or ifcfg), the profile that NetworkManager has loaded, the settings
applied to the device, and `/etc/resolv.conf`. It merges them as NetworkManager
does, with DHCP, `dns-priority`, global DNS and the hostname's own domain, and
warns when the next boot adds, drops or reorders a domain. It fails when a
dropped domain is in `dns.expected_search`, or is all that a short node name
has to resolve by. It skips where NetworkManager leaves the file alone.

## Why it matters
`nmcli connection modify` changes nothing on the device, `nmcli device modify`
saves nothing, and NetworkManager rewrites `/etc/resolv.conf`. Each leaves a
node that resolves short names one way today and another way after a boot.

## How to fix it
Put the domains in the profile with `nmcli connection modify PROFILE
ipv4.dns-search LIST`, then run `nmcli device reapply DEVICE`. After editing a
profile's file, run `nmcli connection reload` first.",
    scope: Scope::Node,
    needs: &[Topic::Ptr, Topic::Nm],
    run,
};

#[derive(Default)]
struct DomainChange<'a> {
    gained: Vec<&'a str>,
    lost: Vec<&'a str>,
}

fn run(facts: &Facts, config: &Config) -> Outcome {
    let nm = facts.nm.get()?;
    let forecast = match facts.resolver_forecast() {
        Err(Gap::Unknown(why)) if nm.running.known().is_some() => {
            return Ok(vec![Finding::unknown(When::Reboot, why)]);
        }
        other => other?,
    };
    let (now, next) = (&forecast.now.search, &forecast.next.search);
    let is_short = facts.node_name().is_some_and(|name| !name.contains('.'));
    let strands_name = is_short && next.is_empty() && must_resolve(facts, config)?;
    let is_needed = |domain: &str| {
        strands_name || config.dns.expected_search.iter().any(|own| normal_domain(own) == domain)
    };
    let graded = |finding, lost: &[&str]| {
        let fails = lost.iter().any(|domain| is_needed(domain));
        Finding { status: if fails { Status::Fail } else { Status::Warn }, ..finding }
    };

    let (mut findings, mut explained) = (Vec::new(), BTreeSet::new());
    for (profile, entry, meant) in garbled(nm, &forecast) {
        let lost: Vec<_> = meant.iter().filter(|d| now.contains(d)).map(String::as_str).collect();
        let when =
            if lost.is_empty() && !is_pending(&forecast, entry) { When::Now } else { When::Reboot };
        let message = format!(
            "NetworkManager takes {entry:?} for one domain, and so does not search {}",
            listed(&meant)
        );
        let fix = "Separate the domains with `;` alone in a keyfile, or with spaces in an ifcfg \
                   file. Then run `nmcli connection reload` and `nmcli device reapply DEVICE`.";
        findings.push(graded(
            Finding::warn("one-domain", when, message, fix).at(&search_origin(profile)),
            &lost,
        ));
        explained.extend(meant);
    }

    let is_put_back = |domain: &String| match nm.resolver_script.as_deref() {
        Some("99-origin-dns.sh") if domain == "cluster.local" => true,
        Some(script) if script != "99-origin-dns.sh" => !forecast.applied.search.contains(domain),
        _ => forecast.host_domains.contains(domain),
    };
    let counts = |domain: &&String| is_domain(domain) && !explained.contains(*domain);
    let mut changes: BTreeMap<Divergence, DomainChange> = BTreeMap::new();
    for domain in now.iter().filter(counts).filter(|d| !next.contains(d) && !is_put_back(d)) {
        changes.entry(cause::of(&forecast, Some(domain))).or_default().lost.push(domain);
    }
    for domain in next.iter().filter(counts).filter(|domain| !now.contains(domain)) {
        changes.entry(cause::of(&forecast, Some(domain))).or_default().gained.push(domain);
    }
    if changes.is_empty() && findings.is_empty() && facts.live {
        changes.extend(
            cause::of_new_order(nm, &forecast).map(|cause| (cause, DomainChange::default())),
        );
    }
    for (cause, change) in &changes {
        findings.push(graded(wording::describe(facts, &forecast, *cause, change)?, &change.lost));
    }
    if findings.is_empty() {
        findings.extend(forecast.boots.iter().filter_map(|(device, at)| only_loaded(device, at)));
    }
    findings.iter_mut().for_each(|finding| finding.fix += nm.after_reapply());
    if forecast.boots.iter().any(|(device, _)| device.file.as_deref().is_some_and(is_ovn_profile)) {
        findings.push(Finding::note("each boot builds br-ex anew; its next list is not forecast"));
    }
    Ok(findings)
}

fn entries(settings: &ProfileSettings) -> impl Iterator<Item = &String> {
    settings.ip.iter().flat_map(|ip| &ip.search)
}

fn search_origin(profile: &Profile) -> Origin {
    let line = profile.settings.ip.iter().find_map(|ip| ip.search_line);
    Origin { path: profile.path.clone(), line }
}

/// The entries with a stray comma or space, each with the domains that it was meant to add.
fn garbled<'a>(
    nm: &NetworkManager,
    forecast: &ResolverForecast<'a>,
) -> Vec<(&'a Profile, &'a String, Vec<String>)> {
    let is_left_out = |domain: &String| {
        is_domain(domain)
            && !forecast.planned.search.contains(domain)
            && !forecast.host_domains.contains(domain)
    };
    let mut found = Vec::new();
    for profile in &forecast.profiles {
        for entry in
            entries(&profile.settings).filter(|entry| entry.contains([',', ';', ' ', '\t']))
        {
            let meant = entry.split([',', ';', ' ', '\t']).map(normal_domain).filter(is_left_out);
            let meant: Vec<_> = meant.collect();
            if !meant.is_empty() && !nm.is_at_least([1, 56, 0]) {
                found.push((*profile, entry, meant));
            }
        }
    }
    found
}

/// Whether a live node has yet to apply the entry.
fn is_pending(forecast: &ResolverForecast, entry: &String) -> bool {
    let applied = forecast.boots.iter().filter_map(|(device, _)| device.applied.known());
    !forecast.boots.is_empty() && !applied.flat_map(entries).any(|own| own == entry)
}

/// A change that is neither on disk nor on the device, and comes with the next activation.
fn only_loaded(device: &Device, boot: &Boot) -> Option<Finding> {
    let [loaded, applied, saved] = [&device.loaded, device.applied.known()?, boot.settings()?]
        .map(|settings| entries(settings).collect::<BTreeSet<_>>());
    (applied == saved && loaded != applied).then(|| {
        let message = format!(
            "the loaded profile of {} differs from its file and from the device in {}",
            device.name,
            listed(loaded.symmetric_difference(&applied))
        );
        let fix = format!(
            "Run `nmcli connection modify {} ipv4.dns-search LIST` with the list that you want, \
             then `nmcli device reapply {}`.",
            shell_word(&device.uuid),
            shell_word(&device.name)
        );
        let origin = device.file.as_ref().map(Origin::file);
        Finding { origin, ..Finding::warn("profile-differs", When::Now, message, fix) }
    })
}
