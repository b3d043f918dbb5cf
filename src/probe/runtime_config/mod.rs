//! Works out the next start of the kubelet's runtime.

mod containerd;
mod crio;
mod docker;
mod embedded;
pub mod needs;
mod programs;
mod release;
mod service;

pub use embedded::socket as embedded_socket;
pub use release::Cache;
use service::Start;

use super::{
    Context,
    file_times::{changed_at, is_after_start},
    runtime,
    systemd::units::Units,
};
use crate::{
    facts::{Facts, runtime::Runtime, runtime_config::RuntimeConfig},
    model::{
        Fact, Gap,
        path::beside,
        runtime::{Effect, Engine, Fault, Setup, absolute},
    },
    root::{Cause, File, Root},
    syntax::{Format, Origin},
};

/// Of one runtime's config.
const MAX_FILES: usize = 256;

pub async fn probe(
    context: &Context,
    known: &Facts,
    cache: &mut Cache,
) -> Result<RuntimeConfig, Gap> {
    let (known, before) = (known.clone(), cache.clone());
    let read = move |root: &Root| {
        let mut after = before.clone();
        Ok((read(root, &known, &mut after), after))
    };
    let deadline = context.started + context.share(60);
    let (config, after) = context.read("the runtime's config", deadline, read).await?;
    *cache = after;
    config
}

fn read(root: &Root, known: &Facts, cache: &mut Cache) -> Result<RuntimeConfig, Gap> {
    if runtime::is_embedded(known)? {
        return embedded::read(root, known);
    }
    let runtime = known.runtime.get()?;
    let unusable = Gap::blocked("node.runtime", "the kubelet has no runtime that can start");
    if runtime.masked || runtime.blank.is_some() {
        return Err(unusable);
    }
    if let Some(engine) = runtime.name.and_then(Engine::named)
        && runtime.unit.is_some()
    {
        return describe(root, known, engine, cache);
    }
    // A socket of any name is a runtime's if its config says so.
    for engine in runtime.others.iter().filter_map(|name| Engine::named(name)) {
        let config = describe(&root.fresh(), known, engine, cache);
        if config.is_ok_and(|config| config.serves_endpoint == Some(true)) {
            return describe(root, known, engine, cache);
        }
    }
    match runtime.socket_exists {
        Some(true) => Err(Gap::skip("no unit that nodevet knows starts this runtime")),
        _ => Err(unusable),
    }
}

fn describe(
    root: &Root,
    known: &Facts,
    engine: Engine,
    cache: &mut Cache,
) -> Result<RuntimeConfig, Gap> {
    let units = Units::new(root)?;
    let unit =
        runtime::find(&units, engine)?.ok_or_else(|| Gap::unknown("the runtime's unit is gone"))?;
    let mut starts = vec![Start::read(root, engine, unit, cache)?];
    if engine == Engine::CriDockerd {
        let docker = runtime::find(&units, Engine::Docker)?;
        starts
            .extend(docker.map(|unit| Start::read(root, Engine::Docker, unit, cache)).transpose()?);
    }
    let mut files = Files { root, paths: Vec::new() };
    let has_cgroup_v2 = has_cgroup_v2(root);
    // The one that runs the containers.
    let daemon = &starts[starts.len() - 1];
    let setup = match engine {
        Engine::Containerd => containerd::setup(&mut files, daemon),
        Engine::Crio => crio::setup(&mut files, daemon),
        Engine::Docker | Engine::CriDockerd => {
            docker::setup(&mut files, known, &starts, has_cgroup_v2)
        }
    };
    let mut config = RuntimeConfig {
        engine,
        release: starts[0].release.as_ref().map(release::Release::located),
        changed: starts.iter().any(|start| files.are_newer_than(start)),
        https_proxy: starts[0].https_proxy.clone(),
        programs: daemon.programs.clone(),
        has_cgroup_v2,
        ..RuntimeConfig::default()
    };
    config.setup = setup.map(|setup| config_takes(&mut config, root, known, setup)).into();
    for start in starts {
        config.services.push(start.finish(known, &config));
    }
    Ok(config)
}

