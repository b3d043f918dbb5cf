//! dns.address

use std::net::{IpAddr, Ipv4Addr};

use super::{listed, must_resolve, need_answers, severity};
use crate::{
    check::{Check, Finding, Outcome, Scope, Status},
    config::Config,
    facts::{Facts, Topic, When, dns::Answer},
    model::Gap,
};

pub const CHECK: Check = Check {
    id: "dns.address",
    title: "The node's name leads to this node",
    explain: "\
## What it looks at
The addresses that DNS, `/etc/hosts` and the system resolver give for the
node's name, against those of the node's interfaces. An answer with none of
them fails where the name must resolve, and warns elsewhere; one stale address
among right ones warns. Debian's `127.0.1.1` entry counts only on OpenShift 3,
whose installer refuses it.

## Why it matters
Whatever reaches the node by name ends up at another machine. The kubelet also
takes the node's IP from this answer when `--node-ip` is not set.

## How to fix it
Correct the record, or the line in `/etc/hosts`.",
    scope: Scope::Node,
    needs: &[Topic::Dns],
    run,
};

fn run(facts: &Facts, config: &Config) -> Outcome {
    let dns = facts.dns.get()?;
    let (own, name) = (facts.host.get()?.addresses.get()?, dns.name.get()?);
    let (must_resolve, network) = (must_resolve(facts, config)?, &facts.platform()?.network);
    let reachable = |address: &IpAddr| own.contains(address) && !address.is_loopback();
    let tolerated = |address: &IpAddr| own.contains(address) || address.is_loopback();
    let judge = |source: &str, addresses: &[IpAddr], is_right: &dyn Fn(&IpAddr) -> bool, fix| {
        let wrong: Vec<_> = addresses.iter().filter(|address| !is_right(address)).collect();
        let all_wrong = wrong.len() == addresses.len();
        let status = if all_wrong { severity(must_resolve) } else { Status::Warn };
        let message =
            format!("{source} {name} to {}, where this node cannot be reached", listed(&wrong));
        (!wrong.is_empty()).then(|| Finding::new("wrong-address", status, When::Now, message, fix))
    };

    // A wildcard zone's answer is no record of this node, and dns.search reports the zone.
    let of_its_own = |addresses: &&[IpAddr]| must_resolve || !dns.is_wildcard(addresses);
    let in_dns = dns.answer().map(Answer::records).filter(of_its_own).unwrap_or_default();
    let only_stubs = dns.real_servers().all(|server| server.listed.address.is_loopback());
    let is_right: &dyn Fn(&IpAddr) -> bool = if only_stubs { &tolerated } else { &reachable };
    let fix = "Correct the record in DNS, so that it holds only addresses of this node.";
    let mut findings = Vec::from_iter(judge("DNS resolves", in_dns, is_right, fix));

    let entries = dns.hosts.get()?;
    let in_hosts: Vec<_> = entries.iter().map(|entry| entry.value).collect();
    let is_right = |address: &IpAddr| match address {
        IpAddr::V4(v4) if v4.is_loopback() && network.refuses_loopback_alias => {
            *v4 == Ipv4Addr::LOCALHOST
        }
        _ => tolerated(address),
    };
    if let Some(entry) = entries.iter().find(|entry| !is_right(&entry.value)) {
        let fix = "Put an address of this node on this line, or take the name off it.";
        let finding = judge("/etc/hosts maps", &in_hosts, &is_right, fix);
        findings.extend(finding.map(|finding| finding.at(&entry.origin)));
    }

    let by_system = dns.system.known().map(Answer::records).filter(of_its_own).unwrap_or_default();
    if findings.is_empty() {
        let fix = "Flush the host's name caches, and check the sources in /etc/nsswitch.conf.";
        findings.extend(judge("the system resolver resolves", by_system, &tolerated, fix));
    }
    if findings.is_empty() && in_dns.is_empty() {
        need_answers(dns)?;
        let why = format!("DNS gives no address for {name}");
        return Err(if must_resolve { Gap::blocked("dns.fqdn", why) } else { Gap::skip(why) });
    }
    Ok(findings)
}
