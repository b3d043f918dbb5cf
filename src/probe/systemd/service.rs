//! Loads a service from its unit file and drop-ins, as `daemon-reload` does.

use super::{start::StartContext, units::watch_of};
use crate::{
    model::{
        Gap,
        systemd::{Flaw, Installed, Service},
    },
    root::Cause,
    syntax::Origin,
};

/// `name` is such as `containerd.service`.
pub fn service(start: &mut StartContext, name: &str, unit: &Installed) -> Result<Service, Gap> {
    let origin = Origin::file(&unit.path);
    start.units.watch(name);
    if unit.masked {
        return Err(start.flaws.fatal(Flaw::Masked, &origin));
    }
    let names = start.units.names(name, &unit.path)?;
    let mut service = Service::named(&names[0]);
    let file = start.need("unit file", &unit.path, watch_of(&unit.path), &origin)?;
    if let Some(error) = service.read(&start.systemd, &mut start.flaws, &file.path, &file.bytes)? {
        return Err(start.flaws.rejected("systemd", &file.path, error));
    }
    for path in start.units.drop_ins(&names, start.systemd.release)? {
        match start.root.read(&path, watch_of(&path)) {
            Ok(file) => {
                if let Some(error) =
                    service.read(&start.systemd, &mut start.flaws, &path, &file.bytes)?
                {
                    start.flaws.ignored(
                        "the rest of this drop-in",
                        error.cause,
                        &file.origin(error.line),
                    );
                }
            }
            Err(error) if error.hides_text() => return Err(error.into()),
            Err(error) if error.cause == Cause::NotCopied => start.flags_gap = Some(error.into()),
            Err(_) => {}
        }
    }
    service.verify(&mut start.flaws, &origin)
}
