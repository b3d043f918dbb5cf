//! The addresses, routes and resolver that the next boot gives.

mod ifupdown;
mod netplan;
mod networkd;
mod pods;
mod resolver;

use crate::support::Node;

const ID: &str = "net.config";
const KUBECONFIG: &str = "/etc/kubernetes/kubelet.conf";
const NETWORK: &str = "/etc/systemd/network/10-eth0.network";
const INTERFACES: &str = "/etc/network/interfaces";
const ROUTES: &str = "Iface\tDestination\tGateway\tFlags\tRefCnt\tUse\tMetric\tMask\tMTU\tWindow\tIRTT\n\
                      eth0\t00000000\t010200C0\t0003\t0\t0\t0\t00000000\t0\t0\t0\n\
                      eth0\t000200C0\t00000000\t0001\t0\t0\t0\t00FFFFFF\t0\t0\t0\n";

/// A running node at 192.0.2.11 on eth0, whose API server lies behind its gateway.
fn node() -> Node {
    let node = Node::kubeadm("1.34.3");
    node.replace(KUBECONFIG, "api.example.test", "198.51.100.1")
        .put("/proc/net/route", ROUTES)
        .put("/proc/net/fib_trie", "Main:\n  |-- 192.0.2.11\n     /32 host LOCAL\n")
        .put("/run/systemd/system/.keep", "");
    for (name, value) in [
        ("device/vendor", "0x1af4"),
        ("address", "52:54:00:12:34:56"),
        ("ifindex", "2"),
        ("type", "1"),
        ("mtu", "1500"),
    ] {
        node.put(&format!("/sys/class/net/eth0/{name}"), value);
    }
    node
}

fn with_networkd() -> Node {
    let node = node();
    node.service("systemd-networkd", "ExecStart=/usr/lib/systemd/systemd-networkd\n").put(
        NETWORK,
        "[Match]\nName=eth0\n[Network]\nAddress=192.0.2.11/24\nGateway=192.0.2.1\n\
         DNS=192.0.2.1\nDomains=example.test\n",
    );
    node
}

fn with_ifupdown(stanza: &str) -> Node {
    let node = node();
    node.service("networking", "ExecStart=/sbin/ifup -a\n")
        .put("/run/network/ifstate", "lo=lo\neth0=eth0\n")
        .put(INTERFACES, format!("auto eth0\n{stanza}"));
    node
}

/// The text as an editor on Windows saves it, with a comment and a blank line before it.
fn as_saved(text: &str) -> String {
    format!("# edited\n\n{text}").replace('\n', "\r\n")
}
