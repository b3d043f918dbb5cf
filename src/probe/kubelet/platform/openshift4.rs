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
    let release: Version = survey.os_release.get("OPENSHIFT_VERSION")?.parse().ok()?;
    Some(release.kubernetes()).filter(|version| version.major == 1)
}
