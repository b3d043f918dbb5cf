//! `azure.json` and `azure.conf`: YAML, turned into JSON, and decoded by Go.

use super::value::{self, MAX_FAULTS, Type};
use crate::{
    facts::cloud::Keys,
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

pub fn parse(root: &Root, bytes: &[u8]) -> Result<Keys, SyntaxError> {
    let tree = yaml::parse(bytes)?;
    if !matches!(tree.value, Value::Map(_) | Value::Null) {
        let cause = format!("the text is {}, and not a map of `key: value`", tree.kind());
        return Err(SyntaxError::new(tree.line, cause));
    }
    // The JSON has each spelling once, sorted, and the last that matches a field sets it.
    let entries = tree.entries().iter().map(|entry| (&entry.key, entry));
    let mut keys = Keys::default();
    for entry in std::collections::BTreeMap::from_iter(entries).into_values() {
        let named = |(name, _): &&(&str, Type)| name.eq_ignore_ascii_case(&entry.key);
        let Some(&(name, kind)) = IDENTITY.iter().chain(&OTHERS).find(named) else { continue };
        let (fits, wanted) = match (kind, &entry.node.value) {
            (_, Value::Null) => continue,
            (Type::Bool, value) => (matches!(value, Value::Bool(_)), "true or false, unquoted"),
            (Type::Int, Value::Float(number)) => (number.fract() == 0.0, "a whole number"),
            (Type::Int | Type::Float, value) => {
                (matches!(value, Value::Int(_) | Value::Float(_)), "a number, unquoted")
            }
            (_, Value::String(_)) => (true, ""),
            _ => {
                let coerced = entry.node.scalar().is_some() && OTHERS.iter().any(|key| named(&key));
                (coerced, "a string, in quotes")
            }
        };
        if !fits && keys.mistyped.len() < MAX_FAULTS {
            let cause = format!("{name} is {}, and must be {wanted}", entry.node.kind());
            keys.mistyped.push(SyntaxError::new(entry.line, cause));
        }
        let text = entry.node.scalar().unwrap_or_default();
        match value::setting(root, kind, &text, entry.line) {
            Some(setting) => keys.set.insert(name, setting),
            None => keys.set.remove(name),
        };
    }
    Ok(keys)
}
