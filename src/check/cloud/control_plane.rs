use crate::{
    check::{Cause, Check, Finding, Outcome, Scope, Status},
    config::Config,
    facts::{
        Facts, Topic, When,
        cloud::Content,
        control_plane::{Component, ConfigMatch},
    },
    syntax::Origin,
};

pub const CHECK: Check = Check {
    id: "control-plane.cloud-provider",
    title: "The API server and the controllers here use the kubelet's cloud provider",
    explain: "\
## What it looks at
`cloud-provider` and `cloud-config` in `apiServerArguments` and `controllerArguments` of
OpenShift 3's `master-config.yaml`, or in the static pods of `kube-apiserver` and
`kube-controller-manager`. With an in-tree provider both must have the kubelet's provider and file,
and a pod must mount that file. With an external one, they must name no in-tree provider.

On a live node it warns where a component with an in-tree provider started before
`master-config.yaml` or the cloud config was last written. It goes by the file's time, since a
running component does not show what it read.

## Why it matters
The controllers create and attach disks and load balancers, and the API server labels volumes.
Where only the nodes have the provider, claims stay Pending and no disk is attached.

## How to fix it
Give both components the two arguments, on every master. On OpenShift 3, then restart the API and
controllers services; the kubelet restarts a static pod by itself when its manifest changes, but not
when the cloud config does.",
    scope: Scope::AfterStart,
    needs: &[Topic::ControlPlane, Topic::Cloud],
    run,
};

const CAUSES: &[Cause] = &[Cause {
    check: "kubelet.cloud-provider",
    least: Status::Warn,
    events: When::TODAY,
    why: "the kubelet's own is in doubt",
}];

fn run(facts: &Facts, _: &Config) -> Outcome {
    let (plane, kubelet) = (facts.control_plane.get()?, facts.kubelet.get()?);
    let provider = kubelet.flag("cloud-provider")?.map(|flag| flag.value);
    let file = kubelet.flag("cloud-config")?.map(|flag| flag.value);
    // Nobody is to follow the kubelet to a file that is not there; the provider's check reports it.
    let content = facts.cloud.known().and_then(|cloud| cloud.config.as_ref()?.content.known());
    let file = if matches!(content, Some(Content::Missing(_))) { None } else { file };
    let compare = |component| mismatch(component, provider.as_deref(), file.as_deref());
    let mut findings = Vec::from_iter(
        plane.components.iter().filter_map(compare).map(|finding| finding.unless(CAUSES)),
    );
    findings.extend(plane.faults.iter().map(|fault| {
        let message = format!("the control plane cannot read this file: {}", fault.value);
        Finding::fail("syntax", When::Reboot, message, "Correct this line.").at(&fault.origin)
    }));
    if findings.is_empty() {
        // While the kubelet too has yet to read a file, that is for kubelet.pending to say.
        let pending = |path| kubelet.process().is_some_and(|own| own.changed.contains(path));
        let unread = plane.unread.iter().filter(|(path, _)| !pending(*path));
        findings.extend(unread.map(|(path, names)| not_restarted(path, names)));
    }
    Ok(findings)
}

fn not_restarted(path: &str, components: &[&str]) -> Finding {
    let is_api = |name: &str| matches!(name, "apiServerArguments" | "kube-apiserver");
    let names =
        components.iter().map(|n| if is_api(n) { "the API server" } else { "the controllers" });
    let names = Vec::from_iter(names).join(" and ");
    let message = format!(
        "{path} was written after {names} started, so its cloud settings may not be in force there"
    );
    let fix = format!("Restart {names}, on one master at a time.");
    Finding::warn("pending", When::Now, message, fix).at(&Origin::file(path))
}

fn mismatch(component: &Component, provider: Option<&str>, file: Option<&str>) -> Option<Finding> {
    let name = component.name;
    let own = component.provider.as_ref().map(|provider| provider.value.as_str());
    let in_tree = provider.filter(|provider| *provider != "external");
    if own != provider && (own.is_some() || in_tree.is_some()) {
        let has = |provider: Option<&str>| {
            provider.map_or("no cloud-provider".into(), |name| format!("cloud-provider {name}"))
        };
        let message = format!("{name} has {}, and the kubelet has {}", has(own), has(provider));
        let fix = match (in_tree, own) {
            (Some(provider), _) => {
                let file = file.map(|file| format!(" and cloud-config {file}")).unwrap_or_default();
                format!("Give {name} cloud-provider {provider}{file}, and restart it.")
            }
            _ => format!("Give {name} and the kubelets one provider, and restart them."),
        };
        // A cluster is in this state while it moves to an external provider.
        let moving = own == Some("external") || provider == Some("external");
        let status = if moving { Status::Warn } else { Status::Fail };
        let origin = component.provider.as_ref().map_or(&component.origin, |own| &own.origin);
        return Some(Finding::new("other-provider", status, When::Now, message, fix).at(origin));
    }
    let file = in_tree.and(file)?;
    let fix = format!("Give {name} cloud-config {file}, and restart it.");
    let Some(config) = &component.config else {
        let message = format!("{name} has no cloud-config, and the kubelet has {file}");
        return Some(Finding::fail("no-config", When::Now, message, fix).at(&component.origin));
    };
    let has = format!("{name} has cloud-config {}", config.value.path);
    let finding = match config.value.file {
        ConfigMatch::Same => return None,
        ConfigMatch::Other => Finding::warn(
            "other-config",
            When::Now,
            format!("{has}, and the kubelet has {file}"),
            fix,
        ),
        ConfigMatch::Missing => {
            Finding::fail("missing-config", When::Now, format!("{has}, which is missing"), fix)
        }
        ConfigMatch::NotMounted => Finding::fail(
            "unmounted-config",
            When::Now,
            format!("{has}, which no volume of its pod holds"),
            format!("Mount {file} there with a hostPath volume."),
        ),
    };
    Some(finding.at(&config.origin))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        facts::{control_plane::ControlPlane, kubelet::Kubelet},
        model::Fact,
    };

    #[test]
    fn a_repair_needs_a_restart() {
        let unread = [("/master.yaml".to_owned(), vec!["controllerArguments"])].into();
        let control_plane = Fact::Known(ControlPlane { unread, ..ControlPlane::default() });
        let kubelet = Kubelet { next: Fact::Known(Default::default()), ..Kubelet::default() };
        let facts = Facts {
            kubelet: Fact::Known(kubelet).into(),
            control_plane: control_plane.into(),
            ..Facts::default()
        };
        let findings = run(&facts, &Config::default()).unwrap();
        assert_eq!(findings[0].status, Status::Warn);
        assert!(findings[0].message.contains("/master.yaml was written after the controllers"));
    }
}
