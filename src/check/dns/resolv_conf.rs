//! dns.resolv-conf

use crate::{
    check::Check,
    facts::{Gap, Topic},
};

pub const CHECK: Check = Check {
    id: "dns.resolv-conf",
    title: "",
    explain: "## What it looks at ## Why it matters ## How to fix it",
    needs: &[Topic::Kubelet],
    run: |_, _| Err(Gap::skip("not built yet")),
};
