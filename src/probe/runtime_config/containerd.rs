//! Reads containerd's config, with its imports and its registries' files.

use std::collections::{BTreeSet, VecDeque};

use super::{Files, MAX_FILES, Stop, service::Start};
use crate::{
    facts::runtime_config::RuntimeConfig,
    model::{
        Gap,
        containerd::{self, Build, Command, ConfigFile, DATABASE, RELEASES, import_path},
        runtime::{Effect, Setup, absolute, image, parse_toml},
    },
    probe::systemd,
    root::{Root, Watch},
    syntax::{Format, Located, Origin},
};

pub fn setup(files: &mut Files, start: &Start) -> Result<Setup, Gap> {
    let command = match Command::parse(start.arguments.as_ref().map_err(Gap::clone)?) {
        Ok(command) => command,
        Err(fault) => return Ok(Setup::stopped_by(fault)),
    };
    let build =
        start.release.as_ref().map(|it| Build { release: it.version, debian: it.is_debian });
    let mut setup = likeliest(build, |build| {
        let loaded = load(files, build, &command)?;
        Ok(containerd::start(build, &command, &loaded))
    })?;
    if !start.programs.are_shown
        && files.root.exists(&absolute(&command.config().value)) == Ok(false)
    {
        // A copy with neither the program nor its config has left both out.
        setup.driver = None;
    }
    Ok(setup)
}

/// Where the node does not show its release, the config is taken to be meant for one that it suits.
pub fn likeliest(
    build: Option<Build>,
    mut start: impl FnMut(Build) -> Result<Setup, Stop>,
) -> Result<Setup, Gap> {
    let any = RELEASES.map(|release| Build { release, debian: false });
    let mut setups = Vec::new();
    for build in build.as_ref().map_or(&any[..], std::slice::from_ref) {
        setups.push(Stop::settled(start(*build))?);
    }
    let harm =
        |setup: &Setup| std::cmp::Reverse(setup.worst().map_or(Effect::Risk, |it| it.effect));
    Ok(setups.into_iter().min_by_key(harm).unwrap_or_default())
}

/// Breadth first, and each path once.
fn load(files: &mut Files, build: Build, command: &Command) -> Result<Vec<ConfigFile>, Stop> {
    struct Pending {
        path: String,
        named_at: Option<Origin>,
    }
    let named_at = command.named_config().map(|named| named.origin);
    let mut pending =
        VecDeque::from([Pending { path: absolute(&command.config().value), named_at }]);
    let (mut seen, mut loaded) = (BTreeSet::new(), Vec::new());
    while let Some(Pending { path, named_at }) = pending.pop_front() {
        if !seen.insert(path.clone()) {
            continue;
        }
        let Some(file) = files.read(&path, Format::Toml, named_at.as_ref())? else { continue };
        let file = ConfigFile::parse(build, &path, &file.bytes)??;
        for Located { value, origin } in file.imports() {
            let target = import_path(build, &path, &value);
            let paths = if value.contains('*') {
                systemd::matches(files.root, &target, true)?
            } else {
                vec![target]
            };
            pending.extend(
                paths.into_iter().map(|path| Pending { path, named_at: Some(origin.clone()) }),
            );
            if pending.len() > MAX_FILES {
                return Err(Gap::past_limit(&path, "it has too many imports").into());
            }
        }
        loaded.push(file);
    }
    Ok(loaded)
}

/// What decides whether the next start has its sandbox image, or can pull it.
pub fn images(root: &Root, config: &mut RuntimeConfig, setup: &mut Setup) {
    let Some((home, image)) = setup.root.as_ref().zip(setup.sandbox_image.as_ref()) else { return };
    let database = root.metadata(&format!("{}/{DATABASE}", absolute(&home.value)));
    config.lacks_images =
        root.is_live() && database.map_or_else(|error| error.is_fault(), |meta| meta.len() == 0);
    let registry = image::registry(&image.value).to_owned();
    let mut mirrored = setup.mirrored.clone();
    for directory in setup.registry_directories.iter().map(|directory| absolute(directory)) {
        let hosts = hosts(root, &directory).map_err(|gap| setup.gaps.push(gap));
        for host in hosts.unwrap_or_default() {
            let file = match root.read(&format!("{directory}/{host}/hosts.toml"), Format::Toml) {
                Ok(file) => file,
                Err(error) => {
                    setup.gaps.extend((!error.is_missing()).then(|| error.into()));
                    continue;
                }
            };
            // containerd logs that, and turns to the registry itself.
            match parse_toml(Effect::Risk, &file.path, &file.bytes) {
                Ok(Ok(_)) => mirrored.push(host),
                Ok(Err(fault)) => setup.faults.push(fault),
                Err(gap) => setup.gaps.push(gap),
            }
        }
    }
    let has_mirror =
        mirrored.iter().any(|host| [&registry, "*", "_default"].contains(&host.as_str()));
    config.pulls_directly = !has_mirror && config.https_proxy.known().is_some_and(Option::is_none);
}

/// The registries that have a directory of their own.
fn hosts(root: &Root, directory: &str) -> Result<Vec<String>, Gap> {
    let mut names = root.list(directory, "", Watch::Wake)?;
    if names.len() > MAX_FILES {
        return Err(Gap::past_limit(directory, format!("it has over {MAX_FILES} registries")));
    }
    names.retain(|name| root.metadata(&format!("{directory}/{name}")).is_ok_and(|it| it.is_dir()));
    Ok(names)
}
