//! containerd's flags. Follows `cmd/containerd/command/main.go`.

use super::CONFIG;
use crate::{
    model::runtime::{
        Effect, Fault, by_default,
        flags::{Flag, Flags},
        shown,
    },
    syntax::{Located, Origin},
};

const WITH_VALUE: [&str; 8] = ["config", "c", "log-level", "l", "address", "a", "root", "state"];
const PRINT_AND_EXIT: [&str; 4] = ["help", "h", "version", "v"];
const SUBCOMMANDS: [&str; 4] = ["config", "publish", "oci-hook", "help"];

pub struct Command {
    pub(super) flags: Flags,
}

impl Command {
    pub fn parse(arguments: &[Located<String>]) -> Result<Self, Fault> {
        let flags = Flags::parse(arguments, |name, _| WITH_VALUE.contains(&name));
        if let Some(fault) = flags.all.iter().find_map(refused) {
            return Err(fault);
        }
        match &flags.operand {
            Some(word) if SUBCOMMANDS.contains(&word.value.as_str()) => {
                let problem = format!("`{}` is a subcommand, not the daemon", word.value);
                let fault = Fault::new("flag", Effect::Exits, &word.origin);
                Err(fault.says(problem, "Remove that word; the flag is --config."))
            }
            _ => Ok(Self { flags }),
        }
    }

    /// For a file that a launcher gives it.
    pub fn with_config(path: &str) -> Self {
        let flag =
            Flag { name: "config".into(), value: Some(path.into()), origin: Origin::file(path) };
        Self { flags: Flags { all: vec![flag], operand: None } }
    }

    /// A file that is named has to exist.
    pub fn named_config(&self) -> Option<Located<String>> {
        self.flags.values(&["config", "c"]).pop()
    }

    pub fn config(&self) -> Located<String> {
        self.named_config().unwrap_or_else(|| by_default(CONFIG, CONFIG))
    }
}

fn refused(flag: &Flag) -> Option<Fault> {
    let name = shown(&flag.name);
    let (problem, fix) = if PRINT_AND_EXIT.contains(&name.as_str()) {
        (format!("--{name} only prints a text"), "Remove it; the log's flag is --log-level.")
    } else if !WITH_VALUE.contains(&name.as_str()) {
        let fix = "Remove it. The flags are --config, --log-level, --address, --root and --state.";
        (format!("there is no flag --{name}"), fix)
    } else if flag.value.is_none() {
        (format!("--{name} lacks its value"), "Give it one, or remove it.")
    } else {
        return None;
    };
    Some(Fault::new("flag", Effect::Exits, &flag.origin).says(problem, fix))
}
