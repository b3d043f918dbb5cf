//! Where the host's network config meets the CNI's.

use super::{ID, with_networkd};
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
