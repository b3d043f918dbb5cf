//! One of CRI's runtimes. Follows `ValidateRuntimeConfig` in `cri/config/config.go`, and for the
//! shim `resolveRuntimePath` in `runtime/v2/`.

use super::{load::Config, plugins};
use crate::{
    model::runtime::{Driver, Effect, Fault, Setup, Thing, absolute, by_default, shown},
    syntax::{Located, Origin},
};

const RUNC_V2: &str = "io.containerd.runc.v2";
const RUNC_V1: &str = "io.containerd.runc.v1";
const LINUX_V1: &str = "io.containerd.runtime.v1.linux";
pub const RUNTIMES: [&str; 3] = ["cri", "containerd", "runtimes"];

pub fn invalid(origin: &Origin) -> Fault {
    Fault::new("cri-setting", Effect::NoCri, origin)
}

/// One of CRI's runtimes.
pub struct Handler<'a> {
    config: &'a Config<'a>,
    name: String,
    table: Vec<String>,
}

impl<'a> Handler<'a> {
    pub fn named(config: &'a Config, name: &str) -> Self {
        let table = RUNTIMES.into_iter().chain([name]).map(str::to_owned).collect();
        Self { config, name: name.to_owned(), table }
    }

    pub fn default_one(config: &'a Config) -> Result<Self, Fault> {
        let settings = &config.plugins;
        let table = ["cri", "containerd", "default_runtime"].map(str::to_owned).to_vec();
        let deprecated = Self { config, name: "default".to_owned(), table };
        if deprecated.text(&["runtime_type"]).is_some() {
            return Ok(deprecated);
        }
        let name = settings.string(&["cri", "containerd", "default_runtime_name"]);
        // In 1.x a `runtimes` table takes the place of the built-in one, which holds runc.
        let replaced_at = if config.build.is_2() { None } else { settings.get(&RUNTIMES) };
        let wanted = name.as_ref().map_or("runc", |name| &name.value);
        let names = settings.names(&RUNTIMES);
        let origin = name.as_ref().map(|name| &name.origin).or(replaced_at.map(|at| &at.origin));
        let is_built_in = wanted == "runc" && replaced_at.is_none();
        match origin {
            Some(origin) if !is_built_in && !names.contains(&wanted) => Err(invalid(origin).says(
                format!("the default runtime `{}` has no table under `runtimes`", shown(wanted)),
                "Add that table with its runtime_type, or correct default_runtime_name.",
            )),
            _ => Ok(Self::named(config, wanted)),
        }
    }

