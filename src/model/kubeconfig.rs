//! The part of a kubeconfig that is in use, and what client-go refuses in it: `ConfirmUsable` in
//! `tools/clientcmd`. No error quotes the file.

use crate::syntax::{
    Located, Origin, SyntaxError,
    kubeconfig::{self, Url, current, text},
    yaml::{Node, Value},
};

/// No file has a name this long, and a certificate or key in base64 has.
const MAX_NAME: usize = 200;
const EXEC_GROUP: &str = "client.authentication.k8s.io/";

#[derive(Clone)]
pub struct OnLine<T> {
    pub value: T,
    pub line: u32,
}

impl<T> OnLine<T> {
    pub fn at(self, path: &str) -> Located<T> {
        Located { value: self.value, origin: Origin::line(path, self.line) }
    }
}

/// `KEY` or `KEY-data`.
#[derive(Clone)]
pub enum Source {
    File(String),
    Data(Vec<u8>),
    /// By whoever made the copy.
    Masked,
}

pub struct InUse {
    pub cluster: Cluster,
    pub user: User,
    pub is_kubelets_own: bool,
}

#[derive(Clone)]
pub struct Cluster {
    pub server: OnLine<Url>,
    pub server_name: Option<OnLine<String>>,
    pub proxy: Option<OnLine<Url>>,
    pub ca: Option<OnLine<Source>>,
    pub is_insecure: bool,
}

/// Empty where the context names none that exists, which is no error.
#[derive(Default)]
pub struct User {
    /// Of the context, where there is no user.
    pub line: u32,
    pub certificate: Option<OnLine<Source>>,
    pub key: Option<OnLine<Source>>,
    pub token_file: Option<OnLine<String>>,
    /// A token, a password, or an `auth-provider`.
    pub has_secret: bool,
    pub impersonates_at: Option<u32>,
    pub exec: Option<OnLine<Exec>>,
    provider_at: Option<u32>,
}

pub struct Exec {
    pub command: String,
    api_version: String,
}

/// `minor` is the kubelet's. With `is_masked`, secrets may have been replaced by any text.
pub fn in_use(document: &Node, is_masked: bool, minor: Option<u32>) -> Result<InUse, SyntaxError> {
    kubeconfig::verify(document, is_masked)?;
    let cluster = current(document, "cluster");
    let server = cluster.and_then(|cluster| set(cluster, "server"));
    let (Some(context), Some(cluster), Some(server)) =
        (current(document, "context"), cluster, server)
    else {
        let line = document.entry("current-context").map_or(1, |entry| entry.line);
        return Err(SyntaxError::new(
            line,
            "its current-context leads to no cluster with a server",
        ));
    };
    let user = match current(document, "user") {
        Some(user) => read_user(user, is_masked, minor)?,
        None => User { line: context.get("user").unwrap_or(context).line, ..User::default() },
    };
    Ok(InUse {
        cluster: read_cluster(cluster, server, is_masked)?,
        user,
        is_kubelets_own: text(context, "user") == Some("default-auth"),
    })
}

fn set(node: &Node, key: &str) -> Option<OnLine<String>> {
    Some(OnLine { value: text(node, key)?.to_owned(), line: node.entry(key)?.line })
}

fn source(node: &Node, key: &str, is_masked: bool) -> Result<Option<OnLine<Source>>, SyntaxError> {
    let (value, line) = match (set(node, key), set(node, &format!("{key}-data"))) {
        (None, None) => return Ok(None),
        (Some(OnLine { line, .. }), Some(_)) => {
            return Err(SyntaxError::new(line, format!("{key} and {key}-data are both set")));
        }
        (Some(OnLine { value, line }), None) if is_pasted(&value) => {
            return Err(SyntaxError::new(line, format!("{key} holds data, and not a file's name")));
        }
        (Some(OnLine { value, line }), None) => (Source::File(value), line),
        (None, Some(OnLine { value, line })) => match kubeconfig::data(&value) {
            Some(bytes) if !is_masked || bytes.starts_with(b"-----") => (Source::Data(bytes), line),
            _ => (Source::Masked, line),
        },
    };
    Ok(Some(OnLine { value, line }))
}

fn is_pasted(name: &str) -> bool {
    name.contains("-----BEGIN") || name.len() > MAX_NAME && !name.starts_with('/')
}

