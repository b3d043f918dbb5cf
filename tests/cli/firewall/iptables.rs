//! Saved rules of iptables, and the node's own units that call it.

use super::{ID, node, plugins};
use crate::support::Node;

const RULES: &str = "/etc/iptables/rules.v4";
const KUBE_PROXY: &str = ":KUBE-FORWARD - [0:0]\n-A FORWARD -j KUBE-FORWARD\n\
    -A KUBE-FORWARD -m comment --comment \"canary rules\" -m mark --mark 0x4000/0x4000 -j ACCEPT\n";

fn saved(rules: &str) -> Node {
    let node = node();
    let unit = "RemainAfterExit=yes\nExecStart=/usr/sbin/netfilter-persistent start\n";
    node.service("netfilter-persistent", unit).put(RULES, format!("*filter\n{rules}COMMIT\n"));
    node
}

fn own_unit<'a>(node: &'a Node, lines: &str) -> &'a Node {
    let unit = "/etc/systemd/system/harden.service";
    node.put(unit, format!("[Service]\nType=oneshot\nRemainAfterExit=yes\n{lines}"))
        .link("/etc/systemd/system/multi-user.target.wants/harden.service", unit)
}

#[test]
fn kube_proxy_alone_does_not_undo_a_forward_policy() {
    snapshot_findings!();
    let node = saved(&format!(":FORWARD DROP [0:0]\n{KUBE_PROXY}"));
    node.check().has("net.firewall fail reboot /etc/iptables/rules.v4:2", "pods");
    plugins(&node, r#"{"type": "calico"}"#).check().is(ID, "pass");
}

#[test]
fn an_add_on_may_come_after_a_last_reject() {
    snapshot_findings!();
    let node = saved("-A FORWARD -j REJECT --reject-with icmp-host-prohibited\n");
    plugins(&node, r#"{"type": "flannel"}"#).check().has("net.firewall warn reboot", "add-on");
}

#[test]
fn harmless_rules_and_files_that_do_not_load() {
    for rules in [
        ":INPUT ACCEPT [0:0]\n-A INPUT -p tcp ! --syn -m state --state NEW -j DROP\n",
        "-A INPUT -p tcp -m multiport --dports 23,6000:6063 -j DROP\n",
        "-A INPUT -s 127.0.0.0/8 ! -i lo -j DROP\n",
        ":FORWARD DROP [0:0]\n-A FORWARD -s 10.244.0.0/255.255.0.0 -j ACCEPT\n",
        ":FORWARD DROP [0:0]\n-A FORWARD -j NOWHERE\n",
        ":FORWARD DROP [0:0]\n-A INPUT --dport 22 -j ACCEPT\n",
        ":FORWARD DROP [0:0]\n-A INPUT -j ACCEPT\r\n",
    ] {
        saved(rules).check().is(ID, "pass");
    }
}

#[test]
fn a_unit_of_the_admins_restores_or_sets_rules() {
    snapshot_findings!();
    let node = node();
    node.put(RULES, "*filter\n:OUTPUT DROP [0:0]\nCOMMIT\n");
    node.check().is(ID, "pass");
    for start in ["/sbin/iptables-restore RULES", "/bin/sh -c 'iptables-restore < RULES'"] {
        own_unit(&node, &format!("ExecStart={}\n", start.replace("RULES", RULES)));
        node.check().has("net.firewall fail reboot /etc/iptables/rules.v4:2", "harden.service");
    }
    let drop = "ExecStart=/sbin/iptables -w -P FORWARD DROP\n";
    own_unit(&node, drop).check().has("net.firewall fail reboot", "pods");
    own_unit(&node, &format!("{drop}ExecStart=/sbin/iptables -I FORWARD -i cni0 -j ACCEPT\n"));
    node.check().is(ID, "pass");
}

#[test]
fn a_script_with_branches_is_not_certain() {
    snapshot_findings!();
    let (node, script) = (node(), "/usr/local/sbin/harden");
    node.put(script, "#!/bin/sh\nif [ -e /etc/lockdown ]; then\n  iptables -P OUTPUT DROP\nfi\n")
        .chmod(script, 0o755);
    own_unit(&node, &format!("ExecStart={script}\n")).check().is(ID, "warn");
}

#[test]
fn a_script_that_cannot_be_read_is_unknown() {
    let (node, script) = (node(), "/usr/local/bin/rules");
    node.service("rules", &format!("ExecStart={script}\n"))
        .put(script, format!("#!/bin/sh\n{}", "#".repeat(5 << 20)))
        .chmod(script, 0o755);
    node.check().has("boot.units unknown reboot", script);
    node.check_with(&["--only", ID]).is(ID, "unknown");
}
