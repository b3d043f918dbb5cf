use regex_lite::Regex;
use serde_json::Value;

use super::removed;
use crate::{
    check::{Check, Outcome, Scope},
    config::Config,
    inventory::{
        Inventory,
        model::Host,
        release::lost_its_zero,
        tally::{Ruling, Tally, fail, warn},
        value::{self, OrOpaque},
    },
    model::Gap,
};

pub const CHECK: Check<Inventory> = Check {
    id: "inventory.variables",
    title: "The installer will accept the variables",
    explain: "\
## What it looks at
What the release's own sanity checks would stop at, as far as an inventory shows it: removed
variables; the deployment type; the form of `openshift_release`, `openshift_image_tag` and
`openshift_pkg_version`; more than one network plugin; the session secrets' lengths; NFS for
logging or metrics; a file name in an htpasswd provider; lists and maps that do not parse; image
prefixes outside the allowed registries; and a password for Red Hat's registry.

Also `openshift_release=3.10` without quotes, which Ansible reads as 3.1, and variables that 3.10
accepts and then ignores.

## Why it matters
The installer stops at the first such fault, minutes into a run, and shows the next only on the
next run. What it ignores is lost silently.

## How to fix it
Each finding names the variable, and what to write in its place.",
    scope: Scope::Cluster,
    needs: &[],
    run,
};

const TYPE: &str = "openshift_deployment_type";
const PROVIDERS: &str = "openshift_master_identity_providers";
const ALLOWED: &str = "openshift_master_image_policy_allowed_registries_for_import";
const POLICY: &str = "openshift_master_image_policy_config";

/// Those that must be a list or a map.
const STRUCTURES: [&str; 16] = [
    "container_runtime_extra_storage",
    "openshift_additional_projects",
    "openshift_additional_repos",
    "openshift_builddefaults_json",
    "openshift_buildoverrides_json",
    "openshift_crio_docker_gc_node_selector",
    "openshift_hosted_routers",
    "openshift_master_admission_plugin_config",
    "openshift_master_audit_config",
    "openshift_master_htpasswd_users",
    "openshift_master_oauth_templates",
    "openshift_master_open_ports",
    "openshift_node_open_ports",
    ALLOWED,
    POLICY,
    PROVIDERS,
];

type Rule = fn(&Host) -> Ruling;

/// Each with the first release that insists on it.
const RULES: [(u32, Rule); 5] = [
    (0, network_plugin),
    (10, session_secrets),
    (10, htpasswd),
    (11, allowed_registries),
    (11, registry_password),
];

fn run(inventory: &Inventory, _: &Config) -> Outcome {
    let (hosts, release) = (&inventory.hosts, inventory.release);
    if hosts.is_empty() {
        return Err(Gap::skip("the inventory has no host"));
    }
    let mut tally = Tally::new(inventory);
    tally.each(hosts, |host| deployment_type(host, release.0));
    for (_, rule) in RULES.into_iter().filter(|(since, _)| release.0 >= *since) {
        tally.each(hosts, rule);
    }
    // Host by host, so that each one's variables stay in the CPU's cache for all of these keys.
    let refused = Vec::from_iter(removed::refused_by(release.0));
    for host in hosts {
        for (key, fix) in refused.iter().filter(|(key, _)| host.raw(key).is_some()) {
            tally.each([host], |_| Ok(Some(fail(key, format!("{release} refuses {key}"), *fix))));
        }
    }
    for (key, fix) in [
        ("openshift_node_labels", removed::TO_LABELS),
        ("openshift_node_kubelet_args", removed::TO_EDITS),
    ] {
        match release.0 {
            ..10 => tally.each(hosts, |host| parses(host, key)),
            10 => tally.each(hosts.iter().filter(|host| host.has(key)), |_| {
                Ok(Some(warn(key, format!("in 3.10 the node group takes the place of {key}"), fix)))
            }),
            _ => {}
        }
    }
    if release.0 >= 11 {
        for key in STRUCTURES.iter() {
            tally.each(hosts, |host| parses(host, key));
        }
    }
    if release.0 >= 9 {
        for component in ["logging", "loggingops", "metrics"] {
            let key = format!("openshift_{component}_storage_kind");
            tally.each(hosts, |host| nfs(host, &key));
        }
    }
    versions(inventory, &mut tally);
    tally.finish()
}

