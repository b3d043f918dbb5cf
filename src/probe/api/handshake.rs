//! A TLS client that takes any server and shows it no certificate, and keeps what the server shows.
//! Nothing secret goes over such a connection. The chain is judged afterwards, by Go's rules.

use std::{
    net::Ipv4Addr,
    sync::{Arc, Mutex, PoisonError},
};

use anyhow::Result;
use rustls::{
    ClientConfig, DigitallySignedStruct, SignatureScheme,
    client::{
        ResolvesClientCert,
        danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
    },
    crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature},
    pki_types::{CertificateDer, ServerName, UnixTime},
    sign::CertifiedKey,
};
use x509_parser::{prelude::FromDer, x509::X509Name};

use crate::{
    facts::api::Handshake,
    probe::http::{self, Tls},
    syntax::x509::Certificate,
};

const MAX_CHAIN: usize = 8;

#[derive(Debug)]
pub struct Witness {
    algorithms: WebPkiSupportedAlgorithms,
    seen: Mutex<Option<Handshake>>,
}

impl Witness {
    pub fn new() -> Arc<Self> {
        let algorithms = http::cryptography().signature_verification_algorithms;
        Arc::new(Self { algorithms, seen: Mutex::default() })
    }

    pub fn tls(self: &Arc<Self>, name: &str) -> Result<Tls> {
        let config = ClientConfig::builder_with_provider(http::cryptography())
            .with_safe_default_protocol_versions()?
            .dangerous()
            .with_custom_certificate_verifier(self.clone())
            .with_client_cert_resolver(self.clone());
        // Go sends any name. An address stands in for one that rustls refuses, and is not sent.
        let name = name.to_owned().try_into().unwrap_or(Ipv4Addr::UNSPECIFIED.into());
        Ok(Tls { config: Arc::new(config), name })
    }

    pub fn seen(&self) -> Option<Handshake> {
        self.seen.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    fn note(&self, change: impl FnOnce(&mut Handshake)) {
        change(self.seen.lock().unwrap_or_else(PoisonError::into_inner).get_or_insert_default());
    }
}

impl ServerCertVerifier for Witness {
    fn verify_server_cert(
        &self,
        own: &CertificateDer,
        others: &[CertificateDer],
        _: &ServerName,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        let all = [own].into_iter().chain(others).take(MAX_CHAIN);
        let chain = all.map(|der| Certificate::from_der(der)).collect::<Result<_, _>>();
        let chain = chain.map_err(|_| rustls::CertificateError::BadEncoding)?;
        self.note(|seen| seen.chain = chain);
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

impl ResolvesClientCert for Witness {
    fn resolve(&self, issuers: &[&[u8]], _: &[SignatureScheme]) -> Option<Arc<CertifiedKey>> {
        let name = |der: &&[u8]| Some(X509Name::from_der(der).ok()?.1.to_string());
        self.note(|seen| seen.client_issuers = Some(issuers.iter().filter_map(name).collect()));
        None
    }

    fn has_certs(&self) -> bool {
        false
    }
}
