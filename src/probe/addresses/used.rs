//! The addresses in the control plane's settings.

use std::net::{IpAddr, SocketAddr};

use crate::{
    facts::{Facts, static_pods::StaticPod},
    model::{Fact, Gap, static_pod::Program},
    platform::{ControlPlane, EtcdConfig},
    probe::static_pods::placed,
    root::{Root, Watch},
    syntax::{Format, Located, Origin, shell, yaml},
};

/// Each with whether the program listens there.
const FLAGS: [(&str, bool); 7] = [
    ("bind-address", true),
    ("listen-client-urls", true),
    ("listen-peer-urls", true),
    ("listen-metrics-urls", true),
    ("advertise-address", false),
    ("advertise-client-urls", false),
    ("initial-advertise-peer-urls", false),
];
const MASTER_KEYS: [([&str; 2], bool); 2] =
    [(["servingInfo", "bindAddress"], true), (["kubernetesMasterConfig", "masterIP"], false)];
const MAX_ADDRESSES: usize = 64;

pub struct Use {
    pub address: Located<IpAddr>,
    pub program: Program,
    pub is_bound: bool,
}

#[derive(Default)]
struct Uses(Vec<Use>);

/// With what kept a file from being read.
pub fn all(root: &Root, known: &Facts) -> Result<(Vec<Use>, Vec<Gap>), Gap> {
    let cluster = &known.platform()?.cluster;
    let (mut uses, mut unseen) = (Uses::default(), Vec::new());
    let unread = Gap::blocked("control-plane.manifests", "the static pods could not be read");
    match known.static_pods.if_any() {
        Ok(Some(pods)) if pods.is_read != Fact::Known(false) => {
            pods.files.iter().for_each(|file| uses.of_pod(file));
            unseen.extend((!pods.unread.is_empty()).then_some(unread));
        }
        Ok(_) => {}
        Err(_) => unseen.push(unread),
    }
    if let ControlPlane::MasterConfig(path) = cluster.control_plane {
        uses.of_master_config(root, path);
    }
    if let Some(config) = cluster.hosting.etcd_config {
        unseen.extend(uses.of_etcd_config(root, known, config).err());
    }
    Ok((uses.0, unseen))
}

impl Uses {
    /// Takes addresses, with or without a port, and URLs. A name is for DNS to keep right.
    fn add(&mut self, program: Program, is_bound: bool, list: &str, origin: &Origin) {
        for item in list.split(',').take(MAX_ADDRESSES) {
            let host = item.trim().rsplit("://").next().unwrap_or_default().trim_end_matches('/');
            let address = host.parse().or_else(|_| host.parse().map(|own: SocketAddr| own.ip()));
            if let Some(value) = address.ok().filter(|ip| !ip.is_loopback() && !ip.is_unspecified())
            {
                let address = Located { value, origin: origin.clone() };
                self.0.push(Use { address, program, is_bound });
            }
        }
    }

    /// A manifest that the platform rewrites follows the host's address.
    fn of_pod(&mut self, file: &StaticPod) {
        let pod = file.loaded().filter(|pod| pod.host_network && !file.is_rewritten);
        let commands = pod.into_iter().flat_map(|pod| &pod.commands);
        // kube-proxy does not listen on its `--bind-address`.
        for command in commands.filter(|command| command.program != Program::Proxy) {
            for (flag, is_bound) in FLAGS {
                if let Some(Located { value, origin }) = command.flag(flag) {
                    self.add(command.program, is_bound, &value, &origin);
                }
            }
        }
    }

    /// `control-plane.cloud-provider` reports one that cannot be read.
    fn of_master_config(&mut self, root: &Root, path: &str) {
        let file = root.read(path, Format::Yaml).ok();
        let Some(tree) = file.and_then(|file| yaml::parse(&file.bytes).ok()) else { return };
        for (keys, is_bound) in MASTER_KEYS {
            if let Some(node) = tree.at(&keys) {
                let (value, origin) = (node.as_str().unwrap_or(""), Origin::line(path, node.line));
                self.add(Program::ApiServer, is_bound, value, &origin);
            }
        }
    }

    fn of_etcd_config(
        &mut self,
        root: &Root,
        known: &Facts,
        config: EtcdConfig,
    ) -> Result<(), Gap> {
        let (EtcdConfig::Yaml(path) | EtcdConfig::Environment(path)) = config;
        let Some(file) = root.read_optional(&placed(known, path), Watch::Wake)? else {
            return Ok(());
        };
        let text = file.text();
        // Its launcher writes a broken one anew.
        let (tree, variables) = (yaml::parse(&file.bytes).ok(), shell::parse(&text));
        for (flag, is_bound) in FLAGS {
            let found = match config {
                EtcdConfig::Yaml(_) => {
                    let node = tree.as_ref().and_then(|tree| tree.get(flag));
                    node.and_then(|node| Some((node.line, node.as_str()?)))
                }
                EtcdConfig::Environment(_) => shell::get(
                    &variables,
                    &format!("ETCD_{}", flag.to_uppercase().replace('-', "_")),
                ),
            };
            if let Some((line, value)) = found {
                self.add(Program::Etcd, is_bound, value, &file.origin(line));
            }
        }
        Ok(())
    }
}
