//! Carries out a command line.

mod args;
mod drift;
mod explain;
mod fleet;
mod manual;
mod node;

use std::{io::Write, path::PathBuf, process::ExitCode, sync::Arc};

use anyhow::{Result, anyhow, bail, ensure};
use args::{Cli, Command, Output, OutputFormat, Plugin};
use clap::{CommandFactory, Parser};
use tokio::time::Instant;
use tracing_subscriber::prelude::*;

use crate::{
    agent::{self, Agent, Options},
    check,
    config::Severity,
    daemon,
    facts::{Topic, When},
    inventory, kubectl,
    probe::Context,
    report::{self, Report, plugin},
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
    let program = std::env::args_os().next().map(PathBuf::from).unwrap_or_default();
    let outcome = match Cli::try_parse() {
        _ if program.ends_with("kubectl-nodevet") => block_on(run_plugin(Plugin::parse())),
        Ok(cli) => block_on(run(cli)),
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

fn block_on(work: impl Future<Output = Result<ExitCode>>) -> Result<ExitCode> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .map_err(|error| anyhow!("cannot start: {error}"))?;
    let outcome = runtime.block_on(Box::pin(work));
    runtime.shutdown_background();
    outcome
}

async fn run_plugin(Plugin { args, output }: Plugin) -> Result<ExitCode> {
    require_target(output.gate, args.upgrade_to.is_some())?;
    let kubectl::Gathered { fleet, ending } = kubectl::gather(&args).await?;
    let code = fleet.map(|fleet| output.finish(fleet)).transpose()?;
    ending?;
    Ok(code.unwrap_or_else(|| {
        complain("interrupted; no pod is left");
        ExitCode::from(130)
    }))
}

fn require_target(gate: Option<When>, has_target: bool) -> Result<()> {
    ensure!(gate != Some(When::Upgrade) || has_target, "--for upgrade needs --upgrade-to");
    Ok(())
}

async fn check(cli: &Cli) -> Result<ExitCode> {
    let context = context(cli).await?;
    require_target(cli.gate, context.config.upgrade_to.is_some())?;
    let facts = Agent::default().look(&context, &check::topics(&context.config)).await;
    let mut report = Report::of_node(&facts, &context.config);
    report.gate = cli.gate;
    if cli.output.format == Some(OutputFormat::Json) {
        report.profile = Some(agent::profile(&context, &facts).await);
    }
    if let Some(path) = &cli.termination_log {
        let brief = report::brief::render(&report)?;
        let file = std::fs::File::options().write(true).truncate(true).open(path);
        // The whole report follows either way.
        file.and_then(|mut file| file.write_all(brief.as_bytes())).ok();
    }
    finish(&report, &cli.output)
}

async fn run(mut cli: Cli) -> Result<ExitCode> {
    let done = |text: &str| report::print(text).map(|()| ExitCode::SUCCESS);
    let for_checks = !cli.only.is_empty() || !cli.skip.is_empty() || cli.upgrade_to.is_some();
    let for_report =
        cli.output.format.is_some() || cli.output.fail_on.is_some() || cli.gate.is_some();
    let Some(command) = cli.command.take() else {
        if cli.check {
            return check(&cli).await;
        }
        if for_report {
            bail!("--format, --fail-on and --for go with --check");
        }
        ensure!(!cli.image, "--image goes with --check");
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
        Command::Fleet(args) => fleet::run(&args),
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
    let root = node::root(cli)?;
    if let Some(advice) = node::advice(cli) {
        complain(&advice);
    }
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
    let code = report::exit_code(outcome);
    let (text, code) = match output.format.unwrap_or(OutputFormat::Text) {
        OutputFormat::Text => (report::text::render(report), code),
        OutputFormat::Json => (report::json(report)?, code),
        OutputFormat::Nagios => plugin::Format::Nagios.render(report, outcome),
        OutputFormat::Npd => plugin::Format::Npd.render(report, outcome),
    };
    report::print(&text).map(|()| ExitCode::from(code))
}
