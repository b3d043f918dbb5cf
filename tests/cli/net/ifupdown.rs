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
