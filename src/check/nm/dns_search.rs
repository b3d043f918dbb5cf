//! nm.dns-search

use std::collections::{BTreeMap, HashSet};

use crate::{
    check::{
        Check, Finding, Outcome, Status,
        dns::{listed, must_resolve},
        shell_word,
    },
    config::Config,
    facts::{
        Facts, Gap, Origin, Topic, When,
        dns::{is_domain, normal_domain},
        nm::{Boot, Device, NetworkManager, Outlook, Profile, Settings},
    },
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
    needs: &[Topic::Host, Topic::Kubelet, Topic::Nm],
    run,
};

/// Why the list will change. A number is the device's place in `Outlook::boots`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Cause {
    NotApplied(usize),
    NotSaved(usize),
    NotReloaded(usize),
    OtherProfile(usize),
    Global,
    File,
}

#[derive(Default)]
struct Change<'a> {
    gained: Vec<&'a String>,
    lost: Vec<&'a String>,
}

fn run(facts: &Facts, config: &Config) -> Outcome {
    let nm = facts.nm.get()?;
    let outlook = match Outlook::of(facts) {
        Err(Gap::Unknown(why)) if nm.running.known().is_some() => {
            return Ok(vec![Finding::unknown(When::Reboot, why)]);
        }
        other => other?,
    };
    let joined = joined_entries(nm, &outlook);
    if !joined.is_empty() {
        return Ok(joined);
    }
    let (now, next) = (&outlook.now.search, &outlook.next.search);
    let is_put_back = |domain: &String| match nm.resolver_script.as_deref() {
        Some("99-origin-dns.sh") if domain == "cluster.local" => true,
        Some(script) if script != "99-origin-dns.sh" => !outlook.applied.search.contains(domain),
        _ => outlook.host_domains.contains(domain),
    };
    let mut changes: BTreeMap<Cause, Change> = BTreeMap::new();
    for domain in now.iter().filter(|d| is_domain(d) && !next.contains(d) && !is_put_back(d)) {
        changes.entry(cause(&outlook, Some(domain))).or_default().lost.push(domain);
    }
    for domain in next.iter().filter(|domain| is_domain(domain) && !now.contains(domain)) {
        changes.entry(cause(&outlook, Some(domain))).or_default().gained.push(domain);
    }
    if changes.is_empty() && facts.live {
        changes.extend(reordered(nm, &outlook).map(|cause| (cause, Change::default())));
    }

    let is_short = facts.node_name().is_some_and(|name| !name.contains('.'));
    let strands_name = is_short && must_resolve(facts, config) && next.is_empty();
    let is_needed = |domain: &&String| {
        strands_name || config.dns.expected_search.iter().any(|e| normal_domain(e) == **domain)
    };
    let mut findings = Vec::new();
    for (cause, change) in &changes {
        let finding = describe(facts, &outlook, *cause, change)?;
        let status = if change.lost.iter().any(is_needed) { Status::Fail } else { Status::Warn };
        findings.push(Finding { status, ..finding });
    }
    if findings.is_empty() {
        findings
            .extend(outlook.boots.iter().filter_map(|(device, boot)| only_loaded(device, boot)));
    }
    Ok(findings)
}

fn domains(settings: &Settings) -> impl Iterator<Item = String> {
    settings
        .ip
        .iter()
        .flat_map(|ip| &ip.search)
        .flat_map(|entry| entry.split(' '))
        .map(normal_domain)
}

fn search_origin(profile: &Profile) -> Origin {
    let line = profile.settings.ip.iter().find_map(|ip| ip.search_line);
    Origin { path: profile.path.clone(), line }
}

/// Entries that were meant as several domains.
fn joined_entries(nm: &NetworkManager, outlook: &Outlook) -> Vec<Finding> {
    let planned = |entry: &&String| entry.contains(',') && outlook.planned.search.contains(entry);
    let profiles = nm.profiles.known().into_iter().flatten().filter(|p| p.loads_at_boot());
    let findings = profiles.filter_map(|profile| {
        let entry = domains(&profile.settings).find(|entry| planned(&entry))?;
        let when = if outlook.now.search.contains(&entry) { When::Now } else { When::Reboot };
        let message = format!("NetworkManager takes {entry:?} for one search domain, so none of them is searched");
        let fix = "Separate the domains with `;` in a keyfile, or a space in an ifcfg file. Then run \
                   `nmcli connection reload` and `nmcli device reapply DEVICE`.";
        Some(Finding::warn(when, message, fix).at(&search_origin(profile)))
    });
    findings.collect()
}

/// For a domain that comes or goes; with `None`, for a new order.
fn cause(outlook: &Outlook, domain: Option<&String>) -> Cause {
    let in_plan = |list: &[String]| domain.is_none_or(|domain| list.contains(domain));
    if outlook.boots.is_empty()
        || domain.is_some() && in_plan(&outlook.applied.search) == in_plan(&outlook.planned.search)
    {
        return Cause::File;
    }
    let by_domain = |settings: &Settings| {
        domains(settings).filter(|d| domain.is_none_or(|own| d == own)).collect()
    };
    let by_rules = |settings: &Settings| {
        let rules =
            settings.ip.iter().map(|ip| format!("{} {}", ip.priority, ip.takes_automatic_dns()));
        rules.collect()
    };
    let views: [&dyn Fn(&Settings) -> Vec<String>; 2] = [&by_domain, &by_rules];
    let blame = |view: &dyn Fn(&Settings) -> Vec<String>| {
        outlook.boots.iter().enumerate().find_map(|(index, (device, boot))| {
            let next = boot.settings().map(view).unwrap_or_default();
            (view(device.applied.known()?) != next).then(|| match boot {
                Boot::Profile(profile) if !profile.is_active_on(device) => {
                    Cause::OtherProfile(index)
                }
                _ if view(&device.loaded) == next => Cause::NotApplied(index),
                Boot::Profile(_) if !device.unsaved => Cause::NotReloaded(index),
                _ => Cause::NotSaved(index),
            })
        })
    };
    views.into_iter().find_map(blame).unwrap_or(Cause::Global)
}

