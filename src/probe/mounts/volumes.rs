//! The encrypted volumes of crypttab, as `systemd-cryptsetup` opens them.

use super::{devices, node::Node};
use crate::{
    facts::mounts::{Cost, Failure},
    model::{
        Gap,
        mount::{Flaw, Source, word},
        runtime::shown,
    },
    syntax::{Format, Origin, crypttab},
};

const CRYPTTAB: &str = "/etc/crypttab";
const MAX_VOLUMES: usize = 64;
/// With these, the key comes from a chip, a program or the initrd.
const OTHER_KEYS: [&str; 6] =
    ["tpm2-device", "fido2-device", "pkcs11-uri", "keyscript", "initramfs", "try-empty-password"];

pub struct Volume {
    pub name: String,
    origin: Origin,
    pub is_open: bool,
    pub flaw: Option<Flaw>,
    /// What its flaw costs where no mount needs it; `None` if it is then not opened.
    cost: Option<Cost>,
    /// It has been opened at a boot as it is, perhaps by a token in its header.
    pub is_in_doubt: bool,
}

pub struct Volumes(Vec<Volume>);

impl Volumes {
    pub fn read(node: &Node, gaps: &mut Vec<Gap>) -> Self {
        Self(Self::list(node, gaps).map_err(|gap| gaps.push(gap)).unwrap_or_default())
    }

    fn list(node: &Node, gaps: &mut Vec<Gap>) -> Result<Vec<Volume>, Gap> {
        let file = node.root.read_optional(CRYPTTAB, Format::Opaque)?;
        let Some(file) = file.filter(|_| !node.is_container) else { return Ok(Vec::new()) };
        let entries = crypttab::parse(&file.text());
        if entries.len() > MAX_VOLUMES {
            return Err(Gap::past_limit(CRYPTTAB, format!("it has over {MAX_VOLUMES} volumes")));
        }
        let volume = |entry: crypttab::Entry| {
            let flaw = flaw(node, &entry).map_err(|gap| gaps.push(gap)).ok().flatten();
            let is_open = node.root.exists(&format!("/dev/mapper/{}", entry.name)) == Ok(true);
            let has_token = flaw == Some(Flaw::AsksPassphrase(None)) && !node.root.is_live();
            let was_opened = is_open && node.has_booted_with(CRYPTTAB);
            let is_of_key = matches!(flaw, Some(Flaw::AsksPassphrase(None) | Flaw::NoCryptsetup));
            Volume {
                origin: file.origin(entry.line),
                is_open,
                cost: flaw.as_ref().and_then(|flaw| cost(&entry, flaw)),
                is_in_doubt: has_token || is_of_key && was_opened,
                flaw,
                name: entry.name,
            }
        };
        Ok(entries.into_iter().map(volume).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn named(&self, name: &str) -> Option<&Volume> {
        self.0.iter().find(|volume| volume.name == name)
    }

    /// Whether the boot opens one whose contents cannot be seen now.
    pub fn may_bring_devices(&self) -> bool {
        self.0.iter().any(|volume| !volume.is_open && volume.flaw.is_none())
    }

    /// Those that no failure of a mount already stands for.
    pub fn failures_beside(&self, of_mounts: &[Failure]) -> Vec<Failure> {
        let failure = |volume: &Volume| {
            let own = word(&volume.name);
            let is_told = of_mounts.iter().any(|failure| {
                matches!(&failure.flaw, Flaw::InVolume { name, .. } if *name == own)
                    && (volume.cost != Some(Cost::Prompt)
                        || matches!(failure.cost, Cost::Emergency | Cost::Stops(_)))
            });
            Some(Failure {
                subject: format!("the encrypted volume {own}"),
                origin: volume.origin.clone(),
                flaw: volume.flaw.clone().filter(|_| !is_told)?,
                cost: volume.cost.clone()?,
                is_in_doubt: volume.is_in_doubt,
            })
        };
        self.0.iter().filter_map(failure).collect()
    }
}

fn cost(entry: &crypttab::Entry, flaw: &Flaw) -> Option<Cost> {
    let has = |name| entry.option(name).is_some();
    let gives_up = entry.option("timeout").is_some_and(|time| time != "0")
        || entry.option("headless").is_some_and(|it| !["no", "false", "0"].contains(&it));
    match flaw {
        _ if has("noauto") => None,
        _ if has("nofail") => Some(Cost::Nothing),
        Flaw::AsksPassphrase(_) if !gives_up && !has("_netdev") => Some(Cost::Prompt),
        _ => Some(Cost::Delay),
    }
}

fn flaw(node: &Node, entry: &crypttab::Entry) -> Result<Option<Flaw>, Gap> {
    let root = node.root;
    let has_generator = |name: &str| {
        let path = |top| format!("{top}/lib/systemd/system-generators/systemd-{name}-generator");
        ["/usr", ""].into_iter().any(|top| root.exists(&path(top)) == Ok(true))
    };
    if has_generator("fstab") && !has_generator("cryptsetup") && entry.option("initramfs").is_none()
    {
        return Ok(Some(Flaw::NoCryptsetup));
    }
    match devices::find(node, &Source::parse(&entry.device)) {
        Ok(Err(flaw)) => return Ok(Some(flaw)),
        Ok(Ok(_)) | Err(Gap::Skip(_)) => {}
        Err(gap) => return Err(gap),
    }
    if OTHER_KEYS.iter().any(|name| entry.option(name).is_some())
        || root.exists("/usr/bin/clevis")?
    {
        return Ok(None);
    }
    match entry.key.as_deref() {
        // On a device of its own, or in the initrd.
        Some(key) if key.contains(':') || entry.option("x-initrd.attach").is_some() => Ok(None),
        Some(key) if key.starts_with("/dev/") => Ok(None),
        // Anything else may be the passphrase itself.
        Some(key) if !key.starts_with('/') => Ok(Some(Flaw::AsksPassphrase(None))),
        Some(key) => match root.metadata(key) {
            Ok(_) => Ok(None),
            Err(error) if error.is_fault() => Ok(Some(Flaw::AsksPassphrase(Some(shown(key))))),
            Err(error) => Err(error.into()),
        },
        None => {
            let has_key = root.exists(&format!("/etc/cryptsetup-keys.d/{}.key", entry.name))?;
            Ok((!has_key).then_some(Flaw::AsksPassphrase(None)))
        }
    }
}
