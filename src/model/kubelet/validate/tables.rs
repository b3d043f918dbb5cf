//! The values that each config key may have. Most are from `ValidateKubeletConfiguration` in
//! `pkg/kubelet/apis/config/validation/validation.go`; the rest stop the kubelet later in its start.

use std::ops::RangeInclusive;

pub const ANY: f64 = f64::INFINITY;

/// For a number, or a duration in seconds.
pub struct Bounds {
    pub allowed: RangeInclusive<f64>,
    pub in_words: &'static str,
}

impl Bounds {
    pub const fn new(allowed: RangeInclusive<f64>, in_words: &'static str) -> Self {
        Self { allowed, in_words }
    }
}

const PORT_OR_OFF: Bounds = Bounds::new(0.0..=65535.0, "a port, or 0");
const PERCENT: Bounds = Bounds::new(0.0..=100.0, "from 0 to 100");
const BIT: Bounds = Bounds::new(0.0..=31.0, "from 0 to 31");
const NOT_NEGATIVE: Bounds = Bounds::new(0.0..=ANY, "zero or more");
const POSITIVE: Bounds = Bounds::new(1.0..=ANY, "1 or more");

pub struct Range {
    /// The first minor with the rule; 0 where it holds for an unknown version too.
    pub since: u32,
    pub key: &'static str,
    pub bounds: Bounds,
}

pub const RANGES: &[Range] = &[
    Range { since: 0, key: "port", bounds: Bounds::new(1.0..=65535.0, "a port from 1 to 65535") },
    Range { since: 0, key: "healthzPort", bounds: PORT_OR_OFF },
    Range { since: 0, key: "readOnlyPort", bounds: PORT_OR_OFF },
    Range {
        since: 0,
        key: "oomScoreAdj",
        bounds: Bounds::new(-1000.0..=1000.0, "from -1000 to 1000"),
    },
    Range { since: 0, key: "imageGCHighThresholdPercent", bounds: PERCENT },
    Range { since: 0, key: "imageGCLowThresholdPercent", bounds: PERCENT },
    Range { since: 0, key: "iptablesDropBit", bounds: BIT },
    Range { since: 0, key: "iptablesMasqueradeBit", bounds: BIT },
    Range { since: 0, key: "syncFrequency", bounds: Bounds::new(1e-9..=ANY, "longer than 0s") },
    Range { since: 17, key: "eventBurst", bounds: NOT_NEGATIVE },
    Range { since: 17, key: "eventRecordQPS", bounds: NOT_NEGATIVE },
    Range { since: 17, key: "kubeAPIBurst", bounds: NOT_NEGATIVE },
    Range { since: 17, key: "kubeAPIQPS", bounds: NOT_NEGATIVE },
    Range { since: 17, key: "maxOpenFiles", bounds: NOT_NEGATIVE },
    Range { since: 17, key: "maxPods", bounds: NOT_NEGATIVE },
    Range { since: 17, key: "podsPerCore", bounds: NOT_NEGATIVE },
    Range { since: 17, key: "registryBurst", bounds: NOT_NEGATIVE },
    Range { since: 17, key: "registryPullQPS", bounds: NOT_NEGATIVE },
    Range { since: 17, key: "nodeLeaseDurationSeconds", bounds: POSITIVE },
    Range { since: 17, key: "nodeStatusMaxImages", bounds: Bounds::new(-1.0..=ANY, "-1 or more") },
    Range {
        since: 22,
        key: "memoryThrottlingFactor",
        bounds: Bounds::new(1e-9..=1.0, "above 0 and at most 1"),
    },
    Range {
        since: 25,
        key: "tracing.samplingRatePerMillion",
        bounds: Bounds::new(0.0..=1e6, "from 0 to 1000000"),
    },
    Range { since: 29, key: "maxParallelImagePulls", bounds: POSITIVE },
    Range { since: 29, key: "imageMaximumGCAge", bounds: NOT_NEGATIVE },
    Range { since: 30, key: "containerLogMaxWorkers", bounds: POSITIVE },
    Range {
        since: 30,
        key: "containerLogMonitorInterval",
        bounds: Bounds::new(3.0..=ANY, "3s or longer"),
    },
    Range {
        since: 32,
        key: "crashLoopBackOff.maxContainerRestartPeriod",
        bounds: Bounds::new(1.0..=300.0, "from 1s to 5m"),
    },
    Range { since: 36, key: "imageMinimumGCAge", bounds: NOT_NEGATIVE },
];

