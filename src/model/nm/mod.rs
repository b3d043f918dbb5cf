//! NetworkManager: what its files say, and what it has in force.

mod boot;
mod forecast;
mod lists;
mod spec;

use std::net::IpAddr;

pub use boot::Boot;
pub use forecast::ResolverForecast;
pub use lists::Lists;
use serde::Serialize;

use super::{Fact, net::Addressing};
use crate::syntax::{Located, Origin};

#[derive(Clone, Debug, Default, Serialize)]
pub struct NetworkManager {
    /// `None` if it has no unit.
    pub service: Option<UnitState>,
    pub version: Option<[u32; 3]>,
    /// As the next boot finds it.
    pub config: Fact<MergedConfig>,
    /// On disk, those that it refuses included.
    pub profiles: Fact<Vec<Profile>>,
    /// `None` while it is down.
    pub running: Fact<Option<LiveState>>,
    /// Its own `resolv.conf`, in `/run`.
    pub own_view: Option<Lists>,
    /// A dispatcher script of the platform, which edits `/etc/resolv.conf` after it.
    pub resolver_script: Option<String>,
    /// `/etc/resolv.conf` is immutable.
    pub resolver_locked: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct UnitState {
    pub path: String,
    pub masked: bool,
    pub enabled: bool,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct MergedConfig {
    /// Why it will not start.
    pub broken: Option<Located<String>>,
    pub dns: Option<Located<String>>,
    /// `dns` names a local stub that this host lacks.
    pub stub_missing: bool,
    pub rc_manager: Option<String>,
    pub hostname_mode: String,
    /// Lists of device specs, each of which leaves the devices that it matches alone.
    pub unmanaged: Vec<Located<Vec<String>>>,
    pub no_auto_default: Vec<String>,
    /// Where `nmcli networking off` was saved.
    pub switched_off: Option<Origin>,
    pub global: Option<Located<GlobalDns>>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct GlobalDns {
    pub lists: Lists,
    /// It has a `*` domain, and so stands in for every profile's DNS.
    pub replaces_all: bool,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Profile {
    pub path: String,
    /// Why NetworkManager does not use it.
    pub refused: Option<Refusal>,
    pub uuid: Option<String>,
    /// Such as `ethernet`; empty where the file leaves it open.
    pub kind: String,
    pub interface: Option<String>,
    pub mac: Option<String>,
    /// The patterns of `match.interface-name`.
    pub patterns: Vec<String>,
    pub autoconnect: bool,
    pub autoconnect_line: Option<u32>,
    pub priority: i32,
    /// Seconds since the epoch. Left out of the facts, since it changes by itself.
    #[serde(skip)]
    pub last_used: u64,
    /// It is in `/run`, and nothing writes it again at boot.
    pub volatile: bool,
    /// Another file for its UUID wins.
    pub shadowed: bool,
    pub settings: ProfileSettings,
    #[serde(skip)]
    pub addressing: Addressing,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Refusal {
    Mode,
    Owner,
    /// Of a backup or a temporary file.
    Name,
    /// `NM_CONTROLLED=no`, on this line.
    NotControlled(u32),
    /// No plugin reads its format.
    NoPlugin,
    Invalid {
        line: Option<u32>,
        cause: String,
    },
}

/// The part of a profile that bears on names.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ProfileSettings {
    /// IPv4, then IPv6.
    pub ip: [IpSettings; 2],
    pub name_from_dhcp: bool,
    pub name_from_dns: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct IpSettings {
    pub method: String,
    /// As it is written, routing domains included.
    pub search: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub search_line: Option<u32>,
    pub servers: Vec<IpAddr>,
    pub ignore_auto_dns: bool,
    pub priority: i32,
}

/// Of the profile that NetworkManager makes up for an Ethernet device that has none.
impl Default for ProfileSettings {
    fn default() -> Self {
        let ip = IpSettings { method: "auto".into(), ..IpSettings::default() };
        Self { ip: [ip.clone(), ip], name_from_dhcp: true, name_from_dns: true }
    }
}

impl IpSettings {
    pub fn is_automatic(&self) -> bool {
        matches!(&*self.method, "auto" | "dhcp")
    }

    pub fn takes_automatic_dns(&self) -> bool {
        self.is_automatic() && !self.ignore_auto_dns
    }
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct LiveState {
    /// The `dns` setting in force.
    pub dns_mode: String,
    pub rc_manager: String,
    pub global: Option<GlobalDns>,
    /// Those that it has activated itself, the main one first.
    pub devices: Vec<Device>,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Device {
    pub name: String,
    /// Its default route is the one in use.
    pub is_main: bool,
    pub mac: Option<String>,
    /// Of the active profile.
    pub uuid: String,
    pub kind: String,
    /// Where the active profile was read from.
    pub file: Option<String>,
    pub unsaved: bool,
    /// NetworkManager made the profile up, as it does at each boot.
    pub generated: bool,
    /// The profile in NetworkManager's memory.
    pub loaded: ProfileSettings,
    pub applied: Fact<ProfileSettings>,
    pub lease: Lease,
}

/// What DHCP offers, whether or not the profile takes it.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Lease {
    pub hostname: Option<String>,
    /// IPv4, then IPv6.
    pub lists: [Lists; 2],
    /// Option 15.
    pub domains: Vec<String>,
}

impl NetworkManager {
    pub fn starts_at_boot(&self) -> bool {
        self.service.as_ref().is_some_and(|service| service.enabled)
    }

    /// The end of a fix that makes it rewrite the resolver file. OpenShift 3's script does not run
    /// then, and the file is left without the node's dnsmasq.
    pub fn after_reapply(&self) -> &'static str {
        match self.resolver_script.as_deref() {
            Some("99-origin-dns.sh") => {
                " Then run `systemctl restart NetworkManager`, so that 99-origin-dns.sh puts the \
                 node's own resolver back."
            }
            _ => "",
        }
    }

    /// False where the version is not known.
    pub fn is_at_least(&self, version: [u32; 3]) -> bool {
        self.version.is_some_and(|own| own >= version)
    }
}

/// Whether OpenShift builds this profile afresh at each boot, from the uplink's own.
pub fn is_ovn_profile(path: &str) -> bool {
    path.rsplit('/')
        .next()
        .is_some_and(|name| name.starts_with("ovs-") || name.starts_with("br-ex"))
}

/// A connection type, by its short name.
pub fn normal_kind(kind: &str) -> String {
    match kind {
        "802-3-ethernet" => "ethernet".into(),
        "802-11-wireless" => "wifi".into(),
        other => other.to_ascii_lowercase(),
    }
}
