//! A runtime's service: its next command line and environment, and its running process.

use super::{
    needs, programs,
    release::{Cache, Release},
};
use crate::{
    facts::{
        Facts,
        runtime_config::{Process, Programs, RuntimeConfig, Service},
    },
    model::{
        Fact, Gap,
        path::{beside, file_name},
        runtime::{Effect, Engine, Fault, absolute, proxy::HttpsProxy, shown, unit},
        systemd::{self as model, Environment, Flaw, Word},
    },
    probe::{
        procfs,
        runtime::Unit,
        systemd::{self, StartContext},
    },
    root::{Root, Watch},
    syntax::Origin,
};

/// Programs that are no runtime and start none.
const NO_DAEMONS: [&str; 5] = ["true", "false", "sleep", "echo", "ctr"];

pub struct Start<'a> {
    context: StartContext<'a>,
    pub engine: Engine,
    unit: Unit,
    service: model::Service,
    faults: Vec<Fault>,
    /// The daemon's, without its own name.
    pub arguments: Result<Vec<Word>, Gap>,
    pub release: Option<Release>,
    pub programs: Programs,
    pub https_proxy: Fact<Option<HttpsProxy>>,
    pub process: Fact<Option<Process>>,
    /// Its unit, drop-ins and environment files.
    pub inputs: Vec<String>,
}

impl<'a> Start<'a> {
    pub fn read(
        root: &'a Root,
        engine: Engine,
        unit: Unit,
        cache: &mut Cache,
    ) -> Result<Self, Gap> {
        let blocked = Gap::blocked("runtime.service", format!("{} cannot start", unit.name));
        let mut start = Self {
            context: StartContext::new(root, blocked)?,
            engine,
            process: process(root, engine, &unit.name).into(),
            unit,
            service: model::Service::default(),
            faults: Vec::new(),
            arguments: Ok(Vec::new()),
            release: None,
            programs: Programs::default(),
            https_proxy: Fact::default(),
            inputs: Vec::new(),
        };
        start.arguments = start.command(cache);
        if let Err(gap) = &start.arguments {
            start.https_proxy = gap.clone().into();
        }
        // What a wrapper starts, such as a system container, may run elsewhere.
        if let (Err(gap @ Gap::Unknown(_)), Fact::Known(None)) = (&start.arguments, &start.process)
        {
            start.process = gap.clone().into();
        }
        Ok(start)
    }

    fn command(&mut self, cache: &mut Cache) -> Result<Vec<Word>, Gap> {
        let context = &mut self.context;
        self.service = systemd::service(context, &self.unit.name, &self.unit.installed)?;
        let files = self.service.environment_files.iter();
        self.inputs = files.map(|file| file.value.trim_start_matches('-').to_owned()).collect();
        self.inputs.extend(self.service.files.iter().cloned());
        let mut environment = systemd::environment(context, &self.service)?;
        let mut words = systemd::command(context, &self.service, &mut environment)?;
        if let Some(gap) = context.flags_gap.take() {
            return Err(gap);
        }
        if context.flaws.any_fatal() {
            return Err(context.flaws.blocked.clone());
        }
        let at = self.locate(&words)?;
        let program = systemd::program(&mut self.context, &words[at]);
        let root = self.context.root;
        root.watch(&program, Watch::Wake);
        self.release = cache.release(root, self.engine, &program);
        self.https_proxy = Fact::Known(HttpsProxy::of(&environment));
        self.programs = Programs {
            // A program in front, such as `env`, may set another.
            search_path: if at == 0 { search_path(&environment) } else { Vec::new() },
            home: beside(&program, "").trim_end_matches('/').to_owned(),
            are_shown: root.is_complete()
                || root.would_hold(&program) && self.context.has(&program),
        };
        self.go_runtime(&environment);
        if let Ok(Some(damage)) = programs::damage(root, &program) {
            let flaw = Flaw::Needs { what: "program", problem: format!("{program} {damage}") };
            return Err(self.context.flaws.fatal(flaw, &words[at].origin));
        }
        Ok(words.split_off(at + 1))
    }

    /// The place of the daemon's binary among the words.
    fn locate(&mut self, words: &[Word]) -> Result<usize, Gap> {
        let is_daemon = |word: &Word| {
            self.engine.programs().contains(&file_name(&word.value))
                && !word.value.contains([' ', '='])
        };
        let first = &words[0];
        let passes_on = ["env", "nice", "ionice", "taskset", "chrt", "numactl"];
        match words.iter().position(is_daemon) {
            Some(at) if at == 0 || passes_on.contains(&file_name(&first.value)) => return Ok(at),
            _ => {}
        }
        let (name, program) = (self.engine.name(), shown(&first.value));
        if NO_DAEMONS.contains(&file_name(&first.value)) || program.contains("containerd-shim") {
            let fault = Fault::new("unit", Effect::Exits, &first.origin);
            let fix = format!("Give {name}'s own command in ExecStart=.");
            self.faults.push(fault.says(format!("ExecStart= runs {program}, and not {name}"), fix));
            return Err(self.context.flaws.blocked.clone());
        }
        let reason = format!(
            "cannot tell how {program} ({}) starts {name} without running it",
            first.origin
        );
        Err(if self.context.root.is_complete() { Gap::Unknown(reason) } else { Gap::Skip(reason) })
    }

