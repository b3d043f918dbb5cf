//! Which files to judge: the platform's own, then whatever else the control plane names.

use crate::{
    facts::{Facts, certificates::Credential, static_pods::NamedFile},
    model::{
        path::beside,
        static_pod::{FileFlag, Holds},
    },
    platform::{ControlPlane, Pki, PkiEntry, Role},
    probe::static_pods::placed,
    root::Root,
    syntax::{
        Format,
        yaml::{self, Node},
    },
};

const MAX_FILES: usize = 256;

pub struct Wanted {
    pub credential: Credential,
    pub holds: Holds,
    /// Its absence is a fault, and one that no manifest shows.
    pub is_required: bool,
}

impl Wanted {
    fn new(path: String, key: Option<String>, holds: Holds) -> Self {
        let credential =
            Credential { entry: None, path, key, user: None, validity: None, fault: None };
        Self { credential, holds, is_required: false }
    }

    fn flagged(file: &NamedFile, all: &[&NamedFile]) -> Self {
        let flag = FileFlag::all().find(|flag| flag.name == file.flag).and_then(|flag| flag.key);
        let key = all.iter().find(|key| key.program == file.program && Some(key.flag) == flag);
        let mut wanted = Self::new(file.path.clone(), key.map(|key| key.path.clone()), file.holds);
        wanted.credential.user = Some(file.program);
        wanted
    }
}

pub fn all(root: &Root, known: &Facts, pki: &'static Pki) -> Vec<Wanted> {
    let named = Vec::from_iter(known.static_pods.known().into_iter().flat_map(|pods| pods.named()));
    let mut all = Vec::from_iter(pki.entries.iter().map(|entry| of_entry(known, entry, &named)));
    let secret = [Holds::Certificate, Holds::Kubeconfig, Holds::Key];
    let flagged = named.iter().filter(|file| secret.contains(&file.holds));
    let mut others = Vec::from_iter(flagged.map(|file| Wanted::flagged(file, &named)));
    // Its owner's check reports a master config that cannot be read.
    if let Ok(ControlPlane::MasterConfig(path)) = known.platform().map(|p| &p.cluster.control_plane)
        && let Ok(file) = root.read(path, Format::Yaml)
        && let Ok(tree) = yaml::parse(&file.bytes)
    {
        in_master_config(path, &tree, &mut others);
    }
    for other in others.into_iter().take(MAX_FILES) {
        let path = &other.credential.path;
        let has = |own: &Credential| own.path == *path || own.key.as_ref() == Some(path);
        match all.iter_mut().find(|one| has(&one.credential)) {
            Some(one) => one.is_required |= other.is_required,
            None => all.push(other),
        }
    }
    all
}

fn of_entry(known: &Facts, entry: &'static PkiEntry, named: &[&NamedFile]) -> Wanted {
    let by_flag = entry.flags.iter().find_map(|(program, flag)| {
        named.iter().find(|file| file.program == *program && file.flag == *flag)
    });
    let holds = if entry.is_kubeconfig() { Holds::Kubeconfig } else { Holds::Certificate };
    let mut wanted = match by_flag {
        Some(file) => Wanted::flagged(file, named),
        None => Wanted::new(placed(known, entry.path), None, holds),
    };
    let Credential { path, key, .. } = &mut wanted.credential;
    if key.is_none() && (by_flag.is_none() || entry.role == Role::Authority) {
        *key = path.strip_suffix(".crt").map(|stem| format!("{stem}.key"));
    }
    wanted.credential.entry = Some(entry);
    wanted
}

/// `GetMasterFileReferences` in OpenShift's `pkg/cmd/server/apis/config/helpers.go`.
fn in_master_config(config: &str, node: &Node, found: &mut Vec<Wanted>) {
    let path = |key: &str| {
        let name =
            node.get(key)?.as_str().filter(|name| !name.is_empty() && !name.contains('\n'))?;
        Some(beside(config, name))
    };
    for (name, key, holds) in [
        ("certFile", path("keyFile"), Holds::Certificate),
        ("ca", None, Holds::Certificate),
        ("clientCA", None, Holds::Certificate),
        ("masterCA", None, Holds::Certificate),
        ("privateKeyFile", None, Holds::Key),
        ("openshiftLoopbackKubeConfig", None, Holds::Kubeconfig),
    ] {
        let wanted = |path| Wanted { is_required: true, ..Wanted::new(path, key, holds) };
        found.extend(path(name).map(wanted));
    }
    for child in node.items().iter().chain(node.entries().iter().map(|entry| &entry.node)) {
        in_master_config(config, child, found);
    }
}
