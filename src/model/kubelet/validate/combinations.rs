//! Settings that bear on one another. Follows `ValidateKubeletConfiguration` in
//! `pkg/kubelet/apis/config/validation/validation.go`.

use super::{
    tables::{ANY, Bounds},
    validator::{Effective, Validator},
    values::{number, within},
};

const GRACE_PERIOD: Bounds = Bounds::new(1.0..=ANY, "0s, or 1s and longer");

pub fn validate(validator: &mut Validator) {
    orders(validator);
    companions(validator);
}

/// Two config keys of which one has to be the smaller.
struct Ordered {
    low: &'static str,
    low_default: f64,
    high: &'static str,
    high_default: f64,
    may_equal: bool,
}

fn orders(validator: &mut Validator) {
    let pairs = [
        Ordered {
            low: "imageGCLowThresholdPercent",
            low_default: 80.0,
            high: "imageGCHighThresholdPercent",
            high_default: 85.0,
            may_equal: validator.before(17),
        },
        Ordered {
            low: "shutdownGracePeriodCriticalPods",
            low_default: 0.0,
            high: "shutdownGracePeriod",
            high_default: 0.0,
            may_equal: true,
        },
        Ordered {
            low: "imageMinimumGCAge",
            low_default: 120.0,
            high: "imageMaximumGCAge",
            high_default: ANY,
            may_equal: false,
        },
    ];
    for Ordered { low, low_default, high, high_default, may_equal } in pairs {
        let (small, large) = (number(validator, low), number(validator, high));
        let [a, b] = [(&small, low_default), (&large, high_default)]
            .map(|(setting, default)| setting.as_ref().map_or(default, |setting| setting.value));
        if a < b || may_equal && a == b {
            continue;
        }
        let [small_name, large_name] =
            [(&small, low, a), (&large, high, b)].map(|(setting, key, value)| {
                match (setting, validator.get(key)) {
                    (Some(_), Some(setting)) => format!("{} ({})", setting.name, setting.value),
                    _ => format!("{key} (by default {value})"),
                }
            });
        // A value that does not parse has been reported, and its default is not in force.
        let is_parsed = |key| validator.number(key).is_some() || validator.get(key).is_none();
        if is_parsed(low)
            && is_parsed(high)
            && let Some(setting) = small.or(large)
        {
            let cause = format!("{small_name} is not below {large_name}");
            validator.fail(
                &setting.name,
                &setting.origin,
                &cause,
                format!("Set {low} below {high}."),
            );
        }
    }
    within(validator, "shutdownGracePeriod", &GRACE_PERIOD);
    within(validator, "shutdownGracePeriodCriticalPods", &GRACE_PERIOD);
}

/// Settings that need another, or cannot stand another.
fn companions(validator: &mut Validator) {
    let needs =
        |validator: &mut Validator, setting: Option<Effective>, is_met: bool, other: &str| {
            if let Some(setting) = setting
                && !is_met
            {
                let fix = format!("Set {other} too, or remove {}.", setting.name);
                validator.reject(&setting, &format!("needs {other}"), fix);
            }
        };
    let flag = |validator: &Validator, name| {
        validator.flag(name).filter(|it| !["", "false"].contains(&&*it.value))
    };
    needs(
        validator,
        validator.text("systemCgroups"),
        validator.text("cgroupRoot").is_some(),
        "cgroupRoot",
    );
    let has_lock = flag(validator, "lock-file").is_some();
    needs(validator, flag(validator, "exit-on-lock-contention"), has_lock, "--lock-file");
    let has_plugins = flag(validator, "image-credential-provider-bin-dir").is_some()
        || validator.is_off("KubeletCredentialProviders")
        || validator.managed;
    let providers = flag(validator, "image-credential-provider-config");
    needs(validator, providers, has_plugins, "--image-credential-provider-bin-dir");
    let has_handler = validator.is("enableSystemLogHandler", "false").is_none();
    needs(
        validator,
        validator.is("enableSystemLogQuery", "true"),
        has_handler,
        "enableSystemLogHandler: true",
    );
    let options = validator.map("cpuManagerPolicyOptions").into_values().next();
    needs(
        validator,
        options,
        validator.is("cpuManagerPolicy", "static").is_some(),
        "cpuManagerPolicy: static",
    );

    let parallel = validator.number("maxParallelImagePulls").filter(|setting| setting.value > 1.0);
    if let Some(setting) = parallel {
        // The default follows this key only within the main file.
        let is_serial = match validator.get("serializeImagePulls") {
            Some(serial) => serial.value == "true",
            None => validator.is_drop_in(&setting.origin),
        };
        needs(
            validator,
            Some(setting.with(String::new())),
            !is_serial,
            "serializeImagePulls: false",
        );
    }
    let by_priority = validator.settings.configured("shutdownGracePeriodByPodPriority");
    if by_priority.is_some_and(|list| !list.value.items().is_empty() && validator.since(24))
        && let Some(setting) = number(validator, "shutdownGracePeriod")
    {
        let fix = format!("Remove {}.", setting.name);
        validator.reject(&setting, "stands beside shutdownGracePeriodByPodPriority", fix);
    }
    if validator.is("logging.format", "json").is_some()
        && let Some(setting) = flag(validator, "vmodule")
    {
        validator.reject(&setting, "works only with the text log format", "Remove --vmodule.");
    }
}
