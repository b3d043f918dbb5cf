//! For `inventory.cloud-provider`: the variables from which the installer writes a cloud's config.

use crate::{
    inventory::{
        model::Host,
        release::Release,
        tally::{Ruling, fail, warn},
        value::shown,
    },
    syntax::yaml,
};

pub const KIND: &str = "openshift_cloudprovider_kind";

/// Each takes a host and its `openshift_cloudprovider_kind`.
pub const RULES: [fn(Release, &Host, &str) -> Ruling; 5] =
    [complete, azure_location, azure_cloud, azure_secret, openstack_password];

const OPENSTACK_FILE: &str = "openshift_cloudprovider_openstack_conf_file";

/// Whether the installer writes this cloud's config from variables.
fn is_generated(release: Release, host: &Host, kind: &str, cloud: &str) -> bool {
    kind == cloud
        && match cloud {
            "azure" => release.0 >= 10,
            "openstack" => release.0 < 10 || !host.has(OPENSTACK_FILE),
            _ => true,
        }
}

fn complete(release: Release, host: &Host, kind: &str) -> Ruling {
    // `a|b` wants either.
    let (needed, outcome) = match kind {
        _ if !is_generated(release, host, kind, kind) => return Ok(None),
        "azure" => (
            "client_id client_secret tenant_id subscription_id resource_group location",
            "the installer cannot write azure.conf",
        ),
        "openstack" => (
            "auth_url username password tenant_id|tenant_name",
            "the installer silently writes no openstack.conf",
        ),
        "vsphere" => ("username password host datacenter datastore", "the installer stops"),
        "aws" if release.0 >= 7 && !host.has("openshift_clusterid") => {
            let message = "openshift_clusterid is not set, and on AWS the installer needs it";
            return Ok(Some(fail(KIND, message, "Set it to the ID in the instances' tags.")));
        }
        _ => return Ok(None),
    };
    let is_set = |key: &String| host.has(key) && host.raw(key).is_some_and(|value| value != "");
    let missing = needed.split(' ').filter_map(|either| {
        let key = |name| format!("openshift_cloudprovider_{kind}_{name}");
        let keys: Vec<_> = either.split('|').map(key).collect();
        (!keys.iter().any(is_set)).then(|| keys.join(" or "))
    });
    let missing = Vec::from_iter(missing).join(", ");
    let message = format!("{outcome} without {missing}");
    Ok((!missing.is_empty()).then(|| fail(KIND, message, "Set what is missing, for all of OSEv3.")))
}

fn azure_location(release: Release, host: &Host, kind: &str) -> Ruling {
    const KEY: &str = "openshift_cloudprovider_azure_location";
    if !is_generated(release, host, kind, "azure") {
        return Ok(None);
    }
    let is_short = |name: &str| name.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit());
    let message = format!("{KEY} is not a region's short name, so no zone will match it");
    let fix = "Write it in lower case without spaces: westus, not West US.";
    Ok(host.text(KEY)?.filter(|name| !is_short(name)).map(|_| warn(KEY, message, fix)))
}

fn azure_cloud(release: Release, host: &Host, kind: &str) -> Ruling {
    const KEY: &str = "openshift_cloudprovider_azure_cloud";
    // The kubelets of OpenShift 3 predate the short names, such as AzureCloud.
    const CLOUDS: [&str; 5] = [
        "AzurePublicCloud",
        "AzureChinaCloud",
        "AzureUSGovernmentCloud",
        "AzureGermanCloud",
        "AzureStackCloud",
    ];
    if !is_generated(release, host, kind, "azure") {
        return Ok(None);
    }
    let name = host.text(KEY)?.filter(|name| !CLOUDS.iter().any(|c| c.eq_ignore_ascii_case(name)));
    Ok(name.map(|name| {
        let message = format!("{KEY} is {}, which the provider does not know", shown(&name));
        fail(KEY, message, format!("Remove it, or use one of {}.", CLOUDS.join(", ")))
    }))
}

const QUOTE: &str = "Put double quotes inside the value (in YAML, '\"...\"'), with a backslash \
    before each \" and \\ in it; or use a secret without special characters.";

fn azure_secret(release: Release, host: &Host, kind: &str) -> Ruling {
    const KEY: &str = "openshift_cloudprovider_azure_client_secret";
    if !is_generated(release, host, kind, "azure") {
        return Ok(None);
    }
    let Some(secret) = host.text(KEY)? else { return Ok(None) };
    let written = yaml::parse(format!("key: {secret}\n").as_bytes()).ok();
    let read = written.as_ref().and_then(|file| file.get("key")?.as_str());
    let survives = read.is_some_and(|read| read == secret || secret.starts_with(['"', '\'']));
    let message = format!("{KEY} is written to azure.conf without quotes, and YAML misreads it");
    Ok((!survives).then(|| fail(KEY, message, QUOTE)))
}

fn openstack_password(release: Release, host: &Host, kind: &str) -> Ruling {
    const KEY: &str = "openshift_cloudprovider_openstack_password";
    if !is_generated(release, host, kind, "openstack") {
        return Ok(None);
    }
    let Some(password) = host.text(KEY)? else { return Ok(None) };
    let is_quoted = password.len() > 1 && password.starts_with('"') && password.ends_with('"');
    let outcome = match password.chars().find(|c| "#;\"\\".contains(*c)) {
        Some('#' | ';') => "a comment character in it cuts it short",
        Some(_) if !is_quoted => "the provider misreads a quote or a backslash in it",
        _ => return Ok(None),
    };
    let message = format!("{KEY} is written to openstack.conf without quotes, and {outcome}");
    Ok(Some(fail(KEY, message, QUOTE)))
}
