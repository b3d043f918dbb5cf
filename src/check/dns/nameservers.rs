//! dns.nameservers

use super::{listed, next_boot};
use crate::{
    check::{Check, Finding, Outcome, Scope, Status},
    config::Config,
    facts::{
        Facts, Topic, When,
        dns::{Answer, Dns, Health, Role, Server},
    },
    model::{
        Gap,
        glibc::{RESOLV_CONF, ResolverFile},
    },
    syntax::Origin,
};

pub const CHECK: Check = Check {
    id: "dns.nameservers",
    title: "Each nameserver answers, and they agree",
    explain: "\
## What it looks at
The first three nameservers in `/etc/resolv.conf`, as glibc reads it, and the
upstreams of a local stub (systemd-resolved, or the dnsmasq of NetworkManager
or OpenShift 3). Each has 2.5 s to answer. It warns about one that is silent,
only returns errors, or differs from the others on the node's name, and fails
when none is left. It also says when the next boot takes a nameserver, the stub or
the file away, under NetworkManager, systemd-resolved, resolvconf or dhclient. The
loss of all of them fails where the API server's name, or the node's, needs DNS.

## Why it matters
A dead first server adds five seconds to every lookup, on the node and in pods
that use its resolver. With none, the node finds neither its API server nor a
registry.

## How to fix it
Repair the server or replace it where the list is made: in NetworkManager's
profile (`ipv4.dns`), in netplan, or at the DHCP server. An edit to a generated
`/etc/resolv.conf` lasts only until the next boot.",
    scope: Scope::Node,
    needs: &[Topic::Dns, Topic::BootResolver],
    run,
};

const REPAIR: &str =
    "Repair the server or the way to it, or replace it in the network's configuration.";

fn run(facts: &Facts, config: &Config) -> Outcome {
    let file = facts.host.get()?.resolver.get()?;
    let dns = facts.dns.get()?;
    let servers = dns.servers.if_any()?;
    let none_answers = servers.is_none_or(|all| all.iter().all(|s| s.health != Health::Answers));
    let has_none = file.nameservers.is_empty() && none_answers;
    let mut findings = ignored_lines(file, if has_none { Status::Fail } else { Status::Warn });
    if let Some(servers) = servers {
        if !has_none {
            findings.extend(unwell(servers));
            findings.extend(disagreement(dns));
        } else if findings.is_empty() {
            findings.push(no_nameserver(file));
        }
    }
    if findings.iter().all(|finding| finding.status != Status::Fail) {
        match after_boot(facts, file) {
            Some(finding) => findings.push(finding),
            None => findings.extend(next_boot::nameservers(facts, config)?),
        }
    }
    if findings.is_empty() && servers.is_none() { Err(Gap::live_only()) } else { Ok(findings) }
}

fn ignored_lines(file: &ResolverFile, status: Status) -> Vec<Finding> {
    let fix = "Write it as `nameserver ADDRESS` from the first column, with a Unix line ending.";
    let lines = file.ignored.iter().filter(|line| line.is_nameserver);
    let findings = lines.map(|line| {
        let message = format!("glibc passes over this nameserver line: {}", line.cause);
        Finding::new("ignored-line", status, When::Now, message, fix)
            .at(&Origin::line(RESOLV_CONF, line.line))
    });
    findings.collect()
}

fn no_nameserver(file: &ResolverFile) -> Finding {
    let cause = file.unusable.clone().unwrap_or(format!("{RESOLV_CONF} lists no nameserver"));
    let message = format!("{cause}, so no name can be looked up in DNS");
    let fix = "Give the network's configuration a nameserver, and start the service that writes \
               this file.";
    Finding::fail("none", When::Now, message, fix).at(&Origin::file(RESOLV_CONF))
}

fn unwell(servers: &[Server]) -> Vec<Finding> {
    let is_well = |server: &Server| server.health == Health::Answers;
    let (upstreams, asked): (Vec<_>, Vec<_>) =
        servers.iter().partition(|s| s.role == Role::Upstream);
    let forwards = upstreams.is_empty() || upstreams.iter().any(|server| is_well(server));
    // A stub is as good as its upstreams.
    let blamed = |server: &&Server| !is_well(server) && (server.role != Role::Stub || forwards);
    let describe = |server: &Server| {
        let what = match server.role {
            Role::Direct => "nameserver",
            Role::Stub => "the local resolver",
            Role::Upstream => "upstream nameserver",
        };
        let how = match (server.health, &server.name) {
            (Health::Silent, _) => "gives no answer".into(),
            (_, Some(Answer::Failure(code))) => format!("reports only server failure ({code})"),
            _ => "reports only server failure".into(),
        };
        format!("{what} {} {how}", server.listed.address)
    };
    let unwell = servers.iter().filter(blamed);
    if asked.iter().any(|server| is_well(server) && (server.role == Role::Direct || forwards)) {
        let warn = |s: &Server| {
            Finding::warn("unwell", When::Now, describe(s), REPAIR).at(&s.listed.origin)
        };
        return unwell.map(warn).collect();
    }
    let message =
        format!("no name can be looked up in DNS: {}", listed(unwell.clone().map(describe)));
    let origin = unwell.map(|server| server.listed.origin.clone()).next();
    vec![Finding { origin, ..Finding::fail("all-down", When::Now, message, REPAIR) }]
}

