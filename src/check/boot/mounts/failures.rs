//! The words for a mount that fails.

use crate::{
    check::{Finding, Status, shell_word},
    facts::{
        When,
        mounts::{Cost, Failure},
    },
    model::mount::Flaw,
};

pub fn finding(Failure { subject, origin, flaw, cost, is_in_doubt }: &Failure) -> Finding {
    let (cause, mut fix) = explain(flaw);
    let (status, outcome) = match cost {
        Cost::Emergency => {
            fix += " If the node can do without the mount, add `nofail`.";
            (Status::Fail, format!("the next boot ends in emergency mode, for want of {subject}"))
        }
        Cost::Stops(unit) => {
            (Status::Fail, format!("{unit} requires {subject}, which the next boot cannot mount"))
        }
        Cost::ReadOnlyRoot => {
            (Status::Fail, "the next boot leaves the root file system read-only".into())
        }
        Cost::Prompt => (Status::Fail, format!("the next boot waits at the console for {subject}")),
        Cost::Delay => (Status::Warn, format!("the next boot will go on without {subject}")),
        Cost::Options => {
            (Status::Warn, format!("the next boot cannot apply this line to {subject}"))
        }
        Cost::Nothing => {
            let message = format!("the next boot may do without {subject}, and will: {cause}");
            return Finding::note(message).at(origin);
        }
    };
    let (status, doubt) = match is_in_doubt {
        true => (Status::Warn, ", unless something early in the boot sees to that"),
        false => (status, ""),
    };
    Finding::new(flaw.into(), status, When::Reboot, format!("{outcome}: {cause}{doubt}"), fix)
        .at(origin)
}

/// A clause, and the fix.
pub fn explain(flaw: &Flaw) -> (String, String) {
    const BY_LSBLK: &str = "Name the device as `lsblk -f` shows it, or remove the entry.";
    let plain = |cause: &str, fix: &str| (cause.to_owned(), fix.to_owned());
    match flaw {
        Flaw::Malformed => plain(
            "`mount` cannot parse its line",
            "Give the line a type, options with no space between them, and two numbers.",
        ),
        Flaw::Misnamed(name) => (
            "systemd refuses a mount unit that is not named after its Where=".into(),
            format!("Rename the unit to {}, and enable it again.", shell_word(name)),
        ),
        Flaw::NoWhat => plain("its unit has no What=", "Name the device under [Mount]."),
        Flaw::NoSource => plain(
            "its source is no device or image",
            "Name a device, as in `UUID=…`; for a directory, add the option `bind`.",
        ),
        Flaw::NoDevice(source) => (format!("there is no device {source}"), BY_LSBLK.into()),
        Flaw::Renamed { source, device } => (
            format!("{device} is no longer {source}, though udev's link still says so"),
            format!("Name it as `blkid -p {}` shows it.", shell_word(device)),
        ),
        Flaw::SetUpByHand { source, device } => (
            format!("{source} is there only because {device} was set up by hand"),
            match device.starts_with("/dev/loop") {
                true => "Name the image file itself, with the option `loop`.".into(),
                false => "Add the volume to /etc/crypttab, with its key file.".into(),
            },
        ),
        Flaw::NoFile(path) => {
            (format!("{path} does not exist"), "Restore that file, or remove the entry.".into())
        }
        Flaw::FileGone { path, point } => (
            format!("{path} is on {point}, which will not hold it after the boot"),
            "Move that file to a disk that the boot mounts.".into(),
        ),
        Flaw::Unformatted { device, is_partitioned: true } => {
            (format!("{device} holds partitions, and no file system"), BY_LSBLK.into())
        }
        Flaw::Unformatted { device, .. } => {
            (format!("{device} holds no file system"), BY_LSBLK.into())
        }
        Flaw::WrongType { device, written, found } => {
            let cause = match found {
                Some(found) if written.is_empty() => format!("{device} is of type {found}"),
                Some(found) => format!("{device} is of type {found}, not {written}"),
                None => format!("{device} holds no {written} file system"),
            };
            (cause, "Give the device and its type as `lsblk -f` shows them.".into())
        }
        Flaw::UnknownType(name) => (
            format!("the next kernel knows no file system of type `{name}`"),
            "Correct the type, or install its module or its helper.".into(),
        ),
        Flaw::NoHelper(name) => {
            (format!("mount.{name} is not installed"), "Install it, or remove the entry.".into())
        }
        Flaw::BlockedModule { module, at } => (
            format!("{at} keeps the module {module} from loading"),
            format!("Let {module} load, or remove the entry."),
        ),
        Flaw::BadOption { option, fs_type, is_known } => {
            let lack = if *is_known { "refuses the value of" } else { "has no option" };
            (format!("{fs_type} {lack} `{option}`"), "Correct that option, or remove it.".into())
        }
        Flaw::NoProjectQuota => plain(
            "`prjquota` needs the feature `project`, which this file system lacks",
            "Remove the option, or run `tune2fs -O project,quota` while it is not mounted.",
        ),
        Flaw::DataMode(mode) => (
            format!("a remount cannot change to `data={mode}`"),
            "Remove the option here; it belongs in `rootflags=` on the kernel's command line."
                .into(),
        ),
        Flaw::PointIsFile => plain(
            "its mount point is a file, and what is to be mounted there a directory",
            "Move that file away, or correct the entry.",
        ),
        Flaw::PointIsDirectory => plain(
            "its mount point is a directory, and its source a file",
            "Correct the mount point, or the source.",
        ),
        Flaw::Undefined => plain(
            "neither /etc/fstab nor a mount unit defines it",
            "Add the mount to /etc/fstab, or remove this dependency.",
        ),
        Flaw::NoRootLine => plain(
            "the kernel is given `ro`, and /etc/fstab has no line for /",
            "Put the line for / back; `findmnt -o UUID,FSTYPE /` gives its values.",
        ),
        Flaw::RemountMasked => plain(
            "the kernel is given `ro`, and systemd-remount-fs.service is masked",
            "Run `systemctl unmask systemd-remount-fs.service`.",
        ),
        Flaw::AsksPassphrase(key) => (
            match key {
                Some(key) => {
                    format!("its key file {key} does not exist, so it asks for a passphrase")
                }
                None => "it has no key file, so it asks for a passphrase".into(),
            },
            "Name a key file that exists in /etc/crypttab.".into(),
        ),
        Flaw::NoCryptsetup => plain(
            "systemd-cryptsetup is not installed, so nothing reads /etc/crypttab",
            "Install systemd-cryptsetup.",
        ),
        Flaw::InVolume { name, flaw } => {
            let (cause, fix) = explain(flaw);
            (format!("the volume {name} of /etc/crypttab stays shut: {cause}"), fix)
        }
    }
}
