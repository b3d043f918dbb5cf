//! Reads the CNI config that the runtime's next start takes.

use super::runtime_config::needs;
use crate::{
    facts::{Facts, cni::Cni, runtime_config::RuntimeConfig},
    model::{
        Gap,
        runtime::{
            Effect, Fault, Setup,
            cni::{self, Choice, Datapath, Network, Places},
            shown,
        },
    },
    root::{Root, Watch},
    syntax::{Format, Origin},
};

const MAX_FILES: usize = 64;

pub fn read(root: &Root, known: &Facts) -> Result<Cni, Gap> {
    let config = known.runtime_config.get()?;
    let setup = config.setup.get()?;
    let places = match (&setup.cni, setup.worst()) {
        (_, Some(fault)) if fault.effect <= Effect::NoCri => {
            // So that drift goes on watching them.
            files(root, cni::CONFIGS).ok();
            return Err(Gap::blocked("runtime.config", "the runtime's config does not load"));
        }
        (Some(places), _) => places,
        (None, _) => return Err(Gap::skip("nothing here shows that the runtime uses CNI")),
    };
    let paths = files(root, &places.configs.value)?;
    if paths.is_empty() {
        return without_config(root, known, places);
    }
    let Loaded { files, mut setup, may_call_api, datapath } = match &places.choice {
        Choice::First(count) => {
            load(root, config, places, &paths[..paths.len().min(*count)], None)?
        }
        Choice::FirstValid(name) => first_valid(root, config, places, &paths, name.as_deref())?,
    };
    // A wrong `PATH` is reported once, for the runtime's own programs.
    if config.setup.get()?.faults.iter().any(|fault| fault.code == "missing-program") {
        setup.faults.retain(|fault| fault.code != "cni-iptables");
    }
    let is_elsewhere = misplaced_plugins(root, places, &mut setup);
    Ok(Cni { files, datapath, faults: setup.faults, gaps: setup.gaps, may_call_api, is_elsewhere })
}

/// The files that libcni takes for configs, by name.
fn files(root: &Root, directory: &str) -> Result<Vec<String>, Gap> {
    let mut paths = Vec::new();
    for name in root.list(directory, "", Format::Yaml)? {
        let path = format!("{directory}/{name}");
        let is_config = cni::ENDINGS.iter().any(|ending| name.ends_with(ending));
        if is_config && !root.link_metadata(&path).is_ok_and(|meta| meta.is_dir()) {
            root.watch(&path, Format::Yaml);
            paths.push(path);
        }
        if paths.len() > MAX_FILES {
            return Err(Gap::past_limit(directory, format!("it has over {MAX_FILES} configs")));
        }
    }
    Ok(paths)
}

#[derive(Default)]
struct Loaded {
    files: Vec<String>,
    setup: Setup,
    may_call_api: bool,
    datapath: Datapath,
}

fn load(
    root: &Root,
    config: &RuntimeConfig,
    places: &Places,
    paths: &[String],
    name: Option<&str>,
) -> Result<Loaded, Gap> {
    let (mut setup, mut may_call_api) = (Setup::default(), false);
    let mut datapath = None;
    for (index, path) in paths.iter().enumerate() {
        let fault = Fault::new("cni-config", Effect::NoPods, &Origin::file(path));
        let network = match root.read(path, Format::Yaml) {
            Ok(file) => Network::parse(path, &file.bytes)?,
            Err(error) if error.is_fault() => {
                Err(fault.clone().says(error.to_string(), "Restore it, or remove it."))
            }
            Err(error) => return Err(error.into()),
        };
        match (network, name) {
            (Ok(network), Some(name)) if network.name() != Some(name) => {
                let problem = format!("no config has the default network's name `{name}`");
                let fault = Fault { code: "cni-name", ..fault };
                setup.faults.push(fault.says(problem, "Correct cni_default_network, or the name."));
            }
            (Ok(network), _) => {
                may_call_api |= network.may_call_api();
                datapath.get_or_insert_with(|| network.datapath());
                network.starts_pod(places, index == 0, &mut setup);
            }
            (Err(fault), _) => setup.faults.push(Fault { code: "cni-load", ..fault }),
        }
    }
    if places.runs_loopback {
        places.runs("loopback", &places.plugins_set_at, &mut setup);
    }
    needs::settle(root, &config.programs, &mut setup);
    Ok(Loaded {
        files: paths.to_vec(),
        setup,
        may_call_api,
        datapath: datapath.unwrap_or_default(),
    })
}

