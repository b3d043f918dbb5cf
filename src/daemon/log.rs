//! The daemon's log. Writing to journald, or to a pipe, blocks while the reader is frozen, so
//! events wait in a bounded queue and a thread of their own writes them.

use std::{
    fmt,
    io::Write,
    sync::{
        atomic::{AtomicUsize, Ordering},
        mpsc::{self, Receiver, SyncSender},
    },
    thread,
    time::Duration,
};

use anyhow::{Result, anyhow};
use tracing::{Event, Level, Subscriber, field::Field};
use tracing_subscriber::{Layer, filter::filter_fn, layer, prelude::*};

use crate::{
    check::Status,
    report::{journal::Entry, printable, trace},
};

const QUEUE: usize = 1024;

static LOST: AtomicUsize = AtomicUsize::new(0);

enum Job {
    Line(Level, String),
    Trace(String),
    Finding(Box<Entry>),
    /// Answered, by being dropped, once all before it is written.
    Flush(mpsc::Sender<()>),
}

#[derive(Clone)]
pub struct Log(SyncSender<Job>);

impl Log {
    /// From here on, this crate's `tracing` events go to the log too.
    pub fn start(live: bool, verbose: bool) -> Result<Self> {
        let (queue, jobs) = mpsc::sync_channel(QUEUE);
        let writer = thread::Builder::new().name("log".into()).spawn(move || write(&jobs, live));
        writer.map_err(|error| anyhow!("cannot start a thread: {error}"))?;
        let log = Self(queue);
        let writer = log.clone();
        let trace = verbose.then(|| trace::layer(move || writer.clone()));
        let is_news = filter_fn(|event| trace::is_ours(event) && *event.level() <= Level::INFO);
        let layers = tracing_subscriber::registry().with(log.clone().with_filter(is_news));
        layers.with(trace).try_init()?;
        Ok(log)
    }

    pub fn finding(&self, entry: Entry) {
        self.send(Job::Finding(Box::new(entry)));
    }

    /// Waits a moment for what is queued.
    pub fn flush(&self) {
        let (done, wait) = mpsc::channel();
        self.send(Job::Flush(done));
        wait.recv_timeout(Duration::from_secs(1)).ok();
    }

    fn send(&self, job: Job) {
        if self.0.try_send(job).is_err() {
            LOST.fetch_add(1, Ordering::Relaxed);
        }
    }
}

impl<S: Subscriber> Layer<S> for Log {
    fn on_event(&self, event: &Event<'_>, _: layer::Context<'_, S>) {
        let mut text = String::new();
        event.record(&mut |field: &Field, value: &dyn fmt::Debug| match field.name() {
            "message" => text.insert_str(0, &format!("{value:?}")),
            name => text += &format!(" {name}={value:?}"),
        });
        self.send(Job::Line(*event.metadata().level(), text));
    }
}

/// For `-v`, whose lines arrive one in each write.
impl Write for Log {
    fn write(&mut self, line: &[u8]) -> std::io::Result<usize> {
        self.send(Job::Trace(String::from_utf8_lossy(line).into_owned()));
        Ok(line.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

fn write(jobs: &Receiver<Job>, live: bool) {
    let journal = live.then(tracing_journald::layer).and_then(Result::ok);
    // Under systemd, standard error leads to the journal as well.
    let service = ["NOTIFY_SOCKET", "JOURNAL_STREAM"].iter().any(|v| std::env::var_os(v).is_some());
    let echo = journal.is_none() || !service;
    let journal = journal.map(|journal| journal.with_field_prefix(None));
    let _scope = tracing::subscriber::set_default(tracing_subscriber::registry().with(journal));
    let emit = |level, text: &str, entry: Option<&Entry>| {
        let text = printable(text);
        to_journal(level, &text, entry);
        if echo {
            writeln!(std::io::stderr(), "{text}").ok();
        }
    };
    for job in jobs {
        match job {
            Job::Line(level, text) => emit(level, &text, None),
            Job::Trace(line) => drop(std::io::stderr().write_all(line.as_bytes())),
            Job::Finding(entry) => {
                let level = match entry.finding.status {
                    Status::Fail => Level::ERROR,
                    Status::Warn | Status::Unknown => Level::WARN,
                    Status::Pass | Status::Skip => Level::INFO,
                };
                emit(level, &entry.finding.message, Some(&entry));
            }
            Job::Flush(done) => drop(done),
        }
        if let lost @ 1.. = LOST.swap(0, Ordering::Relaxed) {
            let text = format!("{lost} log entries were lost; `nodevet --check` has every finding");
            emit(Level::WARN, &text, None);
        }
    }
}

fn to_journal(level: Level, text: &str, entry: Option<&Entry>) {
    let finding = entry.map(|entry| &entry.finding);
    let origin = finding.and_then(|finding| finding.origin.as_ref());
    let fix = finding.map(|finding| printable(&finding.fix)).filter(|fix| !fix.is_empty());
    // An event's level must be a constant.
    macro_rules! event {
        ($level:expr) => {
            tracing::event!(
                $level,
                message_id = entry.map(|entry| entry.message_id),
                nodevet.check = entry.map(|entry| entry.check.as_str()),
                nodevet.status = finding.map(|finding| finding.status.as_str()),
                nodevet.when = finding.map(|finding| finding.when.as_str()),
                nodevet.path = origin.map(|origin| printable(&origin.path)),
                nodevet.line = origin.and_then(|origin| origin.line),
                nodevet.fix = fix,
                "{text}"
            )
        };
    }
    match level {
        Level::ERROR => event!(Level::ERROR),
        Level::WARN => event!(Level::WARN),
        _ => event!(Level::INFO),
    }
}

/// A trouble that comes up on every run, and is logged once, and once more when it ends.
#[derive(Default)]
pub struct Trouble(Option<String>);

impl Trouble {
    pub fn note(&mut self, what: &str, outcome: Result<()>) {
        let trouble = outcome.err().map(|error| error.to_string());
        match &trouble {
            _ if trouble == self.0 => {}
            Some(error) => tracing::warn!("{what}: {error}"),
            None => tracing::info!("{what}: works again"),
        }
        self.0 = trouble;
    }
}
