//! Who the kubelet says that it is, and what proves it.

use base64::{Engine, prelude::BASE64_STANDARD};
use jiff::Timestamp;
use x509_parser::pem::Pem;

use super::{launch::Launch, process::Process};
use crate::{
    facts::kubelet::{Certificate, Kubelet, NameSource, NodeName, Subject},
    model::{Gap, kubelet::CommandLine, path::beside, systemd::Service},
    probe::systemd::StartContext,
    root::{Cause, File, ReadError, Root},
    syntax::{Format, Located, Origin, SyntaxError, hostname, kubeconfig::current, yaml::Node},
};

pub fn fill(start: &mut StartContext, service: &Service, launch: &Launch, kubelet: &mut Kubelet) {
    let path = |flag: Located<String>| Located { value: service.absolute(&flag.value), ..flag };
    let kubeconfig = kubelet.flag("kubeconfig").map(|flag| flag.map(path));
    kubelet.kubeconfig = kubeconfig.clone().ok().flatten().map(|flag| flag.value);
    let certificate = match (&launch.certificate, kubeconfig) {
        (Some(path), _) => match start.root.read_optional(path, Format::Certificate) {
            Ok(file) => file.map(|file| of_file(&file)).ok_or_else(not_joined),
            Err(error) => Err(error.into()),
        },
        (None, Ok(Some(kubeconfig))) => certificate(start, service, kubelet, &kubeconfig),
        (None, Ok(None)) => Err(Gap::skip("the kubelet runs on its own, with no kubeconfig")),
        (None, Err(gap)) => Err(gap),
    };
    kubelet.certificate = certificate.into();
    let name = |certificate: &Certificate| certificate.content.as_ref().ok()?.node_name.clone();
    kubelet.certified_name = kubelet.certificate.if_any().map(|found| found.and_then(name)).into();
    kubelet.node_name = node_name(start, service, launch, kubelet).into();
}

