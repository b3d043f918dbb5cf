//! Reads the commands that run at boot: those of enabled units, `rc.local`, cron and network hooks.

mod commands;
mod cron;
mod services;

use commands::Commands;

use crate::{
    facts::{
        Facts,
        boot_scripts::{BootScripts, Starter},
    },
    model::Gap,
    root::{Root, Watch},
};

/// systemd's generator starts the one that its distribution names, if that is executable.
const RC_LOCAL: [&str; 2] = ["/etc/rc.local", "/etc/rc.d/rc.local"];
/// Each executable file in these runs at boot, or when a link comes up.
const HOOKS: [&str; 5] = [
    "/etc/NetworkManager/dispatcher.d",
    "/etc/networkd-dispatcher/configured.d",
    "/etc/networkd-dispatcher/routable.d",
    "/etc/network/if-up.d",
    "/var/lib/cloud/scripts/per-boot",
];

pub fn read(root: &Root, _: &Facts) -> Result<BootScripts, Gap> {
    let mut commands = Commands::new(root);
    services::read(root, &mut commands)?;
    cron::read(root, &mut commands);
    for path in RC_LOCAL {
        commands.add_program(path, &Starter::Hook);
    }
    for directory in HOOKS {
        for name in commands.or_unread(root.list(directory, "", Watch::No)).unwrap_or_default() {
            commands.add_program(&format!("{directory}/{name}"), &Starter::Hook);
        }
    }
    Ok(commands.found)
}

#[cfg(test)]
mod tests;
