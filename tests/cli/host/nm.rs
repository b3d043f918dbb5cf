use super::node;
use crate::support::Node;

const PROFILE: &str = "/etc/NetworkManager/system-connections/eth0.nmconnection";
const IFCFG: &str = "/etc/sysconfig/network-scripts/ifcfg-eth0";
const TEXT: &str = "\
[connection]
uuid=6f1d3c52-7a0e-4b8e-9d54-0c1f2a3b4c5d
type=ethernet
interface-name=eth0
[ipv4]
method=manual
address1=192.0.2.11/24,192.0.2.1
dns=192.0.2.1;
dns-search=site.test;
[802-1x]
password=canary
";

fn managed() -> Node {
    let node = node();
    node.service("NetworkManager", "ExecStart=/usr/sbin/NetworkManager\n")
        .put("/etc/resolv.conf", "search site.test example.test\nnameserver 192.0.2.1\n");
    put(&node, PROFILE, TEXT);
    node
}

fn put(node: &Node, path: &str, text: &str) {
    node.put(path, text).chmod(path, 0o600);
}

#[test]
fn skips_where_it_is_not_installed() {
    snapshot_findings!();
    node().check().is("nm.running", "skip").is("nm.dns-search", "skip");
}

#[test]
fn a_profile_as_people_save_it_agrees() {
    let node = managed();
    let routed = TEXT.replace("site.test;", "SITE.test.;~corp.test");
    for text in [TEXT, &TEXT.replace('\n', "\r\n"), &TEXT.replace('=', " = "), &routed] {
        put(&node, PROFILE, text);
        node.check().is("nm.dns-search", "pass").quiet_but(&[]);
    }
}

#[test]
fn a_profile_that_others_can_read_is_refused() {
    snapshot_findings!();
    let report = managed().chmod(PROFILE, 0o640).check();
    report.has(&format!("nm.running fail reboot {PROFILE}"), "mode");
}

#[test]
fn says_why_a_profile_is_refused() {
    snapshot_findings!();
    for (text, line, cause) in [
        (format!("\u{feff}{TEXT}"), 1, "byte order mark"),
        (format!("{TEXT}canary\n"), 12, "key=value"),
        (TEXT.replace("method=manual\n", ""), 5, "no method"),
        (TEXT.replace("2.11/", "2.311/"), 6, "no valid address"),
    ] {
        let node = managed();
        put(&node, PROFILE, &text);
        node.check()
            .has(&format!("nm.running fail reboot {PROFILE}:{line}"), cause)
            .quiet_but(&["nm.running"]);
    }
}

#[test]
fn an_unreadable_profile_is_unknown() {
    snapshot_findings!();
    let report = managed().unreadable(PROFILE).check();
    report.is("nm.running", "unknown").is("nm.dns-search", "unknown");
}

#[test]
fn a_broken_config_keeps_it_from_starting() {
    snapshot_findings!();
    let (node, config) = (managed(), "/etc/NetworkManager/conf.d/dns.conf");
    node.put(config, "dns=none\n");
    node.check().has(&format!("nm.running fail reboot {config}:1"), "before the first [group]");
}

fn with_a_typed_domain() -> Node {
    let node = managed();
    node.replace("/etc/resolv.conf", "site.test", "site.test corp.test");
    node
}

#[test]
fn a_typed_domain_is_lost_at_the_next_boot() {
    snapshot_findings!();
    let node = with_a_typed_domain();
    node.check().has("nm.dns-search warn reboot /etc/resolv.conf:1", "drops corp.test");
    node.configure("dns.expected_search = ['corp.test']\n").check().is("nm.dns-search", "fail");
}

#[test]
fn a_typed_domain_lasts_where_the_file_is_not_rewritten() {
    snapshot_findings!();
    let check = |own: Option<&str>| {
        let node = with_a_typed_domain();
        node.configure("dns.expected_search = ['corp.test']\n")
            .put("/usr/lib/NetworkManager/conf.d/dns.conf", "[main]\ndns=none\n");
        if let Some(text) = own {
            node.put("/etc/NetworkManager/conf.d/dns.conf", text);
        }
        node.check()
    };
    check(None).is("nm.dns-search", "skip");
    check(Some("")).is("nm.dns-search", "fail");
    check(Some("[main]\nrc-manager=unmanaged\n")).is("nm.dns-search", "skip");
}

#[test]
fn commas_and_spaces_do_not_separate_domains_before_1_56() {
    snapshot_findings!();
    let node = managed();
    node.put("/etc/resolv.conf", "search site.test corp.test\nnameserver 192.0.2.1\n");
    for list in ["site.test,corp.test", "site.test; corp.test"] {
        put(&node, PROFILE, &TEXT.replace("site.test;", list));
        node.check().has(&format!("nm.dns-search warn reboot {PROFILE}:9"), "corp.test");
    }
    node.put("/usr/lib64/NetworkManager/1.56.0-1.fc44/plugin.so", "");
    node.check().is("nm.dns-search", "pass");
}

#[test]
fn a_backup_counts_unless_its_name_is_passed_over() {
    snapshot_findings!();
    let node = managed();
    let other = TEXT.replace("uuid=6", "autoconnect-priority=1\nuuid=7").replace("site", "old");
    put(&node, &format!("{PROFILE}.backup"), &other);
    node.check().is("nm.dns-search", "pass");
    put(&node, &format!("{PROFILE}.bak"), &other);
    node.check().has("nm.dns-search warn reboot", "drops site.test");
}

