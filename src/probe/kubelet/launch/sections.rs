//! A launcher that takes the kubelet's settings from sections of its own config, as in MicroShift's
//! `pkg/config` and `pkg/node/kubelet.go`.

use std::collections::BTreeMap;

use super::Launch;
use crate::{
    model::{Gap, kubelet::ConfigFile, systemd::Word},
    probe::systemd::StartContext,
    syntax::{Format, Origin},
};

/// The keys under `node` that stand for a flag.
const FLAGS: [(&str, &str); 2] = [("hostnameOverride", "hostname-override"), ("nodeIP", "node-ip")];

pub fn launch(start: &mut StartContext, directory: &str, runtime: &str) -> Result<Launch, Gap> {
    let (main, drop_ins) = (format!("{directory}/config.yaml"), format!("{directory}/config.d"));
    let names = start.root.list(&drop_ins, ".yaml", Format::Yaml)?;
    let own = Word { value: runtime.into(), origin: Origin::file(&main) };
    let (mut flags, mut configs) =
        (BTreeMap::from([("container-runtime-endpoint", own)]), Vec::new());
    for path in [main].into_iter().chain(names.iter().map(|name| format!("{drop_ins}/{name}"))) {
        let Some(file) = start.root.read_optional(&path, Format::Yaml)? else { continue };
        let document = start.yaml("the launcher", &file)?;
        for (key, flag) in FLAGS {
            if let Some(node) = document.at(&["node", key])
                && let Some(value) = node.scalar()
            {
                flags.insert(flag, Word { value, origin: file.origin(node.line) });
            }
        }
        configs.extend(document.get("kubelet").map(|it| ConfigFile::of_section(&path, it)));
        start.inputs.push(path);
    }
    let word = |(flag, word): (_, Word)| Word { value: format!("--{flag}={}", word.value), ..word };
    Ok(Launch { words: flags.into_iter().map(word).collect(), configs, ..Launch::default() })
}
