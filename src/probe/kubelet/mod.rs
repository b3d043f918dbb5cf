//! Works out the kubelet's next start, and finds the running one.

pub mod binary;
mod builds;
mod changes;
mod config;
mod identity;
mod launch;
mod machine;
pub(super) mod process;
mod resolver;
mod unit;
mod version;

use std::time::Duration;

use launch::Launch;

use super::{cloud, context::Context, health, systemd::StartContext};
use crate::{
    config::Target,
    facts::{
        Facts,
        installation::Installation,
        kubelet::{Comparable, Kubelet, Running},
    },
    model::{
        Gap,
        kubelet::{CommandLine, Settings},
        path::file_name,
    },
    platform::Platform,
    root::Root,
    syntax::{Located, Origin},
};

/// A kubelet that refuses its settings has exited by this age.
const PAST_ITS_START: Duration = Duration::from_secs(3);

/// What only an earlier run can know.
#[derive(Clone, Default)]
pub struct Cache {
    binaries: binary::Binaries,
    at_start: changes::AtStart,
    history: health::History,
}

pub async fn probe(context: &Context, known: &Facts, cache: &mut Cache) -> Result<Kubelet, Gap> {
    let installation = known.installation.get()?.clone();
    installation.kubelet_unit()?;
    let (before, own) = (cache.clone(), context.clone());
    let read = move |root: &Root| {
        let mut after = before.clone();
        Ok((describe(root, &installation, &mut after, &own), after))
    };
    let (kubelet, after) =
        context.read("the kubelet's files", context.files_deadline(), read).await?;
    *cache = after;
    let kubelet = kubelet?;
    Ok(Kubelet { life: health::life(context, &kubelet, &mut cache.history).await, ..kubelet })
}

fn describe(
    root: &Root,
    installation: &Installation,
    cache: &mut Cache,
    context: &Context,
) -> Result<Kubelet, Gap> {
    let (platform, unit) = (installation.platform, installation.kubelet_unit()?);
    let start =
        &mut StartContext::new(root, Gap::blocked("kubelet.args", "the kubelet cannot start"))?;
    let service = unit::service(start, unit);
    let launch = service
        .as_ref()
        .map_err(Gap::clone)
        .and_then(|service| Launch::of(start, platform.kubelet.launcher, service));
    let service = service.unwrap_or_default();
    let process = process::find(start.root, &unit.name, service.slice.as_deref());
    let launch = launch.or_else(|gap| as_running(gap, &process));
    let program = launch.as_ref().map_or("/usr/bin/kubelet", |launch| &launch.program);
    let image = launch.as_ref().ok().and_then(|launch| launch.image.as_ref());
    let version = match image {
        Some(image) => version::of_image(image, context.kubelet_version),
        None => {
            version::on_disk(start, platform, program, context.kubelet_version, &mut cache.binaries)
        }
    };
    let mut kubelet = Kubelet {
        unit: unit.name.clone(),
        enabled: unit::starts_at_boot(&start.units, platform, unit).into(),
        container: platform.kubelet.launcher.container(),
        vendor_build: platform.kubelet.vendor_build,
        program: program.to_owned(),
        version: version.into(),
        flags_gap: start.flags_gap.take(),
        machine_cloud: cloud::from_dmi(start.root),
        cloud_file: cloud_file(root, platform),
        turns_swap_off: service
            .words_before()
            .flat_map(|word| word.split(' '))
            .any(|word| file_name(word) == "swapoff"),
        ..Kubelet::default()
    };
    let launch = match launch {
        Ok(Launch { disabled: true, .. }) => return Err(Gap::skip("this server runs no kubelet")),
        Ok(launch) => {
            let command = CommandLine::parse(&launch.words, kubelet.version.known().copied());
            let (mut configs, gap) = config::read(start, &service, &command);
            configs.extend(launch.configs.iter().cloned());
            start.inputs.retain(|path| !launch.rewritten.iter().any(|own| path.starts_with(own)));
            let environment = launch.environment.clone();
            (kubelet.next, kubelet.config_gap) =
                (Ok(Settings { command, configs, environment }).into(), gap);
            config::require_files(start, &service, &kubelet);
            launch
        }
        Err(gap) => {
            kubelet.next = gap.into();
            Launch::default()
        }
    };
    kubelet.launcher_network = launch.network.clone();
    kubelet.unforeseen = launch.unforeseen.clone();
    kubelet.has_launcher = launch.comparable != Comparable::Wholly;
    let machine = kubelet.next.known().map(|next| machine::read(start.root, &service, next));
    kubelet.machine = machine.unwrap_or_default();
    identity::fill(start, &service, &launch, &mut kubelet);
    kubelet.resolver = resolver::read(start, platform, &service, &launch, &kubelet).into();
    let running = |process| running(start, process, &launch, &kubelet, cache, context.daemon);
    kubelet.running = process.map(|process| process.map(running)).into();
    let binary = match launch.image {
        Some(_) => Err(Gap::skip("its binary is in a container image")),
        None => Ok(kubelet.program.as_str()),
    };
    kubelet.build = builds::installed(root, platform, &kubelet, binary, &mut cache.binaries);
    let upgrade =
        |to: &Target| builds::upgrade(root, platform, &kubelet, to, &mut cache.binaries).into();
    kubelet.upgrade = context.config.upgrade_to.as_ref().map(upgrade);
    kubelet.flaws = std::mem::take(&mut start.flaws.list);
    Ok(kubelet)
}

