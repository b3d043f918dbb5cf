use super::{lacks, reads_secret, sign_in};
use crate::{
    check::{
        Check, Finding, Scope,
        cloud::file::{self, Used},
    },
    facts::{Facts, Topic, cloud::Provider},
};

pub const CHECK: Check = Check {
    id: "azure.config",
    title: "The Azure provider can read its config and has what it needs to sign in",
    explain: "\
## What it looks at
The file that `--cloud-config` names or, with an external provider, `azure.json` or `cloud.conf`
in `/etc/kubernetes`. It is read as the provider reads it: YAML or JSON under either name, keys in
any letter case, unknown keys ignored. Each value must have its type, `cloud` must be a known
name, and the chosen way to sign in (workload identity, managed identity, secret or certificate)
must have its keys, with no placeholder. nodevet never signs in, so it cannot tell whether a secret
is right.

From Kubernetes 1.15 a file with no credentials, or with `cloudConfigType` set to `secret` or
`merge`, may be sparse: a Secret in the cluster supplies the rest to the controllers. The kubelet
does not read that Secret, so with the in-tree provider it then needs `useInstanceMetadata`.

## Why it matters
A kubelet with the in-tree provider exits when it cannot read the file. With a wrong subscription
or resource group it starts, and cannot find its VM or attach a disk.

## How to fix it
Correct the line that the finding names, or copy the file from a working node. Quote strings;
do not quote booleans or numbers. Then restart the kubelet.",
    scope: Scope::Start,
    needs: &[Topic::Cloud],
    run: |facts, _| file::check_keys(facts, Provider::Azure, key_findings),
};

const CLOUDS: [&str; 4] =
    ["AzurePublicCloud", "AzureChinaCloud", "AzureUSGovernmentCloud", "AzureGermanCloud"];
/// Known from kubelet 1.25.
const SHORT_CLOUDS: [&str; 2] = ["AzureCloud", "AzureUSGovernment"];

fn key_findings(facts: &Facts, used: &Used) -> Vec<Finding> {
    let mut findings = Vec::from_iter(cloud_name(facts, used));
    findings.extend(credentials(facts, used));
    findings.extend(choices(facts, used));
    for key in ["subscriptionId", "resourceGroup"] {
        findings.extend(lacks(facts, used, key, format!("Add {key}, as the VM has it.")));
    }
    let signs_in_with =
        |key: &str| key.starts_with("aad") || matches!(key, "tenantId" | "userAssignedIdentityID");
    let others = used.keys.set.keys().filter(|key| !signs_in_with(key) && **key != "location");
    findings.extend(others.filter_map(|key| used.flaw(key)));
    findings
}

fn cloud_name(facts: &Facts, used: &Used) -> Option<Finding> {
    let name = used.sound("cloud")?;
    let among = |names: &[&str]| names.iter().any(|known| known.eq_ignore_ascii_case(name));
    let own_endpoint = used.keys.has("resourceManagerEndpoint") && !facts.kubelet_is_before(18);
    let short = among(&SHORT_CLOUDS) && !(used.in_tree && facts.kubelet_is_before(25));
    if among(&CLOUDS) || short || own_endpoint {
        return None;
    }
    if among(&["AzureStackCloud"]) {
        const VARIABLE: &str = "AZURE_ENVIRONMENT_FILEPATH";
        let kubelet = facts.kubelet.known().filter(|kubelet| kubelet.flags_gap.is_none())?;
        let unset = !kubelet.next.known()?.environment.iter().any(|name| name == VARIABLE);
        let message = format!("cloud is {name}, and the kubelet's environment lacks {VARIABLE}");
        let fix = format!("Set {VARIABLE} to the file that describes the stack's endpoints.");
        return (used.in_tree && unset).then(|| used.fatal("cloud", message, fix));
    }
    let fix = format!("Use one of {}.", CLOUDS.join(", "));
    Some(if used.in_tree {
        used.fatal("cloud", format!("this kubelet knows no cloud named {name:?}"), fix)
    } else {
        let message = format!("no cloud is named {name:?}, so the provider takes the public one");
        used.at("cloud", Finding::warn("unknown-cloud", used.value_bites, message, fix))
    })
}