#[test]
fn reads_ifcfg_and_leaves_room_for_dhcp() {
    snapshot_findings!();
    let node = managed();
    node.remove(PROFILE).put(IFCFG, "DEVICE=eth0\nBOOTPROTO=dhcp\nIEEE_8021X_PASSWORD=canary\n");
    node.put(&format!("{IFCFG}.bak"), "DEVICE=eth0\nAUTOCONNECT_PRIORITY=9\nDOMAIN=old.test\n");
    node.check().is("nm.dns-search", "pass");
    node.append(IFCFG, "DOMAIN=\"site.test corp.test\"\n");
    node.check().has(&format!("nm.dns-search warn now {IFCFG}:4"), "adds corp.test");
    node.replace(IFCFG, "DOMAIN=\"site.test corp.test\"", "PEERDNS=no");
    node.check().has("nm.dns-search warn reboot", "drops site.test");
}

#[test]
fn openshift_needs_it() {
    snapshot_findings!();
    let node = managed();
    node.remove("/etc/systemd/system/multi-user.target.wants/NetworkManager.service");
    node.check().is("nm.running", "skip");
    node.put("/etc/os-release", "ID=rhcos\nOPENSHIFT_VERSION=4.16\n");
    node.check().has("nm.running fail reboot", "disabled");
}

#[test]
fn a_stub_that_the_next_boot_brings_reaches_the_pods() {
    snapshot_findings!();
    let (node, config) = (managed(), "/etc/NetworkManager/conf.d/dns.conf");
    node.put(config, "[main]\ndns=dnsmasq\n");
    node.check()
        .has(&format!("dns.resolv-conf warn reboot {config}:2"), "loopback")
        .quiet_but(&["dns.resolv-conf"]);
    node.append(config, "rc-manager=unmanaged\n").check().quiet_but(&[]);
}

#[test]
fn a_fix_brings_back_the_resolver_of_openshift_3() {
    let node = managed();
    node.put("/etc/NetworkManager/dispatcher.d/99-origin-dns.sh", "").replace(
        "/etc/resolv.conf",
        "site.test",
        "cluster.local",
    );
    let report = node.check();
    let fix = report.get("nm.dns-search")["findings"][0]["fix"].as_str().unwrap();
    assert!(fix.contains("systemctl restart NetworkManager"), "{fix}");
}

#[test]
fn a_profile_for_one_user_does_not_come_up_at_boot() {
    snapshot_findings!();
    let node = managed();
    node.put("/etc/os-release", "ID=rhcos\nOPENSHIFT_VERSION=4.16\n");
    put(&node, PROFILE, &TEXT.replace("type=", "permissions=\ntype="));
    node.check().is("nm.running", "skip");
    put(&node, PROFILE, &TEXT.replace("type=", "permissions=user:root:;\ntype="));
    node.check().has(&format!("nm.running fail reboot {PROFILE}:3"), "autoconnect");
    node.remove(PROFILE).put(IFCFG, "DEVICE=eth0\nBOOTPROTO=dhcp\nUSERS=root\n");
    node.check().has(&format!("nm.running fail reboot {IFCFG}:3"), "autoconnect");
}

#[test]
fn an_expected_domain_is_added_to_the_profile() {
    snapshot_findings!();
    let report = managed().configure("dns.expected_search = ['corp.test']\n").check();
    report.has("dns.search fail now", "lacks corp.test");
}

#[test]
fn openshift_needs_an_interface_that_it_controls() {
    snapshot_findings!();
    let node = managed();
    node.put("/etc/os-release", "ID=rhcos\nOPENSHIFT_VERSION=4.16\n")
        .remove(PROFILE)
        .put(IFCFG, "DEVICE=eth0\nBOOTPROTO=dhcp\nNM_CONTROLLED=no\n");
    node.check().has(&format!("nm.running fail reboot {IFCFG}:3"), "NM_CONTROLLED");
}

#[test]
fn from_1_54_1_any_global_dns_section_drops_the_search_domains() {
    for (version, status) in [("1.54.0", "pass"), ("1.54.1", "warn")] {
        let node = managed();
        node.put(&format!("/usr/lib64/NetworkManager/{version}-1.el9/a"), "")
            .put("/etc/NetworkManager/conf.d/dns.conf", "[global-dns]\n");
        node.check().is("nm.dns-search", status);
    }
}

#[test]
fn an_ifcfg_file_counts_only_with_its_plugin() {
    let node = managed();
    node.remove(PROFILE).put(IFCFG, "DEVICE=eth0\nBOOTPROTO=dhcp\n");
    let refusal = |plugin: &str| {
        let facts =
            node.put(&format!("/usr/lib64/NetworkManager/1.52.0/{plugin}.so"), "").run(&["facts"]);
        serde_json::from_str::<serde_json::Value>(&facts.stdout).unwrap()["nm"]["profiles"][0]["refused"].clone()
    };
    assert!(!refusal("libnm-device-plugin-wifi").is_null());
    assert!(refusal("libnm-settings-plugin-ifcfg-rh").is_null());
}
