//! What CRI-O makes of its flags and files. Follows `pkg/config/config.go`,
//! `internal/criocli/criocli.go` and `internal/config/cgmgr/`.

use std::sync::LazyLock;

use super::{
    Driver, Effect, Engine, Fault, Setup, Thing, by_default, cni, flags::Flags, schema::Schema,
    settings::Settings, shown,
};
use crate::syntax::{Located, yaml::Node};

pub const CONFIG: &str = "/etc/crio/crio.conf";
pub const DROP_INS: &str = "/etc/crio/crio.conf.d";
pub const STORAGE: &str = "/etc/containers/storage.conf";
pub const REGISTRIES: &str = "/etc/containers/registries.conf";

static KEYS: LazyLock<Schema> =
    LazyLock::new(|| Schema::new(include_str!("../../../data/runtime/crio.txt")));

#[derive(Default)]
pub struct Config {
    settings: Settings,
    faults: Vec<Fault>,
}

impl Config {
    /// Lays the next file over the earlier ones. `storage.conf` is the first.
    pub fn add(&mut self, path: &str, tree: &Node) {
        let file = Settings::decode(&KEYS.keys(None), path, &[], tree);
        self.faults.extend(file.mistyped(Effect::Exits));
        self.settings.merge(file, |path| path);
    }

    pub fn start(self, flags: &Flags) -> Setup {
        let mut setup = Setup { faults: self.faults, ..Setup::default() };
        let start = Start { settings: &self.settings, flags };
        if let Some(level) = start.value("log-level", &["crio", "runtime", "log_level"]) {
            setup.logs_at(&level);
        }
        let socket = start.value("listen", &["crio", "api", "listen"]);
        setup.socket = Some(socket.unwrap_or_else(|| by_default(Engine::Crio.socket(), CONFIG)));
        if let Some(image) = start.value("pause-image", &["crio", "image", "pause_image"]) {
            setup.starts_pods_from(image);
        }
        start.storage(&mut setup);
        start.cgroups(&mut setup);
        start.runtime(&mut setup);
        start.network(&mut setup);
        setup
    }
}

struct Start<'a> {
    settings: &'a Settings,
    flags: &'a Flags,
}

