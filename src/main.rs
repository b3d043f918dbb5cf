//! nodevet tells an operator whether a Kubernetes or OpenShift node will survive its next
//! restart, reboot or upgrade. `docs/extending.md` has the map of this crate.

mod agent;
mod check;
mod cli;
mod config;
mod daemon;
mod drift;
mod facts;
mod inventory;
mod probe;
mod report;
mod syntax;

fn main() -> std::process::ExitCode {
    cli::main()
}
