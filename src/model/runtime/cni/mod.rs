//! Which network config a runtime takes, and what it makes of it. Follows `loadFromConfDir` in
//! go-cni's `opts.go`, and libcni's `conf.go` and `api.go`.

mod datapath;
mod forwarding;
mod plugin;

pub use datapath::{Datapath, Forwarder};

pub use super::places::{CONFIGS, Choice, Places};
use super::{Effect, Fault, Setup, Thing, parse_json, shown};
use crate::{
    model::Gap,
    syntax::{
        Origin,
        yaml::{Entry, Node, Value},
    },
};

pub const PLUGINS: &str = "/opt/cni/bin";
/// Where packages put the plugins.
pub const USUAL_PLUGINS: [&str; 3] = [PLUGINS, "/usr/lib/cni", "/usr/libexec/cni"];
pub const ENDINGS: [&str; 3] = [".conf", ".conflist", ".json"];
const VERSIONS: [&str; 7] = ["0.1.0", "0.2.0", "0.3.0", "0.3.1", "0.4.0", "1.0.0", "1.1.0"];
const MAX_PLUGINS: usize = 64;

impl Places {
    /// The need for a plugin of this type.
    pub fn runs(&self, name: &str, named_at: &Origin, setup: &mut Setup) {
        let fault = Fault::new("cni-plugin", Effect::NoPods, named_at).says(
            format!("the CNI plugin `{}`", shown(name)),
            format!("Install it in {}, or correct its name.", shown(&self.plugins.join(" or "))),
        );
        let thing = Thing::ProgramIn { name: name.to_owned(), directories: self.plugins.clone() };
        setup.needs.push(fault.unless(thing));
    }
}

/// A file that libcni loads.
pub struct Network {
    path: String,
    tree: Node,
    plugins: Vec<Node>,
}

/// Go's decoder takes a key in any letter case.
fn field<'a>(node: &'a Node, key: &str) -> Option<&'a Entry> {
    let entry = node.entries().iter().rfind(|entry| entry.key.eq_ignore_ascii_case(key));
    entry.filter(|entry| entry.node.value != Value::Null)
}

fn text<'a>(node: &'a Node, key: &str) -> Option<&'a str> {
    field(node, key)?.node.as_str().filter(|text| !text.is_empty())
}

fn is_on(node: &Node, key: &str) -> bool {
    field(node, key).is_some_and(|entry| entry.node.as_bool() == Some(true))
}

impl Network {
    pub fn parse(path: &str, bytes: &[u8]) -> Result<Result<Self, Fault>, Gap> {
        let tree = match parse_json(Effect::NoPods, path, bytes)? {
            Ok(tree) => tree,
            Err(fault) => return Ok(Err(fault)),
        };
        let plugins = match tree.get("plugins") {
            _ if !path.ends_with(".conflist") => vec![tree.clone()],
            list => list.map_or(&[][..], Node::items).to_vec(),
        };
        if plugins.len() > MAX_PLUGINS {
            return Err(Gap::past_limit(path, "it has too many plugins"));
        }
        let network = Self { path: path.to_owned(), tree, plugins };
        Ok(network.refusal().map_or(Ok(network), Err))
    }

    /// The others do their work on the node, or leave the rest to an agent there.
    pub fn may_call_api(&self) -> bool {
        const LOCAL: [&str; 6] =
            ["flannel", "loopback", "aws-cni", "egress-cni", "cilium-cni", "azure-vnet"];
        let mut kinds = self.plugins.iter().filter_map(|plugin| text(plugin, "type"));
        kinds.any(|kind| !plugin::is_reference(kind) && !LOCAL.contains(&kind))
    }

    pub fn name(&self) -> Option<&str> {
        text(&self.tree, "name")
    }

    fn fault(&self, line: u32, problem: impl Into<String>, fix: impl Into<String>) -> Fault {
        Fault::new("cni-config", Effect::NoPods, &self.at(line)).says(problem, fix)
    }

    fn at(&self, line: u32) -> Origin {
        Origin::line(&self.path, line)
    }

