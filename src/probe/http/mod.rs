//! One HTTP/1.1 connection, with a deadline and a size limit. It takes no proxy from its environment
//! and follows no redirect, so a request goes to the host that was named and nowhere else.

#[cfg(test)]
pub mod mock;
mod proxy;

use std::{net::IpAddr, str::FromStr, sync::Arc, time::Duration};

use anyhow::{Context as _, Result, anyhow, ensure};
use http_body_util::{BodyExt, Full};
use hyper::{
    Request, Response, Uri,
    body::Bytes,
    client::conn::http1::{self, SendRequest},
    header::{HOST, HeaderValue, RETRY_AFTER, USER_AGENT},
};
use hyper_util::rt::TokioIo;
pub use proxy::tunnel;
use rustls::{ClientConfig, crypto::CryptoProvider, pki_types::ServerName};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::TcpStream,
    task::AbortHandle,
    time::{Instant, timeout, timeout_at},
};

use super::dns::system_lookup;
use crate::root::Root;

/// How long one of several addresses gets before the next is tried.
const PER_ADDRESS: Duration = Duration::from_millis(1000);
pub const TIMED_OUT: &str = "no complete answer in time";

/// Plain or TLS, behind one type so that the binary holds hyper's code once.
pub trait Stream: AsyncRead + AsyncWrite + Unpin + Send {}
impl<T: AsyncRead + AsyncWrite + Unpin + Send> Stream for T {}

/// For every TLS connection, in or out.
#[expect(deprecated, reason = "ring has no post-quantum key exchange; see docs/security.md")]
pub fn cryptography() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

#[derive(Clone)]
pub struct Tls {
    pub config: Arc<ClientConfig>,
    pub name: ServerName<'static>,
}

pub struct Connection {
    sender: SendRequest<Full<Bytes>>,
    driver: AbortHandle,
    host: HeaderValue,
    deadline: Instant,
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.driver.abort();
    }
}

/// The host of a URL, without the brackets of an IPv6 address.
pub fn host(url: &Uri) -> &str {
    url.host().unwrap_or_default().trim_matches(['[', ']'])
}

/// The host and port of a URL, without its user and password.
pub fn authority(url: &Uri) -> &str {
    url.authority().and_then(|authority| authority.as_str().rsplit('@').next()).unwrap_or_default()
}

/// The seconds that an answer asks for before the next try.
pub fn retry_after<Seconds: FromStr>(response: &Response<Vec<u8>>) -> Option<Seconds> {
    response.headers().get(RETRY_AFTER)?.to_str().ok()?.parse().ok()
}

/// Errors are a few words that do not change from one attempt to the next.
impl Connection {
    /// A host's name is looked up by the node's resolver.
    pub async fn open(root: &Root, url: &Uri, tls: Option<Tls>, deadline: Instant) -> Result<Self> {
        let open = async {
            let port = url.port_u16().unwrap_or(if tls.is_some() { 443 } else { 80 });
            Self::over(connect(root, host(url), port, deadline).await?, url, tls, deadline).await
        };
        timeout_at(deadline, open).await.map_err(|_| anyhow!(TIMED_OUT))?
    }

    /// As `open`, by way of a proxy.
    pub async fn through(
        root: &Root,
        proxy: &Uri,
        url: &Uri,
        tls: Option<Tls>,
        deadline: Instant,
    ) -> Result<Self> {
        let reach = async {
            ensure!(proxy.scheme_str() == Some("http"), "it is not `http://`");
            let mut stream =
                connect(root, host(proxy), proxy.port_u16().unwrap_or(80), deadline).await?;
            let target =
                format!("{}:{}", url.host().unwrap_or_default(), url.port_u16().unwrap_or(443));
            let login = proxy.authority().and_then(|it| Some(it.as_str().rsplit_once('@')?.0));
            ensure!(tunnel(&mut stream, &target, login).await?, "it refuses the password");
            Ok(stream)
        };
        let open = async {
            let stream = reach.await.map_err(|error| anyhow!("its proxy: {error}"))?;
            Self::over(stream, url, tls, deadline).await
        };
        timeout_at(deadline, open).await.map_err(|_| anyhow!(TIMED_OUT))?
    }

    /// For a connection that was kept.
    pub fn until(mut self, deadline: Instant) -> Self {
        self.deadline = deadline;
        self
    }

    /// The deadline is for requests: the caller bounds the handshake.
    pub async fn over(
        stream: impl Stream + 'static,
        url: &Uri,
        tls: Option<Tls>,
        deadline: Instant,
    ) -> Result<Self> {
        let stream: Box<dyn Stream> = match tls {
            None => Box::new(stream),
            Some(Tls { config, name }) => {
                let stream = tokio_rustls::TlsConnector::from(config).connect(name, stream);
                Box::new(stream.await.map_err(|error| describe(&error))?)
            }
        };
        let host = HeaderValue::from_str(authority(url))?;
        let (sender, driver) =
            http1::handshake(TokioIo::new(stream)).await.map_err(|error| describe(&error))?;
        Ok(Self { sender, driver: tokio::spawn(driver).abort_handle(), host, deadline })
    }

    pub fn is_closed(&self) -> bool {
        self.sender.is_closed()
    }

    pub async fn send(
        &mut self,
        request: hyper::http::Result<Request<Full<Bytes>>>,
        limit_mib: usize,
    ) -> Result<Response<Vec<u8>>> {
        let mut request = request.map_err(|error| anyhow!("cannot form the request: {error}"))?;
        let agent = HeaderValue::from_static(concat!("nodevet/", env!("CARGO_PKG_VERSION")));
        request.headers_mut().extend([(HOST, self.host.clone()), (USER_AGENT, agent)]);
        let exchange = async {
            self.sender.ready().await.map_err(|error| describe(&error))?;
            let response = self.sender.send_request(request).await;
            let (head, mut body) = response.map_err(|error| describe(&error))?.into_parts();
            let mut bytes = Vec::new();
            while let Some(frame) = body.frame().await {
                let data = frame.map_err(|error| describe(&error))?.into_data().unwrap_or_default();
                let fits = bytes.len() + data.len() <= limit_mib << 20;
                ensure!(fits, "the answer is larger than {limit_mib} MiB");
                bytes.extend_from_slice(&data);
            }
            Ok(Response::from_parts(head, bytes))
        };
        timeout_at(self.deadline, exchange).await.map_err(|_| anyhow!(TIMED_OUT))?
    }
}

async fn connect(root: &Root, host: &str, port: u16, deadline: Instant) -> Result<TcpStream> {
    let addresses = match host.parse::<IpAddr>() {
        Ok(address) => vec![address],
        Err(_) => system_lookup(root, host, deadline).await.map_err(|gap| anyhow!("{gap}"))?,
    };
    dial(&addresses, port).await
}

/// The first of these addresses that takes a connection.
pub async fn dial(addresses: &[IpAddr], port: u16) -> Result<TcpStream> {
    let (last, others) = addresses.split_last().context("its name does not resolve")?;
    for address in others {
        if let Ok(Ok(stream)) = timeout(PER_ADDRESS, TcpStream::connect((*address, port))).await {
            return Ok(stream);
        }
    }
    TcpStream::connect((*last, port)).await.map_err(|error| describe(&error))
}

/// The innermost cause. rustls words a certificate's dates with the present time, which changes.
fn describe(error: &(dyn std::error::Error + 'static)) -> anyhow::Error {
    let causes = std::iter::successors(Some(error), |error| error.source());
    let text = causes.last().unwrap_or(error).to_string();
    anyhow!("{}", text.split(": verification time").next().unwrap_or_default())
}
