//! A resolver that needs the cluster in order to start the cluster, or that pods cannot use.

use crate::{
    check::{Finding, dns::without_dns},
    config::Config,
    facts::{Facts, When, boot_resolver::BootResolver},
    model::{Gap, net::Trouble},
};

pub fn judge(facts: &Facts, config: &Config) -> Result<Option<Finding>, Gap> {
    let resolver = match facts.boot_resolver.get() {
        Ok(resolver) => resolver,
        Err(gap @ Gap::Unknown(_)) => return Ok(Finding::of_gap(When::Reboot, gap)),
        Err(_) => return Ok(None),
    };
    match only_the_clusters(facts, resolver) {
        Some(trouble) => without_dns(facts, config, resolver, trouble).map(Some),
        None => Ok(loopback_for_pods(facts, resolver)),
    }
}

fn only_the_clusters(facts: &Facts, resolver: &BootResolver) -> Option<Trouble> {
    let clusters = facts.kubelet.known()?.next.known()?.list("cluster-dns", "clusterDNS")?.value;
    let next = resolver.servers.next.as_ref()?;
    let first = next.first()?;
    // OpenShift 3 and others give pods a resolver that runs on the host.
    let own = facts.host.known().and_then(|host| host.addresses.known());
    let is_a_pod = |address: &_| {
        clusters.iter().any(|word| word.parse() == Ok(*address))
            && !own.is_some_and(|own| own.contains(address))
    };
    next.iter().all(|server| is_a_pod(&server.value)).then(|| {
        let problem = format!(
            "the host's only nameserver is the cluster's own, {}, which does not answer until pods \
             run",
            first.value
        );
        Trouble::new(problem, "Add a nameserver from outside the cluster.").at(&first.origin)
    })
}

/// `dns.resolv-conf` reports one that pods have already.
fn loopback_for_pods(facts: &Facts, resolver: &BootResolver) -> Option<Finding> {
    facts.kubelet.known()?.resolver.known().filter(|pods| pods.path == resolver.output)?;
    let server = resolver.servers.gained().find(|server| server.value.is_loopback())?;
    let message = format!(
        "after the next boot pods are given the nameserver {}, which inside a pod is the pod itself",
        server.value
    );
    let fix =
        "Remove it, or set the kubelet's resolvConf to a file that lists the real nameservers.";
    Some(Finding::warn("loopback", When::Reboot, message, fix).at(&server.origin))
}
