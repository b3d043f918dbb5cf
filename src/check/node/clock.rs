//! node.clock

use jiff::Timestamp;

use crate::{
    check::{Check, Finding, Outcome, Scope},
    config::Config,
    facts::{Facts, Topic, When, api::Trust},
    model::Gap,
    syntax::x509::Certificate,
};

pub const CHECK: Check = Check {
    id: "node.clock",
    title: "The clock agrees with the API server's, and with the certificates",
    explain: "\
## What it looks at
This host's clock against the date in the API server's answer, which may differ
by a minute. It fails where a certificate is in date by the server's clock and not
by this one. With no answer from the server, it fails where the clock is behind
the day on which the kubelet's certificates were made.

## Why it matters
With a wrong clock the kubelet refuses good certificates, its own among them, and
renews tokens and certificates at the wrong time.

## How to fix it
Set the clock, and have chrony or systemd-timesyncd keep it right.",
    scope: Scope::Node,
    needs: &[Topic::Api],
    run,
};

const TOLERANCE: i64 = 60;
/// Signers date a certificate back by this much, for the sake of clocks that differ.
const BACKDATED: i64 = 300;
const FIX: &str = "See `timedatectl`, and turn time synchronization on with `timedatectl set-ntp true`. \
                   If this clock is right, look at the control plane's.";

fn run(facts: &Facts, _: &Config) -> Outcome {
    let kubelet = facts.kubelet.get()?;
    if !facts.live {
        return Err(Gap::live_only());
    }
    let contact = facts.api.known().and_then(|api| api.contact.known());
    let mut certificates = Vec::new();
    let own = kubelet.certificate.known().and_then(|it| it.content.as_ref().ok());
    certificates.extend(own.and_then(|own| own.chain.first()));
    certificates.extend(contact.and_then(|contact| contact.handshake.as_ref()?.chain.first()));
    if let Some(Trust::Named(cas)) = kubelet.client.known().map(|client| &client.trust) {
        certificates.extend(cas.value.iter().min_by_key(|ca| ca.not_before));
    }
    let lives = certificates
        .iter()
        .map(|&&Certificate { not_before, not_after, .. }| not_before..not_after);
    judge(facts.now, contact.and_then(|contact| contact.clock_ahead), &Vec::from_iter(lives))
}

fn judge(now: i64, ahead: Option<i64>, lives: &[std::ops::Range<Timestamp>]) -> Outcome {
    let Some(ahead) = ahead else {
        let latest = lives.iter().map(|life| life.start).max();
        let latest =
            latest.ok_or_else(|| Gap::skip("there is nothing to hold the clock against"))?;
        return Ok(Vec::from_iter((now + BACKDATED < latest.as_second()).then(|| {
            let message =
                format!("the clock is behind {latest}, when a certificate in use was made");
            Finding::fail("behind", When::Now, message, FIX)
        })));
    };
    let by = match ahead.abs() {
        seconds if seconds <= TOLERANCE => return Ok(Vec::new()),
        ..3600 => "minutes",
        3600..172_800 => "hours",
        _ => "days",
    };
    let way = if ahead > 0 { "ahead of" } else { "behind" };
    let message = format!("the clock is {by} {way} the API server's");
    let holds = |life: &std::ops::Range<Timestamp>, time| {
        (life.start.as_second()..life.end.as_second()).contains(&time)
    };
    Ok(vec![if lives.iter().any(|life| holds(life, now - ahead) && !holds(life, now)) {
        Finding::fail(
            "refuses-certificate",
            When::Now,
            format!("{message}, so the kubelet refuses a good certificate"),
            FIX,
        )
    } else {
        Finding::warn("skewed", When::Now, message, FIX)
    }])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::check::snapshot;

    #[test]
    fn a_wrong_clock_fails_once_it_is_outside_a_certificates_life() {
        const DAY: i64 = 24 * 3600;
        let [start, end] = [100, 200].map(|days| Timestamp::from_second(days * DAY).unwrap());
        let judged = |day, ahead| judge(day * DAY, ahead, &[start..end]);
        for (day, ahead) in [(150, Some(-60)), (150, None), (300, None), (300, Some(0))] {
            assert_eq!(judged(day, ahead), Ok(Vec::new()));
        }
        let outcomes = [judged(150, Some(-600)), judged(300, Some(150 * DAY)), judged(0, None)];
        insta::assert_snapshot!(snapshot::render(&CHECK, outcomes));
    }
}
