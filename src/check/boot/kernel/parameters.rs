//! Single words of the next command line that the running kernel lacks.

use super::wording::about_word;
use crate::{
    check::{Finding, Status},
    facts::{
        Facts,
        boot_entry::{BootEntry, InitrdTool},
    },
    model::kubelet::go,
};

pub fn findings(facts: &Facts, entry: &BootEntry) -> Vec<Finding> {
    let mut findings = Vec::new();
    let mut judge = |name: &str, values: &[&str], status, outcome: &str| {
        let Some(word) = entry.changed(name) else { return };
        let shown = match values {
            [] => name.to_owned(),
            _ if values.contains(&word.value) => format!("{name}={}", word.value),
            _ => return,
        };
        let message = format!("the next boot's command line has {shown}, so {outcome}");
        findings.push(about_word(entry, status, &word.origin, message, "Remove it"));
    };
    let stops = "the boot stops at a shell in the initrd";
    match entry.system.initrd_tool {
        Some(InitrdTool::InitramfsTools) => judge("break", &[], Status::Fail, stops),
        Some(InitrdTool::Dracut) => judge("rd.break", &[], Status::Fail, stops),
        None => {}
    }
    judge("systemd.volatile", &["state"], Status::Fail, "/var starts empty");
    judge(
        "systemd.volatile",
        &["yes", "1", "true", "overlay"],
        Status::Warn,
        "what the node writes may not last",
    );
    judge(
        "rootflags",
        &[],
        Status::Warn,
        "the root mounts only if its file system takes those options",
    );
    if let Some(address) = own_ipv6(facts) {
        let outcome = format!("the node loses its address {address}");
        judge("ipv6.disable", &["1"], Status::Fail, &outcome);
        judge(
            "ipv6.disable_ipv6",
            &["1"],
            Status::Warn,
            &format!("{outcome}, unless a sysctl turns IPv6 on again"),
        );
    }
    findings
}

fn own_ipv6(facts: &Facts) -> Option<std::net::IpAddr> {
    let flag = facts.kubelet.known()?.flag("node-ip").ok()??;
    flag.value.split(',').filter_map(go::ip).find(|it| it.is_ipv6() && !it.is_unspecified())
}