fn read_cluster(
    node: &Node,
    server: OnLine<String>,
    is_masked: bool,
) -> Result<Cluster, SyntaxError> {
    let url = |OnLine::<String> { value, line }, parse: fn(&str) -> Option<Url>, cause| {
        Ok(OnLine { value: parse(&value).ok_or_else(|| SyntaxError::new(line, cause))?, line })
    };
    let server = url(server, Url::server, "its server is not of the form https://HOST:PORT")?;
    let proxy = set(node, "proxy-url")
        .map(|proxy| url(proxy, Url::proxy, "proxy-url is no http, https or socks5 URL"));
    let ca = source(node, "certificate-authority", is_masked)?;
    let insecure = node.entry("insecure-skip-tls-verify");
    let insecure = insecure.filter(|entry| entry.node.as_bool() == Some(true));
    if let Some(entry) = insecure
        && ca.is_some()
        && server.value.is_tls()
    {
        return Err(SyntaxError::new(entry.line, "insecure-skip-tls-verify stands beside a CA"));
    }
    Ok(Cluster {
        server,
        server_name: set(node, "tls-server-name"),
        proxy: proxy.transpose()?,
        ca,
        is_insecure: insecure.is_some(),
    })
}

/// `validateAuthInfo`
fn read_user(node: &Node, is_masked: bool, minor: Option<u32>) -> Result<User, SyntaxError> {
    let refuse = |line, cause| Err(SyntaxError::new(line, cause));
    let given = |key| node.entry(key).filter(|entry| entry.node.value != Value::Null);
    let certificate = source(node, "client-certificate", is_masked)?;
    let key = match &certificate {
        Some(_) => source(node, "client-key", is_masked)?,
        None => None,
    };
    if let (Some(certificate), None, false) = (&certificate, &key, is_masked) {
        return refuse(certificate.line, "its client certificate has no client-key");
    }
    let (token, password) = (set(node, "token"), set(node, "username").or(set(node, "password")));
    if let (Some(token), Some(_)) = (&token, &password) {
        return refuse(token.line, "token stands beside username or password");
    }
    let impersonates_at = set(node, "as").map(|name| name.line);
    let adds_to_as = (given("as-groups").filter(|entry| !entry.node.items().is_empty()))
        .or(given("as-user-extra").filter(|entry| !entry.node.entries().is_empty()))
        .or(given("as-uid").filter(|_| text(node, "as-uid").is_some()));
    if let (Some(entry), None) = (adds_to_as, impersonates_at) {
        return refuse(entry.line, "as-groups, as-uid and as-user-extra need `as`");
    }
    let provider_at = given("auth-provider").map(|entry| entry.line);
    let exec = given("exec").map(|entry| read_exec(&entry.node, entry.line, minor)).transpose()?;
    if let (Some(line), Some(_)) = (provider_at, &exec) {
        return refuse(line, "auth-provider stands beside exec");
    }
    let token_file = if token.is_some() { None } else { set(node, "tokenFile") };
    let has_secret = token.is_some() || token_file.is_some() || provider_at.is_some();
    // API servers have taken no password since 1.19.
    let takes_password = certificate.is_none() && minor.is_none_or(|minor| minor < 19);
    Ok(User {
        line: node.line,
        has_secret: has_secret || password.is_some() && takes_password,
        certificate,
        key,
        token_file,
        impersonates_at,
        exec,
        provider_at,
    })
}

fn read_exec(node: &Node, line: u32, minor: Option<u32>) -> Result<OnLine<Exec>, SyntaxError> {
    let refuse = |cause| Err(SyntaxError::new(line, cause));
    let (Some(command), Some(api_version)) = (text(node, "command"), text(node, "apiVersion"))
    else {
        return refuse("exec needs both command and apiVersion");
    };
    if node.get("env").into_iter().flat_map(Node::items).any(|it| text(it, "name").is_none()) {
        return refuse("an item of exec's env has no name");
    }
    match text(node, "interactiveMode") {
        _ if minor.is_some_and(|minor| minor < 22) => {}
        None if api_version.ends_with("/v1") => return refuse("exec needs an interactiveMode"),
        None | Some("Never" | "IfAvailable" | "Always") => {}
        Some(_) => return refuse("interactiveMode is not Never, IfAvailable or Always"),
    }
    Ok(OnLine { value: Exec { command: command.into(), api_version: api_version.into() }, line })
}

impl User {
    /// What `rest.Config.TransportConfig` refuses, even beside a client certificate.
    pub fn verify_plugin(&self, minor: Option<u32>) -> Result<(), SyntaxError> {
        if let Some(line) = self.provider_at {
            return Err(SyntaxError::new(line, "the kubelet is built with no auth-provider"));
        }
        let Some(OnLine { value: exec, line }) = &self.exec else { return Ok(()) };
        let is_known = match exec.api_version.strip_prefix(EXEC_GROUP) {
            Some("v1alpha1") => minor.is_none_or(|minor| minor < 24),
            Some("v1beta1") => true,
            Some("v1") => minor.is_none_or(|minor| minor >= 22),
            _ => false,
        };
        if is_known {
            return Ok(());
        }
        let cause =
            format!("exec has an apiVersion that it does not know; use {EXEC_GROUP}v1beta1");
        Err(SyntaxError::new(*line, cause))
    }
}
