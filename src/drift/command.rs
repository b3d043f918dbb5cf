//! `nodevet drift`.

use std::{fmt::Write, path::PathBuf, process::ExitCode, time::Duration};

use jiff::Timestamp;
use serde_json::json;
use tokio::time::Instant;

use super::{
    node::{Membership, Node},
    session::{Done, Order, Origin, Session},
    state::{Event, Happening},
    store::Store,
};
use crate::{
    config::parse_duration,
    facts::{Topic, drift::Drifted},
    model::Gap,
    probe::{self, Context},
    report::{self, printable},
    root::Root,
};

/// For the comparison, the wait for the lock, and the write.
const PATIENCE: Duration = Duration::from_secs(30);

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
pub async fn run(command: Command, context: Context) -> Result<ExitCode, String> {
    let (text, complete) = match command {
        Command::Show { history: true, format } => (history(&context, format).await?, true),
        Command::Show { format, .. } => show(carry_out(&context, Order::Look).await, format)?,
        Command::Accept { paths } => {
            let paths = if paths.is_empty() { vec!["/".into()] } else { paths };
            let paths = paths.iter().map(|path| as_the_node_sees(path, &context.root));
            accepted(&write(&context, Order::Accept(paths.collect::<Result<_, _>>()?)).await?)
        }
        Command::Pause { duration } => paused(&write(&context, Order::Pause(duration)).await?),
    };
    report::print(&text)?;
    Ok(ExitCode::from(if complete { 0 } else { 3 }))
}

fn as_the_node_sees(path: &std::path::Path, root: &Root) -> Result<String, String> {
    let from = if root.is_live() { path.to_owned() } else { PathBuf::from("/").join(path) };
    let path = std::path::absolute(from).map_err(|error| error.to_string())?;
    Ok(path.to_string_lossy().trim_end_matches('/').to_owned())
}

/// Runs the probes that read files, to learn which those are.
async fn carry_out(context: &Context, order: Order) -> Result<Done, Gap> {
    let topics = Topic::Drift.inputs();
    let facts = probe::gather(context, &topics, &mut probe::Memory::default()).await;
    let (config, membership) = (context.config.clone(), Membership::of(&facts));
    let work = move |root: &Root| {
        Session::open(root, &config, membership, Timestamp::now())?.carry_out(&order, None)
    };
    context.read_once("the watched files", Instant::now() + PATIENCE, work).await
}

async fn write(context: &Context, order: Order) -> Result<Done, String> {
    let done = carry_out(context, order).await.map_err(|gap| gap.to_string())?;
    done.unsaved.clone().map_or(Ok(done), Err)
}

/// The output, and whether everything could be seen.
type Told = (String, bool);

fn show(outcome: Result<Done, Gap>, form: Form) -> Result<Told, String> {
    let done = match outcome {
        Ok(done) => done,
        Err(gap) => {
            let skipped = matches!(gap, Gap::Skip(_));
            let (status, reason) = (if skipped { "skip" } else { "unknown" }, gap.to_string());
            let json = report::json(&json!({"schema": 1, "status": status, "reason": reason}))?;
            return Ok((
                if form == Form::Json { json } else { printable(&reason) + "\n" },
                skipped,
            ));
        }
    };
    let drift = &done.compared.drift;
    let complete = drift.unread.is_empty();
    if form == Form::Json {
        let status = match () {
            () if !complete => "unknown",
            () if drift.files.is_empty() => "pass",
            () => "warn",
        };
        let json = json!({
            "schema": 1,
            "status": status,
            "files": drift.files,
            "unread": drift.unread,
            "paused_until": drift.paused_until,
            "watched": Vec::from_iter(done.files.keys()),
        });
        return Ok((report::json(&json)?, complete));
    }
    let mut text = String::from_iter(drift.files.iter().map(|file| describe("", file)));
    text += &match (drift.files.len(), done.files.len()) {
        (0, _) if !complete => String::new(),
        (0, watched) => format!("No drift in {watched} watched paths.\n"),
        _ => "Undo these changes, or keep them with `nodevet drift accept`.\n".into(),
    };
    Ok(ending(text, &done))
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
    text
}

fn ending(mut text: String, done: &Done) -> Told {
    let unread = &done.compared.drift.unread;
    text.extend(unread.values().map(|why| format!("Not compared: {}\n", printable(why))));
    if let Some(pause) = done.held.state.baseline.pause {
        writeln!(text, "Whatever changes until {:.0} becomes the baseline.", pause.until).ok();
    }
    (text, unread.is_empty())
}

fn accepted(done: &Done) -> Told {
    let started = format!("Started a baseline of {} paths.\n", done.files.len());
    let text = match &done.origin {
        Origin::Started => started,
        Origin::Replaced(why) => {
            format!("Kept the old file as baseline.json.old: {}.\n{started}", printable(why))
        }
        Origin::Stored if done.compared.accepted.is_empty() => "Nothing to accept.\n".into(),
        Origin::Stored => {
            done.compared.accepted.iter().map(|f| describe("Accepted: ", f)).collect()
        }
    };
    ending(text, done)
}

fn paused(done: &Done) -> Told {
    let earlier = done.compared.drift.files.iter();
    let earlier =
        earlier.map(|file| format!("Drift from before: {}\n", printable(&file.heading())));
    ending(earlier.collect(), done)
}

async fn history(context: &Context, form: Form) -> Result<String, String> {
    let (config, membership) = (context.config.clone(), Membership::default());
    let read = move |root: &Root| {
        let store = Store { root, directory: &config.state_dir };
        // So that a closed directory is an error, and not an empty history.
        root.exists(&store.baseline_path())?;
        Ok(store.history(&Node::read(root, membership)?.machine).events)
    };
    let events = context
        .read_once("the history", context.last_deadline(), read)
        .await
        .map_err(|gap| gap.to_string())?;
    Ok(match form {
        Form::Json => report::json(&json!({"schema": 1, "events": events}))?,
        Form::Text if events.is_empty() => "There is no history yet.\n".into(),
        Form::Text => events.iter().map(event).collect(),
    })
}

fn event(event: &Event) -> String {
    let what = match event.event {
        Happening::Started => "started a baseline",
        Happening::Paused => "paused",
        Happening::Drifted => "drift",
        Happening::Reverted => "drift ended",
        Happening::Accepted => "accepted",
        Happening::AcceptedInPause => "accepted in a pause",
        Happening::AcceptedOnJoining => "accepted on joining",
        Happening::AcceptedOnBoot => "accepted after a boot",
    };
    let prefix = format!("{:.0} {what}", event.time);
    match &event.file {
        None => prefix + "\n",
        Some(file) if event.event == Happening::Reverted => {
            format!("{prefix}: {}\n", printable(&file.path))
        }
        Some(file) => describe(&format!("{prefix}: "), file),
    }
}
