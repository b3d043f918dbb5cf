//! The plugins that CRI cannot do without. Follows each plugin's `InitFn`.

use super::{
    load::Config,
    names::{CRI, id, is_built_in, siblings},
};
use crate::{
    model::runtime::{Effect, Fault, Setup, Thing, absolute, by_default, shown},
    syntax::{Located, yaml::Value},
};

const SNAPSHOTTER: &str = "io.containerd.snapshotter.v1.";

/// Without `io.containerd.` in front, like the list below.
const NEEDED: [&str; 13] = [
    "content.v1.content",
    "metadata.v1.bolt",
    "gc.v1.scheduler",
    "runtime.v2.task",
    "differ.v1.walking",
    "event.v1.exchange",
    "service.v1.containers-service",
    "service.v1.content-service",
    "service.v1.diff-service",
    "service.v1.images-service",
    "service.v1.namespaces-service",
    "service.v1.snapshots-service",
    "service.v1.tasks-service",
];
const NEEDED_FROM_2: [&str; 5] = [
    "cri.v1.runtime",
    "cri.v1.images",
    "lease.v1.manager",
    "shim.v1.manager",
    "sandbox.store.v1.local",
];

pub fn start(config: &Config, setup: &mut Setup) {
    setup.faults.extend(config.disabled.iter().filter_map(|name| needed(config, name)));
    for name in &config.required {
        required(config, name, setup);
    }
    let settings = &config.plugins;
    if let Some(policy) = settings.text(&["bolt", "content_sharing_policy"]) {
        setup.one_of("content_sharing_policy", &policy, &["shared", "isolated"], Effect::NoCri);
    }
    for differ in settings.strings(&["diff-service", "default"]) {
        if config.top.get(&["proxy_plugins", &differ.value]).is_none() {
            setup.one_of("the differ", &differ, &["walking", "erofs"], Effect::NoCri);
        }
    }
    scheduler(config, setup);
    nri(config, setup);
}

fn needed(config: &Config, name: &Located<String>) -> Option<Fault> {
    let short = name.value.strip_prefix("io.containerd.")?;
    let is_needed = name.value == CRI[0]
        || NEEDED.contains(&short)
        || (config.build.is_2() && NEEDED_FROM_2.contains(&short))
        || (config.build.since(2, 1, 0) && short == "transfer.v1.local");
    is_needed.then(|| {
        Fault::new("plugin-disabled", Effect::NoCri, &name.origin).says(
            format!("disabled_plugins turns off {}", name.value),
            "Remove it from disabled_plugins.",
        )
    })
}

fn required(config: &Config, name: &Located<String>, setup: &mut Setup) {
    let is_proxy = config.top.get(&["proxy_plugins", id(&name.value)]).is_some();
    if let Some(snapshotter) = name.value.strip_prefix(SNAPSHOTTER) {
        let snapshotter = Located { value: snapshotter.to_owned(), origin: name.origin.clone() };
        return loads_snapshotter(config, &snapshotter, Effect::Exits, setup);
    }
    let is_unknown = match siblings(&name.value) {
        _ if CRI[1..].contains(&name.value.as_str()) => !config.build.is_2(),
        Some(names) => !is_proxy && !names.split(' ').any(|known| known == id(&name.value)),
        None => !name.value.starts_with("io.containerd."),
    };
    if is_unknown || config.disabled(&name.value).is_some() {
        let state = if is_unknown { "is no plugin of this release" } else { "is also disabled" };
        setup.faults.push(Fault::new("plugin-required", Effect::Exits, &name.origin).says(
            format!("required_plugins names {}, which {state}", shown(&name.value)),
            "Correct the name, or remove it from required_plugins.",
        ));
    }
}

