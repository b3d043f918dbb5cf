//! runtime.service

use super::wording::{bites, finding, worst};
use crate::{
    check::{Cause, Check, Finding, Outcome, Scope, Status, service, shell_word},
    config::Config,
    facts::{
        Facts, Topic, When,
        cri::{Cri, State},
        runtime_config::{RuntimeConfig, Service},
    },
    model::{
        Fact, Gap,
        runtime::{Effect, Engine},
    },
};

pub const CHECK: Check = Check {
    id: "runtime.service",
    title: "The container runtime answers, will start again, and starts at boot",
    explain: "\
## What it looks at
On a live node, whether the runtime answers `Version` and `Status` on its CRI socket, and
calls itself ready. Docker is judged by its process, since a connection would start it.

Then its unit, drop-ins and environment files, as systemd will load them: the command and its
program, the steps around it, conditions and required units, and settings that take from a
runtime what it needs, such as `User=`, `ProtectSystem=strict` or a small `TasksMax=`. Last,
whether anything starts it at boot.

## Why it matters
Without its runtime the kubelet exits, or reports NotReady. Containers outlive the runtime, so
a node can look well long after it has lost the means to start one.

## How to fix it
Correct the line that the finding names, and run `systemctl daemon-reload`. Where nodevet knows
no cause, `journalctl -u` with the runtime's unit shows why it ended.",
    scope: Scope::Start,
    needs: &[Topic::Cri],
    run,
};

const CAUSES: &[Cause] = &[
    Cause {
        check: "runtime.config",
        least: Status::Fail,
        events: &[When::Now],
        why: "the runtime is down",
    },
    Cause {
        check: "node.runtime",
        least: Status::Fail,
        events: &[When::Now],
        why: "the runtime is down",
    },
];

fn run(facts: &Facts, _: &Config) -> Outcome {
    let config = match facts.runtime_config.get() {
        Err(Gap::Skip(_)) if facts.live => {
            return Ok(Vec::from_iter(state(facts.cri.get()?, "the runtime")));
        }
        config => config?,
    };
    if config.services.is_empty() {
        return Ok(Vec::from_iter(state(facts.cri.get()?, config.engine.name())));
    }
    let mut findings =
        Vec::from_iter(config.services.iter().flat_map(|it| next_start(facts, config, it)));
    if config.engine == Engine::CriDockerd && config.services.len() == 1 {
        let when = bites(facts, config, Effect::Exits);
        let finding = Finding::fail(
            "no-docker",
            when,
            "cri-dockerd needs Docker, which has no unit here",
            "Install Docker.",
        );
        findings.push(finding.at(&config.services[0].origin));
    }
    let is_explained = findings.iter().any(|it| it.status == Status::Fail && it.when == When::Now);
    match facts.cri.get() {
        Ok(_) if is_explained => {}
        Ok(cri) => findings.extend(state(cri, config.engine.name())),
        Err(Gap::Skip(why)) if facts.live => findings.push(Finding::note(why)),
        Err(gap) => findings.extend(Finding::of_gap(When::Now, gap)),
    }
    Ok(findings)
}

fn next_start(facts: &Facts, config: &RuntimeConfig, service: &Service) -> Vec<Finding> {
    let (name, unit) = (service.engine.name(), &service.unit);
    let when = |effect| match bites(facts, config, effect) {
        When::Now if effect == Effect::Exits && matches!(service.process, Fact::Known(Some(_))) => {
            When::Restart
        }
        when => when,
    };
    let flaws =
        service.flaws.iter().map(|flaw| service::finding(flaw, unit, name, when(Effect::Exits)));
    let faults =
        worst(&service.settings.faults).map(|fault| finding(fault, name, when(fault.effect)));
    let gaps =
        service.settings.gaps.iter().filter_map(|gap| Finding::of_gap(When::Restart, gap.clone()));
    let mut findings = Vec::from_iter(flaws.chain(faults).chain(gaps));
    match service.starts_at_boot.get() {
        Ok(true) => {}
        Ok(false) => {
            let message = format!("nothing starts {unit} at boot, and the kubelet needs {name}");
            let fix = format!("Run `systemctl enable {}`.", shell_word(unit));
            findings
                .push(Finding::fail("not-enabled", When::Reboot, message, fix).at(&service.origin));
        }
        Err(gap) => findings.extend(Finding::of_gap(When::Reboot, gap)),
    }
    findings
}

fn state(cri: &Cri, name: &str) -> Option<Finding> {
    let (socket, see_log) = (&cri.socket, "Its log says why.".to_owned());
    let (message, fix) = match &cri.state {
        State::Runs => return None,
        State::Answers(answers) => {
            (format!("{name} says that it is not ready: {}", answers.not_ready.as_ref()?), see_log)
        }
        State::Down { unit: Some(unit) } => (
            format!("{unit} is down: {name} does not answer on {socket}"),
            format!(
                "Run `systemctl restart {0}`. If it ends again, `journalctl -u {0}` says why.",
                shell_word(unit)
            ),
        ),
        State::Down { unit: None } => (
            format!("{name} does not answer on {socket}"),
            "Start it. If it ends again, its log says why.".to_owned(),
        ),
        State::Frozen { pid } => (
            format!("{name} is frozen: its process has been stopped"),
            format!("Run `kill -CONT {pid}`."),
        ),
        State::NoCri => (
            format!("{name} runs, and does not serve CRI on {socket}"),
            "Look in its log for `failed to load plugin`; once that is mended, restart it."
                .to_owned(),
        ),
    };
    let finding = Finding::fail("down", When::Now, message, fix);
    Some(if cri.is_down() { finding.unless(CAUSES) } else { finding })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{check::snapshot::render, facts::cri::Answers};

    #[test]
    fn says_how_the_runtime_is_down() {
        let unready = Answers { not_ready: Some("StorageFull".into()), ..Answers::default() };
        let states = [
            State::Answers(Box::default()),
            State::Answers(Box::new(unready)),
            State::Down { unit: Some("containerd.service".into()) },
            State::Down { unit: None },
            State::Frozen { pid: 701 },
            State::NoCri,
        ];
        let outcome = |it| {
            Ok(Vec::from_iter(state(
                &Cri { socket: "/run/c.sock".into(), state: it },
                "containerd",
            )))
        };
        insta::assert_snapshot!(render(&CHECK, states.map(outcome)));
    }
}