pub struct Choice {
    pub key: &'static str,
    /// Without this gate, the key is not looked at.
    pub gate: Option<&'static str>,
    pub values: &'static [&'static str],
}

pub const CHOICES: &[Choice] = &[
    Choice { key: "authorization.mode", gate: None, values: &["Webhook", "AlwaysAllow"] },
    Choice {
        key: "hairpinMode",
        gate: None,
        values: &["promiscuous-bridge", "hairpin-veth", "none"],
    },
    Choice {
        key: "configMapAndSecretChangeDetectionStrategy",
        gate: None,
        values: &["Watch", "Cache", "Get"],
    },
    Choice { key: "cpuManagerPolicy", gate: Some("CPUManager"), values: &["none", "static"] },
    Choice { key: "memoryManagerPolicy", gate: Some("MemoryManager"), values: &["None", "Static"] },
    Choice {
        key: "topologyManagerPolicy",
        gate: None,
        values: &["none", "best-effort", "restricted", "single-numa-node"],
    },
    Choice { key: "topologyManagerScope", gate: None, values: &["container", "pod"] },
    Choice { key: "logging.format", gate: None, values: &["text", "json"] },
    Choice {
        key: "tlsMinVersion",
        gate: None,
        values: &["VersionTLS10", "VersionTLS11", "VersionTLS12", "VersionTLS13"],
    },
];

pub struct Gated {
    /// The first minor with the rule.
    pub since: u32,
    pub key: &'static str,
    /// The one value that needs no gate.
    pub free: &'static str,
    pub gate: &'static str,
}

pub const GATED: &[Gated] = &[
    Gated {
        since: 17,
        key: "serverTLSBootstrap",
        free: "false",
        gate: "RotateKubeletServerCertificate",
    },
    Gated { since: 17, key: "topologyManagerPolicy", free: "none", gate: "TopologyManager" },
    Gated { since: 20, key: "topologyManagerScope", free: "container", gate: "TopologyManager" },
    Gated { since: 20, key: "cpuCFSQuotaPeriod", free: "100ms", gate: "CustomCPUCFSQuotaPeriod" },
    Gated { since: 20, key: "shutdownGracePeriod", free: "0s", gate: "GracefulNodeShutdown" },
    Gated { since: 22, key: "memorySwap.swapBehavior", free: "", gate: "NodeSwap" },
    Gated { since: 22, key: "seccompDefault", free: "false", gate: "SeccompDefault" },
    Gated { since: 25, key: "logging.format", free: "text", gate: "LoggingBetaOptions" },
    Gated {
        since: 25,
        key: "logging.options.json.splitStream",
        free: "false",
        gate: "LoggingAlphaOptions",
    },
    Gated { since: 25, key: "tracing.endpoint", free: "", gate: "KubeletTracing" },
    Gated { since: 25, key: "tracing.samplingRatePerMillion", free: "", gate: "KubeletTracing" },
    Gated { since: 29, key: "imageMaximumGCAge", free: "0s", gate: "ImageMaximumGCAge" },
    Gated { since: 29, key: "enableSystemLogQuery", free: "false", gate: "NodeLogQuery" },
    Gated {
        since: 32,
        key: "crashLoopBackOff.maxContainerRestartPeriod",
        free: "",
        gate: "KubeletCrashLoopBackOffMax",
    },
    Gated {
        since: 33,
        key: "imagePullCredentialsVerificationPolicy",
        free: "",
        gate: "KubeletEnsureSecretPulledImages",
    },
];
