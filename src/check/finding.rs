//! What a check says.

use serde::{Deserialize, Serialize};

use crate::{facts::When, model::Gap, syntax::Origin};

/// Ordered so that the greatest is the worst. `Unknown` outranks `Warn`: it may hide a failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Skip,
    Pass,
    Warn,
    Unknown,
    Fail,
}

impl Status {
    pub const ALL: [Self; 5] = [Self::Pass, Self::Warn, Self::Fail, Self::Unknown, Self::Skip];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Skip => "skip",
            Self::Pass => "pass",
            Self::Warn => "warn",
            Self::Unknown => "unknown",
            Self::Fail => "fail",
        }
    }

    pub fn is_alarm(self) -> bool {
        self > Self::Pass
    }
}

/// A message must not hold anything that changes by itself, such as an age or a latency: the
/// journal gets an entry whenever a message changes.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Finding {
    /// Its kind, among those of its check. Programs match on it, so it never changes.
    pub code: &'static str,
    pub status: Status,
    pub when: When,
    #[serde(flatten)]
    pub origin: Option<Origin>,
    pub message: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub fix: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub waived: Option<Waived>,
    /// For `settle`: the check that reports what kept this part from being seen.
    #[serde(skip)]
    pub blocked_by: Option<&'static str>,
    /// For `settle`: where one of these is found, this finding is only its symptom.
    #[serde(skip)]
    pub causes: &'static [Cause],
    /// For `settle`: the fix is to restart the kubelet.
    #[serde(skip)]
    pub advises_restart: bool,
}

/// Findings of a check of `Scope::Start` that explain another check's.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Cause {
    pub check: &'static str,
    /// The mildest status that counts.
    pub least: Status,
    pub events: &'static [When],
    /// What the other check says in place of its finding.
    pub why: &'static str,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Waived {
    pub reason: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub until: Option<jiff::civil::Date>,
}

impl Finding {
    pub fn new(
        code: &'static str,
        status: Status,
        when: When,
        message: impl Into<String>,
        fix: impl Into<String>,
    ) -> Self {
        Self {
            code,
            status,
            when,
            origin: None,
            message: message.into(),
            fix: fix.into(),
            waived: None,
            blocked_by: None,
            causes: &[],
            advises_restart: false,
        }
    }

    pub fn fail(
        code: &'static str,
        when: When,
        message: impl Into<String>,
        fix: impl Into<String>,
    ) -> Self {
        Self::new(code, Status::Fail, when, message, fix)
    }

    pub fn warn(
        code: &'static str,
        when: When,
        message: impl Into<String>,
        fix: impl Into<String>,
    ) -> Self {
        Self::new(code, Status::Warn, when, message, fix)
    }

    /// For a check that saw only a part. `when` is the first event that it cannot vouch for.
    pub fn unknown(when: When, message: impl Into<String>) -> Self {
        Self::new("unseen", Status::Unknown, when, message, "")
    }

    /// A remark on a pass, such as how far the check went.
    pub fn note(message: impl Into<String>) -> Self {
        Self::new("note", Status::Pass, When::Now, message, "")
    }

    /// For a part of a check: an `unknown` if it could not be seen, nothing if it does not apply.
    pub fn of_gap(when: When, gap: Gap) -> Option<Self> {
        match gap {
            Gap::Skip(_) => None,
            Gap::Unknown(reason) => Some(Self::unknown(when, reason)),
            Gap::Blocked { by, why } => {
                Some(Self { blocked_by: Some(by), ..Self::unknown(when, why) })
            }
        }
    }

    pub fn at(self, origin: &Origin) -> Self {
        Self { origin: Some(origin.clone()), ..self }
    }

    pub fn unless(self, causes: &'static [Cause]) -> Self {
        Self { causes, ..self }
    }

    pub fn advising_restart(self) -> Self {
        Self { advises_restart: true, ..self }
    }

    pub fn fails_restart(&self) -> bool {
        self.status == Status::Fail && self.when == When::Restart
    }

    /// An alarm that is not for another check to explain.
    pub fn is_own_alarm(&self) -> bool {
        self.status.is_alarm() && self.blocked_by.is_none()
    }

    /// Whether it counts towards a status, a verdict and the exit code.
    pub fn counts(&self) -> bool {
        self.waived.is_none()
    }
}

/// No finding is a pass.
pub type Outcome = Result<Vec<Finding>, Gap>;

/// Text from the node as one shell word, for a suggested command.
pub fn shell_word(text: &str) -> String {
    shlex::try_quote(&text.replace('\0', "")).map(Into::into).unwrap_or_default()
}
