//! `azure.json` and `azure.conf`: YAML, turned into JSON, and decoded by Go.

use super::value::{self, MAX_FAULTS, Type};
use crate::{
    facts::cloud::{Flaw, Keys, Setting},
    root::Root,
    syntax::{
        SyntaxError,
        yaml::{self, Value},
    },
};

/// These stand in an embedded struct, for which the decoder turns no number into a string.
const IDENTITY: [(&str, Type); 12] = [
    ("cloud", Type::Shown),
    ("tenantId", Type::Text),
    ("subscriptionId", Type::Shown),
    ("aadClientId", Type::Text),
    ("aadClientSecret", Type::Secret),
    ("aadClientCertPath", Type::Path),
    ("aadClientCertPassword", Type::Secret),
    ("aadFederatedTokenFile", Type::Text),
    ("aadMSIDataPlaneIdentityPath", Type::Text),
    ("userAssignedIdentityID", Type::Text),
    ("identitySystem", Type::Shown),
    ("resourceManagerEndpoint", Type::Text),
];

const OTHERS: [(&str, Type); 30] = [
    ("resourceGroup", Type::Shown),
    ("location", Type::Shown),
    ("vmType", Type::Shown),
    ("cloudConfigType", Type::Shown),
    ("loadBalancerSku", Type::Shown),
    ("vnetName", Type::Text),
    ("vnetResourceGroup", Type::Text),
    ("subnetName", Type::Text),
    ("securityGroupName", Type::Text),
    ("routeTableName", Type::Text),
    ("primaryAvailabilitySetName", Type::Text),
    ("primaryScaleSetName", Type::Text),
    ("useManagedIdentityExtension", Type::Bool),
    ("useFederatedWorkloadIdentityExtension", Type::Bool),
    ("useInstanceMetadata", Type::Bool),
    ("disableAvailabilitySetNodes", Type::Bool),
    ("disableOutboundSNAT", Type::Bool),
    ("excludeMasterFromStandardLB", Type::Bool),
    ("cloudProviderBackoff", Type::Bool),
    ("cloudProviderRateLimit", Type::Bool),
    ("cloudProviderBackoffRetries", Type::Int),
    ("cloudProviderBackoffDuration", Type::Int),
    ("cloudProviderBackoffExponent", Type::Float),
    ("cloudProviderBackoffJitter", Type::Float),
    ("cloudProviderRateLimitQPS", Type::Float),
    ("cloudProviderRateLimitQPSWrite", Type::Float),
    ("cloudProviderRateLimitBucket", Type::Int),
    ("cloudProviderRateLimitBucketWrite", Type::Int),
    ("maximumLoadBalancerRuleCount", Type::Int),
    ("vmssVirtualMachinesCacheTTLInSeconds", Type::Int),
];

/// The further keys of cloud-provider-azure's `pkg/provider/config`.
const EXTERNAL: [(&str, Type); 19] = [
    ("tags", Type::Text),
    ("tagsMap", Type::Map),
    ("systemTags", Type::Text),
    ("securityGroupResourceGroup", Type::Text),
    ("routeTableResourceGroup", Type::Text),
    ("loadBalancerName", Type::Text),
    ("loadBalancerResourceGroup", Type::Text),
    ("privateLinkServiceResourceGroup", Type::Text),
    ("preConfiguredBackendPoolLoadBalancerTypes", Type::Text),
    ("loadBalancerBackendPoolConfigurationType", Type::Shown),
    ("clusterServiceLoadBalancerHealthProbeMode", Type::Shown),
    ("clusterServiceSharedLoadBalancerHealthProbePath", Type::Text),
    ("clusterServiceSharedLoadBalancerHealthProbePort", Type::Int),
    ("multipleStandardLoadBalancerConfigurations", Type::List),
    ("enableVmssFlexNodes", Type::Bool),
    ("enableMigrateToIPBasedBackendPoolAPI", Type::Bool),
    ("putVMSSVMBatchSize", Type::Int),
    ("routeUpdateIntervalInSeconds", Type::Int),
    ("loadBalancerBackendPoolUpdateIntervalInSeconds", Type::Int),
];

/// A tenant may go by its domain, and a client by its URI.
fn is_misshapen_id(name: &str, text: &str) -> bool {
    let lengths = text.split('-').map(str::len);
    let is_guid =
        lengths.eq([8, 4, 4, 4, 12]) && text.chars().all(|c| c.is_ascii_hexdigit() || c == '-');
    !is_guid
        && match name {
            "subscriptionId" => true,
            "tenantId" => !text.contains('.') && !text.eq_ignore_ascii_case("adfs"),
            "aadClientId" | "userAssignedIdentityID" => !text.contains('/'),
            _ => false,
        }
}

pub fn parse(root: &Root, bytes: &[u8], is_external: bool) -> Result<Keys, SyntaxError> {
    let tree = yaml::parse(bytes)?;
    if !matches!(tree.value, Value::Map(_) | Value::Null) {
        let cause = format!("the text is {}, and not a map of `key: value`", tree.kind());
        return Err(SyntaxError::new(tree.line, cause));
    }
    // The JSON has each spelling once, sorted, and the last that matches a field sets it.
    let entries = tree.entries().iter().map(|entry| (&entry.key, entry));
    let mut keys = Keys::default();
    let others = || OTHERS.iter().chain(EXTERNAL.iter().filter(|_| is_external));
    for entry in std::collections::BTreeMap::from_iter(entries).into_values() {
        let named = |(name, _): &&(&str, Type)| name.eq_ignore_ascii_case(&entry.key);
        let Some(&(name, kind)) = IDENTITY.iter().chain(others()).find(named) else { continue };
        let (fits, wanted) = match (kind, &entry.node.value) {
            (_, Value::Null) => continue,
            (Type::Bool, value) => (matches!(value, Value::Bool(_)), "true or false, unquoted"),
            (Type::Int, Value::Float(number)) => (number.fract() == 0.0, "a whole number"),
            (Type::Int | Type::Float, value) => {
                (matches!(value, Value::Int(_) | Value::Float(_)), "a number, unquoted")
            }
            (Type::List, value) => (matches!(value, Value::List(_)), "a list"),
            (Type::Map, value) => (matches!(value, Value::Map(_)), "a map"),
            (_, Value::String(_)) => (true, ""),
            _ => {
                let coerced = entry.node.scalar().is_some() && others().any(|key| named(&key));
                (coerced, "a string, in quotes")
            }
        };
        if !fits && keys.mistyped.len() < MAX_FAULTS {
            let cause = format!("{name} is {}, and must be {wanted}", entry.node.kind());
            keys.mistyped.push(SyntaxError::new(entry.line, cause));
        }
        let text = entry.node.scalar().unwrap_or_default();
        match value::setting(root, kind, &text, entry.line) {
            Some(setting) => {
                let flaw = setting.flaw.or(is_misshapen_id(name, &text).then_some(Flaw::NotAGuid));
                keys.set.insert(name, Setting { flaw, ..setting })
            }
            None => keys.set.remove(name),
        };
    }
    Ok(keys)
}