fn type_of(host: &Host) -> OrOpaque<String> {
    let key = if host.has(TYPE) { TYPE } else { "deployment_type" };
    Ok(host.text(key)?.unwrap_or_default().into())
}

fn deployment_type(host: &Host, minor: u32) -> Ruling {
    let why = match &*type_of(host)? {
        "origin" | "openshift-enterprise" => return Ok(None),
        "online" | "enterprise" | "atomic-enterprise" if minor <= 6 => return Ok(None),
        "" => "is not set",
        text if text.contains('#') => {
            "has a comment after it, which in a :vars section is part of the value"
        }
        _ => "is not one that the installer knows",
    };
    let fix = "Set it to origin or openshift-enterprise, for all of OSEv3.";
    Ok(Some(fail(TYPE, format!("{TYPE} {why}"), fix)))
}

fn versions(inventory: &Inventory, tally: &mut Tally) {
    let release = match inventory.release.0 {
        9.. => r"^v?\d+\.\d+(\.\d+)?$",
        _ => r"^v?\d+(\.\d+){1,3}$",
    };
    let forms = [
        ("openshift_release", None, release, "v3.11"),
        ("openshift_pkg_version", None, "^-", "-3.11.0"),
        ("openshift_image_tag", Some("origin"), r"^(latest$|v?\d+\.\d+)", "v3.11.0"),
        (
            "openshift_image_tag",
            Some("openshift-enterprise"),
            r"^(latest|v\d+(\.\d+)+(-\d+(\.\d+)*)?)$",
            "v3.11.43",
        ),
    ];
    for (key, only_for, pattern, example) in forms {
        let pattern = Regex::new(pattern).expect("a valid pattern");
        let mut last_good = None;
        tally.each(&inventory.hosts, |host| {
            let Some(text) = host.text(key)? else { return Ok(None) };
            if only_for.is_some_and(|kind| type_of(host).is_ok_and(|ours| ours != kind)) {
                return Ok(None);
            } else if inventory.release.0 != 1 && host.raw(key).is_some_and(lost_its_zero) {
                let message = format!("{key} is the number 3.1, as 3.10 without quotes is");
                return Ok(Some(fail(key, message, "Write v3.10.")));
            } else if last_good.as_ref() == Some(&text) || pattern.is_match(&text) {
                last_good = Some(text);
                return Ok(None);
            }
            let message = format!("{key} is not in a form that the installer takes");
            Ok(Some(fail(key, message, format!("Write it like {example}."))))
        });
    }
}

fn network_plugin(host: &Host) -> Ruling {
    const PLUGINS: [&str; 7] = [
        "openshift_use_openshift_sdn",
        "openshift_use_calico",
        "openshift_use_contiv",
        "openshift_use_flannel",
        "openshift_use_kuryr",
        "openshift_use_nsx",
        "openshift_use_nuage",
    ];
    let mut on = Vec::new();
    for key in PLUGINS {
        on.extend(host.flag(key, key == PLUGINS[0])?.then_some(key));
    }
    Ok(on.get(1).map(|key| {
        let message = format!("more than one network plugin is on: {}", on.join(", "));
        fail(key, message, format!("Keep one. {} is on unless it is set to false.", PLUGINS[0]))
    }))
}

fn session_secrets(host: &Host) -> Ruling {
    const AUTH: &str = "openshift_master_session_auth_secrets";
    const ENCRYPTION: &str = "openshift_master_session_encryption_secrets";
    if !host.has(AUTH) && !host.has(ENCRYPTION) {
        return Ok(None);
    }
    let lengths = |key| -> OrOpaque<Option<Vec<usize>>> {
        let length = |secret| Ok(value::text(value::readable(key, secret)?).chars().count());
        let secrets = host.get(key)?.and_then(Value::as_array);
        secrets.map(|secrets| secrets.iter().map(length).collect()).transpose()
    };
    let lists = lengths(AUTH)?.zip(lengths(ENCRYPTION)?).filter(|(a, e)| a.len() == e.len());
    let (key, message) = match lists {
        None if host.has(AUTH) => {
            (AUTH, format!("{AUTH} and {ENCRYPTION} are not lists of one length"))
        }
        None => (ENCRYPTION, format!("{ENCRYPTION} is set without {AUTH}")),
        Some((auth, _)) if auth.iter().any(|length| *length < 32) => {
            (AUTH, format!("a secret in {AUTH} is shorter than 32 characters"))
        }
        Some((_, encryption)) if encryption.iter().any(|length| ![16, 24, 32].contains(length)) => {
            (ENCRYPTION, format!("a secret in {ENCRYPTION} is not 16, 24 or 32 characters long"))
        }
        _ => return Ok(None),
    };
    Ok(Some(fail(key, message, "Give both as lists of as many secrets, of 32 characters each.")))
}

