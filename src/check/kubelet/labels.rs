//! kubelet.labels

use crate::{
    check::Check,
    facts::{Gap, Topic},
};

pub const CHECK: Check = Check {
    id: "kubelet.labels",
    title: "",
    explain: "## What it looks at ## Why it matters ## How to fix it",
    needs: &[Topic::Kubelet],
    run: |_, _| Err(Gap::skip("not built yet")),
};
