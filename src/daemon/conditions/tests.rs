use std::collections::BTreeMap;

use super::*;
use crate::{
    check::{Checked, Finding, Status},
    config::Config,
    facts::{
        When,
        cluster::{Cluster, Node},
        kubelet::Kubelet,
    },
    model::Fact,
    probe::mock::{self, Mock},
};

/// A publisher, and a Node that takes its patches.
struct Rig {
    mock: Mock,
    directory: tempfile::TempDir,
    publisher: Publisher,
    conditions: Vec<Condition>,
    now: i64,
    on: bool,
}

impl Rig {
    fn new(status: u16) -> Self {
        let (mock, directory) =
            (Mock::new(move |_| (status, "{}".into())), tempfile::tempdir().unwrap());
        let kubeconfig = format!(
            "current-context: c\ncontexts: [{{name: c, context: {{cluster: c}}}}]\n\
             clusters: [{{name: c, cluster: {{server: '{}'}}}}]",
            mock.url
        );
        std::fs::write(directory.path().join("kubeconfig"), kubeconfig).unwrap();
        let (publisher, conditions) = (Publisher::default(), Vec::new());
        Self { mock, directory, publisher, conditions, now: 1_800_000_000, on: true }
    }

    /// One run, with or without a fault that bites at a restart. Gives the bodies sent.
    async fn run(&mut self, fault: Option<&str>) -> Vec<Value> {
        let mut config = Config::default();
        config.cluster.conditions = self.on;
        let findings =
            Vec::from_iter(fault.map(|text| Finding::fail("sample", When::Restart, text, "Fix.")));
        let checked =
            Checked::new("kubelet.args", crate::check::Scope::Start, Ok(findings), &config, 0);
        let later = checked.status;
        let mut report = Report::of_inventory(String::new(), vec![checked]);
        report.verdict = BTreeMap::from([(When::Now, Status::Pass), (When::Restart, later)]);
        let conditions = self.conditions.clone();
        let node = Some(Node {
            labels: BTreeMap::new(),
            taints: Vec::new(),
            conditions,
            health: Vec::new(),
        });
        let kubeconfig = Some("/kubeconfig".into());
        let facts = Facts {
            now: self.now,
            kubelet: Fact::Known(Kubelet { kubeconfig, ..Kubelet::default() }).into(),
            cluster: Fact::Known(Cluster { name: "n".into(), node }).into(),
            ..Facts::default()
        };
        let context = mock::context(self.directory.path(), config);
        self.publisher.publish(&context, &mut cluster::Answers::default(), &facts, &report).await;
        let body = |request: &String| request.split_once("\r\n\r\n").unwrap().1.parse().unwrap();
        let bodies: Vec<Value> = self.mock.take().iter().map(body).collect();
        if let Some(patch) = bodies.first() {
            self.conditions =
                serde_json::from_value(patch["status"]["conditions"].clone()).unwrap();
        }
        bodies
    }
}

#[tokio::test]
async fn writes_only_changes_and_heartbeats() {
    let mut rig = Rig::new(200);
    assert_eq!(rig.run(None).await.len(), 1, "a healthy start is no Event");
    assert!(rig.run(None).await.is_empty());
    let since = rig.conditions[0].last_transition_time;

    rig.now += 60;
    let sent = rig.run(Some("no such flag\x1b")).await;
    let message = "NodevetRestartUnsafe is True: kubelet.args: no such flag\\u{1b}";
    assert_eq!([&sent[1]["type"], &sent[1]["message"]], ["Warning", message]);
    assert_eq!(rig.conditions[1].reason, "KubeletArgsFail");
    assert_eq!(rig.conditions[0].last_transition_time, since);
    assert_eq!(rig.run(None).await[1]["type"], "Normal");
    assert_eq!(rig.conditions[1].status, "False");

    rig.now += 3600;
    assert_eq!(rig.run(None).await.len(), 1);
    rig.on = false;
    let removal = json!({"type": "NodevetFailing", "$patch": "delete"});
    assert_eq!(rig.run(None).await[0]["status"]["conditions"][0], removal);
}

#[tokio::test]
async fn a_flapping_verdict_and_a_refusal_slow_it_down() {
    let (mut rig, mut writes) = (Rig::new(200), 0);
    for run in 0..BURST * 3 {
        writes += u32::from(!rig.run(Some(&run.to_string())).await.is_empty());
    }
    assert!((BURST..BURST * 2).contains(&writes), "{writes}");

    let mut rig = Rig::new(403);
    rig.publisher.failures = 1;
    assert_eq!(rig.run(Some("one")).await.len(), 1);
    assert!(rig.run(Some("two")).await.is_empty());
}
