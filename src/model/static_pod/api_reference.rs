//! The API objects that a pod names: `HasAPIObjectReference` in `pkg/api/pod/util.go`.

use super::{containers, select};
use crate::syntax::{Located, Origin, yaml::Node};

/// From this minor version, the gate `PreventStaticPodAPIReferences` is on by default.
pub const REFUSED_FROM: u32 = 34;

const OF_SPEC: [(&str, &str); 17] = [
    ("serviceAccountName", "a ServiceAccount"),
    ("serviceAccount", "a ServiceAccount"),
    ("imagePullSecrets.*.name", "a Secret"),
    ("resourceClaims.*", "a ResourceClaim"),
    ("volumes.*.secret", "a Secret"),
    ("volumes.*.azureFile", "a Secret"),
    ("volumes.*.*.secretRef.name", "a Secret"),
    ("volumes.*.configMap", "a ConfigMap"),
    ("volumes.*.csi", "a CSI driver"),
    ("volumes.*.glusterfs", "Endpoints"),
    ("volumes.*.persistentVolumeClaim", "a PersistentVolumeClaim"),
    ("volumes.*.ephemeral", "a PersistentVolumeClaim"),
    ("volumes.*.projected.sources.*.secret", "a Secret"),
    ("volumes.*.projected.sources.*.configMap", "a ConfigMap"),
    ("volumes.*.projected.sources.*.serviceAccountToken", "a ServiceAccount"),
    ("volumes.*.projected.sources.*.clusterTrustBundle", "a ClusterTrustBundle"),
    ("volumes.*.projected.sources.*.podCertificate", "a pod certificate"),
];
const OF_CONTAINER: [(&str, &str); 4] = [
    ("envFrom.*.secretRef", "a Secret"),
    ("envFrom.*.configMapRef", "a ConfigMap"),
    ("env.*.valueFrom.secretKeyRef", "a Secret"),
    ("env.*.valueFrom.configMapKeyRef", "a ConfigMap"),
];

pub fn first(path: &str, pod: &Node) -> Option<Located<&'static str>> {
    let find = |node: &Node, table: &[(&str, &'static str)]| {
        table.iter().find_map(|(place, what)| {
            let found = select(node, place).into_iter().find(|node| node.as_str() != Some(""))?;
            Some(Located { value: *what, origin: Origin::line(path, found.line) })
        })
    };
    find(pod.get("spec")?, &OF_SPEC)
        .or_else(|| containers(pod).find_map(|container| find(container, &OF_CONTAINER)))
}
