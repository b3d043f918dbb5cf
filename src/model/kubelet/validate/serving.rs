//! The kubelet's own server: its address, ports and TLS. Follows `InitializeTLS` and `startKubelet`
//! in `cmd/kubelet/app/server.go`.

use super::validator::Validator;
use crate::model::kubelet::{
    catalog::{CIPHERS, Presence},
    go,
};

/// Go's HTTP/2 server (`golang.org/x/net/http2`) refuses a list with neither.
const HTTP2_CIPHERS: [&str; 2] =
    ["TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256", "TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256"];

pub fn validate(validator: &mut Validator) {
    let serves = validator.is("enableServer", "false").is_none();
    ciphers(validator, serves);
    if !serves {
        return;
    }
    if let Some(setting) = validator.text("address") {
        match go::ip(&setting.value) {
            None => validator.must_be(&setting, "an IP address"),
            Some(address) if validator.machine.lacks_address == Some(address) => {
                let cause = format!("is {address}, which this node does not have");
                validator.reject(&setting, &cause, format!("Correct or remove {}.", setting.name));
            }
            Some(_) => {}
        }
    }
    let port = validator.number("port").map_or(10250.0, |setting| setting.value);
    if let Some(setting) = validator.number("readOnlyPort").filter(|setting| setting.value == port)
    {
        validator.reject(
            &setting,
            "is the kubelet's main port too",
            format!("Set {} to 0.", setting.name),
        );
    }
    // A vendor's launcher, and a certificate from the API server, supply both halves.
    let is_supplied = validator.managed || validator.is("serverTLSBootstrap", "true").is_some();
    match (validator.text("tlsCertFile"), validator.text("tlsPrivateKeyFile")) {
        (Some(setting), None) | (None, Some(setting)) if !is_supplied => {
            let fix = "Set both tlsCertFile and tlsPrivateKeyFile, or neither.";
            validator.reject(&setting, "is only half of a certificate and key", fix);
        }
        _ => {}
    }
}

fn ciphers(validator: &mut Validator, serves: bool) {
    let Some(setting) =
        validator.list("tlsCipherSuites").filter(|setting| !setting.value.is_empty())
    else {
        return;
    };
    let is_unknown = |name: &&String| match CIPHERS.look_up(name, validator.minor()).presence {
        Presence::Unsure | Presence::Unheard => !name.starts_with("TLS_"),
        presence => presence.is_absent(),
    };
    if let Some(name) = setting.value.iter().find(is_unknown) {
        let fix = "Remove it, or use the name that `kubelet --help` lists for it.";
        validator.reject(&setting, &format!("names the unknown cipher suite {name:?}"), fix);
        return;
    }
    let is_exempt = validator.since(23) && validator.is("tlsMinVersion", "VersionTLS13").is_some();
    if !serves || is_exempt || !validator.since(17) {
        return;
    }
    let is_approved = |name: &&String| {
        let is_aead = name.contains("_GCM_") || name.contains("CHACHA20");
        is_aead && !name.starts_with("TLS_RSA_")
    };
    if !setting.value.iter().any(|name| HTTP2_CIPHERS.contains(&name.as_str())) {
        let fix = format!("Put {} first in {}.", HTTP2_CIPHERS[0], setting.name);
        validator.reject(&setting, "lacks the cipher suite that HTTP/2 requires", fix);
    } else if validator.before(23)
        && setting.value.iter().skip_while(is_approved).any(|it| is_approved(&it))
    {
        let fix = "Put the ECDHE suites with GCM or CHACHA20 first.";
        validator.reject(
            &setting,
            "puts a suite that HTTP/2 forbids before one that it allows",
            fix,
        );
    }
}
