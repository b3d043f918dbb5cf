//! The host's names and addresses.

pub mod boot;
pub mod cloud_init;

use std::net::IpAddr;

use serde::Serialize;

use super::{Fact, Gap, Located, dns::ResolverFile};

pub const HOSTNAME: &str = "/etc/hostname";

#[derive(Clone, Debug, Default, Serialize)]
pub struct Host {
    pub kernel_name: Fact<String>,
    /// `/etc/hostname`, cleaned as systemd cleans it.
    pub static_name: Fact<Option<Located<String>>>,
    /// systemd deletes characters from the name that the file holds.
    pub static_name_cleaned: bool,
    /// What the distribution calls a host that has no name.
    pub default_name: Option<String>,
    /// What else can name the host at the next boot.
    pub boot: Fact<boot::Inputs>,
    /// Of every interface.
    pub addresses: Fact<Vec<IpAddr>>,
    /// The one with the default route.
    pub main_interface: Option<Interface>,
    pub resolver: Fact<ResolverFile>,
    /// When a sosreport was taken, in seconds since the epoch.
    pub copied_at: Option<i64>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Interface {
    pub name: String,
    /// IPv4 first, and none that is link-local.
    pub addresses: Vec<IpAddr>,
}

impl Host {
    /// The kernel's name, or in a copy the static one.
    pub fn name(&self) -> Option<&str> {
        let written = || Some(&self.static_name.known()?.as_ref()?.value);
        self.kernel_name.known().or_else(written).map(String::as_str)
    }

    /// Like `name`, with the reason that there is none.
    pub fn current_name(&self) -> Result<&str, Gap> {
        if self.kernel_name.if_any()?.is_none() {
            self.static_name.get()?;
        }
        self.name()
            .ok_or_else(|| Gap::skip("this copy has no static name; it gets one as it boots"))
    }

    /// The name, for a check that has nothing to say about a host that lacks one.
    pub fn real_name(&self) -> Result<&str, Gap> {
        let name = self.current_name()?;
        if self.is_unnamed(name) {
            return Err(Gap::skip("the host has no name of its own; see hostname.valid"));
        }
        Ok(name)
    }

    pub fn lacks_static_name(&self) -> bool {
        let written = self.static_name.known();
        written.is_some_and(|name| name.as_ref().is_none_or(|name| is_placeholder(&name.value)))
    }

    pub fn is_unnamed(&self, name: &str) -> bool {
        let chosen = self.static_name.known().is_none_or(Option::is_some);
        is_placeholder(name) || !chosen && self.default_name.as_deref() == Some(name)
    }
}

/// Whether a name is one that every unnamed host has.
pub fn is_placeholder(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    ["", "(none)", "localhost", "localhost4", "localhost6"].contains(&first_label(&name))
}

pub fn first_label(name: &str) -> &str {
    name.split_once('.').map_or(name, |(label, _)| label)
}

pub fn domain_of(name: &str) -> Option<&str> {
    name.split_once('.').map(|(_, domain)| domain).filter(|domain| !domain.is_empty())
}

/// Whether two names are the same, or one is the other's short form.
pub fn names_agree(a: &str, b: &str) -> bool {
    a.eq_ignore_ascii_case(b)
        || first_label(a).eq_ignore_ascii_case(b)
        || first_label(b).eq_ignore_ascii_case(a)
}
