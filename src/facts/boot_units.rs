//! What the next boot starts, and what keeps it from starting the units that the node needs.

use serde::Serialize;

use crate::{model::Gap, syntax::Origin};

#[derive(Clone, Debug, Default, Serialize)]
pub struct BootUnits {
    pub target: String,
    /// The units that get a start job.
    pub jobs: Vec<String>,
    pub obstacles: Vec<Obstacle>,
    pub gaps: Vec<Gap>,
}

/// No text in it comes from a value in the node's files, but for paths and names.
#[derive(Clone, Debug, Serialize)]
pub struct Obstacle {
    /// The unit that the node needs.
    pub unit: String,
    /// The unit that has the fault, where that is another one.
    pub through: Option<Through>,
    pub fault: Fault,
    pub origin: Option<Origin>,
    pub certainty: Certainty,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Through {
    Required(String),
    OrderedBefore(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Certainty {
    /// A program that runs at boot may put it right.
    Doubtful,
    /// It turns on a race, or the node may do without.
    Likely,
    Certain,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Fault {
    /// The boot goes to this target, which leads to no service of the node's.
    WrongTarget(String),
    /// Nothing on the way to this target wants it.
    NotWanted(String),
    Masked,
    NotFound,
    Rejected(String),
    /// The boot takes away a file, such as its "config file".
    Lost {
        what: &'static str,
        path: String,
        why: String,
    },
    /// `problem` follows the name in a sentence: "does not exist".
    Lacks {
        what: &'static str,
        name: String,
        problem: String,
    },
    /// A `Condition…=` or an `Assert…=`.
    Unmet {
        setting: String,
        why: String,
    },
    /// A command of this key.
    Fails(String),
    /// Its last start did.
    HasFailed,
    /// With what it does, such as "runs sleep for ever".
    NeverReady(String),
    /// A `Requisite=` that nothing starts.
    NotStarted,
    /// A `BindsTo=` that does not stay active.
    Ends,
    /// Each waits for the next, and the last for the first.
    Cycle(Vec<String>),
    Conflict(String),
    StoppedBy(String),
    SwapFrom(String),
    /// The kubelet is not ordered after its runtime, and is started only so many times.
    Race {
        runtime: String,
        starts: u32,
    },
    /// A setting of the kubelet's unit that it cannot live with.
    Confined {
        setting: String,
        why: &'static str,
    },
    /// A flag of the kubelet that only a lost file gives.
    LostFlag {
        flag: String,
        path: String,
    },
}

impl Obstacle {
    pub fn new(unit: &str, fault: Fault, origin: Option<&Origin>) -> Self {
        let (unit, origin) = (unit.to_owned(), origin.cloned());
        Self { unit, through: None, fault, origin, certainty: Certainty::Certain }
    }

    pub fn at_most(self, certainty: Certainty) -> Self {
        Self { certainty: self.certainty.min(certainty), ..self }
    }

    pub fn likely_unless(self, is_certain: bool) -> Self {
        if is_certain { self } else { self.at_most(Certainty::Likely) }
    }

    /// Makes it the obstacle of a unit that depends on this one.
    pub fn of(self, unit: &str, through: fn(String) -> Through) -> Self {
        let through = (unit != self.unit).then(|| through(self.unit));
        Self { unit: unit.to_owned(), through, ..self }
    }
}
