use super::{ADDRESS, API_SERVER, master, openshift, rancher};
use crate::support::Node;

const ETCD: &str = "/etc/kubernetes/manifests/etcd.yaml:7";
const NETWORKD: &str = "/run/systemd/netif/leases/2";

fn with_address<'a>(node: &'a Node, address: &str) -> &'a Node {
    node.put("/proc/net/fib_trie", format!("Main:\n  |-- {address}\n     /32 host LOCAL\n"))
}

#[test]
fn the_host_has_the_address() {
    snapshot_findings!();
    let node = master().0;
    with_address(&node, "192.0.2.11").check().is(ADDRESS, "pass");
    let report = with_address(&node, "192.0.2.12").check();
    report.has(&format!("{ADDRESS} fail now {ETCD}"), "192.0.2.11");
    assert_eq!(report.get(ADDRESS)["findings"].as_array().unwrap().len(), 1);
    node.remove("/etc/kubernetes/manifests/etcd.yaml");
    node.check().has(&format!("{ADDRESS} warn now {API_SERVER}:8"), "advertises");
    node.put("/sos_commands/networking/ip_-o_addr", "2: eth0 inet 192.0.2.12/24\n");
    node.extra_args("--node-ip=192.0.2.11")
        .check()
        .is("kubelet.node-ip", "fail")
        .is(ADDRESS, "skip");
}

#[test]
fn a_lease_warns_until_the_address_is_fixed() {
    snapshot_findings!();
    let reply = [&[2, 1][..], &[0; 14], &[192, 0, 2, 11]].concat();
    for (path, lease) in [
        (NETWORKD, &b"ADDRESS=192.0.2.11\nLIFETIME=3600\n"[..]),
        ("/var/lib/NetworkManager/internal-1-eth0.lease", b"ADDRESS=192.0.2.11\n"),
        ("/var/lib/dhcp/dhclient.eth0.leases", b"lease {\n  fixed-address 192.0.2.11;\n}\n"),
        ("/var/lib/dhcpcd/eth0.lease", &reply),
    ] {
        let node = master().0;
        let dhcp =
            "network: {ethernets: {eth0: {dhcp4: on, nameservers: {addresses: [192.0.2.11]}}}}";
        node.put(path, lease).put("/etc/netplan/a.yaml", dhcp);
        node.check().has(&format!("{ADDRESS} warn reboot {ETCD}"), path);
    }
    for (path, text) in [
        ("/etc/netplan/a.yaml", "network: {ethernets: {eth0: {addresses: ['192.0.2.11/24']}}}\n"),
        (
            "/etc/systemd/network/a.network",
            "[Match]\r\nName=eth0\r\n[Network]\r\nAddress=192.0.2.11/24\r\n",
        ),
        ("/etc/network/interfaces", "auto eth0\niface eth0 inet static\n  address 192.0.2.11\n"),
        ("/etc/sysconfig/network-scripts/ifcfg-eth0", "IPADDR=\"192.0.2.11\"\n"),
        (NETWORKD, "ADDRESS=192.0.2.11\nLIFETIME=4294967295\n"),
    ] {
        master()
            .0
            .put(NETWORKD, "ADDRESS=192.0.2.11\n")
            .put(path, text)
            .check()
            .is(ADDRESS, "pass");
    }
}

#[test]
fn a_clouds_lease_is_stable_and_a_hypervisors_is_not() {
    for (path, text, status) in [
        ("/sys/class/dmi/id/sys_vendor", "Amazon EC2\n", "pass"),
        ("/sys/class/dmi/id/product_name", "OpenStack Nova\n", "pass"),
        ("/run/cloud-init/instance-data.json", r#"{"v1": {"cloud_name": "hetzner"}}"#, "pass"),
        ("/var/lib/cloud/instance/datasource", "DataSourceAzure: DataSourceAzure\n", "pass"),
        ("/var/lib/cloud/instance/datasource", "DataSourceNoCloud: DataSourceNoCloud\n", "warn"),
        ("/sys/class/dmi/id/sys_vendor", "VMware, Inc.\n", "warn"),
    ] {
        master()
            .0
            .put(NETWORKD, "ADDRESS=192.0.2.11\n")
            .put(path, text)
            .check()
            .is(ADDRESS, status);
    }
}

#[test]
fn the_network_config_has_moved_on() {
    snapshot_findings!();
    let node = master().0;
    let moved = "# [192.0.2.11/24]\nnetwork: {ethernets: {eth0: {addresses: [192.0.2.12/24]}}}\n";
    node.put("/etc/netplan/a.yaml", moved);
    node.check().has(&format!("{ADDRESS} warn reboot {ETCD}"), "192.0.2.12");
}

#[test]
fn etcd_outside_a_static_pod() {
    snapshot_findings!();
    for (node, path, text) in [
        (
            rancher("k3s"),
            "/data/server/db/etcd/config",
            "listen-peer-urls: https://192.0.2.11:2380\n",
        ),
        (
            openshift("1.11.0"),
            "/etc/etcd/etcd.conf",
            "ETCD_LISTEN_PEER_URLS=https://192.0.2.11:2380\n",
        ),
    ] {
        with_address(&node, "192.0.2.12").check().is(ADDRESS, "skip");
        node.put(path, text).check().has(&format!("{ADDRESS} fail now {path}:1"), "192.0.2.11");
    }
}
