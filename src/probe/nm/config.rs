//! `NetworkManager.conf` and its drop-ins, as the next boot finds them.

use std::collections::BTreeMap;

use super::{boolean, may_have_ifcfg_plugin, parse_version, server};
use crate::{
    model::{
        Gap,
        nm::{GlobalDns, Lists, MergedConfig},
    },
    probe::systemd::units,
    root::{Cause, Root, Watch},
    syntax::{
        Format, Located, Origin,
        keyfile::{self, Entry, Keyfile},
    },
};

const MAIN: &str = "/etc/NetworkManager/NetworkManager.conf";
const INTERN: &str = "/var/lib/NetworkManager/NetworkManager-intern.conf";
const STATE: &str = "/var/lib/NetworkManager/NetworkManager.state";
/// In one file. Each `-=` goes through a whole list.
const MAX_ENTRIES: usize = 1000;

/// Where its profiles are.
pub struct Stores {
    pub keyfiles: String,
    pub reads_ifcfg: bool,
}

pub fn read(root: &Root, version: Option<[u32; 3]>) -> Result<(MergedConfig, Stores), Gap> {
    let (mut merged, mut broken, mut global_section) = (Merged::default(), None, None);
    for (path, watch) in paths(root)? {
        let fault = match root.read_optional(&path, watch) {
            Ok(None) => None,
            Ok(Some(file)) => match keyfile::parse(&file.text()) {
                Ok(parsed) if parsed.entries.len() > MAX_ENTRIES => {
                    return Err(Gap::unknown(format!("{path} has more than {MAX_ENTRIES} keys")));
                }
                Ok(parsed) => {
                    if path == MAIN || is_enabled(&parsed, version) {
                        parsed.entries.iter().for_each(|entry| merged.add(&path, entry));
                        let own = parsed.groups.iter().find(|(_, name)| *name == "global-dns");
                        global_section = own.map(|(line, _)| file.origin(*line)).or(global_section);
                    }
                    None
                }
                Err(error) => Some(Located { value: error.cause, origin: file.origin(error.line) }),
            },
            Err(error) => match error.cause {
                Cause::NotAFile(what) => {
                    Some(Located { value: format!("it is {what}"), origin: Origin::file(&path) })
                }
                _ => return Err(error.into()),
            },
        };
        if path != INTERN {
            broken = broken.or(fault);
        }
    }
    let word = |key| merged.get("main", key).map(|set| set.value.trim().to_owned());
    let dns = merged.get("main", "dns").zip(word("dns")).filter(|(_, value)| !value.is_empty());
    let dns = dns.map(|(set, value)| Located { value, origin: set.origin.clone() });
    let config = MergedConfig {
        broken,
        stub_missing: root.is_complete()
            && dns.as_ref().is_some_and(|dns| dns.value == "systemd-resolved")
            && units::find(root, "systemd-resolved.service")?.is_none_or(|unit| unit.masked),
        dns,
        rc_manager: word("rc-manager"),
        hostname_mode: word("hostname-mode").unwrap_or_else(|| "default".into()),
        unmanaged: merged.unmanaged(),
        no_auto_default: merged
            .specs("main", "no-auto-default")
            .map_or(Vec::new(), |set| set.value),
        switched_off: switched_off(root),
        global: merged.global_dns(global_section),
    };
    let keyfiles = merged.get("keyfile", "path").map(|set| set.value.trim().trim_end_matches('/'));
    let plugins = merged.list("main", "plugins");
    let stores = Stores {
        keyfiles: keyfiles
            .filter(|path| path.starts_with('/'))
            .unwrap_or("/etc/NetworkManager/system-connections")
            .into(),
        reads_ifcfg: (plugins.is_empty() || plugins.iter().any(|plugin| plugin == "ifcfg-rh"))
            && may_have_ifcfg_plugin(root),
    };
    Ok((config, stores))
}

/// In the order in which they apply. A name in a later directory hides it in an earlier one.
fn paths(root: &Root) -> Result<Vec<(String, Watch)>, Gap> {
    let mut by_name = BTreeMap::new();
    for (rank, top, watch) in [
        (0, "/usr/lib", Format::Keyfile.into()),
        (1, "/run", Watch::Wake),
        (3, "/etc", Format::Keyfile.into()),
    ] {
        let directory = format!("{top}/NetworkManager/conf.d");
        for name in root.list(&directory, ".conf", watch)? {
            // Of what is in /run, only netplan's files are back after a boot.
            if top != "/run" || name.contains("netplan") || name.contains("globally-managed") {
                by_name.insert(name.clone(), (rank, format!("{directory}/{name}"), watch));
            }
        }
    }
    let fixed = [(2, MAIN.to_owned(), Format::Keyfile.into()), (4, INTERN.to_owned(), Watch::Wake)];
    let mut paths: Vec<_> = by_name.into_values().chain(fixed).collect();
    paths.sort_by(|a, b| (a.0, &a.1).cmp(&(b.0, &b.1)));
    Ok(paths.into_iter().map(|(_, path, watch)| (path, watch)).collect())
}

