//! control-plane.address

use crate::{
    check::{Cause, Check, Finding, Outcome, Scope, Status},
    config::Config,
    facts::{Facts, Topic, When, addresses::Address},
    model::{Gap, net::Source},
    syntax::Located,
};

pub const CHECK: Check = Check {
    id: "control-plane.address",
    title: "The host has, and keeps, the address that its API server and etcd are bound to",
    explain: "\
## What it looks at
The addresses that the API server and etcd listen on or advertise: in their static
pods, in the etcd config of k3s and RKE2, and in OpenShift 3's master config and
`etcd.conf`. Each must be on an interface. It fails where the network config,
as `net.config` forecasts it, now has another in its place. It warns where only a
DHCP lease or a command gave it one, except in a cloud.

## Why it matters
The address is written into manifests, certificates and etcd's member list. With
any other, etcd cannot start, and the API server does not answer.

## How to fix it
Give the host the address in its network config. If the DHCP server reserves it
for this host, which nodevet cannot see, waive the warning.",
    scope: Scope::AfterStart,
    needs: &[Topic::Addresses],
    run,
};

const NODE_IP: &[Cause] = &[Cause {
    check: "kubelet.node-ip",
    least: Status::Fail,
    events: When::TODAY,
    why: "the host lacks its node IP, which the control plane uses too",
}];

fn run(facts: &Facts, _: &Config) -> Outcome {
    let addresses = facts.addresses.get()?;
    let mut findings = Vec::new();
    for one in &addresses.used {
        findings.extend(judge(facts, one, addresses.in_cloud)?);
    }
    let gaps = addresses.unseen.iter().cloned();
    findings.extend(gaps.filter_map(|gap| Finding::of_gap(When::Now, gap)));
    let is_blind = |one: &Address| {
        one.on_host.known().is_none() && matches!(one.source.known(), Some(Source::Other))
    };
    if addresses.used.iter().all(is_blind) && !findings.iter().any(|one| one.status.is_alarm()) {
        return Err(Gap::skip("this copy does not show the host's addresses"));
    }
    Ok(findings)
}

fn judge(facts: &Facts, one: &Address, in_cloud: bool) -> Result<Option<Finding>, Gap> {
    let Address { address, program, origin, is_bound, on_host, source } = one;
    let verb = if *is_bound { "listens on" } else { "advertises" };
    let uses = format!("{program} {verb} {address}");
    let config = facts.net_config.known();
    let node_ip = facts.kubelet.known().and_then(|kubelet| kubelet.flag("node-ip").ok()?);
    let is_node_ip =
        node_ip.is_some_and(|flag| flag.value.split(',').any(|ip| ip.parse() == Ok(*address)));
    let on_host = on_host.if_any()?;
    if on_host == Some(&false) {
        let moving = facts.platform()?.cluster.hosting.move_address;
        let message = format!("{uses}, which is on no interface of this host");
        let fix = format!("Give the host {address} again, as a fixed address. {moving}");
        let finding = match (is_bound, in_cloud) {
            (true, _) => Finding::fail("address-gone", When::Now, message, fix),
            (false, false) => Finding::warn("address-gone", When::Now, message, fix),
            (false, true) => Finding::note(format!("{message}; the cloud may route it here")),
        };
        return Ok(Some(finding.at(origin).unless(if is_node_ip { NODE_IP } else { &[] })));
    }
    let finding = match source.get() {
        Ok(Source::Fixed(_)) => return Ok(None),
        // Its images also add addresses by means of their own.
        _ if in_cloud => return Ok(None),
        Ok(Source::Leased(lease)) => Finding::warn(
            "leased",
            When::Reboot,
            format!("{uses}, which the host has only by a DHCP lease ({lease})"),
            format!(
                "Make {address} a fixed address in the network config. Or reserve it on the DHCP \
                 server, and waive this warning."
            ),
        ),
        Ok(Source::Replaced(_) | Source::Unleased(_))
            if is_node_ip || config.is_some_and(|config| config.is_cut_off) =>
        {
            Finding::note(format!("{uses}; net.config judges whether the host keeps it"))
        }
        Ok(Source::Replaced(Located { value: other, origin: file })) if *is_bound => {
            // Beside the config's own address, it may be one that a daemon or a pod adds.
            let is_beside = config.is_some_and(|it| it.forecast.now.holder(*other).is_some());
            Finding::new(
                "address-lost",
                if on_host.is_none() || is_beside { Status::Warn } else { Status::Fail },
                When::Reboot,
                format!("{uses}, but the network config gives the host {other} ({file})"),
                format!("Put {address} into {}.", file.path),
            )
        }
        Ok(Source::Unleased(file)) if *is_bound => Finding::warn(
            "leased",
            When::Reboot,
            format!("{uses}, but the network config asks DHCP ({file}), and no lease has it"),
            format!("Put {address} into {}.", file.path),
        ),
        Ok(_) => {
            Finding::note(format!("{uses}; no lease or network config that nodevet reads has it"))
        }
        Err(gap) => return Ok(Finding::of_gap(When::Reboot, gap)),
    };
    Ok(Some(finding.at(origin)))
}
