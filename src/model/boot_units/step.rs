//! What a command of a service does, as far as its words tell.

use super::unit::{Line, Unit};
use crate::{
    model::{path::file_name, runtime::unit::seconds},
    syntax::{
        script,
        unit::{self, LATEST, Split},
    },
};

const KEYS: [&str; 4] = ["ExecCondition", "ExecStartPre", "ExecStart", "ExecStartPost"];
const SHELLS: [&str; 4] = ["sh", "bash", "dash", "ash"];
const CONTROL: [&str; 9] = ["if", "case", "for", "while", "until", "function", "trap", "eval", "!"];
const TESTS: [&str; 7] = ["test", "[", "[[", "grep", "pgrep", "command", "mountpoint"];
/// Programs that stay in the foreground until they are stopped.
const DAEMONS: &str = "node_exporter prometheus-node-exporter prometheus kube-proxy kubelet \
    containerd dockerd flanneld etcd fluent-bit filebeat promtail telegraf vector watch";

/// One `Exec…=` line.
pub struct Step<'a> {
    pub line: &'a Line,
    /// The program first. They may hold secrets.
    pub words: Vec<String>,
    /// It has the prefix `-`.
    pub may_fail: bool,
}

/// The steps of a start, in their order.
pub fn of(unit: &Unit) -> impl Iterator<Item = Step<'_>> {
    KEYS.into_iter().flat_map(|key| unit.all(key)).filter_map(|line| {
        let command = line.value.trim_start_matches(unit::command_prefixes(LATEST));
        let prefixes = &line.value[..line.value.len() - command.len()];
        let words = unit::split(command, Split::Command, LATEST).words.into_iter().enumerate();
        let words = words.filter(|(at, _)| *at != 1 || !prefixes.contains('@'));
        let words = Vec::from_iter(words.map(|(_, word)| word.1));
        (!words.is_empty()).then(|| Step { line, words, may_fail: prefixes.contains('-') })
    })
}

/// Where a step's shell script is.
pub enum Source<'a> {
    Text(&'a str),
    /// A shell is given this file.
    File(&'a str),
    /// The program itself may be a script.
    Program(&'a str),
}

impl Step<'_> {
    pub fn source(&self) -> Source<'_> {
        let (program, rest) = (&self.words[0], &self.words[1..]);
        let (options, rest) =
            rest.split_at(rest.iter().take_while(|it| it.starts_with('-')).count());
        let has_text = options.iter().any(|it| !it.starts_with("--") && it.contains('c'));
        match rest.first().filter(|_| is_shell(program)) {
            Some(text) if has_text => Source::Text(text),
            Some(path) => Source::File(path),
            None => Source::Program(program),
        }
    }
}

pub fn is_shell(program: &str) -> bool {
    SHELLS.contains(&file_name(program))
}

/// Whether a word is a path that nothing expands further.
pub fn is_plain_path(word: &str) -> bool {
    word.starts_with('/') && !word.contains(['$', '%', '*', '?', '[', '"', '\''])
}

/// What a step is sure to run.
#[derive(Default)]
pub struct Script {
    /// In order, up to the first branch. A word that the shell expands has a `$`.
    pub commands: Vec<Vec<String>>,
    /// The condition of a loop that follows them and has no other way out, and whether the loop
    /// goes on while that holds.
    pub wait: Option<(Vec<String>, bool)>,
    /// Nothing follows the commands.
    is_whole: bool,
    stops_at_error: bool,
}

impl Script {
    pub fn of_command(words: &[String]) -> Self {
        Self { commands: vec![words.to_vec()], is_whole: true, ..Self::default() }
    }

    pub fn parse(text: &str) -> Self {
        let code = text.lines().filter(|line| !line.trim_start().starts_with('#'));
        let code = Vec::from_iter(code).join("\n");
        let joins = code.replace("&&", "").replace(">&", "").replace("&>", "");
        let Some(parsed) = script::parse(text) else { return Self::default() };
        let all = Vec::from_iter(
            parsed.iter().map(|words| Vec::from_iter(words.iter().map(script::Word::text))),
        );
        let runs = |names: &[&str]| all.iter().any(|it| names.contains(&file_name(&it[0])));
        if joins.contains('&') || code.contains("||") || code.contains("&&") && runs(&TESTS) {
            return Self::default();
        }
        let branch = all.iter().position(|words| CONTROL.contains(&words[0].as_str()));
        let exit = all.iter().position(|words| words[0] == "exit").map(|at| at + 1);
        let end = branch.into_iter().chain(exit).min().unwrap_or(all.len());
        let sets_e = |words: &Vec<String>| {
            words[0] == "set"
                && words.get(1).is_some_and(|it| it.starts_with('-') && it.contains('e'))
        };
        let is_whole = exit == Some(end) || end == all.len();
        Self {
            wait: if is_whole { None } else { endless_loop(&all[end..]) },
            stops_at_error: all.first().is_some_and(sets_e) && !code.contains(['|', '+']),
            is_whole,
            commands: Vec::from_iter(all[..end].iter().map(|words| match &words[..] {
                [first, rest @ ..] if first == "exec" && !rest.is_empty() => rest.to_vec(),
                _ => words.clone(),
            })),
        }
    }

