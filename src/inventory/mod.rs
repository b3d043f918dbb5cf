//! Judges an openshift-ansible inventory before it is installed.

use crate::check::{Check, Checked};

#[derive(clap::Args)]
pub struct Args {}

pub struct Inventory {}

pub const CHECKS: &[Check<Inventory>] = &[];

/// A heading for the report, and the results. An `Err` is printed, and exits 2.
pub async fn run(_args: Args) -> Result<(String, Vec<Checked>), String> {
    Err("not built yet".into())
}