    /// Follows `readGOMEMLIMIT` in Go's `runtime/mgcpacer.go`.
    fn go_runtime(&mut self, environment: &Environment) {
        let Some(limit) = environment.variables.get("GOMEMLIMIT") else { return };
        let unit = limit.value.trim_start_matches(|c: char| c.is_ascii_digit());
        if !["", "B", "KiB", "MiB", "GiB", "TiB", "off"].contains(&unit) {
            let fault = Fault::new("unit", Effect::Exits, &limit.origin);
            self.faults.push(fault.says("GOMEMLIMIT is malformed", "Write it like 512MiB."));
        }
    }

    pub fn finish(self, known: &Facts, config: &RuntimeConfig) -> Service {
        let setup = config.setup.known();
        let places = setup.into_iter().flat_map(|setup| [&setup.root, &setup.state]).flatten();
        let writes = Vec::from_iter(places.map(|place| absolute(&place.value)));
        let is_1 = self.release.as_ref().is_some_and(|release| release.version.major == 1);
        let may_ping = self.engine != Engine::Containerd || !is_1;
        let mut settings = unit::judge(&self.service, &writes, may_ping);
        let programs = Programs {
            search_path: systemd::PATH.map(String::from).into(),
            ..self.programs.clone()
        };
        needs::settle(self.context.root, &programs, &mut settings);
        let starts_at_boot = self.starts_at_boot(known, config).into();
        settings.faults.extend(self.faults);
        let open_files = self.service.directive("LimitNOFILE").last();
        Service {
            open_files: open_files.and_then(|line| line.value.rsplit(':').next()?.parse().ok()),
            engine: self.engine,
            origin: Origin::file(self.unit.installed.path),
            unit: self.unit.name,
            flaws: self.context.flaws.list,
            settings,
            starts_at_boot,
            process: self.process,
        }
    }

    fn starts_at_boot(&self, known: &Facts, config: &RuntimeConfig) -> Result<bool, Gap> {
        let (units, name) = (&self.context.units, &self.unit.name);
        if self.unit.installed.enabled {
            return Ok(true);
        }
        if known.kubelet.get()?.enabled.known() != Some(&true) || !units.shows_links() {
            return Err(Gap::skip("nothing shows that the kubelet starts at boot"));
        }
        let socket = name.replace(".service", ".socket");
        for other in known.platform()?.kubelet.starters.iter().chain([&socket.as_str()]) {
            if units.find(other)?.is_some_and(|other| other.enabled) {
                return Ok(true);
            }
        }
        // cri-dockerd's own unit may ask for Docker's.
        let is_asked_for = config.services.iter().any(|first| {
            procfs::text(self.context.root, &first.origin.path).is_some_and(|text| {
                let mut pulls = text
                    .lines()
                    .filter(|it| it.starts_with("Wants=") || it.starts_with("Requires="));
                pulls.any(|line| line.split([' ', '=']).any(|wanted| wanted == name))
            })
        });
        Ok(is_asked_for || units.is_pulled_in(name)? || units.is_pulled_in(&socket)?)
    }
}

fn search_path(environment: &Environment) -> Vec<String> {
    match environment.variables.get("PATH") {
        // systemd expands no variable here, so `$PATH` is a directory of that name.
        Some(path) => path.value.split(':').take(64).map(absolute).collect(),
        None => systemd::PATH.map(String::from).into(),
    }
}

/// In the service's usual cgroup, and only failing that in all of `/proc`.
fn process(root: &Root, engine: Engine, unit: &str) -> Result<Option<Process>, Gap> {
    root.live()?;
    let is_daemon = |name: &str| engine.programs().contains(&name.trim_end());
    let inspect = |pid: &str| {
        let status = procfs::text(root, &format!("/proc/{pid}/status"))?;
        let field =
            |key| status.lines().find_map(|line| line.strip_prefix(key)).unwrap_or_default();
        let (state, started) = (field("State:\t"), procfs::start_time(root, pid)?);
        let process =
            Process { pid: pid.parse().ok()?, started, is_stopped: state.starts_with(['T', 't']) };
        (is_daemon(field("Name:\t")) && !state.starts_with('Z')).then_some(process)
    };
    let members = ["", "/systemd", "/unified"].iter().find_map(|tree| {
        procfs::text(root, &format!("/sys/fs/cgroup{tree}/system.slice/{unit}/cgroup.procs"))
    });
    if let Some(found) = members.iter().flat_map(|pids| pids.lines()).find_map(inspect) {
        return Ok(Some(found));
    }
    if procfs::text(root, "/proc/1/comm").is_none() {
        return Err(Gap::unknown("/proc hides other users' processes; run nodevet as root"));
    }
    let pids = procfs::processes(root, is_daemon)?;
    let mut all = pids.iter().filter_map(|pid| inspect(pid));
    Ok(all.find(|process| procfs::unit_of(root, &process.pid.to_string()).as_deref() == Some(unit)))
}
