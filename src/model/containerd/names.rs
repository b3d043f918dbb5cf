//! The names of containerd's plugins. Follows `cmd/containerd/builtins/`.

use super::Build;

/// The plugin that serves CRI, and the two that 2.0 split from it.
pub const CRI: [&str; 3] =
    ["io.containerd.grpc.v1.cri", "io.containerd.cri.v1.runtime", "io.containerd.cri.v1.images"];

/// Each type of plugin, with its names in any release.
const BUILT_IN: [(&str, &str); 22] = [
    ("content.v1", "content"),
    ("differ.v1", "walking erofs"),
    ("event.v1", "exchange"),
    ("gc.v1", "scheduler"),
    (
        "grpc.v1",
        "cri containers content diff events healthcheck images introspection leases mounts \
         namespaces sandbox-controllers sandboxes snapshots streaming tasks transfer version",
    ),
    ("image-verifier.v1", "bindir"),
    ("internal.v1", "opt restart tracing"),
    ("lease.v1", "manager"),
    ("metadata.v1", "bolt"),
    ("monitor.v1", "cgroups"),
    ("monitor.task.v1", "cgroups"),
    ("monitor.container.v1", "restart"),
    ("nri.v1", "nri"),
    ("runtime.v1", "linux"),
    ("runtime.v2", "task shim"),
    ("server.v1", "grpc grpc-tcp ttrpc debug metrics"),
    (
        "service.v1",
        "containers-service content-service diff-service images-service introspection-service \
         leases-service namespaces-service snapshots-service tasks-service",
    ),
    ("shim.v1", "manager"),
    ("snapshotter.v1", "overlayfs native btrfs zfs devmapper aufs blockfile erofs"),
    ("tracing.processor.v1", "otlp"),
    ("transfer.v1", "local"),
    ("cri.v1", "runtime images"),
];

pub fn id(name: &str) -> &str {
    name.rsplit('.').next().unwrap_or(name)
}

/// The names of the built-in plugins that are of the same type as this one.
pub fn siblings(name: &str) -> Option<&'static str> {
    let (kind, _) = name.strip_prefix("io.containerd.")?.rsplit_once('.')?;
    BUILT_IN.iter().find(|(known, _)| *known == kind).map(|(_, names)| *names)
}

pub fn is_built_in(build: Build, name: &str) -> bool {
    // Plugins of different types share these last words, which are the keys of the schema.
    let is_namesake = name.ends_with("grpc.v1.images");
    let is_too_new = CRI[1..].contains(&name) && !build.is_2();
    let is_known = siblings(name).is_some_and(|names| names.split(' ').any(|it| it == id(name)));
    is_known && !is_namesake && !is_too_new
}

/// The name in config version 2 of a plugin of version 1.
pub fn full_name(short: &str) -> String {
    let has = |(_, names): &&(&str, &str)| names.split(' ').any(|name| name == short);
    let kind = BUILT_IN.iter().find(has).map_or("grpc.v1", |(kind, _)| kind);
    format!("io.containerd.{kind}.{short}")
}
