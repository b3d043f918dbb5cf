//! The cloud provider's config file, and what the cloud says of this instance.

mod azure;
mod dmi;
mod instance;
mod metadata;
mod openstack;
mod value;

use std::os::unix::fs::MetadataExt;

pub use dmi::from_dmi;
pub use instance::{Memory, instance};

use super::{Cause, Context, File, Format, Root};
use crate::facts::{
    Facts, Gap, Platform,
    cloud::{Cloud, ConfigFile, Content, Mode, Provider},
};

const AZURE_JSON: &str = "/etc/kubernetes/azure.json";
/// Azure, OpenStack, vSphere and others share this name.
const CLOUD_CONF: &str = "/etc/kubernetes/cloud.conf";
const OPENSHIFT3_PATHS: [&str; 3] = [
    "/etc/azure/azure.conf",
    "/etc/origin/cloudprovider/azure.conf",
    "/etc/origin/cloudprovider/openstack.conf",
];

pub async fn probe(context: &Context, known: &Facts) -> Result<Cloud, Gap> {
    let kubelet = known.kubelet.get()?;
    let flag = |name| kubelet.flag(name).map(|flag| flag.map(|flag| flag.value));
    let (provider, path) = (flag("cloud-provider")?, flag("cloud-config")?);
    let (platform, dmi) = (known.platform, kubelet.machine_cloud);
    let look = move |root: &Root| Ok(look(root, platform, dmi, provider.as_deref(), path));
    context.read("the cloud config", context.network_deadline(), look).await
}

fn look(
    root: &Root,
    platform: Platform,
    dmi: Option<Provider>,
    flag: Option<&str>,
    path: Option<String>,
) -> Cloud {
    let (mode, named) = match flag {
        None => (Mode::None, None),
        Some("external") => (Mode::External, None),
        Some(name) => (Mode::InTree, Provider::named(name)),
    };
    // A service starts in `/`.
    let path = path.map(|path| format!("/{}", path.trim_start_matches('/')));
    let config = match (mode, path) {
        (Mode::InTree, path) => named.zip(path).and_then(|(named, path)| read(root, &path, named)),
        _ if platform == Platform::Aks => read(root, AZURE_JSON, Provider::Azure),
        (_, path) => {
            let usual: &[&str] = match platform {
                Platform::OpenShift3 => &OPENSHIFT3_PATHS,
                _ => &[AZURE_JSON, CLOUD_CONF],
            };
            let mut paths = path.as_deref().into_iter().chain(usual.iter().copied());
            paths.find_map(|path| read(root, path, owner(root, path, dmi)?))
        }
    };
    let by_file = config.as_ref().map(|config| config.provider);
    let provider = if mode == Mode::InTree { named } else { dmi.or(by_file) };
    Cloud { mode, provider, dmi, config }
}

/// Whose file it is, for one that the kubelet does not read itself; `None` if it is not there.
fn owner(root: &Root, path: &str, dmi: Option<Provider>) -> Option<Provider> {
    let file = root.read_optional(path, Format::Opaque).transpose()?;
    let name = path.rsplit('/').next().unwrap_or_default();
    let by_name = name.split('.').next().and_then(Provider::named);
    by_name.or(dmi).or_else(|| match file.ok()? {
        file if mentions(&file, &["subscriptionid", "aadclient"]) => Some(Provider::Azure),
        file if mentions(&file, &["auth-url", "auth_url", "use-clouds"]) => {
            Some(Provider::OpenStack)
        }
        _ => None,
    })
}

fn mentions(file: &File, words: &[&str]) -> bool {
    let text = file.text().to_ascii_lowercase();
    words.iter().any(|word| text.contains(word))
}

/// `None` for a provider whose format nodevet does not know.
fn read(root: &Root, path: &str, provider: Provider) -> Option<ConfigFile> {
    let (format, parse): (_, fn(&Root, &[u8]) -> _) = match provider {
        Provider::Azure => (Format::Yaml, azure::parse),
        Provider::OpenStack => (Format::Gcfg, openstack::parse),
        Provider::Aws | Provider::Gce => return None,
    };
    let content = match root.read(path, format) {
        Ok(file) => match parse(root, &file.bytes) {
            Ok(keys) => Ok(Content::Read(keys)),
            Err(error) if error.over_limit => Err(Gap::unknown(format!("{path}, {error}"))),
            Err(error) => {
                let mentions_secret = mentions(&file, &["secret", "password", "token"]);
                Ok(Content::Rejected { error, mentions_secret })
            }
        },
        Err(error) if matches!(error.cause, Cause::Absent | Cause::NotAFile(_)) => {
            Ok(Content::Missing(error.to_string()))
        }
        Err(error) => Err(error.into()),
    };
    let exposed = exposure(root, path).into();
    Some(ConfigFile { path: path.into(), provider, exposed, content: content.into() })
}

/// The file's mode, if someone outside root's group gets through its directories and may read it.
fn exposure(root: &Root, path: &str) -> Result<Option<u32>, Gap> {
    let grants = |meta: &std::fs::Metadata, bit: u32| {
        meta.mode() & bit != 0 || (meta.gid() != 0 && meta.mode() & bit << 3 != 0)
    };
    let meta = root.metadata(path)?;
    if !grants(&meta, 0o4) {
        return Ok(None);
    }
    let real = root.resolve(path)?.path;
    let mut parents = real.match_indices('/').skip(1).map(|(end, _)| root.metadata(&real[..end]));
    let reachable = parents.all(|meta| meta.is_ok_and(|meta| grants(&meta, 0o1)));
    Ok(reachable.then(|| meta.mode() & 0o777))
}