fn nfs(host: &Host, key: &str) -> Ruling {
    const ANYWAY: &str = "openshift_enable_unsupported_configurations";
    let refused = host.text(key)?.as_deref() == Some("nfs") && !host.flag(ANYWAY, false)?;
    Ok(refused.then(|| {
        let fix = format!("Use block storage, or accept the risk with {ANYWAY}=true.");
        fail(key, format!("{key} is nfs, which the installer refuses"), fix)
    }))
}

fn htpasswd(host: &Host) -> Ruling {
    if host.flag("openshift_master_manage_htpasswd", false)? {
        return Ok(None);
    }
    let providers = host.get(PROVIDERS)?.and_then(Value::as_array).into_iter().flatten();
    let mut ours = providers.filter(|p| p["kind"] == "HTPasswdPasswordIdentityProvider");
    let keys = ["file", "fileName", "file_name", "filename"];
    let key = ours.find_map(|provider| keys.into_iter().find(|key| provider.get(key).is_some()));
    Ok(key.map(|key| {
        let message = format!("an htpasswd provider in {PROVIDERS} has the key {key}");
        fail(
            PROVIDERS,
            message,
            "Remove the key, and keep the file at /etc/origin/master/htpasswd.",
        )
    }))
}

fn parses(host: &Host, key: &str) -> Ruling {
    let is_text = host.structure(key)?.is_some_and(|value| value.is_string());
    let fix = "Check its quotes and brackets. In an INI file it must stand on one line, and after \
               a host's name inside double quotes.";
    Ok(is_text.then(|| fail(key, format!("{key} does not parse as a list or a map"), fix)))
}

fn allowed_registries(host: &Host) -> Ruling {
    let (own, policy) = (host.structure(ALLOWED)?, host.structure(POLICY)?);
    let (key, list) = match (&own, &policy) {
        (Some(list), _) => (ALLOWED, &**list),
        (None, Some(policy)) => {
            (POLICY, value::readable(POLICY, &policy["allowedRegistriesForImport"])?)
        }
        _ => return Ok(None),
    };
    let Some(list) = list.as_array() else { return Ok(None) };
    let mut patterns = Vec::new();
    for item in list {
        let name = value::text(value::readable(key, item.get("domainName").unwrap_or(item))?);
        patterns.extend(glob::Pattern::new(name.split(':').next().unwrap_or_default()));
    }
    for user in [
        "openshift_metrics_image_prefix",
        "openshift_logging_image_prefix",
        "openshift_service_catalog_image_prefix",
        "openshift_docker_insecure_registries",
    ] {
        let Some(images) = host.get(user)?.filter(|images| *images != "") else { continue };
        for image in images.as_array().map_or(std::slice::from_ref(images), Vec::as_slice) {
            let image = value::text(value::readable(user, image)?).to_lowercase();
            let registry = image.rsplit("://").next().and_then(|i| i.split(['/', ':']).next());
            if !patterns.iter().any(|pattern| pattern.matches(registry.unwrap_or_default())) {
                let message = format!("{user} names a registry that {key} does not allow");
                return Ok(Some(fail(user, message, "Add the registry to the allowed ones.")));
            }
        }
    }
    Ok(None)
}

fn registry_password(host: &Host) -> Ruling {
    if host.has("oreg_auth_password") {
        return Ok(None);
    }
    let (key, needed) = match host.get("oreg_url")? {
        Some(url) => ("oreg_url", value::text(url).contains("registry.redhat.io")),
        None => (TYPE, type_of(host)? == "openshift-enterprise"),
    };
    let message = "images come from registry.redhat.io, and oreg_auth_password is not set";
    Ok(needed.then(|| fail(key, message, "Set oreg_auth_user and oreg_auth_password.")))
}
