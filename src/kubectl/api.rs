//! The API server, by way of the operator's own kubectl, which knows the kubeconfig and its plugins.

use std::{
    path::PathBuf,
    process::{Output, Stdio},
    time::Duration,
};

use anyhow::{Context, Result, anyhow, bail};
use hyper::{Method, Request, StatusCode, Uri, header};
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    net::UnixStream,
    process::{Child, Command},
    time::{Instant, sleep, timeout},
};

use super::objects::List;
use crate::probe::{Connection, retry_after};

const PATIENCE: Duration = Duration::from_secs(30);
const MAX_MIB: usize = 64;
const RETRIES: u32 = 5;

/// One process for all requests, so that a plugin signs in once. It ends when its input does, even
/// if nodevet is killed.
const PROXY: &str = r#"kubectl "$@" & exec >&-; read -r _; kill $!"#;

/// kubectl, with the options that choose a cluster.
#[derive(Clone)]
pub struct Kubectl(pub Vec<String>);

impl Kubectl {
    fn spawn(&self, arguments: &[&str], input: Stdio, errors: Stdio) -> Result<Child> {
        let mut command = Command::new("kubectl");
        command.args(&self.0).args(arguments).kill_on_drop(true);
        command.stdin(input).stdout(Stdio::piped()).stderr(errors);
        command.spawn().map_err(|error| anyhow!("cannot run kubectl: {error}"))
    }

    pub async fn run(&self, arguments: &[&str]) -> Result<Output> {
        Ok(self.spawn(arguments, Stdio::null(), Stdio::piped())?.wait_with_output().await?)
    }

    /// With the terminal, for a plugin that asks for a password.
    pub async fn text(&self, arguments: &[&str]) -> Result<String> {
        let child = self.spawn(arguments, Stdio::inherit(), Stdio::inherit())?;
        let output = child.wait_with_output().await?;
        if !output.status.success() {
            bail!("kubectl cannot reach the cluster");
        }
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }
}

/// The server's own no, after which nothing has happened.
#[derive(Debug)]
pub struct Refusal {
    pub code: StatusCode,
    pub message: String,
}

impl std::fmt::Display for Refusal {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Refusal {}

pub fn refusal(error: &anyhow::Error) -> Option<StatusCode> {
    error.downcast_ref::<Refusal>().map(|refusal| refusal.code)
}

pub struct Api {
    socket: PathBuf,
    _proxy: Child,
    /// Only its owner can reach the socket in it.
    _directory: tempfile::TempDir,
}

impl Api {
    pub async fn open(kubectl: &Kubectl) -> Result<Self> {
        kubectl.text(&["get", "--raw=/version", "--request-timeout=30s"]).await?;
        let private = std::os::unix::fs::PermissionsExt::from_mode(0o700);
        let directory = tempfile::Builder::new().permissions(private).tempdir()?;
        let socket = directory.path().join("api");
        let mut command = Command::new("sh");
        command.args(["-c", PROXY, "sh"]).args(&kubectl.0);
        command.args(["proxy", "--append-server-path", "--unix-socket"]).arg(&socket);
        // In a group of its own it outlives Ctrl-C, for the clean-up.
        command.process_group(0).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut proxy = command.spawn().context("cannot run kubectl proxy")?;
        let mut lines = BufReader::new(proxy.stdout.take().context("no pipe")?).lines();
        let Ok(Ok(Some(_))) = timeout(PATIENCE, lines.next_line()).await else {
            bail!("kubectl proxy did not start");
        };
        Ok(Self { socket, _proxy: proxy, _directory: directory })
    }

    /// Tries again while the server is busy.
    pub async fn send(&self, method: Method, path: &str, body: Option<&Value>) -> Result<Vec<u8>> {
        let (body, mut retries) = (body.map(Value::to_string).unwrap_or_default(), 0);
        loop {
            let stream =
                UnixStream::connect(&self.socket).await.context("kubectl proxy has ended")?;
            let (url, deadline) = (Uri::from_static("http://localhost"), Instant::now() + PATIENCE);
            let request = Request::builder().method(&method).uri(path);
            let request = request.header(header::CONTENT_TYPE, "application/json");
            let mut connection = Connection::over(stream, &url, None, deadline).await?;
            let response = connection.send(request.body(body.clone().into()), MAX_MIB).await?;
            let code = response.status();
            if code.is_success() {
                return Ok(response.into_body());
            }
            let is_final = code.is_client_error() && code != StatusCode::TOO_MANY_REQUESTS;
            if is_final || retries == RETRIES {
                let status: Value = serde_json::from_slice(response.body()).unwrap_or_default();
                let message = status["message"].as_str().map_or(code.to_string(), Into::into);
                return Err(if is_final {
                    Refusal { code, message }.into()
                } else {
                    anyhow!(message)
                });
            }
            let backoff = Duration::from_millis(200 << retries);
            sleep(retry_after(&response).map_or(backoff, Duration::from_secs).min(PATIENCE)).await;
            retries += 1;
        }
    }

    pub async fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        let body = self.send(Method::GET, path, None).await?;
        serde_json::from_slice(&body).map_err(|_| anyhow!("the API server's answer is malformed"))
    }

    /// Page by page.
    pub async fn list<T: DeserializeOwned>(&self, path: &str, selector: &str) -> Result<Vec<T>> {
        let (mut items, mut next) = (Vec::new(), String::new());
        loop {
            let query =
                format!("limit=250&labelSelector={}&continue={}", encode(selector), encode(&next));
            let page: List<T> = self.get(&format!("{path}?{query}")).await?;
            items.extend(page.items.into_iter().flatten());
            next = page.metadata.next;
            if next.is_empty() {
                return Ok(items);
            }
        }
    }
}

fn encode(text: &str) -> String {
    percent_encoding::utf8_percent_encode(text, percent_encoding::NON_ALPHANUMERIC).to_string()
}
