use super::node;
use crate::support::Node;

/// A copy that records the kernel's name, as a sosreport does.
fn running() -> Node {
    let node = node();
    node.put("/proc/sys/kernel/hostname", "node1.example.test\n");
    node
}

#[test]
fn localhost_is_no_name() {
    snapshot_findings!();
    let node = node();
    for name in ["localhost", "LOCALHOST.localdomain", "localhost6.localdomain6"] {
        node.put("/etc/hostname", name)
            .check()
            .has("hostname.valid fail now /etc/hostname:1", name)
            .is("hostname.persistent", "skip");
    }
    node.put("/etc/hostname", "localhost-1").check().is("hostname.valid", "pass");
}

#[test]
fn the_distributions_name_is_none() {
    snapshot_findings!();
    let node = node();
    node.append("/etc/os-release", "DEFAULT_HOSTNAME=fedora\n")
        .put("/proc/sys/kernel/hostname", "fedora\n")
        .remove("/etc/hostname");
    node.check().has("hostname.valid fail now", "fedora");
    node.put("/etc/hostname", "fedora\n").check().has("hostname.valid fail now", "fedora");
}

#[test]
fn a_name_that_cannot_be_seen_is_no_pass() {
    snapshot_findings!();
    let node = node();
    node.remove("/etc/hostname").check().is("hostname.valid", "skip");
    node.unreadable("/etc/hostname");
    node.check().is("hostname.valid", "unknown").is("hostname.persistent", "unknown");
}

#[test]
fn a_new_static_name_fails_unless_the_nodes_name_is_pinned() {
    snapshot_findings!();
    let node = running();
    node.put("/etc/hostname", "# moved\nnode2.example.test\n");
    let report = node.check();
    report
        .has("hostname.persistent fail reboot /etc/hostname:2", "to node2.example.test")
        .quiet_but(&["hostname.persistent"]);
    let fix = &report.get("hostname.persistent")["findings"][0]["fix"];
    assert_eq!(fix, "Run `hostnamectl set-hostname node1.example.test`.");

    node.extra_args("--hostname-override=node1.example.test");
    node.check().has("hostname.persistent warn reboot", "node2.example.test");
}

#[test]
fn a_boot_that_brings_the_certified_name_back_only_warns() {
    snapshot_findings!();
    let node = node();
    node.put("/proc/sys/kernel/hostname", "typo\n");
    node.check().has("hostname.persistent warn reboot", "from typo to node1.example.test");
}

#[test]
fn the_file_is_read_as_this_systemd_reads_it() {
    snapshot_findings!();
    let node = running();
    for text in ["\u{feff}NODE1.example.test.\r\n", "# c\n\n node1.example.test\nother\n"] {
        node.put("/etc/hostname", text).check().is("hostname.persistent", "pass");
    }
    node.put("/etc/os-release", "ID=rhel\nID_LIKE=fedora\nVERSION_ID=7.9\n");
    node.check().has("hostname.persistent fail reboot /etc/hostname:1", "to c:");
    node.put("/etc/hostname", "node1.example.test # db\n");
    node.check().has("hostname.persistent fail reboot", "node1.example.testdb");
}

#[test]
fn networkmanager_undoes_a_name_on_the_command_line() {
    snapshot_findings!();
    let node = running();
    node.put("/proc/cmdline", "ro systemd.hostname=rescue quiet\n");
    node.check().has("hostname.persistent fail reboot /proc/cmdline", "to rescue");
    node.service("NetworkManager", "ExecStart=/usr/sbin/NetworkManager\n");
    node.check().is("hostname.persistent", "pass");
    node.put("/etc/NetworkManager/conf.d/name.conf", "[main]\nhostname-mode=none\n");
    node.check().is("hostname.persistent", "fail");
}

#[test]
fn a_name_from_dhcp_is_ordinary() {
    snapshot_findings!();
    let node = running();
    node.remove("/etc/hostname")
        .put("/run/systemd/netif/leases/2", "HOSTNAME=node1.example.test\n");
    node.check().is("hostname.persistent", "pass");
    node.remove("/run/systemd/netif/leases/2")
        .put("/var/lib/dhcp/dhclient.leases", "lease {\n  option host-name \"pool-7\";\n}\n");
    node.check().has("hostname.persistent fail reboot", "to pool-7");
}

#[test]
fn a_static_localhost_gives_way_to_dhcp_only_on_an_old_systemd() {
    snapshot_findings!();
    let node = running();
    node.put("/etc/hostname", "localhost.localdomain\n")
        .put("/var/lib/dhclient/eth0.lease", "option host-name \"node1.example.test\";\n");
    node.check().has("hostname.persistent fail reboot /etc/hostname:1", "to localhost");
    node.put("/etc/os-release", "ID=rhel\nVERSION_ID=8.10\n");
    node.check().is("hostname.persistent", "pass");
}

#[test]
fn the_fix_is_the_name_that_the_node_joined_under() {
    let node = node();
    node.put("/etc/hostname", "node2\n");
    for (kernel, id) in [("typo", "hostname.persistent"), ("localhost", "hostname.valid")] {
        let report = node.put("/proc/sys/kernel/hostname", kernel).check();
        let fix = &report.get(id)["findings"][0]["fix"];
        assert_eq!(fix, "Run `hostnamectl set-hostname node1.example.test`.");
    }
}

#[test]
fn something_else_in_the_files_place_is_unknown() {
    snapshot_findings!();
    let node = running();
    node.remove("/etc/hostname").link("/etc/hostname", "hostname");
    node.check()
        .has("hostname.persistent unknown reboot", "loop")
        .quiet_but(&["hostname.persistent"]);
}

#[test]
fn a_host_that_never_joined_has_no_name_to_go_back_to() {
    snapshot_findings!();
    let node = Node::empty("1.34.3");
    node.put("/etc/hostname", "localhost\n").check().has("hostname.valid fail now", "localhost");
}

#[test]
fn the_cloud_names_a_host_as_it_boots() {
    snapshot_findings!();
    let node = node();
    node.put("/etc/os-release", "ID=rhel\nVERSION_ID=8.10\n")
        .put("/etc/hostname", "localhost\n")
        .service("afterburn-hostname", "ExecStart=/usr/bin/afterburn\n");
    node.check().has("hostname.valid pass now", "from its cloud");
    node.put("/proc/sys/kernel/hostname", "node1.example.test\n");
    node.check().has("hostname.persistent pass now", "afterburn-hostname");
}

#[test]
fn a_new_name_renames_a_node_that_has_no_certificate_yet() {
    snapshot_findings!();
    let node = running();
    node.remove("/etc/kubernetes/kubelet.conf")
        .remove("/var/lib/kubelet/pki/kubelet-client-current.pem")
        .kubeconfig("/etc/boot.conf", "/etc/boot.pem")
        .extra_args("--bootstrap-kubeconfig=/etc/boot.conf")
        .put("/etc/hostname", "node2\n");
    node.check().has("hostname.persistent fail reboot", "name changes with it");
}

#[test]
fn an_empty_name_is_none() {
    snapshot_findings!();
    let report = node().put("/proc/sys/kernel/hostname", "\n").check();
    report.has("hostname.valid fail now", "is empty");
}

#[test]
fn wildcards_are_filled_at_each_boot() {
    let node = node();
    node.put("/etc/hostname", "node?.example.test\n").check().quiet_but(&[]);
    node.put("/proc/sys/kernel/hostname", "node1.example.test\n");
    node.check().is("hostname.persistent", "pass").quiet_but(&[]);
}
