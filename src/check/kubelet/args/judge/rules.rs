//! The kubelet's validation of the values in force. Each version bound was tried on the binaries.

use super::trial::{Set, Trial};
use crate::{model::kubelet::go, syntax::Origin};

const ANY: f64 = f64::INFINITY;
const NOT_NEGATIVE: &str = "zero or more";

/// The first minor with the rule, a config key, its least and greatest value, and those in words.
const RANGES: [(u32, &str, f64, f64, &str); 27] = [
    (0, "port", 1.0, 65535.0, "a port from 1 to 65535"),
    (0, "healthzPort", 0.0, 65535.0, "a port, or 0"),
    (0, "readOnlyPort", 0.0, 65535.0, "a port, or 0"),
    (0, "oomScoreAdj", -1000.0, 1000.0, "from -1000 to 1000"),
    (0, "imageGCHighThresholdPercent", 0.0, 100.0, "from 0 to 100"),
    (0, "imageGCLowThresholdPercent", 0.0, 100.0, "from 0 to 100"),
    (0, "iptablesDropBit", 0.0, 31.0, "from 0 to 31"),
    (0, "iptablesMasqueradeBit", 0.0, 31.0, "from 0 to 31"),
    (0, "syncFrequency", 1e-9, ANY, "longer than 0s"),
    (17, "eventBurst", 0.0, ANY, NOT_NEGATIVE),
    (17, "eventRecordQPS", 0.0, ANY, NOT_NEGATIVE),
    (17, "kubeAPIBurst", 0.0, ANY, NOT_NEGATIVE),
    (17, "kubeAPIQPS", 0.0, ANY, NOT_NEGATIVE),
    (17, "maxOpenFiles", 0.0, ANY, NOT_NEGATIVE),
    (17, "maxPods", 0.0, ANY, NOT_NEGATIVE),
    (17, "podsPerCore", 0.0, ANY, NOT_NEGATIVE),
    (17, "registryBurst", 0.0, ANY, NOT_NEGATIVE),
    (17, "registryPullQPS", 0.0, ANY, NOT_NEGATIVE),
    (17, "nodeLeaseDurationSeconds", 1.0, ANY, "1 or more"),
    (17, "nodeStatusMaxImages", -1.0, ANY, "-1 or more"),
    (22, "memoryThrottlingFactor", 1e-9, 1.0, "above 0 and at most 1"),
    (25, "tracing.samplingRatePerMillion", 0.0, 1e6, "from 0 to 1000000"),
    (29, "maxParallelImagePulls", 1.0, ANY, "1 or more"),
    (29, "imageMaximumGCAge", 0.0, ANY, NOT_NEGATIVE),
    (30, "containerLogMaxWorkers", 1.0, ANY, "1 or more"),
    (30, "containerLogMonitorInterval", 3.0, ANY, "3s or longer"),
    (32, "crashLoopBackOff.maxContainerRestartPeriod", 1.0, 300.0, "from 1s to 5m"),
];

/// A config key, the gate without which it is not looked at, and its values.
const CHOICES: [(&str, &str, &[&str]); 9] = [
    ("authorization.mode", "", &["Webhook", "AlwaysAllow"]),
    ("hairpinMode", "", &["promiscuous-bridge", "hairpin-veth", "none"]),
    ("configMapAndSecretChangeDetectionStrategy", "", &["Watch", "Cache", "Get"]),
    ("cpuManagerPolicy", "CPUManager", &["none", "static"]),
    ("memoryManagerPolicy", "MemoryManager", &["None", "Static"]),
    ("topologyManagerPolicy", "", &["none", "best-effort", "restricted", "single-numa-node"]),
    ("topologyManagerScope", "", &["container", "pod"]),
    ("logging.format", "", &["text", "json"]),
    ("tlsMinVersion", "", &["VersionTLS10", "VersionTLS11", "VersionTLS12", "VersionTLS13"]),
];

