//! net.firewall

use crate::{
    check::{Check, Finding, Outcome, Scope, Status, shell_word},
    config::Config,
    facts::{
        Facts, Topic, When,
        firewall::{Firewall, Kind, Loader, State},
    },
    model::firewall::traffic::{Cut, Doubt, Traffic},
    syntax::Located,
};

pub const CHECK: Check = Check {
    id: "net.firewall",
    title: "The next boot brings no firewall rules that cut the node off",
    explain: "\
## What it looks at
The rules that the next boot loads: those of ufw, firewalld, `nftables.service`,
`netfilter-persistent` and `iptables.service`, and calls of `nft`, `iptables` and
`iptables-restore` in the node's own units and scripts. It tries the node's traffic on them: to
the API server and the nameservers, from pods, over loopback, and in to the kubelet, to an API
server on this host and to a VXLAN tunnel.

It fails where the API server or the pods are certain to be cut off. It warns about the rest, and
where a rule that it cannot evaluate, a script or the network add-on may let the traffic through.
The accepts of kube-proxy and of an add-on count only in iptables' own `FORWARD` chain: they undo
no drop in another table.

Rules that are in force already, and a file that its owner refuses to load, get a note. nodevet
does not list the kernel's rules. It goes by the unit's state, the times of the files and the
modules in use, so it does not see a rule that was added by hand to a running firewall. Of
firewalld it reads zones and services, and not policies, direct rules or the zone of a
NetworkManager profile. It judges one address family: that of the API server.

## Why it matters
A firewall that was set up and never started, or was stopped to make the cluster work, comes back
with the boot. Most drop forwarded packets by default, and every pod's packets are forwarded.

## How to fix it
Allow the traffic in the saved rules, or keep the firewall from starting.",
    scope: Scope::Boot,
    needs: &[Topic::Firewall],
    run,
};

fn run(facts: &Facts, _: &Config) -> Outcome {
    let firewall = facts.firewall.get()?;
    let mut findings = Vec::new();
    for loader in &firewall.loaders {
        findings.extend(judge(firewall, loader));
        findings.extend(loader.refusals.iter().map(|Located { value: cause, origin }| {
            Finding::note(format!("{} will not load these rules: {cause}", name(loader))).at(origin)
        }));
    }
    findings
        .extend(firewall.gaps.iter().filter_map(|gap| Finding::of_gap(When::Reboot, gap.clone())));
    Ok(findings)
}

/// One finding, for the worst that a loader's rules do.
fn judge(firewall: &Firewall, loader: &Loader) -> Option<Finding> {
    let status = |cut: &Cut| match (&loader.state, &cut.doubt, cut.traffic) {
        (State::InForce, ..) => Status::Pass,
        (State::Off, Some(_), _) => Status::Warn,
        (_, Some(_), _) => Status::Pass,
        (_, None, Traffic::ToApi(_) | Traffic::PodsToPods | Traffic::PodsToOutside) => Status::Fail,
        (_, None, Traffic::ToNameservers) if firewall.api_needs_dns => Status::Fail,
        (_, None, _) => Status::Warn,
    };
    let worst = loader.cuts.iter().rev().max_by_key(|cut| (status(cut), cut.doubt.is_none()))?;
    let alike = |cut: &&Cut| cut.doubt.is_none() == worst.doubt.is_none();
    let cuts = Vec::from_iter(loader.cuts.iter().filter(alike));
    let name = name(loader);
    let lead = match &loader.state {
        State::Off => format!("{name} is off now, and the next boot starts it"),
        State::Changed(path) => format!("{path} has changed since {name} last started"),
        State::Unseen => format!("the next boot starts {name}"),
        State::InForce => format!("{name} is in force already"),
    };
    let unless = match &worst.doubt {
        None => String::new(),
        Some(Doubt::Rule(at)) if *at == worst.at => ", unless this zone forwards them".into(),
        Some(Doubt::Rule(at)) => format!(", unless the rule at {at} lets them through"),
        Some(Doubt::AddOn) => ", unless the network add-on lets them through".into(),
        Some(Doubt::Script(at)) => format!(", unless {} decides otherwise", at.path),
    };
    let (here, others): (Vec<&Cut>, Vec<&Cut>) = cuts.iter().partition(|cut| cut.at == worst.at);
    let what = if worst.by_policy { "policy" } else { "rule" };
    let mut message = format!("{lead}: this {what} drops {}{unless}", list(&here));
    if !others.is_empty() {
        let verb = if worst.doubt.is_some() { "may also drop" } else { "also drops" };
        message += &format!("; it {verb} {}", list(&others));
    }
    Some(match status(worst) {
        Status::Pass => Finding::note(message).at(&worst.at),
        status => {
            Finding::new("dropped-traffic", status, When::Reboot, message, fix(loader, &cuts))
                .at(&worst.at)
        }
    })
}

