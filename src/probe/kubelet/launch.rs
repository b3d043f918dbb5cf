//! From the service's command to the kubelet's own program and words.

use std::os::unix::fs::MetadataExt;

use super::{
    Word,
    environment::Environment,
    service::Service,
    survey::{Survey, broken, file_name},
    wrapper,
};
use crate::facts::{
    Gap,
    kubelet::{Comparable, Flaw},
};

/// Where systemd looks for a program that is named without a path.
const PATH: [&str; 6] =
    ["/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin"];
/// What these run sees other files than the host's.
const CONTAINERS: [&str; 7] = ["docker", "podman", "rkt", "runc", "ctr", "nerdctl", "chroot"];
/// node.runtime asks after the one that the kubelet uses.
const RUNTIMES: [&str; 3] = ["containerd", "crio", "docker"];
/// Of shells and scripts that start one another.
const MAX_DEPTH: usize = 4;

/// How the next start runs the kubelet.
pub struct Launch {
    /// The binary that holds the kubelet.
    pub program: String,
    pub words: Vec<Word>,
    /// The names of its variables.
    pub environment: Vec<String>,
    pub comparable: Comparable,
    /// The client certificate, where the launcher fetches it and writes the kubeconfig itself.
    pub certificate: Option<String>,
    /// Added to the hostname to make the node's name.
    pub name_suffix: Result<String, Gap>,
    /// The resolver file that the node's own DNS server needs.
    pub upstream_resolver: Option<Word>,
    /// The starts of the paths of config files that the launcher writes once it is running.
    pub rewritten: Vec<String>,
    /// The launcher is told to run no kubelet.
    pub disabled: bool,
}

impl Default for Launch {
    fn default() -> Self {
        Self {
            program: String::new(),
            words: Vec::new(),
            environment: Vec::new(),
            comparable: Comparable::Not,
            certificate: None,
            name_suffix: Ok(String::new()),
            upstream_resolver: None,
            rewritten: Vec::new(),
            disabled: false,
        }
    }
}

/// Finds the kubelet in a command, behind a program such as `hyperkube`, `env` or `nice` too.
/// Returns its binary and its arguments.
pub fn locate(words: &[Word]) -> Option<(&Word, &[Word])> {
    let first = file_name(&words.first()?.value);
    if CONTAINERS.contains(&first) {
        return None;
    }
    let renamed = first.strip_prefix("kubelet").is_some_and(|rest| {
        let rest = rest.trim_start_matches(['-', '_', '.', 'v']);
        rest.starts_with(|c: char| c.is_ascii_digit()) || ["real", "bin", "orig"].contains(&rest)
    });
    // Not the end of a shell's command, nor the directory in `--root-dir /var/lib/kubelet`.
    let is_kubelet = |&at: &usize| {
        let word = &words[at].value;
        let after_flag = at > 0
            && words[at - 1].value.starts_with("--")
            && !words[at - 1].value.contains('=')
            && words[at - 1].value != "--";
        file_name(word) == "kubelet"
            && !word.contains(['=', ' '])
            && (!after_flag || word == "kubelet" || word.ends_with("bin/kubelet"))
    };
    let at = if renamed { 0 } else { (0..words.len()).find(is_kubelet)? };
    let multicall = at > 0 && file_name(&words[at - 1].value) == "hyperkube";
    Some((&words[at - usize::from(multicall)], &words[at + 1..]))
}

/// The words of `ExecStart=`; none on a node with no unit. Notes programs that are not there.
pub fn command(
    survey: &mut Survey,
    service: &Service,
    environment: &mut Environment,
) -> Result<Vec<Word>, Gap> {
    let Some(start) = service.start.last() else { return Ok(Vec::new()) };
    // Only the first step's program is sure not to come from an earlier step.
    if let Some(step) = service.before.first().filter(|step| !step.prefixes.contains('-')) {
        program(survey, &step.words[0]);
    }
    let mut words = environment.expand(start)?;
    words[0].value = program(survey, &words[0]);
    Ok(words)
}

/// A program's path. A copy often leaves programs out, so only a live node can lack one.
fn program(survey: &mut Survey, word: &Word) -> String {
    let mut candidates = PATH.iter().map(|directory| format!("{directory}/{}", word.value));
    let path = match word.value.contains('/') {
        true => word.value.clone(),
        false => {
            candidates.find(|path| survey.has(path)).unwrap_or(format!("/usr/bin/{}", word.value))
        }
    };
    if survey.root.is_live() {
        match survey.root.metadata(&path) {
            Ok(meta) if meta.is_file() && meta.mode() & 0o111 != 0 => {}
            Ok(_) => {
                let problem = format!("{path} is not an executable file");
                survey.note(Flaw::Needs { what: "program", problem }, &word.origin);
            }
            Err(error) => drop(survey.lacks("program", error, &word.origin)),
        }
    }
    path
}

/// Notes a required service that is masked or gone, such as Docker's after a move to containerd.
fn note_requirements(survey: &mut Survey, service: &Service, words: &[Word]) -> Result<(), Gap> {
    let socket = words.iter().rfind(|word| word.value.ends_with(".sock"));
    for Word { value: name, origin } in &service.required {
        let stem = name.trim_end_matches(".service");
        if RUNTIMES.contains(&stem) && socket.is_none_or(|socket| socket.value.contains(stem)) {
            continue;
        }
        let problem = match survey.units.path(name)? {
            Some(path) if survey.units.masks(&path)? => format!("{name} is masked"),
            // A copy lacks the units that generators write.
            None if survey.root.is_live() => format!("systemd finds no {name}"),
            _ => continue,
        };
        survey.note(Flaw::Needs { what: "required service", problem }, origin);
    }
    Ok(())
}

/// For a service that runs the kubelet with a command line of the operator's own.
pub fn direct(
    survey: &mut Survey,
    service: &Service,
    mut environment: Environment,
) -> Result<Launch, Gap> {
    let mut words = command(survey, service, &mut environment)?;
    let Some(first) = words.first().cloned() else {
        return Err(Gap::skip("no systemd unit here starts the kubelet"));
    };
    for _ in 0..MAX_DEPTH {
        // Another program in front passes the words on, whatever it is written in.
        let found =
            locate(&words).map(|(program, rest)| (program.clone(), words.len() - rest.len()));
        if found.as_ref().is_none_or(|(_, skipped)| *skipped == 1)
            && let Some(inner) = wrapper::follow(survey, &words, &mut environment)?
        {
            words = inner;
            continue;
        }
        let Some((binary, skipped)) = found else { break };
        let program = if binary == first { binary.value } else { program(survey, &binary) };
        let words = words.split_off(skipped);
        environment.note_lost(survey, &words);
        note_requirements(survey, service, &words)?;
        let environment = environment.variables.into_keys().collect();
        return Ok(Launch {
            program,
            words,
            environment,
            comparable: Comparable::Wholly,
            ..Launch::default()
        });
    }
    if survey.flaws.iter().any(|flaw| flaw.value.is_fatal()) {
        return Err(broken());
    }
    let reason = format!(
        "cannot tell how {} ({}) starts the kubelet without running it",
        first.value, first.origin
    );
    Err(if survey.root.is_live() || survey.has(&first.value) {
        Gap::Unknown(reason)
    } else {
        Gap::Skip(reason)
    })
}
