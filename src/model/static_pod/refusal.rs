//! Why the kubelet refuses a manifest that parses: the decoder's types, then the rules of
//! `ValidatePodCreate` (`pkg/apis/core/validation`) that an edit by hand can break. Unknown keys
//! pass, as they do there.

use std::collections::BTreeSet;

use super::{containers, is_label, is_pod_name, items, select, text};
use crate::{
    model::kubelet::go,
    syntax::{
        SyntaxError,
        yaml::{Node, Value},
    },
};

pub const HOST_PATH_TYPES: &[&str] = &[
    "DirectoryOrCreate",
    "Directory",
    "FileOrCreate",
    "File",
    "Socket",
    "CharDevice",
    "BlockDevice",
];

/// Each type, as `Node::kind` words it, with the places that must have it.
type Types = [(&'static str, &'static str); 5];

const POD_TYPES: Types = [
    (
        "a map",
        "metadata metadata.labels metadata.annotations spec spec.containers.* \
         spec.initContainers.* spec.volumes.* spec.volumes.*.hostPath spec.securityContext \
         spec.nodeSelector",
    ),
    (
        "a list",
        "spec.containers spec.initContainers spec.volumes spec.tolerations spec.hostAliases",
    ),
    (
        "a string",
        "metadata.name metadata.namespace metadata.labels.* metadata.annotations.* \
         spec.priorityClassName spec.volumes.*.name spec.volumes.*.hostPath.path \
         spec.nodeSelector.*",
    ),
    ("a boolean", "spec.hostNetwork spec.hostPID spec.hostIPC"),
    ("a number", "spec.priority spec.terminationGracePeriodSeconds spec.securityContext.runAsUser"),
];
const CONTAINER_TYPES: Types = [
    (
        "a map",
        "env.* ports.* volumeMounts.* resources resources.requests resources.limits \
         securityContext livenessProbe readinessProbe startupProbe",
    ),
    ("a list", "command args env envFrom ports volumeMounts"),
    ("a string", "name image command.* args.* env.*.name env.*.value volumeMounts.*.mountPath"),
    ("a boolean", "volumeMounts.*.readOnly securityContext.privileged"),
    (
        "a number",
        "ports.*.containerPort ports.*.hostPort securityContext.runAsUser *.failureThreshold \
         *.initialDelaySeconds *.periodSeconds *.timeoutSeconds",
    ),
];

type Valid = Result<(), SyntaxError>;

/// Its cause completes "the file …".
pub fn of(pod: &Node) -> Option<SyntaxError> {
    if text(pod, "kind") != Some("Pod") || text(pod, "apiVersion") != Some("v1") {
        let line = pod.get("kind").map_or(1, |kind| kind.line);
        return Some(SyntaxError::new(line, "is not of `kind: Pod` and `apiVersion: v1`"));
    }
    let error = validate(pod).err()?;
    Some(SyntaxError::new(error.line, format!("is no valid pod: {}", error.cause)))
}

fn require(holds: bool, node: &Node, otherwise: &str) -> Valid {
    if holds { Ok(()) } else { Err(SyntaxError::new(node.line, otherwise)) }
}

fn validate(pod: &Node) -> Valid {
    types(pod, &POD_TYPES)?;
    containers(pod).try_for_each(|container| types(container, &CONTAINER_TYPES))?;
    let metadata = pod.get("metadata").unwrap_or(pod);
    let named = text(metadata, "name").is_some_and(is_pod_name);
    require(named, metadata, "metadata.name is missing, or is no lower-case DNS name")?;
    let placed = text(metadata, "namespace").is_none_or(is_label);
    require(placed, metadata, "metadata.namespace is no lower-case DNS label")?;
    let spec = pod.get("spec").unwrap_or(pod);
    require(!items(pod, &["spec", "containers"]).is_empty(), spec, "it has no containers")?;
    one_of(spec, "restartPolicy", &["Always", "OnFailure", "Never"])?;
    one_of(spec, "dnsPolicy", &["ClusterFirst", "ClusterFirstWithHostNet", "Default", "None"])?;
    let volumes = names(items(spec, &["volumes"]).iter(), "volume")?;
    one_of(spec, "volumes.*.hostPath.type", HOST_PATH_TYPES)?;
    for source in select(spec, "volumes.*.hostPath") {
        let sound = text(source, "path").is_some_and(|path| !path.split('/').any(|p| p == ".."));
        require(sound, source, "a hostPath has no path, or one with `..`")?;
    }
    let has_account = text(spec, "serviceAccountName").or(text(spec, "serviceAccount")).is_some();
    for token in select(spec, "volumes.*.projected.sources.*.serviceAccountToken") {
        require(has_account, token, "it has a serviceAccountToken, and no service account")?;
    }
    names(containers(pod), "container")?;
    let host_network = spec.get("hostNetwork").and_then(Node::as_bool) == Some(true);
    containers(pod).try_for_each(|one| container(one, &volumes, host_network))
}

