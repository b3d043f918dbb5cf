//! nftables.service.

use super::{ID, node, plugins, start, written_ago};
use crate::support::Node;

const CONF: &str = "/etc/nftables.conf";

fn with(rules: &str) -> Node {
    let node = node();
    let unit = "Type=oneshot\nRemainAfterExit=yes\nExecStart=/usr/sbin/nft -f /etc/nftables.conf\n";
    node.service("nftables", unit).put(CONF, rules);
    node
}

fn chain(hook: &str, policy: &str, rules: &str) -> String {
    format!(
        "flush ruleset\ntable inet filter {{\n  chain {hook} {{\n    \
         type filter hook {hook} priority filter; policy {policy};\n    {rules}\n  }}\n}}\n"
    )
}

#[test]
fn a_forward_policy_of_drop_cuts_the_pods_off() {
    snapshot_findings!();
    let node = with(&chain("forward", "drop", "ct state established,related accept"));
    node.check().has("net.firewall fail reboot /etc/nftables.conf:4", "pods").quiet_but(&[ID]);
    // Its accepts are in another table.
    plugins(&node, r#"{"type": "flannel"}"#).check().is(ID, "fail");
    plugins(&node, r#"{"type": "cilium-cni"}"#).check().is(ID, "warn");
    node.remove("/etc/systemd/system/multi-user.target.wants/nftables.service");
    node.check().is(ID, "pass");
}

#[test]
fn each_kind_of_rule_is_tried_on_the_traffic() {
    const KNOWN: &str = "ct state vmap { established : accept, invalid: drop }; iif lo accept";
    for (hook, policy, rules, status) in [
        ("input", "accept", "", "pass"),
        (
            "input",
            "accept",
            "tcp dport { 23, 111 } counter drop; ip saddr 203.0.113.0/24 drop",
            "pass",
        ),
        (
            "input",
            "accept",
            "tcp flags & (fin|syn) == (fin|syn) drop; ct state invalid drop",
            "pass",
        ),
        ("input", "drop", &format!("{KNOWN}; tcp dport {{ ssh, 10000 - 11000 }} accept"), "pass"),
        ("input", "drop", &format!("{KNOWN}; ip saddr 192.0.2.0/24 accept"), "pass"),
        ("input", "drop", &format!("{KNOWN}; tcp dport 22 accept"), "warn"),
        ("input", "drop", "iif lo accept; tcp dport { 22, 10250 } accept", "fail"),
        ("input", "drop", "icmp type echo-request limit rate 5/second accept", "fail"),
        ("output", "accept", "tcp dport 6443 log prefix \"accept\" reject with tcp reset", "fail"),
        ("output", "accept", "meta skuid 1000 drop; ip6 daddr ::/0 drop", "pass"),
        ("output", "drop", "ct state established accept; tcp dport { 80, 443 } accept", "fail"),
        ("output", "drop", "meta skuid root accept", "warn"),
        ("forward", "drop", "ip saddr 10.244.0.0/16 accept; ip daddr 10.244.0.0/16 accept", "pass"),
        ("forward", "drop", "iifname \"cni*\" accept; oifname \"cni*\" accept", "pass"),
        ("forward", "drop", "iifname cni0 accept", "fail"),
        ("forward", "drop", "ip saddr 172.17.0.0/16 accept; iifname docker0 accept", "fail"),
        ("forward", "drop", "ip saddr . tcp dport { 10.244.0.2 . 80 } accept", "warn"),
        ("forward", "accept", "counter packets 0 bytes 0 drop", "fail"),
    ] {
        let report = with(&chain(hook, policy, rules)).check_with(&["--only", ID]);
        assert_eq!(report.get(ID)["status"], status, "{rules}: {:#}", report.get(ID));
    }
}

#[test]
fn includes_variables_sets_and_commands() {
    snapshot_findings!();
    let node = with("define pods = { 10.244.0.0/16 }\ninclude \"/etc/nftables.d/*.nft\"\n");
    node.put("/etc/nftables.d/10-base.nft", chain("forward", "drop", ""));
    node.check().has("net.firewall fail reboot /etc/nftables.d/10-base.nft:4", "pods");
    node.put(
        "/etc/nftables.d/20-pods.nft",
        "add set inet filter pods { type ipv4_addr; flags interval; }\n\
         add chain inet filter k8s\nadd rule inet filter forward jump k8s\n\
         add rule inet filter k8s ip saddr @pods accept\n\
         insert rule inet filter k8s ip daddr $pods accept\n\
         add element inet filter pods { 10.244.0.0/16 }\n",
    );
    node.check().is(ID, "pass");
}

#[test]
fn a_file_that_nft_refuses_loads_nothing() {
    snapshot_findings!();
    let drops = |rules| chain("forward", "drop", rules);
    for text in [
        drops("tcp dport 22 acept"),
        drops("jump nowhere"),
        drops("ip saddr $ADMINS accept"),
        drops("ip saddr @admins accept"),
        drops("iif eth9 accept"),
        drops("{"),
        drops("").replace('\n', "\r\n"),
        drops("").replace("filter; policy", "filter policy"),
        drops("") + "include \"/etc/missing.nft\"\n",
        drops("") + "include \"/etc/nftables.conf\"\n",
    ] {
        with(&text).put("/sys/class/net/lo/mtu", "65536\n").check().is(ID, "pass");
    }
}

#[test]
fn an_edit_after_the_start_is_not_in_force() {
    snapshot_findings!();
    let node = with(&chain("forward", "drop", ""));
    start(&node, "nftables", &[CONF]).check().is(ID, "pass");
    written_ago(&node, CONF, 60).check().has("net.firewall fail reboot", "has changed");
}

#[test]
fn an_unreadable_file_is_unknown() {
    snapshot_findings!();
    with("").unreadable(CONF).check().is(ID, "unknown");
}