fn disagreement(dns: &Dns) -> Option<Finding> {
    let well = dns.real_servers().filter(|server| server.health == Health::Answers);
    let mut answers = well.filter_map(|server| Some((server, server.name.as_ref()?)));
    let (first, its) = answers.next()?;
    let (other, theirs) = answers.find(|(_, answer)| answer.records() != its.records())?;
    let says = |answer: &Answer<_>| match answer {
        Answer::Found(addresses) => listed(addresses),
        Answer::NoSuchName => "no such name".into(),
        Answer::NoRecord => "no address".into(),
        Answer::Failure(code) => format!("server failure ({code})"),
        Answer::Silent => "no answer".into(),
    };
    let message = format!(
        "the nameservers disagree on {}: {} gives {}, and {} gives {}",
        dns.name.known()?,
        first.listed.address,
        says(its),
        other.listed.address,
        says(theirs)
    );
    let fix =
        "List only servers that have the same view of the zone, or bring the stale one up to date.";
    Some(Finding::warn("disagree", When::Now, message, fix).at(&other.listed.origin))
}

/// What cannot be seen of NetworkManager is nm.dns-search's `unknown`.
fn after_boot(facts: &Facts, file: &ResolverFile) -> Option<Finding> {
    if let (Some(unit), Some(target)) = (&file.disabled_writer, &file.target) {
        let of_pods = facts.kubelet.known().and_then(|kubelet| kubelet.resolver.known());
        if of_pods.is_some_and(|resolver| resolver.lost_at_boot && resolver.path != RESOLV_CONF) {
            return Finding::of_gap(
                When::Reboot,
                Gap::blocked("dns.resolv-conf", format!("{unit} is not enabled")),
            );
        }
        let message = format!(
            "{RESOLV_CONF} leads to {target}, and the next boot does not start {unit} to write it"
        );
        let fix = format!(
            "Run `systemctl unmask {unit}; systemctl enable {unit}`, or replace the link with a \
             file."
        );
        return Some(
            Finding::fail("writer-disabled", When::Reboot, message, fix)
                .at(&Origin::file(RESOLV_CONF)),
        );
    }
    if !facts.live {
        return None;
    }
    let forecast = facts.resolver_forecast().ok()?;
    let config = facts.nm.known()?.config.known()?;
    if config.stub_missing
        && let Some(mode) = &config.dns
    {
        let message = "after the next boot NetworkManager leaves DNS to systemd-resolved, which is \
                       masked or not installed";
        return Some(
            Finding::fail("dns-mode", When::Reboot, message, "Remove this line.").at(&mode.origin),
        );
    }
    let (now, next) = (&forecast.now.servers, &forecast.next.servers);
    let lost: Vec<_> = now.iter().filter(|server| !next.contains(server)).collect();
    if forecast.open {
        return None;
    }
    let first = *lost.first()?;
    let by_hand = !forecast.applied.servers.contains(first);
    let (status, left) = match &next[..] {
        [] => (Status::Fail, "none".into()),
        left => (Status::Warn, listed(left)),
    };
    let cause = if by_hand {
        "NetworkManager rewrites this file"
    } else {
        "the saved settings differ from those in force"
    };
    let message =
        format!("the next boot drops nameserver {} and leaves {left}: {cause}", listed(&lost));
    let family = if first.is_ipv4() { "ipv4" } else { "ipv6" };
    let fix = format!(
        "To keep it, run `nmcli connection modify PROFILE +{family}.dns {first}`; to drop it now, \
         run `nmcli connection reload` and `nmcli device reapply DEVICE`."
    );
    let origin =
        file.nameservers.iter().find(|server| server.address == *first).map(|s| s.origin.clone());
    Some(Finding { origin, ..Finding::new("dropped", status, When::Reboot, message, fix) })
}
