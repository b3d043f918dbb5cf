//! What the parts of the forecast share: the next boot's jobs, and what becomes of a path in it.

use std::{
    cell::{OnceCell, RefCell},
    collections::BTreeSet,
    os::unix::fs::FileExt,
    path::Path,
};

use super::memory::{Loss, Memory};
use crate::{
    facts::{
        Facts,
        boot_scripts::Command,
        boot_units::{Certainty, Fault, Obstacle},
    },
    model::{
        Gap,
        boot_units::{
            Transaction, Unit, implied,
            step::{self, Script, Source, Step},
        },
        path::file_name,
        runtime::shown,
        systemd::{MAX_VALUE, Manager},
    },
    root::{Cause, Root, Watch},
    syntax::{Origin, fstab},
};

/// What systemd, the runtimes and the host's own daemons keep under `/run`.
const OF_THE_SYSTEM: &str = "systemd udev dbus lock NetworkManager resolvconf netconfig cloud-init \
    metadata torcx ostree ostree-booted containerd crio docker docker.sock current-system";
const OF_PACKAGES: [&str; 6] = ["/usr/bin/", "/usr/sbin/", "/usr/lib", "/bin/", "/sbin/", "/lib/"];
/// First words of commands that write no file.
const READERS: &str = "if elif while until test [ [[ ! . source rm ls stat mountpoint sh bash";
/// Programs that write only the files that their words name.
const TOOLS: &str = "true false sleep test echo modprobe sysctl swapoff mkdir touch rm cp mv ln \
    install chmod chown mount mountpoint ip iptables logger systemctl";

pub struct Boot<'a> {
    pub root: &'a Root,
    pub known: &'a Facts,
    pub systemd: &'a Manager<'a>,
    pub memory: &'a Memory<'a>,
    pub transaction: Transaction<'a>,
    /// systemd's own units are here.
    pub is_whole: bool,
    /// A program or a config file that is missing here is missing on the node.
    pub shows_programs: bool,
    pub commands: OnceCell<Vec<String>>,
    /// The scripts of its units that could not be read.
    pub unread: RefCell<Vec<Gap>>,
}

/// What is at a path once the node has booted.
pub enum Fate {
    Stays,
    Lost(Loss),
    Missing,
    Unknown,
}

