//! Whether the server's name outlasts a boot.

use std::net::IpAddr;

use crate::{
    facts::{Facts, api::Client},
    model::Gap,
    probe::{Context, dns, host},
    root::{Root, Watch},
    syntax::{Format, Origin, hosts},
};

const HOSTS: &str = "/etc/hosts";
const TEMPLATES: &str = "/etc/cloud/templates";

/// The server's line in `/etc/hosts`, if cloud-init writes that file anew at each boot without it,
/// and no nameserver knows the name.
pub async fn lost_name(
    context: &Context,
    known: &Facts,
    client: &Client,
) -> Result<Option<Origin>, Gap> {
    let name = &client.server.value.host;
    let host = known.host.known();
    let is_own = name == "localhost" || host.and_then(|host| host.name()) == Some(name);
    if name.parse::<IpAddr>().is_ok() || is_own || client.proxy.is_some() {
        return Ok(None);
    }
    let wanted = name.clone();
    let read = move |root: &Root| doomed_entry(root, &wanted);
    let Some(entry) = context.read(HOSTS, context.network_deadline(), read).await? else {
        return Ok(None);
    };
    let is_in_dns = dns::is_in_dns(context, known.host.get()?, name).await?;
    Ok((!is_in_dns).then_some(entry))
}

fn doomed_entry(root: &Root, name: &str) -> Result<Option<Origin>, Gap> {
    if !host::cloud_init_rewrites_hosts(root)? {
        return Ok(None);
    }
    let line_in = |path: &str, watch: Watch| -> Result<_, Gap> {
        let Some(file) = root.read_optional(path, watch)? else { return Ok(None) };
        Ok(hosts::entries(&file.text()).find(|it| it.has(name)).map(|it| file.origin(it.line)))
    };
    for template in root.list(TEMPLATES, ".tmpl", Watch::Wake)? {
        let path = format!("{TEMPLATES}/{template}");
        if template.starts_with("hosts.") && line_in(&path, Watch::Wake)?.is_some() {
            return Ok(None);
        }
    }
    line_in(HOSTS, Format::Hosts.into())
}
