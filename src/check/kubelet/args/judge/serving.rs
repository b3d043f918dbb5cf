//! The kubelet's own server: its address, ports and TLS.

use super::trial::Trial;
use crate::model::kubelet::{
    catalog::{CIPHERS, Presence},
    go,
};

/// Go's HTTP/2 server refuses a list with neither.
const HTTP2_CIPHERS: [&str; 2] =
    ["TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256", "TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256"];

pub fn judge(trial: &mut Trial) {
    let serves = trial.is("enableServer", "false").is_none();
    ciphers(trial, serves);
    if !serves {
        return;
    }
    if let Some(set) = trial.text("address") {
        match go::ip(&set.value) {
            None => trial.want(&set, "an IP address"),
            Some(address) if trial.machine.lacks_address == Some(address) => {
                let cause = format!("is {address}, which this node does not have");
                trial.refuse(&set, &cause, format!("Correct or remove {}.", set.name));
            }
            Some(_) => {}
        }
    }
    let port = trial.number("port").map_or(10250.0, |set| set.value);
    if let Some(set) = trial.number("readOnlyPort").filter(|set| set.value == port) {
        trial.refuse(&set, "is the kubelet's main port too", format!("Set {} to 0.", set.name));
    }
    // A vendor's launcher, and a certificate from the API server, supply both halves.
    let is_supplied = trial.managed || trial.is("serverTLSBootstrap", "true").is_some();
    match (trial.text("tlsCertFile"), trial.text("tlsPrivateKeyFile")) {
        (Some(set), None) | (None, Some(set)) if !is_supplied => {
            let fix = "Set both tlsCertFile and tlsPrivateKeyFile, or neither.";
            trial.refuse(&set, "is only half of a certificate and key", fix);
        }
        _ => {}
    }
}

fn ciphers(trial: &mut Trial, serves: bool) {
    let Some(set) = trial.list("tlsCipherSuites").filter(|set| !set.value.is_empty()) else {
        return;
    };
    let is_unknown = |name: &&String| match CIPHERS.look_up(name, trial.minor()).presence {
        Presence::Unsure => !name.starts_with("TLS_"),
        presence => presence.is_absent(),
    };
    if let Some(name) = set.value.iter().find(is_unknown) {
        let fix = "Remove it, or use the name that `kubelet --help` lists for it.";
        trial.refuse(&set, &format!("names the unknown cipher suite {name:?}"), fix);
        return;
    }
    let is_exempt = trial.since(23) && trial.is("tlsMinVersion", "VersionTLS13").is_some();
    if !serves || is_exempt || !trial.since(17) {
        return;
    }
    let is_approved = |name: &&String| {
        let is_aead = name.contains("_GCM_") || name.contains("CHACHA20");
        is_aead && !name.starts_with("TLS_RSA_")
    };
    if !set.value.iter().any(|name| HTTP2_CIPHERS.contains(&name.as_str())) {
        let fix = format!("Put {} first in {}.", HTTP2_CIPHERS[0], set.name);
        trial.refuse(&set, "lacks the cipher suite that HTTP/2 requires", fix);
    } else if trial.before(23)
        && set.value.iter().skip_while(is_approved).any(|it| is_approved(&it))
    {
        let fix = "Put the ECDHE suites with GCM or CHACHA20 first.";
        trial.refuse(&set, "puts a suite that HTTP/2 forbids before one that it allows", fix);
    }
}
