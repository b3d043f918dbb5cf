//! Carries out a command line.

mod args;

use std::{process::ExitCode, sync::Arc};

use args::{Cli, Command, Output, OutputFormat};
use clap::Parser;

use crate::{
    agent::Agent,
    check::{self, Status},
    config::{self, Severity},
    daemon, drift,
    facts::Topic,
    inventory,
    probe::{Context, Root},
    report::{self, Report},
};

pub fn main() -> ExitCode {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let outcome = runtime.block_on(run(Cli::parse()));
    runtime.shutdown_background();
    outcome.unwrap_or_else(|error| {
        eprintln!("nodevet: {}", report::printable(&error));
        ExitCode::from(2)
    })
}

async fn run(cli: Cli) -> Result<ExitCode, String> {
    let root = cli.node.root.as_deref().map_or_else(Root::live, Root::copy);
    let path = cli.node.config.map(|path| std::path::absolute(path).unwrap().display().to_string());
    let mut config = config::load(&root, path.as_deref())?;
    config.only.extend(cli.only);
    config.skip.extend(cli.skip);
    config.upgrade_to = cli.upgrade_to.or(config.upgrade_to);
    check::validate(&config)?;
    let context = Context {
        root,
        config: Arc::new(config),
        kubelet_version: cli.node.kubelet_version,
        daemon: false,
        started: tokio::time::Instant::now(),
    };
    match cli.command {
        Some(Command::Facts) => {
            let facts = Agent::default().look(&context, &Topic::ALL.into()).await;
            report::print(&report::json(&facts)?).map(|()| ExitCode::SUCCESS)
        }
        Some(Command::Drift(command)) => drift::command::run(command, context).await,
        Some(Command::Inventory { args, output }) => {
            let (heading, checks) = inventory::run(args).await?;
            finish(&Report::of_inventory(heading, checks), &output)
        }
        Some(Command::RemoveConditions) => {
            report::print(&(daemon::conditions::remove(&context).await? + "\n"))
                .map(|()| ExitCode::SUCCESS)
        }
        None if cli.check => {
            let facts = Agent::default().look(&context, &check::topics(&context.config)).await;
            finish(&Report::of_node(&facts, &context.config), &cli.output)
        }
        _ => Err("not built yet".into()),
    }
}

fn finish(report: &Report, output: &Output) -> Result<ExitCode, String> {
    report::print(&match output.format {
        Some(OutputFormat::Json) => report::json(report)?,
        _ => report::text::render(report),
    })?;
    Ok(ExitCode::from(match report.outcome(output.fail_on.unwrap_or(Severity::Fail)) {
        Status::Fail => 1,
        Status::Unknown => 3,
        _ => 0,
    }))
}
