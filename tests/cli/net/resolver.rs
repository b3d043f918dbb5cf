//! The resolver's lists under systemd-resolved, resolvconf and dhclient.

use super::{ID, INTERFACES, KUBECONFIG, NETWORK, as_saved, with_ifupdown, with_networkd};
use crate::support::Node;

const RESOLV_CONF: &str = "/etc/resolv.conf";
const CONF: &str = "/etc/systemd/resolved.conf";
const OUTPUT: &str = "/run/systemd/resolve/resolv.conf";
const LISTS: &str = "nameserver 192.0.2.1\nsearch example.test\n";
const STUB: &str = "nameserver 127.0.0.53\nsearch example.test\n";

fn with_resolved() -> Node {
    let (node, stub) = (with_networkd(), "/run/systemd/resolve/stub-resolv.conf");
    node.service("systemd-resolved", "ExecStart=/usr/lib/systemd/systemd-resolved\n")
        .put(OUTPUT, LISTS)
        .put(stub, STUB)
        .link(RESOLV_CONF, stub)
        .extra_args(&format!("--resolv-conf={OUTPUT} --cluster-dns=10.96.0.10"));
    node
}

#[test]
fn resolved_takes_its_lists_from_links_leases_and_its_own_file() {
    let node = with_resolved();
    node.check().quiet_but(&[]);
    node.replace(NETWORK, "DNS=192.0.2.1\nDomains=example.test\n", "");
    let own = "[Resolve]\nDNS=192.0.2.1#ns.example.test\nDomains=Example.Test. ~.\n";
    node.put(CONF, as_saved(own)).check().quiet_but(&[]);
    node.remove(CONF).append(NETWORK, "DHCP=ipv4\n[DHCPv4]\nUseDomains=yes\n");
    node.check().quiet_but(&[]);
    let lease = "/run/systemd/netif/leases/2";
    node.put(lease, "ADDRESS=192.0.2.11\nDNS=192.0.2.1\nDOMAINNAME=example.test\n");
    node.check().quiet_but(&[]);
    node.append(NETWORK, "UseDNS=no\n").check().is("dns.nameservers", "warn");
    node.unreadable(CONF).check().is(ID, "unknown");
}

#[test]
fn a_leases_domain_is_searched_by_default_only_on_ubuntu() {
    let node = with_resolved();
    node.replace(NETWORK, "Domains=example.test", "DHCP=ipv4")
        .put("/run/systemd/netif/leases/2", "ADDRESS=192.0.2.11\nDOMAINNAME=example.test\n");
    node.check().is("dns.search", "pass");
    node.put("/etc/os-release", "ID=debian\n").check().is("dns.search", "warn");
    node.put("/etc/systemd/networkd.conf", "[Network]\nUseDomains=yes\n");
    node.check().is("dns.search", "pass");
}

#[test]
fn the_loss_of_every_nameserver_fails_where_the_api_server_has_a_name() {
    snapshot_findings!();
    let node = with_resolved();
    node.replace(NETWORK, "DNS=192.0.2.1", "DNS=192.0.2.2");
    node.check()
        .has(&format!("dns.nameservers warn reboot {NETWORK}:6"), "drops nameserver 192.0.2.1");
    node.replace(NETWORK, "DNS=192.0.2.2", "");
    node.check().has(&format!("dns.nameservers warn reboot {NETWORK}"), "registry");
    node.replace(KUBECONFIG, "198.51.100.1", "api.example.test");
    node.check().has(&format!("dns.nameservers fail reboot {NETWORK}"), "api.example.test");
    node.append("/etc/hosts", "198.51.100.1 api.example.test\n")
        .check()
        .is("dns.nameservers", "warn");
}

#[test]
fn what_a_script_a_vpn_or_the_fallback_gives_is_not_missed() {
    let without = || {
        let node = with_resolved();
        node.replace(NETWORK, "DNS=192.0.2.1", "");
        node
    };
    let script = "ExecStart=/usr/bin/resolvectl dns eth0 192.0.2.1\n";
    without().service("dns", script).check().quiet_but(&[]);
    without().put("/run/systemd/resolve/netif/7", "SERVERS=192.0.2.1\n").check().quiet_but(&[]);
    let built_in = "nameserver 1.1.1.1\nnameserver 8.8.8.8\nnameserver 1.0.0.1\n";
    without().put(OUTPUT, built_in).check().quiet_but(&[]);
    // Told to it by hand, for an interface that the boot sets up anew.
    let report = without().put("/run/systemd/resolve/netif/2", "SERVERS=192.0.2.1\n").check();
    report.is("dns.nameservers", "warn");
}