fn not_joined() -> Gap {
    Gap::skip("the node has no client certificate yet")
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
    let provider = kubelet.flag("cloud-provider").ok().flatten();
    if !provider.is_some_and(|provider| matches!(&*provider.value, "aws" | "openstack")) {
        return Ok(NodeName { name, source });
    }
    // The name that the provider chose before is the best guess, short of a configured one.
    let certified = kubelet.certified_name.known().cloned().flatten();
    let name = certified.filter(|_| source == NameSource::Hostname).unwrap_or(name);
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

fn certificate(
    start: &mut StartContext,
    service: &Service,
    kubelet: &Kubelet,
    kubeconfig: &Located<String>,
) -> Result<Certificate, Gap> {
    let root = start.root;
    let flag = |name| kubelet.flag(name).ok().flatten().map(|flag| service.absolute(&flag.value));
    let can_bootstrap =
        || flag("bootstrap-kubeconfig").is_some_and(|path| root.exists(&path) != Ok(false));
    let rotated = || {
        let directory = flag("cert-dir").unwrap_or_else(|| "/var/lib/kubelet/pki".into());
        root.read_optional(&format!("{directory}/kubelet-client-current.pem"), Format::Certificate)
    };
    let file = match root.read(&kubeconfig.value, Format::Yaml) {
        Ok(file) => file,
        Err(error) if error.cause == Cause::NotCopied => {
            return rotated()?.map(|f| of_file(&f)).ok_or(error.into());
        }
        Err(error) if error.is_missing() && can_bootstrap() => return Err(not_joined()),
        Err(error) => return Err(start.lacks("kubeconfig", error, &kubeconfig.origin)),
    };
    let document = start.yaml("the kubelet", &file)?;
    let cluster = |key| {
        current(&document, "cluster")?
            .get(key)
            .filter(|node| node.as_str().is_some_and(|text| !text.is_empty()))
    };
    if cluster("server").is_none() {
        let line = document.entry("current-context").map_or(1, |entry| entry.line);
        let error = SyntaxError::new(line, "its current-context leads to no cluster with a server");
        return Err(if can_bootstrap() {
            not_joined()
        } else {
            start.flaws.rejected("the kubelet", &file.path, error)
        });
    }
    if let Some(node) = cluster("certificate-authority")
        && root.is_complete()
        && !can_bootstrap()
        && let Err(error) = root.metadata(&beside(&file.path, node.as_str().unwrap_or_default()))
    {
        start.lacks("cluster CA", error, &file.origin(node.line));
    }
    let named = named_certificate(root, &file, &document, can_bootstrap);
    let rotates = kubelet.switch("rotate-certificates", "rotateCertificates") == Ok(Some(true));
    // The kubelet signs in with what it has rotated to, but first loads what the kubeconfig names.
    let is_usable = !named.as_ref().is_ok_and(|named| named.content.is_err()) || can_bootstrap();
    let Some(file) = (rotates && is_usable).then(rotated).transpose()?.flatten() else {
        return named;
    };
    // Where that has expired, it turns to its bootstrap kubeconfig.
    let is_needed =
        flag("bootstrap-kubeconfig").is_some_and(|path| root.would_hold(&path)) && !can_bootstrap();
    let needed_at_start = if is_needed { named.ok().map(Box::new) } else { None };
    Ok(Certificate { needed_at_start, ..of_file(&file) })
}

fn named_certificate(
    root: &Root,
    file: &File,
    document: &Node,
    can_bootstrap: impl Fn() -> bool,
) -> Result<Certificate, Gap> {
    let field = |key: &str| {
        let node = current(document, "user")?.get(key)?;
        Some((node.as_str().filter(|text| !text.is_empty())?, file.origin(node.line)))
    };
    if let Some((data, origin)) = field("client-certificate-data") {
        let bytes = BASE64_STANDARD.decode(data.replace(['\r', '\n'], ""));
        let bytes = bytes.map_err(|_| "client-certificate-data is not base64".to_owned());
        return Ok(Certificate::new(origin, bytes.and_then(|bytes| subject(&bytes))));
    }
    let Some((path, origin)) = field("client-certificate") else {
        return Err(Gap::skip("the kubelet signs in without a client certificate"));
    };
    let key = field("client-key").map(|(key, _)| beside(&file.path, key));
    let read = root.read(&beside(&file.path, path), Format::Certificate).and_then(|file| {
        let absent = |error: &ReadError| error.cause == Cause::Absent && root.is_complete();
        key.and_then(|key| root.metadata(&key).err().filter(absent)).map_or(Ok(file), Err)
    });
    match read {
        Ok(file) => Ok(of_file(&file)),
        Err(error) if error.cause == Cause::Absent && can_bootstrap() => Err(not_joined()),
        Err(error) if error.is_fault() => Ok(Certificate::new(origin, Err(error.to_string()))),
        Err(error) => Err(error.into()),
    }
}

fn of_file(file: &File) -> Certificate {
    Certificate::new(Origin::file(&file.path), subject(&file.bytes))
}

fn subject(pem: &[u8]) -> Result<Subject, String> {
    let mut blocks = Pem::iter_from_buffer(pem).map_while(Result::ok);
    let block =
        blocks.find(|block| block.label == "CERTIFICATE").ok_or("it holds no PEM certificate")?;
    let certificate = block.parse_x509().map_err(|_| "it is damaged")?;
    let (subject, validity) = (certificate.subject(), certificate.validity());
    let common_name = subject.iter_common_name().last().and_then(|name| name.as_str().ok());
    // The customary "never", the last second of 9999, is just past what a `Timestamp` holds.
    let time = |seconds| Timestamp::from_second(seconds).unwrap_or(Timestamp::MAX);
    Ok(Subject {
        node_name: common_name
            .and_then(|name| name.strip_prefix("system:node:"))
            .map(str::to_owned),
        in_nodes_group: subject.iter_organization().any(|name| name.as_str() == Ok("system:nodes")),
        not_before: time(validity.not_before.timestamp()),
        not_after: time(validity.not_after.timestamp()),
    })
}
