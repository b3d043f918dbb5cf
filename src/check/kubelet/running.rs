//! kubelet.running

use super::{commands, symptom};
use crate::{
    check::{Check, Finding, Outcome, Scope},
    config::Config,
    facts::{
        Facts, Topic, When,
        health::{Health, UnitState},
        kubelet::Kubelet,
    },
    model::Gap,
};

pub const CHECK: Check = Check {
    id: "kubelet.running",
    title: "The kubelet is up, steady and answering",
    explain: "\
## What it looks at
On a node that has joined: the kubelet's process, how often systemd has
restarted it, and its `/healthz` port on this host. A crash loop fails even in
the moments when the kubelet is up. The daemon waits out an ordinary restart and
a boot. Where another check knows why the kubelet is down, only that one fails.

## Why it matters
Without its kubelet a node goes NotReady within a minute, and its pods are
evicted five minutes later.

## How to fix it
Read the kubelet's log, with the command that the finding gives: its last error
before an exit is the cause.",
    scope: Scope::AfterStart,
    needs: &[Topic::Health],
    run,
};

fn run(facts: &Facts, config: &Config) -> Outcome {
    let (kubelet, health) = (facts.kubelet.get()?, facts.health.get()?);
    let unit = facts.installation.get()?.kubelet_unit()?;
    if *health == Health::Down && unit.installed.is_none() && unit.lost.is_none() {
        return Err(Gap::skip("the kubelet has no unit yet"));
    }
    let findings = judge(kubelet, health)?.into_iter();
    let is_frozen = matches!(health, Health::Stopped | Health::Silent { .. });
    let causes = if is_frozen { &[] } else { symptom::KUBELET_DOWN };
    Ok(findings.map(|finding| symptom::of(finding, causes, config)).collect())
}

fn judge(kubelet: &Kubelet, health: &Health) -> Outcome {
    let (life, name) = (&kubelet.life, &kubelet.unit);
    let log = format!("Read its log with `{}`.", commands::log(kubelet));
    let restart = format!("{log} Then run `{}`.", commands::control(kubelet, "restart"));
    let fail = |code, message: String, fix: &str| Finding::fail(code, When::Now, message, fix);
    let finding = match health {
        Health::Well => return Ok(Vec::new()),
        _ if !kubelet.joined => return Err(Gap::skip("the node has not joined a cluster yet")),
        Health::Unasked if kubelet.process().is_some() => {
            Finding::note("the kubelet runs, and has no /healthz port that nodevet can ask")
        }
        Health::Stopped => {
            let pid = kubelet.process().map(|running| running.pid).unwrap_or_default();
            let fix = format!("Unless somebody is debugging it, run `kill -CONT {pid}`.");
            fail("frozen", "the kubelet is frozen: a signal has stopped its process".into(), &fix)
        }
        _ if life.is_settling => return Err(Gap::skip("the kubelet is just starting")),
        Health::Starting if life.is_booting => return Err(Gap::skip("the host has just booted")),
        Health::Starting => {
            Finding::unknown(When::Now, "the kubelet has started, and does not answer yet")
        }
        Health::Unasked => Finding::unknown(
            When::Now,
            format!(
                "{name} is active, and nodevet finds neither a kubelet in it nor a /healthz port"
            ),
        ),
        // One text for the whole loop, whichever state the unit is in at this instant.
        Health::Down if life.is_looping => fail(
            "crash-loop",
            format!(
                "the kubelet is in a crash loop, for no cause that nodevet knows: {name} keeps \
                 returning to activating (auto-restart)"
            ),
            &log,
        ),
        Health::Down => {
            let state = life.unit.as_ref().map(|unit| format!(": {name} is {}", state(unit)));
            let state = state.unwrap_or_default();
            let start = commands::control(kubelet, "start");
            let fix = format!("{log} If it was only stopped, run `{start}`.");
            fail(
                "down",
                format!("the kubelet is not running, for no cause that nodevet knows{state}"),
                &fix,
            )
        }
        Health::Silent { address, why } => {
            let message = format!("the kubelet runs, and does not answer at {address}: {why}");
            fail("silent", message, &restart).advising_restart()
        }
        Health::Unwell { address, failing } => {
            let parts = if failing.is_empty() { "its checks".into() } else { failing.join(", ") };
            let message =
                format!("the kubelet says at {address} that it is unhealthy: {parts} failed");
            fail("unhealthy", message, &restart).advising_restart()
        }
    };
    Ok(vec![finding])
}

/// As `systemctl status` words it.
fn state(UnitState { active, sub, result, .. }: &UnitState) -> String {
    if active == "failed" {
        format!("failed (Result: {result})")
    } else {
        format!("{active} ({sub})")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{check::snapshot, facts::health::Life};

    fn kubelet(life: Life) -> Kubelet {
        Kubelet { unit: "kubelet.service".into(), joined: true, life, ..Kubelet::default() }
    }

    #[test]
    fn each_way_to_be_down() {
        let stopped =
            UnitState { active: "inactive".into(), sub: "dead".into(), ..UnitState::default() };
        let address = || "127.0.0.1:10248".to_owned();
        let outcomes = [
            (Life { unit: Some(stopped), ..Life::default() }, Health::Down),
            (Life { is_looping: true, ..Life::default() }, Health::Down),
            (Life { is_settling: true, ..Life::default() }, Health::Stopped),
            (Life::default(), Health::Starting),
            (Life::default(), Health::Silent { address: address(), why: "no answer".into() }),
            (
                Life::default(),
                Health::Unwell { address: address(), failing: vec!["syncloop".into()] },
            ),
        ];
        let outcomes = outcomes.map(|(life, health)| judge(&kubelet(life), &health));
        insta::assert_snapshot!(snapshot::render(&CHECK, outcomes));
    }

    #[test]
    fn a_restart_and_a_node_that_has_not_joined_are_no_alarm_and_no_pass() {
        let restarting = kubelet(Life { is_settling: true, ..Life::default() });
        let new =
            Kubelet { joined: false, ..kubelet(Life { is_looping: true, ..Life::default() }) };
        for kubelet in [restarting, new] {
            assert!(matches!(judge(&kubelet, &Health::Down), Err(Gap::Skip(_))));
        }
    }
}
