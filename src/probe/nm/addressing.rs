//! The addresses and routes in a profile. NetworkManager adds a route to a gateway that needs one.

use crate::{
    model::{
        net::{Addressing, Prefix, Route},
        nm::IpSettings,
    },
    syntax::{
        Located, Origin,
        keyfile::{Entry, Keyfile},
        shell,
    },
};

const MAX_ADDRESSES: usize = 256;

pub fn of_keyfile(path: &str, file: &Keyfile, ip: &[IpSettings; 2]) -> Addressing {
    let is_on = |group, key| file.get(group, key).and_then(Entry::boolean) == Some(true);
    let dhcp = ip[0].is_automatic();
    let mut all = Addressing {
        dhcp,
        autoconf: ip[1].is_automatic() || ip[1].method == "ignore",
        has_more_routes: dhcp && !is_on("ipv4", "ignore-auto-routes"),
        ..Addressing::default()
    };
    for (group, _) in ["ipv4", "ipv6"].into_iter().zip(ip).filter(|(_, ip)| ip.method != "disabled")
    {
        for entry in file.entries.iter().filter(|entry| entry.group == group).take(MAX_ADDRESSES) {
            let origin = Origin::line(path, entry.line);
            let mut fields = entry.raw.split([',', ';']).map(str::trim);
            let first = fields.next().unwrap_or_default();
            let second = fields.next().and_then(|via| via.parse().ok());
            let route = match entry.key.trim_end_matches(|c: char| c.is_ascii_digit()) {
                "address" | "addresses" => {
                    let length = if group == "ipv4" { 24 } else { 64 };
                    let bare = first.parse().ok().and_then(|address| Prefix::new(address, length));
                    let address = bare.or_else(|| Prefix::parse(first));
                    all.addresses
                        .extend(address.map(|value| Located { value, origin: origin.clone() }));
                    second.map(Route::default_via)
                }
                "gateway" => first.parse().ok().map(Route::default_via),
                "route" | "routes" => Prefix::parse(first).map(|to| Route::new(to, second)),
                _ => None,
            };
            let route = route.filter(|route| !route.is_default() || !is_on(group, "never-default"));
            all.routes.extend(route.map(|route| Located { value: route.on_link(), origin }));
        }
    }
    all
}

/// Its routes may be in other files.
pub fn of_ifcfg(path: &str, entries: &[shell::Entry], dhcp: bool) -> Addressing {
    let keys = entries.iter().filter_map(|entry| entry.key.strip_prefix("IPADDR"));
    let address = |suffix: &str| {
        let get = |key| shell::get(entries, &format!("{key}{suffix}"));
        let (line, address) = get("IPADDR")?;
        let length = get("PREFIX").or(get("NETMASK")).filter(|_| !address.contains('/'));
        let text = length.map_or(address.to_owned(), |(_, length)| format!("{address}/{length}"));
        Some(Located { value: Prefix::parse_classful(&text)?, origin: Origin::line(path, line) })
    };
    let addresses = keys.take(MAX_ADDRESSES).filter_map(address).collect();
    Addressing { addresses, dhcp, ..Addressing::automatic() }
}
