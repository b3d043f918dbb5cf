//! A report in Prometheus's text format, which node_exporter's textfile collector reads too.

use std::fmt::{Display, Write};

use super::Report;
use crate::{
    check::Status,
    facts::{Facts, certificates::Certificates},
    model::cloud_provider::in_tree,
};

pub const CONTENT_TYPE: &str = "text/plain; version=0.0.4; charset=utf-8";

pub struct Family {
    pub name: &'static str,
    pub kind: &'static str,
    pub labels: &'static [&'static str],
    pub help: &'static str,
}

const fn gauge(name: &'static str, labels: &'static [&'static str], help: &'static str) -> Family {
    Family { name, kind: "gauge", labels, help }
}

const fn counter(name: &'static str, help: &'static str) -> Family {
    Family { name, kind: "counter", labels: &[], help }
}

const CHECK_STATUS: Family =
    gauge("nodevet_check_status", &["check", "status"], "1 for a check's current status, else 0.");
const VERDICT: Family = gauge(
    "nodevet_verdict",
    &["when", "status"],
    "1 for the worst status among the findings that bite by this event, else 0.",
);
const WAIVED: Family = gauge("nodevet_waived_findings", &[], "Findings that a waiver silences.");
const LAST_RUN: Family = gauge(
    "nodevet_last_run_timestamp_seconds",
    &[],
    "When the last run ended; 0 before the first.",
);
const RUN_DURATION: Family =
    gauge("nodevet_run_duration_seconds", &[], "How long the last run took.");
const RUNS: Family = counter("nodevet_runs_total", "Runs since the daemon started.");
const PROBE_SUCCESS: Family = gauge(
    "nodevet_probe_success",
    &["probe"],
    "0 if the probe came to no result in the last run, or met a file that hangs; else 1. Absent where the probe does not apply.",
);
const PROBE_DURATION: Family =
    gauge("nodevet_probe_duration_seconds", &["probe"], "How long the probe took in the last run.");
const CERTIFICATE_EXPIRY: Family = gauge(
    "nodevet_certificate_expiry_timestamp_seconds",
    &["certificate"],
    "When a certificate of this host's control plane ends.",
);
const DRIFTED_FILES: Family = gauge(
    "nodevet_drifted_files",
    &[],
    "Files that differ from the baseline; absent while that is not known.",
);
const DRIFT_CHANGES: Family =
    counter("nodevet_drift_changes_total", "Changes to watched files since the daemon started.");
const POLLING: Family =
    gauge("nodevet_watch_polling", &[], "1 while inotify is exhausted and files are polled.");
const RELOAD: Family = gauge(
    "nodevet_config_reload_success",
    &[],
    "0 while the last reload was refused, and the config before it is in force; else 1.",
);
const NODE_INFO: Family = gauge(
    "nodevet_node_info",
    &["name", "platform", "kubelet_version", "cloud_provider"],
    "The node, as its kubelet's next start describes it.",
);
const CONFIG_INFO: Family = gauge(
    "nodevet_config_info",
    &["kind", "digest"],
    "A digest of settings that sibling nodes share, without secrets and per-node values.",
);
const BUILD_INFO: Family = gauge("nodevet_build_info", &["version"], "nodevet's version.");

/// For the reference page.
pub const FAMILIES: &[Family] = &[
    CHECK_STATUS,
    VERDICT,
    WAIVED,
    LAST_RUN,
    RUN_DURATION,
    RUNS,
    PROBE_SUCCESS,
    PROBE_DURATION,
    CERTIFICATE_EXPIRY,
    DRIFTED_FILES,
    DRIFT_CHANGES,
    POLLING,
    RELOAD,
    NODE_INFO,
    CONFIG_INFO,
    BUILD_INFO,
];

/// What the daemon knows about itself.
#[derive(Default)]
pub struct Activity {
    pub runs: u64,
    pub last_run_timestamp: f64,
    pub last_run_seconds: f64,
    pub drift_changes: u64,
    pub polling: bool,
    pub reload_refused: bool,
}

pub fn render(report: &Report, facts: &Facts, activity: &Activity) -> String {
    let mut page = Page::default();
    for check in &report.checks {
        page.one_hot(&CHECK_STATUS, &check.id, check.status);
    }
    for (when, status) in &report.verdict {
        page.one_hot(&VERDICT, when.as_str(), *status);
    }
    page.sample(&WAIVED, &[], report.findings().filter(|(_, finding)| !finding.counts()).count());
    page.sample(&LAST_RUN, &[], format_args!("{:.3}", activity.last_run_timestamp));
    page.sample(&RUN_DURATION, &[], format_args!("{:.6}", activity.last_run_seconds));
    page.sample(&RUNS, &[], activity.runs);
    let probes = facts.probes.iter().filter(|(_, run)| run.applies || !run.success);
    for (topic, run) in probes.clone() {
        page.sample(&PROBE_SUCCESS, &[topic.name()], u8::from(run.success));
    }
    for (topic, run) in probes {
        page.sample(
            &PROBE_DURATION,
            &[topic.name()],
            format_args!("{:.6}", run.took.as_secs_f64()),
        );
    }
    for (name, end) in facts.certificates.known().into_iter().flat_map(Certificates::expiries) {
        page.sample(&CERTIFICATE_EXPIRY, &[name], end);
    }
    if let Some(drift) = facts.drift.known() {
        if drift.drifted_files > 0 || drift.unread.is_empty() {
            page.sample(&DRIFTED_FILES, &[], drift.drifted_files);
        }
        for (kind, digest) in &drift.digests {
            page.sample(&CONFIG_INFO, &[kind, digest], 1);
        }
    }
    page.sample(&DRIFT_CHANGES, &[], activity.drift_changes);
    page.sample(&POLLING, &[], u8::from(activity.polling));
    page.sample(&RELOAD, &[], u8::from(!activity.reload_refused));
    if activity.runs > 0 {
        page.sample(&NODE_INFO, &node_labels(facts).each_ref().map(String::as_str), 1);
    }
    page.sample(&BUILD_INFO, &[env!("CARGO_PKG_VERSION")], 1);
    page.text
}

/// None of them is free text: what is not a host name or a known provider is left out.
fn node_labels(facts: &Facts) -> [String; 4] {
    let plain = |c: char| c.is_ascii_alphanumeric() || "-._".contains(c);
    let name = facts.node_name().filter(|name| name.len() <= 253 && name.chars().all(plain));
    let kubelet = facts.kubelet.known();
    let version = kubelet.and_then(|kubelet| kubelet.version.known());
    let flag = kubelet.and_then(|kubelet| kubelet.next.known()?.command.get("cloud-provider"));
    let provider = match flag.as_ref().map_or("", |flag| &flag.value) {
        plain @ ("" | "external") => plain,
        name => in_tree(name).map_or("other", |provider| provider.name),
    };
    let version = version.map(ToString::to_string).unwrap_or_default();
    [name.unwrap_or_default(), facts.platform_name(), &version, provider].map(str::to_owned)
}

#[derive(Default)]
struct Page {
    text: String,
    /// The family of the last sample.
    open: &'static str,
}

impl Page {
    fn one_hot(&mut self, family: &Family, subject: &str, current: Status) {
        for status in Status::ALL {
            self.sample(family, &[subject, status.as_str()], u8::from(status == current));
        }
    }

    /// No label value needs escaping: each is a name of ours, a digest or a checked name.
    fn sample(&mut self, family: &Family, values: &[&str], value: impl Display) {
        let Family { name, kind, labels, help } = *family;
        let text = &mut self.text;
        if std::mem::replace(&mut self.open, name) != name {
            writeln!(text, "# HELP {name} {help}\n# TYPE {name} {kind}").ok();
        }
        *text += name;
        for (index, (label, value)) in labels.iter().zip(values).enumerate() {
            write!(text, "{}{label}=\"{value}\"", if index == 0 { '{' } else { ',' }).ok();
        }
        writeln!(text, "{} {value}", if labels.is_empty() { "" } else { "}" }).ok();
    }
}
