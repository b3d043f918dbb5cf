//! cloud-init's config and state, as far as they bear on the hostname. User data holds secrets:
//! only the keys named here leave this file.

use serde_json::Value as Json;

use super::{
    COMMAND_LINE, Os,
    cloud_scripts::{self, Naming},
    joined,
};
use crate::{
    model::{Gap, cloud_init::CloudInit},
    probe::{boot_entry, systemd::units::Units},
    root::{Cause, File, Root, Watch},
    syntax::{
        Format, Located, Origin, jinja,
        yaml::{self, Node},
    },
};

const STATE: &str = "/var/lib/cloud";
const DROP_INS: &str = "/etc/cloud/cloud.cfg.d";
const DISABLED: &str = "/etc/cloud/cloud-init.disabled";
const INSTANCE_DATA: &str = "/run/cloud-init/instance-data.json";
const UNITS: [&str; 3] =
    ["cloud-init-local.service", "cloud-init.service", "cloud-init-network.service"];
/// The distributions that inherit from its `rhel`, and from its `photon`. All prefer the FQDN.
const RED_HAT: &str = "almalinux amazon amzn azurelinux centos cloudlinux eurolinux fedora \
    miraclelinux ol opencloudos openeuler openmandriva rhel rocky tencentos virtuozzo";
const PHOTON: &str = "mariner photon";

/// `None` where cloud-init will not run, or is told to leave the hostname alone.
pub fn read(root: &Root, os: &Os, command_line: &str) -> Result<Option<CloudInit>, Gap> {
    if !root.exists("/etc/cloud")? || !will_run(root, command_line)? {
        return Ok(None);
    }
    let instance = text(root, &format!("{STATE}/data/instance-id"))?;
    let seed = Seed::read(root)?;
    // A seed is read again only when it names another instance.
    let seed = seed.filter(|seed| instance.as_ref().is_none_or(|id| *id != seed.instance));
    let config = ConfigLayers::read(root, seed.as_ref(), command_line)?;
    if config.flag("preserve_hostname").is_some_and(|flag| flag.value) {
        return Ok(None);
    }
    let record = format!("{STATE}/data/set-hostname");
    if !root.would_hold(&record) && !root.exists(&record)? {
        return Err(Gap::skip("this copy leaves out cloud-init's state, which decides the name"));
    }
    let [hostname, fqdn] = ["hostname", "fqdn"].map(|key| config.name(key));
    let (hostname, fqdn) = (hostname?, fqdn?);
    let has_run = instance.is_some() || root.exists(INSTANCE_DATA)? || root.exists(&record)?;
    let found_nothing = root.exists("/run/cloud-init/disabled")? || root.is_live() && !has_run;
    if seed.is_none() && found_nothing && !config.forces_datasource() {
        return Ok(None);
    }

    let last_set = json(root, &record)?.and_then(|last| {
        Some((last["hostname"].as_str()?.to_owned(), last["fqdn"].as_str()?.to_owned()))
    });
    let first_boot = (seed.is_some() || root.is_live() && !has_run) && config.runs("set_hostname");
    let metadata_name = match seed {
        Some(seed) => seed.name,
        None => cached_name(root, last_set.as_ref(), &record)?,
    };
    let distro = config.entry("system_info").and_then(|(_, node)| node.get("distro")?.as_str());
    let family = distro.map_or(os.family.clone(), |distro| vec![distro.to_owned()]);
    let is_among = |list: &str| {
        list.split(' ').any(|known| family.iter().any(|id| id.eq_ignore_ascii_case(known)))
    };
    let red_hat = is_among(RED_HAT);
    let prefer = config.flag("prefer_fqdn_over_hostname");
    Ok(Some(CloudInit {
        hostname,
        fqdn,
        metadata_name,
        prefer_fqdn: (prefer.as_ref().map(|flag| flag.value))
            .unwrap_or(red_hat || is_among(PHOTON)),
        prefer_origin: prefer.map(|flag| flag.origin),
        last_set,
        previous: text(root, &format!("{STATE}/data/previous-hostname"))?,
        first_boot,
        updates: config.runs("update_hostname"),
        reads_kernel: red_hat,
        transient: config.flag("create_hostname_file").is_some_and(|flag| !flag.value),
    }))
}

/// The last command of `bootcmd` and the per-boot scripts that names the host. They run whatever
/// `preserve_hostname` says.
pub fn scripted_name(root: &Root, command_line: &str) -> Result<Option<Naming>, Gap> {
    if !root.exists("/etc/cloud")?
        || !will_run(root, command_line)?
        || root.exists("/run/cloud-init/disabled")?
    {
        return Ok(None);
    }
    let config = ConfigLayers::read(root, None, command_line)?;
    let bootcmd = config.entry("bootcmd").filter(|_| config.runs("bootcmd"));
    let early = bootcmd.and_then(|(origin, list)| cloud_scripts::in_bootcmd(&origin.path, list));
    Ok(cloud_scripts::in_per_boot(root)?.or(early))
}

