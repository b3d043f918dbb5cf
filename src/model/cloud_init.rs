//! What cloud-init will do to the hostname at the next boot, as in its `cc_set_hostname.py` and
//! `cc_update_hostname.py`.

use serde::Serialize;

use super::names::{domain_of, first_label};
use crate::syntax::{Located, Origin, hostname};

#[derive(Clone, Debug, Default, Serialize)]
pub struct CloudInit {
    /// The config's `hostname`.
    pub hostname: Option<Located<String>>,
    pub fqdn: Option<Located<String>>,
    /// The datasource's `local-hostname`.
    pub metadata_name: Option<Located<String>>,
    pub prefer_fqdn: bool,
    /// Where `prefer_fqdn_over_hostname` is set.
    pub prefer_origin: Option<Origin>,
    /// The hostname and FQDN that `set_hostname` last wrote.
    pub last_set: Option<(String, String)>,
    /// The name that `update_hostname` last saw.
    pub previous: Option<String>,
    /// `set_hostname` is among the modules, and has not run for this instance.
    pub first_boot: bool,
    /// `update_hostname` is among the modules.
    pub updates: bool,
    /// On the Red Hat family, `update_hostname` reads the kernel's name and not the file.
    pub reads_kernel: bool,
    /// `create_hostname_file` is off.
    pub transient: bool,
}

/// A name that cloud-init writes to `/etc/hostname`.
#[derive(Debug, PartialEq, Eq)]
pub struct Rename {
    pub name: String,
    /// What it gives the kernel.
    pub kernel: String,
    pub origin: Origin,
}

impl CloudInit {
    /// `None` if it leaves alone a host that boots with these names.
    pub fn rename(&self, static_name: Option<&str>, kernel: &str) -> Option<Rename> {
        let (short, long) = self.wanted(kernel);
        let named = [&self.hostname, &self.fqdn, &self.metadata_name];
        if named.iter().all(|name| name.is_none()) && (kernel == "localhost" || short.is_empty()) {
            return None;
        }
        let (name, setting) = if self.prefer_fqdn {
            let dotted = self.hostname.as_ref().filter(|name| name.value.contains('.'));
            (&long, self.fqdn.as_ref().or(dotted).or(self.metadata_name.as_ref()))
        } else {
            (&short, named.into_iter().flatten().next())
        };
        let origin = setting.map(|setting| &setting.origin).or(self.prefer_origin.as_ref());
        let origin = origin.cloned().unwrap_or_else(|| Origin::file("/etc/cloud/cloud.cfg"));

        let sets = self.first_boot || named.iter().any(|name| name.is_some());
        if sets && self.last_set.as_ref().is_none_or(|last| (&last.0, &last.1) != (&short, &long)) {
            return Some(Rename { name: cut(name), kernel: cut(name), origin });
        }
        let current = if self.reads_kernel { Some(kernel) } else { static_name };
        let is_its_own = |current| self.previous.as_deref() == Some(current) && current != name;
        (self.updates && current.is_none_or(is_its_own)).then(|| Rename {
            name: cut(name),
            kernel: cut(&short),
            origin,
        })
    }

    /// The hostname and the FQDN that it wants.
    fn wanted(&self, kernel: &str) -> (String, String) {
        let [hostname, fqdn, metadata] = [&self.hostname, &self.fqdn, &self.metadata_name]
            .map(|name| name.as_ref().map(|name| name.value.as_str()));
        let cloud = match metadata.unwrap_or(kernel) {
            name if name.parse::<std::net::Ipv4Addr>().is_ok() => {
                format!("ip-{}", name.replace('.', "-"))
            }
            name if domain_of(name) == Some("localdomain") => first_label(name).to_owned(),
            name => name.to_owned(),
        };
        let (short, long) = match (hostname, fqdn) {
            (_, Some(fqdn)) => (hostname.unwrap_or(first_label(fqdn)), fqdn),
            (Some(name), None) if name.contains('.') => (first_label(name), name),
            (_, None) => (hostname.unwrap_or(first_label(&cloud)), cloud.as_str()),
        };
        (short.to_owned(), long.to_owned())
    }
}

/// cloud-init writes a name of any length, and systemd cuts it to what the kernel takes.
fn cut(name: &str) -> String {
    let cut = hostname::parse(name, hostname::RECENT).filter(|_| name.len() > hostname::MAX_LENGTH);
    cut.map_or_else(|| name.to_owned(), |cut| cut.name)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn named(name: &str) -> Option<Located<String>> {
        Some(Located { value: name.into(), origin: Origin::file(name) })
    }

    /// After a first boot as `vm.test`.
    fn settled() -> CloudInit {
        CloudInit {
            metadata_name: named("vm.test"),
            last_set: Some(("vm".into(), "vm.test".into())),
            previous: Some("vm".into()),
            updates: true,
            ..CloudInit::default()
        }
    }

    #[test]
    fn leaves_a_name_set_by_hand_until_it_wants_another() {
        assert_eq!(settled().rename(Some("vm"), "vm"), None);
        assert_eq!(settled().rename(Some("mine"), "mine"), None);
        let changed = CloudInit { fqdn: named("vm.other"), ..settled() };
        assert_eq!(changed.rename(Some("mine"), "mine").unwrap().name, "vm");
    }

    #[test]
    fn updates_a_name_that_is_its_own_or_missing() {
        let long = CloudInit { prefer_fqdn: true, ..settled() };
        let rename = long.rename(Some("vm"), "vm").unwrap();
        assert_eq!((&*rename.name, &*rename.kernel), ("vm.test", "vm"));
        assert_eq!(settled().rename(None, "localhost").unwrap().name, "vm");
    }

    #[test]
    fn a_first_boot_with_no_name_shortens_the_hosts_own() {
        let first = CloudInit { first_boot: true, ..CloudInit::default() };
        assert_eq!(first.rename(Some("n.test"), "n.test").unwrap().name, "n");
        assert_eq!(first.rename(None, "localhost"), None);
    }
}
