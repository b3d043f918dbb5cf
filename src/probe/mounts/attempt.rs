//! How each mount that the next boot tries will fare.

use super::{
    devices::{self, Base, Device},
    driver::Drivers,
    node::Node,
    plan::Plan,
    volumes::{Volume, Volumes},
};
use crate::{
    facts::boot_scripts::Starter,
    model::{
        Gap,
        mount::{Entry, Flaw, Source, is_under, options, word},
        runtime::shown,
    },
};

/// Programs that bring a device, or what is on it.
const PREPARERS: [&str; 7] =
    ["losetup", "cryptsetup", "mdadm", "vgchange", "lvcreate", "mkfs", "mke2fs"];

pub fn all(node: &Node, volumes: &Volumes, plan: &mut Plan, gaps: &mut Vec<Gap>) {
    let drivers = Drivers::new(node);
    let tried = plan.steps.iter().filter(|step| step.is_tried && !step.entry.is_remount());
    let points = tried.map(|step| step.entry.point.clone());
    let arriving = Vec::from_iter(points.filter(|point| node.at(point).is_none()));
    let may_be_prepared = node.commands().any(|command| {
        matches!(command.starter, Starter::Service(_))
            && PREPARERS.iter().any(|program| command.program().starts_with(program))
    });
    for step in plan.steps.iter_mut().filter(|step| step.is_tried) {
        let entry = &step.entry;
        let mut attempt = Attempt {
            node,
            volumes,
            drivers: &drivers,
            arriving: &arriving,
            entry,
            device: None,
            is_in_doubt: false,
        };
        step.flaw = match attempt.run() {
            Ok(()) => None,
            Err(Stop::Flaw(flaw)) => Some(flaw),
            Err(Stop::Gap(gap)) => {
                gaps.push(gap);
                None
            }
        };
        step.is_in_doubt = match &step.flaw {
            Some(_) if entry.is_remount() => node.remounting(&entry.point).is_some(),
            Some(flaw) if flaw.can_be_prepared() => {
                attempt.is_in_doubt || may_be_prepared || entry.waits_for_service()
            }
            _ => attempt.is_in_doubt,
        };
        step.device = attempt.device;
    }
}

enum Stop {
    Flaw(Flaw),
    Gap(Gap),
}

impl<E: Into<Gap>> From<E> for Stop {
    fn from(error: E) -> Self {
        Self::Gap(error.into())
    }
}

fn refuse(flaw: Option<Flaw>) -> Result<(), Stop> {
    flaw.map_or(Ok(()), |flaw| Err(Stop::Flaw(flaw)))
}

struct Attempt<'a> {
    node: &'a Node<'a>,
    volumes: &'a Volumes,
    drivers: &'a Drivers<'a>,
    /// The mount points under which nothing can be seen yet.
    arriving: &'a [String],
    entry: &'a Entry,
    device: Option<Device>,
    is_in_doubt: bool,
}

