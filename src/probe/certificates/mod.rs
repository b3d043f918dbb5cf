//! The control plane's certificates, keys and kubeconfigs. None is watched for drift: they are
//! renewed as a matter of routine, and nothing of a key is to be stored.

mod kubeconfig;
mod load;
mod pem;
mod wanted;

use load::Loaded;

use crate::{
    facts::{
        Facts,
        certificates::{Certificates, Credential, Fault, Validity},
        static_pods::StaticPods,
    },
    model::{Gap, path::file_name, static_pod::Program},
    platform::Role,
    root::Root,
    syntax::{
        Located, Origin,
        x509::{self, Certificate},
    },
};

pub fn read(root: &Root, known: &Facts) -> Result<Certificates, Gap> {
    let platform = known.platform()?;
    known.installation.get()?.kubelet_unit()?;
    let Some(pki) = &platform.cluster.hosting.pki else {
        return Err(Gap::skip(format!(
            "{} renews its control plane's certificates",
            platform.title
        )));
    };
    let wanted = wanted::all(root, known, pki);
    // A worker has the CA too, and often a copy of the administrator's kubeconfig.
    let is_sign = |one: &wanted::Wanted| {
        matches!(one.credential.role(), Role::ApiServer | Role::Component)
            && one.credential.user != Some(Program::Proxy)
            && root.exists(&one.credential.path) != Ok(false)
    };
    if !wanted.iter().any(is_sign) {
        return Err(Gap::skip(if root.is_complete() {
            "this host has no control-plane certificates"
        } else {
            "this copy has no control-plane certificates"
        }));
    }
    let mut unseen = Vec::new();
    let mut all: Vec<Loaded> = Vec::new();
    for one in wanted {
        let mut one = load::load(root, one, &mut unseen);
        // A kubeconfig may only point to files that are judged already.
        let is_told = |fault: &mut Located<Fault>| {
            all.iter().any(|other| other.credential.fault.as_ref() == Some(fault))
        };
        one.credential.fault.take_if(is_told);
        if one.credential.entry.is_none() && all.iter().any(|other| other.chain == one.chain) {
            one.chain.clear();
        }
        if !one.chain.is_empty() || one.credential.fault.is_some() {
            all.push(one);
        }
    }
    check_issuers(&mut all, &mut unseen);
    if let (Some(pods), false) = (known.static_pods.known(), pki.renews_at_start) {
        check_address(&mut all, pods);
    }
    let dated =
        |one: &Loaded| Credential { validity: validity(one, &all), ..one.credential.clone() };
    Ok(Certificates { credentials: all.iter().map(dated).collect(), unseen })
}

/// Of a bundle of CAs, the one counts that is in use, and lasts longest.
fn validity(one: &Loaded, all: &[Loaded]) -> Option<Validity> {
    let is_used = |ca: &Certificate| {
        let mut leaves = all.iter().filter(|other| !other.is_bundle).flat_map(|o| o.chain.first());
        leaves.any(|leaf| leaf.is_signed_by(ca) == Some(true))
    };
    let counts = if one.is_bundle && one.chain.len() > 1 {
        one.chain.iter().max_by_key(|ca| (is_used(ca), ca.not_after))
    } else {
        one.chain.first()
    };
    counts.map(|own| Validity { not_before: own.not_before, not_after: own.not_after })
}

/// A file under another name than the installer's may well come from another CA.
fn is_installers(one: &Loaded) -> bool {
    let Credential { entry, path, .. } = &one.credential;
    entry.is_some_and(|entry| file_name(entry.path) == file_name(path))
}

fn check_issuers(all: &mut [Loaded], unseen: &mut Vec<Gap>) {
    /// Indexes into `all`.
    struct Verdict {
        leaf: usize,
        ca: usize,
        is_signed: bool,
    }
    let mut verdicts = Vec::new();
    for (leaf, one) in all.iter().enumerate().filter(|(_, one)| is_installers(one)) {
        let names = one.credential.entry.map_or(&[][..], |entry| entry.issuers);
        let is_issuer =
            |ca: &usize| all[*ca].credential.entry.is_some_and(|e| names.contains(&e.name));
        let cas = Vec::from_iter((0..all.len()).filter(is_issuer));
        let is_sound = |ca: &usize| is_installers(&all[*ca]) && !all[*ca].chain.is_empty();
        if one.chain.is_empty() || cas.is_empty() || !cas.iter().all(is_sound) {
            continue;
        }
        let trusted = Vec::from_iter(cas.iter().flat_map(|ca| all[*ca].chain.clone()));
        match x509::is_trusted(&one.chain, &trusted) {
            Some(is_signed) => verdicts.push(Verdict { leaf, ca: cas[0], is_signed }),
            None => unseen.push(Gap::past_limit(&one.credential.path, pem::UNKNOWN_ALGORITHM)),
        }
    }
    for &Verdict { leaf, ca, .. } in verdicts.iter().filter(|verdict| !verdict.is_signed) {
        let siblings = Vec::from_iter(verdicts.iter().filter(|other| other.ca == ca));
        let is_foreign = siblings.len() > 1 && siblings.iter().all(|other| !other.is_signed);
        let path = all[ca].credential.path.clone();
        if is_foreign {
            let fault = Located { value: Fault::SignedNone, origin: Origin::file(path) };
            all[ca].credential.fault = Some(fault);
        } else {
            blame(&mut all[leaf], Fault::WrongIssuer(path));
        }
    }
}

/// kubeadm's kubeconfigs reach the API server at that address.
fn check_address(all: &mut [Loaded], pods: &StaticPods) {
    let server = pods.commands().find(|command| command.program == Program::ApiServer);
    let advertised = server.and_then(|own| own.flag("advertise-address")?.value.parse().ok());
    let Some(address) = advertised.filter(|own: &std::net::IpAddr| !own.is_unspecified()) else {
        return;
    };
    for one in all.iter_mut().filter(|one| one.credential.role() == Role::ApiServer) {
        let names = one.chain.first().map_or(&[][..], |own| &own.addresses);
        if is_installers(one) && !names.is_empty() && !names.contains(&address) {
            blame(one, Fault::LacksAddress(address));
        }
    }
}

fn blame(one: &mut Loaded, value: Fault) {
    let origin = Origin::file(&one.credential.path);
    one.credential.fault.get_or_insert(Located { value, origin });
}
