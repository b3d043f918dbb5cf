//! `--image`: a machine image must hold a kubelet, and need not hold what makes it one node.

use super::{finding::Finding, select::selects, settle::Ran};
use crate::{
    facts::{Facts, When},
    model::Gap,
};

const OF_ONE_NODE: [&str; 7] = [
    "hostname",
    "dns.fqdn",
    "dns.address",
    "dns.reverse",
    "kubelet.node-name",
    "kubelet.certificate",
    "node.group",
];

pub fn adapt(ran: &mut Ran, facts: &Facts) {
    if OF_ONE_NODE.iter().any(|selector| selects(selector, &ran.id)) {
        ran.outcome = Err(Gap::skip("an image gets its name and its credentials later"));
    } else if ran.id == "kubelet.args" && lacks_kubelet(facts) {
        let fix = "Install the kubelet and its unit, or name the right root.";
        let finding = Finding::fail("no-kubelet", When::Now, "this image holds no kubelet", fix);
        ran.outcome = Ok(vec![finding]);
    } else if let Ok(findings) = &mut ran.outcome {
        // A join enables the kubelet's unit, where the image has not.
        findings.retain(|finding| (&*ran.id, finding.code) != ("kubelet.args", "not-enabled"));
    }
}

fn lacks_kubelet(facts: &Facts) -> bool {
    facts.installation.known().is_some_and(|found| {
        found.unread_kubelet.is_none()
            && found.kubelet.as_ref().is_none_or(|it| it.installed.is_none())
    })
}