    fn path<'p>(&'p self, keys: &[&'p str]) -> Vec<&'p str> {
        self.table.iter().map(String::as_str).chain(keys.iter().copied()).collect()
    }

    fn text(&self, keys: &[&str]) -> Option<Located<String>> {
        self.config.plugins.text(&self.path(keys))
    }

    fn switched_on(&self, keys: &[&str]) -> Option<&Origin> {
        self.config.plugins.switched_on(&self.path(keys))
    }

    fn written_at(&self, keys: &[&str]) -> Option<Origin> {
        self.config.plugins.get(&self.path(keys)).map(|setting| setting.origin.clone())
    }

    /// 2.x keeps the built-in type of runc when a file leaves it out.
    fn kind(&self) -> Option<Located<String>> {
        let is_built_in = self.name == "runc"
            && self.written_at(&["runtime_type"]).is_none()
            && (self.config.build.is_2() || self.written_at(&[]).is_none());
        if is_built_in {
            return Some(by_default(RUNC_V2, self.config.main));
        }
        self.text(&["runtime_type"])
    }

    fn is_linux_v1(&self) -> bool {
        self.kind().is_some_and(|kind| kind.value == LINUX_V1)
    }

    /// What the plugin asks of every runtime, used or not.
    pub fn validate(&self, setup: &mut Setup) {
        for key in ["runtime_engine", "runtime_root"] {
            if let Some(value) = self.text(&[key])
                && !self.is_linux_v1()
            {
                let fix = "Remove it; the keys under `options` are BinaryName and Root.";
                setup.faults.push(only_linux_v1(key, &value.origin, fix));
            }
        }
        let all_devices = "privileged_without_host_devices_all_devices_allowed";
        if let Some(origin) = self.switched_on(&[all_devices])
            && self.switched_on(&["privileged_without_host_devices"]).is_none()
        {
            let problem = format!("`{all_devices}` needs `privileged_without_host_devices`");
            setup.faults.push(invalid(origin).says(problem, "Set both, or neither."));
        }
        if let Some(origin) = self.switched_on(&["cgroup_writable"]) {
            setup.needs_cgroup_v2 = Some(origin.clone());
        }
        if let Some(io) = self.text(&["io_type"]) {
            setup.one_of("io_type", &io, &["fifo", "streaming"], Effect::NoCri);
        }
        if let Some(path) = self.text(&["base_runtime_spec"]) {
            let fault = invalid(&path.origin).says(
                format!("base_runtime_spec {}", shown(&path.value)),
                "Write that file with `ctr oci spec`, or remove the setting.",
            );
            setup.needs.push(fault.unless(Thing::JsonFile(absolute(&path.value))));
        }
    }

    /// What a pod asks of the default runtime.
    pub fn starts_pods(&self, setup: &mut Setup) {
        let (settings, main) = (&self.config.plugins, self.config.main);
        let Some(kind) = self.kind() else {
            let origin = self.written_at(&[]).unwrap_or_else(|| Origin::file(main));
            return setup.faults.push(Fault::new("runtime-type", Effect::NoPods, &origin).says(
                format!("the default runtime `{}` has no runtime_type", shown(&self.name)),
                format!("Add runtime_type = \"{RUNC_V2}\" to its table."),
            ));
        };
        let old_driver = settings.switched_on(&["cri", "systemd_cgroup"]);
        if !self.is_linux_v1() {
            let fix = "Remove it, and set SystemdCgroup = true under the runtime's `options`.";
            setup.faults.extend(old_driver.map(|at| only_linux_v1("systemd_cgroup", at, fix)));
            let no_pivot = settings.switched_on(&["cri", "containerd", "no_pivot"]);
            setup.faults.extend(no_pivot.map(|at| only_linux_v1("no_pivot", at, "Remove it.")));
        }
        self.shim(&kind, setup);
        if kind.value == LINUX_V1 {
            let value = if old_driver.is_some() { Driver::Systemd } else { Driver::Cgroupfs };
            setup.driver = Some(Located { value, origin: kind.origin.clone() });
        } else if [RUNC_V1, RUNC_V2].contains(&kind.value.as_str()) {
            self.runc(&kind.origin, setup);
        }
        if let Some(snapshotter) = self.text(&["snapshotter"]) {
            plugins::loads_snapshotter(self.config, &snapshotter, Effect::NoPods, setup);
        }
        if let Some(sandboxer) = self.text(&["sandboxer"]).or(self.text(&["sandbox_mode"]))
            && self.config.build.is_2()
            && self.config.top.get(&["proxy_plugins", &sandboxer.value]).is_none()
        {
            setup.one_of("the sandboxer", &sandboxer, &["podsandbox", "shim"], Effect::NoPods);
        }
    }

    fn shim(&self, kind: &Located<String>, setup: &mut Setup) {
        let refuse = |problem: &str| {
            Fault::new("runtime-type", Effect::NoPods, &kind.origin).says(
                format!("runtime_type `{}` {problem}", shown(&kind.value)),
                format!("Use \"{RUNC_V2}\"."),
            )
        };
        if [RUNC_V1, LINUX_V1].contains(&kind.value.as_str()) {
            if self.config.build.is_2() {
                return setup.faults.push(refuse("was removed in 2.0"));
            }
            setup.cgroup_v1_shim = Some(kind.origin.clone());
        }
        if kind.value.ends_with("/containerd-shim-runc-v2")
            && self.written_at(&["options"]).is_some()
        {
            return setup.faults.push(refuse("is a path, for which the options are not runc's"));
        }
        let path =
            if self.config.build.since(1, 7, 0) { self.text(&["runtime_path"]) } else { None };
        let program = match kind.value.rsplit('.').collect::<Vec<_>>()[..] {
            _ if kind.value == LINUX_V1 => "containerd-shim".to_owned(),
            _ if kind.value.starts_with('/') => kind.value.clone(),
            [version, name, ..] => format!("containerd-shim-{name}-{version}"),
            _ if path.is_some() => String::new(),
            _ => return setup.faults.push(refuse("names no shim")),
        };
        let program = path.unwrap_or(Located { value: program, origin: kind.origin.clone() });
        setup.runs("the shim", &program, Effect::NoPods);
    }

    fn runc(&self, chosen_at: &Origin, setup: &mut Setup) {
        let settings = &self.config.plugins;
        for key in settings.names(&self.path(&["options"])) {
            let option = settings.get(&self.path(&["options", key]));
            setup.faults.extend(option.and_then(|option| option.mistyped(Effect::NoPods)));
        }
        let runc = Located { value: "runc".to_owned(), origin: chosen_at.clone() };
        let program = self.text(&["options", "BinaryName"]).unwrap_or(runc);
        setup.runs("the OCI runtime", &program, Effect::NoPods);
        if let Some(root) = self.text(&["options", "Root"]) {
            setup.makes("runc's Root", &root, Effect::NoPods);
        }
        if let Some(cgroup) = self.text(&["options", "ShimCgroup"]) {
            setup.joins("ShimCgroup", cgroup, false, Effect::NoPods);
        }
        let key = ["options", "SystemdCgroup"];
        let value = self.switched_on(&key).map_or(Driver::Cgroupfs, |_| Driver::Systemd);
        let origin = self.written_at(&key).or_else(|| self.written_at(&["options"]));
        setup.driver = Some(Located { value, origin: origin.unwrap_or_else(|| chosen_at.clone()) });
    }
}

fn only_linux_v1(key: &str, origin: &Origin, fix: &str) -> Fault {
    invalid(origin).says(format!("`{key}` works only with the shim {LINUX_V1}"), fix)
}
