//! kubelet.node-ip

use std::net::IpAddr;

use crate::{
    check::{Check, Finding, Outcome, Scope},
    config::Config,
    facts::{Facts, Topic, When, kubelet::Kubelet},
    model::kubelet::go,
    syntax::Located,
};

pub const CHECK: Check = Check {
    id: "kubelet.node-ip",
    title: "The node IP is an address of this node",
    explain: "\
## What it looks at
`--node-ip` (`nodeIP` on OpenShift 3, `node-ip` on k3s and RKE2): one address, or
one of each family, each on an interface of this node and none of them loopback,
link-local or multicast. Without the flag the kubelet chooses, and the node needs
only to have such an address.

## Why it matters
With an address that it does not have, the kubelet cannot report the node's
addresses, so `kubectl logs`, `exec` and traffic between nodes fail. The usual
causes are a cloned disk and a new DHCP lease.

## How to fix it
Set the flag to the node's present address, or give the interface back the
address that the flag names.",
    scope: Scope::Start,
    needs: &[Topic::Kubelet, Topic::Host],
    run,
};

/// The first minor version that takes a pair.
const DUAL_STACK: u32 = 20;
/// From this minor version, the gate `CloudDualStackNodeIPs` is on by default.
const EXTERNAL_DUAL_STACK: u32 = 29;

fn is_usable(ip: &IpAddr) -> bool {
    let link_local = match ip {
        IpAddr::V4(ip) => ip.is_link_local(),
        IpAddr::V6(ip) => ip.is_unicast_link_local(),
    };
    !(link_local || ip.is_loopback() || ip.is_multicast() || ip.is_unspecified())
}

fn run(facts: &Facts, _: &Config) -> Outcome {
    let kubelet = facts.kubelet.get()?;
    let own = || facts.host.get()?.addresses.get();
    let Some(Located { value, origin }) = kubelet.flag("node-ip")? else {
        let message = "this node has no address that the kubelet could report";
        let finding =
            Finding::fail("no-address", When::Now, message, "Bring up the node's main interface.");
        return Ok(Vec::from_iter((!own()?.iter().any(is_usable)).then_some(finding)));
    };
    let when = kubelet.flag_bites("node-ip");
    let (ips, malformed) = parse(kubelet, &value);
    let mut findings = Vec::from_iter(malformed);
    for ip in ips.iter().filter(|ip| !ip.is_unspecified()) {
        let problem = match own() {
            _ if !is_usable(ip) => "is a loopback, link-local or multicast address",
            Ok(own) if own.contains(ip) => continue,
            Ok(_) => "is on no interface of this node",
            Err(gap) if findings.is_empty() && ips.iter().all(is_usable) => return Err(gap),
            Err(_) => continue,
        };
        let message =
            format!("the node IP {ip} {problem}, so the kubelet cannot report the node's address");
        findings.push(Finding::fail(
            "foreign-address",
            when,
            message,
            "Name an address that `ip address` shows for the main interface.",
        ));
    }
    Ok(findings.into_iter().map(|finding| finding.at(&origin)).collect())
}

/// The addresses that the kubelet takes from the flag, and what is wrong with its form.
fn parse(kubelet: &Kubelet, value: &str) -> (Vec<IpAddr>, Option<Finding>) {
    let takes_pair = kubelet.version.known().is_none_or(|version| version.minor >= DUAL_STACK);
    let parts: Vec<_> =
        if takes_pair { value.split(',').map(str::trim).collect() } else { vec![value] };
    let ips: Vec<_> = parts.iter().filter_map(|part| Some(go::ip(part)?.to_canonical())).collect();
    let sound = match ips[..] {
        [] | [_] => true,
        [a, b] => a.is_ipv4() != b.is_ipv4() && !a.is_unspecified() && !b.is_unspecified(),
        _ => false,
    };
    if !sound {
        let message = format!(
            "--node-ip={value} is not one IPv4 and one IPv6 address, so the kubelet will not start"
        );
        return (
            Vec::new(),
            Some(Finding::fail(
                "address-pair",
                kubelet.bites(),
                message,
                "Name one address, or one of each family.",
            )),
        );
    }
    if ips.len() == 2
        && let Some(provider) = provider_without_pairs(kubelet)
    {
        let message = format!(
            "this kubelet takes no pair in --node-ip with --cloud-provider={provider}, and will \
             not start"
        );
        return (
            Vec::new(),
            Some(Finding::fail("address-pair", kubelet.bites(), message, "Name one address.")),
        );
    }
    let ignored = parts.iter().find(|part| go::ip(part).is_none()).map(|part| {
        let message = format!("{part:?} in --node-ip is no IP address, so the kubelet ignores it");
        Finding::warn(
            "ignored",
            kubelet.flag_bites("node-ip"),
            message,
            "Give the bare address, with no name, port or prefix length.",
        )
    });
    (ips, ignored)
}

/// A launcher or a vendor's build may get round this.
fn provider_without_pairs(kubelet: &Kubelet) -> Option<String> {
    let provider = kubelet.flag("cloud-provider").ok()??.value;
    let gate = kubelet.next.known()?.gate("CloudDualStackNodeIPs").map(|gate| gate.value);
    let takes_pair = provider == "external"
        && gate.unwrap_or(kubelet.version.known()?.minor >= EXTERNAL_DUAL_STACK);
    (!takes_pair && !kubelet.has_launcher && !kubelet.vendor_build).then_some(provider)
}
