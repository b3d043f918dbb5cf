//! OpenShift 4 and OKD: the machine config operator writes `kubelet.service`, whose wrapper
//! (`kubenswrapper`, or `hyperkube` to 4.11) passes its words on.

use super::{super::survey::Survey, Profile, generic};
use crate::facts::{Platform, Version};

pub const PROFILE: Profile = Profile {
    platform: Platform::OpenShift4,
    marked: |survey| {
        survey.os_release.contains_key("OPENSHIFT_VERSION")
            || survey.os_release.get("ID").is_some_and(|id| id == "rhcos" || id == "scos")
            || survey.has("/usr/local/bin/kubenswrapper")
            || survey.has("/etc/machine-config-daemon")
    },
    version,
    ..generic::PROFILE
};

fn version(survey: &Survey) -> Option<Version> {
    let minor = match survey.os_release.get("OPENSHIFT_VERSION")?.parse().ok()? {
        Version { major: 4, minor: minor @ 1..=2, .. } => minor + 12,
        Version { major: 4, minor: minor @ 3..100, .. } => minor + 13,
        _ => return None,
    };
    Some(Version { major: 1, minor, patch: None })
}
