//! The commands that the node's own scripts run at boot, which may bring back what no config does.

use serde::Serialize;

use crate::{model::Gap, syntax::Origin};

#[derive(Clone, Debug, Default, Serialize)]
pub struct BootScripts {
    /// Their words may hold secrets.
    #[serde(skip)]
    pub commands: Vec<Command>,
    /// Scripts that run at boot, and could not be read.
    pub unread: Vec<Gap>,
}

/// One simple command. Whether a condition or a function holds it back is not known.
#[derive(Clone, Debug)]
pub struct Command {
    /// Without quotes, and with variables as they are written. The first is the program.
    pub words: Vec<String>,
    pub origin: Origin,
    pub starter: Starter,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Starter {
    /// An `ExecStartPre=`, `ExecStart=` or `ExecStartPost=` of this enabled service.
    Service(String),
    /// This timer, or cron: perhaps long after the kubelet has started.
    Timer(String),
    /// `rc.local`, or a hook of the network.
    Hook,
}

impl Command {
    /// Without its directory.
    pub fn program(&self) -> &str {
        self.words.first().and_then(|path| path.rsplit('/').next()).unwrap_or_default()
    }

    /// Whether a word holds this text.
    pub fn names(&self, text: &str) -> bool {
        self.words.iter().any(|word| word.contains(text))
    }
}

impl BootScripts {
    pub fn running<'a>(&'a self, program: &'a str) -> impl Iterator<Item = &'a Command> + Clone {
        self.commands.iter().filter(move |command| command.program() == program)
    }

    pub fn naming<'a>(&'a self, text: &'a str) -> impl Iterator<Item = &'a Command> {
        self.commands.iter().filter(move |command| command.names(text))
    }
}
