//! Asks the running NetworkManager, in four rounds of concurrent calls. It never asks about each
//! device or object, whose number grows with the pods, and never for secrets.

use std::{collections::HashMap, net::IpAddr};

use futures_util::{StreamExt, TryStreamExt, stream};
use zbus::{Connection, DBusError, Message, fdo};

use super::{
    parse_version, server,
    variant::{Properties, Value, get},
};
use crate::model::{
    Gap,
    nm::{Device, GlobalDns, IpSettings, Lease, Lists, LiveState, ProfileSettings, normal_kind},
};

pub const NAME: &str = "org.freedesktop.NetworkManager";
pub const MANAGER: &str = "/org/freedesktop/NetworkManager";
pub const PROPERTIES: &str = "org.freedesktop.DBus.Properties";

/// Devices asked about at once. The bus allows 128 calls in flight.
const AT_ONCE: usize = 12;
const STATE_ACTIVATED: i64 = 2;
const ACTIVE_EXTERNAL: i64 = 0x80;
const PROFILE_GENERATED: i64 = 2;
/// Volatile or external: it only describes what another program set up.
const PROFILE_FOREIGN: i64 = 4 | 8;

type Groups = HashMap<String, Properties>;

pub struct Observed {
    pub version: Option<[u32; 3]>,
    pub running: LiveState,
    /// The objects whose signals matter.
    pub paths: Vec<String>,
}

/// Calls go to the unique name, for which the bus starts nothing.
pub struct Peer<'a> {
    pub connection: &'a Connection,
    pub owner: &'a str,
}

impl Peer<'_> {
    async fn all(&self, path: &str, interface: &str) -> zbus::Result<Properties> {
        if path.len() < 2 {
            return Ok(Properties::new());
        }
        let interface = format!("{NAME}{interface}");
        let call = self.connection.call_method(
            Some(self.owner),
            path,
            Some(PROPERTIES),
            "GetAll",
            &interface,
        );
        call.await?.body().deserialize()
    }

    async fn call<B>(
        &self,
        path: &str,
        interface: &str,
        method: &str,
        body: &B,
    ) -> zbus::Result<Message>
    where
        B: serde::Serialize + zbus::DynamicType,
    {
        let interface = format!("{NAME}{interface}");
        self.connection.call_method(Some(self.owner), path, Some(&*interface), method, body).await
    }

    pub async fn look(&self) -> zbus::Result<Observed> {
        let dns_manager = format!("{MANAGER}/DnsManager");
        let manager = self.all(MANAGER, "").await?;
        let (found, dns) =
            tokio::join!(self.devices(&manager), self.all(&dns_manager, ".DnsManager"));
        let ((devices, paths), dns) = (found?, unless_gone(dns)?.unwrap_or_default());
        let rc_manager = get(&dns, "RcManager").text().to_owned();
        let global = global_dns(get(&manager, "GlobalDnsConfiguration"));
        Ok(Observed {
            version: parse_version(get(&manager, "Version").text()),
            running: LiveState {
                dns_mode: get(&dns, "Mode").text().into(),
                rc_manager,
                global,
                devices,
            },
            paths,
        })
    }

    /// The main one first, with the paths of their objects.
    async fn devices(&self, manager: &Properties) -> zbus::Result<(Vec<Device>, Vec<String>)> {
        let primary = get(manager, "PrimaryConnection").text();
        let found: Vec<_> = stream::iter(get(manager, "ActiveConnections").texts())
            .map(|path| async move { unless_gone(self.device(&path, path == primary).await) })
            .buffered(AT_ONCE)
            .try_collect()
            .await?;
        let (mut devices, paths): (Vec<Device>, Vec<_>) =
            found.into_iter().flatten().flatten().unzip();
        if let [only] = &mut devices[..] {
            only.is_main |= primary.len() < 2;
        }
        devices.sort_by(|a, b| (b.is_main, &a.name).cmp(&(a.is_main, &b.name)));
        Ok((devices, paths.concat()))
    }

    /// `None` for what NetworkManager did not set up, or has no device of its own.
    async fn device(
        &self,
        path: &str,
        is_main: bool,
    ) -> zbus::Result<Option<(Device, [String; 2])>> {
        let active = self.all(path, ".Connection.Active").await?;
        let property = |key| get(&active, key);
        let Some(device) = property("Devices").items().next().map(Value::text) else {
            return Ok(None);
        };
        if property("Type").text() == "loopback"
            || property("Vpn").is_true()
            || property("State").number() != Some(STATE_ACTIVATED)
            || property("StateFlags").number().unwrap_or(0) & ACTIVE_EXTERNAL != 0
        {
            return Ok(None);
        }
        let profile = property("Connection").text();
        let (device, stored, loaded, applied, dhcp4, dhcp6) = tokio::join!(
            self.all(device, ".Device"),
            self.all(profile, ".Settings.Connection"),
            self.call(profile, ".Settings.Connection", "GetSettings", &()),
            self.call(device, ".Device", "GetAppliedConnection", &0_u32),
            self.all(property("Dhcp4Config").text(), ".DHCP4Config"),
            self.all(property("Dhcp6Config").text(), ".DHCP6Config"),
        );
        let (device, stored, loaded): (_, _, Groups) =
            (device?, stored?, loaded?.body().deserialize()?);
        let flags = get(&stored, "Flags").number().unwrap_or(0);
        if flags & PROFILE_FOREIGN != 0 {
            return Ok(None);
        }
        let applied = applied.and_then(|reply| reply.body().deserialize::<(Groups, u64)>());
        let names = ["IpInterface", "Interface"].map(|key| get(&device, key).text());
        let device = Device {
            name: names.into_iter().find(|name| !name.is_empty()).unwrap_or_default().into(),
            is_main,
            mac: permanent_mac(&loaded, &device),
            uuid: property("Uuid").text().into(),
            kind: normal_kind(property("Type").text()),
            file: Some(get(&stored, "Filename").text()).filter(|f| !f.is_empty()).map(Into::into),
            unsaved: get(&stored, "Unsaved").is_true(),
            generated: flags & PROFILE_GENERATED != 0,
            loaded: settings(&loaded),
            applied: applied.map(|(groups, _)| settings(&groups)).map_err(|e| unseen(&e)).into(),
            lease: lease(get(&dhcp4?, "Options"), get(&dhcp6?, "Options")),
        };
        Ok(Some((device, [path.into(), profile.into()])))
    }
}

