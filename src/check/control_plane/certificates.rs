//! control-plane.certificates

use super::bites;
use crate::{
    check::{Cause, Check, Finding, Outcome, Scope, Status, shell_word},
    config::Config,
    facts::{
        Facts, Topic, When,
        certificates::{Credential, Fault, Validity},
    },
    model::{Gap, path::file_name},
    platform::{Need, Pki, Repair, Role},
    syntax::{Located, Origin},
};

pub const CHECK: Check = Check {
    id: "control-plane.certificates",
    title: "The control plane's certificates and kubeconfigs are in date, and from their CAs",
    explain: "\
## What it looks at
On a control-plane host of kubeadm, k3s, RKE2 or OpenShift 3: the certificates,
keys and kubeconfigs of the installer, and any other that a static pod or the
master config names. Each must be whole, in date, with its own key, and from its
CA. The warning comes 30 days before the end. One that only administrators use
never does more than warn.

## Why it matters
kubeadm's certificates last a year, and only an upgrade renews them. k3s and RKE2
renew theirs at a start, but not while they run. None of them renews a CA. The
API server and etcd stop talking the moment that one expires.

## How to fix it
On kubeadm, run `kubeadm certs renew all` and restart the control plane's pods.
On k3s and RKE2, restart the service. On OpenShift 3, run openshift-ansible's
`redeploy-certificates.yml`. Do one host at a time.",
    scope: Scope::Start,
    needs: &[Topic::Certificates],
    run,
};

const DAY: i64 = 24 * 3600;
const NOTICE: i64 = 30 * DAY;
/// Clocks differ a little, and a certificate starts when it is signed.
const SKEW: i64 = 300;
const WRONG_CLOCK: &[Cause] = &[Cause {
    check: "node.clock",
    least: Status::Fail,
    events: &[When::Now],
    why: "this host's clock is wrong",
}];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Date {
    Expired,
    Early,
    Ending,
}

/// Those with one thing wrong with their dates, which were issued together.
struct Batch<'a> {
    date: Date,
    validity: Validity,
    members: Vec<&'a Credential>,
}

struct Judge<'a> {
    facts: &'a Facts,
    pki: &'static Pki,
}

fn run(facts: &Facts, _: &Config) -> Outcome {
    let certificates = facts.certificates.get()?;
    let pki = facts.platform()?.cluster.hosting.pki.as_ref();
    let judge = Judge { facts, pki: pki.ok_or(Gap::skip("the platform renews them"))? };
    let mut findings = Vec::from_iter(
        batches(&certificates.credentials, facts.now).iter().map(|batch| judge.dates(batch)),
    );
    for credential in &certificates.credentials {
        findings.extend(credential.fault.as_ref().map(|fault| judge.fault(credential, fault)));
    }
    let gaps = certificates.unseen.iter().cloned();
    findings.extend(gaps.filter_map(|gap| Finding::of_gap(When::Now, gap)));
    Ok(findings)
}

fn batches(all: &[Credential], now: i64) -> Vec<Batch<'_>> {
    let mut batches: Vec<Batch> = Vec::new();
    let kind = |one: &Credential| one.role() == Role::Authority;
    for credential in all {
        let Some(validity) = credential.validity else { continue };
        let end = validity.not_after.as_second();
        let date = match now {
            _ if now > end => Date::Expired,
            _ if now + SKEW < validity.not_before.as_second() => Date::Early,
            _ if end - now < NOTICE => Date::Ending,
            _ => continue,
        };
        let is_own = |batch: &&mut Batch| {
            let together = (batch.validity.not_after.as_second() - end).abs() < DAY;
            batch.date == date
                && (date == Date::Early || together && kind(batch.members[0]) == kind(credential))
        };
        match batches.iter_mut().find(is_own) {
            Some(batch) => batch.members.push(credential),
            None => batches.push(Batch { date, validity, members: vec![credential] }),
        }
    }
    batches
}

