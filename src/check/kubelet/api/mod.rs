//! kubelet.api

#[cfg(test)]
mod tests;
mod trust;

use super::{certificate::renewal, symptom};
use crate::{
    check::{Check, Finding, Outcome, Scope, shell_word},
    config::Config,
    facts::{
        Facts, Topic, When,
        api::{Api, Client, Contact, Credential, Failure},
        kubelet::Kubelet,
    },
    model::{Fact, Gap},
    syntax::kubeconfig::Url,
};

pub const CHECK: Check = Check {
    id: "kubelet.api",
    title: "The kubelet can reach its API server, and the two trust each other",
    explain: "\
## What it looks at
The server in the kubelet's kubeconfig: whether its name resolves, now and after
a boot; whether it answers; whether its certificate is in date, for that name and
from the kubeconfig's CA; and whether it takes certificates from the issuer of
the kubelet's. For that it gets a TLS handshake and `GET /version`, with no
credential, at most every ten minutes while all is well. With
`cluster.probe = false`, and in a copy, only the files are judged.

## Why it matters
A kubelet that cannot sign in runs on and looks healthy, while its Node goes
NotReady. It reads its kubeconfig only as it starts, so a bad edit shows late.

## How to fix it
Compare the line that the finding names with that of a working node. If every
node has the finding, look at the API server and its load balancer.",
    scope: Scope::Start,
    needs: &[Topic::Api, Topic::Proxy],
    run,
};

/// For a control plane to come up, where this kubelet has to start it.
const BOOT: std::time::Duration = std::time::Duration::from_secs(120);

fn run(facts: &Facts, config: &Config) -> Outcome {
    let (kubelet, api) = (facts.kubelet.get()?, facts.api.get()?);
    let client = kubelet.client.get()?;
    let Url { host, port, .. } = &client.server.value;
    let proxy = facts.proxy.known().and_then(|proxy| proxy.kubelet.as_ref());
    let subject =
        Subject { kubelet, client, now: facts.now, renew: &renewal(facts, kubelet)?, config };
    // That nodevet finds no direct way says nothing of the kubelet's.
    if client.proxy.is_none()
        && client.server.value.is_tls()
        && proxy.is_some_and(|proxy| !proxy.spares(host, *port))
        && api.contact.known().is_some_and(|contact| contact.handshake.is_none())
    {
        let own = subject.server_is_distrusted(None).or_else(|| subject.ca_ends(None));
        let message =
            "the kubelet reaches its API server through a proxy that nodevet does not use";
        let unseen = Finding::unknown(When::Now, message);
        return Ok(own.into_iter().chain(subject.after_boot(api)).chain([unseen]).collect());
    }
    subject.judge(api)
}

struct Subject<'a> {
    kubelet: &'a Kubelet,
    client: &'a Client,
    now: i64,
    /// How to get a new client certificate.
    renew: &'a str,
    config: &'a Config,
}

impl Subject<'_> {
    fn judge(&self, api: &Api) -> Outcome {
        let contact = api.contact.known();
        let handshake = contact.and_then(|contact| contact.handshake.as_ref());
        let is_unanswered = contact.is_some_and(|it| it.failure.is_some() && !it.was_reached);
        if is_unanswered && self.is_booting() {
            return Err(Gap::skip("the host has just booted"));
        }
        // Each makes those after it moot.
        let fault = (self.server_is_distrusted(handshake))
            .or_else(|| self.failure(contact?))
            .or_else(|| self.client_is_distrusted(handshake));
        let mut findings = Vec::from_iter(fault.or_else(|| self.ca_ends(handshake)));
        if findings.is_empty()
            && self.client.credential == Credential::Other
            && self.kubelet.started_before(self.client.written)
        {
            let message = "the kubeconfig has changed since the kubelet started, and nodevet does \
                           not try its token or plugin";
            findings.push(Finding::unknown(When::Restart, message));
        }
        findings.extend(self.after_boot(api));
        match &api.contact {
            Fact::Missing(gap @ Gap::Skip(_)) if findings.is_empty() => return Err(gap.clone()),
            Fact::Missing(gap) => findings.extend(Finding::of_gap(When::Now, gap.clone())),
            Fact::Known(Contact { ends_at_proxy: true, .. }) => {
                findings.push(Finding::note("its proxy answers; nodevet cannot go through it"));
            }
            Fact::Known(_) => {}
        }
        Ok(findings)
    }

    fn is_booting(&self) -> bool {
        let life = &self.kubelet.life;
        let is_new = |started: std::time::SystemTime| started.elapsed().is_ok_and(|age| age < BOOT);
        life.is_booting && life.started.map_or(life.is_settling, is_new) && self.when() == When::Now
    }

    /// When a fault of the kubeconfig bites.
    fn when(&self) -> When {
        self.kubelet.loaded_bites(self.client.written)
    }

    fn fails_by_date(&self, message: String, fix: &str) -> Finding {
        symptom::of(
            Finding::fail("sample", When::Now, message, fix),
            symptom::WRONG_CLOCK,
            self.config,
        )
    }

    fn failure(&self, contact: &Contact) -> Option<Finding> {
        let Client { server, proxy, .. } = self.client;
        let (url, host) = (&server.value, &server.value.host);
        let retry = format!(
            "Correct `server`, or look at the API server and the way to it; `curl -k {}` tries again.",
            shell_word(&format!("{url}/version"))
        );
        let (message, fix, origin) = match contact.failure.as_ref()? {
            Failure::NoSuchName => (
                format!("the API server's name, {host}, does not resolve"),
                format!("Correct `server`, or make `getent hosts {}` find it.", shell_word(host)),
                &server.origin,
            ),
            Failure::Silent(_) | Failure::Answer(_) if !url.is_tls() => (
                format!("no API server answers plain HTTP at {url}"),
                "Start `server` with `https://`.".into(),
                &server.origin,
            ),
            Failure::Silent(why) => {
                (format!("the API server at {url} does not answer: {why}"), retry, &server.origin)
            }
            Failure::Answer(what) => (
                format!("{url} is no working API server: it answers {what}"),
                retry,
                &server.origin,
            ),
            Failure::Path => (
                format!("the API server serves nothing under {}", url.path),
                "Remove the path from `server`.".into(),
                &server.origin,
            ),
            Failure::Proxy(why) => {
                let proxy = proxy.as_ref()?;
                let message = format!("the proxy {} does not lead to {url}: {why}", proxy.value);
                (message, "Correct or remove `proxy-url`.".into(), &proxy.origin)
            }
        };
        let when = if contact.was_reached { When::Now } else { self.when() };
        Some(Finding::fail("sample", when, message, fix).at(origin))
    }

    fn after_boot(&self, api: &Api) -> Option<Finding> {
        let entry = match api.lost_at_boot.get() {
            Ok(entry) => entry.as_ref()?,
            Err(gap) => return Finding::of_gap(When::Reboot, gap),
        };
        let message = format!(
            "only this line resolves the API server's name, {}, and cloud-init writes the file anew \
             at each boot",
            self.client.server.value.host
        );
        let fix =
            "Put the name in DNS, or add the line to the hosts template in /etc/cloud/templates.";
        Some(Finding::fail("sample", When::Reboot, message, fix).at(entry))
    }
}
