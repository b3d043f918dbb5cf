//! The settings that the pods' traffic depends on.

use super::{REMOVE, arrives};
use crate::{
    check::{Finding, Status},
    facts::{
        Facts, When,
        modules::BR_NETFILTER,
        sysctl::{BRIDGE_CALLS_IPTABLES, Sysctl},
    },
    model::{
        Gap,
        runtime::{
            cni::{Datapath, Forwarder},
            shown,
        },
        sysctl::{Forwarding, IP_FORWARD},
    },
};

const SAVE: &str =
    "Put `net.ipv4.ip_forward = 1` in a .conf file in /etc/sysctl.d that sorts last.";

pub fn findings(facts: &Facts, sysctl: &Sysctl) -> Vec<Finding> {
    let unknown = Datapath::default();
    let datapath = facts.cni.known().map_or(&unknown, |cni| &cni.datapath);
    let is_prepared = facts.platform().is_ok_and(|platform| platform.network.prepares_kernel);
    let unread = matches!(facts.cni.get(), Err(Gap::Unknown(_)))
        .then(|| Gap::blocked("net.cni", "the pod network was not read"));
    let findings = [
        datapath.forwarding.and_then(|by| forwarding(sysctl, datapath, by, is_prepared)),
        bridge_calls(facts, sysctl, datapath).filter(|_| !is_prepared),
        ipv6(facts, sysctl, datapath),
        unread.and_then(|gap| Finding::of_gap(When::Reboot, gap)),
    ];
    findings.into_iter().flatten().collect()
}

fn forwarding(
    sysctl: &Sysctl,
    datapath: &Datapath,
    by: Forwarder,
    is_prepared: bool,
) -> Option<Finding> {
    let (writes, all) = (&sysctl.writes, sysctl.writes.ip_forward());
    if !all.is_on && by == Forwarder::Host && !is_prepared {
        return not_turned_on(sysctl, all);
    }
    let cut_off = |name: &str, own: Forwarding, status| {
        let effect = format!("so {} will not forward the pods' traffic", shown(name));
        Some(arrives(own.by.filter(|_| !own.is_on)?, status, &effect, REMOVE))
    };
    let bridge = datapath.bridge.as_deref().filter(|_| by == Forwarder::Plugin);
    if all.is_on {
        // Nothing writes the switch for all interfaces again.
        let of_uplink = |name: &str| cut_off(name, writes.forwarding(name), Status::Fail);
        let name = bridge.unwrap_or("a pod's interface");
        let of_pods = || cut_off(name, writes.forwarding_of_new(name), Status::Fail);
        let of_pods = || of_pods().filter(|_| by != Forwarder::Agent);
        return sysctl.uplink.as_deref().and_then(of_uplink).or_else(of_pods);
    }
    if let Some(name) = bridge
        && let Some(write) = writes.by_udev(name).filter(|write| write.number() == Some(0))
    {
        let effect = format!(
            "which udev may apply to {} after the CNI has turned forwarding on",
            shown(name)
        );
        return Some(arrives(write, Status::Warn, &effect, REMOVE));
    }
    let write = all.by?;
    if !write.is_certain() {
        let effect = "which cuts the pods off if it comes after the CNI has turned it on";
        return Some(arrives(write, Status::Warn, effect, REMOVE));
    }
    Some(Finding::note(format!(
        "{} turns forwarding off, and the CNI turns it on; `sysctl --system` would cut the pods off",
        write.origin
    )))
}

fn not_turned_on(sysctl: &Sysctl, all: Forwarding) -> Option<Finding> {
    if let Some(write) = all.by {
        let status = if sysctl.unseen_writer.is_some() { Status::Warn } else { Status::Fail };
        let effect = "and this CNI leaves forwarding to the host, so the pods will reach nothing";
        return Some(arrives(write, status, effect, SAVE));
    }
    let message = "nothing sets net.ipv4.ip_forward at boot, and this CNI leaves that to the host";
    match (sysctl.now.get(IP_FORWARD)?, &sysctl.unseen_writer) {
        (0, _) => Some(Finding::fail(
            "forwarding-off",
            When::Now,
            message,
            format!("{SAVE} Then run `sysctl -p` on that file."),
        )),
        (_, Some(writer)) => Some(Finding::note(format!("{message}; {writer} may set it"))),
        (_, None) => Some(match sysctl.idle.iter().find(|(write, _)| write.key == IP_FORWARD) {
            Some((write, why)) => {
                Finding::warn("not-saved", When::Reboot, format!("{message}: {why}"), SAVE)
                    .at(&write.origin)
            }
            None => Finding::warn("forwarding-unset", When::Reboot, message, SAVE),
        }),
    }
}

/// The module brings the value 1, and the key exists only once the module is loaded.
fn bridge_calls(facts: &Facts, sysctl: &Sysctl, datapath: &Datapath) -> Option<Finding> {
    datapath.bridge.as_ref().filter(|_| !datapath.sets_up_bridge)?;
    let (_, write) =
        sysctl.writes.number(&[BRIDGE_CALLS_IPTABLES]).filter(|(value, _)| *value == 0)?;
    let modules = facts.modules.known();
    let is_there = modules.is_some_and(|modules| {
        let is_built_in =
            modules.kmod.tree.as_ref().is_some_and(|it| it.built_in.contains(BR_NETFILTER));
        is_built_in || modules.is_requested(BR_NETFILTER, |request| request.is_early)
    });
    let effect = "so pods of one bridge will not reach each other through a Service";
    let fix = "Set it to 1.";
    if !is_there {
        return Some(arrives(
            write,
            Status::Warn,
            &format!("{effect} if br_netfilter is loaded by then"),
            fix,
        ));
    }
    let finding = arrives(write, Status::Fail, effect, fix);
    let is_in_force = sysctl.now.get(BRIDGE_CALLS_IPTABLES) == Some(&0)
        && modules.is_some_and(|modules| modules.translates_addresses());
    Some(if is_in_force { Finding { when: When::Now, ..finding } } else { finding })
}

fn ipv6(facts: &Facts, sysctl: &Sysctl, datapath: &Datapath) -> Option<Finding> {
    let node_ip = facts.kubelet.known().and_then(|kubelet| kubelet.flag("node-ip").ok()?);
    let node_ip = node_ip.filter(|flag| flag.value.contains(':')).map(|flag| flag.origin);
    let user = match (&datapath.ipv6, &node_ip) {
        (Some(origin), _) => format!("the pods have IPv6 addresses ({origin})"),
        (None, Some(origin)) => format!("the node has an IPv6 address ({origin})"),
        (None, None) => return None,
    };
    if let Some(origin) = &sysctl.ipv6_off_at {
        let message = format!("the next kernel starts with ipv6.disable=1, and {user}");
        let fix = "Take it off the kernel's command line, in the boot loader's config.";
        // boot.kernel reports the loss of the node's own address.
        return node_ip
            .is_none()
            .then(|| Finding::fail("ipv6-off", When::Reboot, message, fix).at(origin));
    }
    let key = |name: &str| format!("net/ipv6/conf/{name}/disable_ipv6");
    let off =
        |name| sysctl.writes.number(&[&key("all"), &key(name)]).filter(|(value, _)| *value != 0);
    let effect = format!("and {user}");
    if let Some((_, write)) = datapath.ipv6.as_ref().and_then(|_| off("default")) {
        return Some(arrives(write, Status::Fail, &effect, REMOVE));
    }
    // A network manager turns it on again for an interface that it gives such an address.
    let (_, write) = off(sysctl.uplink.as_deref().unwrap_or("default"))?;
    Some(arrives(write, Status::Warn, &effect, REMOVE))
}
