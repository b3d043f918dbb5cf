//! `nodevet drift`.

use std::process::ExitCode;

use crate::probe::Context;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show what changed
    Show,
}

/// An `Err` is printed, and exits 2.
pub async fn run(_command: Command, _context: Context) -> Result<ExitCode, String> {
    Err("not built yet".into())
}