/// Where only running a program would tell how it starts the kubelet, its last start stands in.
fn as_running(gap: Gap, process: &Result<Option<process::Process>, Gap>) -> Result<Launch, Gap> {
    match (&gap, process) {
        (Gap::Unknown(why), Ok(Some(process::Process { program, arguments: Some(words), .. })))
            if why.starts_with(launch::UNTOLD) =>
        {
            let (program, words) = (program.clone(), words.clone());
            Ok(Launch { program, words, unforeseen: Some(gap), ..Launch::default() })
        }
        _ => Err(gap),
    }
}

fn cloud_file(root: &Root, platform: &Platform) -> Option<Located<String>> {
    let mut configs = platform.cloud.meant_for_kubelet.iter();
    let config = configs.find(|config| root.exists(config.path) == Ok(true))?;
    Some(Located { value: config.provider.into(), origin: Origin::file(config.path) })
}

fn running(
    start: &StartContext,
    process: process::Process,
    launch: &Launch,
    kubelet: &Kubelet,
    cache: &mut Cache,
    daemon: bool,
) -> Running {
    let mut changed = changes::since(start, &process, daemon.then_some(&mut cache.at_start));
    // `/proc/PID/exe` needs CAP_SYS_PTRACE, which the service does without.
    let version = cache.binaries.version(start.root, &format!("/proc/{}/exe", process.pid));
    let version = version.or_else(|_| {
        cache.at_start.version(start, &process, kubelet).unwrap_or_else(|| {
            changed.push(kubelet.program.clone());
            Err(Gap::skip("its binary has been replaced"))
        })
    });
    let (command, comparable) = match (&process.arguments, kubelet.next.known()) {
        (Some(words), _) => (CommandLine::parse(words, version.clone().ok()), launch.comparable),
        (None, Some(next)) if changed.is_empty() => (next.command.clone(), Comparable::Not),
        (None, _) => (CommandLine::default(), Comparable::Not),
    };
    let node_name = identity::name_at_start(start, &process, &command);
    let is_same_binary = version.as_ref().ok() == kubelet.version.known()
        && (launch.image.is_some() || changes::runs_binary(start, &process, &kubelet.program));
    let vouches = is_same_binary && process.started.elapsed().is_ok_and(|age| age > PAST_ITS_START);
    let version = version.into();
    Running { pid: process.pid, command, comparable, version, node_name, changed, vouches }
}
