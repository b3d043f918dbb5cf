//! The cloud provider's config file, and what the cloud says of this instance.

mod azure;
mod dmi;
mod instance;
mod metadata;
mod openstack;
mod value;

use std::os::unix::fs::MetadataExt;

pub use dmi::from_dmi;
pub use instance::{InstanceCache, instance};

use crate::{
    facts::{
        Facts,
        cloud::{Cloud, ConfigFile, Content, Keys, Mode, Provider},
    },
    model::Gap,
    platform::CloudConfigs,
    root::{File, Root},
    syntax::Format,
};

pub fn read(root: &Root, known: &Facts) -> Result<Cloud, Gap> {
    let (kubelet, platform) = (known.kubelet.get()?, known.platform()?);
    let value = |name| kubelet.flag(name).map(|flag| flag.map(|flag| flag.value));
    let (flag, path, dmi) =
        (value("cloud-provider")?, value("cloud-config")?, kubelet.machine_cloud);
    let (mode, named) = match flag.as_deref() {
        None => (Mode::None, None),
        Some("external") => (Mode::External, None),
        Some(name) => (Mode::InTree, Provider::named(name)),
    };
    // A service starts in `/`.
    let path = path.map(|path| format!("/{}", path.trim_start_matches('/')));
    let config = match (mode, &platform.cloud.configs) {
        (Mode::InTree, _) => {
            named.zip(path).and_then(|(named, path)| config(root, &path, named, mode))
        }
        (_, CloudConfigs::Required(file)) => Provider::named(file.provider)
            .and_then(|provider| config(root, file.path, provider, mode)),
        (_, CloudConfigs::Optional(usual)) => {
            let mut paths = path.as_deref().into_iter().chain(usual.iter().copied());
            paths.find_map(|path| config(root, path, owner(root, path, dmi)?, mode))
        }
    };
    let by_file = config.as_ref().map(|config| config.provider);
    let provider = if mode == Mode::InTree { named } else { dmi.or(by_file) };
    Ok(Cloud { mode, provider, dmi, config })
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
fn config(root: &Root, path: &str, provider: Provider, mode: Mode) -> Option<ConfigFile> {
    let (format, parse): (_, fn(&Root, &[u8], bool) -> _) = match provider {
        Provider::Azure => (Format::Yaml, azure::parse),
        Provider::OpenStack => (Format::Gcfg, openstack::parse),
        Provider::Aws | Provider::Gce => return None,
    };
    let content = match root.read(path, format) {
        Ok(file) => match parse(root, &file.bytes, mode != Mode::InTree) {
            Ok(keys) => Ok(Content::Read(Keys { is_empty: file.text().trim().is_empty(), ..keys })),
            Err(error) if error.over_limit => Err(Gap::unknown(format!("{path}, {error}"))),
            Err(error) => {
                let mentions_secret = mentions(&file, &["secret", "password", "token"]);
                Ok(Content::Rejected { error, mentions_secret })
            }
        },
        Err(error) if error.is_fault() => Ok(Content::Missing(error.to_string())),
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
