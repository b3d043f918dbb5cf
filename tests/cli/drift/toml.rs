//! TOML files, for drift and for rules.

use super::*;

const FLAT: &str = "/opt/flat.toml";
const FOLDED: &str = "/opt/folded.toml";

#[test]
fn a_newly_watched_file_is_not_said_to_be_compared_until_it_is_recorded() {
    let node = accepted(|node| node);
    node.put(FLAT, "a = 1\n").configure("drift.extra_paths = ['/opt/flat.toml']");
    let is_noted = || node.run(&["drift", "show"]).stdout.contains("newly watched paths");
    assert!(is_noted());
    node.check().has("drift.files pass now", "newly watched");
    drift(&node, &["accept"]);
    assert!(!is_noted());
}

#[test]
fn a_baseline_that_holds_toml_as_ini_opens() {
    let node = fixture("state-1-toml");
    assert_eq!(node.text(BASELINE).matches(r#""format": "ini""#).count(), 2);
    assert_eq!(drifted(&node), [""; 0]);
    node.append(FLAT, "# why\n").append(FOLDED, "# why\n");
    assert_eq!(drifted(&node), [""; 0]);
    node.replace(FLAT, "true", "false").replace(FOLDED, "true", "false");
    assert_eq!(drifted(&node), ["changed /opt/flat.toml", "changed /opt/folded.toml"]);

    // Accepting one file leaves the other's drift standing, and reads the first as TOML from then on.
    drift(&node, &["accept", FOLDED]);
    assert_eq!(drifted(&node), ["changed /opt/flat.toml"]);
    node.replace(FOLDED, "false", "true");
    let shown = drift(&node, &["show"]);
    let change = "plugins.\"io.containerd.grpc.v1.cri\".SystemdCgroup: false → true  (line 7)";
    assert!(shown.contains(change), "{shown}");
}

#[test]
fn a_secret_is_named_and_not_shown() {
    let node = accepted(|node| {
        node.configure("drift.extra_paths = ['/opt']").put(FLAT, "[registry]\npassword = 'a'\n")
    });
    node.put(FLAT, format!("registry = {{ password = '{SECRET}' }}\n"));
    assert!(drift(&node, &["show"]).contains("  registry.password changed  (line 1)\n"));
    node.put(FLAT, format!("[registry]\npassword = {SECRET}\n"));
    assert!(drift(&node, &["accept"]).contains("does not parse (line 2: "));
}

#[test]
fn a_rule_finds_keys_in_tables_and_arrays() {
    let node = Node::kubeadm("1.34.3");
    let file = "/etc/containers/registries.conf";
    node.put(
        file,
        "list = [\n  'a',\n]\n[p.'io.cri']\non = true\nrun = { as = 'b' }\n\
         [[registry]]\nlocation = 'c'\n[[registry]]\nlocation = 'd'\n",
    );
    let rules = [
        ("list", "contains = 'a'", "pass"),
        ("p.\"io.cri\".on", "equals = true", "pass"),
        ("p.\"io.cri\".on", "equals = false", "fail"),
        ("p.io.cri.run.as", "equals = 'b'", "pass"),
        ("registry.1.location", "equals = 'd'", "pass"),
        ("registry.location", "equals = ['c', 'd']", "pass"),
        ("registry.insecure", "absent = true", "pass"),
    ];
    let written = rules.iter().enumerate().map(|(n, (key, test, _))| {
        format!("[[expect]]\nname = 'r{n}'\nfile = '{file}'\nkey = '{key}'\n{test}\n")
    });
    let report = node.configure(&String::from_iter(written)).check();
    for (n, (.., status)) in rules.iter().enumerate() {
        report.is(&format!("expect.r{n}"), status);
    }
}
