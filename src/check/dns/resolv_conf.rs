//! dns.resolv-conf

use std::net::IpAddr;

use crate::{
    check::{Check, Finding, Outcome, Scope},
    config::Config,
    facts::{
        Facts, Topic, When,
        kubelet::{Kubelet, Resolver},
    },
    model::glibc::RESOLV_CONF,
    syntax::{Located, Origin},
};

pub const CHECK: Check = Check {
    id: "dns.resolv-conf",
    title: "The resolver file that pods are given is usable",
    explain: "\
## What it looks at
The file that `resolvConf` names, by default `/etc/resolv.conf`, read as the
kubelet reads it. It must be there, now and after a boot, name no loopback
server, and keep within the kubelet's limits: 3 nameservers, and 32 search
domains of 2048 characters in all (6 and 256 before 1.26), of which the cluster's
own take three. On OpenShift 3, `dnsRecursiveResolvConf` must be there too.

## Why it matters
Without the file no pod starts. Inside a pod a loopback server is the pod itself,
so CoreDNS finds a loop and exits. What is past a limit is dropped.

## How to fix it
Behind systemd-resolved, set `resolvConf: /run/systemd/resolve/resolv.conf`.
Otherwise name a file that lists the real servers, and shorten what is too long.",
    scope: Scope::Start,
    needs: &[Topic::Ptr, Topic::Nm],
    run,
};

const MAX_NAMESERVERS: usize = 3;
/// The first minor version with the wider limits on the search list.
const EXPANDED: u32 = 26;

fn run(facts: &Facts, _: &Config) -> Outcome {
    let kubelet = facts.kubelet.get()?;
    let resolver = kubelet.resolver.get()?;
    let Resolver { path, set_at, .. } = resolver;
    let set_at = set_at.clone().unwrap_or_else(|| Origin::file(path));
    // The kubelet reads the file anew for each pod, and the setting only as it starts.
    let when = match kubelet.process() {
        Some(running) if running.changed.contains(&set_at.path) => When::Restart,
        _ => kubelet.flag_bites("resolv-conf"),
    };
    if let Some(problem) = &resolver.problem {
        let message = format!("pods cannot be given their DNS settings: {problem}");
        let fix = "Restore the file, or name one that lists the node's real nameservers.";
        return Ok(vec![Finding::fail("unreadable", when, message, fix).at(&set_at)]);
    }
    let mut findings = Vec::new();
    let is_loopback =
        |server: &&Located<String>| server.value.parse().is_ok_and(|ip: IpAddr| ip.is_loopback());
    if let Some(Located { value, origin }) =
        resolver.nameservers.iter().take(MAX_NAMESERVERS).find(is_loopback)
    {
        let message =
            format!("pods are given the nameserver {value}, which inside a pod is the pod itself");
        let fix = match value.as_str() {
            "127.0.0.53" | "127.0.0.54" => {
                "Set the kubelet's resolvConf to /run/systemd/resolve/resolv.conf."
            }
            _ => "Set the kubelet's resolvConf to a file that lists the real nameservers.",
        };
        findings.push(Finding::warn("loopback", when, message, fix).at(origin));
    } else if path == RESOLV_CONF {
        findings.extend(coming_stub(facts));
    }
    if let Some(Located { value, origin }) = resolver.nameservers.get(MAX_NAMESERVERS) {
        let message = format!(
            "pods get only {MAX_NAMESERVERS} nameservers, so the kubelet drops {value} and \
             any after it"
        );
        findings.push(
            Finding::warn("too-many", when, message, "List at most three nameservers.").at(origin),
        );
    }
    findings.extend(resolver.search.as_ref().and_then(|search| too_long(kubelet, search, when)));
    if resolver.lost_at_boot {
        let message =
            format!("{path} will be gone after a reboot, since systemd-resolved is not enabled");
        let fix = "Enable systemd-resolved, or set the kubelet's resolvConf to a file that lasts.";
        findings.push(Finding::fail("lost-at-boot", When::Reboot, message, fix).at(&set_at));
    }
    Ok(findings)
}

/// NetworkManager is set to put a local stub in the host's file, and has yet to.
fn coming_stub(facts: &Facts) -> Option<Finding> {
    let nm = facts.nm.known().filter(|nm| nm.resolver_script.is_none())?;
    let config = nm.config.known().filter(|config| !config.stub_missing)?;
    let Located { value: mode, origin } = config.dns.as_ref()?;
    let in_force = nm.running.known().and_then(Option::as_ref).map(|running| &running.dns_mode);
    let is_stub = ["dnsmasq", "systemd-resolved", "dnsconfd"].contains(&mode.as_str());
    (is_stub && in_force != Some(mode) && facts.resolver_forecast().ok()?.writes).then(|| {
        let message = format!(
            "with dns={mode}, the next boot puts a loopback nameserver in {RESOLV_CONF}, which \
             inside a pod is the pod itself"
        );
        let fix = "Remove this line, or set the kubelet's resolvConf to \
                   /run/NetworkManager/no-stub-resolv.conf.";
        Finding::warn("loopback-at-boot", When::Reboot, message, fix).at(origin)
    })
}

fn too_long(kubelet: &Kubelet, search: &Located<Vec<String>>, when: When) -> Option<Finding> {
    let gate = kubelet.next.known()?.gate("ExpandedDNSConfig").map(|gate| gate.value);
    let expanded = gate.unwrap_or(kubelet.version.known().is_none_or(|v| v.minor >= EXPANDED));
    let (most, longest) = if expanded { (32, 2048) } else { (6, 256) };
    let cluster = kubelet.setting("cluster-domain", "clusterDomain").ok().flatten();
    let cluster = cluster.iter().filter(|domain| !domain.value.is_empty());
    let mut domains: Vec<_> = cluster
        .flat_map(|domain| {
            ["default.svc.", "svc.", ""].map(|part| format!("{part}{}", domain.value))
        })
        .collect();
    let own = domains.len();
    for domain in &search.value {
        if !domains.contains(domain) {
            domains.push(domain.clone());
        }
    }
    let mut length = 0;
    let (_, dropped) = domains.iter().enumerate().find(|(index, domain)| {
        length += domain.len() + usize::from(*index > 0);
        *index >= most || length > longest
    })?;
    let share = if own > 0 { ", three of them the cluster's" } else { "" };
    let message = format!(
        "pods get at most {most} search domains of {longest} characters in all{share}, so the \
             kubelet drops {dropped} and any after it"
    );
    Some(Finding::warn("long-search", when, message, "Shorten the search list.").at(&search.origin))
}
