//! The files that the kubelet, the runtime and the pod network work with, where a boot loses them.

use super::{
    boot::{Boot, Fate},
    needed::{Needed, Role, has_pod},
};
use crate::{
    facts::{
        api::Trust,
        boot_units::{Certainty, Fault, Obstacle},
        kubelet::Kubelet,
        runtime_config::RuntimeConfig,
    },
    model::{
        Gap,
        boot_units::{Unit, step},
        runtime::{Engine, shown},
    },
    probe::procfs,
    root::Watch,
    syntax::{Origin, yaml},
};

/// Flags and config keys that name what the kubelet cannot start without.
const KUBELETS: [(&str, &str, &str); 5] = [
    ("client CA", "client-ca-file", "authentication.x509.clientCAFile"),
    ("serving certificate", "tls-cert-file", "tlsCertFile"),
    ("serving key", "tls-private-key-file", "tlsPrivateKeyFile"),
    ("credential provider config", "image-credential-provider-config", ""),
    ("resolver file", "resolv-conf", "resolvConf"),
];
/// In the names of their pods.
const ADD_ONS: [&str; 5] = ["flannel", "cilium", "aws-node", "kube-router", "cni"];
const SUBNET_FILE: &str = "/run/flannel/subnet.env";

/// What a file is to its reader, its path, and the line that names it.
type Named = (&'static str, String, Option<Origin>);

/// The first that is lost.
pub fn lost(boot: &Boot, needed: &Needed) -> Result<Option<Obstacle>, Gap> {
    let unit = &boot.transaction.units[&needed.name];
    let files = match (needed.role, boot.known.runtime_config.known()) {
        (Role::Kubelet, _) => of_kubelet(boot, boot.known.kubelet.get()?),
        (Role::Runtime, Some(config)) => [in_command(unit), of_runtime(boot, config)].concat(),
        (Role::Part, _) => in_command(unit),
        _ => Vec::new(),
    };
    for (what, path, origin) in files {
        let origin = origin.unwrap_or_else(|| Origin::file(&path));
        // Where the kubelet or the runtime lacks a file already, their own checks say so.
        if needed.role != Role::Part && boot.root.metadata(&path).is_err() {
            continue;
        }
        if let Some(found) = boot.without(unit, what, &path, &origin)? {
            return Ok(Some(found));
        }
    }
    Ok(None)
}

fn of_kubelet(boot: &Boot, kubelet: &Kubelet) -> Vec<Named> {
    let mut files = vec![("program", kubelet.program.clone(), None)];
    // A launcher writes the rest at each start.
    let Some(next) = kubelet.next.known().filter(|_| !kubelet.has_launcher) else { return files };
    let named_at = |flag| next.command.get(flag).map(|flag| flag.origin);
    files.extend(
        next.configs.first().map(|it| ("config file", it.path.clone(), named_at("config"))),
    );
    files.extend(settings(kubelet));
    // With this, it asks for new credentials.
    let bootstrap = next.command.get("bootstrap-kubeconfig").filter(|_| kubelet.has_bootstrap);
    if bootstrap.is_some_and(|flag| !matches!(boot.fate(&flag.value), Ok(Fate::Lost(_)))) {
        return files;
    }
    files.extend(
        kubelet.kubeconfig.clone().map(|path| ("kubeconfig", path, named_at("kubeconfig"))),
    );
    let certificate = kubelet.certificate.known();
    files.extend(certificate.map(|it| ("client certificate", it.origin.path.clone(), None)));
    if let Some(Trust::Named(authority)) = kubelet.client.known().map(|client| &client.trust) {
        files.push(("CA", authority.origin.path.clone(), None));
    }
    files
}

fn settings(kubelet: &Kubelet) -> Vec<Named> {
    let named = |(what, flag, key)| {
        let setting = kubelet.setting(flag, key).ok()??;
        (setting.value != "/etc/resolv.conf").then_some((what, setting.value, Some(setting.origin)))
    };
    KUBELETS.into_iter().filter_map(named).collect()
}

fn in_command(unit: &Unit) -> Vec<Named> {
    let mut files = Vec::new();
    for step in step::of(unit).filter(|step| step.line.key == "ExecStart") {
        let parts = Vec::from_iter(step.words.iter().flat_map(|word| word.splitn(2, '=')));
        for pair in parts.windows(2) {
            let what = match pair[0] {
                "--config" | "--config-file" => "config file",
                "--kubeconfig" => "kubeconfig",
                _ => continue,
            };
            files.push((what, pair[1].to_owned(), Some(step.line.origin.clone())));
        }
    }
    files
}

fn of_runtime(boot: &Boot, config: &RuntimeConfig) -> Vec<Named> {
    let mut files = Vec::new();
    let Some(setup) = config.setup.known() else { return files };
    let settings = [&setup.root, &setup.socket, &setup.sandbox_image].into_iter().flatten();
    let origins = settings.map(|it| &it.origin).chain(setup.driver.iter().map(|it| &it.origin));
    let origins = origins.filter(|origin| !origin.path.contains("/systemd/"));
    files.extend(origins.map(|origin| ("config file", origin.path.clone(), None)));
    files.dedup();
    for name in ["runc", "containerd-shim-runc-v2"] {
        let paths = config.programs.search_path.iter().map(|place| format!("{place}/{name}"));
        let mut paths = paths.filter(|path| boot.root.metadata(path).is_ok());
        // With a second one in the path, it does without the first.
        if let (Some(path), None, Engine::Containerd) = (paths.next(), paths.next(), config.engine)
        {
            files.push(("program", path, None));
        }
    }
    // A network add-on's pod installs its config and plugins at each start.
    let has_add_on = boot.known.cni.known().is_none_or(|cni| cni.may_call_api)
        || has_pod(boot.root, &ADD_ONS).ok().flatten().unwrap_or(!boot.shows_programs);
    if let (Some(cni), Some(places), false) = (boot.known.cni.known(), &setup.cni, has_add_on) {
        files.extend(cni.files.iter().map(|path| ("CNI config", path.clone(), None)));
        if let [only] = &places.plugins[..] {
            files.push(("CNI plugins", only.clone(), Some(places.plugins_set_at.clone())));
        }
    }
    files
}

/// flannel's plugin reads a file that only flanneld writes, unless somebody has by hand.
pub fn subnet_file(boot: &Boot, runtime: &str) -> Result<Option<Obstacle>, Gap> {
    let Some(path) = boot.known.cni.known().and_then(|cni| cni.files.first()) else {
        return Ok(None);
    };
    let config = boot.root.read_optional(path, Watch::No)?;
    let Some(tree) = config.and_then(|it| yaml::parse(it.bytes.trim_ascii_end()).ok()) else {
        return Ok(None);
    };
    let plugins = tree.get("plugins").map_or(std::slice::from_ref(&tree), yaml::Node::items);
    let text = |node: &yaml::Node, key| Some(node.get(key)?.as_str()?.to_owned());
    let Some(plugin) = plugins.iter().find(|it| text(it, "type").as_deref() == Some("flannel"))
    else {
        return Ok(None);
    };
    let file = text(plugin, "subnetFile").unwrap_or(SUBNET_FILE.into());
    let Fate::Lost(loss) = boot.fate(&file)? else { return Ok(None) };
    let has_daemon = boot.transaction.jobs.iter().any(|name| name.contains("flannel"))
        || boot.root.is_live() && !procfs::processes(boot.root, |it| it == "flanneld")?.is_empty();
    let certainty = match has_pod(boot.root, &["flannel", "canal"])? {
        _ if has_daemon || !boot.root.exists(&file)? => return Ok(None),
        Some(true) => return Ok(None),
        Some(false) => Certainty::Certain,
        None => Certainty::Doubtful,
    };
    let fault = Fault::Lost { what: "flannel subnet file", path: shown(&loss.path), why: loss.why };
    let origin = Origin::line(path, plugin.line);
    Ok(Some(Obstacle::new(runtime, fault, Some(&origin)).at_most(certainty)))
}
