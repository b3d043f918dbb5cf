//! The few calls to the Kubernetes API that nodevet makes.

use std::{ops::ControlFlow, time::Duration};

use anyhow::Result;
use hyper::{
    Method, Request, Response,
    header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE},
};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, de::DeserializeOwned};
use tokio::time::{Instant, sleep_until};

use super::kubeconfig::{self, Access};
use crate::{
    facts::cluster::Labels,
    model::{Gap, runtime::proxy::HttpsProxy},
    probe::{
        Context,
        http::{self, Connection},
    },
    root::Root,
};

const LIMIT_MIB: usize = 8;
const MAX_PAGES: usize = 1000;
/// The least time in which a further try is worth making.
const LAST_TRY: Duration = Duration::from_millis(300);
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.');

/// The parts that every object has. Whatever else it holds, a secret included, is not kept.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Meta {
    pub name: String,
    pub namespace: String,
    pub labels: Labels,
    pub annotations: Labels,
}

#[derive(Deserialize)]
struct Page<T> {
    metadata: PageMeta,
    items: Option<Vec<T>>,
}

#[derive(Deserialize)]
struct PageMeta {
    #[serde(default, rename = "continue")]
    next: String,
}

/// Connects at its first request, and hangs up when it is dropped.
pub struct Api {
    root: Root,
    access: Access,
    path: String,
    deadline: Instant,
    connection: Option<Connection>,
}

impl Api {
    pub async fn from_kubeconfig(context: &Context, path: &str) -> Result<Self, Gap> {
        let (deadline, owned) = (context.network_deadline(), path.to_owned());
        let load = move |root: &Root| kubeconfig::load(root, &owned);
        let access = context.read_once("a kubeconfig", deadline, load).await?;
        Ok(Self {
            root: context.root.clone(),
            access,
            path: path.into(),
            deadline,
            connection: None,
        })
    }

    /// Goes through this proxy, unless it spares the server or the kubeconfig names its own.
    pub fn heed(&mut self, proxy: Option<&HttpsProxy>) {
        let Access { server, tls, proxy: own, .. } = &mut self.access;
        let (host, port) = (http::host(server).to_lowercase(), server.port_u16().unwrap_or(443));
        let url = proxy.filter(|it| tls.is_some() && !it.spares(&host, port)).map(HttpsProxy::url);
        *own = own.take().or_else(|| url?.parse().ok());
    }

    /// Takes over the connection of an earlier run, if that was made in the same way.
    pub fn resume(&mut self, earlier: Option<Self>) {
        let way = |it: &Access| (it.server.clone(), it.proxy.clone(), it.digest);
        let earlier = earlier.filter(|earlier| way(&earlier.access) == way(&self.access));
        self.connection = earlier.and_then(|earlier| earlier.connection);
    }

    /// `None` if there is no such object.
    pub async fn get<T: DeserializeOwned>(&mut self, path: &str) -> Result<Option<T>, Gap> {
        let Some(body) = self.call(Method::GET, path, String::new()).await? else {
            return Ok(None);
        };
        // serde's message would quote the answer.
        serde_json::from_slice(&body)
            .map_err(|_| self.fault("its answer is not what was asked for"))
    }

    /// Hands over the items one page at a time. False if the server has no such kind.
    pub async fn list<T: DeserializeOwned>(
        &mut self,
        path_and_limit: &str,
        mut each: impl FnMut(T) -> ControlFlow<()>,
    ) -> Result<bool, Gap> {
        let mut path = path_and_limit.to_owned();
        for _ in 0..MAX_PAGES {
            let Some(page) = self.get::<Page<T>>(&path).await? else { return Ok(false) };
            let done = page.items.into_iter().flatten().try_for_each(&mut each).is_break();
            if done || page.metadata.next.is_empty() {
                return Ok(true);
            }
            path = format!("{path_and_limit}&continue={}", escape(&page.metadata.next));
        }
        Err(self.fault(&format!("a list has more than {MAX_PAGES} pages")))
    }