/// An object, or NetworkManager itself, may go between two calls.
pub fn unless_gone<T>(result: zbus::Result<T>) -> zbus::Result<Option<T>> {
    use fdo::Error::{NameHasNoOwner, UnknownInterface, UnknownMethod, UnknownObject};
    let is_gone = |error: &fdo::Error| {
        matches!(
            error,
            NameHasNoOwner(_) | UnknownInterface(_) | UnknownMethod(_) | UnknownObject(_)
        )
    };
    match result {
        Err(zbus::Error::FDO(error)) if is_gone(&error) => Ok(None),
        other => other.map(Some),
    }
}

/// Names the error only, since its text holds serial numbers.
pub fn unseen(error: &zbus::Error) -> Gap {
    let why = match error {
        zbus::Error::MethodError(name, ..) => name.to_string(),
        zbus::Error::FDO(error) => error.name().to_string(),
        other => other.to_string(),
    };
    Gap::unknown(format!("cannot ask NetworkManager over D-Bus: {why}"))
}

fn value<'a>(groups: &'a Groups, group: &str, key: &str) -> Value<'a> {
    groups.get(group).map_or(Value::default(), |properties| get(properties, key))
}

fn settings(groups: &Groups) -> ProfileSettings {
    let address = |item: Value| match item.number() {
        Some(number) => Some(IpAddr::from((number as u32).to_ne_bytes())),
        None => <[u8; 16]>::try_from(item.bytes()).ok().map(IpAddr::from),
    };
    let ip = ["ipv4", "ipv6"].map(|group| IpSettings {
        method: value(groups, group, "method").text().into(),
        search: value(groups, group, "dns-search").texts(),
        search_line: None,
        servers: value(groups, group, "dns").items().filter_map(address).collect(),
        ignore_auto_dns: value(groups, group, "ignore-auto-dns").is_true(),
        priority: value(groups, group, "dns-priority").number().unwrap_or(0) as i32,
    });
    let allows = |key| value(groups, "hostname", key).number() != Some(0);
    ProfileSettings {
        ip,
        name_from_dhcp: allows("from-dhcp"),
        name_from_dns: allows("from-dns-lookup"),
    }
}

/// The one that the active profile asks for; otherwise the present one, unless that is borrowed.
fn permanent_mac(loaded: &Groups, device: &Properties) -> Option<String> {
    let wired = |key| value(loaded, "802-3-ethernet", key);
    let asked: Vec<_> = wired("mac-address").bytes().iter().map(|b| format!("{b:02X}")).collect();
    let borrowed =
        value(loaded, "connection", "master").is_set() || wired("assigned-mac-address").is_set();
    let present = if borrowed { "" } else { get(device, "HwAddress").text() };
    [asked.join(":"), present.into()].into_iter().find(|mac| !mac.is_empty())
}

fn lease(v4: Value, v6: Value) -> Lease {
    let words = |value: Value| Vec::from_iter(value.text().split_whitespace().map(str::to_owned));
    let lists = |search, servers| Lists {
        search: words(search),
        servers: words(servers).iter().filter_map(|address| server(address)).collect(),
    };
    Lease {
        hostname: [v4.get("host_name"), v6.get("fqdn_fqdn")].into_iter().flat_map(words).next(),
        lists: [
            lists(v4.get("domain_search"), v4.get("domain_name_servers")),
            lists(v6.get("dhcp6_domain_search"), v6.get("dhcp6_name_servers")),
        ],
        domains: words(v4.get("domain_name")),
    }
}

fn global_dns(global: Value) -> Option<GlobalDns> {
    let (searches, all) = (global.get("searches"), global.get("domains").get("*"));
    let servers = all.get("servers").items().filter_map(|address| server(address.text())).collect();
    let lists = Lists { search: searches.texts(), servers };
    let is_set = searches.is_set() || all.is_set() || global.get("options").is_set();
    is_set.then_some(GlobalDns { lists, replaces_all: all.is_set() })
}