    /// The commands whose failure is the step's.
    pub fn decisive(&self) -> &[Vec<String>] {
        match self.commands.len() {
            _ if self.stops_at_error => &self.commands,
            count if self.is_whole => &self.commands[count.saturating_sub(1)..],
            _ => &[],
        }
    }

    /// The seconds for which it sleeps.
    pub fn sleep(&self) -> f64 {
        self.commands.iter().filter_map(|words| sleep(words)).sum()
    }
}

fn endless_loop(commands: &[Vec<String>]) -> Option<(Vec<String>, bool)> {
    let ([head, next, ..], true) = (commands, commands.iter().any(|it| it[0] == "done")) else {
        return None;
    };
    let leaves =
        |word: &String| ["break", "exit", "return", "exec", "set"].contains(&word.as_str());
    let body = commands.iter().take_while(|words| words[0] != "done");
    if next[0] != "do" || body.flatten().any(leaves) {
        return None;
    }
    let is_negated = head.get(1).is_some_and(|word| word == "!");
    let condition = head[1 + usize::from(is_negated)..].to_vec();
    match head[0].as_str() {
        "while" => Some((condition, !is_negated)),
        "until" => Some((condition, is_negated)),
        _ => None,
    }
}

fn sleep(words: &[String]) -> Option<f64> {
    let [program, time] = words else { return None };
    match time.as_str() {
        _ if file_name(program) != "sleep" => None,
        "infinity" | "inf" => Some(f64::INFINITY),
        time => time.strip_suffix('d').map_or(seconds(time), |days| Some(seconds(days)? * 86400.0)),
    }
}

/// What a command's exit status turns on.
pub enum Test<'a> {
    Always(bool),
    /// It succeeds if the path is there, or for `false` if it is not.
    Path(&'a str, bool),
    MountPoint(&'a str),
    Module(&'a str),
    Other,
}

pub fn test(words: &[String]) -> Test<'_> {
    let words = Vec::from_iter(words.iter().map(String::as_str).filter(|word| *word != "]"));
    let Some((program, rest)) = words.split_first() else { return Test::Other };
    let is_file_test = |option: &str| ["-e", "-f", "-d", "-x", "-s", "-r", "-S"].contains(&option);
    match (file_name(program), rest) {
        ("true" | ":", _) | ("exit", ["0"]) => Test::Always(true),
        ("false", _) => Test::Always(false),
        ("exit", [code]) if code.parse::<u8>().is_ok() => Test::Always(false),
        ("test" | "[", [option, path]) if is_file_test(option) => Test::Path(path, true),
        ("test" | "[", ["!", option, path]) if is_file_test(option) => Test::Path(path, false),
        ("mountpoint", [path] | ["-q", path]) => Test::MountPoint(path),
        ("modprobe", [module]) if !module.contains(['$', '%']) => Test::Module(module),
        _ => Test::Other,
    }
}

/// Whether a command runs until it is stopped.
pub fn is_daemon(words: &[String]) -> bool {
    let has = |options: &[&str]| words[1..].iter().any(|word| options.contains(&word.as_str()));
    match file_name(&words[0]) {
        "tail" | "journalctl" => has(&["-f", "-F", "--follow"]),
        "busybox" => words.len() > 1 && is_daemon(&words[1..]),
        "httpd" => has(&["-f", "-DFOREGROUND"]),
        "nc" | "ncat" => has(&["-l", "-lk", "-lp"]),
        "python" | "python3" => has(&["http.server"]),
        program => {
            let only_prints = has(&["--version", "-v", "--help", "-h", "--cleanup"]);
            let has_verb = words.get(1).is_some_and(|word| !word.starts_with(['-', '$']));
            DAEMONS.split(' ').any(|it| it == program) && !only_prints && !has_verb
        }
    }
}

/// The units that a `systemctl` command with one of these verbs names.
pub fn systemctl(words: &[String], verbs: &[&str]) -> Vec<String> {
    let mut operands = words.iter().filter(|word| !word.starts_with('-'));
    let is_it = operands.next().is_some_and(|program| file_name(program) == "systemctl")
        && operands.next().is_some_and(|verb| verbs.contains(&verb.as_str()));
    operands.filter(|_| is_it).map(|name| unit_name(name)).collect()
}

/// A name without a type is a service's.
pub fn unit_name(name: &str) -> String {
    if name.contains('.') { name.to_owned() } else { format!("{name}.service") }
}
