//! What the kubelet itself makes of its command line and config files, in the order of
//! `NewKubeletCommand` in `cmd/kubelet/app/server.go`. Paths in this module's comments are in
//! kubernetes/kubernetes. Each version bound was tried on the binaries.

mod combinations;
mod config;
mod flags;
mod gates;
mod managers;
mod overrides;
mod resources;
mod runtime;
mod serving;
mod spelling;
mod tables;
mod validator;
mod values;

use std::collections::BTreeMap;

use validator::Validator;

use super::{Machine, Settings};
use crate::{model::Version, syntax::Origin};

/// What a kubelet is started with.
pub struct StartInput<'a> {
    pub settings: &'a Settings,
    pub machine: &'a Machine,
    pub vendor_build: bool,
    pub has_launcher: bool,
    /// No flag and no config file is missing from `settings`.
    pub is_all_seen: bool,
}

/// Ordered so that the greatest is the worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effect {
    /// It starts, but not as the files ask.
    Harmful,
    Unknown,
    /// It does not start.
    Fatal,
}

pub struct Problem {
    pub effect: Effect,
    pub origin: Origin,
    pub message: String,
    pub fix: String,
}

#[derive(Default)]
pub struct Validation {
    /// By place and subject, so that one cause gives one problem.
    problems: BTreeMap<(Origin, String), Problem>,
    /// Names that the data neither allows nor rules out.
    pub unjudged: Vec<String>,
}

impl Validation {
    pub fn problems(&self) -> impl Iterator<Item = &Problem> {
        self.problems.values()
    }

    /// The problems that `other` lacks, or has in a milder form.
    pub fn worse_than(&self, other: &Self) -> impl Iterator<Item = &Problem> {
        self.problems.iter().filter_map(|(key, new)| {
            other.problems.get(key).is_none_or(|old| old.effect < new.effect).then_some(new)
        })
    }
}

pub fn validate(input: &StartInput, version: Option<Version>) -> Validation {
    let mut validator = Validator::new(input, version);
    let words_are_whole = flags::validate(&mut validator);
    let files_are_whole = config::validate(&mut validator);
    gates::validate(&mut validator);
    // Where a part is garbled or unseen, what seems to be missing may only be lost in it.
    if words_are_whole && files_are_whole && input.is_all_seen {
        values::validate(&mut validator);
        combinations::validate(&mut validator);
        runtime::validate(&mut validator);
        serving::validate(&mut validator);
        resources::validate(&mut validator);
        overrides::validate(&mut validator);
    }
    validator.result
}