fn reordered(nm: &NetworkManager, outlook: &Outlook) -> Option<Cause> {
    // The hostname's domain goes last unless a profile lists it.
    let differ = |a: &[String], b: &[String]| {
        let order = |list: &[String], other: &[String]| {
            let (other, mut seen): (HashSet<_>, _) =
                (other.iter().chain(&outlook.host_domains).collect(), HashSet::new());
            let all = list.iter().chain(&outlook.host_domains);
            Vec::from_iter(all.filter(|d| other.contains(d) && seen.insert(*d)).cloned())
        };
        order(a, b) != order(b, a)
    };
    let now = &outlook.now.search;
    if differ(&outlook.applied.search, &outlook.planned.search) {
        return differ(now, &outlook.planned.search).then(|| cause(outlook, None));
    }
    let own = nm.own_view.as_ref().filter(|_| nm.resolver_script.is_none() && outlook.writes)?;
    differ(now, &own.search).then_some(Cause::File)
}

fn describe(
    facts: &Facts,
    outlook: &Outlook,
    cause: Cause,
    change: &Change,
) -> Result<Finding, Gap> {
    let (gained, lost) = (listed(&change.gained), listed(&change.lost));
    let effect = match (&*gained, &*lost) {
        ("", "") => format!("reorders the search list to {}", listed(&outlook.next.search)),
        (_, "") => format!("adds {gained} to the search list"),
        ("", _) => format!("drops {lost} from the search list"),
        _ => format!("drops {lost} from the search list and adds {gained}"),
    };
    let index = match cause {
        Cause::NotApplied(i)
        | Cause::NotSaved(i)
        | Cause::NotReloaded(i)
        | Cause::OtherProfile(i) => i,
        Cause::Global | Cause::File => 0,
    };
    let (device, boot) = outlook.boots.get(index).map(|(device, boot)| (device, boot)).unzip();
    let (uuid, name) = device.map_or(("PROFILE", "DEVICE"), |device| (&device.uuid, &device.name));
    let modify = format!("nmcli connection modify {}", shell_word(uuid));
    let reapply = format!("`nmcli device reapply {}`", shell_word(name));
    let keep = match change.lost.iter().map(|domain| domain.as_str()).collect::<Vec<_>>().join(",")
    {
        list if list.is_empty() => list,
        list => {
            format!("To keep the list, run `{modify} +ipv4.dns-search {}`. ", shell_word(&list))
        }
    };
    let mut origin =
        if let Some(Boot::Profile(profile)) = boot { Some(search_origin(profile)) } else { None };
    let mut when = When::Reboot;
    let (why, fix) = match cause {
        Cause::NotApplied(_) if change.lost.is_empty() => {
            (format!("the profile was modified and never applied to {name}"), format!("Run {reapply}."))
        }
        Cause::NotApplied(_) => (format!("the settings in force on {name} are not its profile's"), format!("{keep}To apply the profile now, run {reapply}.")),
        Cause::NotSaved(_) => (format!("the settings of {name} were never saved for the next boot"), format!("Run `{modify} connection.autoconnect yes`, which saves them.")),
        Cause::NotReloaded(_) => ("the file was edited and never reloaded".into(), format!("{keep}To apply the file now, run `nmcli connection reload`, then {reapply}.")),
        Cause::OtherProfile(_) => (format!("it gives {name} this profile, and not the one in force"), "Delete this profile, or give the one in force a higher connection.autoconnect-priority.".into()),
        Cause::Global => {
            origin = facts.nm.get()?.config.get()?.global.as_ref().map(|global| global.origin.clone());
            ("the global DNS settings on disk are not those in force".into(), "Undo the edit, or run `systemctl reload NetworkManager` to apply it now.".into())
        }
        Cause::File => {
            origin = Some(facts.host.get()?.resolver.get()?.search_origin());
            if change.lost.is_empty() {
                when = When::Now;
            }
            ("NetworkManager rewrites /etc/resolv.conf, which differs from its settings".into(), format!("{keep}To rewrite the file now, run `systemctl reload NetworkManager`."))
        }
    };
    Ok(Finding { origin, ..Finding::warn(when, format!("the next boot {effect}: {why}"), fix) })
}

/// A change that is neither on disk nor on the device, and comes with the next activation.
fn only_loaded(device: &Device, boot: &Boot) -> Option<Finding> {
    let [loaded, applied, saved] = [&device.loaded, device.applied.known()?, boot.settings()?]
        .map(|settings| domains(settings).collect::<std::collections::BTreeSet<_>>());
    (applied == saved && loaded != applied).then(|| {
        let message = format!(
            "the loaded profile of {} differs from its file and from the device in {}",
            device.name,
            listed(loaded.symmetric_difference(&applied))
        );
        let uuid = shell_word(&device.uuid);
        let fix = format!("Run `nmcli connection modify {uuid} ipv4.dns-search LIST` with the list that you want, then `nmcli device reapply {}`.", shell_word(&device.name));
        Finding { origin: device.file.as_ref().map(Origin::file), ..Finding::warn(When::Now, message, fix) }
    })
}
