//! kubelet.args

mod service;
mod settings;

use crate::{
    check::{Check, Finding, Outcome, Scope},
    config::Config,
    facts::{Facts, Topic, When},
    model::{Fact, Gap},
};

pub const CHECK: Check = Check {
    id: "kubelet.args",
    title: "The kubelet's next start will succeed, with the settings that the files ask for",
    explain: "\
## What it looks at
The command line that systemd will build from the kubelet's unit, drop-ins and
environment files, or that a launcher such as k3s will build from its config.
Each flag, feature gate and config key is judged as the installed kubelet will
judge it, and with `--upgrade-to` as that one will: by what the running process
took, by the names in the binary, and by nodevet's tables. It also asks whether
the files that the start needs are there, and whether the service starts at boot.

It warns of a line that is passed over or overridden without a word: `export` in
an environment file, a misspelt key, a variable that is set twice.

## Why it matters
The kubelet reads all this once, as it starts. A bad edit or a new package does
no harm until the next restart, often weeks later and on many nodes at once.

## How to fix it
Correct the line that the finding names. After a change to a unit or a drop-in,
run `systemctl daemon-reload`. `nodevet facts` lists every flag with the file
and line that it comes from.",
    scope: Scope::Start,
    needs: &[Topic::Kubelet],
    run,
};

fn run(facts: &Facts, _: &Config) -> Outcome {
    if let Some(sign) = &facts.installation.get()?.unread_kubelet {
        let message = "this host has a kubelet's files, and nodevet does not know what starts that \
                       kubelet, so it was not judged";
        return Ok(vec![Finding::unknown(When::Now, message).at(sign)]);
    }
    let kubelet = facts.kubelet.get()?;
    let mut findings = service::findings(kubelet);
    let gaps = match &kubelet.next {
        Fact::Known(settings) => {
            findings.extend(settings::findings(kubelet, settings));
            [kubelet.flags_gap.clone(), kubelet.config_gap.clone()]
        }
        Fact::Missing(gap) => [Some(gap.clone()), None],
    };
    // What was seen may be sound, which says nothing of what a copy leaves out.
    let unread = gaps.into_iter().flatten().map(|gap| match gap {
        Gap::Skip(why) if !facts.image => Gap::Unknown(why),
        other => other,
    });
    findings.extend(unread.filter_map(|gap| Finding::of_gap(When::Restart, gap)));
    findings.extend(kubelet.unforeseen.clone().and_then(|gap| Finding::of_gap(When::Restart, gap)));
    if let Some(Fact::Missing(gap)) = &kubelet.upgrade {
        findings.extend(Finding::of_gap(When::Upgrade, gap.clone()));
    }
    Ok(findings)
}
