//! The checks on the kubelet's provider, name, address, certificate, swap and resolver.

use super::{CONFIG, DEFAULTS, kubeadm};
use crate::support::Node;

const PEM: &str = "/var/lib/kubelet/pki/kubelet-client-current.pem";
const KUBECONFIG: &str = "/etc/kubernetes/kubelet.conf";

fn make_unreadable(node: &Node, path: &str) {
    std::fs::File::create(node.path(path)).unwrap().set_len(1 << 30).unwrap();
}

#[test]
fn providers_go_by_version_and_machine() {
    snapshot_findings!();
    const ID: &str = "kubelet.cloud-provider";
    for (version, args, status) in [
        ("1.34.3", "--cloud-provider=external", "pass"),
        ("1.34.3", "--cloud-provider=", "pass"),
        ("1.34.3", "--cloud-provider=External", "fail"),
        ("1.25.3", "--cloud-provider=aws", "pass"),
        ("1.27.0", "--cloud-provider=aws", "fail"),
        ("1.29.4", "--cloud-provider=gce", "fail"),
        ("1.29.4", "--cloud-provider=gce --feature-gates=DisableCloudProviders=false", "pass"),
        ("1.17.5", "--cloud-provider=openstack", "fail"),
        ("1.17.5", "--cloud-config=/etc/cloud.conf", "warn"),
    ] {
        Node::kubeadm(version).extra_args(args).check().is(ID, status);
    }
    let node = Node::kubeadm("1.25.3");
    let report = node.extra_args("--cloud-provider=aws").check_with(&["--upgrade-to", "1.27"]);
    report.has(&format!("{ID} fail upgrade {DEFAULTS}:1"), "aws");
    node.put("/sys/class/dmi/id/product_name", "OpenStack Nova\n");
    node.check().has(&format!("{ID} fail restart"), "openstack");
}

#[test]
fn the_name_is_valid_and_certified() {
    snapshot_findings!();
    let node = kubeadm();
    node.extra_args("--hostname-override=NODE1.example.test")
        .check()
        .is("kubelet.node-name", "pass");
    for (name, says) in [("node1", "node1.example.test"), ("a_b", "'_'"), (&"a".repeat(64), "63")] {
        let report = node.extra_args(&format!("--hostname-override={name}")).check();
        report.has(&format!("kubelet.node-name fail restart {DEFAULTS}:1"), says);
    }
    node.extra_args("").put("/etc/hostname", "localhost\n").check().is("kubelet.node-name", "skip");
    make_unreadable(node.put("/etc/hostname", "node1.example.test\n"), PEM);
    node.check().is("kubelet.node-name", "unknown").is("kubelet.certificate", "unknown");
}

#[test]
fn the_form_of_the_node_ip_is_judged_on_a_copy() {
    snapshot_findings!();
    for (value, status) in [
        ("192.0.2.11,2001:db8::1", "skip"),
        ("::", "pass"),
        ("127.0.0.1", "fail"),
        ("192.0.2.11,192.0.2.12", "fail"),
        ("192.0.2.11/24", "warn"),
    ] {
        kubeadm().extra_args(&format!("--node-ip={value}")).check().is("kubelet.node-ip", status);
    }
}

#[test]
fn the_certificate_in_use_is_the_one_judged() {
    snapshot_findings!();
    let node = kubeadm();
    let mut params = rcgen::CertificateParams::default();
    params.not_after = rcgen::date_time_ymd(2020, 1, 1);
    let expired = params.self_signed(&rcgen::KeyPair::generate().unwrap()).unwrap().pem();
    node.put("/etc/kubernetes/old.crt", expired.replace('\n', "\r\n"))
        .kubeconfig(KUBECONFIG, "old.crt");
    node.check().has("kubelet.certificate fail now /etc/kubernetes/old.crt", "2020-01-01");
    node.append(CONFIG, "rotateCertificates: true\n").check().is("kubelet.certificate", "pass");
    node.put(PEM, "canary").check().has("kubelet.certificate fail restart", "no PEM");
}

#[test]
fn a_node_that_is_about_to_join_needs_no_kubeconfig() {
    snapshot_findings!();
    let node = kubeadm();
    node.remove(KUBECONFIG)
        .kubeconfig("/etc/boot.conf", PEM)
        .extra_args("--bootstrap-kubeconfig=/etc/boot.conf");
    node.check().is("kubelet.certificate", "skip").quiet_but(&[]);
}

#[test]
fn swap_that_the_boot_brings_back() {
    snapshot_findings!();
    let node = kubeadm();
    node.put("/etc/fstab", "#/a none swap sw\n/b none swap noauto\n/swap /swap ext4 defaults\n");
    node.check().is("kubelet.swap", "pass");
    node.append("/etc/fstab", "UUID=a-1 none swap sw 0 0\r\n");
    node.check().has("kubelet.swap fail reboot /etc/fstab:4", "UUID=a-1");
    node.link("/etc/systemd/system/dev-disk-by\\x2duuid-a\\x2d1.swap", "/dev/null");
    node.check().is("kubelet.swap", "pass");
    node.put("/usr/lib/systemd/zram-generator.conf", "[zram0]\n");
    node.check().has("kubelet.swap fail reboot", "/dev/zram0");
    node.put("/etc/systemd/zram-generator.conf", "")
        .put("/proc/swaps", "Filename Type\n/dev/sda2 partition\n");
    node.check().has("kubelet.swap fail restart", "/dev/sda2");
    make_unreadable(node.remove("/proc/swaps"), "/etc/fstab");
    node.check().is("kubelet.swap", "unknown");
    node.append(CONFIG, "failSwapOn: false\n").check().is("kubelet.swap", "pass");
}

