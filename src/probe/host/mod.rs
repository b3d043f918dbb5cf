//! The host's names and addresses.

mod boot;
mod cloud_init;
mod cloud_scripts;
pub(super) mod interfaces;
mod resolver;

pub use cloud_init::aws_names;
pub use cloud_init::rewrites_hosts as cloud_init_rewrites_hosts;
pub use cloud_init::rewrites_network as cloud_init_rewrites_network;
pub use resolver::{nameservers, search_list};

use super::{os, procfs};
use crate::model::glibc::ResolverFile;
use crate::{
    facts::{
        Facts,
        host::{HOSTNAME, Host},
    },
    model::Gap,
    root::{Cause, Root, Watch},
    syntax::{Format, Located, hostname},
};

const COMMAND_LINE: &str = "/proc/cmdline";

pub fn read(root: &Root, _: &Facts) -> Result<Host, Gap> {
    // The DNS probe reads these two, and drift covers them without it.
    root.watch("/etc/hosts", Format::Hosts);
    root.watch("/etc/nsswitch.conf", Format::Nsswitch);
    let os = Os::read(root);
    let written = static_name(root);
    let static_name_cleaned = matches!(written, Ok(Some((_, true))));
    let static_name = written.map(|written| written.map(|(name, _)| name));
    let (addresses, main_interface) = interfaces::read(root);
    let name = static_name.as_ref().ok().and_then(|name| Some(&*name.as_ref()?.value));
    Ok(Host {
        kernel_name: kernel_name(root).into(),
        boot: boot::read(root, &os, name).into(),
        static_name: static_name.into(),
        static_name_cleaned,
        addresses: addresses.into(),
        main_interface,
        resolver: resolver::read(root, &os).into(),
        default_name: os.default_name,
    })
}

pub fn resolver_file(root: &Root) -> Result<ResolverFile, Gap> {
    resolver::read(root, &Os::read(root))
}

/// The kernel's name; in a copy that does not record it, the static one.
pub fn current_name(root: &Root) -> Result<String, Gap> {
    match kernel_name(root) {
        Err(Gap::Skip(_)) => (static_name(root)?.map(|(name, _)| name.value))
            .ok_or_else(|| Gap::skip("this copy has no static name; it gets one as it boots")),
        other => other,
    }
}

fn kernel_name(root: &Root) -> Result<String, Gap> {
    if root.is_live() {
        return root.hostname();
    }
    for path in ["/proc/sys/kernel/hostname", "/sos_commands/host/hostname"] {
        if let Some(file) = root.read_optional(path, Watch::No)? {
            return Ok(file.text().trim().chars().take(hostname::MAX_LENGTH).collect());
        }
    }
    Err(Gap::live_only())
}

/// With whether systemd deletes characters from it.
fn static_name(root: &Root) -> Result<Option<(Located<String>, bool)>, Gap> {
    let file = match root.read(HOSTNAME, Format::Hostname) {
        Ok(file) => file,
        Err(error) if error.cause == Cause::Absent => return Ok(None),
        Err(_) if root.resolve(HOSTNAME).is_ok_and(|to| to.path == "/dev/null") => return Ok(None),
        Err(error) => return Err(error.into()),
    };
    let text = file.text();
    // Releases differ only over an odd file, so only then is the release worth finding.
    let agreed = hostname::parse(&text, 0) == hostname::parse(&text, u32::MAX);
    let release = if agreed { hostname::RECENT } else { systemd_release(root) };
    let Some(mut name) = hostname::parse(&text, release) else { return Ok(None) };
    let cleaned = name.written.trim_matches(['\u{feff}', '.']) != name.name;
    // The wildcard is filled from the machine ID, and so in the same way at every boot.
    if name.name.contains('?') {
        let fits =
            |kernel: &String| glob::Pattern::new(&name.name).is_ok_and(|p| p.matches(kernel));
        let kernel = kernel_name(root).map_err(|gap| match gap {
            Gap::Skip(_) => Gap::skip(format!("each boot fills the wildcards of {HOSTNAME}")),
            other => other,
        });
        name.name = Some(kernel?).filter(fits).unwrap_or(name.name.replace('?', "0"));
    }
    Ok(Some((Located { value: name.name, origin: file.origin(name.line) }, cleaned)))
}

fn joined(words: &[Located<String>]) -> String {
    Vec::from_iter(words.iter().map(|word| word.value.as_str())).join(" ")
}

fn systemd_release(root: &Root) -> u32 {
    os::systemd_release(root, &os::release(root).unwrap_or_default())
}

/// From `os-release`.
struct Os {
    /// `ID`, then `ID_LIKE`.
    family: Vec<String>,
    /// RHEL 7.5 took over the later glibc's resolver.
    limits_search: bool,
    default_name: Option<String>,
}

impl Os {
    fn read(root: &Root) -> Self {
        let fields = os::release(root).unwrap_or_default();
        let get = |key| fields.get(key).map(String::as_str);
        let family = ["ID", "ID_LIKE"].into_iter().filter_map(get).flat_map(str::split_whitespace);
        let family: Vec<_> = family.map(str::to_owned).collect();
        let is_seven = get("VERSION_ID").is_some_and(|id| id.split('.').next() == Some("7"));
        let is_el7 = is_seven && family.iter().any(|id| id == "fedora" || id == "rhel");
        // CentOS gives its minor release only here.
        let long = || procfs::text(root, "/etc/redhat-release").unwrap_or_default();
        let is_early = |text: &str| {
            let minor = text.split(' ').find_map(|word| word.strip_prefix("7.")?.split('.').next());
            minor.and_then(|minor| minor.parse::<u32>().ok()).map(|minor| minor < 5)
        };
        let limits_search = is_el7
            && get("VERSION_ID").and_then(is_early).or_else(|| is_early(&long())) == Some(true);
        // Before the field, Fedora built the name into systemd.
        let default_name = get("DEFAULT_HOSTNAME").or(get("ID").filter(|id| *id == "fedora"));
        Self { family, limits_search, default_name: default_name.map(str::to_owned) }
    }
}
