//! Swap, now and after the next boot.

use serde::Serialize;

use crate::{model::Fact, syntax::Located};

/// Swap devices and files, each where it is listed.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Swap {
    pub active: Fact<Vec<Located<String>>>,
    pub at_boot: Fact<Vec<Located<String>>>,
}
