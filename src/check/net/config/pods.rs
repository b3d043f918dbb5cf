//! What the launcher and the CNI need of the host's network, and what that does to theirs.

use super::finding;
use crate::{
    check::{Finding, Status, dns::listed},
    facts::{
        Facts, When,
        net_config::{NetConfig, Taken},
    },
    model::{net::Trouble, runtime::shown},
    syntax::Located,
};

pub fn judge(facts: &Facts, config: &NetConfig) -> Vec<Finding> {
    let launcher = facts.kubelet.known().and_then(|own| own.launcher_network.interface.as_ref());
    let named = launcher.into_iter().chain(&config.pods.interfaces);
    let mut findings = Vec::from_iter(named.filter_map(|name| missing(config, name)));
    findings.extend(config.pods.taken.as_ref().map(taken));
    findings.extend(config.pods.rules_at_risk.as_ref().map(|plugin| {
        Finding::warn(
            "routes-deleted",
            When::Now,
            format!(
                "systemd-networkd deletes the routing rules of {plugin} whenever it restarts, as \
                 it does in an update, and running pods then lose their network"
            ),
            "Set ManageForeignRoutingPolicyRules=no and ManageForeignRoutes=no under [Network], in \
             a file in /etc/systemd/networkd.conf.d. That takes effect at its next start.",
        )
    }));
    findings.extend(route_by_hand(config).filter(|_| config.pods.has_no_agent));
    findings
}

/// Such a route is how a plain bridge reaches the pods of another node.
fn route_by_hand(config: &NetConfig) -> Option<Finding> {
    let forecast = &config.forecast;
    let (uplink, hops) = (forecast.uplink()?, forecast.hops());
    if forecast.has_routing_daemon || forecast.script_for(uplink, true).is_some() {
        return None;
    }
    let lost = forecast.now.routes.iter().filter(|(name, route)| {
        *name == uplink.name
            && route.via.is_some()
            && !route.is_default()
            && !hops.iter().any(|hop| hop.route.to == route.to)
    });
    let lost = listed(lost.map(|(_, route)| route.to));
    let message = format!("no file brings back the route to {lost}; a pod or a program may add it");
    (!lost.is_empty()).then(|| Finding::note(message))
}

/// An interface that is told by name. Another program may make one that is no hardware.
fn missing(
    config: &NetConfig,
    Located { value: name, origin }: &Located<String>,
) -> Option<Finding> {
    let now = &config.forecast.now;
    let is_next = now.interfaces.iter().any(|own| own.next_name() == name)
        || config.links.iter().any(|link| link.name == *name);
    if is_next || !now.interfaces.iter().any(|own| own.is_hardware) {
        return None;
    }
    let (status, problem) = match now.interface(name).and_then(|own| own.renamed.as_ref()) {
        Some(new) => (
            Status::Fail,
            format!("which {} renames to {} at the next boot", new.origin, new.value),
        ),
        None if name.starts_with("en") || name.starts_with("eth") => {
            (Status::Warn, "which the host does not have".to_owned())
        }
        None => return None,
    };
    let problem = format!("the pod network is told to use {}, {problem}", shown(name));
    Some(finding(
        status,
        Trouble::new(problem, "Name the interface as the next boot does.").at(origin),
    ))
}

fn taken(Taken { origin, pattern, is_detached }: &Taken) -> Finding {
    let (status, effect) = match is_detached {
        true => (Status::Fail, "takes them out of their bridge, and pods have no network"),
        false => (Status::Warn, "may undo their addresses and routes"),
    };
    let problem = format!("this also matches the interfaces of pods ({pattern})");
    let trouble = Trouble::new(problem, "Match the host's own interfaces, by name or MAC address.");
    finding(status, trouble.at(origin).so(&format!("systemd-networkd {effect}")))
}
