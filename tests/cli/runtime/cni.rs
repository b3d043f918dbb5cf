//! The CNI config and its plugins.

use super::*;

const FAILS: &str = "net.cni fail restart";

#[test]
fn the_first_file_by_name_counts_whatever_is_in_it() {
    snapshot_findings!();
    let first = "/etc/cni/net.d/05-old.conf";
    only(node().put(first, ""), &format!("{FAILS} {first}"), "is empty");
    only(node().put(first, "{\"name\": \"a\", \"ty"), FAILS, "cut off");
    only(node().put(first, r#"{"name": "a", "type": "calico"}"#), FAILS, "`calico` is not in");
    node()
        .put("/etc/cni/net.d/99-old.conf", "")
        .put(&format!("{first}.bak"), "")
        .check()
        .quiet_but(&[]);
    let node = node();
    only(node.put(&format!("{NETWORK}.off"), "{}").remove(NETWORK), FAILS, "holds no .conf");
}

#[test]
fn judges_the_settings_of_the_projects_own_plugins() {
    snapshot_findings!();
    for (from, to, says) in [
        ("1.0.0", "1.0", "no CNI version"),
        ("\"pods\"", "\"pod network\"", "not valid"),
        ("\"isGateway\": true", "\"isGateway\": \"true\"", "true or false"),
        ("\"ipMasq\": true", "\"mtu\": 40", "`mtu`"),
        ("0.0/24", "0.1/24", "host bits"),
        ("10.244.0.0/24", "usePodCidr", "no CIDR"),
        ("0.0.0.0/0", "10.244.0.0/16", "default route"),
        ("\"ipMasq\"", "\"isDefaultGateway\"", "added twice"),
        ("\"portmap\"", "\"bridge\"", "second time"),
    ] {
        only(node().replace(NETWORK, from, to), FAILS, says);
    }
    only(node().replace(NETWORK, "\"isGateway\": true,", ""), "net.cni fail reboot", "isGateway");
}

#[test]
fn each_plugin_must_be_a_program_where_the_runtime_looks() {
    snapshot_findings!();
    only(node().remove("/opt/cni/bin/loopback"), FAILS, "`loopback`");
    only(node().chmod("/opt/cni/bin/host-local", 0o644), FAILS, "not executable");
    let elsewhere = format!("[{CRI}.cni]\nbin_dir = \"/usr/lib/cni\"\n");
    only(node().append(CONFIG, &elsewhere), &format!("{FAILS} {CONFIG}:7"), "no CNI plugin in");
}

#[test]
fn a_copy_may_leave_out_the_config_and_the_plugins() {
    node().remove(NETWORK).check().is("net.cni", "skip").quiet_but(&[]);
    let node = node();
    std::fs::remove_dir_all(node.path("/opt/cni")).unwrap();
    node.check().is("net.cni", "pass");
}
