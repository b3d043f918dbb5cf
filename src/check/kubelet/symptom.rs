//! What a node that is down shows, and the checks that may know why.

use crate::{
    check::{Cause, Finding, Status, select::Selection, selects},
    config::Config,
    facts::When,
};

const fn cause(check: &'static str, why: &'static str) -> Cause {
    Cause { check, least: Status::Fail, events: &[When::Now], why }
}

const DOWN: &str = "the kubelet does not work";
const NOT_READY: &str = "the Node is not fit for pods";

/// Those that are most often selected together come first.
pub const KUBELET_DOWN: &[Cause] = &[
    cause("kubelet.args", DOWN),
    cause("kubelet.state", DOWN),
    cause("kubelet.certificate", DOWN),
    cause("kubelet.labels", DOWN),
    cause("kubelet.cloud-provider", DOWN),
    cause("kubelet.node-ip", DOWN),
    cause("kubelet.swap", DOWN),
    cause("node.runtime", DOWN),
    cause("runtime.service", DOWN),
    cause("runtime.config", DOWN),
    cause("runtime.cgroups", DOWN),
    cause("runtime.version", DOWN),
    cause("node.disk", DOWN),
    cause("azure.config", DOWN),
    cause("openstack.config", DOWN),
];

/// `kubelet.running` stands for its own causes too: it counts as it was before it gave way.
pub const NODE_NOT_READY: &[Cause] = &[
    cause("node.disk", NOT_READY),
    cause("kubelet.running", NOT_READY),
    cause("kubelet.api", NOT_READY),
    cause("kubelet.certificate", NOT_READY),
    cause("kubelet.node-name", NOT_READY),
    cause("runtime.service", NOT_READY),
    cause("runtime.config", NOT_READY),
    cause("runtime.cgroups", NOT_READY),
    cause("net.cni", NOT_READY),
];

pub const WRONG_CLOCK: &[Cause] = &[cause("node.clock", "this host's clock is wrong")];

/// Lets a failure give way to the causes before the first that is left out, waived or made a
/// warning. So whatever takes its place is a failure in the report, and keeps the verdict.
pub fn of(finding: Finding, causes: &'static [Cause], config: &Config) -> Finding {
    let counts = |cause: &&Cause| {
        let mut softened = config.severity.keys().chain(config.waive.iter().map(|it| &it.check));
        Selection::of(cause.check, config) == Selection::Selected
            && !softened.any(|selector| selects(selector, cause.check))
    };
    finding.unless(&causes[..causes.iter().take_while(counts).count()])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gives_way_only_to_what_is_reported() {
        let causes = |config: &str| {
            let config = toml::from_str(config).unwrap();
            of(Finding::fail("sample", When::Now, "down", "fix"), KUBELET_DOWN, &config)
                .causes
                .len()
        };
        assert_eq!(causes(""), KUBELET_DOWN.len());
        assert_eq!(causes("only = ['kubelet']"), 7);
        assert_eq!(causes("only = ['kubelet.running']"), 0);
        assert_eq!(causes("waive = [{check = 'kubelet.state', reason = 'known'}]"), 1);
    }
}
