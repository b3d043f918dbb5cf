use super::{INSTANCE_DATA, NODE_CONFIG, openshift};
use crate::support::Node;

const CONF: &str = "/etc/kubernetes/cloud.conf";
const CONFIG: &str = "\
[Global]
auth-url = https://keystone.example.test/v3
username = kube
password = canary
tenant-name = cluster
domain-name = Default
";

fn in_tree(version: &'static str) -> Node {
    let node = Node::kubeadm(version);
    node.extra_args(&format!("--cloud-provider=openstack --cloud-config={CONF}"));
    node.put(CONF, CONFIG).chmod(CONF, 0o600);
    node
}

/// As openshift-ansible leaves it, with a config that anyone can read.
fn on_openshift(instance: &str) -> Node {
    const PATH: &str = "/etc/origin/cloudprovider/openstack.conf";
    let node = openshift("1.7.6", "node1.example.test");
    node.append(NODE_CONFIG, &format!("  cloud-provider: [openstack]\n  cloud-config: [{PATH}]\n"));
    let data = serde_json::json!({"v1": {"cloud_name": "openstack"},
        "ds": {"meta_data": {"name": instance, "admin_pass": "canary"}}});
    node.put(PATH, CONFIG).put(INSTANCE_DATA, data.to_string());
    node
}

#[test]
fn takes_what_the_provider_takes() {
    for (from, to) in [
        ("\n", " ; note\r\n"),
        ("[Global]\nauth-url", "\n[GLOBAL]\nAuth-URL"),
        ("canary", "\"canary#;\\\\\"# note"),
        ("Default\n", "Default\n[LoadBalancer]\nuse-octavia\nmonitor-delay = 1m30s"),
        (CONFIG, "[Global]\nsecret-name = cloud\nsecret-namespace = kube-system"),
    ] {
        let report = in_tree("1.17.5").replace(CONF, from, to).check();
        report.is("openstack.config", "pass").quiet_but(&[]);
    }
    let node = in_tree("1.17.5");
    node.replace(CONF, "username = kube\n", "")
        .append("/etc/default/kubelet", "OS_USERNAME=kube\n");
    node.check().is("openstack.config", "pass");
}

#[test]
fn names_the_line_that_is_wrong() {
    snapshot_findings!();
    for (from, to, line, says) in [
        ("[Global]", "\u{feff}[Global]", ":1", "BOM"),
        ("https://", "u:canary@", ":2", "URL"),
        ("username", "user", ":3", "no key user"),
        ("canary", "canary;canary", ":4", "cut short"),
        ("canary", "#canary", "", "needs password"),
        ("canary", "\ncanary==", ":5", "no key of this name"),
        ("domain-name = Default", "", ":3", "domain-id or domain-name"),
        ("Default", "Default\ndomain-id = d", ":6", "together"),
        ("Default", "Default\nca-file = /none", ":7", "does not exist"),
        ("Default", "Default\n[Networking]", ":7", "section [networking]"),
        ("Default", "Default\n[Metadata]\nsearch-order = configdrive", ":8", "configDrive"),
        ("Default", "Default\n[Metadata]\nrequest-timeout = 5", ":8", "unit"),
        ("Default", "Default\n[LoadBalancer]\ncreate-monitor = yes", ":8", "monitor-delay"),
    ] {
        let report = in_tree("1.17.5").replace(CONF, from, to).check();
        report.has(&format!("openstack.config fail restart {CONF}{line}"), says);
        report.quiet_but(&["openstack.config"]);
    }
}

fn external(config: &str) -> Node {
    let node = in_tree("1.25.3");
    node.extra_args("--cloud-provider=external").put(CONF, config);
    node
}

#[test]
fn only_the_external_provider_knows_some_keys() {
    snapshot_findings!();
    let key = "tls-insecure = true\n";
    in_tree("1.25.3").append(CONF, key).check().has("openstack.config warn restart", "tls");
    external(CONFIG).append(CONF, key).check().is("openstack.config", "pass");
}

#[test]
fn an_application_credential_needs_its_id() {
    snapshot_findings!();
    let node = external("[Global]\nauth-url=https://k/v3\napplication-credential-secret=canary\n");
    node.check().has("openstack.config fail reboot", "application-credential-id");
    node.append(CONF, "application-credential-id = 1\n").check().is("openstack.config", "pass");
}

#[test]
fn another_clouds_file_is_not_judged() {
    snapshot_findings!();
    let node = external("[Global]\nserver = vcenter\n[VirtualCenter \"vcenter\"]\n");
    node.check().is("openstack.config", "skip").quiet_but(&[]);
}

#[test]
fn the_instance_names_the_node() {
    snapshot_findings!();
    on_openshift("node1.example.test").check().is("openstack.instance", "pass").quiet_but(&[]);
    for (instance, says) in [("OCP_node 1", "holds 'O'"), ("node1", "in place of node1.example")] {
        let report = on_openshift(instance).check();
        report.has("openstack.instance fail now", says).quiet_but(&["openstack.instance"]);
    }
}

#[test]
fn a_mounted_config_drive_serves_without_cloud_init() {
    snapshot_findings!();
    let node = on_openshift("node1.example.test");
    node.remove(INSTANCE_DATA).check().is("openstack.instance", "skip");
    node.put("/proc/self/mounts", "/dev/sr0 /media/config\\040drive iso9660 ro 0 0\n");
    node.put("/media/config drive/openstack/latest/meta_data.json", r#"{"name": "other"}"#);
    node.check().has("openstack.instance fail now", "other");
}

#[test]
fn single_quotes_become_a_part_of_the_password() {
    snapshot_findings!();
    let report = in_tree("1.17.5").replace(CONF, "canary", "'canary'").check();
    report.has(&format!("openstack.config warn restart {CONF}:4"), "single quotes");
}

#[test]
fn the_provider_overrules_a_configured_name() {
    snapshot_findings!();
    let node = on_openshift("node1.example.test");
    node.replace(NODE_CONFIG, "nodeName: node1", "nodeName: other");
    node.check()
        .has(&format!("openstack.instance fail restart {NODE_CONFIG}:3"), "in place of other");
}

#[test]
fn the_cloud_controller_finds_the_instance_by_name_or_by_id() {
    snapshot_findings!();
    let node = external(CONFIG);
    node.put(
        INSTANCE_DATA,
        r#"{"v1": {"cloud_name": "openstack"}, "ds": {"meta_data": {"name": "vm"}}}"#,
    );
    node.check().has("openstack.instance warn now", "cannot find");
    node.extra_args("--cloud-provider=external --provider-id=openstack:///1");
    node.check().is("openstack.instance", "skip");
}

#[test]
fn the_external_provider_has_keys_of_its_own() {
    let check = |lines| {
        in_tree("1.34.3").extra_args("--cloud-provider=external").append(CONF, lines).check()
    };
    check("[LoadBalancer]\nmax-shared-lb = two")
        .has("openstack.config fail reboot", "max-shared-lb");
    check("[Metadata]\nsearch-order =").is("openstack.config", "pass");
}
