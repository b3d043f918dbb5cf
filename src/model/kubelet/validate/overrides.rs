//! Settings that another one overrides without a word from the kubelet. Follows
//! `kubeletConfigFlagPrecedence` in `cmd/kubelet/app/server.go`.

use std::collections::HashMap;

use super::validator::Validator;
use crate::{
    model::kubelet::{
        Flag,
        catalog::{self, CONFIG},
        go::same,
    },
    syntax::{Origin, yaml::Node},
};

/// kubeadm wrote these defaults into the config file, and what it had detected into flags.
const WRITTEN_OUT: [(&str, &str); 2] =
    [("cgroupDriver", "cgroupfs"), ("resolvConf", "/etc/resolv.conf")];

pub fn validate(validator: &mut Validator) {
    // There the platform writes the flags, and overriding them is how it is configured.
    if !validator.managed {
        repeated_flags(validator);
        catalog::keys_with_flags().for_each(|(key, flag)| shadowed_key(validator, key, flag));
    }
}

fn overridden(validator: &mut Validator, lost: &str, at: &Origin, by: &str, winner: &Origin) {
    let message = format!("{lost} has no effect: {by} in {winner} overrides it");
    validator.warn(lost, at, message, "Keep the setting that you mean, and remove the other.");
}

fn repeated_flags(validator: &mut Validator) {
    let mut in_force: HashMap<(&str, &str), (&str, &Flag)> = HashMap::new();
    for flag in validator.settings.command.flags.iter().rev() {
        // These add up. Raising the log level for a while is no mistake.
        if matches!(flag.kind, "strings" | "headers" | "numa" | "vmodule" | "level") {
            continue;
        }
        let parts: Vec<(&str, &str)> = match flag.pairs() {
            Some(pairs) => pairs.collect(),
            None => vec![("", &flag.value)],
        };
        for (key, value) in parts.into_iter().rev() {
            let (last, winner) = *in_force.entry((&flag.name, key)).or_insert((value, flag));
            if !same(value, last) && !value.is_empty() {
                let shown = |value| match key {
                    "" => format!("--{}={value}", flag.name),
                    _ => format!("{key}={value} of --{}", flag.name),
                };
                overridden(validator, &shown(value), &flag.origin, &shown(last), &winner.origin);
            }
        }
    }
}

fn shadowed_key(validator: &mut Validator, key: &str, flag: &str) {
    let Some(given) = validator.flag(flag) else { return };
    let (settings, found) = (validator.settings, CONFIG.look_up(key, validator.minor()));
    if found.presence.is_absent() {
        return;
    }
    let mut lose = |lost: &str, at| overridden(validator, lost, at, &given.name, &given.origin);
    match found.kind() {
        Some("map") => {
            let (kept, pairs) = (settings.flag_pairs(flag), settings.configured_pairs(key));
            // Gates merge by name; any other map is replaced whole.
            let survives = |name, value| match kept.get(name) {
                Some(kept) => same(&kept.value, value),
                None => key == "featureGates",
            };
            if let Some((name, lost)) = pairs.iter().find(|(name, it)| !survives(*name, &it.value))
            {
                lose(&format!("{name} in {key}"), &lost.origin);
            }
        }
        Some("list") => {
            let (Some(lost), Some(kept)) = (settings.configured(key), settings.list(flag, key))
            else {
                return;
            };
            let is_kept = |item: &Node| match item.get("key") {
                Some(taint) => taint.as_str().is_some_and(|name| given.value.contains(name)),
                None => item.scalar().is_none_or(|item| kept.value.contains(&item)),
            };
            if !lost.value.items().iter().all(is_kept) {
                lose(key, &lost.origin);
            }
        }
        _ => {
            let Some(lost) = validator.configured(key) else { return };
            let is_stock = validator.before(21) && WRITTEN_OUT.contains(&(key, &lost.value));
            if !same(&lost.value, &given.value) && !is_stock {
                let by = format!("{}={}", given.name, given.value);
                overridden(
                    validator,
                    &format!("{key}: {}", lost.value),
                    &lost.origin,
                    &by,
                    &given.origin,
                );
            }
        }
    }
}
