//! The checks on the kubelet's provider, name, address, certificate and drop-ins.

use super::{CONFIG, DEFAULTS, kubeadm};
use crate::support::Node;

const PEM: &str = "/var/lib/kubelet/pki/kubelet-client-current.pem";
const KUBECONFIG: &str = "/etc/kubernetes/kubelet.conf";

#[test]
fn providers_go_by_version() {
    snapshot_findings!();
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
        Node::kubeadm(version).extra_args(args).check().is("kubelet.cloud-provider", status);
    }
}

#[test]
fn an_upgrade_takes_a_provider_away() {
    snapshot_findings!();
    let node = Node::kubeadm("1.25.3");
    let report = node.extra_args("--cloud-provider=aws").check_with(&["--upgrade-to", "1.27"]);
    report.has(&format!("kubelet.cloud-provider fail upgrade {DEFAULTS}:1"), "aws");
}

#[test]
fn the_provider_is_that_of_the_machine() {
    snapshot_findings!();
    let node = Node::kubeadm("1.25.3");
    node.extra_args("--cloud-provider=aws")
        .put("/sys/class/dmi/id/product_name", "OpenStack Nova\n");
    node.check().has("kubelet.cloud-provider fail restart", "openstack");
}

#[test]
fn the_name_is_valid_and_certified() {
    snapshot_findings!();
    let named = |name: &str| kubeadm().extra_args(&format!("--hostname-override={name}")).check();
    named("NODE1.example.test").is("kubelet.node-name", "pass");
    for (name, says) in [("node1", "node1.example.test"), ("a_b", "'_'"), (&"a".repeat(64), "63")] {
        named(name).has(&format!("kubelet.node-name fail restart {DEFAULTS}:1"), says);
    }
}

#[test]
fn a_host_without_a_name_gives_the_node_none() {
    snapshot_findings!();
    kubeadm().put("/etc/hostname", "localhost\n").check().is("kubelet.node-name", "skip");
}

#[test]
fn an_unreadable_certificate_vouches_for_no_name() {
    snapshot_findings!();
    let report = kubeadm().unreadable(PEM).check();
    report.is("kubelet.node-name", "unknown").is("kubelet.certificate", "unknown");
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
    node.put(PEM, "canary").check().has("kubelet.certificate fail restart", "not PEM");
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
fn a_gate_switches_the_provider_off() {
    snapshot_findings!();
    let node = Node::kubeadm("1.25.3");
    node.extra_args("--cloud-provider=aws --feature-gates=DisableCloudProviders=true");
    node.check().has("kubelet.cloud-provider fail restart", "DisableCloudProviders");
}

#[test]
fn a_node_that_never_joined_may_take_any_valid_name() {
    snapshot_findings!();
    for (name, says) in [("-a", "start and end"), (&"a.".repeat(130), "253")] {
        let node = kubeadm();
        node.remove(KUBECONFIG).remove(PEM).kubeconfig("/etc/boot.conf", "/etc/boot.pem");
        node.extra_args(&format!(
            "--bootstrap-kubeconfig=/etc/boot.conf --hostname-override={name}"
        ));
        node.check().has("kubelet.node-name fail restart", says);
    }
}

#[test]
fn a_provider_names_the_node() {
    snapshot_findings!();
    let report = Node::kubeadm("1.25.3").extra_args("--cloud-provider=aws").check();
    report.has("kubelet.node-name pass now", "after its instance");
}

#[test]
fn the_node_ip_is_among_the_addresses_that_a_sosreport_lists() {
    snapshot_findings!();
    let check = |addresses: &str, flags: &str| {
        kubeadm().put("/sos_commands/networking/ip_-o_addr", addresses).extra_args(flags).check()
    };
    check("2: eth0    inet 192.0.2.11/24 scope global\n", "--node-ip=192.0.2.77")
        .has("kubelet.node-ip fail restart", "no interface");
    check("1: lo    inet 127.0.0.1/8 scope host\n", "")
        .has("kubelet.node-ip fail now", "no address");
}
