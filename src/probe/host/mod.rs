//! The host's names and addresses.

use super::{Context, Format, Root};
use crate::facts::{Gap, host::Host};

pub async fn probe(context: &Context) -> Result<Host, Gap> {
    context
        .read("the host's files", context.files_deadline(), |root| {
            Ok(Host { kernel_name: current_name(root).into(), ..Host::default() })
        })
        .await
}

/// The kernel's name; in a copy that does not record it, the static one.
pub fn current_name(root: &Root) -> Result<String, Gap> {
    let path = if root.is_live() { "/proc/sys/kernel/hostname" } else { "/etc/hostname" };
    Ok(root.read(path, Format::Unwatched)?.text().trim().to_owned())
}
