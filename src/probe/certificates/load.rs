//! Reads one credential. A private key goes no further than this file.

use super::{kubeconfig, wanted::Wanted};
use crate::{
    facts::certificates::{Credential, Fault},
    model::{Gap, static_pod::Holds},
    platform::Role,
    root::{Cause, Root, Watch},
    syntax::{
        Located, Origin,
        x509::{self, Certificate, Damage},
    },
};

pub const UNKNOWN_ALGORITHM: &str = "nodevet does not know its algorithm";
/// In one file; a distribution's whole bundle has about 150.
const MAX_CERTIFICATES: usize = 500;

pub struct Loaded {
    pub credential: Credential,
    /// Empty where there is none, or it could not be read.
    pub chain: Vec<Certificate>,
    /// Each certificate is trusted, where otherwise the first is presented.
    pub is_bundle: bool,
}

/// Why reading stopped.
pub enum Stop {
    Fault(Located<Fault>),
    Unseen(Gap),
}

impl Stop {
    /// `why` completes "the file …".
    pub fn unusable(origin: Origin, why: impl ToString) -> Self {
        Self::Fault(Located { value: Fault::Unusable(why.to_string()), origin })
    }
}

/// PEM text, in a file of its own or in a kubeconfig.
pub struct Pem {
    pub bytes: Vec<u8>,
    pub origin: Origin,
    /// The kubeconfig's key for it.
    pub field: Option<String>,
}

impl Pem {
    /// `None` for a file that is missing, unless it is required and the node is seen whole.
    pub fn read(root: &Root, path: &str, is_required: bool) -> Result<Option<Self>, Stop> {
        let origin = Origin::file(path);
        match root.read(path, Watch::Wake) {
            Ok(file) => Ok(Some(Self { bytes: file.bytes, origin, field: None })),
            Err(error) => match error.cause {
                Cause::Unseen(_) => Err(Stop::Unseen(error.into())),
                Cause::Absent if is_required && root.is_complete() => {
                    Err(Stop::unusable(origin, "does not exist"))
                }
                Cause::NotAFile(what) if is_required => {
                    Err(Stop::unusable(origin, format!("is {what}, not a file")))
                }
                _ => Ok(None),
            },
        }
    }

    fn damaged(&self, damage: Damage) -> Stop {
        Stop::unusable(
            self.origin.clone(),
            match &self.field {
                Some(field) => format!("has a {field} that {damage}"),
                None => damage.to_string(),
            },
        )
    }

    pub fn certificates(&self) -> Result<Vec<Certificate>, Stop> {
        let all = x509::certificates(&self.bytes).map_err(|damage| self.damaged(damage))?;
        if all.len() > MAX_CERTIFICATES {
            let cause = format!("it holds more than {MAX_CERTIFICATES} certificates");
            return Err(Stop::Unseen(Gap::past_limit(&self.origin.path, cause)));
        }
        Ok(all)
    }

    /// That it is a key, and that of one of `owners`, if there are any.
    pub fn check_key(&self, owners: &[Certificate]) -> Result<(), Stop> {
        let key = x509::key(&self.bytes).map_err(|damage| self.damaged(damage))?;
        let fits = Option::<Vec<bool>>::from_iter(owners.iter().map(|own| key.belongs_to(own)));
        match fits {
            Some(fits) if fits.is_empty() || fits.contains(&true) => Ok(()),
            Some(_) => {
                Err(Stop::Fault(Located { value: Fault::WrongKey, origin: self.origin.clone() }))
            }
            None => Err(Stop::Unseen(Gap::past_limit(&self.origin.path, UNKNOWN_ALGORITHM))),
        }
    }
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
