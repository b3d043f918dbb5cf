//! ifupdown.

use super::{ID, INTERFACES, with_ifupdown};

const STANZA: &str =
    "iface eth0 inet static\n  address 192.0.2.11\n  netmask 255.255.255.0\n  gateway 192.0.2.1\n";

#[test]
fn a_stanza_counts_in_a_sourced_file_too() {
    with_ifupdown(STANZA).check().is(ID, "pass");
    let (node, part) = (with_ifupdown("source interfaces.d/*\n"), "/etc/network/interfaces.d/eth0");
    node.put(part, STANZA).check().is(ID, "pass");
    node.unreadable(part).check().is(ID, "unknown");
}

#[test]
fn an_edit_cuts_the_node_off() {
    snapshot_findings!();
    for (from, to, line, says) in [
        ("auto eth0", "", 2, "auto"),
        ("inet static", "inet statc", 2, "refuses its whole config"),
        ("eth0", "ens3", 2, "does not have"),
        ("  gateway 192.0.2.1", "", 2, "default route"),
    ] {
        let report = with_ifupdown(STANZA).replace(INTERFACES, from, to).check();
        report.has(&format!("{ID} fail reboot {INTERFACES}:{line}"), says);
    }
}

#[test]
fn several_commands_on_a_line_and_an_address_on_the_loopback_are_no_loss() {
    let commands = "post-up ip route add 192.0.2.1 dev eth0 && ip route add default via 192.0.2.1";
    with_ifupdown(&STANZA.replace("gateway 192.0.2.1", commands)).check().is(ID, "pass");
    let loopback = "auto lo:1\niface lo:1 inet static\n address 10.9.9.9/32\n";
    let node = with_ifupdown(&format!("{STANZA}{loopback}"));
    let addresses = "1: lo inet 10.9.9.9/32\n2: eth0 inet 192.0.2.11/24\n";
    node.put("/sos_commands/networking/ip_-o_addr", addresses).extra_args("--node-ip=10.9.9.9");
    node.check().is(ID, "pass");
}
