//! The cloud arguments of the API server and the controllers on this host.

mod processes;

use std::path::Path;

use processes::Processes;

use crate::{
    facts::{
        Facts,
        control_plane::{Component, ConfigMatch, ConfigUse, ControlPlane},
    },
    model::{Gap, kubelet::Settings},
    platform,
    root::{Cause, File, Root},
    syntax::{
        Format, Located, Origin,
        yaml::{self, Node, Value},
    },
};

/// The keys of a master config that hold a component's flags.
const MASTER_KEYS: [&str; 2] = ["apiServerArguments", "controllerArguments"];
/// Each with its name as a subcommand of hyperkube.
const PROGRAMS: [(&str, &str); 2] =
    [("kube-apiserver", "apiserver"), ("kube-controller-manager", "controller-manager")];

/// What the kubelet's settings say.
struct KubeletPaths {
    manifests: String,
    config: Option<String>,
}

impl KubeletPaths {
    fn by(next: &Settings) -> Self {
        let manifests = next.value("pod-manifest-path", "staticPodPath").map(|path| path.value);
        let manifests = manifests.filter(|path| path.starts_with('/'));
        Self {
            manifests: manifests.unwrap_or_else(|| "/etc/kubernetes/manifests".into()),
            config: next.command.get("cloud-config").map(|path| path.value),
        }
    }
}

pub fn read(root: &Root, known: &Facts) -> Result<ControlPlane, Gap> {
    let (kubelet, platform) =
        (&KubeletPaths::by(known.kubelet.get()?.next.get()?), known.platform()?);
    let mut reader = Reader { root, kubelet, plane: ControlPlane::default() };
    match platform.cluster.control_plane {
        platform::ControlPlane::MasterConfig(path) => reader.master_config(path)?,
        platform::ControlPlane::StaticPods => reader.static_pods()?,
        platform::ControlPlane::Managed => {
            return Err(Gap::skip(format!("{} manages its control plane", platform.name)));
        }
    }
    if reader.plane.components.is_empty() && reader.plane.faults.is_empty() {
        return Err(Gap::skip("this host runs no control plane"));
    }
    if root.is_live() {
        reader.unread()?;
    }
    Ok(reader.plane)
}

struct Reader<'a> {
    root: &'a Root,
    kubelet: &'a KubeletPaths,
    plane: ControlPlane,
}