/// Whether each boot writes `/etc/hosts` anew from a template: `cc_update_etc_hosts.py`.
pub fn rewrites_hosts(root: &Root) -> Result<bool, Gap> {
    let command_line = joined(&boot_entry::next_words(root)?);
    if !root.exists("/etc/cloud")? || !will_run(root, &command_line)? {
        return Ok(false);
    }
    let config = ConfigLayers::read(root, None, &command_line)?;
    let key = "manage_etc_hosts";
    let by_template = config.entry(key).is_some_and(|(_, node)| node.as_str() == Some("template"));
    let is_on = by_template || config.flag(key).is_some_and(|flag| flag.value);
    Ok(is_on && config.runs("update_etc_hosts"))
}

/// Whether the next boot writes the network config anew: `apply_network_config` in `stages.py`.
pub fn rewrites_network(root: &Root) -> Result<bool, Gap> {
    let command_line = text(root, COMMAND_LINE)?.unwrap_or_default();
    if !root.exists("/etc/cloud")? || !will_run(root, &command_line)? {
        return Ok(false);
    }
    let config = ConfigLayers::read(root, None, &command_line)?;
    let word = |key, path| config.entry(key).and_then(|(_, node)| node.at(path));
    let is_off = word("network", &["config"]).and_then(Node::as_str) == Some("disabled")
        || command_line.contains("network-config=disabled");
    let events = word("updates", &["network", "when"]).map_or(&[][..], Node::items);
    let instance = text(root, &format!("{STATE}/data/instance-id"))?;
    let is_new = match Seed::read(root)? {
        Some(seed) => instance.is_some_and(|instance| instance != seed.instance),
        None => instance.is_none() && root.is_live(),
    };
    Ok(!is_off && (is_new || events.iter().any(|event| event.as_str() == Some("boot"))))
}

/// The private DNS name and the ID of an EC2 instance. The metadata's own name ends in the VPC's
/// DHCP domain, where the API's ends in the region's.
pub fn aws_names(root: &Root) -> Option<Located<[String; 2]>> {
    let data = json(root, INSTANCE_DATA).ok()?.filter(|data| data["v1"]["cloud_name"] == "aws")?;
    let (metadata, region) = (&data["ds"]["meta_data"], data["v1"]["region"].as_str()?);
    let label = metadata["local-hostname"].as_str()?.split(['.', ' ']).next()?;
    let name = match region {
        "us-east-1" => format!("{label}.ec2.internal"),
        _ => format!("{label}.{region}.compute.internal"),
    };
    let id = data["v1"]["instance_id"].as_str().unwrap_or_default().to_owned();
    Some(Located { value: [name, id], origin: Origin::file(INSTANCE_DATA) })
}

fn will_run(root: &Root, command_line: &str) -> Result<bool, Gap> {
    root.watch(DISABLED, Format::Opaque);
    let says = |word| command_line.split_ascii_whitespace().any(|own| own == word);
    if says("cloud-init=disabled") || root.exists(DISABLED)? && !says("cloud-init=enabled") {
        return Ok(false);
    }
    let (units, mut installed) = (Units::new(root)?, false);
    for name in UNITS {
        match units.find(name)? {
            Some(unit) if unit.enabled => return Ok(true),
            other => installed |= other.is_some(),
        }
    }
    // A copy may leave the units out.
    Ok(!root.is_live() && !installed)
}

/// The datasource's name as of this boot. A copy that lacks it has what was last made of it.
fn cached_name(
    root: &Root,
    last_set: Option<&(String, String)>,
    record: &str,
) -> Result<Option<Located<String>>, Gap> {
    let at = |path: &str, name: &str| Located { value: name.into(), origin: Origin::file(path) };
    let Some(data) = json(root, INSTANCE_DATA)? else {
        return Ok(last_set.map(|(_, fqdn)| at(record, fqdn)));
    };
    let name = match &data["ds"]["meta_data"] {
        Json::Null => &data["v1"]["local_hostname"],
        metadata => metadata.get("local-hostname").unwrap_or(&metadata["local_hostname"]),
    };
    Ok(name.as_str().filter(|name| !name.is_empty()).map(|name| at(INSTANCE_DATA, name)))
}

/// A NoCloud datasource on the node's own disk.
struct Seed {
    directory: String,
    instance: String,
    name: Option<Located<String>>,
}

impl Seed {
    fn read(root: &Root) -> Result<Option<Self>, Gap> {
        for kind in ["nocloud", "nocloud-net"] {
            let directory = format!("{STATE}/seed/{kind}");
            let Some(file) = optional(root, &format!("{directory}/meta-data"), Watch::Wake)? else {
                continue;
            };
            let Some(node) = document(&file)? else { continue };
            let instance = node.get("instance-id").and_then(Node::scalar);
            let name = node.entry("local-hostname").and_then(|entry| {
                Some(Located { value: entry.node.scalar()?, origin: file.origin(entry.line) })
            });
            return Ok(Some(Self {
                directory,
                instance: instance.unwrap_or("nocloud".into()),
                name,
            }));
        }
        Ok(None)
    }
}

/// Its layers, the strongest first.
struct ConfigLayers(Vec<(String, Node)>);

