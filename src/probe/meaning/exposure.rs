//! What of a setting may be shown and stored. Everything is hidden unless it is known to be
//! harmless, by its key and then by the shape of its value.

use std::{collections::BTreeSet, sync::LazyLock};

use super::{Setting, Value};
use crate::{
    probe::Format,
    syntax::secret::{is_secret_name, scrub},
};

const LONGEST_NAME: usize = 128;
const LONGEST_VALUE: usize = 1024;

/// Keys, as `plain_name` spells them, that hold a name, a path or an address wherever they stand.
const TEXTS: &str = "aadclientcertpath after agentpool allowedunsafesysctls anonymousauth \
    apiversion authorizationmode authurl autoconnect before bindsto bootproto bootstrapconfigname \
    bootstrapkubeconfig certdir certificateauthority certificateauthoritydata cgroupdriver \
    cgrouproot clientcafile clientcertificate clientcertificatedata clientkey clientkeydata cloud \
    cloudconfig cloudconfigtype cloudprovider clusterdns clusterdomain configdir configfile \
    conflicts containerruntime containerruntimeendpoint cpumanagerpolicy currentcontext \
    defaultnodeselector defroute dns dns1 dns2 dns3 dnsdomain dnsip dnsoptions \
    dnsrecursiveresolvconf dnssearch domain domainname enforcenodeallocatable environmentfile \
    evictionhard evictionsoft featuregates fqdn gateway hairpinmode hostname hostnamemode \
    hostnameoverride idlike ignoreautodns imagecredentialproviderbindir \
    imagecredentialproviderconfig imageserviceendpoint interfacename ipaddr ipv6domain killmode \
    kind kubeconfig kubereserved loadbalancersku location manageetchosts masterkubeconfig \
    memorymanagerpolicy netmask networkplugin networkpluginname nmcontrolled nodeip nodelabel \
    nodelabels nodename nodetaint noproxy onboot partof peerdns podinfracontainerimage \
    podmanifestpath preferfqdnoverhostname preservehostname primaryavailabilitysetname \
    primaryscalesetname providerid rcmanager region registerwithtaints requiredby requires \
    resolvconf resourcegroup restart rootdir routetablename runtimecgroups search searchorder \
    securitygroupname staticpodpath subnetname subscriptionid swapbehavior systemcgroups systemreserved \
    tenantid tenantname tlscertfile tlsciphersuites tlsminversion tlsprivatekeyfile topologymanagerpolicy \
    unmanageddevices versionid vmtype vnetname vnetresourcegroup volumeplugindir wantedby wants";

/// The same, for keys that are harmless only in their place: the end of the whole key.
const PLACED: &str = "authorization.mode cluster.server connection.id connection.type \
    connection.uuid ipv4.address1 ipv4.addresses ipv4.method ipv6.address1 ipv6.addresses \
    ipv6.method main.plugins service.slice service.type --address --config";

/// Parts of keys, or of the key above, whose value is harmless if it is a switch or a quantity.
const MEASURES: &str = "accounting backoff burst cgroupsperqos delegate disable enable eviction \
    failswapon featuregates frequency insecure interval isolation level limit managed max mtu percent \
    period port prefix priority protect qps register reserved restartsec rotate serialize \
    servertlsbootstrap threshold timeout useinstance useoctavia verbosity";

/// Keys that often stand without a value, and sections that only sound secret.
const FAMILIAR: &str = "args authentication authorization command kubeletarg keyfile";

/// In lower case and without punctuation, so that a flag, a variable and a config key are one.
pub fn plain_name(name: &str) -> String {
    let name = name.strip_prefix("KUBELET_").unwrap_or(name);
    name.chars().filter(char::is_ascii_alphanumeric).map(|c| c.to_ascii_lowercase()).collect()
}

fn listed(list: &str, name: &str) -> bool {
    let name = plain_name(name);
    list.split(' ').any(|known| known == name)
}

fn holds_text(name: &str) -> bool {
    static SORTED: LazyLock<BTreeSet<&str>> = LazyLock::new(|| TEXTS.split(' ').collect());
    SORTED.contains(plain_name(name).as_str())
}

fn sounds_secret(name: &str) -> bool {
    is_secret_name(name) && !holds_text(name) && !listed(FAMILIAR, name)
}

/// Formats that hold only names and addresses, which anyone on the node may read.
fn is_public(format: Format) -> bool {
    use Format::*;
    matches!(format, Hosts | ResolvConf | Hostname | Nsswitch | Fstab | Certificate)
}

