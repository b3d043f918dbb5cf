//! YAML, JSON and TOML.

use std::collections::{BTreeMap, BTreeSet};

use super::{Parsed, Setting, Sink, Value, certificate};
use crate::syntax::{
    toml,
    yaml::{self, Node},
};

/// Azure's provider takes these in any letter case.
const AZURE_KEYS: &str = "aadClientCertPassword aadClientCertPath aadClientId aadClientSecret \
    cloud cloudConfigType loadBalancerSku location primaryAvailabilitySetName primaryScaleSetName \
    resourceGroup routeTableName securityGroupName subnetName subscriptionId tenantId \
    useInstanceMetadata useManagedIdentityExtension userAssignedIdentityID vmType vnetName \
    vnetResourceGroup";

/// Names the items of a list, given the list's key.
type ItemNames = fn(&str, &[Node]) -> Vec<String>;

/// The order of an array of tables counts, as that of a registry's mirrors does.
pub fn toml(bytes: &[u8], sink: &mut Sink) -> Parsed {
    walk(&toml::parse(bytes)?, 1, &mut Vec::new(), |_, items| by_place(items), sink)
}

pub fn yaml(path: &str, bytes: &[u8], sink: &mut Sink) -> Parsed {
    let mut documents = yaml::parse_all(bytes)?;
    documents.retain(|document| document.value != yaml::Value::Null);
    for (index, mut document) in documents.into_iter().enumerate() {
        let is_azure = path.contains("azure") || document.get("tenantId").is_some();
        if let (true, yaml::Value::Map(entries)) = (is_azure, &mut document.value) {
            for entry in entries {
                let usual = AZURE_KEYS.split(' ').find(|key| key.eq_ignore_ascii_case(&entry.key));
                entry.key = usual.map_or_else(|| std::mem::take(&mut entry.key), str::to_owned);
            }
        }
        let mut key = Vec::from_iter((index > 0).then(|| format!("(document {})", index + 1)));
        if key.is_empty() && !matches!(document.value, yaml::Value::Map(_)) {
            key.push("(document)".into());
        }
        walk(&document, document.line, &mut key, by_name, sink)?;
    }
    Ok(())
}

fn walk(
    node: &Node,
    line: u32,
    key: &mut Vec<String>,
    item_names: ItemNames,
    sink: &mut Sink,
) -> Parsed {
    let children: BTreeMap<String, (u32, &Node)> = match (leaf(node), &node.value) {
        (Some(_), _) if key.is_empty() => return Ok(()),
        (Some(value), _) => {
            let value = certificate::embedded(&key[key.len() - 1], node.as_str()).unwrap_or(value);
            let bare = node.value == yaml::Value::Null;
            return sink.push(Setting { key: key.clone(), value, line, bare });
        }
        (None, yaml::Value::List(items)) => {
            let names = item_names(key.last().map_or("", String::as_str), items);
            names.into_iter().zip(items.iter().map(|item| (item.line, item))).collect()
        }
        _ => node.entries().iter().map(|e| (part(&e.key), (e.line, &e.node))).collect(),
    };
    for (name, (line, child)) in children {
        key.push(name);
        walk(child, line, key, item_names, sink)?;
        key.pop();
    }
    Ok(())
}

/// Quotes a key that would read as nesting, a flag or a list's index.
fn part(key: &str) -> String {
    let ambiguous = key.contains('.') || !key.starts_with(|c: char| c.is_alphabetic() || c == '_');
    if ambiguous { format!("\"{key}\"") } else { key.to_owned() }
}

/// Anything that has no keys inside it.
fn leaf(node: &Node) -> Option<Value> {
    Some(match &node.value {
        yaml::Value::Null => Value::Text("null".into()),
        yaml::Value::Map(entries) if entries.is_empty() => Value::Text("{}".into()),
        yaml::Value::List(items) => Value::List(items.iter().map(leaf).collect::<Option<_>>()?),
        yaml::Value::String(text)
            if matches!(&**text, "true" | "false" | "null" | "{}")
                || text.parse::<f64>().is_ok() =>
        {
            Value::Quoted(text.clone())
        }
        _ => Value::Text(node.scalar()?),
    })
}

/// Items that each have a name of their own go by it, so that their order does not count.
fn by_name(list: &str, items: &[Node]) -> Vec<String> {
    let field = if list == "registerWithTaints" { "key" } else { "name" };
    let names = items.iter().map(|item| item.get(field)?.as_str().map(part));
    let ordered = matches!(list, "initContainers" | "authorizers" | "providers" | "keys");
    let names = names.collect::<Option<Vec<_>>>();
    let unique = |names: &Vec<String>| BTreeSet::from_iter(names).len() == items.len();
    names.filter(|names| !ordered && unique(names)).unwrap_or_else(|| by_place(items))
}

fn by_place(items: &[Node]) -> Vec<String> {
    (0..items.len()).map(|index| index.to_string()).collect()
}