    /// A PATCH is a strategic merge.
    pub async fn write(
        &mut self,
        method: Method,
        path: &str,
        body: &serde_json::Value,
    ) -> Result<(), Gap> {
        let answer = self.call(method, path, body.to_string()).await?;
        answer.map(drop).ok_or_else(|| self.fault(&format!("it has no {path}")))
    }

    async fn call(
        &mut self,
        verb: Method,
        path: &str,
        body: String,
    ) -> Result<Option<Vec<u8>>, Gap> {
        let response = loop {
            let was_open = self.connection.is_some();
            match self.send(&verb, path, &body).await {
                // The server may have closed a connection that was kept, just as it was used.
                Err(_) if was_open && verb == Method::GET && Instant::now() < self.deadline => {}
                Err(why) => return Err(self.fault(&why.to_string())),
                Ok(response) => {
                    match retry_at(&response).filter(|at| *at + LAST_TRY < self.deadline) {
                        Some(at) => sleep_until(at).await,
                        None => break response,
                    }
                }
            }
        };
        let (resource, file) = (path.split('?').next().unwrap_or(path), &self.path);
        match response.status().as_u16() {
            200..300 => Ok(Some(response.into_body())),
            404 if is_status(path, response.body()) => Ok(None),
            401 => Err(self.fault(&format!("it rejects the credentials in {file}"))),
            403 => Err(self.fault(&format!("the user in {file} may not {verb} {resource}"))),
            _ => Err(self.fault(&format!("it answers {}", response.status()))),
        }
    }

    async fn send(&mut self, verb: &Method, path: &str, body: &str) -> Result<Response<Vec<u8>>> {
        let Access { server, tls, authorization, proxy, .. } = &self.access;
        let prefix = server.path().trim_end_matches('/');
        let mut request = Request::builder().method(verb).uri(format!("{prefix}{path}"));
        request = request.header(ACCEPT, "application/json");
        if verb == Method::PATCH {
            request = request.header(CONTENT_TYPE, "application/strategic-merge-patch+json");
        } else if verb == Method::POST {
            request = request.header(CONTENT_TYPE, "application/json");
        }
        if let Some(authorization) = authorization {
            request = request.header(AUTHORIZATION, authorization);
        }
        let (root, deadline) = (&self.root, self.deadline);
        let mut connection = match (self.connection.take().filter(|it| !it.is_closed()), proxy) {
            (Some(open), _) => open.until(deadline),
            (None, None) => Connection::open(root, server, tls.clone(), deadline).await?,
            (None, Some(proxy)) => {
                Connection::through(root, proxy, server, tls.clone(), deadline).await?
            }
        };
        let response = connection.send(request.body(body.to_owned().into()), LIMIT_MIB).await?;
        self.connection = Some(connection);
        Ok(response)
    }

    fn fault(&self, why: &str) -> Gap {
        let server = http::authority(&self.access.server);
        Gap::unknown(format!("cannot ask the API server at {server}: {why}"))
    }
}

/// When a server that is busy asks to be tried again.
fn retry_at(response: &Response<Vec<u8>>) -> Option<Instant> {
    let is_busy = response.status() == 429 || response.status().is_server_error();
    let seconds: u16 = http::retry_after(response)?;
    is_busy.then(|| Instant::now() + Duration::from_secs(seconds.max(1).into()))
}

/// Whether a 404 is the API server's, and not a load balancer's. For a group that it does not
/// serve, it answers as Go's HTTP server does.
fn is_status(path: &str, body: &[u8]) -> bool {
    body.trim_ascii_start().starts_with(b"{")
        || (path.starts_with("/apis/") && body.starts_with(b"404 page not found"))
}

/// Text as one part of a URL.
pub fn escape(text: &str) -> String {
    utf8_percent_encode(text, ESCAPED).to_string()
}

