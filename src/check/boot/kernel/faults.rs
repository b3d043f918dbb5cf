//! What the entry names, and the node lacks.

use super::wording::{about_word, rebuild_initrd, regenerate};
use crate::{
    check::{Finding, Status},
    facts::{
        When,
        boot_entry::{BootEntry, Damage, Fault, InitrdTool, Need},
    },
    model::path::file_name,
    syntax::Located,
};

const SHELLS: [&str; 6] = ["sh", "bash", "dash", "zsh", "busybox", "sulogin"];

fn state(damage: Damage) -> &'static str {
    match damage {
        Damage::Missing => "does not exist",
        Damage::Empty => "is empty",
        Damage::CutOff => "is cut off",
        Damage::Garbled => "is garbled",
    }
}

pub fn finding(entry: &BootEntry, fault: &Located<Fault>) -> Finding {
    use Status::{Fail, Warn};
    let (regenerate, rebuild) = (regenerate(entry), rebuild_initrd(entry));
    let code = (&fault.value).into();
    let plain = |status, message, fix| {
        Finding::new(code, status, When::Reboot, message, fix).at(&fault.origin)
    };
    let word = |status, message, change| about_word(entry, status, &fault.origin, message, change);
    let reinstall =
        || "Reinstall that kernel's package, or make another kernel the default.".to_owned();
    match &fault.value {
        Fault::Kernel { path, damage } => {
            plain(Fail, format!("the next boot's kernel, {path}, {}", state(*damage)), reinstall())
        }
        Fault::Initrd { path, damage, is_spare } => {
            let (status, outcome) = match is_spare {
                true => (Warn, "the kernel has to mount the root by itself"),
                false => (Fail, "the kernel cannot mount the root"),
            };
            let message = format!("the next boot's initrd, {path}, {}, so {outcome}", state(*damage));
            plain(status, message, format!("Check that /boot has free space, and {rebuild}."))
        }
        Fault::NoInitrd(need) => {
            let why = match need {
                Need::Name(name) => format!("the kernel cannot find root={name}"),
                Need::Module(name) => format!("the kernel lacks {name}, which the root needs"),
            };
            let release = entry.release.known().map_or(String::new(), |it| format!(" for {}", it.value));
            let message = format!("the next boot's entry{release} has no initrd, without which {why}");
            plain(Fail, message, format!("Check that /boot has free space, {rebuild}, and run {regenerate}."))
        }
        Fault::NoDriver { path, module } => plain(
            Fail,
            format!("the next boot's initrd, {path}, lacks this kernel's {module}, so the root cannot be mounted"),
            format!("Set MODULES=most in /etc/initramfs-tools/initramfs.conf and its conf.d, and {rebuild}."),
        ),
        Fault::NoModules(directory) => {
            plain(Fail, format!("the next boot's kernel has no modules: {directory} is missing or empty"), reinstall())
        }
        Fault::LostSearch(name) => plain(
            Warn,
            format!("GRUB searches for {name}, which no device has; it boots only if its first guess at the disk is right"),
            format!("Run {regenerate}."),
        ),
        // dracut can keep a command line of its own.
        Fault::NoRoot => word(if entry.system.initrd_tool == Some(InitrdTool::Dracut) { Warn } else { Fail }, "the next boot's command line has lost root=".into(), "Put it back"),
        Fault::LostRoot(name) => word(
            Fail,
            format!("the next boot's command line has root={name}, and no file system goes by that name"),
            "Remove any wrong root=",
        ),
        Fault::OtherRoot { name, device, today } => word(
            Warn,
            format!("the next boot's root={name} is on {device}, and the root is on {today} now"),
            "Unless the root is meant to move, name it by a UUID of its own",
        ),
        Fault::RootType { given, real } => word(
            Fail,
            format!("the next boot's command line has rootfstype={given}, and the root is {real}, so it will not mount"),
            "Remove it",
        ),
        Fault::LostInit { path, has_initrd } => {
            let (status, outcome) = match has_initrd {
                true => (Warn, "the initrd falls back to /sbin/init"),
                false => (Fail, "the kernel panics"),
            };
            word(status, format!("the next boot's init={path} does not exist, so {outcome}"), "Remove it")
        }
        Fault::OtherInit(path) => word(
            if SHELLS.contains(&file_name(path)) { Fail } else { Warn },
            format!("the next boot's command line has init={path}, which starts in place of systemd"),
            "Remove it",
        ),
        Fault::NoBootScript => word(
            Fail,
            "the next boot's command line has boot=, which initramfs-tools takes for the name of a \
             script; it has no such script, so the kernel panics"
                .into(),
            "Remove it",
        ),
        Fault::NoPolicy => word(
            Fail,
            "the next boot's command line turns SELinux on with enforcing=1, and /etc/selinux has \
             no policy, so systemd freezes"
                .into(),
            "Install a policy, or remove those words",
        ),
    }
}