impl Reader<'_> {
    fn fault(&mut self, origin: Origin, value: String) {
        self.plane.faults.push(Located { value, origin });
    }

    fn unread(&mut self) -> Result<(), Gap> {
        let ControlPlane { components, unread, .. } = &mut self.plane;
        let in_tree = |c: &&Component| c.provider.as_ref().is_some_and(|p| p.value != "external");
        if !components.iter().any(|component| in_tree(&component)) {
            return Ok(());
        }
        let processes = Processes::scan(self.root)?;
        for Component { name, origin, config, .. } in components.iter().filter(in_tree) {
            // The kubelet restarts a static pod for its manifest, but not for a file in a volume.
            let own = MASTER_KEYS.contains(name).then_some(&origin.path);
            let same = config.as_ref().is_some_and(|config| config.value.file == ConfigMatch::Same);
            let mut paths =
                own.into_iter().chain(if same { self.kubelet.config.as_ref() } else { None });
            if let Some(path) = paths.find(|path| processes.predate(self.root, name, path)) {
                unread.entry(path.clone()).or_default().push(name);
            }
        }
        Ok(())
    }

    /// `None` for a file that its owner rejects too.
    fn parse(&mut self, file: &File) -> Result<Option<Node>, Gap> {
        match yaml::parse(&file.bytes) {
            Ok(tree) => return Ok(Some(tree)),
            Err(error) if error.over_limit => {
                return Err(Gap::unknown(format!("{}, {error}", file.path)));
            }
            Err(error) => self.fault(file.origin(error.line), error.cause),
        }
        Ok(None)
    }

    fn master_config(&mut self, path: &str) -> Result<(), Gap> {
        let Some(file) = self.root.read_optional(path, Format::Yaml)? else {
            return Ok(());
        };
        let Some(tree) = self.parse(&file)? else { return Ok(()) };
        let selector = tree.at(&["projectConfig", "defaultNodeSelector"]).and_then(Node::as_str);
        self.plane.default_selector = Some(selector.unwrap_or_default().into());
        for name in MASTER_KEYS {
            let entry = tree.get("kubernetesMasterConfig").and_then(|master| master.entry(name));
            let origin = Origin { path: file.path.clone(), line: entry.map(|entry| entry.line) };
            let faults = self.plane.faults.len();
            let [provider, config] = ["cloud-provider", "cloud-config"].map(|flag| {
                let entry = entry?.node.entry(flag)?;
                if !matches!(entry.node.value, Value::List(_) | Value::Null) {
                    let cause = format!("{flag} in {name} is {}, not a list", entry.node.kind());
                    self.fault(file.origin(entry.line), cause);
                }
                located(entry.node.items().last()?.as_str()?, file.origin(entry.line))
            });
            if self.plane.faults.len() == faults {
                let config = config.map(|config| self.config(config, None)).transpose()?;
                self.plane.components.push(Component { name, origin, provider, config });
            }
        }
        Ok(())
    }

    fn static_pods(&mut self) -> Result<(), Gap> {
        let directory = self.kubelet.manifests.trim_end_matches('/');
        // The kubelet reads every file but the hidden ones, backups too.
        for name in self.root.list(directory, "", Format::Yaml)? {
            if name.starts_with('.') {
                continue;
            }
            let file = match self.root.read(&format!("{directory}/{name}"), Format::Yaml) {
                Err(error) if !matches!(error.cause, Cause::Unseen(_)) => continue,
                file => file?,
            };
            let text = file.text();
            if !PROGRAMS.iter().any(|(_, short)| text.contains(short)) {
                continue;
            }
            let Some(pod) = self.parse(&file)? else { continue };
            for container in items(&pod, &["spec", "containers"]) {
                self.container(&file, &pod, container)?;
            }
        }
        // The kubelet passes over a stray file that it cannot parse.
        let has_pod = |name: &str| self.plane.components.iter().any(|found| found.name == name);
        if PROGRAMS.iter().all(|(name, _)| has_pod(name)) {
            self.plane.faults.clear();
        }
        Ok(())
    }

    fn container(&mut self, file: &File, pod: &Node, container: &Node) -> Result<(), Gap> {
        // Some installers wrap the command in `sh -c`.
        let words: Vec<_> = (items(container, &["command"]).iter())
            .chain(items(container, &["args"]))
            .flat_map(|node| {
                let words = node.as_str().unwrap_or_default().split_whitespace();
                words.map(|word| (word.trim_matches(['"', '\'']), node.line))
            })
            .collect();
        let programs = words.iter().take_while(|(word, _)| !word.starts_with("--"));
        let Some((name, line)) = programs.into_iter().find_map(|(word, line)| {
            let word = word.rsplit('/').next()?;
            let program = PROGRAMS.iter().find(|(name, short)| word == *name || word == *short)?;
            Some((program.0, *line))
        }) else {
            return Ok(());
        };
        let [provider, config] = ["--cloud-provider", "--cloud-config"].map(|flag| {
            let at = words.iter().rposition(|(word, _)| word.split('=').next() == Some(flag))?;
            let (word, line) = words[at];
            let joined = word.split_once('=').map(|(_, value)| value);
            located(joined.or_else(|| Some(words.get(at + 1)?.0))?, file.origin(line))
        });
        let config =
            config.map(|config| self.config(config, Some((pod, container)))).transpose()?;
        self.plane.components.push(Component { name, origin: file.origin(line), provider, config });
        Ok(())
    }

    fn config(
        &self,
        Located { value: path, origin }: Located<String>,
        pod: Option<(&Node, &Node)>,
    ) -> Result<Located<ConfigUse>, Gap> {
        let on_host = match pod {
            Some((pod, container)) => host_path(pod, container, &path),
            None => Some(path.clone()),
        };
        let real = |path: &str| self.root.resolve(path).map(|real| real.path);
        let kubelets = self.kubelet.config.as_deref().map(real).transpose()?;
        let file = match on_host.as_deref().map(real).transpose()? {
            None => ConfigMatch::NotMounted,
            on_host if on_host == kubelets => ConfigMatch::Same,
            Some(on_host) if self.root.would_hold(&on_host) && !self.root.exists(&on_host)? => {
                ConfigMatch::Missing
            }
            Some(_) => ConfigMatch::Other,
        };
        Ok(Located { value: ConfigUse { path, file }, origin })
    }
}

fn located(value: &str, origin: Origin) -> Option<Located<String>> {
    (!value.is_empty()).then(|| Located { value: value.into(), origin })
}

fn items<'a>(node: &'a Node, path: &[&str]) -> &'a [Node] {
    node.at(path).map_or(&[], Node::items)
}

/// Where a path in a container is on the host. Of a pod with no volumes, nothing can be told.
fn host_path(pod: &Node, container: &Node, path: &str) -> Option<String> {
    let mounts = items(container, &["volumeMounts"]);
    if mounts.is_empty() {
        return Some(path.into());
    }
    let covering = mounts.iter().filter_map(|mount| {
        Some((mount, Path::new(path).strip_prefix(mount.get("mountPath")?.as_str()?).ok()?))
    });
    let (mount, rest) = covering.min_by_key(|(_, rest)| rest.as_os_str().len())?;
    let name = |node: &'_ Node| node.get("name").and_then(Node::scalar);
    let volume = items(pod, &["spec", "volumes"]).iter().find(|v| name(v) == name(mount))?;
    let inside = mount.get("subPath").and_then(Node::as_str).unwrap_or_default();
    Some(format!("{}/{inside}/{}", volume.at(&["hostPath", "path"])?.as_str()?, rest.display()))
}
