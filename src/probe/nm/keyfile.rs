//! A profile in NetworkManager's own format.

use super::{addressing, server};
use crate::{
    model::nm::{IpSettings, Profile, ProfileSettings, Refusal, normal_kind},
    syntax::keyfile::{self, Entry, Keyfile},
};

const METHODS: [&str; 7] = ["auto", "manual", "disabled", "link-local", "shared", "ignore", "dhcp"];

pub fn parse(path: &str, text: &str) -> Profile {
    let file = match keyfile::parse(text) {
        Ok(file) => file,
        Err(error) => {
            let refused = Some(Refusal::Invalid { line: Some(error.line), cause: error.cause });
            return Profile { path: path.into(), refused, ..Profile::default() };
        }
    };
    let string = |group, key| file.get(group, key).map(Entry::string).filter(|s| !s.is_empty());
    let flag = |group, key| file.get(group, key).and_then(Entry::boolean).unwrap_or(true);
    let kind = string("connection", "type").map(|kind| normal_kind(&kind)).unwrap_or_default();
    let is_port = string("connection", "master").or(string("connection", "controller")).is_some();
    let has_ip = !is_port || kind == "ovs-interface";
    let ip = ["ipv4", "ipv6"].map(|group| ip(&file, group, has_ip));
    let mac = string("ethernet", "mac-address").or(string("802-3-ethernet", "mac-address"));
    // A profile for certain users waits until one of them logs in, even if that is root.
    let private = file.get("connection", "permissions").filter(|e| e.raw.contains("user:"));
    Profile {
        path: path.into(),
        refused: if has_ip { fault(&file, &ip) } else { None },
        uuid: string("connection", "uuid").map(|uuid| uuid.to_ascii_lowercase()),
        kind,
        interface: string("connection", "interface-name"),
        mac: mac.filter(|mac| mac.contains(':')),
        patterns: file.get("match", "interface-name").map(|e| e.list(';')).unwrap_or_default(),
        autoconnect: flag("connection", "autoconnect") && private.is_none(),
        autoconnect_line: private.or(file.get("connection", "autoconnect")).map(|entry| entry.line),
        priority: number(&file, "connection", "autoconnect-priority"),
        last_used: number(&file, "connection", "timestamp"),
        volatile: false,
        shadowed: false,
        addressing: addressing::of_keyfile(path, &file, &ip),
        settings: ProfileSettings {
            ip,
            name_from_dhcp: flag("hostname", "from-dhcp"),
            name_from_dns: flag("hostname", "from-dns-lookup"),
        },
    }
}

fn number<T: std::str::FromStr + Default>(file: &Keyfile, group: &str, key: &str) -> T {
    file.get(group, key).and_then(|entry| entry.raw.trim().parse().ok()).unwrap_or_default()
}

fn ip(file: &Keyfile, group: &str, has_ip: bool) -> IpSettings {
    let list = |key| file.get(group, key).map(|entry| entry.list(';')).unwrap_or_default();
    let method = file.get(group, "method").map_or("auto".into(), Entry::string);
    IpSettings {
        method: METHODS
            .into_iter()
            .find(|own| has_ip && *own == method)
            .unwrap_or("disabled")
            .into(),
        search: list("dns-search"),
        search_line: file.get(group, "dns-search").map(|entry| entry.line),
        servers: list("dns").iter().filter_map(|address| server(address)).collect(),
        ignore_auto_dns: file.get(group, "ignore-auto-dns").and_then(Entry::boolean) == Some(true),
        priority: number(file, group, "dns-priority"),
    }
}

/// The mistakes of a hand edit for which NetworkManager drops the whole profile.
fn fault(file: &Keyfile, ip: &[IpSettings; 2]) -> Option<Refusal> {
    let invalid = |line, cause: String| Some(Refusal::Invalid { line, cause });
    // A group such as [ethernet] gives the type too.
    let typeless = ["connection", "ipv4", "ipv6", "proxy", "hostname", "match", "user"];
    let has_type = file.get("connection", "type").is_some();
    if !has_type && file.groups.iter().all(|(_, group)| typeless.contains(group)) {
        return invalid(None, "it has no type".into());
    }
    let is_uuid = |text: &str| {
        [36, 40].contains(&text.len()) && text.bytes().all(|b| b == b'-' || b.is_ascii_hexdigit())
    };
    if let Some(uuid) = file.get("connection", "uuid").filter(|uuid| !is_uuid(uuid.raw)) {
        return invalid(Some(uuid.line), "this is no UUID".into());
    }
    for (group, ip) in ["ipv4", "ipv6"].into_iter().zip(ip) {
        let Some((header, _)) = file.groups.iter().find(|(_, own)| *own == group) else { continue };
        let Some(method) = file.get(group, "method") else {
            return invalid(Some(*header), format!("[{group}] has no method"));
        };
        let has_address = || {
            let mut keys =
                file.entries.iter().filter(|e| e.group == group && e.key.starts_with("address"));
            keys.any(|e| e.raw.split(['/', ',', ';']).next().and_then(server).is_some())
        };
        let has_dns = !(ip.search.is_empty() && ip.servers.is_empty());
        let cause = match &*method.string() {
            other if !METHODS.contains(&other) => "is not one that it knows",
            "manual" if !has_address() => "is manual, and there is no valid address",
            "disabled" | "ignore" | "link-local" if has_dns => "allows no dns or dns-search",
            _ => continue,
        };
        return invalid(Some(method.line), format!("the method of [{group}] {cause}"));
    }
    None
}
