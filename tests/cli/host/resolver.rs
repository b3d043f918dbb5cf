use super::node;
use crate::support::Node;

const FILE: &str = "/etc/resolv.conf";

#[test]
fn a_copy_cannot_show_what_dns_answers() {
    snapshot_findings!();
    let report = node().check();
    for id in ["dns.fqdn", "dns.address", "dns.reverse", "dns.nameservers"] {
        report.is(id, "skip");
    }
}

fn expecting_a_domain() -> Node {
    let node = node();
    node.configure("dns.expected_search = ['Corp.test.']\n");
    node
}

#[test]
fn a_domain_line_replaces_the_search_line() {
    snapshot_findings!();
    let node = expecting_a_domain();
    node.put(FILE, "search corp.test\nnameserver 192.0.2.1\ndomain example.test\n");
    node.check().has("dns.search fail now /etc/resolv.conf:3", "corp.test");
}

#[test]
fn an_old_glibc_reads_six_domains() {
    snapshot_findings!();
    let node = expecting_a_domain();
    node.put(FILE, "search a b c d e f CORP.test.\nnameserver 192.0.2.1\n");
    node.check().is("dns.search", "pass");
    node.put("/etc/os-release", "ID=centos\nID_LIKE='rhel fedora'\nVERSION_ID=7\n");
    node.put("/etc/redhat-release", "CentOS Linux release 7.4.1708 (Core)\n");
    node.check().has("dns.search fail now", "first 6");
    node.replace("/etc/redhat-release", "7.4", "7.5").check().is("dns.search", "pass");
}

#[test]
fn an_unreadable_file_is_unknown() {
    snapshot_findings!();
    let report = expecting_a_domain().unreadable(FILE).check();
    report.is("dns.search", "unknown").is("dns.nameservers", "unknown");
}

#[test]
fn with_no_search_line_the_hostnames_domain_serves() {
    let node = node();
    node.configure("dns.expected_search = ['example.test']\n").put(FILE, "nameserver 192.0.2.1\n");
    node.check().is("dns.search", "pass");
}

#[test]
fn a_short_name_that_must_resolve_needs_a_domain() {
    snapshot_findings!();
    let node = node();
    node.extra_args("--hostname-override=node1").put(FILE, "search .\nnameserver 192.0.2.1\n");
    node.check().is("dns.search", "pass");
    node.configure("dns.require_fqdn = true\n");
    node.check().has("dns.search fail now /etc/resolv.conf:1", "example.test");
}

#[test]
fn says_which_lines_glibc_misreads() {
    snapshot_findings!();
    let node = node();
    node.put(FILE, "search example.test\r\nnameserver 192.0.2.1\r\n");
    node.check()
        .has("dns.nameservers fail now /etc/resolv.conf:2", "CRLF")
        .is("dns.search", "pass");
    node.put(FILE, "search example.test # office\n nameserver 192.0.2.2\nnameserver 192.0.2.1\n");
    node.check()
        .has("dns.nameservers warn now /etc/resolv.conf:2", "indented")
        .has("dns.search warn now /etc/resolv.conf:1", "comment");
    node.put(FILE, "; a\n\n#search b\nsearch\texample.test \nnameserver 192.0.2.1 # first\n");
    node.check().quiet_but(&[]);
}

#[test]
fn a_link_to_a_masked_resolver_dangles_after_a_boot() {
    snapshot_findings!();
    let node = node();
    node.link(FILE, "../run/systemd/resolve/resolv.conf")
        .service("systemd-resolved", "ExecStart=/usr/lib/systemd/systemd-resolved\n");
    node.check().is("dns.nameservers", "skip");
    node.link("/etc/systemd/system/systemd-resolved.service", "/dev/null");
    node.check().has("dns.nameservers fail reboot /etc/resolv.conf", "systemd-resolved");
}

#[test]
fn nsswitch_must_lead_to_dns() {
    snapshot_findings!();
    let node = node();
    node.put("/etc/nsswitch.conf", "hosts: files resolve [!UNAVAIL=return]\n")
        .check()
        .quiet_but(&[]);
    node.put("/etc/nsswitch.conf", "passwd: files\nhosts: files myhostname # dns\n");
    node.check().has("dns.fqdn warn now /etc/nsswitch.conf:2", "neither dns");
}

#[test]
fn finds_a_stale_entry_in_a_huge_hosts_file() {
    snapshot_findings!();
    let node = node();
    let blocked: String = (0..100_000).map(|n| format!("0.0.0.0 ad{n}.example.test\n")).collect();
    node.put("/sos_commands/networking/ip_-o_addr", "2: eth0    inet 192.0.2.11/24 scope global\n")
        .put("/etc/hosts", blocked + "127.0.1.1 node1.example.test\n");
    node.check().is("dns.address", "skip");
    node.replace("/etc/hosts", "127.0.1.1 node1", "192.0.2.77 node1 NODE1");
    node.check().has("dns.address warn now /etc/hosts:100001", "192.0.2.77");
}

#[test]
fn nsswitch_must_not_stop_at_the_hosts_file() {
    snapshot_findings!();
    let node = node();
    node.put("/etc/nsswitch.conf", "hosts: files mdns4_minimal [NOTFOUND=return] dns\n");
    node.check().quiet_but(&[]);
    node.put("/etc/nsswitch.conf", "hosts: files [NOTFOUND=return] dns\n");
    node.check().has("dns.fqdn warn now /etc/nsswitch.conf:1", "neither dns");
}

#[test]
fn an_old_glibc_keeps_256_characters_of_the_list() {
    snapshot_findings!();
    let (node, long) = (node(), format!("{0}.{0}.test", "a".repeat(60)));
    node.configure("dns.expected_search = ['corp.test']\n")
        .put(FILE, format!("search {long} b{long} corp.test\nnameserver 192.0.2.1\n"));
    node.check().is("dns.search", "pass");
    node.put("/etc/os-release", "ID=centos\nID_LIKE='rhel fedora'\nVERSION_ID=7.4\n");
    node.check().has("dns.search fail now", "256 characters");
}

#[test]
fn a_masked_resolver_that_pods_use_too_is_one_finding() {
    snapshot_findings!();
    let (node, real) = (node(), "/run/systemd/resolve/resolv.conf");
    node.put(real, "nameserver 192.0.2.1\n")
        .link(FILE, real)
        .link("/etc/systemd/system/systemd-resolved.service", "/dev/null")
        .extra_args(&format!("--resolv-conf={real}"));
    let report = node.check();
    report.is("dns.resolv-conf", "fail").quiet_but(&["dns.resolv-conf"]);
    report.has("dns.nameservers pass now", "see dns.resolv-conf");
}

#[test]
fn a_comment_on_the_search_line_is_no_fact() {
    let node = node();
    node.put(FILE, "search example.test # key canary\nnameserver 192.0.2.1\n");
    let facts = node.run(&["facts"]).stdout;
    assert!(facts.contains("192.0.2.1") && !facts.contains("canary"));
}

#[test]
fn says_which_search_lines_glibc_misreads() {
    snapshot_findings!();
    for (line, says) in [
        (" search example.test", "passes over"),
        ("search example.test\r", "carriage return"),
        ("search a.test,b.test", "no domain"),
    ] {
        let report = node().put(FILE, format!("{line}\nnameserver 192.0.2.1\n")).check();
        report.has("dns.search warn now /etc/resolv.conf:1", says);
    }
}

#[test]
fn an_empty_file_has_no_search_list_to_judge() {
    snapshot_findings!();
    node().put(FILE, "").check().is("dns.search", "skip");
}