impl Setting {
    /// The key as one name, with `hide` applied to each part that may be a secret itself.
    pub fn name(&self, format: Format, hide: impl Fn(&str) -> String) -> String {
        let last = self.key.iter().rposition(|part| !part.starts_with('(')).unwrap_or(0);
        let mut inside_secret = false;
        super::join(self.key.iter().enumerate().map(|(index, part)| {
            let familiar = || holds_text(part) || listed(FAMILIAR, part);
            let stands_alone = self.bare && index == last && !is_setting_name(part);
            let shown = part.len() <= LONGEST_NAME
                && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_./:+\"() ".contains(c))
                && (is_public(format)
                    || familiar()
                    || !inside_secret && !stands_alone && is_worded(part));
            inside_secret |= !is_public(format) && sounds_secret(part);
            if shown { part.clone() } else { hide(part) }
        }))
    }

    pub fn is_harmless(&self, format: Format) -> bool {
        let items = self.value.items();
        if items.iter().all(|item| item.is_empty()) {
            return true;
        }
        if items.iter().map(|item| item.len()).sum::<usize>() > LONGEST_VALUE
            || !items.iter().all(|item| is_clean(item))
        {
            return false;
        }
        if is_public(format) {
            return format != Format::Fstab
                || self.key != ["other"] && items.into_iter().all(is_plain_mount);
        }
        let Some(name) = self.key.last().filter(|_| !self.key.iter().any(|p| sounds_secret(p)))
        else {
            return false;
        };
        if let Value::Words(words) = &self.value {
            return name == "ExecStart" && words.iter().enumerate().all(is_program);
        }
        let whole = super::join(&self.key).to_ascii_lowercase();
        if holds_text(name) || PLACED.split(' ').any(|end| whole.ends_with(end)) {
            // A second word is most often the next line, joined by a slip. `West US` is not.
            let is_prose = |item: &str| {
                item.starts_with(char::is_uppercase)
                    && item.chars().all(|c| c.is_ascii_alphabetic() || c == ' ')
            };
            let certified = name.ends_with("-data");
            return match (certified, &self.value) {
                (true, value) => matches!(value, Value::List(_)),
                _ => items.iter().all(|item| !item.contains(' ') || is_prose(item)),
            };
        }
        let near = Vec::from_iter(self.key.iter().rev().take(2).map(|part| plain_name(part)));
        let measured = MEASURES.split(' ').any(|mark| near.iter().any(|name| name.contains(mark)));
        (measured || near[0] == "v") && items.iter().all(|item| is_measure(item))
    }
}

/// Whether a name is shaped as variables and unit settings are, and secrets seldom: `NO_PROXY`,
/// `ExecStart`.
fn is_setting_name(name: &str) -> bool {
    name.chars().all(|c| c.is_ascii_uppercase() || c == '_')
        || name.starts_with("Exec")
        || name == "Environment"
}

/// Whether a key is made of words, as generated secrets are not.
fn is_worded(name: &str) -> bool {
    if name.starts_with('(') && name.ends_with(')') && name.len() < 16 {
        return true;
    }
    let is_word = |word: &str| {
        let letters = word.trim_end_matches(|c: char| c.is_ascii_digit());
        let humps = letters
            .as_bytes()
            .windows(2)
            .filter(|p| p[0].is_ascii_lowercase() && p[1].is_ascii_uppercase());
        let flat =
            letters == letters.to_ascii_lowercase() || letters == letters.to_ascii_uppercase();
        matches!(&*word.to_ascii_lowercase(), "k3s" | "k8s" | "ipv6init")
            || letters.chars().all(|c| c.is_ascii_alphabetic())
                && word.len() - letters.len() <= 3
                && if flat { letters.len() <= 20 } else { humps.count() * 5 <= letters.len() + 1 }
    };
    name.trim_matches('"').trim_end_matches('+').split(['-', '_', '.', '/']).all(is_word)
}

/// No credentials in a URL, no secret assignment, no comment or line that the value swallowed.
fn is_clean(text: &str) -> bool {
    let is_port = |rest: &str| {
        let port = rest.split('/').next().unwrap_or_default();
        port.ends_with(']') || port.parse::<u16>().is_ok()
    };
    let has_safe_colons = |word: &str| match word.split_once("://") {
        Some((_, rest)) => rest.rsplit_once(':').is_none_or(|(_, rest)| is_port(rest)),
        None => word.rsplit_once(':').is_none_or(|(name, _)| !is_secret_name(name)),
    };
    !text.contains(|c: char| c.is_control() || "@?#".contains(c))
        && !text.starts_with(';')
        && text.split([' ', ',']).all(|word| scrub(word) == word && has_safe_colons(word))
}

/// A mount's options may carry credentials under any name.
fn is_plain_mount(text: &str) -> bool {
    let tags = ["UUID=", "LABEL=", "PARTUUID=", "PARTLABEL="];
    let rest = tags.iter().find_map(|tag| text.strip_prefix(tag)).unwrap_or(text);
    !rest.contains('=') && !is_secret_name(rest)
}

fn is_program((index, word): (usize, &String)) -> bool {
    let variable = word.strip_prefix('$').map(|name| name.trim_matches(['{', '}']));
    variable.is_some_and(|name| name.chars().all(|c| c.is_ascii_uppercase() || c == '_'))
        || (word.starts_with('/')
            && !word.contains(' ')
            && (index == 0 || word.ends_with("/kubelet")))
        || matches!(word.as_str(), "agent" | "server" | "kubelet" | "start" | "node")
}

/// Such as `true`, `110`, `1m30s`, `100Mi` or `10%`.
fn is_measure(text: &str) -> bool {
    let is_quantity = text.len() <= 12
        && text.starts_with(|c: char| c.is_ascii_digit() || c == '-')
        && text.chars().all(|c| c.is_ascii_digit() || "-.%hmsnukKMGTi".contains(c));
    is_quantity || listed("true false yes no on off infinity", text) && text.len() <= 8
}
