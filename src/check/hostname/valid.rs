//! hostname.valid

use super::{joined_name, set_hostname};
use crate::{
    check::{Check, Finding, Outcome, Scope},
    config::Config,
    facts::{Facts, Topic, When, kubelet::NameSource},
    model::hostname::Source,
};

pub const CHECK: Check = Check {
    id: "hostname.valid",
    title: "The host has a name of its own",
    explain: "\
## What it looks at
The kernel's hostname; in a copy of a node, `/etc/hostname`. It fails when the
name is empty, `(none)`, a form of `localhost`, or the name that the
distribution gives every unnamed host.

## Why it matters
The kubelet registers the node under the hostname. Every unnamed host claims
the same Node, and a node that has joined no longer matches its certificate.

## How to fix it
Run `hostnamectl set-hostname NAME`. On a node that has joined a cluster, use
the name that it joined with.",
    scope: Scope::Node,
    needs: &[Topic::Ptr, Topic::Nm],
    run,
};

fn run(facts: &Facts, _: &Config) -> Outcome {
    let host = facts.host.get()?;
    let name = host.current_name()?;
    if !host.is_unnamed(name) {
        return Ok(Vec::new());
    }
    let written = host.static_name.known().and_then(Option::as_ref);
    if host.kernel_name.known().is_none()
        && let Ok(next) = facts.next_hostname()
        && matches!(next.source, Source::CloudInit(_) | Source::Script(_) | Source::Platform(_))
    {
        return Ok(vec![Finding::note("the host gets its name from its cloud as it boots")]);
    }
    let saved = written.map(|name| &*name.value).filter(|name| !host.is_unnamed(name));
    let node_name = facts.kubelet.known().and_then(|kubelet| kubelet.node_name.known());
    let is_pinned = node_name.is_some_and(|name| name.source != NameSource::Hostname);
    let best = if is_pinned { saved.or(joined_name(facts)) } else { joined_name(facts).or(saved) };
    let fix = match best {
        Some(name) => format!("Run {}.", set_hostname(name)),
        None => "Run `hostnamectl set-hostname NAME`, with the name that the node joined its \
                 cluster under, if it has."
            .into(),
    };
    let message = match name {
        "" => "the hostname is empty".into(),
        name => format!("the hostname is {name}, which is what any unnamed host is called"),
    };
    let finding = Finding::fail("unnamed", When::Now, message, fix);
    let cause = written.filter(|name| host.is_unnamed(&name.value));
    Ok(vec![cause.map_or(finding.clone(), |name| finding.at(&name.origin))])
}
