//! Who the kubelet says that it is, and what proves it.

mod kubeconfig;
mod pair;
mod sign_in;

use super::{launch::Launch, process::Process};
use crate::{
    facts::kubelet::{Certificate, Directories, Kubelet, NameSource, NodeName},
    model::{Gap, kubelet::CommandLine, systemd::Service},
    probe::{host, systemd::StartContext},
    syntax::{Format, Located, hostname},
};

pub fn fill(start: &mut StartContext, service: &Service, launch: &Launch, kubelet: &mut Kubelet) {
    kubelet.directories = directories(service, kubelet);
    let path = |flag: Located<String>| Located { value: service.absolute(&flag.value), ..flag };
    let kubeconfig = kubelet.flag("kubeconfig").map(|flag| flag.map(path));
    kubelet.kubeconfig = kubeconfig.clone().ok().flatten().map(|flag| flag.value);
    let access = match (&launch.certificate, kubeconfig) {
        (Some(path), _) => sign_in::by_launcher(start.root, path),
        (None, Ok(Some(kubeconfig))) => sign_in::at_start(start, service, kubelet, &kubeconfig),
        (None, Ok(None)) => Gap::skip("the kubelet runs on its own, with no kubeconfig").into(),
        (None, Err(gap)) => gap.into(),
    };
    kubelet.joined = access.joined;
    kubelet.has_bootstrap = access.has_bootstrap;
    kubelet.client = access.client.into();
    kubelet.certificate = access.certificate.into();
    let name = |certificate: &Certificate| certificate.content.as_ref().ok()?.node_name.clone();
    kubelet.certified_name = kubelet.certificate.if_any().map(|found| found.and_then(name)).into();
    kubelet.instance_names = host::aws_names(start.root);
    kubelet.node_name = node_name(start, service, launch, kubelet).into();
}

fn directories(service: &Service, kubelet: &Kubelet) -> Directories {
    let directory = |name, default: &str| match kubelet.flag(name) {
        Ok(Some(flag)) => service.absolute(&flag.value).trim_end_matches('/').to_owned(),
        _ => default.to_owned(),
    };
    let words = service.words_before().flat_map(str::split_whitespace);
    Directories {
        root: directory("root-dir", "/var/lib/kubelet"),
        certificates: directory("cert-dir", "/var/lib/kubelet/pki"),
        cleared: words.filter(|word| word.contains("_state")).map(str::to_owned).collect(),
    }
}

fn node_name(
    start: &StartContext,
    service: &Service,
    launch: &Launch,
    kubelet: &Kubelet,
) -> Result<NodeName, Gap> {
    let (name, source) = match kubelet.flag("hostname-override")? {
        // `%H` pins nothing: it follows the hostname.
        Some(flag)
            if service.hostname_used_at.contains(&flag.origin)
                && start.systemd.hostname.as_ref() == Ok(&flag.value) =>
        {
            (flag.value, NameSource::Hostname)
        }
        Some(flag) => (flag.value, NameSource::Override(flag.origin)),
        None => (start.systemd.hostname.clone()?, NameSource::Hostname),
    };
    let name = name.trim().to_lowercase() + &launch.name_suffix.clone()?;
    let provider = kubelet.flag("cloud-provider").ok().flatten().map(|flag| flag.value);
    let ignores_override = match (provider.as_deref(), &kubelet.instance_names) {
        (Some("aws"), Some(Located { value: [name, _], origin })) => {
            let source = NameSource::Instance(origin.clone());
            return Ok(NodeName { name: name.clone(), source });
        }
        (Some("aws"), None) => true,
        (Some("openstack"), _) => false,
        _ => return Ok(NodeName { name, source }),
    };
    // The name that the provider chose before is the best guess, short of a configured one.
    let certified = kubelet.certified_name.known().cloned().flatten();
    let name = match certified {
        Some(certified) if source == NameSource::Hostname || ignores_override => certified,
        _ => name,
    };
    Ok(NodeName { name, source: NameSource::Cloud })
}

/// The kernel does not say when its name changed. A static name that is older than the process,
/// and is still the kernel's, was the kernel's then.
pub fn name_at_start(
    start: &StartContext,
    process: &Process,
    command: &CommandLine,
) -> Option<String> {
    if let Some(flag) = command.get("hostname-override").filter(|flag| !flag.value.is_empty()) {
        return Some(flag.value.trim().to_lowercase());
    }
    let file = start.root.read("/etc/hostname", Format::Hostname).ok()?;
    let name = hostname::parse(&file.text(), start.systemd.release)?.name;
    let settled = file.meta.modified().ok()? < process.started
        && start.systemd.hostname.as_ref() == Ok(&name);
    (settled && !command.flags.is_empty()).then(|| name.to_lowercase())
}
