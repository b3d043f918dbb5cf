//! Puts a run's questions to one nameserver.

use std::net::IpAddr;

use futures_util::future::join_all;
use hickory_resolver::proto::rr::RecordType;

use super::wire::Wire;
use crate::{
    facts::dns::{Answer, Health, Role, Server},
    model::glibc::Nameserver,
};

/// A name that only a wildcard answers for.
const DECOY: &str = "nodevet-wildcard-probe";
/// The kubelet's own limit on a search list.
const MAX_DOMAINS: usize = 32;

pub struct Questions {
    /// The node's name in each form that the resolver tries, in order.
    pub candidates: Vec<String>,
    pub domains: Vec<String>,
    /// The main interface's first address.
    pub main: Option<IpAddr>,
    pub own: Vec<IpAddr>,
}

pub async fn examine(listed: Nameserver, role: Role, wire: Wire, questions: &Questions) -> Server {
    let pointer = async |address| (address, wire.names(address).await);
    let forward = async {
        let (answer, health) = search(wire, &questions.candidates).await;
        let addresses = answer.iter().flat_map(Answer::records).copied();
        let others =
            addresses.filter(|ip| questions.own.contains(ip) && Some(*ip) != questions.main);
        let pointers = join_all(others.filter(|ip| !ip.is_loopback()).map(pointer)).await;
        (answer, health, pointers)
    };
    let decoys = join_all(
        questions
            .domains
            .iter()
            .take(MAX_DOMAINS)
            .map(async |domain| (domain.clone(), decoy(wire, domain).await)),
    );
    let main = join_all(questions.main.map(pointer));
    let ((name, health, others), decoys, main) = tokio::join!(forward, decoys, main);

    let pointers = main.into_iter().chain(others).collect();
    let mut server =
        Server { listed, role, name, pointers, decoys: decoys.into_iter().collect(), health };
    let seen = server
        .pointers
        .values()
        .map(Answer::health)
        .chain(server.decoys.values().map(Answer::health));
    server.health = match seen.max() {
        None if server.name.is_none() => wire.addresses("", RecordType::NS).await.health(),
        best => best.unwrap_or(health).max(health),
    };
    server
}

/// A wildcard that has only an IPv6 address shows first as a name without a record.
async fn decoy(wire: Wire, domain: &str) -> Answer<IpAddr> {
    let name = format!("{DECOY}.{domain}");
    match wire.addresses(&name, RecordType::A).await {
        Answer::NoRecord => match wire.addresses(&name, RecordType::AAAA).await {
            found @ Answer::Found(_) => found,
            _ => Answer::NoRecord,
        },
        other => other,
    }
}

/// With the best that the server did. A healthy node needs only the first name.
pub async fn search(wire: Wire, candidates: &[String]) -> (Option<Answer<IpAddr>>, Health) {
    let Some((first, rest)) = candidates.split_first() else { return (None, Health::Silent) };
    let mut answers = vec![both_families(wire, first).await];
    if answers[0].records().is_empty() {
        let rest = rest.iter().take(MAX_DOMAINS + 1);
        answers.extend(join_all(rest.map(|name| both_families(wire, name))).await);
    }
    let health = answers.iter().map(Answer::health).max().unwrap_or(Health::Silent);
    (decisive(candidates, &answers).cloned(), health)
}

/// The first answer with an address. Failing that, the worst for the form that is meant: the name
/// itself if it has a domain, else the searched forms. A bare label goes to the root servers, which
/// a closed network cannot reach.
fn decisive<'a>(names: &[String], answers: &'a [Answer<IpAddr>]) -> Option<&'a Answer<IpAddr>> {
    let found = answers.iter().find(|answer| !answer.records().is_empty());
    let bare = names.iter().min_by_key(|name| name.len())?;
    let is_meant = |name: &String| if bare.contains('.') { name == bare } else { name != bare };
    let rank = |(name, answer): &(&String, &Answer<IpAddr>)| (!is_meant(name), answer.health());
    found.or_else(|| Some(names.iter().zip(answers).min_by_key(rank)?.1))
}

async fn both_families(wire: Wire, name: &str) -> Answer<IpAddr> {
    match tokio::join!(wire.addresses(name, RecordType::A), wire.addresses(name, RecordType::AAAA))
    {
        (Answer::Found(v4), Answer::Found(v6)) => Answer::Found([v4, v6].concat()),
        (_, found @ Answer::Found(_)) => found,
        (v4, _) => v4,
    }
}

#[cfg(test)]
mod tests;
