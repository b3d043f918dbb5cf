//! What keeps the boot loader from starting its default entry.

use super::wording::regenerate;
use crate::{
    check::{Finding, Status},
    facts::{
        When,
        boot_entry::{BootEntry, Loader},
    },
    model::boot::Trouble,
    syntax::Located,
};

pub fn finding(entry: &BootEntry, trouble: &Located<Trouble>) -> Finding {
    let (path, regenerate) = (&trouble.origin.path, regenerate(entry));
    let is_grub = !matches!(entry.loader, Loader::SystemdBoot);
    let loader = if is_grub { "GRUB" } else { "systemd-boot" };
    let choose = match is_grub {
        true => format!(
            "Make a Linux entry the default: see GRUB_DEFAULT in /etc/default/grub, and \
             saved_entry and next_entry in grubenv. Then run {regenerate}."
        ),
        false => "Name a Linux entry with `bootctl set-default`.".into(),
    };
    let (status, message, fix) = match &trouble.value {
        Trouble::NoConfig => (
            Status::Fail,
            format!("{path} does not exist, so the next boot stops at GRUB's prompt"),
            format!("Run {regenerate}."),
        ),
        Trouble::NoModule => (
            Status::Fail,
            format!("{path} does not exist, so GRUB cannot load a kernel at the next boot"),
            "Run `grub-install` on the disk that the node boots from.".into(),
        ),
        Trouble::NoEntry => (
            Status::Fail,
            format!("{path} gives {loader} no entry, so the next boot stops there"),
            format!("Check that /boot has a kernel and free space, and run {regenerate}."),
        ),
        Trouble::Syntax(cause) => {
            let (status, outcome) = match entry.command_line.known() {
                Some(_) => (Status::Warn, "GRUB drops that part, and boots from the rest"),
                None => (Status::Fail, "GRUB is left with no entry to boot"),
            };
            let fix = match &entry.loader {
                Loader::Grub(config) if config == path => {
                    format!("Check that /boot has free space, and run {regenerate}.")
                }
                _ => "Correct this line.".into(),
            };
            (status, format!("{path} has a syntax error ({cause}): {outcome}"), fix)
        }
        Trouble::Waits | Trouble::NoTimeout => (
            Status::Fail,
            format!("{loader}'s menu has no timeout, so the next boot waits for a key for ever"),
            match is_grub {
                true => format!(
                    "Set GRUB_TIMEOUT, and any GRUB_RECORDFAIL_TIMEOUT, to 0 or more in \
                     /etc/default/grub and its drop-ins, and run {regenerate}."
                ),
                false => "Set the timeout to a number of seconds.".into(),
            },
        ),
        Trouble::Password => (
            Status::Fail,
            "GRUB has superusers and its default entry is not --unrestricted, so the next boot \
             waits for a password"
                .into(),
            format!("Add --unrestricted to CLASS in /etc/grub.d/10_linux, and run {regenerate}."),
        ),
        Trouble::NoLinux => {
            (Status::Fail, format!("{loader}'s default entry starts no Linux kernel"), choose)
        }
        Trouble::HandsOver => {
            let message =
                format!("{loader}'s default entry starts another loader, which is not read");
            return Finding::unknown(When::Reboot, message).at(&trouble.origin);
        }
        Trouble::LostDefault => {
            let message = format!("{loader} has no entry of its default's name, so another boots");
            return Finding::note(message).at(&trouble.origin);
        }
        Trouble::FallsBack(kernel) => (
            Status::Warn,
            format!(
                "the default entry's kernel, {kernel}, is missing or empty, so {loader} falls back to another"
            ),
            "Reinstall that kernel's package, or remove its entry.".into(),
        ),
    };
    Finding::new("default-entry", status, When::Reboot, message, fix).at(&trouble.origin)
}