/// Notes what it takes for a snapshotter to load.
pub fn loads_snapshotter(
    config: &Config,
    name: &Located<String>,
    effect: Effect,
    setup: &mut Setup,
) {
    let snapshotter = name.value.as_str();
    let full_name = format!("{SNAPSHOTTER}{snapshotter}");
    let role = format!("the snapshotter `{}`", shown(snapshotter));
    let fault = Fault::new("snapshotter", effect, &name.origin);
    let fix = "Use \"overlayfs\", or set that snapshotter up first.";
    if let Some(disabled) = config.disabled(&full_name) {
        let fault = Fault { origin: disabled.origin.clone(), ..fault };
        let problem = format!("disabled_plugins turns off {role}, which is in use");
        return setup.faults.push(fault.says(problem, "Remove it from disabled_plugins."));
    }
    if let Some(socket) = config.top.text(&["proxy_plugins", snapshotter, "address"]) {
        let name = format!("the socket {} of {role}", shown(&socket.value));
        let fault = Fault { effect: Effect::NoPods, ..fault }.says(name, fix);
        return setup.needs.push(fault.unless(Thing::Socket(absolute(&socket.value))));
    }
    let root = setup.root.as_ref().map_or("", |root| &root.value);
    let path = format!("{}/{full_name}", absolute(root));
    let lack = match snapshotter {
        _ if !is_built_in(config.build, &full_name) => "is not built in, and is no proxy plugin",
        "aufs" if config.build.is_2() => "was removed in 2.0",
        "erofs" if !config.build.since(2, 1, 0) => "came with 2.1",
        "devmapper" if config.plugins.text(&["devmapper", "pool_name"]).is_none() => {
            "has no pool_name"
        }
        "zfs" | "btrfs" => {
            let filesystem = if snapshotter == "zfs" { "zfs" } else { "btrfs" };
            let fault = fault.says(format!("the directory of {role}"), fix);
            return setup.needs.push(fault.unless(Thing::DirectoryOn { path, filesystem }));
        }
        _ => {
            if let Some(path) = config.plugins.text(&[snapshotter, "root_path"]) {
                setup.makes("root_path", &path, effect);
            }
            return;
        }
    };
    setup.faults.push(fault.says(format!("{role} {lack}"), fix));
}

/// go-toml 1 makes neither a fraction nor these durations of a whole number.
fn scheduler(config: &Config, setup: &mut Setup) {
    for (key, example) in
        [("pause_threshold", "0.02"), ("schedule_delay", "\"0s\""), ("startup_delay", "\"100ms\"")]
    {
        let Some(setting) = config.plugins.get(&["scheduler", key]) else { continue };
        let Value::Int(number) = setting.node.value else { continue };
        if !config.build.is_2() && (number != 0 || key == "pause_threshold") {
            setup.faults.push(Fault::new("wrong-type", Effect::Exits, &setting.origin).says(
                format!("`{key}` cannot be a whole number"),
                format!("Write it like {example}."),
            ));
        }
    }
}

fn nri(config: &Config, setup: &mut Setup) {
    let settings = &config.plugins;
    let disable = settings.get(&["nri", "disable"]).and_then(|disable| disable.node.as_bool());
    if disable.unwrap_or(!config.build.is_2())
        || config.disabled("io.containerd.nri.v1.nri").is_some()
    {
        return;
    }
    if let Some(socket) = settings.text(&["nri", "socket_path"])
        && let Some((directory, _)) = socket.value.rsplit_once('/')
        && settings.switched_on(&["nri", "disable_connections"]).is_none()
    {
        let directory = Located { value: directory.to_owned(), origin: socket.origin.clone() };
        setup.makes("the directory of NRI's socket", &directory, Effect::Exits);
    }
    let plugins = settings.text(&["nri", "plugin_path"]);
    let plugins = plugins.unwrap_or_else(|| by_default("/opt/nri/plugins", config.main));
    let fault = Fault::new("nri", Effect::Exits, &plugins.origin).says(
        format!("NRI's plugin directory {}", shown(&plugins.value)),
        "Start its name with two digits and a dash, or move it away.",
    );
    setup.needs.push(fault.unless(Thing::NriPlugins(absolute(&plugins.value))));
}