fn credentials(facts: &Facts, used: &Used) -> Vec<Finding> {
    let Some(needed) = sign_in(used) else {
        let by_metadata = !facts.kubelet_is_before(15) && used.keys.is_on("useInstanceMetadata");
        // The kubelet never reads the Secret: it starts, and panics at its first call to Azure.
        if by_metadata || (!used.in_tree && reads_secret(facts, used)) {
            return Vec::new();
        }
        let message = "there is no way to sign in: no aadClientSecret, aadClientCertPath or \
                       useManagedIdentityExtension";
        let fix = "Add aadClientId and aadClientSecret, or use a managed identity; or, from \
                   Kubernetes 1.15, set useInstanceMetadata to true.";
        return vec![used.fatal("aadClientSecret", message, fix)];
    };
    if needed.is_empty() {
        return Vec::from_iter(used.flaw("userAssignedIdentityID"));
    }
    let adfs = used.keys.value("identitySystem").is_some_and(|s| s.eq_ignore_ascii_case("adfs"));
    let missing = |key: &&str| match used.keys.has(key) {
        true => used.flaw(key),
        false if adfs && *key == "tenantId" => None,
        false => {
            let message = format!("{key} is not set, and signing in with {} needs it", needed[1]);
            Some(used.fatal(key, message, format!("Add the service principal's {key}.")))
        }
    };
    needed.iter().filter_map(missing).collect()
}

/// Keys whose value the provider checks as it starts.
fn choices(facts: &Facts, used: &Used) -> Vec<Finding> {
    let is = |key, wanted| used.keys.value(key).map(|value| value.eq_ignore_ascii_case(wanted));
    let mut findings = Vec::new();
    if let Some(kind) = used.sound("cloudConfigType")
        && !["file", "secret", "merge"].contains(&kind)
        && !facts.kubelet_is_before(15)
    {
        let message = format!("cloudConfigType is {kind:?}, which the provider refuses");
        findings.push(used.fatal("cloudConfigType", message, "Use file, secret or merge."));
    }
    if let Some(kind) = used.sound("vmType")
        && !["standard", "vmss", "vmssflex"].into_iter().any(|k| is("vmType", k) == Some(true))
    {
        let message = format!("vmType is {kind:?}, which the provider silently takes as standard");
        let finding = Finding::warn("vm-type", used.value_bites, message, "Use standard or vmss.");
        findings.push(used.at("vmType", finding));
    }
    for (key, choices) in [
        (
            "loadBalancerBackendPoolConfigurationType",
            &["nodeIPConfiguration", "nodeIP", "podIP"][..],
        ),
        ("clusterServiceLoadBalancerHealthProbeMode", &["servicenodeport", "shared"]),
    ] {
        if let Some(value) = used.sound(key)
            && !choices.iter().any(|choice| choice.eq_ignore_ascii_case(value))
        {
            let message = format!("{key} is {value:?}, which the provider refuses");
            findings.push(used.fatal(key, message, format!("Use one of {}.", choices.join(", "))));
        }
    }
    let scale_sets = is("vmType", "vmss").unwrap_or(!used.in_tree);
    let standard = is("loadBalancerSku", "standard").unwrap_or(!used.in_tree);
    for (key, allowed, needs) in [
        ("disableAvailabilitySetNodes", scale_sets || facts.kubelet_is_before(18), "vmType: vmss"),
        (
            "disableOutboundSNAT",
            standard || facts.kubelet_is_before(15),
            "loadBalancerSku: standard",
        ),
    ] {
        if used.keys.is_on(key) && !allowed {
            let message = format!("the provider refuses {key} without `{needs}`");
            findings.push(used.fatal(key, message, format!("Remove {key}.")));
        }
    }
    findings
}