/// CRI-O and dockershim pass over a file that does not load, or whose plugins are not there.
fn first_valid(
    root: &Root,
    config: &RuntimeConfig,
    places: &Places,
    paths: &[String],
    name: Option<&str>,
) -> Result<Loaded, Gap> {
    let mut passed: Option<Loaded> = None;
    for path in paths {
        let mut loaded = load(root, config, places, std::slice::from_ref(path), name)?;
        let has = |codes: &[&str], it: &Loaded| {
            it.setup.faults.iter().any(|fault| codes.contains(&fault.code))
        };
        if !has(&["cni-load", "cni-name", "cni-plugin"], &loaded) {
            let broken = passed.into_iter().flat_map(|passed| passed.setup.faults);
            loaded.setup.faults.extend(broken.filter(|fault| fault.code == "cni-load").map(
                |fault| {
                    let problem = format!("{}, so the runtime takes {path}", fault.problem);
                    Fault { effect: Effect::Risk, problem, ..fault }
                },
            ));
            return Ok(loaded);
        }
        if passed.as_ref().is_none_or(|passed| has(&["cni-name"], passed)) {
            passed = Some(loaded);
        }
    }
    Ok(passed.unwrap_or_default())
}

/// Makes one fault of the missing plugins, where the runtime only looks in the wrong place.
fn misplaced_plugins(root: &Root, places: &Places, setup: &mut Setup) -> bool {
    let is_missing =
        |fault: &Fault| fault.code == "cni-plugin" && fault.problem.contains(" is not in ");
    if setup.faults.iter().filter(|fault| is_missing(fault)).count() < 2
        || places.plugins.iter().any(|directory| has_entries(root, directory))
    {
        return false;
    }
    setup.faults.retain(|fault| !is_missing(fault));
    let other = cni::USUAL_PLUGINS.into_iter().find(|directory| has_entries(root, directory));
    let fix = match other {
        Some(other) => format!("Point the runtime at {other}, which has plugins."),
        None => "Install the CNI plugins there.".to_owned(),
    };
    let problem = format!("there is no CNI plugin in {}", shown(&places.plugins.join(" or ")));
    setup
        .faults
        .push(Fault::new("cni-plugin", Effect::NoPods, &places.plugins_set_at).says(problem, fix));
    other.is_some()
}

fn has_entries(root: &Root, directory: &str) -> bool {
    root.list(directory, "", Watch::No).is_ok_and(|names| !names.is_empty())
}

fn without_config(root: &Root, known: &Facts, places: &Places) -> Result<Cni, Gap> {
    let directory = &places.configs.value;
    let fault = Fault::new("cni-none", Effect::NoPods, &Origin::file(directory));
    let problem = format!("{} holds no .conf, .conflist or .json file", shown(directory));
    let names = root.list(directory, "", Watch::No)?;
    let renamed = names.iter().find(|name| name.contains(".conf") || name.contains(".json"));
    let is_elsewhere = directory != cni::CONFIGS && !files(&root.fresh(), cni::CONFIGS)?.is_empty();
    let fault = if places.has_template {
        return Err(Gap::skip("the runtime writes a config once the node has its pods' addresses"));
    } else if is_elsewhere && root.would_hold(directory) {
        let fix = format!("Point the runtime at {}, which has one.", cni::CONFIGS);
        Fault { origin: places.configs.origin.clone(), ..fault }.says(problem, fix)
    } else if let Some(name) = renamed
        && root.would_hold(directory)
    {
        fault.says(
            problem,
            format!("Give {} its old name back, or restore the config.", shown(name)),
        )
    } else if !root.is_complete() {
        return Err(Gap::skip("this copy of the node leaves out the CNI config"));
    } else if !has_joined(root, known)? {
        return Err(Gap::skip("the node gets its pod network after it has joined"));
    } else {
        fault.says(
            problem,
            "Install a network add-on, or restart this node's pod of it, which writes the config.",
        )
    };
    Ok(Cni { faults: vec![fault], is_elsewhere, ..Cni::default() })
}

fn has_joined(root: &Root, known: &Facts) -> Result<bool, Gap> {
    let kubeconfig = known.kubelet.get()?.kubeconfig.as_deref();
    Ok(kubeconfig.is_some_and(|path| root.exists(path) == Ok(true)))
}
