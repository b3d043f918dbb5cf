//! A client certificate as Go would present it, which takes more than rustls does by default.

use std::sync::Arc;

use p521::{
    ecdsa::{Signature, signature::Signer as _},
    pkcs8::DecodePrivateKey,
};
use rustls::{
    Error, SignatureAlgorithm, SignatureScheme,
    pki_types::{CertificateDer, PrivateKeyDer},
    sign::{CertifiedKey, Signer, SigningKey, SingleCertAndKey},
};

use crate::probe::http;

/// The certificate is not parsed, so that one of X.509 v1 passes. The server judges it.
pub fn of(
    chain: Vec<CertificateDer<'static>>,
    key: PrivateKeyDer<'static>,
) -> Result<SingleCertAndKey, Error> {
    let der = key.secret_der();
    let p521 = p521::SecretKey::from_pkcs8_der(der).ok();
    let p521 = p521.or_else(|| p521::SecretKey::from_sec1_der(der).ok());
    let key = match http::cryptography().key_provider.load_private_key(key) {
        Ok(key) => key,
        Err(error) => Arc::new(P521(p521.ok_or(error)?.into())),
    };
    Ok(CertifiedKey::new(chain, key).into())
}

#[derive(Clone, Debug)]
struct P521(p521::ecdsa::SigningKey);

impl SigningKey for P521 {
    fn choose_scheme(&self, offered: &[SignatureScheme]) -> Option<Box<dyn Signer>> {
        offered.contains(&self.scheme()).then(|| Box::new(self.clone()) as _)
    }

    fn algorithm(&self) -> SignatureAlgorithm {
        SignatureAlgorithm::ECDSA
    }
}

impl Signer for P521 {
    fn sign(&self, message: &[u8]) -> Result<Vec<u8>, Error> {
        let signature: Signature = self.0.sign(message);
        Ok(signature.to_der().as_bytes().into())
    }

    fn scheme(&self) -> SignatureScheme {
        SignatureScheme::ECDSA_NISTP521_SHA512
    }
}

#[cfg(test)]
mod tests {
    use p521::{ecdsa::signature::Verifier, pkcs8::EncodePrivateKey};
    use rustls::{client::ResolvesClientCert, pki_types::PrivatePkcs8KeyDer};

    use super::*;

    #[test]
    fn signs_with_a_p521_key_whatever_the_certificate() {
        let secret = p521::SecretKey::from_slice(&[1; 66]).unwrap();
        let der = PrivatePkcs8KeyDer::from(secret.to_pkcs8_der().unwrap().as_bytes().to_vec());
        let identity = of(vec![b"not for rustls to parse".to_vec().into()], der.into()).unwrap();
        let schemes = [SignatureScheme::ECDSA_NISTP521_SHA512];
        let signer = identity.resolve(&[], &schemes).unwrap().key.choose_scheme(&schemes).unwrap();
        let signature = Signature::from_der(&signer.sign(b"hello").unwrap()).unwrap();
        p521::ecdsa::VerifyingKey::from(secret.public_key()).verify(b"hello", &signature).unwrap();
    }
}
