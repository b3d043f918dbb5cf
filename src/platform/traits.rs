//! All that a platform has to say of itself. No trait has a default, so that a new platform
//! cannot take on another's by oversight.

use serde::{Serialize, Serializer};

pub use super::control_plane::*;

type Texts = &'static [&'static str];

#[derive(Debug)]
pub struct Platform {
    /// As reports and metrics give it.
    pub name: &'static str,
    /// As a sentence gives it.
    pub title: &'static str,
    /// A node that has any of these is of this platform.
    pub marks: &'static [Mark],
    pub kubelet: Kubelet,
    pub network: Network,
    pub cloud: Cloud,
    pub cluster: Cluster,
    pub join: Join,
    pub upgrade: Upgrade,
}

impl Serialize for Platform {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name)
    }
}

#[derive(Debug)]
pub enum Mark {
    Path(&'static str),
    /// `os-release` has this field.
    OsField(&'static str),
    /// `os-release` has this `ID`.
    OsId(&'static str),
}

#[derive(Debug)]
pub struct Kubelet {
    /// The services that may run it. `NAME*.service` stands for any that runs a program of `held_by`.
    pub units: Texts,
    /// Services that start it at boot, so that its own need not be enabled.
    pub starters: Texts,
    pub launcher: Launcher,
    /// Programs that hold it, and show none of its flags.
    pub held_by: Texts,
    /// Where its version stands, for when the binary does not give it.
    pub version: VersionSource,
    /// The packages that have its version.
    pub packages: Texts,
    /// The last minor version that the platform ever had.
    pub last_minor: Option<u32>,
    /// The build has flags or gates beyond upstream's.
    pub vendor_build: bool,
    /// Those of its flags that upstream lacks.
    pub own_flags: Texts,
    /// It only logs a feature gate that it does not know.
    pub ignores_unknown_gates: bool,
    /// Where no resolver file is set, the launcher picks a usable one.
    pub picks_resolver: bool,
    /// It is patched to take `node-role.kubernetes.io` labels.
    pub takes_role_labels: bool,
    /// The default of `failSwapOn`.
    pub refuses_swap: bool,
    /// A part of the path of the socket of the runtime that the launcher starts itself.
    pub own_runtime: Option<&'static str>,
    /// How to get a new client certificate, as a sentence. `NODE_NAME` stands for the node's name.
    pub renew_certificate: &'static str,
}

/// What makes the kubelet's flags.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Launcher {
    /// The unit's own command line, perhaps through a script.
    Direct,
    /// A file of kind `NodeConfig`.
    NodeConfig {
        path: &'static str,
        /// What the node starts from until it has been given its own.
        bootstrap: &'static str,
    },
    /// A program with options under `/etc/rancher/PRODUCT`, which writes the kubelet's settings
    /// anew at each start.
    Options { product: &'static str },
    /// A program that makes them from its own command line, and runs the kubelet as its child.
    Supervisor {
        /// The default of its `--data-dir`.
        data: &'static str,
    },
    /// A script of a package, which reads them from a file.
    ArgumentFile(&'static ArgumentFile),
    /// A program that holds the kubelet, and takes its settings from sections of a YAML file.
    Sections {
        /// With `config.yaml` and `config.d`.
        directory: &'static str,
        /// The client certificate that it issues.
        certificate: &'static str,
        /// The socket of the runtime that it always uses.
        runtime: &'static str,
    },
    /// The command of a container of this name, which Docker restarts by itself.
    Container { name: &'static str },
}

impl Launcher {
    pub fn container(self) -> Option<&'static str> {
        if let Self::Container { name } = self { Some(name) } else { None }
    }
}

#[derive(Debug, PartialEq, Eq)]
pub struct ArgumentFile {
    pub path: &'static str,
    /// The binary that holds the kubelet.
    pub program: &'static str,
    /// Those that the file may use, with their values.
    pub variables: &'static [(&'static str, &'static str)],
    /// The flags that the script takes out, unless the file `keeps_all` is there.
    pub dropped: Texts,
    pub keeps_all: Option<&'static str>,
}

#[derive(Debug)]
pub enum VersionSource {
    BinaryOnly,
    /// A word of this file.
    File(&'static str),
    /// This field of `os-release`.
    OsField(&'static str),
}

#[derive(Debug)]
pub struct Network {
    /// The node works only if its name resolves.
    pub name_must_resolve: bool,
    /// Its installer refuses `127.0.1.1` for the node's name.
    pub refuses_loopback_alias: bool,
    pub needs_network_manager: bool,
    /// A domain that the node's own search list must have, for the cluster's Services.
    pub needs_search_domain: Option<&'static str>,
    /// Each start loads `br_netfilter`, and turns on that and forwarding.
    pub prepares_kernel: bool,
}

#[derive(Debug)]
pub struct Cloud {
    /// Where a provider's config may be that the kubelet does not read itself.
    pub configs: CloudConfigs,
    /// The configs that an installer writes only for a kubelet that is meant to use them.
    pub meant_for_kubelet: &'static [CloudConfig],
    /// The directory under which the installer gives a config mode 644.
    pub readable_under: Option<&'static str>,
    /// The cluster knows a node by the private DNS name of its EC2 instance, or by its ID.
    pub names_by_instance: bool,
}

#[derive(Debug)]
pub enum CloudConfigs {
    /// Every node has this one.
    Required(CloudConfig),
    /// The first of these that is there.
    Optional(Texts),
}

#[derive(Debug)]
pub struct CloudConfig {
    /// As `--cloud-provider` spells it.
    pub provider: &'static str,
    pub path: &'static str,
}

#[derive(Debug)]
pub struct Cluster {
    pub control_plane: ControlPlane,
    pub hosting: Hosting,
    /// The files that may name the node's group; the sync pod takes the first that is there.
    pub node_group_files: Texts,
    /// A router and a registry come with it, and its master adds a default node selector.
    pub has_infra_nodes: bool,
}

#[derive(Debug)]
pub enum ControlPlane {
    /// The operator's own manifests.
    StaticPods,
    /// A file of kind `MasterConfig`.
    MasterConfig(&'static str),
    /// The platform writes its settings, or runs it elsewhere.
    Managed,
}

/// What joining a cluster changes, which is no drift.
#[derive(Debug)]
pub struct Join {
    /// A file that shows that the node has joined, and so had a unit for its kubelet.
    pub proof: Option<&'static str>,
    /// Parts of the paths of the installer's files.
    pub path_parts: Texts,
    /// Directories to which the installer adds files after the node has its credentials.
    pub adds_to: Texts,
    /// Files that it replaces then.
    pub replaces: Texts,
}

#[derive(Debug)]
pub struct Upgrade {
    /// How many minor versions one upgrade may advance; `None` where only the skew limits that.
    pub longest_step: Option<u32>,
    pub rewrites: &'static [Rewrite],
}

/// Files that an upgrade writes anew, so that a fault in them does not outlast it.
#[derive(Debug)]
pub struct Rewrite {
    /// As globs.
    pub paths: Texts,
    /// Where it takes out only one thing: its name.
    pub only: Option<&'static str>,
    /// The service without which nothing is rewritten.
    pub given: Option<&'static str>,
    /// What is rewritten, and by what, as a clause.
    pub says: &'static str,
    /// What is left for the operator, as a sentence.
    pub advice: &'static str,
    /// It writes them from settings of the operator's, which may hold the same fault.
    pub may_keep_fault: bool,
}

impl Rewrite {
    /// Of a platform that upgrades a node by replacing it.
    pub const fn by_new_image(paths: Texts) -> Self {
        Self {
            paths,
            only: None,
            given: None,
            says: "the upgrade replaces this node, with the file",
            advice: "If your node pool's own settings put this there, change them first.",
            may_keep_fault: false,
        }
    }
}

/// The unit that most platforms share.
pub const KUBELET_UNIT: &str = "kubelet.service";
/// Where upstream's manuals put a provider's config. Azure, OpenStack, vSphere and others share the
/// second.
pub const USUAL_CLOUD_CONFIGS: Texts =
    &["/etc/kubernetes/azure.json", "/etc/kubernetes/cloud.conf"];
pub const RENEW_BY_BOOTSTRAP: &str = "Give the node a new bootstrap kubeconfig or certificate for the same \
                                      name, and restart the kubelet.";
