//! The server and credentials of a kubeconfig's current context. They are read anew for each
//! run, since certificates and tokens rotate.

use std::{
    cell::RefCell,
    hash::{DefaultHasher, Hasher},
    path::Path,
    sync::Arc,
};

use base64::{Engine, prelude::BASE64_STANDARD};
use hyper::{Uri, header::HeaderValue};
use rustls::{
    ClientConfig, RootCertStore,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
};

use super::identity;
use crate::{
    model::Gap,
    probe::http,
    root::{Root, Watch},
    syntax::{
        kubeconfig::current,
        yaml::{self, Node},
    },
};

const SYSTEM_CAS: [&str; 2] =
    ["/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt"];

pub struct Access {
    pub server: Uri,
    pub tls: Option<http::Tls>,
    pub authorization: Option<HeaderValue>,
    /// It may hold a password.
    pub proxy: Option<Uri>,
    /// Of all the files that this was made from.
    pub digest: u64,
}

impl Access {
    pub fn plain(server: Uri) -> Self {
        Self { server, tls: None, authorization: None, proxy: None, digest: 0 }
    }
}

/// Skips where nodevet cannot do what the file asks for.
pub fn load(root: &Root, path: &str) -> Result<Access, Gap> {
    let file = Kubeconfig { root, path, digest: RefCell::default() };
    // Unwatched: the kubelet's probe watches its kubeconfig, and the credentials are no drift.
    let tree = yaml::parse(&file.noted(root.read(path, Watch::No)?.bytes));
    let tree = tree.map_err(|error| file.fault(&error.to_string()))?;
    current(&tree, "context").ok_or_else(|| file.fault("it has no current context"))?;
    let cluster = current(&tree, "cluster");
    let cluster = cluster.ok_or_else(|| file.fault("its context names no cluster"))?;
    let nobody = Node { line: 0, value: yaml::Value::Null };
    let user = current(&tree, "user").unwrap_or(&nobody);

    let has = |node: &Node, key| node.get(key).is_some_and(|node| node.value != yaml::Value::Null);
    let unsupported = if has(user, "exec") || has(user, "auth-provider") {
        Some("signs in through a plugin, and nodevet runs no program")
    } else if text(cluster, "proxy-url").is_some_and(|url| !url.starts_with("http://")) {
        Some("names a proxy that is not `http://`, the only kind that nodevet uses")
    } else if cluster.get("insecure-skip-tls-verify").and_then(Node::as_bool) == Some(true) {
        Some("does not verify its server, and nodevet always does")
    } else {
        None
    };
    if let Some(why) = unsupported {
        let advice = "set cluster.kubeconfig to one with a CA, and a token or a certificate";
        return Err(Gap::skip(format!("{path} {why}; {advice}")));
    }

    let server = text(cluster, "server").and_then(|server| server.parse::<Uri>().ok());
    match server {
        // As with kubectl, no credential goes out in the clear.
        Some(server) if server.scheme_str() == Some("http") => Ok(Access::plain(server)),
        Some(server) if server.host().is_some() => {
            let name = text(cluster, "tls-server-name").unwrap_or(http::host(&server)).to_owned();
            let name = name.try_into().map_err(|_| file.fault("its server's name is not valid"))?;
            let tls = Some(http::Tls { config: Arc::new(file.tls(cluster, user)?), name });
            let proxy = text(cluster, "proxy-url").and_then(|url| url.parse().ok());
            let authorization = file.bearer(user)?;
            Ok(Access { server, tls, authorization, proxy, digest: file.digest.take().finish() })
        }
        _ => Err(file.fault("its server is no URL")),
    }
}

fn text<'a>(node: &'a Node, key: &str) -> Option<&'a str> {
    node.get(key)?.as_str().filter(|text| !text.is_empty())
}

struct Kubeconfig<'a> {
    root: &'a Root,
    path: &'a str,
    digest: RefCell<DefaultHasher>,
}

