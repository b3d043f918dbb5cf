//! kubelet.certificate

use super::symptom;
use crate::{
    check::{Check, Finding, Outcome, Scope, Status, shell_word},
    config::Config,
    facts::{
        Facts, Topic, When,
        kubelet::{Certificate, Kubelet, Subject, Unusable},
    },
    model::Gap,
};

pub const CHECK: Check = Check {
    id: "kubelet.certificate",
    title: "The kubelet's client certificate is in date, and will be renewed in time",
    explain: "\
## What it looks at
The certificate that the kubelet signs in with, which has to be whole, for a
client, and of a pair with its key. With rotation on, the kubelet
renews it between 70% and 90% of its life, so an older one is overdue. With
rotation off, which is no fault, the warning comes 30 days before it expires.
An older certificate that the kubeconfig still holds fails once it has expired,
if the kubelet then looks for a bootstrap kubeconfig that is gone.

## Why it matters
With an expired certificate the node goes NotReady, and can no longer ask for a
new one: somebody has to sign it in again by hand.

## How to fix it
Look for the node's request in `kubectl get csr`, and approve it. After expiry,
give the node a new bootstrap kubeconfig and restart the kubelet. k3s and RKE2
renew the certificate when their service restarts.",
    scope: Scope::Start,
    needs: &[Topic::Kubelet],
    run,
};

const NOTICE: i64 = 30 * 24 * 3600;
/// Clocks differ a little, and a certificate starts when it is signed.
const SKEW: i64 = 300;

fn run(facts: &Facts, config: &Config) -> Outcome {
    let kubelet = facts.kubelet.get()?;
    let Certificate { origin, content, needed_at_start, written } = kubelet.certificate.get()?;
    let renew = &renewal(facts, kubelet)?;
    let finding = match content {
        // Rotation never writes one that has expired, so the running kubelet has an earlier one.
        Ok(Subject { not_after, .. })
            if kubelet.started_before(*written) && *written > (*not_after).try_into().ok() =>
        {
            Some(expired_and_not_loaded(kubelet, *not_after, renew))
        }
        Ok(subject) => judge(
            subject,
            facts.now,
            kubelet.switch("rotate-certificates", "rotateCertificates"),
            renew,
        )?
        .map(|finding| match finding.status {
            Status::Fail => symptom::of(finding, symptom::WRONG_CLOCK, config),
            _ => finding,
        }),
        Err(Unusable(why)) => {
            let message = format!("the kubelet cannot use its client certificate: {why}");
            Some(Finding::fail(
                "unusable",
                kubelet.bites(),
                message,
                format!("Restore it. Failing that: {renew}"),
            ))
        }
    };
    let stale = needed_at_start.as_ref().and_then(|named| {
        let end = named.content.as_ref().ok()?.chain.iter().map(|it| it.not_after).min()?;
        let message = format!(
            "the kubeconfig's own client certificate expired at {end}, and with no \
             bootstrap kubeconfig the kubelet will not start"
        );
        let fix = format!(
            "In the kubeconfig, replace the certificate and key with \
             `client-certificate: {origin}` and `client-key: {origin}`."
        );
        (facts.now > end.as_second()).then(|| {
            Finding::fail("expired-at-start", kubelet.bites(), message, fix).at(&named.origin)
        })
    });
    let refused = content.as_ref().ok().and_then(|subject| {
        let written = kubelet.client.known().and_then(|client| client.written).max(*written);
        let why = refusal(subject, kubelet.started_before(written))?;
        let message = format!("the API server will refuse the client certificate: {why}");
        let fix = format!("Restore the node's own. Failing that: {renew}");
        Some(Finding::fail("refused", kubelet.loaded_bites(written), message, fix))
    });
    Ok(Vec::from_iter(refused.or(finding).map(|finding| finding.at(origin)).or(stale)))
}

fn expired_and_not_loaded(kubelet: &Kubelet, end: jiff::Timestamp, renew: &str) -> Finding {
    let message = format!("the client certificate that the next start loads expired at {end}");
    if !kubelet.has_bootstrap {
        return Finding::fail(
            "unusable",
            When::Restart,
            message,
            format!("Restore it. Failing that: {renew}"),
        );
    }
    Finding::warn(
        "needs-bootstrap",
        When::Restart,
        format!("{message}, so that start depends on the bootstrap kubeconfig"),
        "Restore it, or make sure that the bootstrap kubeconfig's token is still good.",
    )
}

/// How to get a new certificate, as a sentence.
pub fn renewal(facts: &Facts, kubelet: &Kubelet) -> Result<String, Gap> {
    let certified = kubelet.certified_name.known().and_then(Option::as_ref);
    let name = certified.or(kubelet.node_name.known().map(|name| &name.name));
    let sentence = facts.platform()?.kubelet.renew_certificate;
    Ok(name.map_or(sentence.into(), |name| sentence.replace("NODE_NAME", &shell_word(name))))
}

