//! net.proxy

use crate::{
    check::{Check, Finding, Outcome, Scope},
    config::Config,
    facts::{Facts, Topic, When},
    model::runtime::{Engine, proxy::HttpsProxy},
};

pub const CHECK: Check = Check {
    id: "net.proxy",
    title: "The kubelet's and the runtime's proxy settings spare the API server",
    explain: "\
## What it looks at
`HTTPS_PROXY` and `NO_PROXY` as systemd gives them to the kubelet and to the runtime, matched as Go
matches them. The kubelet must reach the server in its kubeconfig directly. CNI plugins inherit the
runtime's environment, and must reach the API's Service, which nodevet takes to be nine addresses
before the cluster's DNS. The proxy's own URL is never shown.

## Why it matters
A proxy seldom reaches a cluster's private addresses. The node then turns NotReady, or its pods get
no network, at the first restart after the proxy was set. nodevet cannot see what the proxy
reaches, so this is a warning.

## How to fix it
Add the API server and the networks of Services and pods to `NO_PROXY`. Go takes names, domains,
addresses and CIDRs, with commas between them, and no pattern such as `10.*`.",
    scope: Scope::Start,
    needs: &[Topic::Proxy, Topic::Cni],
    run,
};

fn run(facts: &Facts, _: &Config) -> Outcome {
    let proxy = facts.proxy.get()?;
    let mut findings = Vec::new();
    if let Some((own, server)) = proxy.kubelet.as_ref().zip(proxy.api_server.as_ref())
        && !own.spares(&server.host, server.port)
    {
        let message =
            format!("the kubelet goes through its proxy to the API server {}", server.host);
        findings.push(warning(own, message, &server.host));
    }
    if facts.cni.known().is_some_and(|cni| !cni.may_call_api) {
        return Ok(findings);
    }
    // The plugins are children of what serves CRI, which with plain Docker is the kubelet.
    let runtime = facts.runtime_config.get().and_then(|it| match it.engine {
        Engine::Docker => Ok((it.engine, &proxy.kubelet)),
        _ => Ok((it.engine, it.https_proxy.get()?)),
    });
    match (runtime, proxy.api_service) {
        (Ok((engine, Some(own))), Some(address)) if !own.spares(&address.to_string(), 443) => {
            let message = format!(
                "the CNI plugins of {} go through its proxy to the API's Service {address}",
                engine.name()
            );
            findings.push(warning(own, message, "the networks of Services and pods"));
        }
        (Ok(_), _) => {}
        (Err(gap), _) => findings.extend(Finding::of_gap(When::Restart, gap)),
    }
    Ok(findings)
}

fn warning(proxy: &HttpsProxy, message: String, missing: &str) -> Finding {
    let fix = format!("Add {missing} to NO_PROXY, and run `systemctl daemon-reload`.");
    Finding::warn("proxied", When::Restart, message, fix)
        .at(proxy.exceptions_at.as_ref().unwrap_or(&proxy.set_at))
}
