//! The addresses and ports that a runtime or its pods' bridge is to take.

use std::net::IpAddr;

use ipnet::IpNet;

use super::{Lack, lack_if};
use crate::{
    probe::{host::interfaces, procfs},
    root::Root,
};

/// The ports of the kubelet, which a runtime that starts first takes from it.
const KUBELET_PORTS: [u16; 2] = [10248, 10250];
/// Those of sshd, kube-proxy, etcd, the API server and node_exporter.
const OTHERS_PORTS: [u16; 7] = [22, 2379, 2380, 6443, 9100, 10249, 10256];

pub fn listener(root: &Root, host: &str, port: u16) -> Lack {
    if KUBELET_PORTS.contains(&port) {
        return lack_if(true, "has a port of the kubelet's");
    }
    let listens = |table| {
        let local = format!(":{port:04X}");
        procfs::text(root, table).unwrap_or_default().lines().any(|line| {
            let fields = Vec::from_iter(line.split_whitespace().take(4));
            matches!(fields[..], [_, address, _, "0A"] if address.ends_with(&local))
        })
    };
    if OTHERS_PORTS.contains(&port) && ["/proc/net/tcp", "/proc/net/tcp6"].into_iter().any(listens)
    {
        return lack_if(true, "has a port that is in use");
    }
    let Ok(address) = host.parse::<IpAddr>() else { return Ok(None) };
    let binds_any = procfs::text(root, "/proc/sys/net/ipv4/ip_nonlocal_bind");
    if address.is_unspecified()
        || address.is_loopback()
        || binds_any.is_some_and(|on| on.trim() != "0")
    {
        return Ok(None);
    }
    lack_if(!interfaces::read(root).0?.contains(&address), "is no address of this node")
}

pub fn bridge(root: &Root, name: &str, gateway: IpAddr, subnet: IpNet, replaces: bool) -> Lack {
    let addresses = root.live()?.addresses()?;
    let ipv4 = || addresses.iter().filter(|(_, address)| address.is_ipv4());
    let has_it = ipv4().any(|(interface, address)| interface == name && *address == gateway);
    let is_device =
        |interface| root.exists(&format!("/sys/class/net/{interface}/device")) == Ok(true);
    Ok(ipv4().find_map(|(interface, address)| {
        let is_in_the_way = if interface == name {
            !has_it && !replaces
        } else if is_device(interface) {
            subnet.prefix_len() >= 24 && subnet.contains(address)
        } else {
            *address == gateway && !interface.starts_with("veth")
        };
        is_in_the_way.then(|| format!("{interface} has the address {address}"))
    }))
}