/// A cluster can grant any name a node's rights, so one that has served is taken to have them.
fn refusal(subject: &Subject, is_untried: bool) -> Option<&'static str> {
    const ADMINS: [&str; 2] = ["system:masters", "kubeadm:cluster-admins"];
    let own = subject.chain.first()?;
    let is_node = subject.node_name.is_some() && subject.in_nodes_group;
    let is_admin = own.organizations.iter().any(|group| ADMINS.contains(&group.as_str()));
    if !own.is_for_clients {
        return Some("its extended key usage is not for a client");
    }
    (is_untried && !is_node && !is_admin)
        .then_some("it is not for O=system:nodes and a CN of system:node:NAME")
}

fn judge(
    subject: &Subject,
    now: i64,
    rotates: Result<Option<bool>, Gap>,
    renew: &str,
) -> Result<Option<Finding>, Gap> {
    let Subject { not_before, not_after, .. } = subject;
    let (start, end) = (not_before.as_second(), not_after.as_second());
    let (overdue, near) = (now - start > (end - start) / 10 * 9, end - now < NOTICE);
    if now > end {
        return Ok(Some(Finding::fail(
            "expired",
            When::Now,
            format!("the client certificate expired at {not_after}"),
            renew,
        )));
    } else if now + SKEW < start {
        let message = format!("the client certificate is not valid before {not_before}");
        return Ok(Some(Finding::fail(
            "not-yet-valid",
            When::Now,
            message,
            "Set this node's clock right, or the signer's.",
        )));
    }
    // Where both rules agree, it does not matter whether rotation could be seen.
    let rotates = if overdue == near { rotates.ok().flatten() } else { rotates? };
    let (message, fix) = match rotates {
        Some(true) if overdue => (
            format!("the client certificate is overdue for rotation, and expires at {not_after}"),
            "Look for this node's request in `kubectl get csr`, and approve it.",
        ),
        None | Some(false) if near => {
            (format!("the client certificate expires at {not_after}"), renew)
        }
        _ if subject.node_name.is_some() && !subject.in_nodes_group => (
            "the client certificate lacks O=system:nodes, so the Node authorizer grants it nothing"
                .into(),
            renew,
        ),
        _ => return Ok(None),
    };
    Ok(Some(Finding::warn("expires", When::Now, message, fix)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        facts::installation::Installation, model::Fact, platform::UNMARKED, syntax::Origin,
    };

    #[test]
    fn an_expired_certificate_that_was_put_there_since_the_start_bites_at_the_next() {
        let time = |seconds| jiff::Timestamp::from_second(seconds).unwrap();
        let judged = |written, has_bootstrap| {
            let (not_before, not_after, chain) = (time(0), time(200), Vec::new());
            let subject =
                Subject { node_name: None, in_nodes_group: true, not_before, not_after, chain };
            let certificate = Certificate {
                origin: Origin::file("/client.pem"),
                content: Ok(subject),
                needed_at_start: None,
                written: time(written).try_into().ok(),
            };
            let mut kubelet = Kubelet {
                certificate: Fact::Known(certificate),
                has_bootstrap,
                ..Kubelet::default()
            };
            kubelet.life.started = time(100).try_into().ok();
            let installation = Installation::of(UNMARKED);
            let facts = Facts {
                now: 400,
                installation: Fact::Known(installation).into(),
                kubelet: Fact::Known(kubelet).into(),
                ..Facts::default()
            };
            let finding = run(&facts, &Config::default()).unwrap().remove(0);
            (finding.status, finding.when)
        };
        assert_eq!(judged(150, true), (Status::Fail, When::Now));
        assert_eq!(judged(300, false), (Status::Fail, When::Restart));
        assert_eq!(judged(300, true), (Status::Warn, When::Restart));
    }

    #[test]
    fn a_short_life_is_sound_where_it_is_rotated() {
        const DAY: i64 = 24 * 3600;
        for (life, age, rotates, expected) in [
            (365, 300, true, None),
            (365, 330, true, Some(Status::Warn)),
            (365, 330, false, None),
            (365, 340, false, Some(Status::Warn)),
            (10, 5, true, None),
            (10, 11, true, Some(Status::Fail)),
            (10, -1, true, Some(Status::Fail)),
        ] {
            let time = |days| jiff::Timestamp::from_second(days * DAY).unwrap();
            let subject = Subject {
                node_name: None,
                in_nodes_group: true,
                not_before: time(0),
                not_after: time(life),
                chain: Vec::new(),
            };
            let finding = judge(&subject, age * DAY, Ok(Some(rotates)), "renew").unwrap();
            assert_eq!(finding.map(|f| f.status), expected, "{life} {age} {rotates}");
        }
    }
}
