//! ufw.

use super::{BRIDGE, ID, node, plugins, start, written_ago};
use crate::support::Node;

const DEFAULTS: &str = "/etc/default/ufw";
const CONF: &str = "/etc/ufw/ufw.conf";
const BEFORE: &str = "/etc/ufw/before.rules";
const USER: &str = "/etc/ufw/user.rules";
const FILES: [&str; 5] = [DEFAULTS, CONF, BEFORE, "/etc/ufw/after.rules", USER];

fn enabled() -> Node {
    let node = node();
    node.service("ufw", "ExecStart=/lib/ufw/ufw-init start\n")
        .put(CONF, "ENABLED=yes\n")
        .put(
            DEFAULTS,
            "DEFAULT_INPUT_POLICY=\"DROP\"\nDEFAULT_OUTPUT_POLICY=\"ACCEPT\"\n\
             DEFAULT_FORWARD_POLICY=\"DROP\"\n",
        )
        .put(
            BEFORE,
            "*filter\n:ufw-before-input - [0:0]\n-A ufw-before-input -i lo -j ACCEPT\n\
             -A ufw-before-input -m conntrack --ctstate RELATED,ESTABLISHED -j ACCEPT\n\
             -A ufw-before-output -o lo -j ACCEPT\n\
             -A ufw-before-output -m conntrack --ctstate RELATED,ESTABLISHED -j ACCEPT\n\
             -A ufw-before-forward -p icmp --icmp-type echo-request -j ACCEPT\n\
             -A ufw-before-input -m limit --limit 3/min -j ufw-logging-deny\nCOMMIT\n",
        )
        .put(FILES[3], "*filter\nCOMMIT\n");
    allow(&node, "");
    node
}

fn allow<'a>(node: &'a Node, rules: &str) -> &'a Node {
    node.put(USER, format!("*filter\n:ufw-user-input - [0:0]\n{rules}COMMIT\n"))
}

const KUBELET: &str = "-A ufw-user-input -p tcp --dport 10250 -j ACCEPT\n";

#[test]
fn its_defaults_cut_the_pods_off() {
    snapshot_findings!();
    let node = enabled();
    node.check().has("net.firewall fail reboot /etc/default/ufw:3", "ufw").quiet_but(&[ID]);
    node.replace(DEFAULTS, "FORWARD_POLICY=\"DROP", "FORWARD_POLICY=\"ACCEPT");
    node.check().has("net.firewall warn reboot /etc/default/ufw:1", "10250");
    allow(&node, KUBELET).check().is(ID, "pass");
}

#[test]
fn it_stays_off() {
    for conf in ["ENABLED=no\n", "#ENABLED=yes\n", "ENABLED=true\n", "ENABLED=yes\r\n"] {
        enabled().put(CONF, conf).check().is(ID, "pass");
    }
    enabled().link("/etc/systemd/system/ufw.service", "/dev/null").check().is(ID, "pass");
}

#[test]
fn a_route_or_an_add_on_lets_the_pods_through() {
    let node = enabled();
    allow(&node, &format!("{KUBELET}-A ufw-user-forward -i cni0 -j ACCEPT\n"));
    node.check().is(ID, "pass");
    allow(&node, KUBELET).check().is(ID, "fail");
    plugins(&node, &format!(r#"{BRIDGE}, {{"type": "firewall"}}"#)).check().is(ID, "pass");
    plugins(&node, r#"{"type": "flannel"}"#).check().is(ID, "pass");
}

#[test]
fn a_closed_way_out_or_a_broken_file_cuts_the_api_server_off() {
    snapshot_findings!();
    let node = enabled();
    plugins(&node, r#"{"type": "flannel"}"#);
    allow(&node, KUBELET).replace(DEFAULTS, "\"ACCEPT", "\"DROP");
    node.check().has("net.firewall fail reboot /etc/default/ufw:2", "6443");
    node.replace(DEFAULTS, "OUTPUT_POLICY=\"DROP", "OUTPUT_POLICY=\"ACCEPT");
    node.replace(BEFORE, "COMMIT\n", "");
    node.check().has("net.firewall fail reboot /etc/default/ufw:1", "replies");
}

#[test]
fn rules_in_force_are_no_forecast() {
    snapshot_findings!();
    let node = enabled();
    start(&node, "ufw", &FILES).check().is(ID, "pass");
    // Switched on in its file, after the unit had started.
    written_ago(&node, CONF, 60).check().has("net.firewall fail reboot", CONF);
    // `ufw enable`
    written_ago(node.put("/run/ufw.lock", ""), "/run/ufw.lock", 61);
    written_ago(&node, USER, 55).check().is(ID, "pass");
    // `iptables -F`
    node.put("/proc/modules", "x_tables 1 9 - Live\nnft_limit 1 0 - Live\n");
    node.check().has("net.firewall fail reboot", "off now");
}

#[test]
fn unreadable_rules_are_unknown() {
    snapshot_findings!();
    enabled().unreadable(USER).check().is(ID, "unknown");
}
