//! kubelet.cloud-provider

use crate::{
    check::{Check, Finding, Outcome, Scope},
    config::Config,
    facts::{Facts, Topic, When, kubelet::Kubelet},
    model::{Version, cloud_provider, kubelet::catalog},
    syntax::Located,
};

pub const CHECK: Check = Check {
    id: "kubelet.cloud-provider",
    title: "The kubelet's cloud provider suits its version and its cloud",
    explain: "\
## What it looks at
`--cloud-provider` and `--cloud-config`: whether they are named together, whether
this version of the kubelet (and that of `--upgrade-to`) has the provider, and
whether the firmware names that cloud. On OpenShift 3, a provider's config file
that the node does not use is a warning.

## Why it matters
The built-in providers were removed one by one: OpenStack in 1.26, AWS in 1.27,
Azure and vSphere in 1.30 and GCE in 1.31, the last three after being switched
off in 1.29. A kubelet that is asked for a provider it lacks exits. One that runs
without the provider it needs cannot attach the cloud's disks.

## How to fix it
Deploy the cloud's controller manager, then set `--cloud-provider=external` and
remove `--cloud-config`. On older versions, name the provider and its config file
together.",
    scope: Scope::Start,
    needs: &[Topic::Kubelet],
    run,
};

/// From this minor version, the gate `DisableCloudProviders` is on by default.
const SWITCHED_OFF: u32 = 29;
const MIGRATE: &str = "Deploy the cloud's controller manager, then set \
             --cloud-provider=external and remove --cloud-config.";

fn run(facts: &Facts, _: &Config) -> Outcome {
    let kubelet = facts.kubelet.get()?;
    match kubelet.flag("cloud-provider")? {
        None => Ok(Vec::from_iter(without_provider(kubelet))),
        Some(provider) if provider.value == "external" => Ok(Vec::new()),
        Some(provider) => {
            let findings = in_tree(kubelet, &provider.value, kubelet.upgrade_to())?;
            Ok(findings.into_iter().map(|finding| finding.at(&provider.origin)).collect())
        }
    }
}

fn without_provider(kubelet: &Kubelet) -> Option<Finding> {
    let when = kubelet.flag_bites("cloud-provider");
    let minor = kubelet.version.known().map(|version| version.minor);
    if let Ok(Some(file)) = kubelet.flag("cloud-config") {
        // Where the flag is gone, kubelet.args says so.
        let exists = !catalog::flag("cloud-config", minor).presence.is_absent();
        let message = format!(
            "--cloud-config names {}, which the kubelet does not read without --cloud-provider",
            file.value
        );
        let fix = "Set --cloud-provider too, or remove --cloud-config.";
        return exists.then(|| Finding::warn("unused-config", when, message, fix).at(&file.origin));
    }
    let Located { value: name, origin } = kubelet.cloud_file.as_ref()?;
    let message = format!("{origin} is here, but the node is not set to use the {name} provider");
    let fix = format!(
        "Add `cloud-provider: [{name}]` and `cloud-config: [{origin}]` to kubeletArguments, once \
         the node's name is known to be the instance's; or remove the file."
    );
    Some(Finding::warn("unused-provider", when, message, fix).at(origin))
}

fn in_tree(kubelet: &Kubelet, name: &str, upgrade_to: Option<Version>) -> Outcome {
    let Some(removed) = cloud_provider::in_tree(name).map(|provider| provider.removed_in) else {
        let message =
            format!("there is no cloud provider named {name:?}, so the kubelet will not start");
        let fix = "Name the provider in lower case, or `external` for a cloud controller manager.";
        return Ok(vec![Finding::fail("unknown-provider", kubelet.bites(), message, fix)]);
    };
    let kept_on = kubelet.next.get()?.gate("DisableCloudProviders").map(|gate| !gate.value);
    let refusal = |when, version: Version| {
        let why = match kept_on {
            _ if version.minor >= removed => "has no built-in",
            None if version.minor >= SWITCHED_OFF && !kubelet.vendor_build => {
                "switches off the built-in"
            }
            Some(false) => "is told by DisableCloudProviders to refuse the built-in",
            _ => return None,
        };
        Some(Finding::fail(
            "removed-provider",
            when,
            format!("kubelet {version} {why} {name} provider, and will not start"),
            MIGRATE,
        ))
    };
    if let Some(finding) =
        kubelet.version.known().and_then(|version| refusal(kubelet.bites(), *version))
    {
        return Ok(vec![finding]);
    }

    let mut findings =
        Vec::from_iter(upgrade_to.and_then(|version| refusal(When::Upgrade, version)));
    let when = kubelet.flag_bites("cloud-provider");
    let machine = kubelet.machine_cloud.map(|cloud| cloud.as_str());
    if let Some(machine) = machine.filter(|machine| *machine != name && name != "auto-detect") {
        let message = format!(
            "the kubelet is set to use the {name} provider, and this machine runs on {machine}"
        );
        findings.push(Finding::fail(
            "wrong-cloud",
            when,
            message,
            "Name the provider of the cloud that the node is in.",
        ));
    } else if matches!(name, "azure" | "openstack") && kubelet.flag("cloud-config") == Ok(None) {
        let message = format!("the {name} provider has no --cloud-config, so it cannot sign in");
        let fix = "Name the provider's config file with --cloud-config.";
        // From 1.15 Azure's starts without credentials.
        let starts = name == "azure" && kubelet.version.known().is_none_or(|v| v.minor >= 15);
        findings.push(match starts {
            true => Finding::warn("no-config", kubelet.flag_bites("cloud-config"), message, fix),
            false => Finding::fail("no-config", kubelet.bites(), message, fix),
        });
    }
    match kubelet.version.get() {
        Err(gap) if findings.is_empty() => Err(gap),
        _ => Ok(findings),
    }
}
