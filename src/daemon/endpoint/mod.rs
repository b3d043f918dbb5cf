//! Serves `/metrics`, `/healthz` and `/verdict/EVENT` from memory.

mod tls;

use std::{
    collections::{BTreeMap, VecDeque},
    convert::Infallible,
    io::ErrorKind,
    net::SocketAddr,
    panic::AssertUnwindSafe,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use anyhow::{Result, anyhow};
use clap::ValueEnum;
use futures_util::FutureExt;
use http_body_util::Full;
use hyper::{
    Method, Request, Response, StatusCode,
    body::{Bytes, Incoming},
    header::{ALLOW, CONTENT_TYPE, HeaderValue},
    server::conn::http1,
    service::service_fn,
};
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::{
    net::{TcpListener, TcpStream},
    sync::Notify,
    task::{AbortHandle, JoinHandle, JoinSet},
    time::{Instant, sleep, timeout},
};
use tokio_rustls::TlsAcceptor;

use crate::{
    check::Status,
    config::Metrics,
    facts::When,
    probe::{Context, Stream},
    report::metrics,
};

/// Past this, a new connection closes the oldest, so idle clients cannot lock a scraper out.
const MAX_CONNECTIONS: usize = 64;
/// For a handshake, and for each request's head.
const TIMEOUT: Duration = Duration::from_secs(10);
const MAX_HEAD: usize = 16 * 1024;

#[derive(Default)]
struct State {
    page: Bytes,
    verdict: BTreeMap<When, Status>,
    /// When the next run is overdue; `None` before the first.
    stale_at: Option<Instant>,
    tls: Option<TlsAcceptor>,
}

#[derive(Clone, Default)]
struct Shared(Arc<Mutex<State>>);

impl Shared {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[derive(Default)]
pub struct Endpoint {
    shared: Shared,
    listener: Option<(SocketAddr, JoinHandle<()>)>,
    identity: tls::Identity,
}

impl Endpoint {
    /// Takes on the context's config, or on an error stays as it was.
    pub async fn configure(&mut self, context: &Context) -> Result<()> {
        let Metrics { listen, .. } = context.config.metrics;
        let identity = tls::Identity::read(context).await?;
        let tls = identity.acceptor()?;
        let old = self.listener.as_ref().map(|(address, _)| *address);
        // The new address may overlap the old one, so that one goes first.
        if listen != old
            && let Err(error) = self.listen(listen).await
        {
            return self.listen(old).await.and(Err(error));
        }
        (self.shared.lock().tls, self.identity) = (tls, identity);
        Ok(())
    }

    /// Picks up a renewed certificate. On an error, the old one stays in use.
    pub async fn renew(&mut self, context: &Context) -> Result<()> {
        let identity = tls::Identity::read(context).await?;
        if identity != self.identity {
            (self.shared.lock().tls, self.identity) = (identity.acceptor()?, identity);
            tracing::info!("serving metrics with a renewed certificate");
        }
        Ok(())
    }

    pub fn publish(&self, page: Bytes, verdict: BTreeMap<When, Status>, stale_at: Option<Instant>) {
        let mut state = self.shared.lock();
        (state.page, state.verdict, state.stale_at) = (page, verdict, stale_at);
    }

    async fn listen(&mut self, address: Option<SocketAddr>) -> Result<()> {
        if let Some((_, task)) = self.listener.take() {
            task.abort();
            task.await.ok();
        }
        let Some(address) = address else { return Ok(()) };
        let listener = TcpListener::bind(address).await.map_err(|error| match error.kind() {
            ErrorKind::AddrInUse => anyhow!(
                "cannot listen on {address}: the port is already in use, perhaps by another \
                 nodevet. Set metrics.listen to a free one, or use `nodevet --check`"
            ),
            _ => anyhow!("cannot listen on {address} (metrics.listen): {error}"),
        })?;
        tracing::info!("serving metrics on {}", listener.local_addr().unwrap_or(address));
        let shared = self.shared.clone();
        let serve = async move { outlive_panics(|| accept(&listener, shared.clone())).await };
        self.listener = Some((address, tokio::spawn(serve)));
        Ok(())
    }
}

/// The port must not close while the daemon goes on, and feeds its watchdog.
async fn outlive_panics<F: Future<Output = ()>>(mut work: impl FnMut() -> F) {
    while AssertUnwindSafe(work()).catch_unwind().await.is_err() {
        tracing::error!("the endpoint hit a bug, and starts again");
        sleep(Duration::from_millis(100)).await;
    }
}

async fn accept(listener: &TcpListener, shared: Shared) {
    let (mut tasks, mut open) = (JoinSet::new(), VecDeque::<AbortHandle>::new());
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            // Out of descriptors, most likely.
            sleep(Duration::from_millis(100)).await;
            continue;
        };
        while tasks.try_join_next().is_some() {}
        open.retain(|task| !task.is_finished());
        if open.len() == MAX_CONNECTIONS {
            open.pop_front().inspect(AbortHandle::abort);
        }
        open.push_back(tasks.spawn(handshake(stream, shared.clone())));
        // Lets this client be answered before a crowd behind it pushes it out.
        tokio::task::yield_now().await;
    }
}

