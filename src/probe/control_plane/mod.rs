//! The cloud arguments of the API server and the controllers on this host.

mod processes;

use processes::Processes;

use crate::{
    facts::{
        Facts,
        control_plane::{Component, ConfigMatch, ConfigUse, ControlPlane},
        static_pods::StaticPods,
    },
    model::{
        Fact, Gap,
        static_pod::{Command, Program},
    },
    platform,
    root::{File, Root},
    syntax::{
        Format, Located, Origin,
        yaml::{self, Node, Value},
    },
};

/// The keys of a master config that hold a component's flags.
const MASTER_KEYS: [&str; 2] = ["apiServerArguments", "controllerArguments"];
const PROGRAMS: [Program; 2] = [Program::ApiServer, Program::ControllerManager];

pub fn read(root: &Root, known: &Facts) -> Result<ControlPlane, Gap> {
    let (next, platform) = (known.kubelet.get()?.next.get()?, known.platform()?);
    let kubelet_config = next.command.get("cloud-config").map(|path| path.value);
    let mut reader = Reader { root, kubelet_config, plane: ControlPlane::default() };
    match platform.cluster.control_plane {
        platform::ControlPlane::MasterConfig(path) => reader.master_config(path)?,
        platform::ControlPlane::StaticPods => reader.static_pods(known.static_pods.get()?)?,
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
    /// The kubelet's `--cloud-config`.
    kubelet_config: Option<String>,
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
                own.into_iter().chain(if same { self.kubelet_config.as_ref() } else { None });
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

    fn static_pods(&mut self, pods: &StaticPods) -> Result<(), Gap> {
        let is_read = pods.is_read == Fact::Known(true);
        let blocked = || Gap::blocked("control-plane.manifests", "a manifest could not be loaded");
        if let Some(gap) = pods.unread.first() {
            return Err(if is_read { blocked() } else { gap.clone() });
        }
        let in_use = pods.files.iter().filter(|file| !file.is_overridden);
        let commands = in_use.flat_map(|file| &file.manifest.pod).flat_map(|pod| &pod.commands);
        for command in commands.filter(|command| PROGRAMS.contains(&command.program)) {
            let config = command.flag("cloud-config");
            self.plane.components.push(Component {
                name: command.program.as_str(),
                origin: command.origin.clone(),
                provider: command.flag("cloud-provider"),
                config: config.map(|config| self.config(config, Some(command))).transpose()?,
            });
        }
        let has_pod = |program: Program| {
            self.plane.components.iter().any(|found| found.name == program.as_str())
        };
        let mut lost = pods.files.iter().map(|file| &file.manifest).filter(|manifest| {
            manifest.meant_for.is_some_and(|own| PROGRAMS.contains(&own) && !has_pod(own))
        });
        match lost.find_map(|manifest| manifest.refusal.clone()) {
            Some(_) if is_read => return Err(blocked()),
            Some(Located { value, origin }) => self.fault(origin, format!("it {value}")),
            None => {}
        }
        Ok(())
    }

    fn config(
        &self,
        Located { value: path, origin }: Located<String>,
        command: Option<&Command>,
    ) -> Result<Located<ConfigUse>, Gap> {
        // Of a pod with no volumes, nothing can be told.
        let on_host = match command {
            Some(command) if command.has_mounts() => command.on_host(&path),
            _ => Some(path.clone()),
        };
        let real = |path: &str| self.root.resolve(path).map(|real| real.path);
        let kubelets = self.kubelet_config.as_deref().map(real).transpose()?;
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
