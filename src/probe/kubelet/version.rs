//! The version of the kubelet that the next start runs.

use super::binary::Binaries;
use crate::{
    model::{Gap, Version, runtime::image},
    platform::{Platform, VersionSource},
    probe::systemd::StartContext,
    root::Watch,
};

/// From the binary, else from `--kubelet-version`, else from what the platform or a package says.
pub fn on_disk(
    start: &StartContext,
    platform: &Platform,
    program: &str,
    given: Option<Version>,
    binaries: &mut Binaries,
) -> Result<Version, Gap> {
    let root = start.root;
    root.watch(program, Watch::Wake);
    binaries.version(root, program).or_else(|gap| {
        let elsewhere = given
            .map(Version::kubernetes)
            .or_else(|| of_platform(start, &platform.kubelet.version))
            .or_else(|| packaged(start, platform.kubelet.packages));
        elsewhere.ok_or_else(|| match gap {
            Gap::Skip(_) if !root.is_live() => Gap::skip(
                "this copy does not show the kubelet's version; name it with --kubelet-version",
            ),
            Gap::Skip(reason) if start.has(program) => Gap::Unknown(reason),
            gap => gap,
        })
    })
}

/// From the tag of the image that a container runs.
pub fn of_image(name: &str, given: Option<Version>) -> Result<Version, Gap> {
    let version = image::version(name).or(given).map(Version::kubernetes);
    version.ok_or_else(|| Gap::skip("the tag of the kubelet's image is no version"))
}

fn of_platform(start: &StartContext, source: &VersionSource) -> Option<Version> {
    match source {
        VersionSource::BinaryOnly => None,
        VersionSource::File(path) => {
            let file = start.root.read(path, Watch::No).ok()?;
            file.text().split_whitespace().find_map(|word| word.parse().ok())
        }
        VersionSource::OsField(field) => {
            let release: Version = start.systemd.os_release.get(*field)?.parse().ok()?;
            Some(release.kubernetes()).filter(|version| version.major == 1)
        }
    }
}

/// From a sosreport's list of packages. OpenShift 3.N is Kubernetes 1.N.
fn packaged(start: &StartContext, packages: &[&str]) -> Option<Version> {
    if start.root.is_live() {
        return None;
    }
    let lists = ["/installed-debs", "/installed-rpms"].into_iter();
    let version = |line: &str| {
        let line = line.strip_prefix("ii").or(line.strip_prefix("hi")).unwrap_or(line).trim_start();
        let rest = packages.iter().find_map(|name| line.strip_prefix(name))?;
        rest.trim_start_matches([' ', '-']).split(' ').next()?.parse().ok().map(Version::kubernetes)
    };
    let mut files = lists.filter_map(|path| start.root.read(path, Watch::No).ok());
    files.find_map(|file| file.text().lines().find_map(version))
}
