//! `nodevet drift`.

use std::{fmt::Write, path::PathBuf, process::ExitCode, time::Duration};

use anyhow::{Result, bail};
use serde_json::json;

use crate::{
    config::parse_duration,
    drift::{self, Action, Applied, BaselineSource, Event, EventKind},
    facts::drift::Drifted,
    model::Gap,
    probe::Context,
    report::{self, printable},
    root::Root,
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show what differs from the baseline
    Show {
        /// Show past changes instead
        #[arg(long)]
        history: bool,
        /// The output's form
        #[arg(long, default_value = "text")]
        format: Form,
    },
    /// Make the files as they are the baseline
    Accept {
        /// Only these files, or the files in these directories
        #[arg(value_name = "PATH")]
        paths: Vec<PathBuf>,
    },
    /// Accept whatever changes for some time, during planned work
    Pause {
        /// Such as 30m or 2h; replaces an earlier pause
        #[arg(value_parser = parse_duration)]
        duration: Duration,
    },
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Form {
    Text,
    Json,
}

/// An `Err` is printed, and exits 2.
pub async fn run(command: Command, context: Context) -> Result<ExitCode> {
    let Output { text, complete } = match command {
        Command::Show { history: true, format } => {
            Output { text: history(&context, format).await?, complete: true }
        }
        Command::Show { format, .. } => show(drift::apply(&context, Action::Look).await, format)?,
        Command::Accept { paths } => {
            let paths = if paths.is_empty() { vec!["/".into()] } else { paths };
            let paths = paths.iter().map(|path| as_the_node_sees(path, &context.root));
            accepted(&write(&context, Action::Accept(paths.collect::<Result<_>>()?)).await?)
        }
        Command::Pause { duration } => paused(&write(&context, Action::Pause(duration)).await?),
    };
    report::print(&text)?;
    Ok(ExitCode::from(if complete { 0 } else { 3 }))
}

fn as_the_node_sees(path: &std::path::Path, root: &Root) -> Result<String> {
    let from = if root.is_live() { path.to_owned() } else { PathBuf::from("/").join(path) };
    let path = std::path::absolute(from)?;
    Ok(path.to_string_lossy().trim_end_matches('/').to_owned())
}

async fn write(context: &Context, action: Action) -> Result<Applied> {
    let applied = drift::apply(context, action).await?;
    if let Some(why) = &applied.unsaved {
        bail!("{why}");
    }
    Ok(applied)
}

struct Output {
    text: String,
    /// Everything could be seen.
    complete: bool,
}

fn show(outcome: Result<Applied, Gap>, form: Form) -> Result<Output> {
    let applied = match outcome {
        Ok(applied) => applied,
        Err(gap) => {
            let skipped = matches!(gap, Gap::Skip(_));
            let (status, reason) = (if skipped { "skip" } else { "unknown" }, gap.to_string());
            let json = report::json(&json!({"schema": 1, "status": status, "reason": reason}))?;
            let text = if form == Form::Json { json } else { printable(&reason) + "\n" };
            return Ok(Output { text, complete: skipped });
        }
    };
    let drift = &applied.compared.drift;
    let complete = drift.unread.is_empty();
    if form == Form::Json {
        let status = match (complete, drift.files.is_empty()) {
            (false, _) => "unknown",
            (true, true) => "pass",
            (true, false) => "warn",
        };
        let json = json!({
            "schema": 1,
            "status": status,
            "files": drift.files,
            "unread": drift.unread,
            "paused_until": drift.paused_until,
            "watched": Vec::from_iter(applied.files.keys()),
        });
        return Ok(Output { text: report::json(&json)?, complete });
    }
    let mut text = String::from_iter(drift.files.iter().map(|file| describe("", file)));
    text += &match (drift.files.len(), applied.files.len() - drift.unrecorded) {
        (0, _) if !complete => String::new(),
        (0, watched) => format!("No drift in {watched} watched paths.\n"),
        _ => "Undo these changes, or keep them with `nodevet drift accept`.\n".into(),
    };
    text.extend(drift.note_on_unrecorded().map(|note| note + ".\n"));
    Ok(ending(text, &applied))
}

fn describe(prefix: &str, file: &Drifted) -> String {
    let mut text = format!("{prefix}{}\n", printable(&file.heading()));
    for change in &file.changes {
        let line = change.line.map(|line| format!("  (line {line})")).unwrap_or_default();
        writeln!(text, "  {}{line}", printable(&change.to_string())).ok();
    }
    if file.more > 0 {
        writeln!(text, "  and {} more", file.more).ok();
    }
    text.extend(file.time.map(|time| format!("  last written at {time:.0}\n")));
    text
}

fn ending(mut text: String, applied: &Applied) -> Output {
    let unread = &applied.compared.drift.unread;
    text.extend(unread.values().map(|why| format!("Not compared: {}\n", printable(why))));
    if let Some(pause) = applied.snapshot.state.baseline.pause {
        writeln!(text, "Whatever changes until {:.0} becomes the baseline.", pause.until).ok();
    }
    Output { text, complete: unread.is_empty() }
}

fn accepted(applied: &Applied) -> Output {
    let started = format!("Started a baseline of {} paths.\n", applied.files.len());
    let text = match &applied.source {
        BaselineSource::Started => started,
        BaselineSource::Replaced(why) => {
            format!("Kept the old file as baseline.json.old: {}.\n{started}", printable(why))
        }
        BaselineSource::Stored if applied.compared.accepted.is_empty() => {
            "Nothing to accept.\n".into()
        }
        BaselineSource::Stored | BaselineSource::Restored => {
            applied.compared.accepted.iter().map(|f| describe("Accepted: ", f)).collect()
        }
    };
    ending(text, applied)
}

fn paused(applied: &Applied) -> Output {
    let earlier = applied.compared.drift.files.iter();
    let earlier =
        earlier.map(|file| format!("Drift from before: {}\n", printable(&file.heading())));
    ending(earlier.collect(), applied)
}

async fn history(context: &Context, form: Form) -> Result<String> {
    let events = drift::history(context).await?;
    Ok(match form {
        Form::Json => report::json(&json!({"schema": 1, "events": events}))?,
        Form::Text if events.is_empty() => "There is no history yet.\n".into(),
        Form::Text => events.iter().map(event).collect(),
    })
}

fn event(event: &Event) -> String {
    let what = match event.event {
        EventKind::Started => "started a baseline",
        EventKind::Paused => "paused",
        EventKind::Drifted => "drift",
        EventKind::Reverted => "drift ended",
        EventKind::Accepted => "accepted",
        EventKind::AcceptedInPause => "accepted in a pause",
        EventKind::AcceptedOnJoining => "accepted on joining",
        EventKind::AcceptedOnBoot => "accepted after a boot",
    };
    let prefix = format!("{:.0} {what}", event.time);
    match &event.file {
        None => prefix + "\n",
        Some(file) if event.event == EventKind::Reverted => {
            format!("{prefix}: {}\n", printable(&file.path))
        }
        Some(file) => describe(&format!("{prefix}: "), file),
    }
}
