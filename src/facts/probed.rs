//! One probe's result, which only those who declared its topic may read.

use std::sync::Arc;

use serde::{Serialize, Serializer};

use crate::model::{Fact, Gap};

/// Cheap to clone. `None` where it is hidden.
#[derive(Debug)]
pub struct Probed<T>(Option<Arc<Fact<T>>>);

impl<T> Probed<T> {
    /// To read what was not declared is a bug: with `--only`, nothing would have looked for it.
    /// The panic becomes the reader's `unknown`, and fails any test.
    #[track_caller]
    pub fn fact(&self) -> &Fact<T> {
        self.0.as_deref().expect("the fact's topic is declared")
    }

    #[track_caller]
    pub fn get(&self) -> Result<&T, Gap> {
        self.fact().get()
    }

    #[track_caller]
    pub fn known(&self) -> Option<&T> {
        self.fact().known()
    }

    #[track_caller]
    pub fn if_any(&self) -> Result<Option<&T>, Gap> {
        self.fact().if_any()
    }

    pub(super) fn shown_if(&self, declared: bool) -> Self {
        if declared { self.clone() } else { Self(None) }
    }
}

impl<T> Clone for Probed<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T> Default for Probed<T> {
    fn default() -> Self {
        Fact::default().into()
    }
}

impl<T> From<Fact<T>> for Probed<T> {
    fn from(fact: Fact<T>) -> Self {
        Self(Some(Arc::new(fact)))
    }
}

impl<T: Serialize> Serialize for Probed<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.as_deref().serialize(serializer)
    }
}
