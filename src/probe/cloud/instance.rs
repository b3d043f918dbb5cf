//! Finds out which instance this is: from the metadata service, else from files.

use std::time::Duration;

use serde_json::Value;

use super::metadata::{self, OPENSTACK_PATH};
use crate::{
    facts::{
        Facts,
        cloud::{Cloud, CloudVm, Instance, Mode, Provider},
    },
    model::Gap,
    probe::{Context, dns::system_lookup, pace::Paced},
    root::{Root, Watch},
};

const LINK_LOCAL: &str = "http://169.254.169.254";
const CLOUD_INIT: &str = "/run/cloud-init/instance-data.json";
const KEEP: Duration = Duration::from_secs(15 * 60);
/// Of the run's time, what a silent service leaves for the files and the name lookup.
const RESERVE: Duration = Duration::from_millis(600);

pub type InstanceCache = Paced<CloudVm>;

pub async fn instance(
    context: &Context,
    known: &Facts,
    cache: &mut InstanceCache,
) -> Result<Instance, Gap> {
    let (cloud, config) = (known.cloud.get()?, &context.config);
    let provider = cloud.provider;
    let storage = config.cluster.enabled && config.cluster.kubeconfig.is_some();
    if cloud.mode == Mode::None && !storage {
        return Err(Gap::skip("the kubelet has no cloud provider"));
    }
    let other = provider.map_or(cloud.mode == Mode::InTree, |provider| !is_known(provider));
    if other {
        return Err(Gap::skip("the node is in neither Azure nor OpenStack"));
    }
    let (deadline, live) = (context.network_deadline(), context.root.is_live());
    let asked = match service(live, cloud, config.cloud.metadata_url.as_deref()) {
        Some(url) => {
            let ask = metadata::ask(&context.root, url, provider, deadline - RESERVE);
            cache.get(format!("{url} {provider:?}"), KEEP, config.interval, ask).await
        }
        None => Err(Gap::skip("no metadata service, cloud-init data or config drive to ask")),
    };
    let (source, machine) = match asked {
        Ok(machine) => ("the metadata service".into(), machine),
        Err(gap) => {
            let from_files = move |root: &Root| from_files(root, provider);
            match context.read("the instance data", deadline, from_files).await {
                Ok(Some(found)) => found,
                Err(unseen) if matches!(gap, Gap::Skip(_)) => return Err(unseen),
                _ => return Err(gap),
            }
        }
    };
    let must_resolve = known.platform()?.network.name_must_resolve || config.dns.require_fqdn;
    let addresses = match &machine {
        CloudVm::OpenStack { name } if live && must_resolve && cloud.mode == Mode::InTree => {
            Some(system_lookup(&context.root, name, deadline).await.into())
        }
        _ => None,
    };
    Ok(Instance { source, machine, addresses })
}

fn is_known(provider: Provider) -> bool {
    matches!(provider, Provider::Azure | Provider::OpenStack)
}

/// A kubelet's flag is no proof of where the machine is, so only DMI leads to the usual address.
fn service<'a>(live: bool, cloud: &Cloud, configured: Option<&'a str>) -> Option<&'a str> {
    let in_that_cloud = cloud.dmi.is_some_and(is_known) && cloud.dmi == cloud.provider;
    if live { configured.or(in_that_cloud.then_some(LINK_LOCAL)) } else { None }
}

fn from_files(root: &Root, provider: Option<Provider>) -> Result<Option<(String, CloudVm)>, Gap> {
    if let Some(data) = json(root, CLOUD_INIT)? {
        let meta = &data["ds"]["meta_data"];
        let named = data["v1"]["cloud_name"].as_str().and_then(Provider::named);
        let machine = match provider.or(named) {
            Some(Provider::Azure) => metadata::machine(Provider::Azure, &meta["imds"]),
            // Other clouds have a `name` there too.
            Some(Provider::OpenStack)
                if named == Some(Provider::OpenStack) || meta["uuid"].is_string() =>
            {
                metadata::machine(Provider::OpenStack, meta)
            }
            _ => None,
        };
        if let Some(machine) = machine {
            return Ok(Some((CLOUD_INIT.into(), machine)));
        }
    }
    if provider != Some(Provider::OpenStack) {
        return Ok(None);
    }
    for drive in config_drives(root)? {
        for file in [OPENSTACK_PATH, "/openstack/latest/meta_data.json"] {
            let path = format!("{drive}{file}");
            let data = json(root, &path)?.unwrap_or_default();
            if let Some(machine) = metadata::machine(Provider::OpenStack, &data) {
                return Ok(Some((path, machine)));
            }
        }
    }
    Ok(None)
}

/// Where a config drive may be mounted already.
fn config_drives(root: &Root) -> Result<Vec<String>, Gap> {
    let table = root.read_optional("/proc/self/mounts", Watch::No)?;
    let table = table.as_ref().map(|file| file.text()).unwrap_or_default();
    let mounted = table.lines().filter_map(|line| match Vec::from_iter(line.split(' '))[..] {
        [_, place, "iso9660" | "vfat", ..] if !place.starts_with("/boot") && place != "/efi" => {
            Some(place.replace("\\040", " "))
        }
        _ => None,
    });
    Ok(mounted.chain(["/mnt/config", "/media/configdrive"].map(String::from)).collect())
}

fn json(root: &Root, path: &str) -> Result<Option<Value>, Gap> {
    let Some(file) = root.read_optional(path, Watch::No)? else { return Ok(None) };
    if file.bytes.len() > 4 << 20 {
        return Err(Gap::unknown(format!("cannot read {path}: larger than 4 MiB")));
    }
    serde_json::from_slice(&file.bytes)
        .map_err(|error| Gap::unknown(format!("{path}:{} is not JSON", error.line())))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_dmi_or_the_config_leads_to_a_service() {
        let azure = Some(Provider::Azure);
        let cloud = |dmi| Cloud { mode: Mode::InTree, provider: azure, dmi, config: None };
        assert_eq!(service(true, &cloud(azure), None), Some(LINK_LOCAL));
        assert_eq!(service(true, &cloud(azure), Some("mock")), Some("mock"));
        assert_eq!(service(true, &cloud(None), None), None);
        assert_eq!(service(true, &cloud(Some(Provider::OpenStack)), None), None);
        assert_eq!(service(false, &cloud(azure), Some("mock")), None);
    }
}
