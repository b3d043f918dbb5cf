//! The certificates of the kubelet's own server: `InitializeTLS` in `cmd/kubelet/app/server.go`.

use super::{Survey, pem};
use crate::{facts::kubelet_state::Role, model::path::beside, root::Watch, syntax::x509};

pub fn survey(survey: &mut Survey) {
    let kubelet = survey.kubelet;
    // A launcher names files of its own, and renews them at each start.
    if kubelet.has_launcher || kubelet.config_gap.is_some() {
        return;
    }
    let named = |flag, key| {
        let setting = kubelet.setting(flag, key).ok()?.filter(|it| !it.value.is_empty())?;
        let base = if kubelet.flag(flag).ok()?.is_some() { "/" } else { &setting.origin.path };
        Some(beside(base, &setting.value))
    };
    if let Some(path) = named("client-ca-file", "authentication.x509.clientCAFile")
        && let Some(file) = survey.file(&path, &Role::Given, Watch::Wake)
        && let Err(damage) = x509::certificates(&file.bytes)
        && pem::counts(survey.root, damage)
    {
        survey.damaged(&path, &Role::Given, damage);
    }
    let own = |name| format!("{}/{name}", kubelet.directories.certificates);
    let asks = kubelet.switch("rotate-server-certificates", "serverTLSBootstrap") == Ok(Some(true));
    let given = named("tls-cert-file", "tlsCertFile");
    match (given, named("tls-private-key-file", "tlsPrivateKeyFile")) {
        (Some(certificate), Some(key)) => pair(survey, &certificate, &key, &Role::Given),
        (None, None) if asks => {
            let path = own("kubelet-server-current.pem");
            pair(survey, &path, &path, &Role::OwnServing(vec![path.clone()]));
        }
        (None, None) => self_signed(survey, &own("kubelet.crt"), &own("kubelet.key")),
        _ => {}
    }
}

/// `CanReadCertAndKey`: it makes both where both are missing, and exits where one is.
fn self_signed(survey: &mut Survey, certificate: &str, key: &str) {
    let role = Role::OwnServing(vec![certificate.into(), key.into()]);
    pair(survey, certificate, key, &role);
    let is_missing = |path| survey.root.metadata(path).is_err_and(|error| error.is_missing());
    if survey.root.is_complete() && is_missing(certificate) != is_missing(key) {
        let (lost, left) = if is_missing(key) { (key, certificate) } else { (certificate, key) };
        survey.damaged(lost, &role, format!("is missing beside {left}"));
    }
}

fn pair(survey: &mut Survey, certificate: &str, key: &str, role: &Role) {
    let Some(file) = survey.file(certificate, role, Watch::Wake) else { return };
    match x509::certificate(&file.bytes) {
        Ok(own) => {
            let text = survey.file(key, role, Watch::Wake);
            if let Some(problem) =
                text.and_then(|it| pem::key_problem(survey.root, &it.bytes, &own))
            {
                survey.damaged(key, role, problem);
            }
        }
        Err(damage) if pem::counts(survey.root, damage) => {
            survey.damaged(certificate, role, damage)
        }
        Err(_) => {}
    }
}
