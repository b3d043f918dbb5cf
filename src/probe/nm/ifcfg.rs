//! A profile in Red Hat's older format.

use super::{addressing, boolean, server};
use crate::{
    model::nm::{IpSettings, Profile, ProfileSettings, Refusal},
    syntax::shell,
};

/// A name with `:` is an alias of another file.
pub fn is_profile(name: &str) -> bool {
    const BACKUPS: [&str; 8] =
        ["~", ".bak", ".orig", ".rej", ".rpmnew", ".augnew", ".augtmp", "-lo"];
    name.starts_with("ifcfg-")
        && !name.contains(':')
        && !BACKUPS.iter().any(|end| name.ends_with(end))
}

pub fn parse(path: &str, text: &str) -> Profile {
    let entries = shell::parse(text);
    let get = |key: &str| shell::get(&entries, key);
    let string = |key| get(key).map(|(_, value)| value.to_owned());
    let flag = |key| get(key).and_then(|(_, value)| boolean(value));
    let number = |key| get(key).and_then(|(_, value)| value.parse().ok()).unwrap_or(0);
    let servers: Vec<_> =
        (1..=10).map_while(|n| get(&format!("DNS{n}"))).filter_map(|(_, v)| server(v)).collect();
    let ip = |method: &str, search: Option<(u32, &str)>, is_ipv6, peer_dns, priority| IpSettings {
        method: method.into(),
        search: search
            .iter()
            .flat_map(|(_, list)| list.split_whitespace())
            .map(Into::into)
            .collect(),
        search_line: search.map(|(line, _)| line),
        servers: servers.iter().copied().filter(|server| server.is_ipv6() == is_ipv6).collect(),
        ignore_auto_dns: flag(peer_dns) == Some(false),
        priority: number(priority),
    };
    let has_address = ["IPADDR", "IPADDR0", "IPADDR1"].into_iter().any(|key| get(key).is_some());
    let protocol = string("BOOTPROTO").unwrap_or_default().to_ascii_lowercase();
    let v4 = match &*protocol {
        "dhcp" | "bootp" => "auto",
        _ if has_address => "manual",
        _ => "disabled",
    };
    let v6 = match () {
        () if flag("IPV6INIT") != Some(true) => "ignore",
        () if flag("IPV6_AUTOCONF") != Some(false) || flag("DHCPV6C") == Some(true) => "auto",
        () => "manual",
    };
    let released = get("NM_CONTROLLED").filter(|(_, value)| boolean(value) == Some(false));
    Profile {
        path: path.into(),
        refused: released.map(|(line, _)| Refusal::NotControlled(line)),
        uuid: string("UUID").map(|uuid| uuid.to_ascii_lowercase()),
        interface: string("DEVICE"),
        mac: string("HWADDR"),
        autoconnect: flag("ONBOOT") != Some(false) && get("USERS").is_none(),
        autoconnect_line: get("USERS").or(get("ONBOOT")).map(|(line, _)| line),
        priority: number("AUTOCONNECT_PRIORITY"),
        addressing: addressing::of_ifcfg(path, &entries, v4 == "auto"),
        settings: ProfileSettings {
            ip: [
                ip(v4, get("DOMAIN").or(get("SEARCH")), false, "PEERDNS", "IPV4_DNS_PRIORITY"),
                ip(v6, get("IPV6_DOMAIN"), true, "IPV6_PEERDNS", "IPV6_DNS_PRIORITY"),
            ],
            name_from_dhcp: flag("HOSTNAME_FROM_DHCP") != Some(false),
            name_from_dns: flag("HOSTNAME_FROM_DNS_LOOKUP") != Some(false),
        },
        ..Profile::default()
    }
}
