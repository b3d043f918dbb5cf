//! What of a setting may be shown and stored. Everything is hidden unless it is known to be
//! harmless, by its key and then by the shape of its value.

use std::{collections::BTreeSet, sync::LazyLock};

use super::{
    Setting, Value,
    shape::{
        is_clean, is_id, is_one_value, is_plain_mount, is_program, is_quantity, is_setting_name,
        is_switch, is_worded,
    },
};
use crate::{
    model::kubelet::{
        catalog::{CONFIG, FLAGS, GATES},
        member_path,
    },
    syntax::{Format, secret::is_secret_name},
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
    imagecredentialproviderconfig imageserviceendpoint interfacename ipaddr ipv6domain k3surl \
    killmode kind kubeconfig kubereserved loadbalancersku location manageetchosts \
    masterkubeconfig memorymanagerpolicy netmask networkplugin networkpluginname nmcontrolled \
    nodeip nodelabel nodelabels nodename nodetaint noproxy onboot partof peerdns \
    podinfracontainerimage podmanifestpath preferfqdnoverhostname preservehostname \
    primaryavailabilitysetname primaryscalesetname providerid rcmanager region registerwithtaints \
    requiredby requires resolvconf resourcegroup restart rootdir routetablename runtimecgroups \
    sandboximage search searchorder securitygroupname staticpodpath subnetname subscriptionid \
    swapbehavior systemcgroups systemreserved tenantid tenantname tlscertfile tlsciphersuites \
    tlsminversion tlsprivatekeyfile topologymanagerpolicy unmanageddevices versionid vmtype \
    vnetname vnetresourcegroup volumeplugindir wantedby wants";

/// The same, for keys that are harmless only in their place: the end of the whole key.
const PLACED: &str = "authorization.mode cluster.server connection.id connection.type \
    connection.uuid ipv4.address1 ipv4.addresses ipv4.method ipv6.address1 ipv6.addresses \
    ipv6.method main.plugins service.slice service.type service.user --address --config";

/// Parts of keys, or of the key above, whose value is harmless if it is a switch or a quantity.
const MEASURES: &str = "accounting backoff burst cgroupsperqos delegate disable enable eviction \
    failswapon featuregates frequency insecure interval isolation level limit managed max mtu \
    oomscore percent period port prefix priority protect qps quota register reserved restartsec \
    rotate serialize servertlsbootstrap threshold timeout useinstance useoctavia verbosity";

/// Keys whose text is made of `name=value` pairs.
const PAIRS: &str = "defaultnodeselector evictionhard evictionsoft featuregates kubereserved \
    nodelabel nodelabels nodetaint registerwithtaints systemreserved unmanageddevices";

const DATABASES: &str = "aliases automount ethers group gshadow hosts initgroups netgroup networks \
    passwd protocols publickey rpc services shadow subid sudoers";

const SYSCTLS: [&str; 4] = ["fs.", "kernel.", "net.", "vm."];

/// The types, in `data/`, of the kubelet's settings that are no switch or quantity.
const TEXT_KINDS: &str = "*string ip list pair pairs string strings thresholds";
/// How the kubelet's only settings that can carry credentials begin.
const KUBELET_SECRETS: [&str; 3] = ["manifest-url", "staticPodURL", "storage-driver"];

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
            let familiar = || holds_text(part) || listed(FAMILIAR, part) || GATES.knows(part);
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
        let Some(name) = self.key.last() else { return false };
        // A line that was meant for another file is no more public for having landed in one.
        if is_public(format) {
            return match format {
                _ if name.starts_with("--") => false,
                Format::Fstab => name != "other" && items.into_iter().all(is_plain_mount),
                Format::Nsswitch => listed(DATABASES, name),
                _ => true,
            };
        }
        let kind = self.kubelet_kind();
        if kind.is_none() && self.key.iter().any(|part| sounds_secret(part)) {
            return false;
        }
        if let Value::Words(words) = &self.value {
            return name == "ExecStart" && words.iter().enumerate().all(is_program);
        }
        let whole = super::join(&self.key).to_ascii_lowercase();
        if holds_text(name)
            || PLACED.split(' ').any(|end| whole.ends_with(end))
            || kind.is_some_and(|kind| TEXT_KINDS.split(' ').any(|text| text == kind))
        {
            let has_pairs = listed(PAIRS, name) || matches!(kind, Some("pair" | "pairs"));
            return match &self.value {
                value if name.ends_with("-data") => matches!(value, Value::List(_)),
                // They stand beside the secret, and so get it by a slip.
                _ if listed("subscriptionid tenantid", name) => items.into_iter().all(is_id),
                _ => items.iter().all(|item| is_one_value(item, has_pairs)),
            };
        }
        // A pod's variables have any name, so that no name shows a number to be a measure.
        if name == "value" && self.key.iter().any(|part| part == "env") {
            return items.into_iter().all(is_switch);
        }
        let near = Vec::from_iter(self.key.iter().rev().take(2).map(|part| plain_name(part)));
        let measured = kind.is_some()
            || SYSCTLS.iter().any(|start| name.starts_with(start))
            || MEASURES.split(' ').any(|mark| near.iter().any(|name| name.contains(mark)));
        items.iter().all(|item| is_switch(item) || measured && is_quantity(item))
    }

    /// The type of a flag or a config key that a kubelet has, unless it may hold a secret.
    fn kubelet_kind(&self) -> Option<&'static str> {
        let (table, name) = match self.key.as_slice() {
            [.., flag] if flag.starts_with("--") => (&FLAGS, flag[2..].to_owned()),
            [list, flag] if list == "kubeletArguments" => (&FLAGS, flag.clone()),
            path => (&CONFIG, path.iter().fold(String::new(), |at, part| member_path(&at, part))),
        };
        let is_secret = KUBELET_SECRETS.iter().any(|start| name.starts_with(start));
        if is_secret { None } else { table.look_up(&name, None).kind() }
    }
}
