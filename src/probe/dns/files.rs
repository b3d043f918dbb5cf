//! The files that say where a name is looked up.

use std::net::{IpAddr, Ipv4Addr, SocketAddr, SocketAddrV6};

use crate::{
    facts::dns::Role,
    model::{
        Gap,
        glibc::{Nameserver, RESOLV_CONF, ResolverFile, is_resolved},
    },
    probe::{Context, host, nm::OWN_RESOLV_CONF},
    root::{Live, Root, Watch},
    syntax::{Format, Located, Origin, hosts, nsswitch, resolv_conf},
};

const PORT: u16 = 53;
const MAX_UPSTREAMS: usize = 6;
const MAX_HOSTS_ENTRIES: usize = 32;

/// Those that glibc asks, and after them those that a local stub forwards to.
pub async fn servers(
    context: &Context,
    live: &Live,
    file: &ResolverFile,
    own: &[IpAddr],
) -> Result<Vec<(Nameserver, Role, SocketAddr)>, Gap> {
    let is_local =
        |server: &Nameserver| server.address.is_loopback() || own.contains(&server.address);
    let mut listed = file.nameservers.clone();
    if listed.is_empty() {
        let address = Ipv4Addr::LOCALHOST.into();
        listed.push(Nameserver { address, zone: None, origin: Origin::file(RESOLV_CONF) });
    }
    let mut upstreams = Vec::new();
    for &Nameserver { address, .. } in file.nameservers.iter().filter(|server| is_local(server)) {
        let read = move |root: &Root| forwards_to(root, address);
        let found = context.read("the resolver's files", context.network_deadline(), read).await?;
        upstreams.extend(found.into_iter().filter(|up| !is_local(up)));
    }
    let role = |server: &Nameserver| if is_local(server) { Role::Stub } else { Role::Direct };
    let listed = listed.into_iter().map(|server| (role(&server), server));
    let upstreams =
        upstreams.into_iter().take(MAX_UPSTREAMS).map(|server| (Role::Upstream, server));
    let mut all: Vec<(Nameserver, _, _)> = Vec::new();
    for (role, server) in listed.chain(upstreams) {
        if all.iter().all(|(other, ..)| other.address != server.address) {
            let socket = socket(live, &server);
            all.push((server, role, socket));
        }
    }
    Ok(all)
}

fn forwards_to(root: &Root, stub: IpAddr) -> Result<Vec<Nameserver>, Gap> {
    let read = |path| -> Result<Vec<Nameserver>, Gap> {
        let Some(file) = root.read_optional(path, Watch::No)? else {
            return Ok(Vec::new());
        };
        Ok(host::nameservers(&file, &resolv_conf::parse(&file.text())).collect())
    };
    if is_resolved(stub) {
        return read("/run/systemd/resolve/resolv.conf");
    }
    if read(OWN_RESOLV_CONF)?.iter().any(|server| server.address == stub) {
        return read("/run/NetworkManager/no-stub-resolv.conf");
    }
    // dnsmasq, as OpenShift 3 and Debian set it up.
    Ok([read("/etc/origin/node/resolv.conf")?, read("/run/dnsmasq/resolv.conf")?].concat())
}

pub fn socket(live: &Live, server: &Nameserver) -> SocketAddr {
    let (IpAddr::V6(address), Some(zone)) = (server.address, &server.zone) else {
        return (server.address, PORT).into();
    };
    let index = zone.parse().ok().or_else(|| live.interface_index(zone));
    SocketAddrV6::new(address, PORT, 0, index.unwrap_or(0)).into()
}

pub fn hosts(root: &Root, name: &str) -> Result<Vec<Located<IpAddr>>, Gap> {
    let Some(file) = root.read_optional("/etc/hosts", Format::Hosts)? else {
        return Ok(Vec::new());
    };
    let text = file.text();
    let entries = hosts::entries(&text).filter(|entry| entry.has(name)).take(MAX_HOSTS_ENTRIES);
    Ok(entries
        .map(|entry| Located { value: entry.address, origin: file.origin(entry.line) })
        .collect())
}

/// What the file does to a lookup shows in the system resolver's answer, so it may go unread.
pub fn without_dns(root: &Root) -> Option<Origin> {
    let file = root.read("/etc/nsswitch.conf", Format::Nsswitch).ok()?;
    let text = file.text();
    let hosts = nsswitch::parse(&text).into_iter().rfind(|database| database.name == "hosts")?;
    let is_local = |name: &str| {
        ["files", "myhostname", "mymachines"].contains(&name) || name.starts_with("mdns")
    };
    // Unlike the others, `files` reports every name that it lacks as not found.
    let ends = |source: &nsswitch::Source| {
        source.name == "files" && source.actions.iter().any(|action| action == "notfound=return")
    };
    let reached = hosts.sources.split_inclusive(ends).next().unwrap_or_default();
    reached.iter().all(|source| is_local(source.name)).then(|| file.origin(hosts.line))
}
