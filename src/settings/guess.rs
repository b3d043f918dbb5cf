//! The format of a file that only the config names.

use crate::syntax::Format;

const TOML_DROP_INS: [&str; 3] = ["/crio.conf.d", "/containers.conf.d", "/registries.conf.d"];

pub fn guess(path: &str) -> Format {
    let (directory, name) = path.rsplit_once('/').unwrap_or_default();
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
    let in_cloud_init = directory.starts_with("/etc/cloud");
    match (name, extension) {
        ("hosts", _) => Format::Hosts,
        ("hostname", _) => Format::Hostname,
        ("fstab", _) => Format::Fstab,
        ("nsswitch.conf", _) => Format::Nsswitch,
        ("os-release", _) => Format::Shell,
        _ if name.ends_with("resolv.conf") => Format::ResolvConf,
        _ if name.starts_with("ifcfg-") => Format::Shell,
        ("cloud.conf" | "openstack.conf", _) => Format::Gcfg,
        ("azure.conf" | "kubeconfig", _) | (_, "yaml" | "yml" | "json" | "kubeconfig") => {
            Format::Yaml
        }
        (_, "conf") if directory == "/etc/kubernetes" || directory.ends_with("kubelet.conf.d") => {
            Format::Yaml
        }
        (_, "toml") | ("crio.conf" | "containers.conf" | "registries.conf", _) => Format::Toml,
        ("storage.conf", _) if directory.ends_with("/containers") => Format::Toml,
        _ if TOML_DROP_INS.iter().any(|end| directory.ends_with(end)) => Format::Toml,
        (_, "cfg") if in_cloud_init => Format::Yaml,
        (_, "service" | "socket" | "timer" | "mount" | "target" | "slice" | "path") => Format::Unit,
        (_, "conf") if directory.contains("/systemd/") && directory.ends_with(".d") => Format::Unit,
        (_, "nmconnection") => Format::Keyfile,
        (_, "conf") if directory.contains("/NetworkManager") => Format::Keyfile,
        (_, "crt" | "pem") => Format::Certificate,
        ("environment", _) | (_, "env") => Format::EnvFile,
        (_, "conf" | "cfg" | "cnf" | "ini" | "repo" | "properties") => Format::Ini,
        _ if matches!(directory, "/etc/default" | "/etc/sysconfig") => Format::EnvFile,
        _ => Format::Opaque,
    }
}
