//! The files that the kubelet's command line names.

use super::{
    Word,
    service::Service,
    survey::{Survey, beside, broken, past_limit},
};
use crate::{
    facts::{
        Gap,
        kubelet::{
            Kubelet,
            settings::{CommandLine, ConfigFile},
        },
    },
    probe::Format,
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
    survey: &mut Survey,
    service: &Service,
    command: &CommandLine,
) -> (Vec<ConfigFile>, Option<Gap>) {
    let path = |name| {
        let flag = command.get(name).filter(|flag| !flag.value.is_empty())?;
        Some(Word { value: service.absolute(&flag.value), ..flag })
    };
    let (mut paths, mut configs, mut gap) = (Vec::from_iter(path("config")), Vec::new(), None);
    if let Some(directory) = path("config-dir") {
        gap = match survey.root.metadata(&directory.value) {
            Ok(_) => walk(survey, &directory, 0, &mut paths).err(),
            Err(error) => Some(survey.lacks("config directory", error, &directory.origin)),
        };
    }
    for Word { value: path, origin } in paths {
        match survey.need("config file", &path, Format::Yaml, &origin) {
            Ok(file) => {
                let config = ConfigFile::parse(&path, &file.bytes);
                gap = gap.or(config.content.as_ref().err().map(|_| broken()));
                configs.push(config);
                survey.inputs.push(path);
            }
            Err(missing) => gap = Some(missing),
        }
    }
    let provider = command.get("cloud-provider").map(|flag| flag.value).unwrap_or_default();
    if let Some(file) = path("cloud-config").filter(|_| !matches!(&*provider, "" | "external")) {
        // The files of Azure and OpenStack have checks of their own.
        if matches!(&*provider, "aws" | "gce" | "vsphere") {
            survey.root.watch(&file.value, Format::State);
            if let Err(error) = survey.root.metadata(&file.value) {
                survey.lacks("cloud config", error, &file.origin);
            }
        }
        survey.inputs.push(file.value);
    }
    (configs, gap)
}

/// Collects `*.conf` as Go's `WalkDir` meets them: by name, and into no linked directory.
fn walk(survey: &Survey, directory: &Word, depth: usize, paths: &mut Vec<Word>) -> Result<(), Gap> {
    let (root, base) = (survey.root, directory.value.trim_end_matches('/'));
    let names = root.list(base, "", Format::Unwatched)?;
    root.list(base, ".conf", Format::Yaml)?;
    for name in names {
        if depth > MAX_DEPTH || paths.len() > MAX_FILES {
            return Err(past_limit(
                base,
                format!("it is past {MAX_DEPTH} levels or {MAX_FILES} files"),
            ));
        }
        let entry = Word { value: format!("{base}/{name}"), origin: directory.origin.clone() };
        if root.metadata(&entry.value).is_ok_and(|meta| meta.is_dir())
            && root.link_target(&entry.value)?.is_none()
        {
            walk(survey, &entry, depth + 1, paths)?;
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
) -> Result<Option<Word>, Gap> {
    let by_flag = kubelet.flag(flag).is_ok_and(|flag| flag.is_some());
    Ok(kubelet.setting(flag, key)?.map(|Word { value, origin }| {
        let value = match by_flag {
            _ if value.is_empty() => value,
            true => service.absolute(&value),
            false => beside(&origin.path, &value),
        };
        Word { value, origin }
    }))
}

/// Notes keys and certificates that are not there. A copy may have been cleared of them.
pub fn require_files(survey: &mut Survey, service: &Service, kubelet: &Kubelet) {
    for (what, flag, key) in REQUIRED.iter().filter(|_| survey.root.is_live()) {
        let Ok(Some(Word { value: path, origin })) = named_file(service, kubelet, flag, key) else {
            continue;
        };
        if let Some(error) = survey.root.metadata(&path).err().filter(|_| !path.is_empty()) {
            survey.root.watch(&path, Format::State);
            survey.lacks(what, error, &origin);
        }
    }
}
