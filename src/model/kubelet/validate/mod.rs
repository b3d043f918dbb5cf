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

use super::{
    Machine, Settings,
    build::Build,
    catalog::{self, Basis},
};
use crate::syntax::Origin;

/// What a kubelet is started with.
#[derive(Clone, Copy)]
pub struct StartInput<'a> {
    pub settings: &'a Settings,
    pub machine: &'a Machine,
    pub has_launcher: bool,
    /// No flag and no config file is missing from `settings`.
    pub is_all_seen: bool,
    /// A process of this build runs with these very settings.
    pub is_running: bool,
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
    /// It breaks a rule for values, and not the syntax or a name.
    is_of_value: bool,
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

pub fn validate(input: &StartInput, build: &Build) -> Validation {
    let mut validation = by_known_rules(input, build);
    let is_refuted = input.is_running && !build.is_examined();
    if validation.problems.is_empty() || !is_refuted && build.basis() != Some(Basis::Beyond) {
        return validation;
    }
    // The machine may have changed under a running kubelet, and no release makes it larger.
    let anywhere = by_known_rules(&StartInput { machine: &Machine::default(), ..*input }, build);
    validation.problems.retain(|key, problem| {
        if problem.effect != Effect::Fatal || !anywhere.problems.contains_key(key) {
            return true;
        }
        if problem.is_of_value {
            let (_, last) = catalog::range();
            problem.effect = Effect::Harmful;
            problem.message += &format!(", unless a release after 1.{last} has changed that");
        }
        !is_refuted
    });
    validation
}

fn by_known_rules(input: &StartInput, build: &Build) -> Validation {
    let mut validator = Validator::new(input, build);
    let words_are_whole = flags::validate(&mut validator);
    let files_are_whole = config::validate(&mut validator);
    gates::validate(&mut validator);
    // Where a part is garbled or unseen, what seems to be missing may only be lost in it.
    if words_are_whole && files_are_whole && input.is_all_seen {
        validator.is_at_values = true;
        values::validate(&mut validator);
        combinations::validate(&mut validator);
        runtime::validate(&mut validator);
        serving::validate(&mut validator);
        resources::validate(&mut validator);
        overrides::validate(&mut validator);
    }
    validator.result
}