#[cfg(test)]
impl Api {
    pub fn at(mock: &http::mock::Mock, within_millis: u64) -> Self {
        let access = Access::plain(mock.url.parse().unwrap());
        let deadline = Instant::now() + Duration::from_millis(within_millis);
        Self { root: mock.root(), access, path: "/kubeconfig".into(), deadline, connection: None }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::probe::http::mock::{BUSY, Mock, STALL};

    #[tokio::test]
    async fn follows_the_pages_of_a_list() {
        let first = r#"{"metadata": {"continue": "a/b="}, "items": [1, 2]}"#;
        let mock = Mock::script(&[(200, first), (200, r#"{"metadata": {}, "items": [3]}"#)]);
        let mut items = Vec::new();
        let each = |item: u8| {
            items.push(item);
            ControlFlow::Continue(())
        };
        assert_eq!(Api::at(&mock, 60_000).list("/things?limit=2", each).await, Ok(true));
        assert_eq!(items, [1, 2, 3]);
        assert!(mock.take()[1].starts_with("GET /things?limit=2&continue=a%2Fb%3D "));
    }

    #[tokio::test]
    async fn what_it_cannot_see_is_unknown() {
        let huge = " ".repeat((LIMIT_MIB << 20) + 1);
        for (answer, says) in [
            ((401, "canary"), "rejects the credentials"),
            ((403, "canary"), "may not GET /things"),
            ((404, "404 page not found: canary"), "404"),
            ((200, "\"canary\""), "not what was asked for"),
            ((200, &*huge), "larger than 8 MiB"),
        ] {
            let why = Api::at(&Mock::script(&[answer]), 60_000).get::<u8>("/things?a").await;
            let fits = |why: &str| why.contains(says) && !why.contains("canary");
            assert!(matches!(&why, Err(Gap::Unknown(why)) if fits(why)), "{why:?}");
        }
    }

    #[tokio::test]
    async fn a_busy_server_is_tried_again_if_there_is_time() {
        let mock = Mock::script(&[(BUSY, ""), (200, "1"), (BUSY, "")]);
        assert_eq!(Api::at(&mock, 60_000).get("/n").await, Ok(Some(1)));
        assert!(Api::at(&mock, 1000).get::<u8>("/n").await.is_err());
    }

    #[tokio::test]
    async fn a_connection_is_kept_while_its_credentials_are_the_same() {
        let mock = Mock::script(&[(200, "1")]);
        let (mut first, mut second, mut third) = [60_000; 3].map(|it| Api::at(&mock, it)).into();
        first.get::<u8>("/n").await.unwrap();
        second.resume(Some(first));
        assert!(second.connection.is_some());
        third.access.digest = 1;
        third.resume(Some(second));
        assert!(third.connection.is_none());
    }

    #[tokio::test]
    async fn goes_through_a_proxy() {
        let proxy = Mock::script(&[(200, ""), (200, "1")]);
        let mut api = Api::at(&proxy, 60_000);
        api.access.server = "http://api.example.test:6443".parse().unwrap();
        api.access.proxy = proxy.url.replace("//", "//a:b%40@").parse().ok();
        assert_eq!(api.get("/n").await, Ok(Some(1)));
        let connect = proxy.take().remove(0);
        assert!(
            connect.starts_with("CONNECT api.example.test:6443 ") && connect.contains("YTpiQA==")
        );
    }

    #[tokio::test]
    async fn a_stall_in_mid_reply_is_unknown_and_passes() {
        let mock = Mock::script(&[(STALL, "1234"), (200, "1234")]);
        let stalled = Api::at(&mock, 500).get::<u32>("/n").await;
        assert!(matches!(stalled, Err(Gap::Unknown(why)) if why.contains("in time")));
        assert_eq!(Api::at(&mock, 60_000).get("/n").await, Ok(Some(1234)));
    }
}