/// The first minor with the rule, a config key, its one value that needs no gate, and the gate.
const GATED: [(u32, &str, &str, &str); 15] = [
    (17, "serverTLSBootstrap", "false", "RotateKubeletServerCertificate"),
    (17, "topologyManagerPolicy", "none", "TopologyManager"),
    (20, "topologyManagerScope", "container", "TopologyManager"),
    (20, "cpuCFSQuotaPeriod", "100ms", "CustomCPUCFSQuotaPeriod"),
    (20, "shutdownGracePeriod", "0s", "GracefulNodeShutdown"),
    (22, "memorySwap.swapBehavior", "", "NodeSwap"),
    (22, "seccompDefault", "false", "SeccompDefault"),
    (25, "logging.format", "text", "LoggingBetaOptions"),
    (25, "logging.options.json.splitStream", "false", "LoggingAlphaOptions"),
    (25, "tracing.endpoint", "", "KubeletTracing"),
    (25, "tracing.samplingRatePerMillion", "", "KubeletTracing"),
    (29, "imageMaximumGCAge", "0s", "ImageMaximumGCAge"),
    (29, "enableSystemLogQuery", "false", "NodeLogQuery"),
    (32, "crashLoopBackOff.maxContainerRestartPeriod", "", "KubeletCrashLoopBackOffMax"),
    (33, "imagePullCredentialsVerificationPolicy", "", "KubeletEnsureSecretPulledImages"),
];

const OFF_AT_ZERO: [&str; 3] =
    ["imageMaximumGCAge", "shutdownGracePeriod", "shutdownGracePeriodCriticalPods"];
const DROP_IN_VARIABLE: &str = "KUBELET_CONFIG_DROPIN_DIR_ALPHA";

pub fn judge(trial: &mut Trial) {
    for (since, key, least, most, wanted) in RANGES {
        if since == 0 || trial.since(since) {
            within(trial, key, least, most, wanted);
        }
    }
    for (key, gate, choices) in CHOICES {
        if trial.get(key).is_some() && !trial.is_off(gate) {
            one_of(trial, key, choices);
        }
    }
    for (since, key, free, gate) in GATED {
        let set = trial.get(key).filter(|set| !go::same(&set.value, free));
        if let Some(set) = set.filter(|_| trial.since(since) && trial.is_off(gate)) {
            let cause = format!("needs the feature gate {gate}, which is off");
            trial.refuse(&set, &cause, format!("Remove {}, or turn {gate} on.", set.name));
        }
    }
    by_version(trial);
    orders(trial);
    companions(trial);
    runtime(trial);
}

/// A number, unless it is a zero that switches its feature off.
fn number(trial: &Trial, key: &str) -> Option<Set<f64>> {
    trial.number(key).filter(|set| set.value != 0.0 || !OFF_AT_ZERO.contains(&key))
}

fn within(trial: &mut Trial, key: &str, least: f64, most: f64, wanted: &str) {
    let is_outside = number(trial, key).is_some_and(|set| !(least..=most).contains(&set.value));
    if let Some(set) = trial.get(key).filter(|_| is_outside) {
        trial.want(&set, wanted);
    }
}

fn one_of(trial: &mut Trial, key: &str, choices: &[&str]) {
    let is_default = |set: &Set| key == "tlsMinVersion" && set.value.is_empty();
    if let Some(set) = trial.get(key).filter(|it| !choices.contains(&&*it.value) && !is_default(it))
    {
        trial.want(&set, &format!("one of {}", choices.join(", ")));
    }
}

