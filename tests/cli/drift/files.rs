//! What is drift, and what is not.

use std::fs;

use base64::{Engine, prelude::BASE64_STANDARD};

use super::*;

const NONE: [&str; 0] = [];
const PEM: &str = "/var/lib/kubelet/pki/kubelet-client-current.pem";

#[test]
fn names_the_key_and_hides_the_secret() {
    snapshot_findings!();
    const AZURE: &str = "/etc/kubernetes/azure.json";
    let node = accepted(|node| {
        node.configure(&format!("drift.extra_paths = ['{AZURE}']"))
            .put(AZURE, "{\"aadClientSecret\": \"canary-one\",\n\"location\": \"westus\"}")
    });
    node.replace(AZURE, "westus", "eastus")
        .replace(AZURE, "-one", "-two")
        .replace(AZURE, "loc", "Loc");
    let says = "aadClientSecret changed; location: westus → eastus";
    node.check().has(&format!("{CHECK} warn now {AZURE}:1"), says);
    assert!(drift(&node, &["show"]).contains("  location: westus → eastus  (line 2)\n"));
    drift(&node, &["accept"]);
    assert!(
        drift(&node, &["show", "--history"])
            .contains(&format!("accepted: {AZURE} changed\n  aadC"))
    );
}

#[test]
fn names_a_flag_inside_a_variable() {
    snapshot_findings!();
    let node = accepted(|node| node.extra_args("--max-pods=50 --node-labels=a=1,b=2"));
    node.extra_args("\"--node-labels b=2,a=1 --max_pods 50\"").check().is(CHECK, "pass");
    node.extra_args("--max-pods=60 --node-labels=a=1,b=2 --manifest-url=https://u:canary@h");
    let says = "KUBELET_EXTRA_ARGS --manifest-url added; KUBELET_EXTRA_ARGS --max-pods: 50 → 60";
    node.check().has("drift.files warn now /etc/default/kubelet:1", says);
    drift(&node, &["accept"]);
}

#[test]
fn sees_what_is_not_content() {
    snapshot_findings!();
    let node =
        accepted(|node| node.put("/a", "::1 a\n").put("/b", "::1 a\n").link("/etc/hosts", "/a"));
    node.link("/etc/hosts", "../a").check().is(CHECK, "pass");
    node.link("/etc/hosts", "/b").chmod(CONFIG, 0o666).remove("/etc/nsswitch.conf");
    fs::create_dir(node.path("/etc/nsswitch.conf")).unwrap();
    node.check()
        .has("drift.files warn now /etc/hosts", "(link): /a → /b")
        .has(&format!("{CHECK} warn now {CONFIG}"), "(mode): 0644 → 0666")
        .has("drift.files warn now /etc/nsswitch.conf", "(type): a file → a directory");
}

#[test]
fn a_drop_in_appears_and_vanishes() {
    snapshot_findings!();
    const DROP_IN: &str = "/etc/systemd/system/kubelet.service.d/20-proxy.conf";
    let text = "[Service]\nEnvironment=HTTPS_PROXY=http://u:canary@proxy\n";
    let node = accepted(|node| node);
    node.put(&format!("{DROP_IN}~"), text).check().is(CHECK, "pass");
    node.put(DROP_IN, text)
        .check()
        .has("drift.files warn now", "appeared: Service.Environment.HTTPS_PROXY added");
    drift(&node, &["accept"]);
    node.remove(DROP_IN).check().has("drift.files warn now", "20-proxy.conf vanished");
    drift(&node, &["accept"]);
    assert_eq!(drifted(node.put(DROP_IN, text)), [format!("added {DROP_IN}")]);
}

#[test]
fn a_file_that_no_longer_parses_is_drift() {
    snapshot_findings!();
    let node = accepted(|node| node);
    node.append(CONFIG, "token: \"canary\n")
        .check()
        .has("drift.files warn now", "does not parse (line");
}

#[test]
fn a_file_that_cannot_be_read_is_unknown() {
    snapshot_findings!();
    let node = accepted(|node| node);
    fs::File::create(node.path(CONFIG)).unwrap().set_len(1 << 30).unwrap();
    node.check()
        .is(CHECK, "unknown")
        .has(&format!("{CHECK} unknown now {CONFIG}"), "larger than 4 MiB");
    assert_eq!(node.run(&["drift", "accept"]).code, 3);
    node.put(CONFIG, "apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\n");
    node.check().is(CHECK, "pass");
}

