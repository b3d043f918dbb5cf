//! systemd-networkd.

use super::{ID, KUBECONFIG, NETWORK, as_saved, with_networkd};

#[test]
fn a_file_that_gives_todays_network_passes_however_it_is_saved() {
    let node = with_networkd();
    node.check().is(ID, "pass").quiet_but(&[]);
    node.put(NETWORK, format!("\u{feff}{}", as_saved(&node.text(NETWORK)))).check().is(ID, "pass");
    node.unreadable(NETWORK).check().is(ID, "unknown");
}

#[test]
fn an_edit_cuts_the_node_off() {
    snapshot_findings!();
    for (from, to, at, says) in [
        ("Name=eth0", "Name=ens3", ":2", "not eth0"),
        ("192.0.2.11/24", "192.0.2.11/24 # main", ":4", "ignores this Address="),
        ("192.0.2.11/24", "192.0.3.11/24", ":4", "its network is 192.0.2.0/24"),
        ("192.0.2.11/24", "192.0.2.11/29", ":4", "leaves out 192.0.2.1"),
        ("Gateway=192.0.2.1", "Gateway=192.0.3.1", ":5", "in no subnet"),
        ("Gateway=192.0.2.1", "", "", "default route via 192.0.2.1"),
    ] {
        let report = with_networkd().replace(NETWORK, from, to).check();
        report.has(&format!("{ID} fail reboot {NETWORK}{at}"), says).quiet_but(&[ID]);
    }
}

#[test]
fn the_first_file_that_matches_wins() {
    snapshot_findings!();
    let unmanaged = "[Match]\nName=*\n[Link]\nUnmanaged=yes\n";
    with_networkd().put("/etc/systemd/network/20-all.network", unmanaged).check().is(ID, "pass");
    let first = "/etc/systemd/network/05-all.network";
    let report = with_networkd().put(first, unmanaged).check();
    report.has(&format!("{ID} fail reboot {first}:4"), "Unmanaged=yes");
}

#[test]
fn its_service_must_start() {
    snapshot_findings!();
    let mask = "/etc/systemd/system/systemd-networkd.service";
    let report = with_networkd().link(mask, "/dev/null").check();
    report.has(&format!("{ID} fail reboot {mask}"), "masked");
}

#[test]
fn another_address_fails_only_as_the_node_ip() {
    snapshot_findings!();
    let node = with_networkd();
    node.replace(NETWORK, "192.0.2.11", "192.0.2.12");
    node.check().has(&format!("{ID} warn reboot {NETWORK}:4"), "another address");
    node.extra_args("--node-ip=192.0.2.11");
    node.check().has(&format!("{ID} fail reboot {NETWORK}:4"), "the node IP, 192.0.2.11");
}

#[test]
fn a_script_may_bring_the_route() {
    let node = with_networkd();
    node.replace(NETWORK, "Gateway=192.0.2.1", "");
    node.service("route", "ExecStart=/sbin/ip route add default via 192.0.2.1\n");
    node.check().is(ID, "pass");
}

#[test]
fn a_link_file_renames_the_interface() {
    snapshot_findings!();
    let (node, link) = (with_networkd(), "/etc/systemd/network/10-lan.link");
    node.put("/usr/lib/systemd/network/99-default.link", "[Match]\nOriginalName=*\n");
    node.put(link, "[Match]\nMACAddress=52:54:00:12:34:56\n[Link]\nName=lan0\n");
    node.check().has(&format!("{ID} fail reboot {link}:4"), "renames eth0 to lan0");
    node.replace(NETWORK, "eth0", "lan0").check().is(ID, "pass");
}

#[test]
fn an_interface_that_hetzners_unit_sets_up_is_not_judged() {
    let node = with_networkd();
    node.remove(NETWORK).check().is(ID, "fail");
    node.put("/usr/lib/systemd/system/hc-net-ifup@.service", "[Service]\n").check().is(ID, "pass");
}

#[test]
fn a_default_route_on_a_dummy_is_no_loss() {
    let node = with_networkd();
    node.replace(KUBECONFIG, "198.51.100.1", "127.0.0.1")
        .replace("/proc/net/route", "eth0", "dummy0")
        .replace(NETWORK, "eth0", "dummy0")
        .put("/etc/systemd/network/dummy0.netdev", "[NetDev]\nName=dummy0\nKind=dummy\n");
    node.check().is(ID, "pass");
}
