//! The settings that sibling nodes share, and their digests. Those have no key, so that they compare
//! across a fleet, and so only harmless values go into them.

use std::collections::{BTreeMap, BTreeSet};

use ring::digest::{SHA256, digest};

use crate::{
    facts::Facts,
    root::{Root, Watch},
    settings::{self, Setting, Value, plain_name},
    syntax::Format,
};

const PER_NODE: &str = "address dnsip healthzbindaddress hostnameoverride masterkubeconfig nodeip \
    nodelabel nodelabels nodename podcidr providerid";

/// What the digests need of the facts.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Sources {
    /// Of the kubelet's next start, if that is known.
    flags: Option<Vec<String>>,
    kubelet_configs: Vec<String>,
    cloud_config: Option<String>,
    name: Option<String>,
    addresses: BTreeSet<String>,
}

impl Sources {
    pub fn of(facts: &Facts) -> Self {
        let next = facts.kubelet.known().and_then(|kubelet| kubelet.next.known());
        let flag = |(name, value)| format!("--{name}={value}");
        let addresses = facts.host.known().and_then(|host| host.addresses.known());
        let addresses = addresses.into_iter().flatten().filter(|address| !address.is_loopback());
        Self {
            flags: next.map(|next| next.command.meaning().into_iter().map(flag).collect()),
            kubelet_configs: next.iter().flat_map(|n| &n.configs).map(|c| c.path.clone()).collect(),
            cloud_config: next.and_then(|next| Some(next.command.get("cloud-config")?.value)),
            name: facts.node_name().map(str::to_owned),
            addresses: addresses.map(ToString::to_string).collect(),
        }
    }

    pub fn digests(
        &self,
        root: &Root,
        files: &BTreeMap<String, Format>,
    ) -> BTreeMap<&'static str, String> {
        let sum = |settings: Shared| {
            let line =
                |(name, value): (_, Option<_>)| format!("{name}={}", value.unwrap_or_default());
            let lines = Vec::from_iter(BTreeSet::from_iter(settings.into_iter().map(line)));
            hex::encode(&digest(&SHA256, lines.join("\n").as_bytes()).as_ref()[..6])
        };
        self.by_kind(root, files).into_iter().map(|(kind, all)| (kind, sum(all))).collect()
    }

    /// By `KIND.KEY`.
    pub fn settings(&self, root: &Root) -> BTreeMap<String, String> {
        let files = root.seen().files.into_iter();
        let files = files.filter_map(|(path, watch)| Some((path, watch.format()?))).collect();
        let mut settings = BTreeMap::new();
        for (kind, all) in self.by_kind(root, &files) {
            for (name, list) in all {
                // Where a value is not known to be harmless, neither is its key.
                let value = list.as_deref().unwrap_or_default().trim_matches(['[', ']']);
                if !matches!(value, "" | "\"\"") {
                    // Flags are the words of the setting `kubelet`.
                    let key = format!("{kind}.{}", name.trim_start_matches("kubelet "));
                    let add = |known: &mut String| *known += &format!("; {value}");
                    settings.entry(key).and_modify(add).or_insert(value.into());
                }
            }
        }
        settings
    }

    fn by_kind(
        &self,
        root: &Root,
        files: &BTreeMap<String, Format>,
    ) -> BTreeMap<&'static str, Shared> {
        // `None` where a file could not be read: no digest is better than a wrong one.
        let mut kinds = BTreeMap::<_, Option<Shared>>::new();
        if let Some(flags) = &self.flags {
            let shared =
                self.shared(Setting::new(["kubelet"], Value::Words(flags.clone())), Format::Unit);
            kinds.insert("kubelet", Some(shared.collect()));
        }
        for (path, &format) in files {
            let Some((kind, wanted)) = self.kind(path, format) else { continue };
            let Some(file) = root.read_optional(path, Watch::No).transpose() else {
                continue;
            };
            let mut found = Vec::new();
            let parsed = file.is_ok_and(|file| {
                let mut take = |setting: Setting| {
                    if setting.key.last().is_some_and(|name| wanted(name)) {
                        found.extend(self.shared(setting, format));
                    }
                };
                settings::read(format, path, &file.bytes, &mut take).is_ok()
            });
            let lines = kinds.entry(kind).or_insert(Some(BTreeSet::new()));
            if !parsed {
                *lines = None;
            } else if let Some(lines) = lines {
                lines.extend(found);
            }
        }
        kinds.into_iter().filter_map(|(kind, settings)| Some((kind, settings?))).collect()
    }

    /// The digest that a file belongs to, and which of its keys do.
    fn kind(&self, path: &str, format: Format) -> Option<(&'static str, KeyFilter)> {
        let is_profile = path.contains("/system-connections/") || path.contains("/ifcfg-");
        Some(match format {
            _ if self.kubelet_configs.iter().any(|own| own == path) => ("kubelet", |_| true),
            Format::Gcfg => ("cloud", |_| true),
            Format::Yaml
                if self.cloud_config.as_deref() == Some(path) || path.contains("/azure.") =>
            {
                ("cloud", |_| true)
            }
            Format::Toml if ["/containerd/", "/crio/"].iter().any(|it| path.contains(it)) => {
                ("runtime", |_| true)
            }
            Format::Yaml if path.ends_with("/docker/daemon.json") => ("runtime", |_| true),
            Format::ResolvConf => ("dns", |_| true),
            Format::Nsswitch => ("dns", |key| key == "hosts"),
            _ if is_profile => {
                ("networkmanager", |key| plain_name(key).contains("dns") || key == "DOMAIN")
            }
            Format::Keyfile => ("networkmanager", |_| true),
            _ => return None,
        })
    }

    fn shared(
        &self,
        setting: Setting,
        format: Format,
    ) -> impl Iterator<Item = (String, Option<String>)> {
        let is_own = |name: &String| PER_NODE.split(' ').any(|own| own == plain_name(name));
        let pieces =
            setting.pieces().into_iter().filter(move |piece| !piece.key.last().is_some_and(is_own));
        pieces.map(move |piece| {
            let name = piece.name(format, |_| String::new());
            if !piece.is_harmless(format) && !is_runtimes_choice(&piece) {
                return (name, None);
            }
            let mut items = piece.value.items();
            items.retain(|item| !self.addresses.contains(*item));
            let mut value = Value::list(items).render();
            // Only in a path, such as that of a certificate that is named after the node.
            if let Some(name) = &self.name {
                for name in [name, name.split('.').next().unwrap_or(name)] {
                    for [before, after] in [["/", "."], [":", "."], ["/", "-key."]] {
                        value = value
                            .replace(&format!("{before}{name}{after}"), &[before, after].concat());
                    }
                }
            }
            (name, Some(value))
        })
    }
}

/// Drift hides these, and a stored baseline rests on that.
fn is_runtimes_choice(setting: &Setting) -> bool {
    const KEYS: &str = "cgroupmanager defaultruntime defaultruntimename execopts logdriver \
        runtimetype snapshotter storagedriver version";
    let is_word = |item: &&str| {
        let is_plain = |part: &str| {
            part.trim_end_matches(|c: char| c.is_ascii_digit())
                .chars()
                .all(|c| c.is_ascii_lowercase())
        };
        item.len() <= 40 && item.split(['.', '-', '=']).all(is_plain)
    };
    setting.key.last().is_some_and(|name| KEYS.split(' ').any(|key| key == plain_name(name)))
        && setting.value.items().iter().all(is_word)
}

/// Each name, with its value unless that may be a secret.
type Shared = BTreeSet<(String, Option<String>)>;
type KeyFilter = fn(&str) -> bool;
