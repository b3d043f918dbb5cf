//! `nodevet fleet`, and the answer that it shares with `kubectl nodevet`.

use std::{
    fs::{self, File},
    io::{self, Read},
    path::{Path, PathBuf},
    process::ExitCode,
    time::Duration,
};

use anyhow::{Result, anyhow};
use jiff::Timestamp;

use crate::{
    config::{Severity, parse_duration},
    facts::When,
    fleet::{self, Fleet},
    report,
};

/// For one file, which may hold all reports.
const MAX_MIB: u64 = 128;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// Files, folders of them, or - for standard input
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    /// An older report is stale, and its node counts as unknown
    #[arg(long, value_name = "DURATION", default_value = "24h", value_parser = parse_duration)]
    max_age: Duration,
    #[command(flatten)]
    output: Output,
}

#[derive(clap::Args)]
pub struct Output {
    /// The answer's form
    #[arg(long, default_value = "text")]
    format: Format,
    /// Let the exit code follow this verdict alone
    #[arg(long = "for", value_name = "EVENT")]
    pub gate: Option<When>,
    /// The mildest status that counts as a failure
    #[arg(long, value_name = "STATUS", default_value = "fail")]
    fail_on: Severity,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let mut fleet =
        Fleet::since(Timestamp::now().checked_sub(args.max_age).unwrap_or(Timestamp::MIN));
    for path in &args.paths {
        if path == Path::new("-") {
            take(&mut fleet, "standard input", Ok(io::stdin()), None);
        } else if fs::metadata(path)
            .map_err(|error| anyhow!("{}: {error}", path.display()))?
            .is_dir()
        {
            take_folder(&mut fleet, path);
        } else {
            take_file(&mut fleet, path);
        }
    }
    args.output.finish(fleet)
}

/// With the folders in it, as Ansible's `fetch` makes them. Hidden files are left out.
fn take_folder(fleet: &mut Fleet, folder: &Path) {
    let mut entries = match fs::read_dir(folder).and_then(|it| it.collect::<io::Result<Vec<_>>>()) {
        Ok(entries) => entries,
        Err(error) => return fleet.refuse(&folder.to_string_lossy(), error.to_string()),
    };
    entries.retain(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    entries.sort_by_cached_key(fs::DirEntry::file_name);
    for entry in entries {
        let path = entry.path();
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            take_folder(fleet, &path);
        } else if path.is_file() {
            take_file(fleet, &path);
        } else {
            fleet.refuse(&path.to_string_lossy(), "it is not a regular file".into());
        }
    }
}

fn take_file(fleet: &mut Fleet, path: &Path) {
    let written = fs::metadata(path).and_then(|meta| meta.modified()).ok();
    take(
        fleet,
        &path.to_string_lossy(),
        File::open(path),
        written.and_then(|it| it.try_into().ok()),
    );
}

fn take(fleet: &mut Fleet, source: &str, input: io::Result<impl Read>, written: Option<Timestamp>) {
    let mut bytes = Vec::with_capacity(1 << 16);
    match input.and_then(|input| input.take(MAX_MIB << 20).read_to_end(&mut bytes)) {
        Ok(size) if (size as u64) < MAX_MIB << 20 => fleet.add(source, &bytes, written),
        Ok(_) => {
            fleet.refuse(source, format!("it has {MAX_MIB} MiB or more; use a file for each node"))
        }
        Err(error) => fleet.refuse(source, error.to_string()),
    }
}

impl Output {
    pub fn finish(&self, fleet: Fleet) -> Result<ExitCode> {
        let answer = fleet.answer(self.gate);
        report::print(&match self.format {
            Format::Text => fleet::text::render(&answer),
            Format::Json => report::json(&answer)?,
        })?;
        Ok(report::exit_code(answer.outcome(self.gate, self.fail_on)).into())
    }
}
