//! net.config

mod pods;
mod resolver;
mod uplink;

use crate::{
    check::{Check, Finding, Outcome, Scope, Status},
    config::Config,
    facts::{Facts, Topic, When, net_config::NetConfig},
    model::{Gap, net::Trouble},
};

pub const CHECK: Check = Check {
    id: "net.config",
    title: "The next boot gives the node its address, routes and resolver",
    explain: "\
## What it looks at
What netplan, systemd-networkd, ifupdown and NetworkManager give each interface at
the next boot, against what it has now. That takes in the names that udev will give,
by `.link` files, rules and `net.ifnames=`, and the `ip` commands of boot scripts.

It fails where the interface that leads to the API server gets no address, one of
another network, or no route there; where the `--node-ip` does not come back; where
k3s or RKE2 lack a default route that they need; where the pod network is told an
interface that gets another name; and where systemd-networkd takes pods out of their
bridge. It warns where the address, its prefix, a gateway or the default route
changes, where a mistake in a file costs nothing yet, where cloud-init will write the
file anew, and where systemd-networkd deletes a CNI's routing rules.

It also reports a host whose only nameserver is the cluster's own, and a loopback
nameserver that pods will get. dns.nameservers and dns.search forecast the lists.

DHCP is taken to give what it gives now, and a switch to stay as it is. Routing tables
other than the main one are not judged, nor is an interface that wicked, dhcpcd, Open
vSwitch or a pod sets up. The API server counts only if the kubeconfig or `/etc/hosts`
has its address. A copy without `/proc/net` shows only the mistakes in its files.

## Why it matters
These files are read at boot, so a mistake in them shows only then, on a node that
can no longer be reached. From 1.1, netplan boots with whatever came before a mistake.

## How to fix it
Put what the node needs into the file that the finding names. `netplan get` shows
netplan's mistakes, and changes nothing.",
    scope: Scope::Boot,
    needs: &[Topic::BootResolver, Topic::Addresses],
    run,
};

fn run(facts: &Facts, config: &Config) -> Outcome {
    let network = facts.net_config.get()?;
    let mut findings = addresses_and_routes(facts, network);
    findings.extend(resolver::judge(facts, config)?);
    let is_blind = network.links.is_empty() && network.forecast.now.interfaces.is_empty();
    if findings.is_empty() && is_blind {
        return Err(Gap::skip("this copy shows no network config"));
    }
    Ok(findings)
}

fn addresses_and_routes(facts: &Facts, config: &NetConfig) -> Vec<Finding> {
    let mut findings = Vec::from_iter(uplink::judge(facts, config));
    for flaw in &config.forecast.plan.flaws {
        if !findings.iter().any(|finding| finding.origin == flaw.trouble.origin) {
            findings.push(finding(Status::Warn, flaw.trouble.clone()));
        }
    }
    if !config.is_cut_off {
        findings.extend(pods::judge(facts, config));
        findings.extend(config.rewritten.as_ref().map(|origin| {
            let problem = "cloud-init writes this file anew at the next boot, and drops any edit";
            let fix = "Put `network: {config: disabled}` into a file in /etc/cloud/cloud.cfg.d.";
            finding(Status::Warn, Trouble::new(problem, fix).at(origin))
        }));
    }
    findings
}

fn finding(status: Status, Trouble { problem, fix, origin }: Trouble) -> Finding {
    Finding { origin, ..Finding::new("lost-at-boot", status, When::Reboot, problem, fix) }
}
