//! The command that a service's next start runs.

use std::os::unix::fs::MetadataExt;

use super::start::StartContext;
use crate::model::{
    Gap,
    systemd::{Environment, Flaw, Service, Word},
};

/// Where systemd looks for a program that is named without a path.
pub const PATH: [&str; 6] =
    ["/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin"];

/// The words of `ExecStart=`; none on a node with no unit. Notes programs that are not there.
pub fn command(
    start: &mut StartContext,
    service: &Service,
    environment: &mut Environment,
) -> Result<Vec<Word>, Gap> {
    let Some(main) = service.start.last() else { return Ok(Vec::new()) };
    // Only the first step's program is sure not to come from an earlier step.
    if let Some(step) = service.before.first().filter(|step| !step.prefixes.contains('-')) {
        program(start, &step.words[0]);
    }
    let mut words = environment.expand(main)?;
    words[0].value = program(start, &words[0]);
    Ok(words)
}

/// A program's path. A copy often leaves programs out, so only a live node can lack one.
pub fn program(start: &mut StartContext, word: &Word) -> String {
    let mut candidates = PATH.iter().map(|directory| format!("{directory}/{}", word.value));
    let path = if word.value.contains('/') {
        word.value.clone()
    } else {
        candidates.find(|path| start.has(path)).unwrap_or(format!("/usr/bin/{}", word.value))
    };
    if start.root.is_complete() {
        match start.root.metadata(&path) {
            Ok(meta) if meta.is_file() && meta.mode() & 0o111 != 0 => {}
            Ok(_) => {
                let problem = format!("{path} is not an executable file");
                start.flaws.note(Flaw::Needs { what: "program", problem }, &word.origin);
            }
            Err(error) => drop(start.lacks("program", error, &word.origin)),
        }
    }
    path
}