fn is_enabled(file: &Keyfile, version: Option<[u32; 3]>) -> bool {
    let Some(entry) = file.get(".config", "enable") else { return true };
    let holds = |predicate: &str| {
        let (Some((test, wanted)), Some(own)) = (predicate.split_once(':'), version) else {
            return boolean(predicate) == Some(true);
        };
        // With three parts, a bound holds only within its own minor release.
        let depth = wanted.split('.').count().min(3);
        let Some(wanted) = parse_version(wanted).filter(|w| depth < 3 || w[..2] == own[..2]) else {
            return false;
        };
        let order = own[..depth].cmp(&wanted[..depth]);
        match test {
            "nm-version" => order.is_eq(),
            "nm-version-min" => order.is_ge(),
            "nm-version-max" => order.is_le(),
            _ => false,
        }
    };
    let predicates = split(entry.raw);
    let (barred, wanted): (Vec<_>, Vec<_>) =
        predicates.iter().partition(|p| p.starts_with("except:"));
    !barred.iter().any(|predicate| holds(&predicate["except:".len()..]))
        && (wanted.is_empty() && !barred.is_empty() || wanted.iter().any(|p| holds(p)))
}

fn switched_off(root: &Root) -> Option<Origin> {
    let file = root.read(STATE, Watch::Wake).ok()?;
    let text = file.text();
    let entry = *keyfile::parse(&text).ok()?.get("main", "NetworkingEnabled")?;
    (entry.boolean() == Some(false)).then(|| file.origin(entry.line))
}

fn split(value: &str) -> Vec<String> {
    value.split(',').map(str::trim).filter(|item| !item.is_empty()).map(Into::into).collect()
}

/// By group, then by key.
#[derive(Default)]
struct Merged(BTreeMap<String, BTreeMap<String, Located<String>>>);

impl Merged {
    fn add(&mut self, path: &str, entry: &Entry) {
        let group = entry.group.trim_start_matches(".intern.");
        let key = entry.key.trim_end_matches(['+', '-']);
        let origin = Origin::line(path, entry.line);
        let keys = self.0.entry(group.into()).or_default();
        let set = keys
            .entry(key.into())
            .or_insert(Located { value: String::new(), origin: origin.clone() });
        set.origin = origin;
        match &entry.key[key.len()..] {
            "" => set.value = entry.string(),
            "+" => set.value += &format!(",{}", entry.raw),
            _ => {
                let (mut items, gone) = (split(&set.value), split(entry.raw));
                items.retain(|item| !gone.contains(item));
                set.value = items.join(",");
            }
        }
    }

    fn get(&self, group: &str, key: &str) -> Option<&Located<String>> {
        self.0.get(group)?.get(key)
    }

    fn list(&self, group: &str, key: &str) -> Vec<String> {
        self.get(group, key).map(|set| split(&set.value)).unwrap_or_default()
    }

    /// A list of devices may be separated by `;` too.
    fn specs(&self, group: &str, key: &str) -> Option<Located<Vec<String>>> {
        let set = self.get(group, key)?;
        Some(Located { value: split(&set.value.replace(';', ",")), origin: set.origin.clone() })
    }

    fn unmanaged(&self) -> Vec<Located<Vec<String>>> {
        let listed = self.specs("keyfile", "unmanaged-devices");
        let sections = self.0.iter().filter(|(group, _)| group.starts_with("device"));
        let sections = sections.filter_map(|(group, keys)| {
            let managed = keys.get("managed")?;
            let value = self.specs(group, "match-device").map_or(vec!["*".into()], |set| set.value);
            Some((boolean(&managed.value)?, Located { value, origin: managed.origin.clone() }))
        });
        // A section that takes a device in may outrank one that leaves it out.
        let (taken, left): (Vec<_>, Vec<_>) = sections.partition(|(managed, _)| *managed);
        let spared =
            taken.iter().flat_map(|(_, list)| &list.value).map(|spec| format!("except:{spec}"));
        let left =
            left.into_iter().filter(|(_, list)| !list.value.is_empty()).map(|(_, mut list)| {
                list.value.extend(spared.clone());
                list
            });
        listed.into_iter().chain(left).collect()
    }

    /// `section` is where a `[global-dns]` stands, which counts even if it is empty.
    fn global_dns(&self, section: Option<Origin>) -> Option<Located<GlobalDns>> {
        let servers = self.get("global-dns-domain-*", "servers");
        let set = self.get("global-dns", "searches").or(servers);
        let origin = set.map(|set| set.origin.clone()).or(section)?;
        let addresses = self.list("global-dns-domain-*", "servers");
        let lists = Lists {
            search: self.list("global-dns", "searches"),
            servers: addresses.iter().filter_map(|address| server(address)).collect(),
        };
        Some(Located {
            value: GlobalDns { replaces_all: !lists.servers.is_empty(), lists },
            origin,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_can_disable_itself() {
        let enabled = |value| {
            let text = format!("[.config]\nenable={value}\n");
            is_enabled(&keyfile::parse(&text).unwrap(), Some([1, 42, 4]))
        };
        for value in ["true", "nm-version:1.42", "nm-version-min:1.42.2", "except:env:TAG"] {
            assert!(enabled(value), "{value}");
        }
        for value in ["false", "nm-version-max:1.40", "nm-version-min:1.40.2", "env:TAG"] {
            assert!(!enabled(value), "{value}");
        }
    }

    #[test]
    fn plus_and_minus_edit_a_list() {
        let mut merged = Merged::default();
        let file = keyfile::parse("[main]\nplugins=a,b\nplugins+=c\nplugins-=a\n").unwrap();
        file.entries.iter().for_each(|entry| merged.add("/f", entry));
        assert_eq!(merged.list("main", "plugins"), ["b", "c"]);
    }
}
