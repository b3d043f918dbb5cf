//! Carries out a command line.

mod args;
mod drift;
mod explain;
mod manual;

use std::{io::Write, process::ExitCode, sync::Arc};

use anyhow::{Result, anyhow, bail};
use args::{Cli, Command, Output, OutputFormat};
use clap::{CommandFactory, Parser};
use tokio::time::Instant;
use tracing_subscriber::prelude::*;

use crate::{
    agent::{Agent, Options},
    check::{self, Status},
    config::Severity,
    daemon,
    facts::Topic,
    inventory,
    probe::Context,
    report::{self, Report, plugin},
    root::Root,
    syntax::yaml,
};

pub fn main() -> ExitCode {
    // A panic's message may quote the text that caused it.
    std::panic::set_hook(Box::new(|panic| {
        let place = panic.location().map(ToString::to_string).unwrap_or_default();
        if !yaml::is_caught(panic) {
            complain(&format!("hit a bug at {place}"));
        }
    }));
    let outcome = match Cli::try_parse() {
        Ok(cli) => block_on(cli),
        Err(error) if error.use_stderr() && plugin_format().is_some() => {
            let text = error.to_string();
            let first = text.lines().next().unwrap_or_default();
            Err(anyhow!("{}", first.trim_start_matches("error: ")))
        }
        Err(error) => error.exit(),
    };
    outcome.unwrap_or_else(|error| match plugin_format() {
        // To a plugin's caller, our code for an error would mean something else.
        Some(format) => {
            let (line, code) = format.error(&error.to_string());
            report::print(&line).ok();
            ExitCode::from(code)
        }
        None => {
            complain(&error.to_string());
            ExitCode::from(2)
        }
    })
}

fn complain(error: &str) {
    writeln!(std::io::stderr(), "nodevet: {}", report::printable(error)).ok();
}

/// The plugin format that the command line asks for, even if the rest of it is wrong.
fn plugin_format() -> Option<plugin::Format> {
    let words = std::env::args_os().map(|word| word.to_string_lossy().replace('=', " "));
    let line = Vec::from_iter(words).join(" ") + " ";
    let formats = [("nagios", plugin::Format::Nagios), ("npd", plugin::Format::Npd)];
    let asked = |(name, _): &(&str, _)| line.contains(&format!(" --format {name} "));
    formats.into_iter().find(asked).map(|(_, format)| format)
}

fn block_on(cli: Cli) -> Result<ExitCode> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .map_err(|error| anyhow!("cannot start: {error}"))?;
    let outcome = runtime.block_on(run(cli));
    runtime.shutdown_background();
    outcome
}

async fn run(mut cli: Cli) -> Result<ExitCode> {
    let done = |text: &str| report::print(text).map(|()| ExitCode::SUCCESS);
    let for_checks = !cli.only.is_empty() || !cli.skip.is_empty() || cli.upgrade_to.is_some();
    let for_report = cli.output.format.is_some() || cli.output.fail_on.is_some();
    let Some(command) = cli.command.take() else {
        if cli.check {
            let context = context(&cli).await?;
            let facts = Agent::default().look(&context, &check::topics(&context.config)).await;
            return finish(&Report::of_node(&facts, &context.config), &cli.output);
        }
        if for_report {
            bail!("--format and --fail-on go with --check");
        }
        return daemon::run(options(&cli)?, cli.node.verbose).await.map(|()| ExitCode::SUCCESS);
    };
    if cli.check || for_checks || for_report {
        bail!("a command takes its own options, after its name; see `nodevet --help`");
    }
    match command {
        Command::Explain { id } => done(&explain::render(id.as_deref())?),
        Command::Generate { directory } => manual::write(Cli::command(), &directory).and(done("")),
        Command::Inventory { args, output } => {
            let (heading, checks) = inventory::run(args).await?;
            finish(&Report::of_inventory(heading, checks), &output)
        }
        Command::Facts => {
            let facts = Agent::default().look(&context(&cli).await?, &Topic::all().collect()).await;
            done(&report::json(&facts)?)
        }
        Command::Drift(command) => drift::run(command, context(&cli).await?).await,
        Command::RemoveConditions => {
            done(&(daemon::conditions::remove(&context(&cli).await?).await? + "\n"))
        }
    }
}

fn options(cli: &Cli) -> Result<Options> {
    let root = match &cli.node.root {
        None => Root::this_machine(),
        Some(directory) if directory.join("etc").symlink_metadata().is_ok() => {
            Root::copy(directory)
        }
        Some(directory) => {
            let why = match directory.read_dir() {
                Ok(_) => "it has no etc/, so it is not the root of a node".into(),
                Err(_) if directory.is_file() => "it is a file; unpack or mount it first".into(),
                Err(error) => error.to_string(),
            };
            bail!("--root {}: {why}", directory.display());
        }
    };
    let absolute = |path| std::path::absolute(path).map_err(|error| anyhow!("--config: {error}"));
    let config_file = cli.node.config.as_ref().map(absolute).transpose()?;
    Ok(Options {
        root,
        config_file: config_file.map(|path| path.to_string_lossy().into_owned()),
        only: cli.only.clone(),
        skip: cli.skip.clone(),
        upgrade_to: cli.upgrade_to.clone(),
        kubelet_version: cli.node.kubelet_version,
        timeout: cli.node.timeout,
    })
}

/// For a command that looks once.
async fn context(cli: &Cli) -> Result<Context> {
    if cli.node.verbose {
        tracing_subscriber::registry().with(report::trace::layer(std::io::stderr)).init();
    }
    let (started, options) = (Instant::now(), options(cli)?);
    let config = Arc::new(options.load_config().await?);
    Ok(Context { daemon: false, started, ..options.context(&config) })
}

fn finish(report: &Report, output: &Output) -> Result<ExitCode> {
    let outcome = report.outcome(output.fail_on.unwrap_or(Severity::Fail));
    let code = match outcome {
        Status::Fail => 1,
        Status::Unknown => 3,
        _ => 0,
    };
    let (text, code) = match output.format.unwrap_or(OutputFormat::Text) {
        OutputFormat::Text => (report::text::render(report), code),
        OutputFormat::Json => (report::json(report)?, code),
        OutputFormat::Nagios => plugin::Format::Nagios.render(report, outcome),
        OutputFormat::Npd => plugin::Format::Npd.render(report, outcome),
    };
    report::print(&text).map(|()| ExitCode::from(code))
}