fn container(node: &Node, volumes: &BTreeSet<&str>, host_network: bool) -> Valid {
    require(text(node, "image").is_some(), node, "a container has no image")?;
    one_of(node, "imagePullPolicy", &["Always", "IfNotPresent", "Never"])?;
    one_of(node, "ports.*.protocol", &["TCP", "UDP", "SCTP"])?;
    one_of(node, "*.httpGet.scheme", &["HTTP", "HTTPS"])?;
    for variable in items(node, &["env"]) {
        require(text(variable, "name").is_some(), variable, "a variable has no name")?;
    }
    for port in items(node, &["ports"]) {
        let number = |key| port.get(key).map(|number| &number.value);
        let (own, host) = (number("containerPort"), number("hostPort"));
        let is_port = matches!(own, Some(Value::Int(1..=65535)));
        require(is_port, port, "a containerPort is not between 1 and 65535")?;
        let differs = matches!(host, Some(Value::Int(1..))) && host != own;
        require(
            !(host_network && differs),
            port,
            "with hostNetwork, hostPort must be containerPort",
        )?;
    }
    let mut places = BTreeSet::new();
    for mount in items(node, &["volumeMounts"]) {
        let is_known = text(mount, "name").is_some_and(|name| volumes.contains(name));
        require(is_known, mount, "a volumeMount names no volume of the pod")?;
        let is_new = text(mount, "mountPath").is_some_and(|place| places.insert(place));
        require(is_new, mount, "a mountPath is missing, or stands twice")?;
    }
    resources(node)
}

fn resources(container: &Node) -> Valid {
    let amount = |node: &Node| go::quantity(node.scalar()?.trim());
    for side in ["resources.requests.*", "resources.limits.*"] {
        for node in select(container, side) {
            require(amount(node).is_some(), node, "a resource is no quantity, such as 512Mi")?;
        }
    }
    for request in container.at(&["resources", "requests"]).map_or(&[][..], Node::entries) {
        let limit = container.at(&["resources", "limits", &request.key]).and_then(amount);
        let fits = limit.is_none() || amount(&request.node) <= limit;
        require(fits, &request.node, "a request is above its limit")?;
    }
    Ok(())
}

fn types(node: &Node, table: &Types) -> Valid {
    for (kind, places) in table {
        for place in places.split(' ') {
            if let Some(wrong) = select(node, place).iter().find(|found| found.kind() != *kind) {
                let cause = format!("{place} is {}, not {kind}", wrong.kind());
                return Err(SyntaxError::new(wrong.line, cause));
            }
        }
    }
    Ok(())
}

fn one_of(node: &Node, place: &str, allowed: &[&str]) -> Valid {
    select(node, place).into_iter().try_for_each(|found| {
        let is_allowed = found.as_str().is_some_and(|own| own.is_empty() || allowed.contains(&own));
        require(is_allowed, found, &format!("{place} is none of {}", allowed.join(", ")))
    })
}

fn names<'a>(
    all: impl Iterator<Item = &'a Node>,
    what: &str,
) -> Result<BTreeSet<&'a str>, SyntaxError> {
    let mut names = BTreeSet::new();
    for node in all {
        let name = text(node, "name").unwrap_or_default();
        let unnamed = format!("a {what}'s name is missing, or is no lower-case DNS label");
        require(is_label(name), node, &unnamed)?;
        require(names.insert(name), node, &format!("two {what}s have one name"))?;
    }
    Ok(names)
}