fn by_version(trial: &mut Trial) {
    if !trial.is_off("CustomCPUCFSQuotaPeriod") {
        let (least, wanted) =
            if trial.since(29) { (1e-3, "from 1ms to 1s") } else { (1e-6, "from 1us to 1s") };
        within(trial, "cpuCFSQuotaPeriod", least, 1.0, wanted);
    }
    if trial.version.is_some() {
        let other = if trial.since(30) { "NoSwap" } else { "UnlimitedSwap" };
        one_of(trial, "memorySwap.swapBehavior", &["LimitedSwap", other]);
    }
    let previous = trial.minor().map(|minor| format!("1.{}", minor.saturating_sub(1)));
    if let Some(previous) = previous.filter(|_| trial.since(20)) {
        one_of(trial, "showHiddenMetricsForVersion", &[&previous]);
    }
    if let Some(set) = trial.is("runOnce", "true") {
        trial.refuse(&set, "ends the kubelet after one pass", format!("Remove {}.", set.name));
    }
    // The main file's relative paths are joined to its directory, which cleans them.
    let is_as_written = |set: &Set| set.value.starts_with('/') || trial.is_drop_in(&set.origin);
    if let Some(set) = trial.text("podLogsDir").filter(is_as_written) {
        let is_clean = |rest: &str| rest.split('/').all(|part| !matches!(part, "" | "." | ".."));
        if !set.value.is_ascii() || !set.value.strip_prefix('/').is_some_and(is_clean) {
            trial.want(&set, "an absolute path with no `/` at its end");
        }
    }
    if trial
        .number("userNamespaces.idsPerPod")
        .is_some_and(|it| it.value < 1.0 || it.value % 65536.0 > 0.0)
        && let Some(set) = trial.get("userNamespaces.idsPerPod")
    {
        trial.want(&set, "a multiple of 65536");
    }
    let has_variable = trial.settings.environment.iter().any(|it| it == DROP_IN_VARIABLE);
    if let Some(set) = trial.flag("config-dir").filter(|it| !it.value.is_empty())
        && trial.before(30)
        && !has_variable
    {
        let cause = format!("needs the variable {DROP_IN_VARIABLE} before 1.30");
        let fix = format!("Move the drop-ins' keys into the config file, and remove {}.", set.name);
        trial.refuse(&set, &cause, fix);
    }
    if let Some(set) =
        trial.text("cgroupDriver").filter(|it| !["systemd", "cgroupfs"].contains(&&*it.value))
    {
        let message =
            format!("{} is {:?}, which the kubelet takes for cgroupfs", set.name, set.value);
        trial.warn(
            &set.name,
            &set.origin,
            message,
            "Name the runtime's driver: systemd or cgroupfs.",
        );
    }
}

/// Pairs of settings of which one has to be the smaller.
fn orders(trial: &mut Trial) {
    // Each with its default, and whether the two may be equal.
    for (low, low_default, high, high_default, may_equal) in [
        ("imageGCLowThresholdPercent", 80.0, "imageGCHighThresholdPercent", 85.0, trial.before(17)),
        ("shutdownGracePeriodCriticalPods", 0.0, "shutdownGracePeriod", 0.0, true),
        ("imageMinimumGCAge", 120.0, "imageMaximumGCAge", ANY, false),
    ] {
        let (small, large) = (number(trial, low), number(trial, high));
        let [a, b] = [(&small, low_default), (&large, high_default)]
            .map(|(set, default)| set.as_ref().map_or(default, |set| set.value));
        if a < b || may_equal && a == b {
            continue;
        }
        let [small_name, large_name] =
            [(&small, low, a), (&large, high, b)].map(|(set, key, value)| {
                match (set, trial.get(key)) {
                    (Some(_), Some(set)) => format!("{} ({})", set.name, set.value),
                    _ => format!("{key} (by default {value})"),
                }
            });
        // A value that does not parse has been reported, and its default is not in force.
        let is_parsed = |key| trial.number(key).is_some() || trial.get(key).is_none();
        if is_parsed(low)
            && is_parsed(high)
            && let Some(set) = small.or(large)
        {
            let cause = format!("{small_name} is not below {large_name}");
            trial.fail(&set.name, &set.origin, &cause, format!("Set {low} below {high}."));
        }
    }
    within(trial, "shutdownGracePeriod", 1.0, ANY, "0s, or 1s and longer");
    within(trial, "shutdownGracePeriodCriticalPods", 1.0, ANY, "0s, or 1s and longer");
}

