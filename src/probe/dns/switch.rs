//! The host's system resolver, from a container. The container's glibc would read the container's
//! files, so this goes through the host's `hosts:` line as glibc does (`nss/getaddrinfo.c`).

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::UnixStream,
    time::Instant,
};

use super::{candidates, files, server, wire_to};
use crate::{
    facts::dns::{Answer, Role},
    model::{Gap, glibc::ResolverFile},
    probe::host,
    root::{Namespace, Root, Watch, stall},
    syntax::nsswitch::{self, Source},
};

const DEFAULT: &str = "hosts: files dns";
const RESOLVED: &str = "/run/systemd/resolve/io.systemd.Resolve";
const MAX_REPLY: u64 = 1 << 20;

/// `None` where a source is not available.
type Reply = Option<Answer<IpAddr>>;

struct Files {
    switch: String,
    hosts: Vec<IpAddr>,
    resolver: ResolverFile,
    /// The sources whose modules are installed, or a part of glibc.
    installed: Vec<String>,
}

pub async fn look_up(root: &Root, name: &str, deadline: Instant) -> Result<Answer<IpAddr>, Gap> {
    root.live()?.require(Namespace::Network)?;
    if let Ok(address) = name.parse() {
        return Ok(Answer::Found(vec![address]));
    }
    let (own_root, own_name) = (root.clone(), name.to_owned());
    let files =
        stall::blocking("the resolver's files", deadline, move || read(&own_root, &own_name));
    let files = files.await?;
    let mut answer = Answer::NoSuchName;
    for source in sources(&files.switch) {
        let reply = match source.name {
            other if !files.installed.iter().any(|it| it == other) => None,
            "files" => Some(found(files.hosts.clone())),
            "dns" => Some(by_dns(root, name, &files.resolver, deadline).await?),
            "myhostname" => Some(found(by_own_name(root, name)?)),
            "resolve" => by_resolved(root, name).await,
            "mymachines" | "libvirt" | "libvirt_guest" => Some(Answer::NoSuchName),
            other if other.starts_with("mdns") && !name.ends_with(".local") => None,
            other => {
                let why = format!("the host looks up {name} by {other}, which a container cannot");
                return Err(Gap::unknown(why));
            }
        };
        let returns = returns(&source, &reply);
        answer = reply.unwrap_or(answer);
        if returns {
            break;
        }
    }
    Ok(answer)
}

fn read(root: &Root, name: &str) -> Result<Files, Gap> {
    let switch = root.read_optional("/etc/nsswitch.conf", Watch::Wake)?;
    let switch = switch.map(|file| file.text().into_owned()).unwrap_or_default();
    let multiarch = format!("/lib/{}-linux-gnu", std::env::consts::ARCH);
    let is_installed = |name: &String| {
        let has = |place: &&str| root.exists(&format!("{place}/libnss_{name}.so.2")) == Ok(true);
        name == "files" || name == "dns" || [&multiarch, "/lib64", "/usr/lib"].iter().any(has)
    };
    let names = sources(&switch).into_iter().map(|source| source.name.to_owned());
    Ok(Files {
        installed: names.filter(is_installed).collect(),
        hosts: files::hosts(root, name)?.into_iter().map(|entry| entry.value).collect(),
        resolver: host::resolver_file(root)?,
        switch,
    })
}

fn sources(text: &str) -> Vec<Source<'_>> {
    let mut lines = nsswitch::parse(DEFAULT).into_iter().chain(nsswitch::parse(text));
    lines.rfind(|line| line.name == "hosts").map(|it| it.sources).unwrap_or_default()
}

/// Whether the look-up ends with this reply, by the actions in the source's brackets.
fn returns(source: &Source, reply: &Reply) -> bool {
    let status = match reply {
        Some(Answer::Found(_)) => "success",
        Some(Answer::NoSuchName | Answer::NoRecord) => "notfound",
        Some(Answer::Failure(_)) => "tryagain",
        Some(Answer::Silent) | None => "unavail",
    };
    let mut actions = source.actions.iter().filter_map(|action| action.split_once('='));
    let applies =
        |(of, _): &(&str, _)| of.strip_prefix('!').map_or(*of == status, |of| of != status);
    actions.rfind(applies).map_or(status == "success", |(_, then)| then == "return")
}

