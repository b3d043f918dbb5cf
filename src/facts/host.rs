//! The host's names and addresses.

use std::net::IpAddr;

use serde::Serialize;

use crate::{
    model::{Fact, Gap, glibc::ResolverFile, hostname, names::is_placeholder},
    syntax::Located,
};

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
    pub boot: Fact<hostname::Inputs>,
    /// Of every interface.
    pub addresses: Fact<Vec<IpAddr>>,
    /// The one with the default route.
    pub main_interface: Option<Interface>,
    pub resolver: Fact<ResolverFile>,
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
            return Err(self.no_name("the host has no name of its own"));
        }
        Ok(name)
    }

    /// Why a check cannot go on without a name. A copy whose cloud names it has no fault.
    pub fn no_name(&self, why: &str) -> Gap {
        let by_cloud =
            |boot: &hostname::Inputs| boot.cloud_init.is_some() || boot.platform_unit.is_some();
        if self.kernel_name.known().is_none() && self.boot.known().is_some_and(by_cloud) {
            return Gap::skip(format!("{why} until it boots"));
        }
        Gap::blocked("hostname.valid", why)
    }

    pub fn lacks_static_name(&self) -> bool {
        let written = self.static_name.known();
        written.is_some_and(|name| name.as_ref().is_none_or(|name| self.is_unnamed(&name.value)))
    }

    pub fn is_unnamed(&self, name: &str) -> bool {
        is_placeholder(name) || self.default_name.as_deref() == Some(name)
    }
}
