//! dns.fqdn

use super::{must_resolve, severity, short_name::lacking_domain};
use crate::{
    check::{Check, Finding, Outcome, Scope},
    config::Config,
    facts::{
        Facts, Topic, When,
        dns::{Answer, Dns, Health},
    },
    model::Gap,
};

pub const CHECK: Check = Check {
    id: "dns.fqdn",
    title: "The node's name resolves",
    explain: "\
## What it looks at
The node's name, through the system resolver and at each real nameserver, with
the search list applied. Behind a local stub it asks the stub's upstreams,
because a stub, `/etc/hosts` and `myhostname` all answer for a name that no
other machine can resolve.

A name that does not resolve fails on OpenShift 3 and with `dns.require_fqdn`.
Elsewhere that is ordinary, and the check skips.

## Why it matters
On OpenShift 3 the SDN and the masters find a node by its name. Without a
record the node does not start, or logs and `exec` cannot reach it.

## How to fix it
Add an A or AAAA record for the name. An entry in `/etc/hosts` helps only this
host. Keep `dns` or `resolve` on the `hosts` line of `/etc/nsswitch.conf`.",
    scope: Scope::Node,
    needs: &[Topic::Dns],
    run,
};

fn run(facts: &Facts, config: &Config) -> Outcome {
    let dns = facts.dns.get()?;
    if let Some(origin) = &dns.without_dns {
        let message = "the hosts line reaches neither dns nor resolve, so programs on this host \
                       cannot look a name up in DNS";
        let fix = "Put `dns` after `files` on this line, with no [NOTFOUND=return] between them.";
        return Ok(vec![
            Finding::new(
                "nsswitch",
                severity(must_resolve(facts, config)?),
                When::Now,
                message,
                fix,
            )
            .at(origin),
        ]);
    }
    let (servers, name) = (dns.servers.get()?, dns.name.get()?);
    // The system resolver waits 5 s on a dead server, which is longer than we do.
    let held_up = servers.iter().any(|server| server.health != Health::Answers);
    let (why, fix) = match dns.answer().unwrap_or(&Answer::Silent) {
        Answer::Found(_) => {
            if held_up && dns.system.known().is_none_or(|answer| answer.settled().is_none()) {
                let note =
                    format!("{name} is in DNS, but lookups are held up; see dns.nameservers");
                return Ok(vec![Finding::note(note)]);
            }
            return through_system(facts, config, dns, name);
        }
        Answer::Silent if facts.host.get()?.resolver.get()?.nameservers.is_empty() => {
            return Err(Gap::blocked("dns.nameservers", "there is no nameserver to ask"));
        }
        Answer::Silent => {
            return Err(Gap::unknown(format!(
                "no answer from any nameserver for {name}; see dns.nameservers"
            )));
        }
        Answer::Failure(code) => (
            format!("the nameservers report a server failure ({code}) for {name}"),
            "Repair the zone, or the servers' way to it; their logs have the cause.",
        ),
        Answer::NoSuchName => (
            format!("DNS has no such name as {name}"),
            "Add an A or AAAA record for it, with an address of this node.",
        ),
        Answer::NoRecord => (
            format!("DNS has no address record for {name}"),
            "Add an A or AAAA record for it, with an address of this node.",
        ),
    };
    if !must_resolve(facts, config)? {
        if !held_up {
            dns.system.get()?;
        }
        return Err(Gap::skip(format!("{why}, and nothing here needs it to resolve")));
    }
    facts.require_joined_name()?;
    if lacking_domain(facts).is_some() {
        return Err(Gap::blocked("dns.search", format!("{why} without its domain")));
    }
    let known_here = dns.system.known().is_some_and(|answer| !answer.records().is_empty());
    let message = if known_here { format!("{why}: only this host knows it") } else { why };
    let finding = Finding::fail("unresolved", When::Now, message, fix);
    let entry = dns.hosts.known().and_then(|entries| entries.first());
    Ok(vec![Finding { origin: entry.map(|entry| entry.origin.clone()), ..finding }])
}

fn through_system(facts: &Facts, config: &Config, dns: &Dns, name: &str) -> Outcome {
    let why = match dns.system.get()? {
        Answer::Found(_) => return Ok(Vec::new()),
        Answer::Failure(_) | Answer::Silent => "fails on it",
        Answer::NoSuchName | Answer::NoRecord => "finds no such name",
    };
    Ok(vec![Finding::new(
        "unresolved",
        severity(must_resolve(facts, config)?),
        When::Now,
        format!("{name} is in DNS, but the system resolver {why}"),
        "Check the hosts line of /etc/nsswitch.conf, and that a local stub forwards this domain; \
         systemd-resolved keeps .local to itself unless it is a search domain.",
    )])
}
