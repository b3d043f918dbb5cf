//! Azure.

pub mod config;
pub mod instance;
pub mod location;
pub mod storage_class;

use super::{elsewhere, file::Used};
use crate::{
    check::{Finding, Status},
    facts::{
        Facts,
        cloud::{AzureVm, CloudVm, Provider},
    },
    model::Gap,
};

/// The VM, and who says so.
fn vm(facts: &Facts) -> Result<(&AzureVm, &str), Gap> {
    let instance = facts.instance.get()?;
    match &instance.machine {
        CloudVm::Azure(vm) => Ok((vm, &instance.source)),
        CloudVm::OpenStack { .. } => Err(elsewhere(Provider::Azure)),
    }
}

/// The keys of the way to sign in that the provider chooses; `None` if it finds no way.
fn sign_in(used: &Used) -> Option<&'static [&'static str]> {
    let keys = used.keys;
    // For a workload identity, a webhook hands the rest to each pod.
    let federated = !used.in_tree && keys.is_on("useFederatedWorkloadIdentityExtension");
    if federated || keys.is_on("useManagedIdentityExtension") {
        Some(&[])
    } else if keys.has("aadClientSecret") {
        Some(&["aadClientId", "aadClientSecret", "tenantId"])
    } else if keys.has("aadClientCertPath") && used.in_tree {
        Some(&["aadClientId", "aadClientCertPath", "aadClientCertPassword", "tenantId"])
    } else if keys.has("aadClientCertPath") {
        Some(&["aadClientId", "aadClientCertPath", "tenantId"])
    } else if keys.has("aadMSIDataPlaneIdentityPath") && !used.in_tree {
        Some(&[])
    } else {
        None
    }
}

/// Whether the provider may take what the file lacks from the Secret `azure-cloud-provider`.
fn reads_secret(facts: &Facts, used: &Used) -> bool {
    !facts.kubelet_is_before(15) && used.keys.value("cloudConfigType") != Some("file")
}

/// A finding if the file lacks a key that says where the cluster is, and should have it.
fn lacks(facts: &Facts, used: &Used, key: &str, fix: String) -> Option<Finding> {
    let secret = reads_secret(facts, used);
    let by_metadata = used.keys.is_on("useInstanceMetadata");
    let declared = used.keys.has("cloudConfigType") && (by_metadata || !used.in_tree);
    let sparse = declared || sign_in(used).is_none();
    if used.keys.has(key) || (secret && sparse) {
        return None;
    }
    let status = if secret && by_metadata { Status::Warn } else { Status::Fail };
    let message = format!("{key} is not set; the provider starts, and its calls to Azure fail");
    Some(used.at(key, Finding::new("missing-key", status, used.value_bites, message, fix)))
}
