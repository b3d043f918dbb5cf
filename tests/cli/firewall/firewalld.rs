//! firewalld.

use super::{ID, node, start};
use crate::support::Node;

const CONF: &str = "/etc/firewalld/firewalld.conf";
const VENDOR: &str = "/usr/lib/firewalld/zones/public.xml";
const PUBLIC: &str = "/etc/firewalld/zones/public.xml";
const SSH: &str = "/usr/lib/firewalld/services/ssh.xml";

fn enabled() -> Node {
    let node = node();
    node.service("firewalld", "ExecStart=/usr/sbin/firewalld --nofork\n")
        .put(CONF, "DefaultZone=public\nFirewallBackend=nftables\n")
        .put(VENDOR, "<?xml version=\"1.0\"?>\n<zone>\n  <service name=\"ssh\"/>\n</zone>\n")
        .put(SSH, "<service><port protocol=\"tcp\" port=\"22\"/></service>");
    node
}

#[test]
fn the_public_zone_closes_the_kubelets_port() {
    snapshot_findings!();
    let node = enabled();
    node.check().has(&format!("{ID} warn reboot {VENDOR}:2"), "10250");
    node.put(PUBLIC, "<zone><port port='10250-10260' protocol='tcp'/></zone>");
    node.check().has(&format!("{ID} warn reboot {PUBLIC}"), "pods");
    let trusted = "<zone target=\"ACCEPT\"><source address=\"10.244.0.0/16\"/></zone>";
    node.put("/etc/firewalld/zones/trusted.xml", trusted).check().is(ID, "pass");
}

#[test]
fn a_rich_rule_opens_a_port_to_one_network() {
    let node = enabled();
    node.put(
        "/etc/firewalld/zones/pods.xml",
        "<zone target='ACCEPT'><interface name='cni0'/></zone>",
    );
    let rich = "<zone><rule family='ipv4'><source address='192.0.2.0/24'/>\
                <port port='10250' protocol='tcp'/><accept/></rule></zone>";
    node.put(PUBLIC, rich).check().is(ID, "pass");
    node.replace(PUBLIC, "192.0.2.0", "198.51.100.0").check().is(ID, "warn");
}

#[test]
fn one_that_runs_is_no_forecast() {
    start(&enabled(), "firewalld", &[CONF, VENDOR, SSH]).check().is(ID, "pass");
}

#[test]
fn an_unreadable_zone_is_unknown() {
    enabled().unreadable(PUBLIC).check().is(ID, "unknown");
}

#[test]
fn a_zone_past_the_limit_is_unknown() {
    let zone = format!("<zone>{}</zone>", "<service name='ssh'/>".repeat(300));
    enabled().put(PUBLIC, zone).check().has(&format!("{ID} unknown reboot"), "256 services");
}
