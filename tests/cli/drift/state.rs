//! The state directory, and the commands that write it.

use std::{fs, os::unix::fs::MetadataExt, time::Duration};

use super::*;

#[test]
fn looking_writes_nothing() {
    snapshot_findings!();
    let node = Node::kubeadm("1.34.3");
    node.check().is(CHECK, "skip");
    assert!(drift(&node, &["show"]).contains("no baseline yet"));
    assert!(!node.path("/var/lib/nodevet").exists());

    let node = accepted(|node| node);
    let state = || [BASELINE, "/var/lib/nodevet/history.json"].map(|path| node.text(path));
    let before = state();
    node.append("/etc/hosts", "::1 a\n").append(CONFIG, "# why\n").check().is(CHECK, "warn");
    drift(&node, &["show"]);
    assert_eq!(state(), before);
    assert_eq!(fs::metadata(node.path(BASELINE)).unwrap().mode() & 0o777, 0o600);
}

#[test]
fn accepts_only_the_paths_given() {
    let node = accepted(|node| node);
    node.append("/etc/hosts", "::1 a\n").append(CONFIG, "maxPods: 5\n").extra_args("--v=2");
    let run = node.run(&["drift", "accept", "/etc/hosts", "/etc/host"]);
    assert!(run.code == 2 && run.stderr.contains("/etc/host is not watched"), "{run:?}");
    assert_eq!(drifted(&node).len(), 3);
    drift(&node, &["accept", "/etc/hosts", "/var/lib/kubelet/"]);
    assert_eq!(drifted(&node), ["changed /etc/default/kubelet"]);
}

#[test]
fn commands_at_once_lose_nothing() {
    let paths = Vec::from_iter((0..6).map(|n| format!("/opt/{n}")));
    let node = accepted(|node| node.configure("drift.extra_paths = ['/opt/*']"));
    paths.iter().for_each(|path| _ = node.put(path, "new"));
    std::thread::scope(|scope| {
        for path in &paths {
            scope.spawn(|| assert_eq!(node.run(&["drift", "accept", path]).code, 0));
        }
    });
    node.check().is(CHECK, "pass");
    assert_eq!(drift(&node, &["show", "--history"]).matches("accepted").count(), paths.len());
}

#[test]
fn a_pause_takes_in_what_changes_during_it_and_no_more() {
    let node = accepted(|node| node);
    node.extra_args("--v=2");
    assert!(drift(&node, &["pause", "1h"]).contains("Drift from before: /etc/default/kubelet"));
    node.append("/etc/hosts", "::1 a\n").remove("/etc/nsswitch.conf");
    assert_eq!(drifted(&node), ["changed /etc/default/kubelet"]);

    // The pause ends with nobody looking.
    let mut baseline: serde_json::Value = serde_json::from_str(&node.text(BASELINE)).unwrap();
    baseline["pause"]["until"] = jiff::Timestamp::now().to_string().into();
    node.put(BASELINE, baseline.to_string());
    std::thread::sleep(Duration::from_millis(50));
    node.append(CONFIG, "maxPods: 5\n");
    assert_eq!(
        drifted(&node),
        ["changed /etc/default/kubelet".into(), format!("changed {CONFIG}")]
    );
    assert_eq!(node.run(&["drift", "pause", "soon"]).code, 2);
}

#[test]
fn an_unusable_baseline_is_reported_and_kept() {
    snapshot_findings!();
    let node = accepted(|node| node);
    let whole = node.text(BASELINE);
    let newer = whole.replace("\"version\": 2", "\"version\": 3");
    for (text, says) in
        [("", "damaged"), (&whole[..900], "damaged"), ("{}", "damaged"), (&newer, "newer release")]
    {
        node.put(BASELINE, text).check().has("drift.files unknown now", says);
        for (args, code) in
            [(&["show"][..], 3), (&["pause", "1m"], 2), (&["accept", "/etc/hosts"], 2)]
        {
            assert_eq!(node.run(&[&["drift"], args].concat()).code, code);
        }
        assert_eq!(node.text(BASELINE), text);
        assert!(drift(&node, &["accept"]).contains(says));
        assert_eq!(node.text(&format!("{BASELINE}.old")), text);
        node.check().is(CHECK, "pass");
    }
}

#[test]
fn a_clone_starts_its_own() {
    snapshot_findings!();
    let node = accepted(|node| node);
    let key =
        || serde_json::from_str::<serde_json::Value>(&node.text(BASELINE)).unwrap()["key"].clone();
    let first = key();
    node.put("/etc/machine-id", "fedcba9876543210fedcba9876543210\n")
        .put("/etc/hostname", "node2\n");
    node.check().is(CHECK, "skip");
    assert!(drift(&node, &["accept"]).contains("another machine's ID.\nStarted"));
    assert_ne!(key(), first);
    assert_eq!(drift(&node, &["show", "--history"]).lines().count(), 1);
}

/// Every later release must pass this with the fixture as it is.
#[test]
fn opens_the_state_of_format_1() {
    let node = fixture("state-1");

    // A comment in each file makes nodevet parse it, and so use every stored setting.
    for entry in fs::read_dir(node.path("/opt")).unwrap() {
        node.append(&format!("/opt/{}", entry.unwrap().file_name().to_string_lossy()), "# why\n");
    }
    assert_eq!(drifted(&node), ["changed /opt/azure.conf"]);
    let shown = drift(&node, &["show"]);
    assert!(
        shown.contains("changed\n  aadClientSecret changed  (line 2)\n  location: westus → eastus"),
        "{shown}"
    );
    let history = drift(&node, &["show", "--history"]);
    for event in ["started a baseline", "accepted: /opt/hosts", "drift: /opt/azure.conf", "paused"]
    {
        assert!(history.contains(event), "{history}");
    }
    drift(&node, &["accept"]);
    assert!(node.text(BASELINE).contains("\"version\": 2"));
    node.check().is(CHECK, "pass");
}

#[test]
fn a_pause_is_noted() {
    snapshot_findings!();
    let node = accepted(|node| node);
    drift(&node, &["pause", "1h"]);
    node.check().has("drift.files pass now", "paused");
}

#[test]
fn a_node_that_has_not_joined_is_noted() {
    snapshot_findings!();
    let node = accepted(|node| {
        node.remove("/etc/kubernetes/kubelet.conf")
            .remove("/var/lib/kubelet/pki/kubelet-client-current.pem")
    });
    node.check().has("drift.files pass now", "until the node joins");
}
