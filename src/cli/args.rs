//! The command line's grammar.

use std::{path::PathBuf, time::Duration};

use clap::{Args, Parser, Subcommand, ValueEnum};

use super::{drift, fleet};
use crate::{
    config::{Severity, Target, parse_duration},
    facts::When,
    inventory, kubectl,
    model::Version,
};

const EXIT_CODES: &str = "\
Exit codes: 0 nothing failed; 1 something failed; 2 wrong usage or config;
3 nothing failed, but something could not be seen.";

/// Tells you whether this node will survive its next restart, reboot or upgrade
///
/// With no arguments, nodevet runs as a daemon: it checks the node every minute and whenever a
/// file changes, writes findings to the journal, and serves metrics. It never changes the node.
#[derive(Parser)]
#[command(name = "nodevet", version, after_help = EXIT_CODES)]
pub struct Cli {
    /// Check once and exit
    #[arg(long)]
    pub check: bool,
    #[command(flatten)]
    pub output: Output,
    /// Run only these checks: an ID, or its first part
    #[arg(long, value_name = "ID,...", value_delimiter = ',')]
    pub only: Vec<String>,
    /// Leave out these checks
    #[arg(long, value_name = "ID,...", value_delimiter = ',')]
    pub skip: Vec<String>,
    /// Also forecast the upgrade to this version, or to the kubelet binary at this path
    #[arg(long, value_name = "VERSION|PATH", value_parser = Target::parse)]
    pub upgrade_to: Option<Target>,
    /// Let the exit code follow this verdict alone
    #[arg(long = "for", value_name = "EVENT")]
    pub gate: Option<When>,
    /// The copy is a machine image that has yet to join a cluster
    #[arg(long, requires = "root")]
    pub image: bool,
    /// For `kubectl nodevet`: also write a short report to this file, which must exist
    #[arg(long, hide = true, requires = "check")]
    pub termination_log: Option<PathBuf>,
    #[command(flatten)]
    pub node: NodeArgs,
    #[command(subcommand)]
    pub command: Option<Command>,
}

/// Tells you which of a cluster's nodes will not survive their next restart, reboot or upgrade
///
/// Runs a short-lived pod on each node, or asks nodevet's DaemonSet where there is one.
#[derive(Parser)]
#[command(name = "kubectl-nodevet", bin_name = "kubectl nodevet", version, after_help = EXIT_CODES)]
pub struct Plugin {
    #[command(flatten)]
    pub args: kubectl::Args,
    #[command(flatten)]
    pub output: fleet::Output,
}

#[derive(Args)]
pub struct NodeArgs {
    /// Judge a copy of a node: a mounted disk, an image, an unpacked sosreport
    #[arg(long, value_name = "DIR", global = true)]
    pub root: Option<PathBuf>,
    /// Judge the live node from a container that has its root at DIR
    #[arg(long, value_name = "DIR", global = true, conflicts_with = "root")]
    pub host: Option<PathBuf>,
    /// The kubelet's version, where there is no binary to read it from
    #[arg(long, value_name = "VERSION", global = true)]
    pub kubelet_version: Option<Version>,
    /// Read this file, and config.d/*.toml beside it, in place of /etc/nodevet/config.toml
    #[arg(long, value_name = "FILE", global = true)]
    pub config: Option<PathBuf>,
    /// The time for a whole run, for a slow or emulated node [default: 5s]
    #[arg(long, value_name = "DURATION", global = true, value_parser = parse_duration)]
    pub timeout: Option<Duration>,
    /// Log each probe, what it read and how long it took, to standard error
    #[arg(short, long, global = true)]
    pub verbose: bool,
}

#[derive(Args)]
pub struct Output {
    /// The report's form [default: text]
    #[arg(long)]
    pub format: Option<OutputFormat>,
    /// The mildest status that counts as a failure [default: fail]
    #[arg(long, value_name = "STATUS")]
    pub fail_on: Option<Severity>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum OutputFormat {
    /// For people
    Text,
    /// For programs
    Json,
    /// One line, with a Nagios plugin's exit codes
    Nagios,
    /// One line, with a node-problem-detector plugin's exit codes
    Npd,
}

#[derive(Subcommand)]
pub enum Command {
    /// Say what a check looks at, why it matters and how to fix it
    Explain {
        /// A check's ID, or its first part; without one, list the checks
        id: Option<String>,
    },
    /// Print what nodevet sees as JSON, without secrets
    Facts,
    /// Show or accept changes to the watched files
    #[command(subcommand)]
    Drift(drift::Command),
    /// Check an openshift-ansible inventory
    Inventory {
        #[command(flatten)]
        args: inventory::Args,
        #[command(flatten)]
        output: Output,
    },
    /// Give one answer from many nodes' JSON reports
    Fleet(fleet::Args),
    /// Take nodevet's conditions off this Node, before an uninstall
    RemoveConditions,
    /// Write the man pages, shell completions and reference pages
    #[command(hide = true)]
    Generate { directory: PathBuf },
}
