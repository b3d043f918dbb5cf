//! PEM text, and what can be wrong with it.

use crate::{
    facts::certificates::Fault,
    model::Gap,
    root::{Cause, Root, Watch},
    syntax::{
        Located, Origin,
        x509::{self, Certificate, Damage},
    },
};

pub const UNKNOWN_ALGORITHM: &str = "nodevet does not know its algorithm";
/// In one file; a distribution's whole bundle has about 150.
const MAX_CERTIFICATES: usize = 500;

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
