//! What the daemon does before and after it loads its plugins. Follows `App` in
//! `cmd/containerd/command/main.go` and `New` in `server/server.go`.

use super::{Command, DATABASE, load::Config};
use crate::{
    model::runtime::{Effect, Engine, Fault, Setup, Thing, absolute, by_default, shown},
    syntax::{Located, Origin},
};

pub fn start(config: &Config, command: &Command, setup: &mut Setup) {
    let (top, flags) = (&config.top, &command.flags);
    if let Some(level) = flags.text(&["log-level", "l"]).or(top.text(&["debug", "level"])) {
        setup.logs_at(&level);
    }
    if let Some(format) = top.text(&["debug", "format"]) {
        setup.one_of("the log format", &format, &["text", "json"], Effect::Exits);
    }
    if let Some(cgroup) = top.text(&["cgroup", "path"]) {
        setup.joins("the cgroup", cgroup, true, Effect::Exits);
    }
    directories(config, command, setup);
    listeners(config, command, setup);
    for name in top.names(&["proxy_plugins"]) {
        let table = top.get(&["proxy_plugins", name]).map(|table| table.origin.clone());
        let unset = table.map(|origin| Located { value: String::new(), origin });
        if let Some(kind) = top.text(&["proxy_plugins", name, "type"]).or(unset)
            && !kind.value.starts_with("io.containerd.")
        {
            let kinds = ["snapshot", "content", "diff", "sandbox"];
            setup.one_of("a proxy plugin's type", &kind, &kinds, Effect::Exits);
        }
    }
}

fn directories(config: &Config, command: &Command, setup: &mut Setup) {
    let directory = |key: &str, default: &str| {
        let given = command.flags.text(&[key]).or(config.top.text(&[key]));
        given.unwrap_or_else(|| by_default(default, config.main))
    };
    let (root, state) =
        (directory("root", "/var/lib/containerd"), directory("state", "/run/containerd"));
    if root.value == state.value {
        let at = if root.origin.line.is_some() { &root.origin } else { &state.origin };
        let problem = format!("root and state are both {}", shown(&root.value));
        let fix = "Keep root on a disk, and state under /run.";
        setup.faults.push(Fault::new("directory", Effect::Exits, at).says(problem, fix));
    }
    setup.makes("root", &root, Effect::Exits);
    setup.makes("state", &state, Effect::Exits);
    if let Some(temp) = config.top.text(&["temp"]) {
        setup.makes("temp", &temp, Effect::Exits);
    }
    let snapshots = "io.containerd.snapshotter.v1.overlayfs/metadata.db";
    for (name, effect) in [(DATABASE, Effect::NoCri), (snapshots, Effect::NoPods)] {
        let path = format!("{}/{name}", absolute(&root.value));
        let fault = Fault::new("database", effect, &Origin::file(&path)).says(
            format!("the database {}", shown(&path)),
            format!("Drain the node, stop containerd and move {} aside.", shown(&root.value)),
        );
        setup.needs.push(fault.unless(Thing::Database(path)));
    }
    (setup.root, setup.state) = (Some(root), Some(state));
}

fn listeners(config: &Config, command: &Command, setup: &mut Setup) {
    let top = &config.top;
    let in_config = config.plugins.text(&["grpc", "address"]).or(top.text(&["grpc", "address"]));
    let socket = command.flags.text(&["address", "a"]).or(in_config);
    setup.socket =
        Some(socket.unwrap_or_else(|| by_default(Engine::Containerd.socket(), config.main)));
    for table in ["ttrpc", "debug"] {
        let Some(address) = top.text(&[table, "address"]) else { continue };
        if let Some((directory, _)) = address.value.rsplit_once('/') {
            let directory = Located { value: directory.into(), origin: address.origin.clone() };
            setup.makes("the directory of this socket,", &directory, Effect::Exits);
        }
    }
    let debug = top.text(&["debug", "address"]);
    if let Some(address) = debug.filter(|address| !address.value.starts_with('/')) {
        setup.listens("the debug address", &address);
    }
    if let Some(address) = top.text(&["metrics", "address"]) {
        setup.listens("the metrics address", &address);
    }
    if let Some(address) = top.text(&["grpc", "tcp_address"]) {
        setup.listens("tcp_address", &address);
    }
    if top.text(&["grpc", "tcp_tls_cert"]).is_some() {
        for key in ["tcp_tls_cert", "tcp_tls_key", "tcp_tls_ca"] {
            if let Some(path) = top.text(&["grpc", key]) {
                setup.reads(key, &path, Effect::Exits);
            }
        }
    }
    for key in ["max_recv_message_size", "max_send_message_size"] {
        let size = top.integer(&["grpc", key]);
        let Some(size) = size.filter(|size| (1..64 << 10).contains(&size.value)) else { continue };
        // The kubelet's request for a pod, and the list of a few, are each larger than this.
        let effect = if size.value <= 512 { Effect::NoPods } else { Effect::Risk };
        setup.faults.push(Fault::new("message-size", effect, &size.origin).says(
            format!("{key} is {} bytes, too few for the kubelet's calls", size.value),
            "Remove it, or set 16777216.",
        ));
    }
}