impl Kubeconfig<'_> {
    fn noted(&self, bytes: Vec<u8>) -> Vec<u8> {
        self.digest.borrow_mut().write(&bytes);
        bytes
    }

    fn fault(&self, what: &str) -> Gap {
        Gap::unknown(format!("cannot use {}: {what}", self.path))
    }

    /// The file that a key names, from the kubeconfig's directory.
    fn file(&self, node: &Node, key: &str) -> Result<Option<Vec<u8>>, Gap> {
        let Some(name) = text(node, key) else { return Ok(None) };
        let path = Path::new(self.path).with_file_name(name);
        // The error leaves out the name: people paste the secret itself under these keys.
        let file = self.root.read(&path.to_string_lossy(), Watch::No).map_err(|mut error| {
            error.path = format!("the file that `{key}` names");
            self.fault(&error.to_string())
        })?;
        Ok(Some(self.noted(file.bytes)))
    }

    /// `KEY-data`, else the file at `KEY`.
    fn pem(&self, node: &Node, key: &str) -> Result<Option<Vec<u8>>, Gap> {
        let Some(data) = text(node, &format!("{key}-data")) else { return self.file(node, key) };
        let bytes = BASE64_STANDARD.decode(data.replace(['\r', '\n'], ""));
        bytes.map(Some).map_err(|_| self.fault(&format!("{key}-data is not base64")))
    }

    fn tls(&self, cluster: &Node, user: &Node) -> Result<ClientConfig, Gap> {
        let system = || SYSTEM_CAS.iter().find_map(|ca| self.root.read(ca, Watch::No).ok());
        let cas = self.pem(cluster, "certificate-authority")?.or_else(|| Some(system()?.bytes));
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(certificates(&cas.unwrap_or_default()));
        if roots.is_empty() {
            return Err(self.fault("it has no certificate authority"));
        }
        let builder = ClientConfig::builder_with_provider(http::cryptography())
            .with_safe_default_protocol_versions()
            .map_err(|error| self.fault(&error.to_string()))?
            .with_root_certificates(roots);
        let Some(chain) = self.pem(user, "client-certificate")? else {
            return Ok(builder.with_no_client_auth());
        };
        let key = PrivateKeyDer::from_pem_slice(&self.pem(user, "client-key")?.unwrap_or_default());
        let key = key.map_err(|_| self.fault("its client certificate has no key"))?;
        let identity = identity::of(certificates(&chain), key)
            .map_err(|error| self.fault(&format!("its client certificate: {error}")))?;
        Ok(builder.with_client_cert_resolver(Arc::new(identity)))
    }

    fn bearer(&self, user: &Node) -> Result<Option<HeaderValue>, Gap> {
        let inline = || Some(text(user, "token")?.as_bytes().to_vec());
        let Some(token) = self.file(user, "tokenFile")?.or_else(inline) else { return Ok(None) };
        let header = HeaderValue::from_bytes(&[b"Bearer ", token.trim_ascii()].concat());
        header.map(Some).map_err(|_| self.fault("its token holds a control character"))
    }
}

fn certificates(pem: &[u8]) -> Vec<CertificateDer<'static>> {
    CertificateDer::pem_slice_iter(pem).map_while(Result::ok).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn load_with(cluster: &str, user: &str) -> Result<Access, Gap> {
        let dir = tempfile::tempdir().unwrap();
        let made = rcgen::generate_simple_self_signed(["api".into()]).unwrap();
        let pem = made.cert.pem() + &made.signing_key.serialize_pem();
        let text = format!(
            "current-context: b\n\
             contexts: [{{name: a, context: {{}}}}, {{name: b, context: {{cluster: c, user: u}}}}]\n\
             clusters: [{{name: c, cluster: {{{cluster}}}}}]\nusers: [{{name: u, user: {{{user}}}}}]"
        );
        let text = text.replace("DATA", &BASE64_STANDARD.encode(&pem));
        std::fs::create_dir(dir.path().join("etc")).unwrap();
        for (name, text) in [("config", &*text), ("both.pem", &pem), ("token", "from-file\n")] {
            std::fs::write(dir.path().join("etc").join(name), text).unwrap();
        }
        load(&Root::copy(dir.path()), "/etc/config")
    }

    const SECURE: &str = "server: 'https://[::1]:6443', certificate-authority-data: DATA";

    #[test]
    fn takes_files_and_embedded_data() {
        for user in [
            "client-certificate: both.pem, client-key: /etc/both.pem",
            "client-certificate-data: DATA, client-key-data: DATA, exec: null",
        ] {
            let http::Tls { config, name } = load_with(SECURE, user).unwrap().tls.unwrap();
            assert!(config.client_auth_cert_resolver.has_certs());
            assert_eq!(name.to_str(), "::1");
        }
        let bearer = |cluster, user| load_with(cluster, user).unwrap().authorization;
        assert_eq!(bearer(SECURE, "token: abc").unwrap(), "Bearer abc");
        assert_eq!(bearer(SECURE, "tokenFile: token").unwrap(), "Bearer from-file");
        assert_eq!(bearer("server: 'http://127.0.0.1:8001'", "token: abc"), None);
    }

    #[test]
    fn says_why_it_cannot_and_quotes_no_secret() {
        for (cluster, user, says) in [
            (SECURE, "exec: {command: canary}", "Skip(\"/etc/config signs in through a plugin"),
            ("server: 'https://a', insecure-skip-tls-verify: true", "", "does not verify"),
            ("server: 'https://a'", "", "no certificate authority"),
            ("server: 'https://u:canary @'", "", "no URL"),
            (SECURE, "client-certificate-data: DATA, client-key-data: canary!", "not base64"),
            (SECURE, "client-certificate-data: DATA, client-key: canary", "does not exist"),
        ] {
            let why = format!("{:?}", load_with(cluster, user).err().unwrap());
            assert!(why.contains(says) && !why.contains("canary"), "{why}");
        }
    }
}
