//! What in a runtime's unit keeps it from starting, or from running pods. Follows systemd's
//! `condition.c`, `service.c` and `exec-invoke.c`.

use std::path::Path;

use super::{Effect, Fault, Setup, Thing, shown};
use crate::{
    model::{
        kubelet::go,
        path::{beside, file_name},
        systemd::Service,
    },
    syntax::{Located, unit::boolean},
};

const REMOVE: &str = "Remove this line, and run `systemctl daemon-reload`.";

/// `writes` are the directories that the runtime writes to.
pub fn judge(service: &Service, writes: &[String], pings_watchdog: bool) -> Setup {
    let mut unit = Unit { service, setup: Setup::default() };
    unit.conditions();
    unit.steps();
    unit.kind(pings_watchdog);
    unit.identity();
    unit.paths(writes);
    unit.sandbox();
    unit.limits();
    unit.setup
}

struct Unit<'a> {
    service: &'a Service,
    setup: Setup,
}

impl<'a> Unit<'a> {
    fn last(&self, key: &str) -> Option<&'a Located<String>> {
        self.service.directive(key).last()
    }

    fn switched_on(&self, key: &str) -> Option<&'a Located<String>> {
        self.last(key).filter(|line| boolean(&line.value) == Some(true))
    }

    fn refuse(&mut self, key: &str, line: &Located<String>, effect: Effect, why: &str) {
        let problem = format!("{key}={} {why}", shown(&line.value));
        self.setup.faults.push(Fault::new("unit", effect, &line.origin).says(problem, REMOVE));
    }

    /// Passes over a name with a specifier or a variable in it.
    fn need(&mut self, key: &str, line: &Located<String>, name: &str, thing: fn(String) -> Thing) {
        if !name.contains(['%', '$', '"', '\'']) {
            let fault = Fault::new("unit", Effect::Exits, &line.origin).says(
                format!("{key}= names {}, which", shown(name)),
                "Correct or remove this line, and run `systemctl daemon-reload`.",
            );
            self.setup.needs.push(fault.unless(thing(name.to_owned())));
        }
    }

    fn conditions(&mut self) {
        let keys = "ConditionPathExists ConditionPathIsDirectory ConditionPathIsMountPoint \
            ConditionDirectoryNotEmpty ConditionFileNotEmpty ConditionFileIsExecutable \
            AssertPathExists AssertPathIsDirectory AssertPathIsMountPoint";
        for key in keys.split(' ') {
            let thing = if key.ends_with("MountPoint") { Thing::MountPoint } else { Thing::Path };
            for line in self.service.directive(key) {
                match line.value.strip_prefix('!') {
                    Some(path) if key.ends_with("Exists") => {
                        self.need(key, line, path, Thing::NoPath)
                    }
                    None if line.value.starts_with('/') => self.need(key, line, &line.value, thing),
                    _ => {}
                }
            }
        }
        for key in ["Requires", "Requisite", "BindsTo"] {
            for line in self.service.directive(key) {
                // Mounts and devices are units without having a file.
                let has_file = |name: &&str| {
                    [".service", ".socket", ".target"].iter().any(|kind| name.ends_with(kind))
                        && !name.contains('@')
                };
                for name in line.value.split_ascii_whitespace().filter(has_file) {
                    self.need(key, line, name, Thing::Unit);
                }
            }
        }
    }

    /// The commands around the start that must succeed, as far as their words tell.
    fn steps(&mut self) {
        for key in ["ExecCondition", "ExecStartPre", "ExecStartPost"] {
            for (index, line) in self.service.directive(key).iter().enumerate() {
                let command = line.value.trim_start_matches(['+', '!', ':']);
                let words = Vec::from_iter(command.split_ascii_whitespace());
                let Some((program, rest)) = words.split_first() else { continue };
                if program.starts_with(['-', '@']) {
                    continue;
                }
                // The first of these is looked for with the main command. An earlier one may make
                // a later one's program, but hardly among the system's own.
                let is_lasting = !program.starts_with("/run/") && !program.starts_with("/tmp/");
                if is_lasting
                    && (key != "ExecStartPre" || index > 0)
                    && !["true", "false"].contains(&file_name(program))
                {
                    self.need(key, line, program, Thing::Program);
                }
                let script = rest.get(1..).unwrap_or_default().join(" ");
                let fails = ["exit 1", "false"].contains(&script.trim_matches(['"', '\'']));
                match (file_name(program), rest) {
                    ("false", _) => self.fails(key, line),
                    ("sh" | "bash", ["-c", ..]) if fails => self.fails(key, line),
                    ("test", ["-e" | "-f" | "-d" | "-x" | "-s", path]) => {
                        self.need(key, line, path, Thing::Path);
                    }
                    ("mountpoint", [path] | ["-q", path]) => {
                        self.need(key, line, path, Thing::MountPoint);
                    }
                    ("modprobe", [module]) => self.need(key, line, module, Thing::KernelModule),
                    _ => {}
                }
            }
        }
    }

    fn fails(&mut self, key: &str, line: &Located<String>) {
        let fault = Fault::new("unit", Effect::Exits, &line.origin);
        self.setup.faults.push(fault.says(format!("this {key}= command always fails"), REMOVE));
    }

    fn kind(&mut self, pings_watchdog: bool) {
        if let Some(line) = self.last("Type")
            && ["forking", "oneshot", "dbus"].contains(&line.value.as_str())
        {
            let why = "has systemd wait for a sign that this daemon never gives";
            self.refuse("Type", line, Effect::Exits, why);
        }
        let is_set = |line: &&Located<String>| seconds(&line.value).is_some_and(|time| time > 0.0);
        if let Some(line) = self.last("WatchdogSec").filter(is_set)
            && !pings_watchdog
        {
            let why = "has systemd kill a daemon that, like this one, sends no keep-alive";
            self.refuse("WatchdogSec", line, Effect::Exits, why);
        }
        if let Some(line) = self.last("RuntimeMaxSec").filter(is_set) {
            self.refuse("RuntimeMaxSec", line, Effect::Risk, "has systemd stop it after that time");
        }
        if let Some(line) = self.last("TimeoutStartSec").filter(is_set)
            && seconds(&line.value) < Some(0.1)
        {
            self.refuse("TimeoutStartSec", line, Effect::Exits, "ends before it is ready");
        }
    }

    fn identity(&mut self) {
        if let Some(line) = self.last("User").filter(|user| !["root", "0"].contains(&&*user.value))
        {
            self.refuse("User", line, Effect::Exits, "is not root, which a runtime must be");
        }
        if let Some(line) = self.last("Group").filter(|group| group.value.parse::<u32>().is_err()) {
            self.need("Group", line, &line.value, Thing::Group);
        }
    }

    fn paths(&mut self, writes: &[String]) {
        for key in ["WorkingDirectory", "RootDirectory"] {
            if let Some(line) = self.last(key).filter(|line| line.value.starts_with('/')) {
                self.need(key, line, &line.value, Thing::Path);
            }
        }
        for key in ["StandardOutput", "StandardError"] {
            if let Some(line) = self.last(key)
                && let Some(("file" | "append" | "truncate", path)) = line.value.split_once(':')
            {
                self.need(key, line, &beside(path, ""), Thing::Path);
            }
        }
        let covers = |line: &Located<String>, directory: &str| {
            let mut paths = line.value.split_ascii_whitespace();
            paths.any(|path| Path::new(directory).starts_with(path.trim_start_matches(['-', '+'])))
        };
        let opened = self.service.directive("ReadWritePaths");
        let closed = Vec::from_iter(
            writes.iter().filter(|directory| !opened.iter().any(|line| covers(line, directory))),
        );
        if let Some(line) = self.last("ProtectSystem").filter(|line| line.value == "strict")
            && let Some(directory) = closed.first()
        {
            let why = format!("makes {} read-only", shown(directory));
            self.refuse("ProtectSystem", line, Effect::Exits, &why);
        }
        let keys = "ReadOnlyPaths InaccessiblePaths ReadWritePaths BindPaths BindReadOnlyPaths";
        for (index, key) in keys.split(' ').enumerate() {
            for line in self.service.directive(key) {
                let shut = closed.iter().find(|directory| index < 2 && covers(line, directory));
                if let Some(directory) = shut {
                    let why = format!("keeps it from writing to {}", shown(directory));
                    self.refuse(key, line, Effect::Exits, &why);
                    continue;
                }
                for word in line.value.split_ascii_whitespace().filter(|it| it.starts_with('/')) {
                    self.need(key, line, word.split(':').next().unwrap_or(word), Thing::Path);
                }
            }
        }
    }

    /// The shims, runc and the CNI plugins are the runtime's children, and share its sandbox.
    fn sandbox(&mut self) {
        for (key, effect, why) in [
            ("DynamicUser", Effect::Exits, "takes root away from it"),
            ("PrivateUsers", Effect::NoPods, "takes away its privileges on the host"),
            ("PrivateNetwork", Effect::NoPods, "cuts it and its pods off from the host's network"),
            ("PrivateDevices", Effect::NoPods, "takes away CAP_MKNOD, which containers are given"),
            ("ProtectControlGroups", Effect::NoPods, "keeps runc from setting up cgroups"),
            ("RestrictNamespaces", Effect::NoPods, "keeps it from making namespaces"),
        ] {
            if let Some(line) = self.switched_on(key) {
                self.refuse(key, line, effect, why);
            }
        }
        for (key, needed) in [
            (
                "CapabilityBoundingSet",
                &["CAP_SYS_ADMIN", "CAP_NET_ADMIN", "CAP_NET_RAW", "CAP_MKNOD"][..],
            ),
            ("RestrictAddressFamilies", &["AF_UNIX", "AF_NETLINK"]),
            ("SystemCallFilter", &["@mount"]),
        ] {
            let lines = self.service.directive(key);
            let Some(first) = lines.first() else { continue };
            let is_allowed = |name: &&&str| {
                let has =
                    |line: &&Located<String>| line.value.split([' ', '~']).any(|it| it == **name);
                lines.iter().rfind(has).unwrap_or(first).value.starts_with('~')
                    != lines.iter().any(|line| has(&line))
            };
            if let Some(name) = needed.iter().find(|name| !is_allowed(name)) {
                let problem = format!("{key}= leaves it without {name}");
                let fault = Fault::new("unit", Effect::NoPods, &first.origin);
                self.setup.faults.push(fault.says(problem, REMOVE));
            }
        }
    }

    fn limits(&mut self) {
        // Up to the first figure the daemon and one pod's shim do not fit; up to the second, few do.
        for (key, fatal, scarce) in [
            ("LimitNOFILE", 24.0, 512.0),
            ("TasksMax", 24.0, 256.0),
            ("MemoryMax", 17e6, 135e6),
            ("MemoryLimit", 17e6, 135e6),
        ] {
            let Some(line) = self.last(key) else { continue };
            // Go raises the soft limit on files to the hard one.
            let hard = line.value.rsplit(':').next().unwrap_or_default();
            let suffix = if hard.ends_with(['K', 'M', 'G']) { "i" } else { "" };
            match go::quantity(&format!("{hard}{suffix}")).filter(|limit| *limit > 0.0) {
                Some(limit) if limit <= fatal => {
                    self.refuse(key, line, Effect::NoPods, "is too little for it and a pod's shim");
                }
                Some(limit) if limit <= scarce => {
                    self.refuse(key, line, Effect::Risk, "leaves room for only a few pods");
                }
                _ => {}
            }
        }
    }
}

/// A time span of systemd's, in its usual spellings.
pub fn seconds(text: &str) -> Option<f64> {
    let text = text.replace("min", "m").replace("sec", "s").replace(' ', "");
    text.parse().ok().filter(|time: &f64| time.is_finite()).or_else(|| go::duration(&text))
}