#[test]
fn a_renewed_certificate_is_no_drift() {
    snapshot_findings!();
    let node = accepted(|node| node);
    node.certificate("/var/lib/kubelet/pki/new.pem", "node1.example.test").link(PEM, "new.pem");
    assert_eq!(drifted(&node), NONE);
    node.certificate("/var/lib/kubelet/pki/new.pem", "node2.example.test");
    node.check().has(&format!("{CHECK} warn now {PEM}"), "CN=system:node:node2.example.test");
}

#[test]
fn in_a_kubeconfig_the_client_may_be_renewed_and_the_authority_not() {
    fn embed<'a>(node: &'a Node, key: &str) -> &'a Node {
        let pem = BASE64_STANDARD.encode(node.certificate("/pem", "node1").text("/pem"));
        node.put(&format!("/etc/app/{key}.yaml"), format!("{key}: {pem}\n"))
    }
    fn renew(node: &Node) -> &Node {
        embed(embed(node, "client-certificate-data"), "certificate-authority-data")
    }
    let node = accepted(|node| renew(node.configure("drift.extra_paths = ['/etc/app']")));
    assert_eq!(drifted(renew(&node)), ["changed /etc/app/certificate-authority-data.yaml"]);
}

#[test]
fn globs_add_and_ignore_files() {
    let node = accepted(|node| node.put("/opt/a/one.conf", "a = 1\n").put("/opt/a/blob", "1"));
    let extra = "drift.extra_paths = ['/opt/**/*.conf', '/opt/a/blob', '/opt/later', '/var/lib']\n";
    assert_eq!(drifted(node.configure(extra)), NONE);
    drift(&node, &["accept"]);
    node.put("/opt/a/one.conf", "# why\na=1\n")
        .put("/opt/a/.one.conf", "")
        .link("/opt/a/loop", "/opt");
    assert_eq!(drifted(&node), NONE);

    node.put("/opt/a/blob", "2")
        .put("/opt/b/c/two.conf", "")
        .put("/opt/later", "")
        .append("/etc/hosts", "::1 a\n");
    let all = [
        "changed /etc/hosts",
        "changed /opt/a/blob",
        "added /opt/b/c/two.conf",
        "added /opt/later",
    ];
    assert_eq!(drifted(&node), all);
    node.configure(&format!("{extra}drift.ignore = ['/etc/host?', '/opt/[ab]']"));
    assert_eq!(drifted(&node), ["added /opt/later"]);
    drift(&node, &["accept"]);
    assert_eq!(drifted(node.configure(extra)), NONE);
    assert_eq!(drifted(node.configure("").remove("/opt/later")), NONE);
}

#[test]
fn names_one_entry_of_a_huge_hosts_file() {
    let hosts =
        String::from_iter((0..20_000).map(|n| format!("2001:db8::{n:x} host{n}.test host{n}\n")));
    let node = accepted(|node| node.put("/etc/hosts", &hosts));
    node.replace("/etc/hosts", "::ff ", "::1:ff ");
    assert!(
        drift(&node, &["show"])
            .contains("host255.test: 2001:db8::ff host255 → 2001:db8::1:ff host255")
    );
}

#[test]
fn text_from_the_node_stays_text() {
    let node = accepted(|node| node.configure("drift.extra_paths = ['/opt/*']"));
    node.put("/opt/a\x1b[2J $(b).yaml", "location: \"\\e[2J\"\n");
    assert!(!drift(&node, &["show"]).contains('\x1b'));
    let report = node.check();
    assert!(report.get(CHECK)["findings"][0]["fix"].as_str().unwrap().contains("accept '/opt/a"));
}

#[test]
fn many_files_are_counted_and_not_listed() {
    snapshot_findings!();
    let node = accepted(|node| node.configure("drift.extra_paths = ['/opt/*']"));
    for n in 0..53 {
        node.put(&format!("/opt/{n:02}"), "");
    }
    node.check().has("drift.files warn now", "3 more files");
}
