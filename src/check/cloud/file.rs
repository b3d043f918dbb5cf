//! What the checks of the two providers' config files share.

use crate::{
    check::{Finding, Outcome, Status},
    facts::{
        Facts, When,
        cloud::{ConfigFile, Content, Flaw, Keys, Mode, Provider},
    },
    model::Gap,
    syntax::Origin,
};

/// A config file that is in use, and that its provider can parse.
pub struct Used<'a> {
    pub file: &'a ConfigFile,
    pub keys: &'a Keys,
    pub in_tree: bool,
    /// When a fault bites that keeps the provider from starting.
    pub when: When,
    /// When a wrong value bites that the provider starts with.
    pub value_bites: When,
}

fn in_use(facts: &Facts, provider: Provider) -> Result<(&ConfigFile, Mode), Gap> {
    let mode = super::mode(facts, provider)?;
    let file = facts.cloud.get()?.config.as_ref().filter(|file| file.provider == provider);
    match (file, mode) {
        (Some(file), _) => Ok((file, mode)),
        (None, Mode::InTree) => Err(Gap::blocked("kubelet.cloud-provider", "no file is named")),
        (None, _) => Err(Gap::skip(format!("the node has no config for {}", provider.as_str()))),
    }
}

fn config_check(provider: Provider) -> &'static str {
    if provider == Provider::Azure { "azure.config" } else { "openstack.config" }
}

/// Pods read the file when they start, and a restart of the kubelet leaves them running.
fn bites(facts: &Facts, mode: Mode) -> Result<When, Gap> {
    Ok(if mode == Mode::InTree { facts.kubelet.get()?.bites() } else { When::Reboot })
}

/// For the provider's own check: reports a file that cannot be read, and else judges its keys.
pub fn check_keys(
    facts: &Facts,
    provider: Provider,
    keys: fn(&Facts, &Used) -> Vec<Finding>,
) -> Outcome {
    let (file, mode) = in_use(facts, provider)?;
    let (when, name) = (bites(facts, mode)?, provider.as_str());
    let rejected = |line, cause: &str| {
        let message = format!("the {name} provider rejects this file: {cause}");
        Finding::fail("syntax", when, message, "Correct this line.")
            .at(&Origin::line(&file.path, line))
    };
    let unusable = |why: &str| {
        let fix = "Copy the file from a working node of this cluster, with mode 600.";
        let message = format!("{why}, so the {name} provider cannot start");
        Finding::fail("unreadable", when, message, fix).at(&Origin::file(&file.path))
    };
    Ok(match file.content.get()? {
        Content::Missing(why) => vec![unusable(why)],
        Content::Rejected { error, .. } => vec![rejected(error.line, &error.cause)],
        Content::Read(Keys { mistyped, .. }) if !mistyped.is_empty() => {
            mistyped.iter().map(|error| rejected(error.line, &error.cause)).collect()
        }
        Content::Read(Keys { is_empty, .. }) => match keys(facts, &Used::by(facts, provider)?) {
            findings if *is_empty && !findings.is_empty() => {
                vec![unusable(&format!("{} is empty", file.path))]
            }
            findings => findings,
        },
    })
}

impl<'a> Used<'a> {
    /// Skips, and points to the provider's own check, where the file is broken.
    pub fn by(facts: &'a Facts, provider: Provider) -> Result<Self, Gap> {
        let (file, mode) = in_use(facts, provider)?;
        let keys = match file.content.get()? {
            Content::Read(keys) if keys.mistyped.is_empty() => keys,
            _ => {
                return Err(Gap::blocked(
                    config_check(provider),
                    "the provider cannot read its config",
                ));
            }
        };
        let (kubelet, when) = (facts.kubelet.get()?, bites(facts, mode)?);
        let value_bites = match kubelet.process() {
            Some(_) if mode == Mode::External => When::Now,
            Some(running) if !running.changed.contains(&file.path) => {
                kubelet.flag_bites("cloud-config")
            }
            _ => when,
        };
        Ok(Self { file, keys, in_tree: mode == Mode::InTree, when, value_bites })
    }

    /// At the key's line, or at the file if it lacks the key.
    pub fn at(&self, key: &str, finding: Finding) -> Finding {
        let line = self.keys.set.get(key).map(|setting| setting.line);
        finding.at(&Origin { path: self.file.path.clone(), line })
    }

    pub fn fatal(&self, key: &str, message: impl Into<String>, fix: impl Into<String>) -> Finding {
        self.at(key, Finding::fail("bad-value", self.when, message, fix))
    }

    /// A value, unless it has a flaw, which is reported by itself.
    pub fn sound(&self, key: &str) -> Option<&'a str> {
        self.keys.set.get(key).filter(|setting| setting.flaw.is_none())?.value.as_deref()
    }

    pub fn flaw(&self, key: &str) -> Option<Finding> {
        let (status, what, fix) = match self.keys.set.get(key)?.flaw? {
            Flaw::Placeholder => (Status::Fail, "holds a placeholder", "Fill in the real value."),
            Flaw::CutByComment => (
                Status::Fail,
                "is cut short by an unquoted `#` or `;`, which starts a comment",
                "Put the whole value in double quotes; or a blank before a comment.",
            ),
            Flaw::SingleQuotes => (
                Status::Warn,
                "is in single quotes, which become a part of it",
                "Use double quotes.",
            ),
            Flaw::NotAUrl => (Status::Fail, "is no http:// or https:// URL", "Give the whole URL."),
            Flaw::NotAGuid => {
                (Status::Warn, "is no GUID", "Give the ID, and not the name or the secret.")
            }
            Flaw::NoSuchFile if self.in_tree => {
                (Status::Fail, "names a file that does not exist", "Put the file there.")
            }
            // The path is one inside a pod.
            Flaw::NoSuchFile => return None,
        };
        Some(self.at(key, Finding::new("bad-key", status, self.when, format!("{key} {what}"), fix)))
    }
}
