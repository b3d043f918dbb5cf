//! netplan.

use super::{ID, as_saved, node};
use crate::support::Node;

const FILE: &str = "/etc/netplan/50-lan.yaml";
const TEXT: &str = "\
network:
  version: 2
  ethernets:
    eth0:
      addresses: [192.0.2.11/24]
      routes: [{to: default, via: 192.0.2.1}]
";

/// The generator of netplan 1.1 goes on after a mistake.
fn with_netplan(is_tolerant: bool) -> Node {
    let (node, generator) = (node(), "/usr/lib/systemd/system-generators/netplan");
    node.put(generator, if is_tolerant { "NETPLAN_PARSER_IGNORE_ERRORS" } else { "program" })
        .chmod(generator, 0o755)
        .put(
            "/run/systemd/netif/links/2",
            "NETWORK_FILE=/run/systemd/network/10-netplan-eth0.network\n",
        )
        .put(FILE, TEXT);
    node
}

#[test]
fn a_file_that_gives_todays_network_passes_however_it_is_saved() {
    let node = with_netplan(true);
    node.put("/etc/netplan/50-lan.yaml.bak", "network: [broken").check().is(ID, "pass");
    node.put(FILE, format!("\u{feff}{}", as_saved(TEXT))).check().is(ID, "pass");
    node.unreadable(FILE).check().is(ID, "unknown");
}

#[test]
fn a_mistake_costs_what_follows_it() {
    snapshot_findings!();
    let node = with_netplan(true);
    node.append(FILE, "      mtuu: 1500\n")
        .check()
        .has(&format!("{ID} warn reboot {FILE}:7"), "mtuu");
    node.replace(FILE, "addresses", "adresses");
    node.check().has(&format!("{ID} fail reboot {FILE}:5"), "gets no address");
}

#[test]
fn an_old_generator_stops_at_a_mistake_in_any_file() {
    snapshot_findings!();
    let other = "/etc/netplan/60-spare.yaml";
    with_netplan(true).put(other, "network: [broken").check().is(ID, "warn");
    let report = with_netplan(false).put(other, "network: [broken").check();
    report.has(&format!("{ID} fail reboot {other}"), "writes no config");
}

#[test]
fn only_a_name_that_ends_in_yaml_is_read() {
    snapshot_findings!();
    let renamed = "/etc/netplan/50-lan.yml";
    let report = with_netplan(true).remove(FILE).put(renamed, TEXT).check();
    report.has(&format!("{ID} fail reboot {renamed}"), ".yaml");
}

#[test]
fn a_bridge_takes_the_address_of_its_port() {
    snapshot_findings!();
    let bridge = "  bridges:\n    br0:\n      interfaces: [eth0]\n";
    let node = with_netplan(true);
    node.append(FILE, bridge).check().has(&format!("{ID} fail reboot {FILE}:9"), "port of br0");
    node.put(FILE, TEXT.replace("    eth0:\n", &format!("    eth0: {{}}\n{bridge}")));
    node.check().is(ID, "pass");
}
