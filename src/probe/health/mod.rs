//! Whether the running kubelet answers on its `/healthz` port.

mod life;
pub(super) mod unit;

use std::{
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr},
    time::Duration,
};

use anyhow::Result;
use hyper::{Request, Response};
pub use life::{History, life};
use tokio::time::{Instant, sleep};

use super::{Context, http::Connection, procfs};
use crate::{
    facts::{
        Facts,
        health::Health,
        kubelet::{Kubelet, Running},
    },
    model::{Gap, kubelet::go},
    root::Root,
};

const DEFAULT_PORT: u16 = 10248;
/// It opens the port last, after it has waited for its runtime and perhaps for a certificate.
const SLOW_START: Duration = Duration::from_secs(120);
const RETRY: Duration = Duration::from_millis(200);

pub async fn probe(context: &Context, known: &Facts) -> Result<Health, Gap> {
    let kubelet = known.kubelet.get()?;
    let running = kubelet.running.get()?.as_ref();
    let is_active = kubelet.container.is_none()
        && kubelet.life.unit.as_ref().is_some_and(|unit| unit.sub == "running");
    if running.is_none() && !is_active || kubelet.life.is_looping {
        return Ok(Health::Down);
    }
    if let Some(&Running { pid, .. }) = running {
        let read = move |root: &Root| Ok(is_stopped(root, pid));
        if context.read("the kubelet's process", context.network_deadline(), read).await? {
            return Ok(Health::Stopped);
        }
    }
    let Some(address) = address(kubelet, running) else { return Ok(Health::Unasked) };
    let age = kubelet.life.started.and_then(|started| started.elapsed().ok());
    let is_young = age.is_some_and(|age| age < SLOW_START);
    let patient_until =
        context.started + context.share(if is_young && !context.daemon { 50 } else { 0 });
    let asked = Instant::now();
    let mut answer = ask(context, address).await;
    while answer.is_err() && Instant::now() < patient_until {
        sleep(RETRY).await;
        answer = ask(context, address).await;
    }
    let is_closed = Instant::now() < context.network_deadline();
    if answer.is_err() && !is_closed {
        context.require_fair_wait(asked, "the kubelet")?;
    }
    let address = address.to_string();
    Ok(match answer {
        Ok(response) if response.status().is_success() => Health::Well,
        Ok(response) => Health::Unwell { address, failing: failing(response.body()) },
        Err(_) if is_closed && running.is_none_or(|it| may_be_elsewhere(kubelet, it)) => {
            Health::Unasked
        }
        Err(_) if is_closed && is_young => Health::Starting,
        Err(error) => Health::Silent { address, why: error.to_string() },
    })
}

fn is_stopped(root: &Root, pid: u32) -> bool {
    let stat = procfs::text(root, &format!("/proc/{pid}/stat")).unwrap_or_default();
    stat.rsplit_once(") ").is_some_and(|(_, rest)| rest.starts_with('T'))
}

/// Its config is not what it started with, or a vendor's launcher may have closed the port.
fn may_be_elsewhere(kubelet: &Kubelet, running: &Running) -> bool {
    let is_unseen = kubelet.config_gap.is_some() || kubelet.next.known().is_none();
    !running.changed.is_empty() || is_unseen || kubelet.has_launcher && kubelet.vendor_build
}

/// `None` where the port is turned off.
fn address(kubelet: &Kubelet, running: Option<&Running>) -> Option<SocketAddr> {
    let setting = |flag, key| {
        let configured = || kubelet.next.known()?.configured(key)?.value.scalar();
        running.and_then(|running| Some(running.command.get(flag)?.value)).or_else(configured)
    };
    let port = setting("healthz-port", "healthzPort").and_then(|port| port.parse().ok());
    let host =
        match setting("healthz-bind-address", "healthzBindAddress").and_then(|it| go::ip(&it)) {
            Some(IpAddr::V6(any)) if any.is_unspecified() => Ipv6Addr::LOCALHOST.into(),
            Some(host) if !host.is_unspecified() => host,
            _ => Ipv4Addr::LOCALHOST.into(),
        };
    (port != Some(0)).then(|| SocketAddr::new(host, port.unwrap_or(DEFAULT_PORT)))
}

async fn ask(context: &Context, address: SocketAddr) -> Result<Response<Vec<u8>>> {
    let url = format!("http://{address}").parse()?;
    let mut connection =
        Connection::open(&context.root, &url, None, context.network_deadline()).await?;
    connection.send(Request::get("/healthz").body(Default::default()), 1).await
}

/// The names in lines such as `[-]syncloop failed: reason withheld`.
fn failing(body: &[u8]) -> Vec<String> {
    let text = String::from_utf8_lossy(body);
    let names = text.lines().filter_map(|line| line.strip_prefix("[-]")?.split(' ').next());
    names.take(8).map(|name| format!("{name:.40}")).collect()
}
