//! A launcher that makes the kubelet's flags from its own command line, as in k0s's
//! `pkg/component/worker/kubelet.go`.

use std::collections::BTreeMap;

use super::{Launch, note_inputs};
use crate::{
    model::{
        Gap,
        systemd::{Environment, Service, Word},
    },
    probe::systemd::{StartContext, command},
};

/// Options that become a flag.
const PASSED: [(&str, &str); 2] = [("labels", "node-labels"), ("taints", "register-with-taints")];

pub fn launch(
    start: &mut StartContext,
    service: &Service,
    mut environment: Environment,
    data: &str,
) -> Result<Launch, Gap> {
    let command = command(start, service, &mut environment)?;
    let first = command.first().ok_or_else(|| Gap::skip("no unit here starts the kubelet"))?;
    note_inputs(start, service);
    let option = |name| option(&command, name);
    let is_on = |name| option(name).is_some_and(|word| word.value != "false");
    let data = option("data-dir").map_or(data.into(), |word| word.value);
    let root = option("kubelet-root-dir").map_or(format!("{data}/kubelet"), |word| word.value);
    let (kubeconfig, certificates) = (format!("{data}/kubelet.conf"), format!("{root}/pki"));
    // Its first start writes the kubeconfig, from a token.
    let certificate =
        (!start.has(&kubeconfig)).then(|| format!("{certificates}/kubelet-client-current.pem"));
    let socket = option("cri-socket").map(|word| word.value.replacen("remote:", "", 1));
    let own = [
        ("kubeconfig", Some(kubeconfig)),
        ("cert-dir", Some(certificates)),
        ("root-dir", Some(root)),
        ("rotate-certificates", Some("true".into())),
        ("cloud-provider", is_on("enable-cloud-provider").then(|| "external".into())),
        ("container-runtime-endpoint", socket.or(Some("unix:///run/k0s/containerd.sock".into()))),
    ];
    let mut flags = BTreeMap::new();
    let mut set = |flag: &str, value: &str, at: &Word| {
        let word = Word { value: format!("{flag}={value}"), origin: at.origin.clone() };
        flags.insert(flag.to_owned(), word);
    };
    for (flag, value) in own {
        value.inspect(|value| set(&format!("--{flag}"), value, first));
    }
    for (name, flag) in PASSED {
        option(name).inspect(|word| set(&format!("--{flag}"), &word.value, word));
    }
    if let Some(extra) = option("kubelet-extra-args") {
        for word in extra.value.split_whitespace() {
            let (flag, value) = word.split_once('=').unwrap_or((word, ""));
            set(flag, value, &extra);
        }
    }
    let is_controller = command.get(1).is_some_and(|word| word.value == "controller");
    Ok(Launch {
        program: format!("{data}/bin/kubelet"),
        words: flags.into_values().collect(),
        certificate,
        disabled: is_controller && !is_on("enable-worker") && !is_on("single"),
        environment: environment.variables.into_keys().collect(),
        ..Launch::default()
    })
}

/// The last value of an option. That of a switch is the word after it, or nothing.
fn option(command: &[Word], name: &str) -> Option<Word> {
    command.iter().enumerate().rev().find_map(|(at, word)| {
        let value = match word.value.strip_prefix("--")?.strip_prefix(name)? {
            "" => command.get(at + 1).map_or("", |next| &next.value),
            rest => rest.strip_prefix('=')?,
        };
        Some(Word { value: value.into(), origin: word.origin.clone() })
    })
}