impl Start<'_> {
    fn value(&self, flag: &str, key: &[&str]) -> Option<Located<String>> {
        self.flags.text(&[flag]).or_else(|| self.settings.text(key))
    }

    fn storage(&self, setup: &mut Setup) {
        let shared = |key| self.settings.text(&["storage", key]);
        let root = self.value("root", &["crio", "root"]).or_else(|| shared("graphroot"));
        let root = root.unwrap_or_else(|| by_default("/var/lib/containers/storage", CONFIG));
        setup.makes("root", &root, Effect::Exits);
        setup.root = Some(root);
        let driver = self.value("storage-driver", &["crio", "storage_driver"]);
        if let Some(driver) = driver.or_else(|| shared("driver")) {
            let drivers = ["overlay", "overlay2", "vfs", "btrfs", "zfs", "aufs", "devicemapper"];
            setup.one_of("the storage driver", &driver, &drivers, Effect::Exits);
            setup.snapshotter = Some(driver);
        }
    }

    fn cgroups(&self, setup: &mut Setup) {
        let manager = self.value("cgroup-manager", &["crio", "runtime", "cgroup_manager"]);
        let manager = manager.unwrap_or_else(|| by_default("systemd", CONFIG));
        setup.one_of("cgroup_manager", &manager, &["systemd", "cgroupfs"], Effect::Exits);
        let Some(driver) = Driver::named(&manager.value) else { return };
        let own =
            self.default_runtime().and_then(|name| self.of_runtime(&name.value, "monitor_cgroup"));
        if let Some(cgroup) =
            self.value("conmon-cgroup", &["crio", "runtime", "conmon_cgroup"]).or(own)
            && cgroup.value != "pod"
            && (driver == Driver::Cgroupfs || !cgroup.value.ends_with(".slice"))
        {
            // Recent releases forgive what used to be the default.
            let effect = if cgroup.value == "system.slice" { Effect::Risk } else { Effect::Exits };
            setup.faults.push(Fault::new("bad-value", effect, &cgroup.origin).says(
                format!(
                    "conmon's cgroup cannot be `{}` under {}",
                    shown(&cgroup.value),
                    manager.value
                ),
                "Set it to \"pod\".",
            ));
        }
        setup.driver = Some(Located { value: driver, origin: manager.origin });
    }

    fn default_runtime(&self) -> Option<Located<String>> {
        self.value("default-runtime", &["crio", "runtime", "default_runtime"])
    }

    fn of_runtime(&self, name: &str, key: &str) -> Option<Located<String>> {
        self.settings.text(&["crio", "runtime", "runtimes", name, key])
    }

    fn runtime(&self, setup: &mut Setup) {
        for (flag, key) in [("conmon", "conmon"), ("pinns-path", "pinns_path")] {
            if let Some(program) = self.value(flag, &["crio", "runtime", key]) {
                setup.runs(key, &program, Effect::Exits);
            }
        }
        for (key, separator, form) in
            [("default_ulimits", '=', "name=soft:hard"), ("default_sysctls", '=', "key=value")]
        {
            let items = self.settings.strings(&["crio", "runtime", key]);
            if let Some(item) =
                items.iter().find(|it| !it.value.is_empty() && !it.value.contains(separator))
            {
                let fault = Fault::new("bad-value", Effect::Exits, &item.origin);
                let problem = format!("an item of `{key}` is not {form}");
                setup.faults.push(fault.says(problem, format!("Write it as {form}.")));
            }
        }
        let Some(name) = self.default_runtime() else {
            let fault =
                Fault::new("missing-program", Effect::Exits, &by_default("", CONFIG).origin);
            let fault = fault.says("the default OCI runtime, crun or runc,", "Install it.");
            if self.settings.names(&["crio", "runtime", "runtimes"]).is_empty() {
                setup.needs.push(fault.unless(Thing::AnyProgram(&["crun", "runc"])));
            }
            return;
        };
        let has_table = self.settings.get(&["crio", "runtime", "runtimes", &name.value]).is_some();
        if !has_table && !["runc", "crun"].contains(&name.value.as_str()) {
            return setup.faults.push(Fault::new("cri-setting", Effect::Exits, &name.origin).says(
                format!("the default runtime `{}` has no table", shown(&name.value)),
                "Add it under [crio.runtime.runtimes], or correct default_runtime.",
            ));
        }
        let program = self.of_runtime(&name.value, "runtime_path");
        setup.runs("the OCI runtime", program.as_ref().unwrap_or(&name), Effect::Exits);
        if let Some(monitor) = self.of_runtime(&name.value, "monitor_path") {
            setup.runs("the monitor", &monitor, Effect::Exits);
        }
        if let Some(kind) = self.of_runtime(&name.value, "runtime_type") {
            setup.one_of("runtime_type", &kind, &["oci", "vm", "pod"], Effect::Exits);
        }
    }

    /// Follows ocicni's `loadNetworks`.
    fn network(&self, setup: &mut Setup) {
        // Distributions build it with their own directory as a default.
        let mut places = cni::Places::new(CONFIG, &[cni::PLUGINS, "/usr/libexec/cni"]);
        places.set_plugins(&self.settings.strings(&["crio", "network", "plugin_dirs"]));
        places.set_plugins(&self.flags.values(&["cni-plugin-dir"]));
        let deprecated = self.settings.text(&["crio", "network", "plugin_dir"]);
        places.plugins.extend(
            deprecated.filter(|it| !it.value.is_empty()).map(|it| super::absolute(&it.value)),
        );
        places.set_configs(self.value("cni-config-dir", &["crio", "network", "network_dir"]));
        let name = self.value("cni-default-network", &["crio", "network", "cni_default_network"]);
        places.choice = cni::Choice::FirstValid(name.map(|name| shown(&name.value)));
        places.runs_loopback = false;
        setup.cni = Some(places);
    }
}