    /// The line of a key, or of the object that lacks it.
    fn line(node: &Node, key: &str) -> u32 {
        field(node, key).map_or(node.line, |entry| entry.line)
    }

    fn refusal(&self) -> Option<Fault> {
        let (tree, is_list) = (&self.tree, self.path.ends_with(".conflist"));
        let untyped = self.plugins.iter().find(|plugin| text(plugin, "type").is_none());
        let is_text = |key| tree.get(key).is_none_or(|node| node.as_str().is_some());
        let (line, problem, fix) = if !is_list && untyped.is_some() && tree.get("plugins").is_some()
        {
            (
                1,
                "it holds a list of plugins, which only a .conflist may",
                "Rename it to end in .conflist.",
            )
        } else if is_list && self.plugins.is_empty() && tree.get("type").is_some() {
            (
                1,
                "it holds one plugin, and a .conflist needs `plugins`",
                "Rename it to end in .conf.",
            )
        } else if self.plugins.is_empty() {
            (Self::line(tree, "plugins"), "it lists no `plugins`", "List the network's plugins.")
        } else if let Some(plugin) = untyped {
            (plugin.line, "a plugin has no `type`", "Give the name of its program as `type`.")
        } else if self.name().is_none() {
            (Self::line(tree, "name"), "the network has no `name`", "Give it one.")
        } else if !is_text("cniVersion") {
            (Self::line(tree, "cniVersion"), "`cniVersion` is no string", "Put it in quotes.")
        } else {
            return None;
        };
        Some(self.fault(line, problem, fix))
    }

    /// What becomes of a pod in this network. Only the first network must give it an address.
    pub fn starts_pod(&self, places: &Places, is_first: bool, setup: &mut Setup) {
        let name = self.name().unwrap_or_default();
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "_.-".contains(c);
        if !name.chars().all(is_plain) || name.starts_with(['_', '.', '-']) {
            setup.faults.push(self.fault(
                Self::line(&self.tree, "name"),
                format!("the network's name `{}` is not valid", shown(name)),
                "Use only letters, digits, `_`, `.` and `-`.",
            ));
        }
        if let Some(entry) = self.tree.entry("disableCheck")
            && entry.node.as_bool().is_none()
            && !(places.takes_quoted_switch
                && matches!(entry.node.as_str(), Some("true" | "false")))
        {
            let fix = "Write true or false, without quotes.";
            setup.faults.push(self.fault(entry.line, "`disableCheck` is no boolean", fix));
        }
        self.version(places, setup);
        for (index, node) in self.plugins.iter().enumerate() {
            plugin::Plugin { network: self, node, index }.runs(places, is_first, setup);
        }
    }

    fn version(&self, places: &Places, setup: &mut Setup) {
        let version = text(&self.tree, "cniVersion").unwrap_or("0.1.0");
        let line = Self::line(&self.tree, "cniVersion");
        let fix = "Set cniVersion to \"1.0.0\", or to \"0.4.0\" for plugins before 1.0.";
        let mut kinds = self.plugins.iter().filter_map(|plugin| text(plugin, "type"));
        let least = |kind: &&str| match *kind {
            "firewall" | "vrf" => version < "0.4.0",
            "bandwidth" => version < "0.3.0",
            _ => false,
        };
        if !VERSIONS.contains(&version) {
            let problem = format!("there is no CNI version `{}`", shown(version));
            setup.faults.push(self.fault(line, problem, fix));
        } else if let Some(kind) = kinds.clone().find(least) {
            let problem = format!("the plugin `{kind}` does not work with CNI version {version}");
            setup.faults.push(self.fault(line, problem, fix));
        } else if version == "1.1.0"
            && let Some(kind) = kinds.find(|kind| plugin::is_reference(kind))
        {
            let thing =
                Thing::RecentPlugin { name: kind.into(), directories: places.plugins.clone() };
            setup.needs.push(self.fault(line, format!("the plugin `{kind}`"), fix).unless(thing));
        }
    }
}
