//! Reads one credential. Nothing of a private key is in the result.

use super::{
    kubeconfig,
    pem::{Pem, Stop},
    wanted::Wanted,
};
use crate::{
    facts::certificates::Credential,
    model::{Gap, static_pod::Holds},
    platform::Role,
    root::Root,
    syntax::x509::Certificate,
};

pub struct Loaded {
    pub credential: Credential,
    /// Empty where there is none, or it could not be read.
    pub chain: Vec<Certificate>,
    /// Each certificate is trusted, where otherwise the first is presented.
    pub is_bundle: bool,
}

pub fn load(root: &Root, wanted: Wanted, unseen: &mut Vec<Gap>) -> Loaded {
    let is_bundle = wanted.credential.role() == Role::Authority
        || wanted.holds == Holds::Certificate && wanted.credential.key.is_none();
    let mut chain = Vec::new();
    let stop = read(root, &wanted, is_bundle, &mut chain).err();
    let mut credential = wanted.credential;
    match stop {
        Some(Stop::Fault(fault)) => credential.fault = Some(fault),
        Some(Stop::Unseen(gap)) => unseen.push(gap),
        None => {}
    }
    Loaded { credential, chain, is_bundle }
}

/// Fills `chain` as soon as it can, so that a bad key does not hide the dates.
fn read(
    root: &Root,
    wanted: &Wanted,
    is_bundle: bool,
    chain: &mut Vec<Certificate>,
) -> Result<(), Stop> {
    let Wanted { credential, holds, is_required } = wanted;
    let Some(file) = Pem::read(root, &credential.path, *is_required)? else { return Ok(()) };
    let key = match holds {
        Holds::Key => Some(file),
        Holds::Kubeconfig => {
            let client = kubeconfig::client(root, &file, credential.entry.is_some())?;
            *chain = client.certificate.map_or(Ok(Vec::new()), |pem| pem.certificates())?;
            client.key
        }
        _ => {
            *chain = file.certificates()?;
            // A CA's key may be kept elsewhere.
            let read = |path: &String| Pem::read(root, path, *is_required && !is_bundle);
            credential.key.as_ref().map_or(Ok(None), read)?
        }
    };
    let owners = if is_bundle { chain } else { chain.get(..1).unwrap_or_default() };
    key.map_or(Ok(()), |key| key.check_key(owners))
}
