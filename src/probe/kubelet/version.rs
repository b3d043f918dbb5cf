//! The version of the kubelet that the next start runs.

use super::{binary::Cache, platform::Profile, survey::Survey};
use crate::{
    facts::{Gap, Version},
    probe::Format,
};

/// From the binary, else from `--kubelet-version`, else from what the platform or a package says.
pub fn on_disk(
    survey: &Survey,
    profile: &Profile,
    program: &str,
    given: Option<Version>,
    binaries: &mut Cache,
) -> Result<Version, Gap> {
    let root = survey.root;
    root.watch(program, Format::State);
    binaries.version(root, program).or_else(|gap| {
        let elsewhere = given
            .map(Version::kubernetes)
            .or_else(|| (profile.version)(survey))
            .or_else(|| packaged(survey));
        elsewhere.ok_or_else(|| match gap {
            Gap::Skip(_) if !root.is_live() => Gap::skip(
                "this copy does not show the kubelet's version; name it with --kubelet-version",
            ),
            Gap::Skip(reason) if survey.has(program) => Gap::Unknown(reason),
            gap => gap,
        })
    })
}

/// From a sosreport's list of packages. OpenShift 3.N is Kubernetes 1.N.
fn packaged(survey: &Survey) -> Option<Version> {
    let lists =
        ["/installed-debs", "/installed-rpms"].into_iter().filter(|_| !survey.root.is_live());
    let version = |line: &str| {
        let line = line.strip_prefix("ii").or(line.strip_prefix("hi")).unwrap_or(line).trim_start();
        let rest = ["kubelet", "atomic-openshift-node", "origin-node"]
            .iter()
            .find_map(|name| line.strip_prefix(name))?;
        rest.trim_start_matches([' ', '-']).split(' ').next()?.parse().ok().map(Version::kubernetes)
    };
    let mut files = lists.filter_map(|path| survey.root.read(path, Format::Unwatched).ok());
    files.find_map(|file| file.text().lines().find_map(version))
}
