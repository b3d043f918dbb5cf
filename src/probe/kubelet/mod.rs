//! Works out the kubelet's next start, and finds the running one.

mod binary;
mod changes;
mod config;
mod elf;
mod environment;
mod identity;
mod launch;
mod machine;
mod platform;
mod process;
mod resolver;
mod service;
mod setting;
mod specifiers;
mod survey;
mod swap;
mod version;
mod wrapper;
mod zram;

use environment::Environment;
use launch::Launch;
use platform::Found;
pub use process::start_time;
use service::Service;
use survey::Survey;

use super::{Context, cloud};
use crate::facts::{
    Gap, Located, Platform, Version,
    kubelet::{Comparable, Kubelet, Running, Settings, settings::CommandLine},
};

/// A word of a command line, and where it was written.
type Word = Located<String>;

#[derive(Clone, Default)]
pub struct Memory {
    binaries: binary::Cache,
    at_start: changes::AtStart,
}

pub async fn probe(
    context: &Context,
    memory: &mut Memory,
    platform: &mut Platform,
) -> Result<Kubelet, Gap> {
    let (mut kept, given, daemon) = (memory.clone(), context.kubelet_version, context.daemon);
    let kubelet;
    let reading = context.read("the kubelet's files", context.files_deadline(), move |root| {
        let mut survey = Survey::new(root)?;
        let found = platform::find(&survey)?;
        let kubelet = describe(&mut survey, &found, &mut kept, given, daemon);
        Ok((found.profile.platform, kubelet, kept))
    });
    (*platform, kubelet, *memory) = reading.await?;
    kubelet
}

fn describe(
    survey: &mut Survey,
    found: &Found,
    memory: &mut Memory,
    given: Option<Version>,
    daemon: bool,
) -> Result<Kubelet, Gap> {
    let profile = found.profile;
    let service = Service::load(survey, found);
    let launch = service.as_ref().map_err(Gap::clone).and_then(|service| {
        let environment = Environment::of(survey, service)?;
        (profile.launch)(survey, service, environment)
    });
    let service = service.unwrap_or_default();
    let program = launch.as_ref().map_or("/usr/bin/kubelet", |launch| &launch.program);
    let version = version::on_disk(survey, profile, program, given, &mut memory.binaries);
    let mut kubelet = Kubelet {
        unit: found.name.clone(),
        enabled: found.starts_at_boot(survey).into(),
        vendor_build: matches!(profile.platform, Platform::OpenShift3 | Platform::OpenShift4),
        program: program.to_owned(),
        version: version.into(),
        flags_gap: survey.flags_gap.take(),
        machine_cloud: cloud::from_dmi(survey.root),
        cloud_file: (profile.cloud_file)(survey.root),
        ..Kubelet::default()
    };
    let launch = match launch {
        Ok(Launch { disabled: true, .. }) => return Err(Gap::skip("this server runs no kubelet")),
        Ok(launch) => {
            let command = CommandLine::parse(&launch.words, kubelet.version.known().copied());
            let (configs, gap) = config::read(survey, &service, &command);
            survey.inputs.retain(|path| !launch.rewritten.iter().any(|own| path.starts_with(own)));
            let environment = launch.environment.clone();
            (kubelet.next, kubelet.config_gap) =
                (Ok(Settings { command, configs, environment }).into(), gap);
            config::require_files(survey, &service, &kubelet);
            launch
        }
        Err(gap) => {
            kubelet.next = gap.into();
            Launch::default()
        }
    };
    kubelet.has_launcher = launch.comparable != Comparable::Wholly;
    let machine = kubelet.next.known().map(|next| machine::read(survey.root, &service, next));
    kubelet.machine = machine.unwrap_or_default();
    identity::fill(survey, &service, &launch, &mut kubelet);
    kubelet.resolver = resolver::read(survey, profile, &service, &launch, &kubelet).into();
    kubelet.swap = swap::read(survey, profile, &service, &kubelet).into();
    let process = process::find(survey.root, &found.name, service.slice.as_deref());
    let running = |process| running(survey, process, &launch, &kubelet, memory, daemon);
    kubelet.running = process.map(|process| process.map(running)).into();
    kubelet.flaws = std::mem::take(&mut survey.flaws);
    Ok(kubelet)
}

fn running(
    survey: &Survey,
    process: process::Process,
    launch: &Launch,
    kubelet: &Kubelet,
    memory: &mut Memory,
    daemon: bool,
) -> Running {
    let mut changed = changes::since(survey, &process, daemon.then_some(&mut memory.at_start));
    // `/proc/PID/exe` needs CAP_SYS_PTRACE, which the service does without.
    let version = memory.binaries.version(survey.root, &format!("/proc/{}/exe", process.pid));
    let version = version.or_else(|_| {
        memory.at_start.version(survey, &process, kubelet).unwrap_or_else(|| {
            changed.push(kubelet.program.clone());
            Err(Gap::skip("its binary has been replaced"))
        })
    });
    let (command, comparable) = match (&process.arguments, kubelet.next.known()) {
        (Some(words), _) => (CommandLine::parse(words, version.clone().ok()), launch.comparable),
        (None, Some(next)) if changed.is_empty() => (next.command.clone(), Comparable::Not),
        (None, _) => (CommandLine::default(), Comparable::Not),
    };
    let node_name = identity::name_at_start(survey, &process, &command);
    Running { pid: process.pid, command, comparable, version: version.into(), node_name, changed }
}
