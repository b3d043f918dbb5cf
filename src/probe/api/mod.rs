//! Looks at the kubelet's API server as a stranger, and seldom.

mod boot;
mod contact;
mod handshake;

use std::time::Duration;

use jiff::Timestamp;
use tokio::time::Instant;

use super::{Context, pace};
use crate::{
    facts::{
        Facts,
        api::{Api, Client, Contact, Handshake, Trust},
    },
    model::Gap,
    root::{Root, Watch},
    syntax::x509,
};

/// Between two contacts, while all is well.
const QUIET: Duration = Duration::from_secs(600);
/// Where Go looks for the host's CAs: `root_linux.go`.
const HOST_CAS: [&str; 4] = [
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
];

#[derive(Default)]
pub struct Cache(Option<Last>);

struct Last {
    question: String,
    contact: Result<Contact, Gap>,
    failures: u32,
    was_reached: bool,
    /// By both clocks, so that a step of the host's shows before the next contact.
    at: (Instant, Timestamp),
    due: Instant,
}

pub async fn probe(context: &Context, known: &Facts, cache: &mut Cache) -> Result<Api, Gap> {
    let client = known.kubelet.get()?.client.get()?;
    let contact = async {
        context.root.live()?;
        if !context.config.cluster.probe {
            return Err(Gap::skip("`cluster.probe` is off, so the API server is not asked"));
        }
        cache.contact(context, client, known.now).await
    };
    let (contact, lost) = tokio::join!(contact, boot::lost_name(context, known, client));
    Ok(Api { contact: contact.into(), lost_at_boot: lost.into() })
}

impl Cache {
    async fn contact(
        &mut self,
        context: &Context,
        client: &Client,
        now: i64,
    ) -> Result<Contact, Gap> {
        let proxy = client.proxy.as_ref().map(|proxy| &proxy.value);
        let by_host = matches!(client.trust, Trust::Host);
        let question =
            format!("{} {} {proxy:?} {by_host}", client.server.value, client.expected_name());
        let last = match self.0.take().filter(|last| last.question == question) {
            Some(last) if Instant::now() < last.due => last,
            earlier => {
                let contact = look(context, client).await;
                let is_well = contact.as_ref().is_ok_and(|contact| {
                    let distrust =
                        contact.handshake.as_ref().and_then(|it| it.distrust(client, now));
                    contact.failure.is_none() && distrust.is_none()
                });
                let (failures, was_reached) =
                    earlier.map_or((0, false), |it| (it.failures, it.was_reached));
                let failures = if is_well { 0 } else { failures.saturating_add(1) };
                // Up to a fifth longer, so that nodes do not move in step.
                let wait = match is_well {
                    true => QUIET.mul_f64(1.0 + fastrand::f64() / 5.0),
                    false => pace::backoff(failures, context.config.interval),
                };
                let (at, was_reached) =
                    ((Instant::now(), Timestamp::now()), was_reached || is_well);
                Last { question, contact, failures, was_reached, at, due: at.0 + wait }
            }
        };
        let last = self.0.insert(last);
        let passed = Timestamp::now().duration_since(last.at.1).as_secs_f64();
        let step = (passed - last.at.0.elapsed().as_secs_f64()).round() as i64;
        let contact = last.contact.clone()?;
        let clock_ahead = contact.clock_ahead.map(|ahead| ahead + step);
        Ok(Contact { clock_ahead, was_reached: last.was_reached, ..contact })
    }
}

async fn look(context: &Context, client: &Client) -> Result<Contact, Gap> {
    let asked = Instant::now();
    let mut contact = contact::contact(context, client).await?;
    if contact.failure.is_some() && Instant::now() >= context.network_deadline() {
        context.require_fair_wait(asked, "the API server")?;
    }
    if let (Some(Handshake { chain, host_cas, .. }), Trust::Host) =
        (&mut contact.handshake, &client.trust)
    {
        let chain = chain.clone();
        let read = move |root: &Root| {
            let bundle = HOST_CAS.iter().find_map(|path| root.read(path, Watch::No).ok());
            let mut cas = bundle.and_then(|it| x509::pool(&it.bytes).ok()).unwrap_or_default();
            cas.retain(|ca| chain.iter().any(|certificate| certificate.issuer == ca.subject));
            Ok(cas)
        };
        *host_cas = context.read("the host's CAs", context.last_deadline(), read).await?;
    }
    Ok(contact)
}
