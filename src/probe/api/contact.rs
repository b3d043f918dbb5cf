//! One handshake and `GET /version`, with no credential.

use std::net::IpAddr;

use anyhow::Result;
use hyper::{Request, Response, header::DATE};
use jiff::Timestamp;
use serde::Deserialize;
use tokio::time::timeout_at;

use super::handshake::Witness;
use crate::{
    facts::api::{Client, Contact, Failure},
    model::Gap,
    probe::{
        Context,
        dns::system_answer,
        http::{self, Connection},
    },
};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Version {
    git_version: String,
}

pub async fn contact(context: &Context, client: &Client) -> Result<Contact, Gap> {
    let (server, deadline) = (&client.server.value, context.network_deadline());
    let failed = |failure| Ok(Contact { failure: Some(failure), ..Contact::default() });
    let proxy = client.proxy.as_ref().map(|proxy| &proxy.value);
    let first = proxy.unwrap_or(server);
    let unreachable = if proxy.is_some() { Failure::Proxy } else { Failure::Silent };
    let addresses = match first.host.parse::<IpAddr>() {
        Ok(address) => vec![address],
        Err(_) => system_answer(&context.root, &first.host, deadline).await?.records().to_vec(),
    };
    if addresses.is_empty() && proxy.is_none() {
        return failed(Failure::NoSuchName);
    }
    let mut stream = match in_time(context, http::dial(&addresses, first.port)).await {
        Ok(stream) => stream,
        Err(error) => return failed(unreachable(error.to_string())),
    };
    if let Some(proxy) = proxy {
        let is_open = match &*proxy.scheme {
            "http" if server.is_tls() => {
                in_time(context, http::tunnel(&mut stream, &server.authority(), None)).await
            }
            _ => Ok(false),
        };
        match is_open {
            Ok(true) => {}
            Ok(false) => return Ok(Contact { ends_at_proxy: true, ..Contact::default() }),
            Err(error) => return failed(Failure::Proxy(error.to_string())),
        }
    }
    let witness = Witness::new();
    let exchange = async {
        let tls = server.is_tls().then(|| witness.tls(client.expected_name())).transpose()?;
        let url = format!("//{}", server.authority());
        let url = format!("{}:{url}", server.scheme).parse()?;
        ask(&mut Connection::over(stream, &url, tls, deadline).await?, &server.path).await
    };
    let outcome = in_time(context, exchange).await;
    let handshake = witness.seen();
    // A balancer may hang up on a client that shows no certificate.
    let wanted_certificate = handshake.as_ref().is_some_and(|it| it.client_issuers.is_some());
    let contact = outcome.unwrap_or_else(|error| {
        let has_hung_up = wanted_certificate && tokio::time::Instant::now() < deadline;
        Contact {
            failure: (!has_hung_up).then(|| Failure::Silent(error.to_string())),
            ..Contact::default()
        }
    });
    Ok(Contact { handshake, ..contact })
}

async fn in_time<T>(context: &Context, work: impl Future<Output = Result<T>>) -> Result<T> {
    let outcome = timeout_at(context.network_deadline(), work).await;
    outcome.unwrap_or_else(|_| Err(anyhow::anyhow!(http::TIMED_OUT)))
}

async fn ask(connection: &mut Connection, prefix: &str) -> Result<Contact> {
    let mut get = async |path: &str| {
        connection.send(Request::get(format!("{path}/version")).body(Default::default()), 1).await
    };
    let response = get(prefix).await?;
    let (status, version) = (response.status(), version_in(&response));
    let failure = match status.as_u16() {
        _ if version.is_some() => None,
        _ if !prefix.is_empty() && get("").await.is_ok_and(|it| version_in(&it).is_some()) => {
            Some(Failure::Path)
        }
        // It keeps its version from strangers, or sheds their requests first.
        401 | 403 | 429 => None,
        200 => Some(Failure::Answer("something other than a version".into())),
        _ => Some(Failure::Answer(status.to_string())),
    };
    let date = response.headers().get(DATE).and_then(|date| date.to_str().ok());
    let date =
        date.and_then(|date| jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(date).ok());
    let clock_ahead = date.map(|date| Timestamp::now().as_second() - date.as_second());
    Ok(Contact { failure, version, clock_ahead, ..Contact::default() })
}

fn version_in(response: &Response<Vec<u8>>) -> Option<String> {
    let version: Version = serde_json::from_slice(response.body()).ok()?;
    Some(format!("{:.64}", version.git_version))
}