fn found(mut addresses: Vec<IpAddr>) -> Answer<IpAddr> {
    addresses.sort_unstable();
    addresses.dedup();
    if addresses.is_empty() { Answer::NoSuchName } else { Answer::Found(addresses) }
}

async fn by_dns(
    root: &Root,
    name: &str,
    file: &ResolverFile,
    deadline: Instant,
) -> Result<Answer<IpAddr>, Gap> {
    let live = root.live()?;
    let names = candidates(name, &file.search_list(Some(&live.hostname()?)), file);
    let mut servers = Vec::from_iter(file.nameservers.iter().map(|it| files::socket(live, it)));
    if servers.is_empty() {
        servers.push((Ipv4Addr::LOCALHOST, 53).into());
    }
    for server in servers {
        match server::search(wire_to(server, Role::Direct, file, deadline), &names).await.0 {
            Some(Answer::Found(addresses)) => return Ok(found(addresses)),
            Some(answer) if answer.settled().is_some() => return Ok(answer),
            _ => {}
        }
    }
    Ok(Answer::Failure("no nameserver answers".into()))
}

/// nss-myhostname.
fn by_own_name(root: &Root, name: &str) -> Result<Vec<IpAddr>, Gap> {
    let live = root.live()?;
    if name.trim_end_matches(".localdomain").rsplit('.').next() == Some("localhost") {
        return Ok(vec![Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()]);
    } else if !name.eq_ignore_ascii_case(&live.hostname()?) {
        return Ok(Vec::new());
    }
    let mut own = Vec::from_iter(live.addresses()?.into_iter().map(|(_, address)| address));
    own.retain(|address| !address.is_loopback());
    Ok(if own.is_empty() { vec![[127, 0, 0, 2].into(), Ipv6Addr::LOCALHOST.into()] } else { own })
}

/// nss-resolve, which asks systemd-resolved over Varlink.
async fn by_resolved(root: &Root, name: &str) -> Reply {
    let mut stream = UnixStream::connect(root.socket(RESOLVED).ok()?).await.ok()?;
    let call =
        json!({"method": "io.systemd.Resolve.ResolveHostname", "parameters": {"name": name}});
    stream.write_all(format!("{call}\0").as_bytes()).await.ok()?;
    let mut reply = Vec::new();
    BufReader::new(stream.take(MAX_REPLY)).read_until(0, &mut reply).await.ok()?;
    let reply: Value = serde_json::from_slice(reply.strip_suffix(b"\0")?).ok()?;
    let address = |entry: &Value| {
        let bytes = || entry["address"].clone();
        let v4 = serde_json::from_value::<[u8; 4]>(bytes()).map(IpAddr::from);
        v4.or_else(|_| serde_json::from_value::<[u8; 16]>(bytes()).map(IpAddr::from)).ok()
    };
    let addresses = reply["parameters"]["addresses"].as_array().into_iter().flatten();
    Some(match reply["error"].as_str().and_then(|error| error.rsplit('.').next()) {
        Some(
            error @ ("NoNameServers" | "QueryTimedOut" | "MaxAttemptsReached" | "NetworkDown"),
        ) => Answer::Failure(error.into()),
        _ => found(addresses.filter_map(address).collect()),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_brackets_say_where_a_look_up_ends() {
        let all = sources("hosts: files resolve [!UNAVAIL=return] mdns [NOTFOUND=return] dns");
        let ends = |reply: Reply| Vec::from_iter(all.iter().map(|it| returns(it, &reply)));
        assert_eq!(ends(Some(found(vec![[192, 0, 2, 1].into()]))), [true; 4]);
        assert_eq!(ends(Some(Answer::NoSuchName)), [false, true, true, false]);
        assert_eq!(ends(None), [false; 4]);
        assert_eq!(Vec::from_iter(sources("").iter().map(|it| it.name)), ["files", "dns"]);
    }
}