#[test]
fn the_resolver_file_is_read_as_the_kubelet_reads_it() {
    snapshot_findings!();
    const PODS: &str = "/etc/pods.conf";
    let five = "search a.test b.test c.test d.test e.test\n";
    for (version, text, expected) in [
        ("1.34.3", "# nameserver 127.0.0.1\r\n nameserver 192.0.2.1\r\n", None),
        ("1.34.3", "nameserver ::1\n", Some((1, "::1"))),
        ("1.34.3", &"nameserver 192.0.2.1\n".repeat(4), Some((4, "only 3"))),
        ("1.34.3", five, None),
        ("1.25.3", five, Some((1, "d.test"))),
    ] {
        let node = Node::kubeadm(version);
        node.append(CONFIG, &format!("clusterDomain: cluster.local\nresolvConf: {PODS}\n"));
        let report = node.put(PODS, text).check();
        match expected {
            Some((line, says)) => {
                report.has(&format!("dns.resolv-conf warn restart {PODS}:{line}"), says)
            }
            None => report.is("dns.resolv-conf", "pass"),
        };
    }
    let node = kubeadm();
    node.link("/etc/resolv.conf", "../run/systemd/resolve/stub-resolv.conf");
    node.check().has("dns.resolv-conf warn restart", "127.0.0.53");
    node.extra_args(&format!("--resolv-conf={PODS}"));
    node.check().has(&format!("dns.resolv-conf fail restart {DEFAULTS}:1"), PODS);
    make_unreadable(&node, PODS);
    node.check().is("dns.resolv-conf", "unknown");
    node.extra_args("--resolv-conf=").check().is("dns.resolv-conf", "pass");
}

#[test]
fn config_drop_ins_apply_in_order() {
    snapshot_findings!();
    let node = kubeadm();
    let swap = |on| node.text(CONFIG) + &format!("failSwapOn: {on}\n");
    node.extra_args("--config-dir=/etc/k.d").check().has("kubelet.args fail restart", "/etc/k.d");
    node.put("/etc/k.d/10.conf", swap(true))
        .put("/etc/k.d/20/a.conf", swap(false))
        .put("/etc/k.d/30.yaml", swap(true));
    node.put("/etc/fstab", "/swap none swap sw\n").check().is("kubelet.swap", "pass");
    node.remove("/etc/k.d/20/a.conf").check().is("kubelet.swap", "fail");
}

#[test]
fn zram_is_made_only_on_a_machine_within_its_memory_limit() {
    snapshot_findings!();
    let node = kubeadm();
    node.put("/usr/lib/systemd/zram-generator.conf", "[zram0]\nhost-memory-limit=800\n");
    node.check().is("kubelet.swap", "pass");
    node.put("/proc/meminfo", "MemTotal: 4000000 kB\n").check().is("kubelet.swap", "pass");
    node.put("/etc/systemd/zram-generator.conf.d/a.conf", "[zram0]\nhost-memory-limit=none\n");
    node.check().has("kubelet.swap fail reboot", "/dev/zram0");
    node.link("/etc/systemd/system-generators/zram-generator", "/dev/null");
    node.check().is("kubelet.swap", "pass");
}

#[test]
fn a_pair_of_node_ips_needs_a_provider_that_takes_it() {
    snapshot_findings!();
    for (version, status) in [("1.25.3", "fail"), ("1.29.4", "skip")] {
        let node = Node::kubeadm(version);
        node.extra_args("--cloud-provider=external --node-ip=192.0.2.11,2001:db8::1");
        node.check().is("kubelet.node-ip", status);
    }
}

#[test]
fn every_built_in_provider_opens_its_config_file() {
    snapshot_findings!();
    let node = Node::kubeadm("1.25.3");
    node.extra_args("--cloud-provider=vsphere --cloud-config=/etc/vsphere.conf");
    node.check().has(&format!("kubelet.args fail restart {DEFAULTS}:1"), "/etc/vsphere.conf");
    node.put("/etc/vsphere.conf", "[Global]\npassword = canary\n")
        .check()
        .is("kubelet.args", "pass");
}

#[test]
fn the_resolver_file_is_found_where_the_kubelet_looks() {
    snapshot_findings!();
    let node = kubeadm();
    node.append(CONFIG, "resolvConf: pods.conf\n")
        .put("/var/lib/kubelet/pods.conf", "nameserver 192.0.2.1\n");
    node.check().is("dns.resolv-conf", "pass");
    node.replace(CONFIG, "pods.conf", "/run/systemd/resolve/resolv.conf");
    node.check().is("dns.resolv-conf", "skip");
    node.link("/etc/systemd/system/systemd-resolved.service", "/dev/null");
    node.check().has("dns.resolv-conf fail reboot", "systemd-resolved");
}
