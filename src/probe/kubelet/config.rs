//! The files that the kubelet's command line names.

use crate::{
    facts::kubelet::Kubelet,
    model::{
        Gap,
        kubelet::{CommandLine, ConfigFile},
        path::beside,
        systemd::Service,
    },
    probe::systemd::StartContext,
    root::Watch,
    syntax::{Format, Located, x509::Damage},
};

/// Of the directories under `--config-dir`.
const MAX_DEPTH: usize = 8;
const MAX_FILES: usize = 1000;
/// Flags and config keys whose file the kubelet opens at its start, or exits.
const REQUIRED: [(&str, &str, &str); 4] = [
    ("client CA", "client-ca-file", "authentication.x509.clientCAFile"),
    ("serving certificate", "tls-cert-file", "tlsCertFile"),
    ("serving key", "tls-private-key-file", "tlsPrivateKeyFile"),
    ("credential provider config", "image-credential-provider-config", ""),
];

/// The config files in the order that they apply, and why some of them could not be had.
pub fn read(
    start: &mut StartContext,
    service: &Service,
    command: &CommandLine,
) -> (Vec<ConfigFile>, Option<Gap>) {
    let path = |name| {
        let flag = command.get(name).filter(|flag| !flag.value.is_empty())?;
        Some(Located { value: service.absolute(&flag.value), ..flag })
    };
    let (mut paths, mut configs, mut gap) = (Vec::from_iter(path("config")), Vec::new(), None);
    if let Some(directory) = path("config-dir") {
        gap = match start.root.metadata(&directory.value) {
            Ok(_) => walk(start, &directory, 0, &mut paths).err(),
            Err(error) => Some(start.lacks("config directory", error, &directory.origin)),
        };
    }
    for Located { value: path, origin } in paths {
        match start.need("config file", &path, Format::Yaml, &origin) {
            Ok(file) => {
                let mut config = ConfigFile::parse(&path, &file.bytes);
                if let (Err(error), Some(damage)) =
                    (&mut config.content, Damage::of_text(&file.bytes))
                {
                    error.cause = format!("the file {damage}");
                }
                gap = gap.or(config.content.as_ref().err().map(|_| start.flaws.blocked.clone()));
                configs.push(config);
                start.inputs.push(path);
            }
            Err(missing) => gap = Some(missing),
        }
    }
    let provider = command.get("cloud-provider").map(|flag| flag.value).unwrap_or_default();
    if !matches!(&*provider, "" | "external")
        && let Some(file) = path("cloud-config")
    {
        // The files of Azure and OpenStack have checks of their own.
        if matches!(&*provider, "aws" | "gce" | "vsphere") {
            start.root.watch(&file.value, Watch::Wake);
            if let Err(error) = start.root.metadata(&file.value) {
                start.lacks("cloud config", error, &file.origin);
            }
        }
        start.inputs.push(file.value);
    }
    (configs, gap)
}

/// Collects `*.conf` as Go's `WalkDir` meets them: by name, and into no linked directory.
fn walk(
    start: &StartContext,
    directory: &Located<String>,
    depth: usize,
    paths: &mut Vec<Located<String>>,
) -> Result<(), Gap> {
    let (root, base) = (start.root, directory.value.trim_end_matches('/'));
    let names = root.list(base, "", Watch::No)?;
    root.list(base, ".conf", Format::Yaml)?;
    for name in names {
        if depth > MAX_DEPTH || paths.len() > MAX_FILES {
            return Err(Gap::past_limit(
                base,
                format!("it is past {MAX_DEPTH} levels or {MAX_FILES} files"),
            ));
        }
        let entry = Located { value: format!("{base}/{name}"), origin: directory.origin.clone() };
        if root.metadata(&entry.value).is_ok_and(|meta| meta.is_dir())
            && root.link_target(&entry.value)?.is_none()
        {
            walk(start, &entry, depth + 1, paths)?;
        } else if name.ends_with(".conf") {
            paths.push(entry);
        }
    }
    Ok(())
}

/// A setting that names a file, or is empty. In a config file, a path is relative to that file.
pub fn named_file(
    service: &Service,
    kubelet: &Kubelet,
    flag: &str,
    key: &str,
) -> Result<Option<Located<String>>, Gap> {
    let by_flag = kubelet.flag(flag).is_ok_and(|flag| flag.is_some());
    Ok(kubelet.setting(flag, key)?.map(|Located { value, origin }| {
        let value = if value.is_empty() {
            value
        } else if by_flag {
            service.absolute(&value)
        } else {
            beside(&origin.path, &value)
        };
        Located { value, origin }
    }))
}

/// Notes keys and certificates that are not there. A copy may have been cleared of them.
pub fn require_files(start: &mut StartContext, service: &Service, kubelet: &Kubelet) {
    if !start.root.is_complete() {
        return;
    }
    for (what, flag, key) in REQUIRED {
        let Ok(Some(Located { value: path, origin })) = named_file(service, kubelet, flag, key)
        else {
            continue;
        };
        if !path.is_empty()
            && let Err(error) = start.root.metadata(&path)
        {
            start.root.watch(&path, Watch::Wake);
            start.lacks(what, error, &origin);
        }
    }
}
