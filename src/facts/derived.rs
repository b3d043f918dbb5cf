//! What follows from the facts of several topics.

use super::{Facts, kubelet::NameSource};
use crate::{
    model::{
        Fact, Gap,
        glibc::RESOLV_CONF,
        hostname::{self, NextBoot, NextName},
        names::normal_domain,
        nm::ResolverForecast,
    },
    platform::Platform,
    syntax::Origin,
};

impl Facts {
    pub fn platform(&self) -> Result<&'static Platform, Gap> {
        Ok(self.installation.get()?.platform)
    }

    /// For headings and labels.
    pub fn platform_name(&self) -> &'static str {
        self.platform().map_or("unknown", |platform| platform.name)
    }

    /// The name that the node goes by. Reads `Host` and `Kubelet`.
    pub fn node_name(&self) -> Option<&str> {
        let name = self.kubelet.known().and_then(|kubelet| kubelet.node_name.known());
        name.map(|name| name.name.as_str()).or_else(|| self.host.known()?.name())
    }

    /// Blocks advice that would settle the node into a name that it did not join under.
    pub fn require_joined_name(&self) -> Result<(), Gap> {
        let Some(kubelet) = self.kubelet.known() else { return Ok(()) };
        match (kubelet.node_name.known(), kubelet.certified_name.known()) {
            (Some(next), Some(Some(certified)))
                if next.source == NameSource::Hostname && next.name != *certified =>
            {
                Err(Gap::blocked("kubelet.node-name", "the host has lost the node's name"))
            }
            _ => Ok(()),
        }
    }

    /// Whether the kubelet is known to be older than 1.`minor`.
    pub fn kubelet_is_before(&self, minor: u32) -> bool {
        let installed = self.kubelet.known().and_then(|kubelet| kubelet.version.known());
        let latest = || self.platform().ok()?.kubelet.last_minor;
        installed.map(|version| version.minor).or_else(latest).is_some_and(|own| own < minor)
    }

    /// Whether the kubelet's next start exits if the boot has turned swap on.
    pub fn refuses_swap(&self) -> Result<bool, Gap> {
        let kubelet = self.kubelet.get()?;
        let by_default = self.platform()?.kubelet.refuses_swap && !self.kubelet_is_before(8);
        let refuses = match kubelet.switch("fail-swap-on", "failSwapOn") {
            // The join has yet to write the config.
            Err(_) if self.image => by_default,
            switch => switch?.unwrap_or(by_default),
        };
        Ok(refuses && !kubelet.turns_swap_off)
    }

    /// Why some commands of the boot are not known. Reads `BootScripts`.
    pub fn unread_scripts(&self) -> Vec<Gap> {
        match self.boot_scripts.if_any() {
            Ok(scripts) => scripts.map_or(Vec::new(), |scripts| scripts.unread.clone()),
            Err(gap) => vec![gap],
        }
    }

    /// The search domains that the kubelet gives to pods, where it has a file of its own for that.
    pub fn pod_search(&self) -> impl Iterator<Item = (String, &Origin)> {
        let resolver = self.kubelet.known().and_then(|kubelet| kubelet.resolver.known());
        let own = resolver.filter(|resolver| resolver.path != RESOLV_CONF);
        own.into_iter()
            .flat_map(|resolver| &resolver.search)
            .flat_map(|list| list.value.iter().map(|domain| (normal_domain(domain), &list.origin)))
    }

    /// The hostname after the next boot. Reads `Nm` and `Ptr`.
    pub fn next_hostname(&self) -> Result<NextName, Gap> {
        let host = self.host.get()?;
        let pointers = || {
            let address = host.main_interface.as_ref()?.addresses.first()?;
            self.dns.known()?.pointer(*address)?.settled()
        };
        hostname::next_name(&NextBoot {
            inputs: host.boot.get()?,
            static_name: host.static_name.get()?.as_ref(),
            default_name: host.default_name.as_deref().unwrap_or("localhost"),
            nm: self.nm.fact(),
            pointer: pointers()
                .map_or_else(Fact::default, |names| Fact::Known(names.first().cloned())),
            live: self.live,
        })
    }

    /// The search list and the nameservers after the next boot. Reads `Nm` and `Ptr`.
    pub fn resolver_forecast(&self) -> Result<ResolverForecast<'_>, Gap> {
        let (nm, host) = (self.nm.get()?, self.host.get()?);
        let next = self.next_hostname().ok().and_then(|next| next.name);
        let written = host.static_name.known().and_then(|name| Some(&*name.as_ref()?.value));
        let names = Vec::from_iter([host.name(), written, next.as_deref()].into_iter().flatten());
        ResolverForecast::of(nm, &host.resolver, &names)
    }
}
