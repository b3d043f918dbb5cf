//! What dockerd makes of its flags and `daemon.json`, and where its shim looks for a network.
//! Follows moby's `daemon/config/config.go` and `daemon/daemon_unix.go`.

use std::sync::LazyLock;

use super::{
    Driver, Effect, Fault, Setup, by_default, cni, flags::Flags, schema::Schema,
    settings::Settings, shown,
};
use crate::{
    model::Version,
    syntax::{Located, Origin, yaml::Node},
};

pub const CONFIG: &str = "/etc/docker/daemon.json";
/// The newest release whose keys the schema has.
const NEWEST: u32 = 29;
/// The keys whose flags have other names.
const FLAGS: [(&str, &[&str]); 12] = [
    ("hosts", &["host", "H"]),
    ("exec-opts", &["exec-opt"]),
    ("storage-opts", &["storage-opt"]),
    ("log-opts", &["log-opt"]),
    ("labels", &["label"]),
    ("insecure-registries", &["insecure-registry"]),
    ("registry-mirrors", &["registry-mirror"]),
    ("default-ulimits", &["default-ulimit"]),
    ("runtimes", &["add-runtime"]),
    ("storage-driver", &["storage-driver", "s"]),
    ("log-level", &["log-level", "l"]),
    ("debug", &["debug", "D"]),
];

static KEYS: LazyLock<Schema> =
    LazyLock::new(|| Schema::new(include_str!("../../../data/runtime/docker.txt")));

pub struct Daemon<'a> {
    pub release: Option<Version>,
    pub flags: &'a Flags,
    pub path: &'a str,
    /// `None` where a copy does not show the cgroup version.
    pub has_cgroup_v2: Option<bool>,
}

impl Daemon<'_> {
    pub fn start(&self, tree: &Node) -> Setup {
        let settings = Settings::decode(&KEYS.keys(None), self.path, &[], tree);
        let mut setup = Setup::default();
        setup.faults.extend(settings.mistyped(Effect::Exits));
        for entry in tree.entries() {
            let origin = Origin::line(self.path, entry.line);
            setup.faults.extend(self.refused_key(&settings, &entry.key, &origin));
        }
        let value = |key: &str| self.flags.text(&[key]).or_else(|| settings.text(&[key]));
        if let Some(level) = value("log-level") {
            setup.logs_at(&level);
        }
        let root = value("data-root").or_else(|| value("graph"));
        let root = root.unwrap_or_else(|| by_default("/var/lib/docker", self.path));
        setup.makes("data-root", &root, Effect::Exits);
        setup.root = Some(root);
        setup.snapshotter = value("storage-driver");
        self.storage_driver(&mut setup);
        self.cgroups(&settings, &mut setup);
        for mirror in settings.strings(&["registry-mirrors"]) {
            if !mirror.value.starts_with("http://") && !mirror.value.starts_with("https://") {
                let fault = Fault::new("registry", Effect::Exits, &mirror.origin);
                setup.faults.push(fault.says("a mirror is no URL", "Start it with https://."));
            }
        }
        if let Some(name) = settings.text(&["default-runtime"]) {
            let is_built_in = name.value == "runc" || name.value.contains('.');
            let is_added = !self.flags.values(&["add-runtime"]).is_empty();
            if let Some(program) = settings.text(&["runtimes", &name.value, "path"]) {
                setup.runs("the OCI runtime", &program, Effect::NoPods);
            } else if !is_built_in
                && !is_added
                && settings.get(&["runtimes", &name.value]).is_none()
            {
                setup.faults.push(Fault::new("cri-setting", Effect::Exits, &name.origin).says(
                    format!("the default runtime `{}` is not among `runtimes`", shown(&name.value)),
                    "Add it there, or correct default-runtime.",
                ));
            }
        }
        setup
    }

    fn refused_key(&self, settings: &Settings, key: &str, origin: &Origin) -> Option<Fault> {
        let fault = Fault::new("docker-key", Effect::Exits, origin);
        if settings.get(&[key]).is_none() {
            let is_newer = self.release.is_some_and(|release| release.major > NEWEST);
            let fault =
                Fault { effect: if is_newer { Effect::Risk } else { Effect::Exits }, ..fault };
            return Some(fault.says("dockerd knows no such key", "Correct the key, or remove it."));
        }
        let own = [key];
        let names =
            FLAGS.iter().find(|(known, _)| *known == key).map_or(&own[..], |(_, names)| names);
        let flag = self.flags.all.iter().find(|flag| names.contains(&flag.name.as_str()))?;
        let problem = format!("`{key}` is also given as a flag, at {}", flag.origin);
        Some(fault.says(problem, "Remove one of the two."))
    }

    fn storage_driver(&self, setup: &mut Setup) {
        let (Some(driver), Some(release)) = (&setup.snapshotter, self.release) else { return };
        let removed_in = match driver.value.as_str() {
            "aufs" | "overlay" => 24,
            "devicemapper" => 25,
            _ => return,
        };
        if release.major >= removed_in {
            setup.faults.push(Fault::new("snapshotter", Effect::Exits, &driver.origin).says(
                format!("Docker {removed_in} removed the storage driver {}", driver.value),
                "Drain the node, and change to overlay2.",
            ));
        }
    }

    fn cgroups(&self, settings: &Settings, setup: &mut Setup) {
        let mut options =
            [self.flags.values(&["exec-opt"]), settings.strings(&["exec-opts"])].concat();
        let Some(option) = options.pop() else {
            let driver = |is_v2| if is_v2 { Driver::Systemd } else { Driver::Cgroupfs };
            let origin = Origin::file(self.path);
            setup.driver = self.has_cgroup_v2.map(|is_v2| Located { value: driver(is_v2), origin });
            return;
        };
        let name =
            option.value.split_once('=').filter(|(key, _)| key.trim() == "native.cgroupdriver");
        match name.and_then(|(_, name)| Driver::named(name.trim())) {
            Some(value) => setup.driver = Some(Located { value, origin: option.origin }),
            None => setup.faults.push(Fault::new("bad-value", Effect::Exits, &option.origin).says(
                "this exec option names no cgroup driver",
                "Write native.cgroupdriver=systemd or native.cgroupdriver=cgroupfs.",
            )),
        }
    }
}

/// For dockershim and cri-dockerd, which have the same flags. Follows `getDefaultCNINetwork`.
pub fn network(file: &str, flag: impl Fn(&str) -> Option<Located<String>>) -> cni::Places {
    let mut places = cni::Places::new(file, &[cni::PLUGINS]);
    if let Some(Located { value, origin }) = flag("cni-bin-dir") {
        let located = |path: &str| Located { value: path.to_owned(), origin: origin.clone() };
        places.set_plugins(&Vec::from_iter(value.split(',').map(located)));
    }
    places.set_configs(flag("cni-conf-dir"));
    places.choice = cni::Choice::FirstValid(None);
    places
}
