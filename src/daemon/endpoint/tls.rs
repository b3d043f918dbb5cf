//! The endpoint's certificate, and the authority that its clients' must come from.

use std::sync::Arc;

use anyhow::{Result, anyhow};
use rustls::{
    RootCertStore, ServerConfig,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    server::WebPkiClientVerifier,
};
use tokio_rustls::TlsAcceptor;

use crate::{
    probe::{Context, cryptography},
    root::Watch,
};

/// The files' contents; all `None` without TLS.
#[derive(Default, PartialEq)]
pub struct Identity {
    cert: Option<Vec<u8>>,
    key: Option<Vec<u8>>,
    client_ca: Option<Vec<u8>>,
}

impl Identity {
    /// Also has the files watched, so that a renewal starts a run.
    pub async fn read(context: &Context) -> Result<Self> {
        if context.config.metrics.tls_cert.is_none() {
            return Ok(Self::default());
        }
        let metrics = context.config.metrics.clone();
        let files = context.read_once("the TLS files", context.files_deadline(), move |root| {
            let read = |path: Option<String>| {
                path.map(|path| root.read(&path, Watch::Wake).map(|file| file.bytes)).transpose()
            };
            let [cert, key, ca] =
                [metrics.tls_cert, metrics.tls_key, metrics.tls_client_ca].map(read);
            Ok(Self { cert: cert?, key: key?, client_ca: ca? })
        });
        Ok(files.await?)
    }

    pub fn acceptor(&self) -> Result<Option<TlsAcceptor>> {
        let (Some(cert), Some(key)) = (&self.cert, &self.key) else { return Ok(None) };
        let provider = cryptography();
        let clients = match &self.client_ca {
            None => WebPkiClientVerifier::no_client_auth(),
            Some(pem) => {
                let mut roots = RootCertStore::empty();
                roots.add_parsable_certificates(certificates("tls_client_ca", pem)?);
                WebPkiClientVerifier::builder_with_provider(roots.into(), provider.clone())
                    .build()
                    .map_err(|error| anyhow!("metrics.tls_client_ca: {error}"))?
            }
        };
        // A PEM error may quote the file.
        let key = PrivateKeyDer::from_pem_slice(key)
            .map_err(|_| anyhow!("metrics.tls_key holds no unencrypted PEM private key"))?;
        let chain = certificates("tls_cert", cert)?;
        let config = ServerConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .and_then(|tls| tls.with_client_cert_verifier(clients).with_single_cert(chain, key))
            .map_err(|error| anyhow!("metrics.tls_cert and metrics.tls_key: {error}"))?;
        Ok(Some(Arc::new(config).into()))
    }
}

fn certificates(key: &str, pem: &[u8]) -> Result<Vec<CertificateDer<'static>>> {
    let parsed: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(pem).collect();
    let parsed = parsed.ok().filter(|certificates| !certificates.is_empty());
    parsed.ok_or_else(|| anyhow!("metrics.{key} holds no PEM certificate"))
}