impl Judge<'_> {
    fn dates(&self, Batch { date, validity, members }: &Batch) -> Finding {
        let first = members[0];
        let (what, verb) = match date {
            Date::Expired => (format!("expired at {}", validity.not_after), "as did"),
            Date::Early => (format!("is not valid before {}", validity.not_before), "nor is"),
            Date::Ending => (format!("expires at {}", validity.not_after), "as does"),
        };
        let mut message = format!("the certificate in {} {what}", first.path);
        if members.len() > 1 {
            let others = Vec::from_iter(members[1..].iter().map(|one| file_name(&one.path)));
            message += &format!(", {verb} that in each of {}", others.join(", "));
        }
        let is_authority = first.role() == Role::Authority;
        let fix = match date {
            Date::Early => {
                "Set this host's clock right, or that of the host that signed it.".into()
            }
            _ if is_authority => self.advise(Need::RenewAuthority, members),
            _ => self.advise(Need::Renew, members),
        };
        // A service that is down may only be waiting for the start that puts this right.
        let runs = self.facts.kubelet.known().is_some_and(|kubelet| kubelet.process().is_some());
        let start_renews = self.pki.renews_at_start && !is_authority && first.entry.is_some();
        let heals = start_renews && !runs && *date == Date::Expired;
        let is_needed = members.iter().any(|one| one.role() != Role::Operator);
        let fails = *date != Date::Ending && is_needed && !heals;
        let status = if fails { Status::Fail } else { Status::Warn };
        let finding =
            Finding::new("expiry", status, When::Now, message, fix).at(&Origin::file(&first.path));
        match date {
            Date::Early => finding.unless(WRONG_CLOCK),
            _ if start_renews => finding.advising_restart(),
            _ => finding,
        }
    }

    fn fault(&self, credential: &Credential, fault: &Located<Fault>) -> Finding {
        let (path, role) = (&fault.origin.path, credential.role());
        let next_start = match self.facts.kubelet.known() {
            Some(kubelet) if self.pki.renews_at_start => kubelet.bites(),
            _ => bites(self.facts, credential.user),
        };
        // The programs reload a sound certificate from its file, but not a kubeconfig.
        let is_embedded = credential.entry.is_some_and(|entry| entry.is_kubeconfig());
        let in_use = if is_embedded { next_start } else { When::Now };
        let (message, mut when) = match &fault.value {
            Fault::Unusable(why) => (format!("{path} {why}"), next_start),
            Fault::WrongKey => (
                format!("the key in {path} is not that of the certificate in {}", credential.path),
                next_start,
            ),
            Fault::WrongIssuer(ca) => {
                (format!("the certificate in {path} is not from the CA in {ca}"), in_use)
            }
            Fault::SignedNone => (
                format!("the CA in {path} signed none of the certificates that should be from it"),
                in_use,
            ),
            Fault::LacksAddress(address) => (
                format!("{path} is not valid for {address}, which the API server advertises"),
                When::Now,
            ),
        };
        let mut status = match fault.value {
            Fault::LacksAddress(_) => Status::Warn,
            Fault::WrongIssuer(_) if self.pki.renews_at_start => Status::Warn,
            _ => Status::Fail,
        };
        // No program reads these as it starts; a CA's key may serve only to renew.
        let is_named =
            self.facts.static_pods.known().is_some_and(|p| p.named().any(|f| f.path == *path));
        let is_spare_key = role == Role::Authority && *path != credential.path && !is_named;
        if (role == Role::Operator || is_spare_key) && !self.pki.renews_at_start {
            (status, when) = (Status::Warn, When::Now);
        }
        let fix = if role == Role::Authority || credential.entry.is_none() {
            format!(
                "Restore {path} from another control-plane host or a backup. Do not make a new \
                 CA or signing key: the cluster trusts the old one."
            )
        } else {
            self.advise(Need::Reissue, &[credential])
        };
        Finding::new("unusable", status, when, message, fix).at(&fault.origin)
    }

    fn advise(&self, need: Need, members: &[&Credential]) -> String {
        let entries = Vec::from_iter(members.iter().filter_map(|one| one.entry));
        if entries.is_empty() {
            return "The installer does not renew it: get a new one from its issuer, and restart \
                    what uses it."
                .into();
        }
        let files = [&members[0].path].into_iter().chain(&members[0].key);
        let unit = self.facts.installation.known().and_then(|own| own.kubelet.as_ref());
        (self.pki.advise)(&Repair {
            need,
            entries: &entries,
            files: &Vec::from_iter(files.map(|path| shell_word(path))).join(" and "),
            unit: &shell_word(unit.map_or("", |unit| unit.name.trim_end_matches(".service"))),
            is_before: &|minor| self.facts.kubelet_is_before(minor),
        })
    }
}