#[test]
fn a_lost_domain_fails_where_it_is_expected() {
    snapshot_findings!();
    let node = with_resolved();
    node.replace(NETWORK, "Domains=example.test", "Domains=~example.test");
    node.check().has(&format!("dns.search warn reboot {NETWORK}"), "drops example.test");
    node.configure("dns.expected_search = ['example.test']").check().is("dns.search", "fail");
}

#[test]
fn a_file_of_the_admins_needs_the_stub_that_it_names() {
    snapshot_findings!();
    let node = with_resolved();
    node.put(CONF, "[Resolve]\nDNSStubListener=no\n").check().quiet_but(&[]);
    node.put(RESOLV_CONF, STUB);
    node.check().has(&format!("dns.nameservers warn reboot {CONF}:2"), "turns off the stub");
    node.remove(CONF).link("/etc/systemd/system/systemd-resolved.service", "/dev/null");
    node.check().has(&format!("dns.nameservers warn reboot {RESOLV_CONF}:1"), "does not start");
}

#[test]
fn resolved_and_dnsmasq_forward_to_each_other() {
    snapshot_findings!();
    let node = with_resolved();
    node.replace(NETWORK, "DNS=192.0.2.1", "DNS=127.0.0.1")
        .service("dnsmasq", "ExecStart=/bin/d\n");
    node.check()
        .has(&format!("dns.nameservers warn reboot {NETWORK}:6"), "forwards back")
        .has(&format!("{ID} warn reboot {NETWORK}:6"), "the pod itself");
    node.put("/etc/dnsmasq.d/up", "server=192.0.2.1\n");
    node.check().has("dns.nameservers warn reboot", "lists 127.0.0.1");
}

#[test]
fn the_clusters_own_nameserver_cannot_be_the_only_one() {
    snapshot_findings!();
    let node = with_resolved();
    node.put(CONF, "[Resolve]\nDNS=10.96.0.10\n").check().is(ID, "pass");
    node.replace(NETWORK, "DNS=192.0.2.1", "").put(OUTPUT, "nameserver 10.96.0.10\n");
    node.check().has(&format!("{ID} warn reboot {CONF}:2"), "10.96.0.10").quiet_but(&[ID]);
    node.replace(KUBECONFIG, "198.51.100.1", "api.example.test").check().is(ID, "fail");
}

#[test]
fn dhclient_writes_over_an_edit_unless_its_config_has_it() {
    snapshot_findings!();
    let (node, conf) = (with_ifupdown("iface eth0 inet dhcp\n"), "/etc/dhcp/dhclient.conf");
    let lease = |server| {
        format!(
            "lease {{\n interface \"eth0\";\n fixed-address 192.0.2.11;\n \
             option domain-name-servers {server};\n option domain-name \"example.test\";\n}}\n"
        )
    };
    node.put("/var/lib/dhcp/dhclient.eth0.leases", lease("192.0.2.9") + &lease("192.0.2.1"));
    node.check().quiet_but(&[]);
    node.put(RESOLV_CONF, "nameserver 100.100.100.100\n").check().quiet_but(&[]);
    node.put(RESOLV_CONF, LISTS).append(RESOLV_CONF, "nameserver 192.0.2.2\n");
    node.check().has("dns.nameservers warn reboot", "dhclient drops nameserver 192.0.2.2");
    node.put(conf, as_saved("append domain-name-servers 192.0.2.2;\n")).check().quiet_but(&[]);
    node.replace(conf, "append", "supersede");
    node.check()
        .has(&format!("dns.nameservers warn reboot {conf}:3"), "drops nameserver 192.0.2.1");
    node.put("/etc/dhcp/dhclient-enter-hooks.d/keep", "make_resolv_conf() { :; }\n");
    node.check().quiet_but(&[]);
}

#[test]
fn resolvconf_joins_its_own_files_and_the_stanzas() {
    let node = with_ifupdown(
        "iface eth0 inet static\n address 192.0.2.11/24\n gateway 192.0.2.1\n \
         dns-nameservers 192.0.2.1\n dns-search example.test\n",
    );
    let (output, hook) = ("/run/resolvconf/resolv.conf", "/etc/network/if-up.d/000resolvconf");
    node.put(hook, "#!/bin/sh\n/sbin/resolvconf -a \"$IFACE\"\n").chmod(hook, 0o755);
    node.service("resolvconf", "ExecStart=/sbin/resolvconf --enable-updates\n");
    node.put(output, LISTS).link(RESOLV_CONF, output).check().quiet_but(&[]);
    node.replace(INTERFACES, "dns-nameservers 192.0.2.1", "").check().is("dns.nameservers", "warn");
    for path in ["/etc/resolvconf/resolv.conf.d/head", "/run/resolvconf/interface/lo.inet"] {
        node.put(path, "nameserver 192.0.2.1\n").check().quiet_but(&[]);
        node.remove(path);
    }
}
