//! What can name the host at boot, `/etc/hostname` and NetworkManager apart.

use super::{Os, cloud_init, joined, systemd_release};
use crate::{
    model::{Gap, hostname::Inputs, names::is_placeholder},
    probe::{boot_entry, systemd::units::Units},
    root::{Root, Watch},
    syntax::{Located, Origin, hostname},
};

/// Each names the host from its cloud's metadata.
const PLATFORM_UNITS: [&str; 7] = [
    "afterburn-hostname.service",
    "gcp-hostname.service",
    "google-guest-agent.service",
    "mco-hostname.service",
    "openstack-hostname.service",
    "powervs-hostname.service",
    "vsphere-hostname.service",
];

pub fn read(root: &Root, os: &Os, static_name: Option<&str>) -> Result<Inputs, Gap> {
    let words = boot_entry::next_words(root)?;
    let values = |key| {
        words
            .iter()
            .rev()
            .filter_map(move |word| Some((word.value.strip_prefix(key)?, &word.origin)))
    };
    let valid = |name: &str, origin: &Origin| {
        let read = hostname::parse(name, hostname::RECENT).filter(|read| read.name == name)?;
        Some(Located { value: read.name, origin: origin.clone() })
    };
    let text = joined(&words);
    let mut inputs = Inputs {
        command_line: match values("systemd.hostname=")
            .next()
            .and_then(|(name, at)| valid(name, at))
        {
            Some(name) if systemd_release(root) >= 246 => Some(name),
            _ => None,
        },
        initrd: values("ip=").find_map(|(value, at)| valid(value.split(':').nth(4)?, at)),
        cloud_init: cloud_init::read(root, os, &text)?,
        script: cloud_init::scripted_name(root, &text)?,
        ..Inputs::default()
    };
    if static_name.is_none_or(is_placeholder) {
        inputs.localhost_holds = static_name.is_some() && systemd_release(root) >= 248;
        inputs.leased = leased_name(root)?;
        let units = Units::new(root)?;
        for name in PLATFORM_UNITS {
            if units.find(name)?.is_some_and(|unit| unit.enabled) {
                inputs.platform_unit = Some(name.into());
            }
        }
    }
    Ok(inputs)
}

fn leased_name(root: &Root) -> Result<Option<String>, Gap> {
    for (directory, suffix, key) in [
        ("/run/systemd/netif/leases", "", "HOSTNAME="),
        ("/var/lib/dhcp", ".leases", "option host-name "),
        ("/var/lib/dhclient", "", "option host-name "),
    ] {
        for name in root.list(directory, suffix, Watch::No)? {
            let path = format!("{directory}/{name}");
            let Some(file) = root.read_optional(&path, Watch::No)? else { continue };
            let text = file.text();
            let newest = text.lines().rev().find_map(|line| line.trim_start().strip_prefix(key));
            if let Some(read) = newest.and_then(|name| hostname::parse(name, hostname::RECENT)) {
                return Ok(Some(read.name));
            }
        }
    }
    Ok(None)
}