/// Holds a setup against the node, and notes what follows from it.
fn config_takes(config: &mut RuntimeConfig, root: &Root, known: &Facts, mut setup: Setup) -> Setup {
    config.directories = setup.root.iter().map(|root| absolute(&root.value)).collect();
    config.serves_endpoint =
        known.runtime.known().and_then(|runtime| serves(root, &setup, runtime));
    if config.engine == Engine::Containerd {
        containerd::images(root, config, &mut setup);
    }
    needs::settle(root, &config.programs, &mut setup);
    setup
}

fn serves(root: &Root, setup: &Setup, runtime: &Runtime) -> Option<bool> {
    // A copy may lack the link from /var/run.
    let real = |path: &str| {
        let path = absolute(path);
        let path = root.resolve(&path).map_or(path, |real| real.path);
        path.strip_prefix("/var/run/").map_or(path.clone(), |rest| format!("/run/{rest}"))
    };
    Some(real(&setup.socket.as_ref()?.value) == real(&runtime.socket))
}

fn has_cgroup_v2(root: &Root) -> Option<bool> {
    let has = |name| root.exists(&format!("/sys/fs/cgroup/{name}")) == Ok(true);
    if has("cgroup.controllers") { Some(true) } else { has("memory").then_some(false) }
}

/// Why a config is read no further.
enum Stop {
    Fault(Box<Fault>),
    Gap(Gap),
}

impl From<Fault> for Stop {
    fn from(fault: Fault) -> Self {
        Self::Fault(Box::new(fault))
    }
}

impl From<Gap> for Stop {
    fn from(gap: Gap) -> Self {
        Self::Gap(gap)
    }
}

impl Stop {
    fn settled(outcome: Result<Setup, Self>) -> Result<Setup, Gap> {
        match outcome {
            Ok(setup) => Ok(setup),
            Err(Self::Fault(fault)) => Ok(Setup::stopped_by(*fault)),
            Err(Self::Gap(gap)) => Err(gap),
        }
    }
}

/// Reads a runtime's config files, and remembers which they were.
struct Files<'a> {
    root: &'a Root,
    paths: Vec<String>,
}

impl Files<'_> {
    /// A file may be missing unless something names it.
    fn read(
        &mut self,
        path: &str,
        format: Format,
        named_at: Option<&Origin>,
    ) -> Result<Option<File>, Stop> {
        if self.paths.len() > MAX_FILES {
            return Err(
                Gap::past_limit(path, format!("it is one of over {MAX_FILES} files")).into()
            );
        }
        if !self.paths.iter().any(|known| known == path) {
            self.paths.push(path.to_owned());
        }
        match self.root.read(path, format) {
            Ok(file) => Ok(Some(file)),
            Err(error) if error.cause == Cause::Absent && named_at.is_none() => Ok(None),
            Err(error) if error.is_fault() => {
                let origin = named_at.cloned().unwrap_or_else(|| Origin::file(path));
                let fault = Fault::new("missing-file", Effect::Exits, &origin);
                Err(fault
                    .says(error.to_string(), "Restore that file, or correct what names it.")
                    .into())
            }
            Err(error) => Err(Gap::from(error).into()),
        }
    }

    /// A file that was removed shows in its directory.
    fn are_newer_than(&self, start: &Start) -> bool {
        let Fact::Known(Some(process)) = &start.process else { return false };
        let directories = Vec::from_iter(self.paths.iter().map(|path| beside(path, ".")));
        self.paths.iter().chain(&directories).chain(&start.inputs).any(|path| {
            let Ok(meta) = self.root.metadata(path) else { return false };
            is_after_start(changed_at(&meta), process.started)
        })
    }
}
