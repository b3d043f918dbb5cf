//! The CRI plugin's settings. Follows the `Validate…Config` functions of `cri/config/config.go`.

use super::{
    Build,
    handler::{Handler, RUNTIMES, invalid},
    load::Config,
    plugins,
};
use crate::{
    model::{
        kubelet::go,
        runtime::{Effect, Fault, Setup, by_default, cni, version},
    },
    syntax::Located,
};

const CERTS: &str = "/etc/containerd/certs.d:/etc/docker/certs.d";

pub fn start(config: &Config, setup: &mut Setup) {
    let settings = &config.plugins;
    for name in settings.names(&RUNTIMES) {
        Handler::named(config, name).validate(setup);
    }
    match Handler::default_one(config) {
        Ok(handler) => handler.starts_pods(setup),
        Err(fault) => setup.faults.push(fault),
    }
    for key in ["stream_idle_timeout", "image_pull_progress_timeout", "drain_exec_sync_io_timeout"]
    {
        if let Some(text) = settings.text(&["cri", key])
            && go::duration(&text.value).is_none()
        {
            let fix = "Write it with a unit of s, m or h, such as \"5m\".";
            setup.faults.push(invalid(&text.origin).says(format!("`{key}` is no duration"), fix));
        }
    }
    if let Some(period) =
        settings.integer(&["cri", "stats_collect_period"]).filter(|it| it.value <= 0)
    {
        let fault = Fault::new("bad-value", Effect::Exits, &period.origin);
        setup
            .faults
            .push(fault.says("stats_collect_period is not above 0", "Remove it, or set 10."));
    }
    match settings.string(&["cri", "sandbox_image"]) {
        Some(image) if !image.value.is_empty() => setup.starts_pods_from(image),
        // 1.x takes it for the start of an image's ID, which fits while there is only one.
        Some(empty) if !config.build.is_2() => {
            let fault = Fault::new("sandbox-image", Effect::Risk, &empty.origin);
            setup.faults.push(fault.says("sandbox_image is empty", "Name an image, or remove it."));
        }
        _ => setup.starts_pods_from(by_default(default_image(config.build), config.main)),
    }
    snapshotter(config, setup);
    registry(config, setup);
    streaming(config, setup);
    network(config, setup);
}

fn default_image(build: Build) -> &'static str {
    match (build.release.major, build.release.minor) {
        (1, ..=4) => "k8s.gcr.io/pause:3.2",
        (1, 5) => "k8s.gcr.io/pause:3.5",
        (1, 6) => "registry.k8s.io/pause:3.6",
        (1, _) => "registry.k8s.io/pause:3.8",
        (2, ..=1) => "registry.k8s.io/pause:3.10",
        _ => "registry.k8s.io/pause:3.10.1",
    }
}

fn snapshotter(config: &Config, setup: &mut Setup) {
    let given = config.plugins.string(&["cri", "containerd", "snapshotter"]);
    let name = given.filter(|name| config.build.is_2() || !name.value.is_empty());
    let name = name.unwrap_or_else(|| by_default("overlayfs", config.main));
    plugins::loads_snapshotter(config, &name, Effect::NoCri, setup);
    setup.snapshotter = Some(name);
}