/// Settings that need another, or cannot stand another.
fn companions(trial: &mut Trial) {
    let needs = |trial: &mut Trial, set: Option<Set>, is_met: bool, other: &str| {
        if let Some(set) = set.filter(|_| !is_met) {
            let fix = format!("Set {other} too, or remove {}.", set.name);
            trial.refuse(&set, &format!("needs {other}"), fix);
        }
    };
    let flag =
        |trial: &Trial, name| trial.flag(name).filter(|it| !["", "false"].contains(&&*it.value));
    needs(trial, trial.text("systemCgroups"), trial.text("cgroupRoot").is_some(), "cgroupRoot");
    let has_lock = flag(trial, "lock-file").is_some();
    needs(trial, flag(trial, "exit-on-lock-contention"), has_lock, "--lock-file");
    let has_plugins = flag(trial, "image-credential-provider-bin-dir").is_some()
        || trial.is_off("KubeletCredentialProviders")
        || trial.managed;
    let providers = flag(trial, "image-credential-provider-config");
    needs(trial, providers, has_plugins, "--image-credential-provider-bin-dir");
    let has_handler = trial.is("enableSystemLogHandler", "false").is_none();
    needs(
        trial,
        trial.is("enableSystemLogQuery", "true"),
        has_handler,
        "enableSystemLogHandler: true",
    );
    let options = trial.map("cpuManagerPolicyOptions").into_values().next();
    needs(
        trial,
        options,
        trial.is("cpuManagerPolicy", "static").is_some(),
        "cpuManagerPolicy: static",
    );

    let parallel = trial.number("maxParallelImagePulls").filter(|set| set.value > 1.0);
    if let Some(set) = parallel {
        // The default follows this key only within the main file.
        let is_serial = match trial.get("serializeImagePulls") {
            Some(serial) => serial.value == "true",
            None => trial.is_drop_in(&set.origin),
        };
        needs(trial, Some(set.with(String::new())), !is_serial, "serializeImagePulls: false");
    }
    let by_priority = trial.settings.configured("shutdownGracePeriodByPodPriority");
    if by_priority.is_some_and(|list| !list.value.items().is_empty() && trial.since(24))
        && let Some(set) = number(trial, "shutdownGracePeriod")
    {
        let fix = format!("Remove {}.", set.name);
        trial.refuse(&set, "stands beside shutdownGracePeriodByPodPriority", fix);
    }
    if trial.is("logging.format", "json").is_some()
        && let Some(set) = flag(trial, "vmodule")
    {
        trial.refuse(&set, "works only with the text log format", "Remove --vmodule.");
    }
}

/// What the kubelet needs in order to reach its runtime and the API server.
fn runtime(trial: &mut Trial) {
    let endpoint = trial.get("containerRuntimeEndpoint");
    let kind = trial.flag("container-runtime").filter(|_| trial.before(27));
    let is_remote = trial.since(24) || kind.as_ref().is_some_and(|kind| kind.value == "remote");
    if let Some(set) = kind.filter(|kind| kind.value != "remote" && trial.since(17)) {
        if trial.since(24) {
            trial.want(&set, "remote");
        } else if set.value != "docker" {
            trial.want(&set, "remote or docker");
        }
    }
    if is_remote {
        within(trial, "containerLogMaxFiles", 2.0, ANY, "2 or more");
        if let Some(set) =
            trial.get("containerLogMaxSize").filter(|it| go::quantity(&it.value).is_none())
        {
            trial.want(&set, "a size such as 10Mi");
        }
        let is_usable =
            |url: &str| url.split_once("://").is_none_or(|it| ["unix", "tcp"].contains(&it.0));
        if let Some(set) =
            endpoint.as_ref().filter(|it| it.value.is_empty() || !is_usable(&it.value))
        {
            trial.want(set, "the runtime's socket, such as unix:///run/containerd/containerd.sock");
        }
    }
    // A launcher adds these flags itself.
    let first = trial.settings.command.flags.first().map(|flag| flag.origin.clone());
    let Some(unit): Option<Origin> = first.filter(|_| !trial.managed) else { return };
    if endpoint.is_none() && trial.since(24) && trial.before(27) {
        let fix = "Add --container-runtime-endpoint with the socket of a CRI runtime.";
        trial.fail("endpoint", &unit, "--container-runtime-endpoint is not given", fix);
    }
    // A config file turns both webhooks on by default; flags alone leave them off.
    let by_default = trial.flag("config").filter(|it| !it.value.is_empty() && trial.since(17));
    let webhook = [("authentication.webhook.enabled", "true"), ("authorization.mode", "Webhook")]
        .into_iter()
        .find_map(|(key, on)| trial.get(key).map_or(by_default.clone(), |_| trial.is(key, on)));
    if let Some(set) =
        webhook.filter(|_| trial.flag("kubeconfig").is_none_or(|it| it.value.is_empty()))
    {
        let cause = "webhook authentication or authorization is on, and --kubeconfig is not given";
        trial.fail("kubeconfig", &set.origin, cause, "Give --kubeconfig this node's kubeconfig.");
    }
}
