//! `[[expect]]`: an operator's own assertion.

use serde::Deserialize;

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    pub name: String,
}

impl Rule {
    /// The check's ID.
    pub fn id(&self) -> String {
        format!("expect.{}", self.name)
    }
}
