//! The `@reboot` jobs of the system's and root's crontabs.

use super::commands::Commands;
use crate::{
    facts::boot_scripts::Starter,
    root::{Root, Watch},
};

const DROP_INS: &str = "/etc/cron.d";
/// Their lines name no user.
const ROOTS_OWN: [&str; 2] = ["/var/spool/cron/crontabs/root", "/var/spool/cron/root"];

pub fn read(root: &Root, commands: &mut Commands) {
    let names = commands.or_unread(root.list(DROP_INS, "", Watch::No)).unwrap_or_default();
    let drop_ins = names.iter().map(|name| format!("{DROP_INS}/{name}"));
    for path in drop_ins.chain(["/etc/crontab".to_owned()]).chain(ROOTS_OWN.map(str::to_owned)) {
        let Some(file) = commands.or_unread(root.read(&path, Watch::No)) else { continue };
        for (number, line) in (1..).zip(file.text().lines()) {
            let Some(job) = line.trim().strip_prefix("@reboot") else { continue };
            let job = if ROOTS_OWN.contains(&path.as_str()) {
                job
            } else {
                job.trim_start().trim_start_matches(|c: char| !c.is_whitespace())
            };
            commands.add_line(job, &file.origin(number), &Starter::Timer("cron".into()));
        }
    }
}