impl Boot<'_> {
    pub fn scripts(&self) -> &[Command] {
        self.known.boot_scripts.known().map_or(&[], |scripts| &scripts.commands)
    }

    /// Whether a service of the platform's sets the node up at each boot.
    pub fn has_starter(&self) -> bool {
        let starters = self.known.platform().map_or(&[][..], |it| it.kubelet.starters);
        starters.iter().any(|name| self.transaction.has_job(name))
    }

    pub fn is_started_by_command(&self, name: &str) -> bool {
        let verbs = ["start", "restart", "reload-or-restart", "enable"];
        let starts = |words: &[String]| step::systemctl(words, &verbs).iter().any(|it| it == name);
        self.scripts().iter().any(|command| starts(&command.words))
            || self.commands().iter().any(|text| {
                let words =
                    text.split_ascii_whitespace().skip_while(|it| !it.ends_with("systemctl"));
                starts(&Vec::from_iter(words.map(str::to_owned)))
            })
    }

    /// The text of a step's script. Those of packages are not read.
    pub fn script_text(&self, step: &Step) -> Option<String> {
        let path = match step.source() {
            Source::Text(text) => return Some(text.to_owned()),
            Source::File(path) => path,
            Source::Program(path) if OF_PACKAGES.iter().any(|it| path.starts_with(it)) => {
                return None;
            }
            Source::Program(path) => {
                self.interpreter(path).filter(|it| it.iter().any(|word| step::is_shell(word)))?;
                path
            }
        };
        let file = match self.root.read(path, Watch::Wake) {
            Ok(file) => file,
            Err(error) => {
                self.unread.borrow_mut().extend(error.hides_text().then(|| error.into()));
                return None;
            }
        };
        (file.bytes.len() <= MAX_VALUE).then(|| file.text().into_owned())
    }

    pub fn script(&self, step: &Step) -> Script {
        self.script_text(step)
            .map_or_else(|| Script::of_command(&step.words), |it| Script::parse(&it))
    }

    /// The words of a program's `#!` line.
    pub fn interpreter(&self, path: &str) -> Option<Vec<String>> {
        let mut head = [0; 128];
        let path = Some(path).filter(|path| step::is_plain_path(path))?;
        let length = self.root.with_file(path, |file, _| file.read_at(&mut head, 0)).ok()?;
        let line = head[..length].strip_prefix(b"#!")?.split(|byte| *byte == b'\n').next()?;
        let line = String::from_utf8_lossy(line);
        Some(line.split([' ', '\t']).filter(|it| !it.is_empty()).map(str::to_owned).collect())
    }

    /// The text of each command that runs at boot, with its redirections. A daemon's is left out.
    pub fn commands(&self) -> &[String] {
        self.commands.get_or_init(|| {
            let mut texts = Vec::new();
            let mut files = BTreeSet::from_iter(self.scripts().iter().map(|it| &it.origin.path));
            for unit in self.transaction.started() {
                for step in step::of(unit) {
                    files.remove(&step.line.origin.path);
                    let is_daemon = step::is_daemon(&step.words);
                    texts.extend(
                        self.script_text(&step).or((!is_daemon).then(|| step.words.join(" "))),
                    );
                }
            }
            let files = files.into_iter().filter_map(|path| self.root.read(path, Watch::No).ok());
            texts.extend(files.map(|file| file.text().into_owned()));
            let commands = texts.iter().flat_map(|text| text.split(['\n', ';', '&', '|']));
            commands.map(str::trim).filter(|it| !it.starts_with('#')).map(str::to_owned).collect()
        })
    }

    /// Whether a command that may write names this path, or the directory that holds it.
    fn is_written(&self, path: &str, with_directory: bool) -> bool {
        let parent = Path::new(path).parent().filter(|it| with_directory && it.iter().count() > 2);
        let parent = parent.and_then(Path::to_str);
        let is_listed = self.transaction.started().flat_map(|unit| &unit.lines).any(|line| {
            let is_own = |name| Path::new(path).starts_with(format!("/run/{name}"));
            line.key.starts_with("Listen") && line.value == path
                || line.key == "RuntimeDirectory" && line.value.split(' ').any(is_own)
        });
        is_listed
            || self.commands().iter().any(|text| {
                let (program, rest) = text.split_once([' ', '\t']).unwrap_or(("", text));
                let only_reads = READERS.split(' ').any(|it| it == file_name(program));
                let parent = parent.filter(|_| file_name(program) != "mkdir");
                // A single word is a program that is run, unless it sets a variable.
                (!program.is_empty() || rest.contains('='))
                    && (!only_reads || rest.contains('>') && !rest.contains("/dev/null"))
                    && parent.into_iter().chain([path]).any(|place| rest.contains(place))
            })
    }

    /// Whether the boot runs a program of this name, which then owns `/run/NAME`.
    fn runs_binary(&self, name: &str) -> bool {
        self.transaction.started().flat_map(step::of).any(|step| {
            file_name(&step.words[0]) == name
                && !step::is_daemon(&step.words)
                && self.script_text(&step).is_none()
        })
    }

    pub fn fate(&self, path: &str) -> Result<Fate, Gap> {
        if !step::is_plain_path(path) {
            return Ok(Fate::Unknown);
        }
        let is_there = match self.root.metadata(path) {
            Ok(_) => Some(true),
            Err(error) if matches!(error.cause, Cause::Unseen(_)) => return Err(error.into()),
            Err(error) => (error.is_fault() && self.shows_programs).then_some(false),
        };
        if let Some(loss) = self.memory.loss(path)? {
            let top = loss.path.trim_start_matches("/var").strip_prefix("/run/");
            let top = top.and_then(|rest| rest.split('/').next());
            let is_back = OF_THE_SYSTEM.split(' ').any(|it| Some(it) == top)
                && !loss.path.starts_with("/run/systemd/system/")
                || top.is_some_and(|name| self.runs_binary(name))
                || self.is_written(&loss.path, true)
                || self.is_written(path, false);
            return Ok(if is_back { Fate::Unknown } else { Fate::Lost(loss) });
        }
        // The kernel's files come with modules.
        let is_kernels = ["/dev/", "/sys/", "/proc/"].iter().any(|top| path.starts_with(top));
        Ok(match is_there {
            Some(true) => Fate::Stays,
            Some(false)
                if !is_kernels && !self.memory.is_made(path) && !self.is_written(path, false) =>
            {
                Fate::Missing
            }
            _ => Fate::Unknown,
        })
    }

    /// Whether it is certain that nothing is mounted at a path once the node has booted.
    pub fn stays_unmounted(&self, path: &str) -> Result<bool, Gap> {
        let real = self.root.resolve(path)?.path;
        let name = implied::mount_name(&real);
        let table = self.root.read_optional("/etc/fstab", Watch::No)?;
        let is_listed = table.is_some_and(|file| {
            let entries = fstab::parse(&file.text());
            entries.iter().any(|it| implied::mount_name(&it.target) == name && it.is_automatic())
        });
        let has_unit = [name.clone(), name.replace(".mount", ".automount")];
        Ok(self.shows_programs
            && step::is_plain_path(path)
            && !implied::is_mounted_early(&name)
            && !is_listed
            && !has_unit.iter().any(|name| self.transaction.has_job(name))
            && !self.is_written(path, false)
            && !self.memory.mounts.iter().any(|it| it.point == real && it.fs_type == "zfs"))
    }

    /// How sure it is that a file which this unit lacks is not made just before its start.
    pub fn certainty(&self, unit: &Unit) -> Certainty {
        let is_opaque = |step: Step| {
            let is_tool = TOOLS.split(' ').any(|it| it == file_name(&step.words[0]));
            let is_there = self.root.exists(&step.words[0]) != Ok(false) || !self.shows_programs;
            !is_tool && is_there && self.script_text(&step).is_none()
        };
        let helpers = self.transaction.just_before(&unit.name).filter(|other| {
            other.service_type() == "oneshot" && !other.name.starts_with("systemd-")
        });
        let own = step::of(unit).filter(|step| step.line.key == "ExecStartPre");
        let is_unread = !self.known.unread_scripts().is_empty();
        if !self.is_whole
            || self.has_starter()
            || own.chain(helpers.flat_map(step::of)).any(is_opaque)
        {
            Certainty::Doubtful
        } else if is_unread {
            Certainty::Likely
        } else {
            Certainty::Certain
        }
    }

    /// The obstacle of a unit that needs a file, such as its "program", and will not have it.
    pub fn without(
        &self,
        unit: &Unit,
        what: &'static str,
        path: &str,
        origin: &Origin,
    ) -> Result<Option<Obstacle>, Gap> {
        let fault = match self.fate(path)? {
            Fate::Lost(Loss { path, why }) => Fault::Lost { what, path: shown(&path), why },
            Fate::Missing => {
                Fault::Lacks { what, name: shown(path), problem: "does not exist".into() }
            }
            Fate::Stays | Fate::Unknown => return Ok(None),
        };
        Ok(Some(Obstacle::new(&unit.name, fault, Some(origin)).at_most(self.certainty(unit))))
    }
}
