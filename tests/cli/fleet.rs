//! `nodevet fleet`, on reports that nodevet has made.

use std::{fs, process::Command};

use serde_json::{Value, json};

use crate::{
    runtime,
    support::{Node, Run, nodevet},
};

struct Reports(tempfile::TempDir);

fn report(node: &Node) -> Value {
    node.run(&["--check", "--format", "json"]).report().0
}

fn named(report: &Value, name: &str) -> Value {
    serde_json::from_str(&report.to_string().replace("node1", name)).unwrap()
}

impl Reports {
    /// Three healthy nodes: a, b and c.
    fn healthy() -> Self {
        let (reports, healthy) = (Self(tempfile::tempdir().unwrap()), report(&runtime::node()));
        for name in ["a", "b", "c"] {
            reports.put(name, named(&healthy, name));
        }
        reports
    }

    fn put(&self, name: &str, text: impl ToString) -> &Self {
        fs::write(self.0.path().join(name), text.to_string()).unwrap();
        self
    }

    fn get(&self, name: &str) -> Value {
        serde_json::from_slice(&fs::read(self.0.path().join(name)).unwrap()).unwrap()
    }

    fn fleet(&self, args: &[&str]) -> Run {
        nodevet(&[&["fleet", self.0.path().to_str().unwrap()], args].concat())
    }

    #[track_caller]
    fn says(&self, code: i32, parts: &[&str]) {
        let run = self.fleet(&[]);
        assert!(
            run.code == code && parts.iter().all(|it| run.stdout.contains(it)),
            "{}",
            run.stdout
        );
    }
}

#[test]
fn a_healthy_fleet_is_three_lines() {
    let run = Reports::healthy().fleet(&[]);
    let lines = "now:     3 of 3 nodes work\nrestart: 3 of 3 nodes survive\nreboot:  3 of 3 nodes survive\n";
    assert_eq!((run.code, &*run.stdout), (0, lines));
}

#[test]
fn a_cause_stands_once_with_its_nodes_and_its_fix() {
    let (reports, node) = (Reports::healthy(), runtime::node());
    for (name, disk) in [("d", "sda2"), ("e", "vdb")] {
        node.put("/etc/fstab", format!("/dev/{disk} none swap sw 0 0\n"));
        reports.put(name, named(&report(&node), name));
    }
    let run = reports.fleet(&[]);
    insta::assert_snapshot!(run.stdout);
    let codes =
        ["now", "restart", "reboot", "upgrade"].map(|it| reports.fleet(&["--for", it]).code);
    assert_eq!((run.code, codes), (1, [0, 0, 1, 1]));
    let answer = reports.fleet(&["--format", "json"]).report().0;
    assert_eq!(answer["verdict"]["reboot"], json!({"pass": 3, "warn": 0, "fail": 2, "unknown": 0}));
    assert_eq!(answer["causes"][0]["code"], "swap-at-boot");
}

#[test]
fn a_node_that_differs_from_its_pool_is_named_with_the_setting() {
    let (reports, node) = (Reports::healthy(), runtime::node());
    node.replace("/etc/containerd/config.toml", "SystemdCgroup = true", "SystemdCgroup = false");
    node.append("/etc/containerd/config.toml", "password = 'canary'\nsnapshotter = 'native'\n");
    let mut odd = named(&report(&node), "d");
    odd["kubelet_version"] = json!("1.33.1");
    let stdout = reports.put("d", &odd).fleet(&[]).stdout;
    for line in [
        "SystemdCgroup is false, elsewhere true",
        "snapshotter is native, elsewhere not set",
        "kubelet_version is 1.33.1, elsewhere 1.34",
    ] {
        assert!(stdout.contains(&format!("1 of 4 in kubeadm: {line}")), "{stdout}");
    }
    node.extra_args("--node-labels=karpenter.sh/nodepool=gpu");
    assert!(!reports.put("d", named(&report(&node), "d")).fleet(&[]).stdout.contains("elsewhere"));
}

