//! From the service's command to the kubelet's own program and words.

mod argument_file;
mod container;
mod node_config;
mod options;
mod sections;
mod supervisor;
mod wrapper;

use crate::{
    facts::kubelet::{Comparable, LauncherNetwork},
    model::{
        Gap,
        kubelet::ConfigFile,
        path::file_name,
        systemd::{Environment, Flaw, Service, Word},
    },
    platform::Launcher,
    probe::systemd::{StartContext, command, environment, program},
    syntax::Located,
};

/// What these run sees other files than the host's.
const CONTAINERS: [&str; 7] = ["docker", "podman", "rkt", "runc", "ctr", "nerdctl", "chroot"];
/// node.runtime asks after the one that the kubelet uses.
const RUNTIMES: [&str; 3] = ["containerd", "crio", "docker"];
/// Of shells and scripts that start one another.
const MAX_DEPTH: usize = 4;

/// How the reason starts where the unit is sound, and runs a program that nodevet cannot follow.
pub const UNTOLD: &str = "cannot tell how";

/// How the next start runs the kubelet.
pub struct Launch {
    /// The binary that holds the kubelet.
    pub program: String,
    pub words: Vec<Word>,
    /// The image that holds the kubelet, where `program` only runs a container.
    pub image: Option<String>,
    /// What the launcher puts into a config file of its own.
    pub configs: Vec<ConfigFile>,
    /// Why `words` are only those of the running kubelet.
    pub unforeseen: Option<Gap>,
    /// The names of its variables.
    pub environment: Vec<String>,
    pub comparable: Comparable,
    /// The client certificate, where the launcher fetches it and writes the kubeconfig itself.
    pub certificate: Option<String>,
    /// Added to the hostname to make the node's name.
    pub name_suffix: Result<String, Gap>,
    /// The resolver file that the node's own DNS server needs.
    pub upstream_resolver: Option<Located<String>>,
    /// The starts of the paths of config files that the launcher writes once it is running.
    pub rewritten: Vec<String>,
    /// The launcher is told to run no kubelet.
    pub disabled: bool,
    pub network: LauncherNetwork,
}

impl Default for Launch {
    fn default() -> Self {
        Self {
            program: String::new(),
            words: Vec::new(),
            image: None,
            configs: Vec::new(),
            unforeseen: None,
            environment: Vec::new(),
            comparable: Comparable::Not,
            certificate: None,
            name_suffix: Ok(String::new()),
            upstream_resolver: None,
            rewritten: Vec::new(),
            disabled: false,
            network: LauncherNetwork::default(),
        }
    }
}

impl Launch {
    pub fn of(
        start: &mut StartContext,
        launcher: Launcher,
        service: &Service,
    ) -> Result<Self, Gap> {
        let mut environment = environment(start, service)?;
        match launcher {
            Launcher::Direct => direct(start, service, environment),
            Launcher::NodeConfig { path, bootstrap } => {
                node_config::launch(start, service, environment, path, bootstrap)
            }
            Launcher::Options { product } => options::launch(start, service, environment, product),
            Launcher::Supervisor { data } => supervisor::launch(start, service, environment, data),
            Launcher::ArgumentFile(file) => argument_file::launch(start, file),
            Launcher::Sections { directory, certificate, runtime } => {
                let program = command(start, service, &mut environment)?.into_iter().next();
                let launch = sections::launch(start, directory, runtime)?;
                let program = program.map(|word| word.value).unwrap_or_default();
                Ok(Self { program, certificate: Some(certificate.into()), ..launch })
            }
            Launcher::Container { name } => container::of_docker(start, name),
        }
    }
}

/// A launcher reads its unit and environment files once, and its process shows none of it.
fn note_inputs(start: &mut StartContext, service: &Service) {
    let environment_files =
        service.environment_files.iter().map(|file| file.value.trim_start_matches('-').into());
    start.inputs.extend(service.files.iter().cloned().chain(environment_files));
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

/// Notes a required service that is masked or gone, such as Docker's after a move to containerd.
fn note_requirements(
    start: &mut StartContext,
    service: &Service,
    words: &[Word],
) -> Result<(), Gap> {
    let socket = words.iter().rfind(|word| word.value.ends_with(".sock"));
    for Located { value: name, origin } in &service.required {
        let stem = name.trim_end_matches(".service");
        if RUNTIMES.contains(&stem) && socket.is_none_or(|socket| socket.value.contains(stem)) {
            continue;
        }
        let problem = match start.units.path(name)? {
            Some(path) if start.units.masks(&path)? => format!("{name} is masked"),
            // A copy lacks the units that generators write.
            None if start.root.is_complete() => format!("systemd finds no {name}"),
            _ => continue,
        };
        start.flaws.note(Flaw::Needs { what: "required service", problem }, origin);
    }
    Ok(())
}

/// For a service that runs the kubelet with a command line of the operator's own.
fn direct(
    start: &mut StartContext,
    service: &Service,
    mut environment: Environment,
) -> Result<Launch, Gap> {
    let mut words = command(start, service, &mut environment)?;
    let Some(first) = words.first().cloned() else {
        return Err(Gap::skip("no systemd unit here starts the kubelet"));
    };
    for _ in 0..MAX_DEPTH {
        if let Some(launch) = container::of_command(&words)? {
            environment.note_lost(&mut start.flaws, &launch.words);
            return Ok(launch);
        }
        // Another program in front passes the words on, whatever it is written in.
        let found =
            locate(&words).map(|(program, rest)| (program.clone(), words.len() - rest.len()));
        if found.as_ref().is_none_or(|(_, skipped)| *skipped == 1)
            && let Some(inner) = wrapper::follow(start, &words, &mut environment)?
        {
            words = inner;
            continue;
        }
        let Some((binary, skipped)) = found else { break };
        let program = if binary == first { binary.value } else { program(start, &binary) };
        let words = words.split_off(skipped);
        environment.note_lost(&mut start.flaws, &words);
        note_requirements(start, service, &words)?;
        let environment = environment.variables.into_keys().collect();
        return Ok(Launch {
            program,
            words,
            environment,
            comparable: Comparable::Wholly,
            ..Launch::default()
        });
    }
    if start.flaws.any_fatal() {
        return Err(start.flaws.blocked.clone());
    }
    let reason = format!(
        "{UNTOLD} {} ({}) starts the kubelet without running it",
        first.value, first.origin
    );
    Err(if start.root.is_complete() || start.has(&first.value) {
        Gap::Unknown(reason)
    } else {
        Gap::Skip(reason)
    })
}
