//! The hostname after the next boot: systemd, then cloud-init, then whatever runs the network.

use serde::Serialize;

use super::{Fact, Gap, cloud_init::CloudInit, names::is_placeholder, nm::NetworkManager};
use crate::syntax::{Located, Origin};

#[derive(Clone, Debug, Default, Serialize)]
pub struct Inputs {
    /// From `systemd.hostname=` on the kernel's command line.
    pub command_line: Option<Located<String>>,
    /// From `ip=` there, which the initrd acts on.
    pub initrd: Option<Located<String>>,
    /// `None` where it leaves the hostname alone.
    pub cloud_init: Option<CloudInit>,
    /// A command that cloud-init runs at every boot, with its name unless that is worked out.
    pub script: Option<Located<Option<String>>>,
    /// A static `localhost` beats a name from the network, as it does from systemd 248.
    pub localhost_holds: bool,
    /// The name in a lease of systemd-networkd or dhclient. Read only where no name is static.
    pub leased: Option<String>,
    /// A unit that names the host from its cloud's metadata. Likewise.
    pub platform_unit: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NextName {
    /// `None` where someone else's data decides, and we do not have it.
    pub name: Option<String>,
    pub source: Source,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Source {
    Static(Origin),
    CommandLine(Origin),
    CloudInit(Origin),
    /// `bootcmd`, or a per-boot script.
    Script(Origin),
    Platform(String),
    Dhcp,
    Ptr,
    /// Nothing names the host.
    Nothing,
}

fn named(name: &str, source: Source) -> NextName {
    NextName { name: Some(name.to_owned()), source }
}

/// All that has a say in the name.
pub struct NextBoot<'a> {
    pub inputs: &'a Inputs,
    /// `/etc/hostname`.
    pub static_name: Option<&'a Located<String>>,
    /// What the distribution calls a host that has no name.
    pub default_name: &'a str,
    pub nm: &'a Fact<NetworkManager>,
    /// The PTR record of the main address, if DNS was asked and answered.
    pub pointer: Fact<Option<String>>,
    pub live: bool,
}

/// Follows systemd's `hostname-setup.c` and NetworkManager's `nm-policy.c`.
pub fn next_name(boot: &NextBoot) -> Result<NextName, Gap> {
    let (inputs, written) = (boot.inputs, boot.static_name);
    if let Some(Located { value: Some(name), origin }) = &inputs.script {
        return Ok(named(name, Source::Script(origin.clone())));
    }
    let mut fixed = written.map(|name| named(&name.value, Source::Static(name.origin.clone())));
    let given =
        |name: &Located<String>| named(&name.value, Source::CommandLine(name.origin.clone()));
    let mut kernel = (inputs.command_line.as_ref().map(given))
        .or_else(|| fixed.clone())
        .or_else(|| inputs.initrd.as_ref().map(given))
        .unwrap_or_else(|| named(boot.default_name, Source::Nothing));

    let (static_name, booted) = (written.map(|name| &*name.value), kernel.name.as_deref());
    if let Some(cloud_init) = &inputs.cloud_init
        && let Some(rename) = cloud_init.rename(static_name, booted.unwrap_or_default())
    {
        // Told to create no file, it still edits one; on the Red Hat family it does neither.
        if !cloud_init.transient || written.is_some() && !cloud_init.reads_kernel {
            fixed = Some(named(&rename.name, Source::CloudInit(rename.origin.clone())));
        } else if written.is_some() {
            return Ok(kernel);
        }
        kernel = named(&rename.kernel, Source::CloudInit(rename.origin));
    }

    let is_real = |next: &NextName| next.name.as_deref().is_some_and(|name| !is_placeholder(name));
    // NetworkManager would only confirm it, so it need not be seen.
    if fixed.as_ref() == Some(&kernel) && is_real(&kernel) {
        return Ok(kernel);
    }
    let nm = boot.nm.if_any()?.filter(|nm| nm.starts_at_boot());
    let mode = nm.map(|nm| nm.config.get().map(|config| &*config.hostname_mode)).transpose()?;
    let nm = if mode == Some("none") { None } else { nm };
    let takes_localhost = inputs.localhost_holds || nm.is_some_and(|nm| nm.is_at_least([1, 54, 0]));
    if let Some(fixed) = fixed.filter(|fixed| is_real(fixed) || takes_localhost) {
        return Ok(if nm.is_some() { fixed } else { kernel });
    }
    if let Some(unit) = &inputs.platform_unit {
        return Ok(NextName { name: None, source: Source::Platform(unit.clone()) });
    }
    for (settings, device) in nm.map(|nm| nm.naming_devices()).transpose()?.unwrap_or_default() {
        if settings.name_from_dhcp
            && let Some(name) = &device.lease.hostname
        {
            return Ok(named(name, Source::Dhcp));
        }
        if settings.name_from_dns && mode != Some("dhcp") && device.is_main {
            match &boot.pointer {
                Fact::Known(None) => {}
                name => {
                    return Ok(NextName {
                        name: name.known().cloned().flatten(),
                        source: Source::Ptr,
                    });
                }
            }
        }
    }
    match &inputs.leased {
        Some(name) => Ok(named(name, Source::Dhcp)),
        None if !boot.live && !is_real(&kernel) => Err(Gap::live_only()),
        None => Ok(kernel),
    }
}