#[test]
fn reads_the_first_releases_report_and_ansibles_result() {
    let reports = Reports::healthy();
    let finding = json!({"status": "warn", "when": "reboot", "message": "old", "fix": "Mend it."});
    let old = json!({
        "schema": 1, "node": "old", "platform": "kubeadm", "status": "warn",
        "verdict": {"now": "pass", "restart": "pass", "reboot": "warn"},
        "checks": [{"id": "dns.search", "status": "warn", "findings": [finding]}],
    });
    reports.put("old", format!("\u{feff}{old:#}\r\n"));
    reports.put("a", json!({"rc": 0, "stdout": reports.get("a").to_string()}));
    reports.says(0, &["4 of 4 nodes survive (1 with a warning)", "Mend it."]);
    assert!(!reports.fleet(&[]).stdout.contains("elsewhere"));
    assert_eq!(reports.fleet(&["--fail-on", "warn"]).code, 1);
    assert_eq!(reports.fleet(&["--for", "upgrade"]).code, 3);
}

#[test]
fn a_bad_report_is_named_and_the_rest_are_counted() {
    let deep = "[".repeat(1_000_000);
    for (text, why) in [
        ("", "it is empty"),
        ("{\"schema\": 1, \"node\": \"x", "it is empty or cut off"),
        ("now: pass", "it is not JSON"),
        ("{\"verdict\": \"canary\"}", "it is no report of nodevet's"),
        ("{\"schema\": 1, \"inventory\": \"hosts\"}", "it is no report of a node"),
        ("{\"schema\": 1, \"node\": \"x\"}", "it has no verdict"),
        ("{\"schema\": 2}", "it is from a later nodevet"),
        (&deep, "it is no report"),
    ] {
        Reports::healthy()
            .put("x\x1b[2J", text)
            .says(3, &["3 of 3", &format!("x\\u{{1b}}[2J: {why}")]);
    }
}

#[test]
fn a_stale_or_partial_report_never_counts_as_passing() {
    for (key, value, why) in [
        ("time", "2020-01-01T00:00:00Z", "its report is stale"),
        ("coverage", "selected", "only the selected checks"),
        ("coverage", "host", "no kubelet was found"),
    ] {
        let reports = Reports::healthy();
        let mut report = reports.get("a");
        report[key] = json!(value);
        reports.put("a", report).says(3, &["2 of 3 nodes survive, 1 unknown", why]);
    }
}

#[test]
fn of_two_reports_on_a_node_the_newer_counts_and_else_the_worse() {
    let reports = Reports::healthy();
    let mut twin = reports.get("a");
    twin["verdict"]["reboot"] = json!("fail");
    let mut ahead = reports.get("a");
    ahead["time"] = json!("2999-01-01T00:00:00Z");
    reports.put("a", ahead);
    reports.put("twin", &twin).says(1, &["2 of 3", "doubled report"]);
    twin["time"] = json!("2020-01-01T00:00:00Z");
    reports.put("twin", &twin).says(0, &["reboot:  3 of 3", "twin: a.example.test is counted by"]);
}

#[test]
fn takes_many_reports_on_standard_input() {
    let reports = Reports::healthy();
    let [a, b] = ["a", "b"].map(|name| reports.get(name));
    reports.put("all", format!("{a:#}\nssh: no route to host\n{b}{}", reports.get("c")));
    let input = fs::File::open(reports.0.path().join("all")).unwrap();
    let run =
        Run::of(Command::new(env!("CARGO_BIN_EXE_nodevet")).args(["fleet", "-"]).stdin(input));
    assert!(run.stdout.contains("3 of 3") && run.stdout.contains("bad report standard input"));
}

#[test]
fn a_host_that_ansible_could_not_reach_is_counted() {
    let result = json!({"unreachable": true, "msg": "canary"});
    Reports::healthy()
        .put("d", result)
        .says(3, &["3 of 4 nodes survive, 1 unknown", "Ansible got no"]);
}

#[test]
fn a_check_that_a_config_skips_is_named() {
    let skipping = named(&report(runtime::node().configure("skip = ['kubelet.swap']")), "d");
    Reports::healthy()
        .put("d", skipping)
        .says(0, &["not judged on 1 node, by `skip`: kubelet.swap"]);
}

#[test]
fn what_is_each_nodes_own_is_no_difference() {
    let reports = Reports::healthy();
    for name in ["a", "b", "c"] {
        let mut report = reports.get(name);
        report["settings"]["kubelet.tlsCertFile"] = json!(name);
        reports.put(name, report);
    }
    assert!(!reports.fleet(&[]).stdout.contains("elsewhere"));
}

#[test]
fn no_report_is_no_pass() {
    assert_eq!(Reports(tempfile::tempdir().unwrap()).fleet(&[]).code, 3);
    assert_eq!(nodevet(&["fleet", "/nonexistent"]).code, 2);
}