async fn handshake(stream: TcpStream, shared: Shared) {
    stream.set_nodelay(true).ok();
    let tls = shared.lock().tls.clone();
    match tls {
        None => serve(Box::new(stream), shared).await,
        Some(tls) => {
            if let Ok(Ok(stream)) = timeout(TIMEOUT, Box::pin(tls.accept(stream))).await {
                serve(Box::new(stream), shared).await;
            }
        }
    }
}

async fn serve(stream: Box<dyn Stream>, shared: Shared) {
    let asked = Notify::new();
    let service = service_fn(|request| {
        asked.notify_one();
        std::future::ready(Ok::<_, Infallible>(answer(&request, &shared.lock())))
    });
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(TIMEOUT).max_buf_size(MAX_HEAD);
    // A client that has sent its request may close its half, as `nc` does.
    let connection = http.half_close(true).serve_connection(TokioIo::new(stream), service);
    // hyper takes no further request while a client does not read its answer.
    let is_stuck = async { while timeout(2 * TIMEOUT, asked.notified()).await.is_ok() {} };
    tokio::select! {
        _ = connection => {}
        () = is_stuck => {}
    }
}

fn answer(request: &Request<Incoming>, state: &State) -> Response<Full<Bytes>> {
    let path = request.uri().path();
    let event = path.strip_prefix("/verdict/").and_then(|name| When::from_str(name, false).ok());
    let unavailable = |why: &str| (StatusCode::SERVICE_UNAVAILABLE, format!("{why}\n").into());
    let (status, body) = match (event, state.stale_at) {
        _ if ![Method::GET, Method::HEAD].contains(request.method()) => {
            (StatusCode::METHOD_NOT_ALLOWED, "use GET\n".into())
        }
        _ if path == "/metrics" => (StatusCode::OK, state.page.clone()),
        (None, _) if path != "/healthz" => {
            (StatusCode::NOT_FOUND, "nodevet serves /metrics, /healthz and /verdict/EVENT\n".into())
        }
        (_, None) => unavailable("no run has ended yet"),
        (_, Some(stale_at)) if Instant::now() >= stale_at => unavailable("a run is overdue"),
        (None, _) => (StatusCode::OK, "ok\n".into()),
        (Some(event), _) => match state.verdict.get(&event).unwrap_or(&Status::Unknown) {
            it @ (Status::Pass | Status::Warn) => {
                (StatusCode::OK, format!("{}\n", it.as_str()).into())
            }
            other => unavailable(other.as_str()),
        },
    };
    let mut response = Response::new(Full::new(body));
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(metrics::CONTENT_TYPE));
    if status == StatusCode::METHOD_NOT_ALLOWED {
        response.headers_mut().insert(ALLOW, HeaderValue::from_static("GET, HEAD"));
    }
    response
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn work_that_panics_is_started_again() {
        let mut starts = 0;
        outlive_panics(|| {
            starts += 1;
            let is_first = starts == 1;
            async move { assert!(!is_first) }
        })
        .await;
        assert_eq!(starts, 2);
    }
}
