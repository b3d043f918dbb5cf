//! A fault that only an upgrade would meet, in a file that the upgrade replaces, is no failure.

use super::{Finding, Outcome, Status};
use crate::{facts::When, platform::Rewrite};

pub fn excuse(outcome: &mut Outcome, rewrites: &[&Rewrite]) {
    let is_due = |it: &&mut Finding| {
        it.when == When::Upgrade && matches!(it.status, Status::Warn | Status::Fail)
    };
    for finding in outcome.iter_mut().flatten().filter(is_due) {
        let Some(origin) = &finding.origin else { continue };
        let is_file =
            |path: &&str| glob::Pattern::new(path).is_ok_and(|it| it.matches(&origin.path));
        let covers = |rewrite: &&&Rewrite| {
            rewrite.paths.iter().any(is_file)
                && rewrite.only.is_none_or(|name| finding.message.contains(name))
        };
        if let Some(rewrite) = rewrites.iter().find(covers) {
            finding.status = if rewrite.may_keep_fault { Status::Warn } else { Status::Pass };
            finding.message = format!("{}; but {}", finding.message, rewrite.says);
            finding.fix = rewrite.advice.into();
        }
    }
}