impl Attempt<'_> {
    fn run(&mut self) -> Result<(), Stop> {
        let (node, entry) = (self.node, self.entry);
        refuse(entry.flaw.clone())?;
        let source = Source::parse(&entry.source);
        if entry.is_remount() {
            return self.remount(&source);
        }
        // The initrd or the container's manager has mounted it before systemd comes to it.
        if node.at(&entry.point).is_some_and(|now| node.is_early(now)) {
            return Ok(());
        }
        self.point()?;
        if entry.is_bind() {
            return Ok(());
        }
        let is_from_disk = options::needs_disk(&entry.fs_type) || entry.fs_type.is_empty();
        let is_image = matches!(source, Source::File(_)) && (is_from_disk || entry.has("loop"));
        if source.device().is_some() && !entry.is_in_memory() || is_image {
            self.find(&source)?;
        } else if options::needs_disk(&entry.fs_type) {
            refuse(Some(Flaw::NoSource))?;
        }
        let found = self.device.as_ref().and_then(|device| device.fs_type.as_deref());
        let fs_type = if entry.fs_type.is_empty() { found.unwrap_or("") } else { &entry.fs_type };
        if let Some(device) = &self.device
            && !(found == Some("") && entry.has("x-systemd.makefs"))
        {
            refuse(device.mismatch(&entry.fs_type))?;
        }
        // A line that this kernel took at its boot knows better than any table.
        if node.at(&entry.point).is_none()
            || !self.drivers.is_same_kernel()
            || !node.has_booted_with(&entry.origin.path)
        {
            self.options(fs_type)?;
        }
        refuse(self.drivers.file_system(fs_type)?)?;
        refuse(if is_image { self.drivers.loop_device()? } else { None })
    }

    /// `mount -o remount` looks a tag up, and minds neither a path nor the type.
    fn remount(&mut self, source: &Source) -> Result<(), Stop> {
        let (node, entry) = (self.node, self.entry);
        if node.is_container {
            return Ok(());
        }
        if matches!(source, Source::Tag { .. }) {
            self.look_up(source)?;
        }
        let now = node.at(&entry.point);
        if let Some(now) = now.filter(|now| now.source.starts_with("/dev/")) {
            self.device = Some(Device::at(node, &now.source)?);
        }
        self.options(now.map_or(&entry.fs_type, |now| &now.fs_type))?;
        let by_default = self.device.as_ref().and_then(|it| it.known_superblock()?.data_mode);
        let first = node.root_flags().filter_map(|flag| flag.strip_prefix("data=")).last();
        match (entry.values("data").last(), by_default) {
            (Some(mode), Some(by_default)) if mode != first.unwrap_or(by_default) => {
                refuse(Some(Flaw::DataMode(word(mode))))
            }
            _ => Ok(()),
        }
    }

    fn is_unseen(&self, path: &str) -> bool {
        self.arriving.iter().any(|point| *point != self.entry.point && is_under(path, point))
    }

    /// systemd makes a directory of a mount point, and of a bind mount's source, that is missing.
    fn point(&self) -> Result<(), Stop> {
        let (root, entry) = (self.node.root, self.entry);
        if self.node.at(&entry.point).is_some() || self.is_unseen(&entry.point) {
            return Ok(());
        }
        let is_directory = |path: &str| match root.metadata(path) {
            Ok(meta) => Ok(Some(meta.is_dir())),
            Err(error) if error.is_fault() => Ok(None),
            Err(error) => Err(error),
        };
        let brings_directory = match entry.is_bind() {
            true if self.is_unseen(&entry.source) => return Ok(()),
            true => is_directory(&entry.source)?.unwrap_or(true),
            false => true,
        };
        refuse(match (is_directory(&entry.point)?, brings_directory) {
            (Some(false), true) => Some(Flaw::PointIsFile),
            (Some(true), false) => Some(Flaw::PointIsDirectory),
            _ => None,
        })
    }

    fn look_up(&mut self, source: &Source) -> Result<(), Stop> {
        match devices::find(self.node, source) {
            Ok(found) => self.device = Some(found.map_err(Stop::Flaw)?),
            Err(Gap::Skip(_)) => {}
            Err(gap) => return Err(gap.into()),
        }
        Ok(())
    }

    fn find(&mut self, source: &Source) -> Result<(), Stop> {
        let (node, volumes) = (self.node, self.volumes);
        let mapped = self.entry.source.strip_prefix("/dev/mapper/");
        if let Some(volume) = mapped.and_then(|name| volumes.named(name)) {
            self.open(volume)?;
            if !volume.is_open {
                return Ok(());
            }
        }
        if matches!(source, Source::File(path) if self.is_unseen(path)) {
            return Ok(());
        }
        let found = self.look_up(source);
        self.is_in_doubt = found.is_err() && volumes.may_bring_devices();
        found?;
        let device = match self.device.as_ref().and_then(|device| device.base(node.root)) {
            None => return Ok(()),
            Some(Base::Loop(device)) => device,
            Some(Base::Volume(name)) => match volumes.named(&name) {
                Some(volume) => return self.open(volume),
                // The initrd opens those that the kernel's command line names.
                None if node
                    .command_line
                    .iter()
                    .any(|it| it.contains("luks") || it.contains("crypt")) =>
                {
                    return Ok(());
                }
                None => format!("/dev/mapper/{name}"),
            },
        };
        refuse(Some(Flaw::SetUpByHand { source: source.shown(), device: shown(&device) }))
    }

    fn open(&mut self, volume: &Volume) -> Result<(), Stop> {
        let Some(flaw) = volume.flaw.clone() else { return Ok(()) };
        self.is_in_doubt = volume.is_in_doubt;
        refuse(Some(Flaw::InVolume { name: word(&volume.name), flaw: flaw.into() }))
    }

    fn options(&self, fs_type: &str) -> Result<(), Stop> {
        let in_force = self.node.at(&self.entry.point).filter(|now| now.fs_type == fs_type);
        let in_force = in_force.map_or(&[][..], |now| &now.options);
        refuse(options::refused(self.entry, fs_type, self.drivers.version(), in_force))?;
        let superblock = self.device.as_ref().and_then(Device::known_superblock);
        let lacks_quota = superblock.is_some_and(|it| !it.allows_project_quota);
        refuse((lacks_quota && self.entry.has("prjquota")).then_some(Flaw::NoProjectQuota))
    }
}
