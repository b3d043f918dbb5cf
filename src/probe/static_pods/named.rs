//! The host's files that static pods name, by a hostPath volume or by a flag.

use std::{os::unix::fs::FileTypeExt, path::Path};

use crate::{
    facts::static_pods::{Lack, LackKind, NamedFile, StaticPods},
    model::{
        Gap,
        static_pod::{Command, FileFlag, Holds, HostPath},
    },
    root::{Cause, ReadError, Root, Watch},
    syntax::{Located, x509::Damage},
};

/// The service's sandbox shows nodevet its own version of these.
const MASKED: [&str; 5] = ["/dev", "/proc", "/sys", "/lib/modules", "/usr/lib/modules"];
/// A copy may leave these out.
const OF_THE_SYSTEM: &str =
    "/bin /boot /etc/ca-certificates /etc/pki /etc/ssl /lib /lib64 /opt /sbin /usr /var/log";
/// No image brings a file of its own here.
const OF_THE_HOST: &str = "/etc/kubernetes";

pub fn inspect(root: &Root, pods: &mut StaticPods) {
    for file in &mut pods.files {
        let Some(pod) = file.loaded().cloned() else { continue };
        for Located { value, origin } in pod.host_paths {
            match volume(root, &value) {
                Ok(lack) => file.lacks.extend(lack.map(|value| Located { value, origin })),
                Err(gap) => pods.unseen.push(gap),
            }
        }
        for command in pod.commands.iter().filter(|command| command.is_direct) {
            flags(root, command, &mut file.named, &mut file.lacks);
        }
    }
    let is_there = |file: &&NamedFile| root.exists(&file.path) == Ok(true);
    let copied = Vec::from_iter(pods.named().filter(is_there).map(|file| file.holds));
    for file in &mut pods.files {
        for named in &file.named {
            // A copy may have been cleared of all its keys, or all its certificates.
            let is_cleared = !root.is_complete()
                && match named.holds {
                    Holds::Certificate => !copied.contains(&Holds::Certificate),
                    Holds::Key | Holds::Kubeconfig => !copied.contains(&Holds::Key),
                    Holds::Text | Holds::Anything => {
                        named.flag.contains("-key-") && !copied.contains(&Holds::Key)
                    }
                };
            match flagged(root, named) {
                Ok(Some(Lack { kind: LackKind::Missing, .. })) if is_cleared => {}
                Ok(lack) => {
                    let origin = named.origin.clone();
                    file.lacks.extend(lack.map(|value| Located { value, origin }));
                }
                Err(gap) => pods.unseen.push(gap),
            }
        }
    }
}

fn flags(
    root: &Root,
    command: &Command,
    named: &mut Vec<NamedFile>,
    lacks: &mut Vec<Located<Lack>>,
) {
    for FileFlag { name: flag, holds, .. } in FileFlag::all() {
        let Some(Located { value: path, origin }) = command.flag(flag) else { continue };
        // The kubelet expands `$(NAME)`.
        if !path.starts_with('/') || path.contains('$') {
            continue;
        }
        if let Some(path) = command.on_host(&path) {
            named.push(NamedFile { program: command.program, flag, holds, path, origin });
        } else if Path::new(&path).starts_with(OF_THE_HOST)
            || !is_of_the_system(&path) && root.exists(&path) == Ok(true)
        {
            let value = Lack { path, flag: Some(flag), kind: LackKind::NotMounted };
            lacks.push(Located { value, origin });
        }
    }
}

/// `checkTypeInternal` in `pkg/volume/hostpath/host_path.go`.
fn volume(root: &Root, HostPath { path, kind }: &HostPath) -> Result<Option<Lack>, Gap> {
    if MASKED.iter().any(|masked| Path::new(path).starts_with(masked)) {
        return Ok(None);
    }
    let lack = |path: &str, kind| Lack { path: path.into(), flag: None, kind };
    let found = match root.metadata(path) {
        Ok(meta) => meta.file_type(),
        Err(error) if error.is_missing() => {
            root.watch(path, Watch::Wake);
            let gone = missing(root, &error).filter(|gone| match *kind {
                "DirectoryOrCreate" => false,
                "FileOrCreate" => gone != path,
                _ => true,
            });
            return Ok(gone.map(|gone| lack(&gone, LackKind::Missing)));
        }
        Err(error) => return Err(error.into()),
    };
    let fits = match *kind {
        "Directory" | "DirectoryOrCreate" => found.is_dir(),
        "File" | "FileOrCreate" => found.is_file(),
        "Socket" => found.is_socket() || !root.is_complete(),
        _ => found.is_char_device() || found.is_block_device() || !root.is_complete(),
    };
    Ok((!fits).then(|| lack(path, LackKind::Unusable(format!("is not of the type {kind}")))))
}

/// What certificates, keys and kubeconfigs hold is for their own probe.
fn flagged(root: &Root, file: &NamedFile) -> Result<Option<Lack>, Gap> {
    let lack = |path: &str, kind| Lack { path: path.into(), flag: Some(file.flag), kind };
    let unusable = |why: String| lack(&file.path, LackKind::Unusable(why));
    match root.read(&file.path, Watch::Wake) {
        Ok(read) if file.holds == Holds::Text => {
            let is_cut = || {
                let text = read.text();
                text.starts_with("-----BEGIN") && !text.contains("\n-----END")
            };
            let damage = Damage::of_text(&read.bytes).or(is_cut().then_some(Damage::CutOff));
            Ok(damage.map(|damage| unusable(damage.to_string())))
        }
        Ok(_) => Ok(None),
        Err(error) => match error.cause {
            Cause::NotAFile(what) => Ok(Some(unusable(format!("is {what}, not a file")))),
            Cause::Unseen(_) if matches!(file.holds, Holds::Text | Holds::Anything) => {
                Err(error.into())
            }
            _ => Ok(missing(root, &error).map(|gone| lack(&gone, LackKind::Missing))),
        },
    }
}

/// The outermost part of a path that the node is known to lack.
fn missing(root: &Root, error: &ReadError) -> Option<String> {
    if error.cause != Cause::Absent || !root.is_complete() && is_of_the_system(&error.path) {
        return None;
    }
    let above = Path::new(&error.path).ancestors().skip(1).filter_map(Path::to_str);
    let outermost = above.take_while(|path| root.exists(path) == Ok(false)).last();
    Some(outermost.unwrap_or(&error.path).into())
}

fn is_of_the_system(path: &str) -> bool {
    OF_THE_SYSTEM.split(' ').any(|directory| Path::new(path).starts_with(directory))
}