fn registry(config: &Config, setup: &mut Setup) {
    let settings = &config.plugins;
    let path = settings.string(&["cri", "registry", "config_path"]);
    // These two fill in the default after they have read the file, so even over an empty string.
    let has_default = (version(2, 2, 0)..version(2, 2, 2)).contains(&config.build.release);
    let path = path.map(|path| path.value).filter(|path| !path.is_empty());
    let is_set = path.is_some();
    let mirrors = settings.names(&["cri", "registry", "mirrors"]);
    setup.mirrored = mirrors.iter().map(|&host| host.to_owned()).collect();
    let default = if config.build.since(2, 2, 0) { CERTS } else { "" };
    let directories = path.as_deref().unwrap_or(default).split_terminator(':');
    setup.registry_directories = directories.map(str::to_owned).collect();
    if !is_set && !has_default {
        return;
    }
    let mirror =
        mirrors.first().and_then(|host| settings.get(&["cri", "registry", "mirrors", host]));
    let hosts = settings.names(&["cri", "registry", "configs"]);
    let tls =
        hosts.iter().find_map(|host| settings.get(&["cri", "registry", "configs", host, "tls"]));
    for (key, table) in [("mirrors", mirror), ("configs.*.tls", tls)] {
        let Some(table) = table else { continue };
        let other = if is_set { "" } else { ", which 2.2.0 and 2.2.1 always set" };
        setup.faults.push(Fault::new("registry", Effect::NoCri, &table.origin).says(
            format!("`{key}` cannot stand beside `config_path`{other}"),
            format!("Move `{key}` to hosts.toml files under /etc/containerd/certs.d."),
        ));
    }
}

fn streaming(config: &Config, setup: &mut Setup) {
    let settings = &config.plugins;
    let host = settings.text(&["cri", "stream_server_address"]);
    let port = settings.text(&["cri", "stream_server_port"]);
    if let Some(origin) = host.as_ref().or(port.as_ref()).map(|given| given.origin.clone()) {
        let host = host.map_or("127.0.0.1".to_owned(), |host| host.value);
        let value = format!("{host}:{}", port.as_ref().map_or("0", |port| &port.value));
        setup.listens("the stream server's address", &Located { value, origin });
    }
    let has_tls = settings.switched_on(&["cri", "enable_tls_streaming"]).is_some();
    let keys = ["tls_cert_file", "tls_key_file"];
    let files = keys.map(|key| settings.text(&["cri", "x509_key_pair_streaming", key]));
    match &files {
        [Some(certificate), Some(key)] if has_tls => {
            setup.reads(keys[0], certificate, Effect::NoCri);
            setup.reads(keys[1], key, Effect::NoCri);
        }
        [Some(file), _] | [_, Some(file)] => setup.faults.push(invalid(&file.origin).says(
            "streaming over TLS needs enable_tls_streaming, tls_cert_file and tls_key_file together",
            "Set all three, or remove the files.",
        )),
        [None, None] => {}
    }
}

fn network(config: &Config, setup: &mut Setup) {
    let (settings, build) = (&config.plugins, config.build);
    let defaults: &[&str] = match (build.debian, build.release.major, build.release.minor) {
        (true, 1, 7) => &["/usr/lib/cni"],
        (true, 2.., _) => &["/usr/lib/cni", cni::PLUGINS],
        _ => &[cni::PLUGINS],
    };
    let one = settings.text(&["cri", "cni", "bin_dir"]);
    let many = settings.strings(&["cri", "cni", "bin_dirs"]);
    let is_default = many.iter().map(|directory| &directory.value).eq(defaults);
    if let Some(one) = &one
        && !many.is_empty()
        && !is_default
    {
        let problem = "`bin_dir` cannot stand beside `bin_dirs`";
        setup.faults.push(invalid(&one.origin).says(problem, "Keep only bin_dirs."));
    }
    let given = one.map_or(many, |one| vec![one]);
    let mut places = cni::Places::new(config.main, defaults);
    places.set_plugins(&given);
    places.set_configs(settings.text(&["cri", "cni", "conf_dir"]));
    if let Some(count) = settings.integer(&["cri", "cni", "max_conf_num"]) {
        let count = usize::try_from(count.value).ok().filter(|count| *count > 0);
        places.choice = cni::Choice::First(count.unwrap_or(usize::MAX));
    }
    places.runs_loopback = settings.switched_on(&["cri", "cni", "use_internal_loopback"]).is_none();
    places.has_template = settings.text(&["cri", "cni", "conf_template"]).is_some();
    places.takes_quoted_switch = build.since(1, 7, 25);
    setup.cni = Some(places);
}
