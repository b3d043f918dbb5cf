//! Where the host's network config meets the CNI's.

use super::{ID, NETWORK, with_networkd};
use crate::support::Node;

fn with_plugin(plugin: &str) -> Node {
    let node = with_networkd();
    let list = format!(r#"{{"cniVersion": "1.0.0", "name": "pods", "plugins": [{plugin}]}}"#);
    node.put("/etc/cni/net.d/10-pods.conflist", list);
    node
}

#[test]
fn a_wide_match_takes_pods_out_of_their_bridge() {
    snapshot_findings!();
    let (node, wide) =
        (with_plugin(r#"{"type": "bridge"}"#), "/etc/systemd/network/99-all.network");
    node.put(wide, "[Match]\nName=*\n[Network]\nDHCP=yes\n");
    node.check().has(&format!("{ID} fail reboot {wide}:2"), "out of their bridge");
    node.replace(wide, "Name=*", "Name=en*").check().is(ID, "pass");
}

#[test]
fn networkd_deletes_the_rules_of_the_vpc_cni() {
    snapshot_findings!();
    let node = with_plugin(r#"{"type": "aws-cni"}"#);
    node.check().has(&format!("{ID} warn now"), "routing rules");
    let setting = "[Network]\nManageForeignRoutingPolicyRules=no\n";
    node.put("/etc/systemd/networkd.conf.d/cni.conf", setting).check().is(ID, "pass");
}

#[test]
fn the_interface_that_a_plugin_names_must_be_there() {
    snapshot_findings!();
    with_plugin(r#"{"type": "macvlan", "master": "eth0"}"#).check().is(ID, "pass");
    let report = with_plugin(r#"{"type": "macvlan", "master": "eth1"}"#).check();
    report.has(&format!("{ID} warn reboot"), "eth1");
}

#[test]
fn a_route_to_another_nodes_pods_that_no_file_has_is_noted() {
    snapshot_findings!();
    let node = with_plugin(r#"{"type": "bridge"}"#);
    node.append("/proc/net/route", "eth0\t0001F40A\t0C0200C0\t0003\t0\t0\t0\t00FFFFFF\t0\t0\t0\n");
    node.check().has(&format!("{ID} pass now"), "10.244.1.0/24");
    node.append(NETWORK, "[Route]\nDestination=10.244.1.0/24\nGateway=192.0.2.12\n");
    assert_eq!(node.check().get(ID)["findings"], serde_json::json!([]));
}
