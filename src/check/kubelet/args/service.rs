//! What keeps systemd, or a platform's launcher, from starting the kubelet as the files ask.

use crate::{
    check::{Finding, service, shell_word},
    facts::{When, kubelet::Kubelet},
    model::{Fact, systemd::Flaw},
};

pub fn findings(kubelet: &Kubelet) -> Vec<Finding> {
    let finding = |flaw| service::finding(flaw, &kubelet.unit, "the kubelet", kubelet.bites());
    let mut findings: Vec<_> = kubelet.flaws.iter().map(finding).collect();
    match &kubelet.enabled {
        Fact::Known(false) if !kubelet.flaws.iter().any(|flaw| flaw.value == Flaw::Masked) => {
            let message =
                format!("{} is not enabled, so the next boot will not start it", kubelet.unit);
            let fix = format!("Run `systemctl enable {}`.", shell_word(&kubelet.unit));
            findings.push(Finding::fail("not-enabled", When::Reboot, message, fix));
        }
        Fact::Known(_) => {}
        Fact::Missing(gap) => findings.extend(Finding::of_gap(When::Reboot, gap.clone())),
    }
    findings
}
