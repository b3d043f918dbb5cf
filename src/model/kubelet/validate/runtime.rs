//! What the kubelet needs in order to reach its runtime and the API server. Follows
//! `ValidateKubeletConfiguration`, and `BuildAuthn` and `BuildAuthz` in `cmd/kubelet/app/auth.go`.

use super::{
    tables::{ANY, Bounds},
    validator::Validator,
    values::within,
};
use crate::model::kubelet::go;

pub fn validate(validator: &mut Validator) {
    let endpoint = validator.get("containerRuntimeEndpoint");
    let kind = if validator.before(27) { validator.flag("container-runtime") } else { None };
    let is_remote = validator.since(24) || kind.as_ref().is_some_and(|kind| kind.value == "remote");
    if let Some(setting) = kind.filter(|kind| kind.value != "remote" && validator.since(17)) {
        if validator.since(24) {
            validator.must_be(&setting, "remote");
        } else if setting.value != "docker" {
            validator.must_be(&setting, "remote or docker");
        }
    }
    if is_remote {
        within(validator, "containerLogMaxFiles", &Bounds::new(2.0..=ANY, "2 or more"));
        if let Some(setting) =
            validator.get("containerLogMaxSize").filter(|it| go::quantity(&it.value).is_none())
        {
            validator.must_be(&setting, "a size such as 10Mi");
        }
        let is_usable =
            |url: &str| url.split_once("://").is_none_or(|it| ["unix", "tcp"].contains(&it.0));
        if let Some(setting) =
            endpoint.as_ref().filter(|it| it.value.is_empty() || !is_usable(&it.value))
        {
            validator.must_be(
                setting,
                "the runtime's socket, such as unix:///run/containerd/containerd.sock",
            );
        }
    }
    // A launcher adds these flags itself.
    if validator.managed {
        return;
    }
    let Some(first) = validator.settings.command.flags.first() else { return };
    if endpoint.is_none() && validator.since(24) && validator.before(27) {
        let fix = "Add --container-runtime-endpoint with the socket of a CRI runtime.";
        validator.fail("endpoint", &first.origin, "--container-runtime-endpoint is not given", fix);
    }
    // A config file turns both webhooks on by default; flags alone leave them off.
    let by_default =
        validator.flag("config").filter(|it| !it.value.is_empty() && validator.since(17));
    let webhook = [("authentication.webhook.enabled", "true"), ("authorization.mode", "Webhook")]
        .into_iter()
        .find_map(|(key, on)| {
            validator.get(key).map_or(by_default.clone(), |_| validator.is(key, on))
        });
    if let Some(setting) = webhook
        && validator.flag("kubeconfig").is_none_or(|it| it.value.is_empty())
    {
        let cause = "webhook authentication or authorization is on, and --kubeconfig is not given";
        validator.fail(
            "kubeconfig",
            &setting.origin,
            cause,
            "Give --kubeconfig this node's kubeconfig.",
        );
    }
}
