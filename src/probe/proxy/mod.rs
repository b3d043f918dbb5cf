//! Reads the kubelet's proxy settings, and the addresses that have to go around them.

use std::net::Ipv4Addr;

use hyper::Uri;

use super::{
    http,
    systemd::{self, StartContext},
};
use crate::{
    facts::{
        Facts,
        kubelet::Kubelet,
        proxy::{Proxy, Server},
    },
    model::{Gap, runtime::proxy::HttpsProxy},
    root::{Root, Watch},
    syntax::{kubeconfig, yaml},
};

pub fn read(root: &Root, known: &Facts) -> Result<Proxy, Gap> {
    let (kubelet, platform) = (known.kubelet.get()?, known.platform()?);
    if platform.kubelet.own_runtime.is_some() {
        return Err(Gap::skip(format!(
            "{} adds the cluster's networks to NO_PROXY",
            platform.title
        )));
    }
    kubelet.next.get()?;
    let unit = known.installation.get()?.kubelet_unit()?;
    let installed = unit.installed.as_ref().ok_or_else(|| Gap::skip("the kubelet has no unit"))?;
    let start =
        &mut StartContext::new(root, Gap::blocked("kubelet.args", "the kubelet cannot start"))?;
    let service = systemd::service(start, &unit.name, installed)?;
    Ok(Proxy {
        kubelet: HttpsProxy::of(&systemd::environment(start, &service)?),
        api_server: api_server(root, kubelet),
        api_service: api_service(kubelet),
    })
}

/// Other checks report a kubeconfig that cannot be used.
fn api_server(root: &Root, kubelet: &Kubelet) -> Option<Server> {
    let tree = yaml::parse(&root.read(kubelet.kubeconfig.as_ref()?, Watch::No).ok()?.bytes).ok()?;
    let cluster =
        kubeconfig::current(&tree, "cluster").filter(|it| it.get("proxy-url").is_none())?;
    let url: Uri = cluster.get("server")?.as_str()?.parse().ok()?;
    let server =
        Server { host: http::host(&url).to_lowercase(), port: url.port_u16().unwrap_or(443) };
    (url.scheme_str() == Some("https")).then_some(server)
}

/// Installers give the cluster's DNS the tenth address of the Services, and the API has the first.
fn api_service(kubelet: &Kubelet) -> Option<Ipv4Addr> {
    let servers = kubelet.next.known()?.list("cluster-dns", "clusterDNS")?.value;
    let dns: Ipv4Addr = servers.first()?.parse().ok()?;
    let [a, b, c, last] = dns.octets();
    (last == 10 && !dns.is_link_local()).then(|| Ipv4Addr::new(a, b, c, 1))
}