impl ConfigLayers {
    fn read(root: &Root, seed: Option<&Seed>, command_line: &str) -> Result<Self, Gap> {
        let mut layers = Vec::new();
        let mut add = |path: String, watch, header: &str| -> Result<(), Gap> {
            let Some(mut file) = optional(root, &path, watch)? else { return Ok(()) };
            if let Some(template) = jinja::body(&file.text()) {
                // A new instance has other data than the last one's.
                let data = json(root, INSTANCE_DATA)?.filter(|_| seed.is_none());
                let rendered = jinja::render(template, &data.unwrap_or_default());
                file.bytes = format!("\n{rendered}").into();
            }
            let text = file.text();
            if text.trim_start().starts_with(header)
                && [
                    "hostname",
                    "fqdn",
                    "bootcmd",
                    "datasource_list",
                    "distro",
                    "cloud_init_modules",
                    "manage_etc_hosts",
                    "network",
                ]
                .iter()
                .any(|key| text.contains(key))
            {
                layers.extend(document(&file)?.map(|node| (path, node)));
            }
            Ok(())
        };
        for (seeded, cached) in
            [("user-data", "cloud-config"), ("vendor-data", "vendor-cloud-config")]
        {
            match seed {
                Some(seed) => {
                    add(format!("{}/{seeded}", seed.directory), Watch::Wake, "#cloud-config")?
                }
                None => add(format!("{STATE}/instance/{cached}.txt"), Watch::Wake, "")?,
            }
        }
        for name in root.list(DROP_INS, ".cfg", Format::Yaml)?.iter().rev() {
            add(format!("{DROP_INS}/{name}"), Format::Yaml.into(), "")?;
        }
        add("/etc/cloud/cloud.cfg".into(), Format::Yaml.into(), "")?;
        if let Some((_, inline)) = format!(" {command_line}").split_once(" cc:") {
            let inline = inline.split("end_cc").next().unwrap_or(inline).replace("\\n", "\n");
            let place = layers.iter().take_while(|(path, _)| path.starts_with(STATE)).count();
            if let Ok(node) = yaml::parse(inline.trim().as_bytes()) {
                layers.insert(place, (COMMAND_LINE.into(), node));
            }
        }
        Ok(Self(layers))
    }

    fn entry(&self, key: &str) -> Option<(Origin, &Node)> {
        self.0.iter().find_map(|(path, node)| {
            node.entry(key).map(|entry| (Origin::line(path, entry.line), &entry.node))
        })
    }

    fn name(&self, key: &str) -> Result<Option<Located<String>>, Gap> {
        let Some((origin, node)) = self.entry(key) else { return Ok(None) };
        match node.as_str().filter(|name| !name.is_empty()) {
            Some(name) if name.contains("{{") || name.contains(jinja::UNKNOWN) => {
                Err(Gap::unknown(format!("cloud-init's {key} at {origin} is a template")))
            }
            name => Ok(name.map(|name| Located { value: name.to_owned(), origin })),
        }
    }

    fn flag(&self, key: &str) -> Option<Located<bool>> {
        let (origin, node) = self.entry(key)?;
        let word = node.scalar().unwrap_or_default().trim().to_ascii_lowercase();
        Some(Located { value: ["true", "1", "on", "yes"].contains(&&*word), origin })
    }

    fn runs(&self, module: &str) -> bool {
        let is_it = |item: &Node| {
            let name = item.items().first().or(item.get("name")).unwrap_or(item).as_str();
            name.is_some_and(|name| name.replace('-', "_").trim_start_matches("cc_") == module)
        };
        self.entry("cloud_init_modules").is_none_or(|(_, list)| list.items().iter().any(is_it))
    }

    /// With one datasource listed, cloud-init runs without looking for it first.
    fn forces_datasource(&self) -> bool {
        self.entry("datasource_list").is_some_and(|(_, list)| match list.items() {
            [_] => true,
            [_, second] => second.as_str() == Some("None"),
            _ => false,
        })
    }
}

/// cloud-init passes over what is not a file.
fn optional(root: &Root, path: &str, watch: Watch) -> Result<Option<File>, Gap> {
    match root.read_optional(path, watch) {
        Err(error) if matches!(error.cause, Cause::NotAFile(_)) => Ok(None),
        other => Ok(other?),
    }
}

/// It passes over a file that is not YAML too.
fn document(file: &File) -> Result<Option<Node>, Gap> {
    match yaml::parse(&file.bytes) {
        Err(error) if error.over_limit => Err(Gap::unknown(format!("{}, {error}", file.path))),
        other => Ok(other.ok()),
    }
}

fn text(root: &Root, path: &str) -> Result<Option<String>, Gap> {
    let text = optional(root, path, Watch::No)?.map(|file| file.text().trim().to_owned());
    Ok(text.filter(|text| !text.is_empty()))
}

fn json(root: &Root, path: &str) -> Result<Option<Json>, Gap> {
    Ok(optional(root, path, Watch::No)?.and_then(|f| serde_json::from_slice(&f.bytes).ok()))
}
