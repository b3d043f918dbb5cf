//! Today's interfaces and routes, from `/proc`, `/sys` and `/run`.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use crate::{
    model::{
        Gap,
        net::{Interface, Now, Prefix, Route},
        path::file_name,
    },
    probe::{host::interfaces, procfs},
    root::{Root, Watch},
};

const CLASS: &str = "/sys/class/net";
const MAX_INTERFACES: usize = 512;
/// `RTF_REJECT`
const REJECTS: u32 = 0x200;
/// `NET_ADDR_PERM`
const PERMANENT: &str = "0";

pub fn read(root: &Root) -> Result<Now, Gap> {
    let mut now = Now { interfaces: Vec::new(), routes: routes(root)? };
    let mut addresses = match interfaces::addresses(root) {
        Err(Gap::Skip(_)) => by_subnet(root, &now),
        other => other?,
    };
    addresses.retain(|(_, address)| match address {
        IpAddr::V4(address) => !address.is_loopback(),
        IpAddr::V6(address) => !address.is_loopback() && !address.is_unicast_link_local(),
    });
    addresses.sort_by_key(|(_, address)| address.is_ipv6());
    // A second address may be labelled `eth0:1`.
    let device = |label: &str| label.split(':').next().unwrap_or_default().to_owned();
    let mut names = Vec::from_iter(addresses.iter().map(|(label, _)| device(label)));
    let mut hardware = root.list(CLASS, "", Watch::No)?;
    hardware.retain(|name| root.exists(&format!("{CLASS}/{name}/device")) == Ok(true));
    names.extend(hardware.iter().cloned());
    names.sort_unstable();
    names.dedup();
    if names.len() > MAX_INTERFACES {
        return Err(Gap::past_limit(CLASS, format!("it has over {MAX_INTERFACES} interfaces")));
    }
    for name in names {
        let own = addresses.iter().filter(|(label, _)| device(label) == name);
        let addresses = own.map(|(_, address)| *address).collect();
        now.interfaces
            .push(Interface { addresses, ..interface(root, &name, hardware.contains(&name)) });
    }
    Ok(now)
}

fn attribute(root: &Root, name: &str, attribute: &str) -> Option<String> {
    Some(procfs::text(root, &format!("{CLASS}/{name}/{attribute}"))?.trim().to_owned())
}

/// The kernel numbers its interfaces in the order in which it finds them.
pub fn index(root: &Root, name: &str) -> Option<u32> {
    attribute(root, name, "ifindex")?.parse().ok()
}

fn interface(root: &Root, name: &str, is_hardware: bool) -> Interface {
    let attribute = |own| attribute(root, name, own);
    let index = index(root, name);
    let state = |prefix: &str| procfs::text(root, &format!("{prefix}{}", index?));
    let value = |text: &str, key: &str| {
        text.lines().find_map(|line| Some(line.strip_prefix(key)?.strip_prefix('=')?.to_owned()))
    };
    let database = state("/run/udev/data/n").unwrap_or_default();
    let properties = database.lines().filter_map(|line| line.strip_prefix("E:")?.split_once('='));
    let driver = root.link_target(&format!("{CLASS}/{name}/device/driver")).ok().flatten();
    let driver = value(&database, "E:ID_NET_DRIVER").or(driver.map(|to| file_name(&to).to_owned()));
    let named_type = attribute("uevent").and_then(|text| value(&text, "DEVTYPE"));
    let by_number = || match &*attribute("type")? {
        "1" => Some("ether".to_owned()),
        "772" => Some("loopback".to_owned()),
        _ => None,
    };
    let mac = attribute("address").filter(|mac| !mac.is_empty());
    let is_permanent = attribute("addr_assign_type").is_none_or(|own| own == PERMANENT);
    let network_file = state("/run/systemd/netif/links/")
        .filter(|text| value(text, "ADMIN_STATE").as_deref() != Some("unmanaged"))
        .and_then(|text| value(&text, "NETWORK_FILE"));
    Interface {
        is_hardware,
        kind: if is_hardware { Some(String::new()) } else { named_type.clone() },
        device_type: named_type.or_else(by_number),
        driver,
        permanent_mac: attribute("bonding_slave/perm_hwaddr")
            .or(mac.clone().filter(|_| is_permanent)),
        mac,
        mtu: attribute("mtu").and_then(|mtu| mtu.parse().ok()),
        properties: properties.map(|(key, value)| (key.to_owned(), value.to_owned())).collect(),
        is_managed: network_file.is_some(),
        shows_leases: network_file.is_some()
            && root.exists("/run/systemd/netif/leases") == Ok(true),
        network_file,
        ..Interface::named(name)
    }
}

/// A copy of `/proc` does not say which interface has an IPv4 address.
fn by_subnet(root: &Root, now: &Now) -> Vec<(String, IpAddr)> {
    let place = |address: IpAddr| {
        let direct = now
            .routes
            .iter()
            .filter(|(_, route)| route.via.is_none() && route.to.contains(address));
        let (name, _) = direct.max_by_key(|(_, route)| route.to.length()).or(now.default_route())?;
        Some((name.clone(), address))
    };
    let ipv6 = procfs::text(root, "/proc/net/if_inet6").unwrap_or_default();
    let ipv6 = ipv6.lines().filter_map(|line| {
        let mut words = line.split_ascii_whitespace();
        let address = hexadecimal_ipv6(words.next()?)?;
        Some((words.last()?.to_owned(), address))
    });
    interfaces::local_ipv4(root).into_iter().filter_map(place).chain(ipv6).collect()
}

fn hexadecimal_ipv6(word: &str) -> Option<IpAddr> {
    Some(Ipv6Addr::from_bits(u128::from_str_radix(word, 16).ok()?).into())
}

fn routes(root: &Root) -> Result<Vec<(String, Route)>, Gap> {
    let number = |word: &str| u32::from_str_radix(word, 16).ok();
    let ipv4 = |word| Some(IpAddr::from(Ipv4Addr::from(number(word)?.to_ne_bytes())));
    let mut routes = Vec::new();
    let four = root.read_optional("/proc/net/route", Watch::No)?;
    let six = root.read_optional("/proc/net/ipv6_route", Watch::No)?;
    let texts = Vec::from_iter(four.iter().chain(&six).map(|file| file.text()));
    for line in texts.iter().flat_map(|text| text.lines()) {
        let words = Vec::from_iter(line.split_ascii_whitespace());
        let route = || {
            let (name, to, via, flags, metric) = match words[..] {
                [name, to, via, flags, _, _, metric, mask, _, _, _] => {
                    let to = Prefix::new(ipv4(to)?, number(mask)?.count_ones() as u8)?;
                    (name, to, ipv4(via)?, flags, metric.parse().ok()?)
                }
                [to, length, _, _, via, metric, _, _, flags, name] => {
                    let to = Prefix::new(hexadecimal_ipv6(to)?, number(length)?.try_into().ok()?)?;
                    (name, to, hexadecimal_ipv6(via)?, flags, number(metric)?)
                }
                _ => return None,
            };
            let leads_on = number(flags)? & REJECTS == 0 && !["lo", "*"].contains(&name);
            leads_on.then(|| (name.to_owned(), Route { metric, ..Route::new(to, Some(via)) }))
        };
        routes.extend(route());
    }
    Ok(routes)
}
