//! The addresses, interfaces and ports that a rule may ask about.

use std::net::IpAddr;

use crate::{
    facts::Facts,
    model::{
        firewall::traffic::{AddOn, Node, Pods, Server},
        runtime::cni::Network,
    },
    probe::{dns, procfs},
    root::{Root, Watch},
    syntax::resolv_conf,
};

const KUBELET_PORT: u16 = 10250;
/// The interface of each network add-on's tunnel, and its usual port.
const TUNNELS: [(&str, u16); 3] =
    [("flannel.1", 8472), ("cilium_vxlan", 8472), ("vxlan.calico", 4789)];

/// How the names of interfaces begin that lead only to containers.
const FOR_PODS: [&str; 11] =
    ["*", "cali", "cbr", "cilium", "cni", "docker", "flannel", "kube-", "tunl", "veth", "vxlan"];

/// Whether the node reaches its API server over IPv6.
pub fn is_ipv6(known: &Facts) -> bool {
    let client = known.kubelet.known().and_then(|kubelet| kubelet.client.known());
    let server = client.and_then(|client| client.server.value.host.parse::<IpAddr>().ok());
    let own = || known.host.known()?.main_interface.as_ref()?.addresses.first().copied();
    server.or_else(own).is_some_and(|address| address.is_ipv6())
}

/// The node, and whether only DNS has its API server's name.
pub fn read(root: &Root, known: &Facts) -> (Node, bool) {
    let (is_ipv6, kubelet, host) = (is_ipv6(known), known.kubelet.known(), known.host.known());
    let fits = |address: &IpAddr| address.is_ipv6() == is_ipv6;
    let interface = only_interface(root).filter(|_| !is_ipv6);
    let main = host.and_then(|host| host.main_interface.as_ref());
    let main = main.filter(|main| Some(&main.name) == interface.as_ref());
    let addresses =
        Vec::from_iter(main.iter().flat_map(|main| &main.addresses).filter(|it| fits(it)));
    let own = host.and_then(|host| host.addresses.known());
    let client = kubelet.and_then(|kubelet| kubelet.client.known());
    let api = client.map(|client| {
        let url = &client.first_hop().value;
        let listed = || dns::hosts(root, &url.host).ok()?.into_iter().map(|it| it.value).find(fits);
        let address = url.host.parse().ok().or_else(listed);
        let is_own = |it: IpAddr| it.is_loopback() || own.is_some_and(|own| own.contains(&it));
        Server { address, port: url.port, is_on_host: address.is_some_and(is_own) }
    });
    let port = kubelet.and_then(|kubelet| kubelet.setting("port", "port").ok().flatten());
    let has = |name: &str| root.exists(&format!("/sys/class/net/{name}")) == Ok(true);
    let needs_dns = api.as_ref().is_some_and(|api| api.address.is_none());
    let node = Node {
        is_ipv6,
        address: if let [only] = addresses[..] { Some(*only) } else { None },
        interface,
        api,
        nameservers: nameservers(root).into_iter().filter(fits).collect(),
        kubelet_port: port.map_or(Some(KUBELET_PORT), |port| port.value.parse().ok()),
        tunnel_port: TUNNELS.into_iter().find(|(name, _)| has(name)).map(|(_, port)| port),
        pods: pods(root, known, is_ipv6).unwrap_or_default(),
    };
    (node, needs_dns)
}

/// The interface that leads to every other host, where there is only one.
fn only_interface(root: &Root) -> Option<String> {
    let routes = procfs::text(root, "/proc/net/route")?;
    let names = routes.lines().skip(1).filter_map(|line| line.split_ascii_whitespace().next());
    let mut names = names.filter(|name| !FOR_PODS.iter().any(|prefix| name.starts_with(prefix)));
    let first = names.next()?;
    names.all(|name| name == first).then(|| first.to_owned())
}

/// Those of the host, or those behind its stub.
fn nameservers(root: &Root) -> Vec<IpAddr> {
    let files = ["/etc/resolv.conf", "/run/systemd/resolve/resolv.conf"];
    let listed = files.into_iter().filter_map(|path| root.read(path, Watch::No).ok()).map(|file| {
        let text = file.text();
        let addresses = resolv_conf::parse(&text).nameservers.into_iter().map(|it| it.address);
        Vec::from_iter(addresses.filter(|it| !it.is_loopback()).take(resolv_conf::MAX_NAMESERVERS))
    });
    listed.into_iter().find(|addresses| !addresses.is_empty()).unwrap_or_default()
}

fn pods(root: &Root, known: &Facts, is_ipv6: bool) -> Option<Pods> {
    let path = known.cni.known()?.files.first()?;
    let network = Network::parse(path, &root.read(path, Watch::No).ok()?.bytes).ok()?.ok()?;
    let mut pods = network.pods(is_ipv6);
    // Its config names no subnet.
    if pods.add_on == AddOn::Accepts && pods.network.is_none() && !is_ipv6 {
        let text = procfs::text(root, "/run/flannel/subnet.env").unwrap_or_default();
        let subnet = text.lines().find_map(|line| line.strip_prefix("FLANNEL_SUBNET="));
        pods.network = subnet.and_then(|subnet| subnet.parse().ok());
    }
    Some(pods)
}
