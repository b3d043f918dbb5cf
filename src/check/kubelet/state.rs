//! kubelet.state

use crate::{
    check::{Check, Finding, Outcome, Scope, shell_word},
    config::Config,
    facts::{
        Facts, Topic, When,
        kubelet_state::{Damaged, Role},
    },
    model::Gap,
    syntax::Origin,
};

pub const CHECK: Check = Check {
    id: "kubelet.state",
    title: "The kubelet can read back what it has saved",
    explain: "\
## What it looks at
What the kubelet loads at its start beside its settings: the checkpoints of its
CPU, memory and DRA managers and of its pods' resources, with their checksums up
to 1.34; its own directories; its serving certificate and key; and its client
CA. The checkpoint of device plugins is left out, since a bad one stops nothing.

## Why it matters
A power cut or a full disk leaves such a file empty, zeroed or cut off. The
running kubelet does not notice, and every later start fails.

## How to fix it
Delete a checkpoint, or a certificate that the kubelet made itself: it writes
them anew. Drain the node first if pods have pinned CPUs, memory or devices.",
    scope: Scope::Start,
    needs: &[Topic::KubeletState],
    run,
};

fn run(facts: &Facts, _: &Config) -> Outcome {
    let kubelet = facts.kubelet.get().and_then(|kubelet| kubelet.next.get().map(|_| kubelet));
    let kubelet = kubelet.map_err(|gap| match gap {
        Gap::Unknown(_) => Gap::blocked("kubelet.args", "the kubelet's next start was not read"),
        other => other,
    })?;
    let state = facts.kubelet_state.get()?;
    let finding = |Damaged { path, role, problem }: &Damaged| {
        let fix = match role {
            Role::Checkpoint => format!(
                "Run `rm -r {}`; the kubelet writes it anew. Drain the node first if pods have \
                 pinned CPUs, memory or devices.",
                shell_word(path)
            ),
            Role::Directory => {
                "Restore the directory, or move away what stands in its place.".into()
            }
            Role::OwnServing(paths) => {
                let paths = Vec::from_iter(paths.iter().map(|path| shell_word(path))).join(" ");
                format!(
                    "Run `rm -rf {paths}`; the kubelet gets a new certificate at its next start."
                )
            }
            Role::Given => "Restore it, or correct the setting that names it.".into(),
        };
        let message = format!("{path} {problem}, so the kubelet will not start");
        Finding::fail("damaged", kubelet.bites(), message, fix).at(&Origin::file(path))
    };
    let unseen = state.gaps.iter().filter_map(|gap| Finding::of_gap(When::Restart, gap.clone()));
    Ok(state.damaged.iter().map(finding).chain(unseen).collect())
}
