//! Each value in force, by itself. Follows `ValidateKubeletConfiguration` in
//! `pkg/kubelet/apis/config/validation/validation.go`.

use super::{
    tables::{Bounds, CHOICES, Choice, GATED, Gated, RANGES, Range},
    validator::{Effective, Validator},
};
use crate::model::kubelet::go;

const OFF_AT_ZERO: [&str; 3] =
    ["imageMaximumGCAge", "shutdownGracePeriod", "shutdownGracePeriodCriticalPods"];
const DROP_IN_VARIABLE: &str = "KUBELET_CONFIG_DROPIN_DIR_ALPHA";

pub fn validate(validator: &mut Validator) {
    for &Range { since, key, ref bounds } in RANGES {
        if since == 0 || validator.since(since) {
            within(validator, key, bounds);
        }
    }
    for &Choice { key, gate, values } in CHOICES {
        if validator.get(key).is_some() && !gate.is_some_and(|gate| validator.is_off(gate)) {
            one_of(validator, key, values);
        }
    }
    for &Gated { since, key, free, gate } in GATED {
        let setting = validator.get(key).filter(|setting| !go::same(&setting.value, free));
        if let Some(setting) = setting
            && validator.since(since)
            && validator.is_off(gate)
        {
            let cause = format!("needs the feature gate {gate}, which is off");
            validator.reject(
                &setting,
                &cause,
                format!("Remove {}, or turn {gate} on.", setting.name),
            );
        }
    }
    by_version(validator);
}

/// A number, unless it is a zero that switches its feature off.
pub fn number(validator: &Validator, key: &str) -> Option<Effective<f64>> {
    validator.number(key).filter(|setting| setting.value != 0.0 || !OFF_AT_ZERO.contains(&key))
}

pub fn within(validator: &mut Validator, key: &str, bounds: &Bounds) {
    let is_outside =
        number(validator, key).is_some_and(|setting| !bounds.allowed.contains(&setting.value));
    if let Some(setting) = validator.get(key)
        && is_outside
    {
        validator.must_be(&setting, bounds.in_words);
    }
}

fn one_of(validator: &mut Validator, key: &str, choices: &[&str]) {
    let is_default = |setting: &Effective| key == "tlsMinVersion" && setting.value.is_empty();
    if let Some(setting) =
        validator.get(key).filter(|it| !choices.contains(&&*it.value) && !is_default(it))
    {
        validator.must_be(&setting, &format!("one of {}", choices.join(", ")));
    }
}

fn by_version(validator: &mut Validator) {
    if !validator.is_off("CustomCPUCFSQuotaPeriod") {
        let (least, wanted) =
            if validator.since(29) { (1e-3, "from 1ms to 1s") } else { (1e-6, "from 1us to 1s") };
        within(validator, "cpuCFSQuotaPeriod", &Bounds::new(least..=1.0, wanted));
    }
    if validator.version.is_some() {
        let other = if validator.since(30) { "NoSwap" } else { "UnlimitedSwap" };
        one_of(validator, "memorySwap.swapBehavior", &["LimitedSwap", other]);
    }
    let previous = validator.minor().map(|minor| format!("1.{}", minor.saturating_sub(1)));
    if let Some(previous) = previous
        && validator.since(20)
    {
        one_of(validator, "showHiddenMetricsForVersion", &[&previous]);
    }
    if let Some(setting) = validator.is("runOnce", "true") {
        validator.reject(
            &setting,
            "ends the kubelet after one pass",
            format!("Remove {}.", setting.name),
        );
    }
    // The main file's relative paths are joined to its directory, which cleans them.
    let is_as_written = |setting: &Effective| {
        setting.value.starts_with('/') || validator.is_drop_in(&setting.origin)
    };
    if let Some(setting) = validator.text("podLogsDir").filter(is_as_written) {
        let is_clean = |rest: &str| rest.split('/').all(|part| !matches!(part, "" | "." | ".."));
        if !setting.value.is_ascii() || !setting.value.strip_prefix('/').is_some_and(is_clean) {
            validator.must_be(&setting, "an absolute path with no `/` at its end");
        }
    }
    if validator
        .number("userNamespaces.idsPerPod")
        .is_some_and(|it| it.value < 1.0 || it.value % 65536.0 > 0.0)
        && let Some(setting) = validator.get("userNamespaces.idsPerPod")
    {
        validator.must_be(&setting, "a multiple of 65536");
    }
    let has_variable = validator.settings.environment.iter().any(|it| it == DROP_IN_VARIABLE);
    if let Some(setting) = validator.flag("config-dir").filter(|it| !it.value.is_empty())
        && validator.before(30)
        && !has_variable
    {
        let cause = format!("needs the variable {DROP_IN_VARIABLE} before 1.30");
        let fix =
            format!("Move the drop-ins' keys into the config file, and remove {}.", setting.name);
        validator.reject(&setting, &cause, fix);
    }
    if let Some(setting) =
        validator.text("cgroupDriver").filter(|it| !["systemd", "cgroupfs"].contains(&&*it.value))
    {
        let message = format!(
            "{} is {:?}, which the kubelet takes for cgroupfs",
            setting.name, setting.value
        );
        validator.warn(
            &setting.name,
            &setting.origin,
            message,
            "Name the runtime's driver: systemd or cgroupfs.",
        );
    }
}