fn name(loader: &Loader) -> &str {
    match &loader.kind {
        Kind::Ufw => "ufw",
        Kind::Firewalld => "firewalld",
        Kind::Service(name) | Kind::Script(name) => name,
    }
}

fn list(cuts: &[&Cut]) -> String {
    let mut parts = Vec::from_iter(cuts.iter().map(|cut| describe(cut)));
    let last = parts.pop().unwrap_or_default();
    if parts.is_empty() { last } else { format!("{} and {last}", parts.join(", ")) }
}

fn describe(cut: &Cut) -> String {
    let traffic = match cut.traffic {
        Traffic::ToApi(port) => format!("connections to the API server (port {port})"),
        Traffic::ToNameservers => "DNS queries".into(),
        Traffic::PodsToPods => "packets forwarded between pods".into(),
        Traffic::PodsToOutside => "packets forwarded from pods to the outside".into(),
        Traffic::Loopback => "connections over loopback".into(),
        Traffic::ToKubelet(port) => format!("connections to the kubelet (port {port})"),
        Traffic::ToOwnApi(port) => format!("other nodes' connections to port {port}"),
        Traffic::Tunnel(port) => format!("the pod network's tunnel packets (UDP port {port})"),
    };
    if cut.of_replies { format!("the replies to {traffic}") } else { traffic }
}

fn fix(loader: &Loader, cuts: &[&Cut]) -> String {
    let is_ufw = loader.kind == Kind::Ufw;
    let command = |cut: &&Cut| {
        let port = match cut.traffic {
            _ if cut.of_replies || is_ufw && !cut.by_policy => return None,
            Traffic::ToApi(port) if is_ufw => format!("out {port}/tcp"),
            Traffic::ToNameservers if is_ufw => "out 53".into(),
            Traffic::PodsToPods | Traffic::PodsToOutside => {
                return Some(match is_ufw {
                    true => "`ufw default allow routed`".into(),
                    false => "`firewall-offline-cmd --zone=trusted --add-source=POD_CIDR`".into(),
                });
            }
            Traffic::ToKubelet(port) | Traffic::ToOwnApi(port) => format!("{port}/tcp"),
            Traffic::Tunnel(port) => format!("{port}/udp"),
            _ => return None,
        };
        Some(match is_ufw {
            true => format!("`ufw allow {port}`"),
            false => format!("`firewall-offline-cmd --add-port={port}`"),
        })
    };
    let allow = match cuts.iter().map(command).collect::<Option<Vec<String>>>() {
        Some(mut commands) if is_ufw || loader.kind == Kind::Firewalld => {
            commands.dedup();
            format!("Run {}", commands.join(" and "))
        }
        _ => "Accept this traffic in the saved rules".into(),
    };
    match (&loader.kind, &loader.state) {
        (_, State::Changed(_)) => format!("{allow}, or undo the change."),
        (Kind::Script(_), _) => format!("{allow}."),
        (Kind::Ufw, _) => format!("{allow}. To keep ufw off, set ENABLED=no in /etc/ufw/ufw.conf."),
        _ => format!(
            "{allow}. To keep it off, run `systemctl disable {}`.",
            shell_word(name(loader))
        ),
    }
}
