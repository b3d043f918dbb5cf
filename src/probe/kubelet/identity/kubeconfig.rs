//! Loads a kubeconfig with the files that it names: client-go's `DirectClientConfig.ClientConfig`
//! and `transport.TLSConfigFor`.

use std::time::SystemTime;

use super::pair;
use crate::{
    facts::{
        api::{Client, Credential, Trust},
        kubelet::{Certificate, Unusable},
    },
    model::{
        kubeconfig::{self, Cluster, Source, User},
        path::beside,
    },
    probe::kubelet_state::pem,
    root::{Cause, Evidence, File, ReadError, Root, Watch},
    syntax::{
        Format, Located, Origin, SyntaxError,
        x509::{self, Damage},
        yaml,
    },
};

/// Why client-go does not load it.
pub enum Fault {
    /// Of the kubeconfig itself.
    Unread(ReadError),
    Damaged(Damage),
    Rejected(SyntaxError),
    Lacks {
        what: &'static str,
        problem: String,
        origin: Origin,
    },
}

impl From<SyntaxError> for Fault {
    fn from(error: SyntaxError) -> Self {
        Self::Rejected(error)
    }
}

pub struct Loaded {
    /// Its `credential` is yet to be worked out.
    pub client: Client,
    pub user: User,
    /// `Err` where its file, or its key's, cannot be read.
    pub certificate: Option<Result<Certificate, Unopened>>,
    /// It has the names that the kubelet gives when it writes one.
    pub is_kubelets_own: bool,
}

pub struct Unopened {
    pub error: ReadError,
    pub named_at: Origin,
}

impl Unopened {
    pub fn certificate(&self) -> Certificate {
        let content = Err(Unusable(self.error.to_string()));
        Certificate { origin: self.named_at.clone(), content, needed_at_start: None, written: None }
    }
}

/// The kubelet that loads it.
#[derive(Clone, Copy)]
pub struct Loader {
    pub minor: Option<u32>,
    /// It signs in with what it has rotated to, so a key in a file is opened and never parsed.
    pub has_rotated: bool,
}

pub fn load(root: &Root, path: &str, watch: Watch, loader: Loader) -> Result<Loaded, Fault> {
    let file = root.read(path, watch).map_err(Fault::Unread)?;
    let is_masked = root.evidence() == Evidence::Partial;
    let text = if is_masked { unmask(&file.text()).into_bytes() } else { file.bytes.clone() };
    let in_use = yaml::parse(&text)
        .and_then(|document| kubeconfig::in_use(&document, is_masked, loader.minor))
        .map_err(|error| Damage::of_text(&file.bytes).map_or(error.into(), Fault::Damaged))?;
    let Cluster { server, server_name, proxy, .. } = in_use.cluster.clone();
    let mut written = pair::written(root, &file);
    let trust = trust(root, &file, &in_use.cluster, &mut written)?;
    if server.value.is_tls()
        && let Some(token) = &in_use.user.token_file
    {
        let path = beside(path, &token.value);
        let problem = match root.metadata(&path) {
            Ok(meta) if meta.len() == 0 && !loader.has_rotated => Some("is empty"),
            Err(error) if error.is_fault() => Some("does not exist"),
            _ => None,
        };
        if let (Some(problem), true) = (problem, root.is_complete()) {
            // People paste the token itself under this key.
            let problem = format!("the file that `tokenFile` names {problem}");
            return Err(Fault::Lacks { what: "token", problem, origin: file.origin(token.line) });
        }
    }
    let client = Client {
        server: server.at(path),
        server_name: server_name.map(|name| name.at(path)),
        trust,
        proxy: proxy.map(|proxy| proxy.at(path)),
        credential: Credential::None,
        written,
    };
    let certificate = certificate(root, &file, &in_use.user, loader);
    Ok(Loaded { client, user: in_use.user, certificate, is_kubelets_own: in_use.is_kubelets_own })
}

/// A sosreport puts stars in a secret's place, which YAML reads as an alias.
fn unmask(text: &str) -> String {
    let line = |line: &str| match line.split_once(": **") {
        Some((key, _)) => format!("{key}: (masked)\n"),
        None => format!("{line}\n"),
    };
    text.lines().map(line).collect()
}

fn trust(
    root: &Root,
    file: &File,
    cluster: &Cluster,
    written: &mut Option<SystemTime>,
) -> Result<Trust, Fault> {
    let verifies = cluster.server.value.is_tls() && !cluster.is_insecure;
    let Some(ca) = &cluster.ca else {
        return Ok(if verifies { Trust::Host } else { Trust::Anyone });
    };
    let origin = file.origin(ca.line);
    let lacks = |problem| Fault::Lacks { what: "cluster CA", problem, origin: origin.clone() };
    let (name, bytes) = match &ca.value {
        Source::Masked => return Ok(Trust::Unseen),
        Source::Data(bytes) => ("certificate-authority-data".to_owned(), bytes.clone()),
        Source::File(name) => match root.read(&beside(&file.path, name), Watch::Wake) {
            Ok(ca) => {
                *written = pair::written(root, &ca).max(*written);
                (ca.path, ca.bytes)
            }
            Err(error) if error.is_fault() && root.is_complete() => {
                return Err(lacks(error.to_string()));
            }
            Err(_) => return Ok(Trust::Unseen),
        },
    };
    match x509::pool(&bytes) {
        _ if !verifies => Ok(Trust::Anyone),
        Ok(value) => Ok(Trust::Named(Located { value, origin })),
        Err(damage) if pem::counts(root, damage) => Err(lacks(format!("{name} {damage}"))),
        Err(_) => Ok(Trust::Unseen),
    }
}

fn certificate(
    root: &Root,
    file: &File,
    user: &User,
    loader: Loader,
) -> Option<Result<Certificate, Unopened>> {
    let named = user.certificate.as_ref()?;
    let read = |name: &str, line, watch: Watch| {
        let unopened = |error| Unopened { error, named_at: file.origin(line) };
        root.read(&beside(&file.path, name), watch).map_err(unopened)
    };
    let key = || match user.key.as_ref().map(|key| (&key.value, key.line)) {
        Some((Source::Data(bytes), _)) => Ok(Some(bytes.clone())),
        Some((Source::File(name), line)) => match read(name, line, Watch::Wake) {
            Ok(_) if loader.has_rotated && matches!(named.value, Source::File(_)) => Ok(None),
            Ok(key) => Ok(Some(key.bytes)),
            // A copy may have been cleared of keys.
            Err(Unopened { error, .. }) if !root.is_complete() || !error.is_fault() => Ok(None),
            Err(unopened) => Err(unopened),
        },
        Some((Source::Masked, _)) | None => Ok(None),
    };
    Some(match &named.value {
        Source::File(name) => read(name, named.line, Format::Certificate.into())
            .and_then(|own| Ok(pair::of_file(root, &own, key()?.as_deref()))),
        Source::Data(bytes) => key().map(|key| Certificate {
            origin: file.origin(named.line),
            content: pair::load(root, bytes, key.as_deref()),
            needed_at_start: None,
            written: pair::written(root, file),
        }),
        Source::Masked => {
            let path = format!("the client certificate in {}", file.path);
            let error = ReadError { path, cause: Cause::NotCopied };
            Err(Unopened { error, named_at: file.origin(named.line) })
        }
    })
}
