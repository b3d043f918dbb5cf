//! Asks the system resolver, and each nameserver.

mod files;
mod server;
mod switch;
mod system;
mod wire;

use std::net::{IpAddr, SocketAddr};

pub use files::hosts;
use futures_util::future::join_all;
pub use system::{system_answer, system_lookup};
use tokio::time::Instant;

use super::Context;
use crate::{
    facts::{
        Facts, Topic,
        dns::{Dns, Role},
        host::Host,
    },
    model::{Gap, glibc::ResolverFile, names::is_domain},
};

/// The share of a run's time that a resolver may take over all of its questions, in percent.
const RESOLVER_SHARE: u32 = 50;

/// `topic` is `Dns` or `Ptr`.
pub async fn probe(context: &Context, known: &Facts, topic: Topic) -> Result<Dns, Gap> {
    let host = known.host.get()?;
    if topic == Topic::Ptr && !host.lacks_static_name() {
        return Err(Gap::skip("the host's name is static"));
    }
    let name = name(known, host);
    let deadline = context.network_deadline();
    let (wanted, timeout) = (name.clone().ok(), context.share(RESOLVER_SHARE));
    let own = host.addresses.known().map_or(&[][..], Vec::as_slice);

    let servers = async {
        let live = context.root.live()?;
        let resolver = host.resolver.get()?;
        let servers = files::servers(context, live, resolver, own).await?;
        let questions = questions(name.as_deref().ok(), known, host, resolver, own.to_vec());
        let asked = Instant::now();
        let deadline = deadline.min(asked + timeout);
        let ask = |(listed, role, server)| {
            let wire = wire_to(server, role, resolver, deadline);
            server::examine(listed, role, wire, &questions)
        };
        let servers = join_all(servers.into_iter().map(ask)).await;
        if Instant::now() >= deadline {
            context.require_fair_wait(asked, "the nameservers")?;
        }
        Ok(servers)
    };
    let system = async {
        let name = name.as_ref().map_err(Gap::clone)?;
        system::ask(&context.root, name, own, deadline.min(Instant::now() + timeout)).await
    };
    let files = context.read("the resolver's files", deadline, move |root| {
        let hosts = wanted.as_ref().map_or(Ok(Vec::new()), |name| files::hosts(root, name));
        Ok((hosts, files::without_dns(root)))
    });
    let (servers, system, files) = tokio::join!(servers, system, files);
    let (hosts, without_dns) = files.unwrap_or_else(|gap| (Err(gap), None));
    Ok(Dns {
        name: name.into(),
        system: system.into(),
        hosts: hosts.into(),
        without_dns,
        servers: servers.into(),
    })
}

/// Whether a nameserver has an address for a name, whatever `/etc/hosts` says.
pub async fn is_in_dns(context: &Context, host: &Host, name: &str) -> Result<bool, Gap> {
    let own = host.addresses.known().map_or(&[][..], Vec::as_slice);
    let (resolver, deadline) = (host.resolver.get()?, context.network_deadline());
    let candidates = candidates(name, &resolver.search_list(host.name()), resolver);
    let mut servers = files::servers(context, context.root.live()?, resolver, own).await?;
    // A local stub answers from `/etc/hosts` too.
    if servers.iter().any(|(_, role, _)| *role != Role::Stub) {
        servers.retain(|(_, role, _)| *role != Role::Stub);
    }
    let ask =
        |(_, role, server)| server::search(wire_to(server, role, resolver, deadline), &candidates);
    let answers = join_all(servers.into_iter().map(ask)).await;
    let settled = answers.iter().filter_map(|(answer, _)| answer.as_ref()?.settled());
    let is_known = settled.map(|records| !records.is_empty()).max();
    is_known.ok_or_else(|| Gap::unknown(format!("no nameserver answers for {name}")))
}

/// `options use-vc` holds for those that glibc itself asks.
fn wire_to(server: SocketAddr, role: Role, file: &ResolverFile, deadline: Instant) -> wire::Wire {
    wire::Wire { server, deadline, tcp_only: file.uses_tcp && role != Role::Upstream }
}

/// A name in each form that the resolver tries, in order.
fn candidates(name: &str, search: &[String], file: &ResolverFile) -> Vec<String> {
    let mut candidates = Vec::from_iter(search.iter().map(|domain| format!("{name}.{domain}")));
    let bare_first = name.matches('.').count() >= file.ndots;
    candidates.insert(if bare_first { 0 } else { candidates.len() }, name.to_owned());
    candidates
}

/// The node's name; the hostname where there is no kubelet, or its name is not known.
fn name(known: &Facts, host: &Host) -> Result<String, Gap> {
    let name = match known.node_name() {
        Some(name) if !host.is_unnamed(name) => name,
        _ => host.real_name()?,
    };
    if name.parse::<IpAddr>().is_ok() {
        Err(Gap::skip("the node is named by its address"))
    } else if !is_domain(name) {
        let why = "the node's name cannot stand in DNS";
        let is_refused = known.kubelet.known().is_some();
        Err(if is_refused { Gap::blocked("kubelet.node-name", why) } else { Gap::skip(why) })
    } else {
        Ok(name.to_ascii_lowercase())
    }
}

fn questions(
    name: Option<&str>,
    known: &Facts,
    host: &Host,
    file: &ResolverFile,
    own: Vec<IpAddr>,
) -> server::Questions {
    let mut search = file.search_list(host.name());
    search.retain(|domain| is_domain(domain));
    let candidates = name.map(|name| candidates(name, &search, file)).unwrap_or_default();
    for (domain, _) in known.pod_search() {
        if is_domain(&domain) && !search.contains(&domain) {
            search.push(domain);
        }
    }
    // The cluster's own zone has no wildcard, and its server may be a pod that is down.
    search.retain(|domain| !domain.ends_with("cluster.local"));
    let main = host.main_interface.as_ref().and_then(|main| main.addresses.first().copied());
    server::Questions { candidates, domains: search, main, own }
}
