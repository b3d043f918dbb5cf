//! The StorageClasses of Azure disks, and the claims that want to share one.

use std::{collections::BTreeMap, ops::ControlFlow};

use serde::Deserialize;

use super::api::{Api, Meta};
use crate::{
    facts::cluster::{DiskClass, Labels, Storage},
    model::Gap,
};

const READ_PARAMETERS: [&str; 5] = ["kind", "zoned", "skuname", "storageaccounttype", "maxshares"];

#[derive(Deserialize)]
struct Class {
    metadata: Meta,
    provisioner: String,
    #[serde(default)]
    parameters: Labels,
}

#[derive(Deserialize)]
struct Claim {
    metadata: Meta,
    spec: ClaimSpec,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ClaimSpec {
    access_modes: Vec<String>,
    storage_class_name: Option<String>,
}

pub async fn read(api: &mut Api) -> Result<Storage, Gap> {
    let mut classes = BTreeMap::new();
    let keep = |Class { metadata: Meta { name, .. }, provisioner, parameters }| {
        let csi = provisioner == "disk.csi.azure.com";
        if csi || provisioner == "kubernetes.io/azure-disk" {
            let parameters = parameters.into_iter().map(|(key, value)| {
                let key = key.to_ascii_lowercase();
                let value = if READ_PARAMETERS.contains(&&*key) { value } else { String::new() };
                (key, value)
            });
            let (parameters, shared_claims) = (parameters.collect(), Vec::new());
            classes.insert(name.clone(), DiskClass { name, csi, parameters, shared_claims });
        }
        ControlFlow::Continue(())
    };
    api.list("/apis/storage.k8s.io/v1/storageclasses?limit=100", keep).await?;
    if !classes.is_empty() {
        // Admission writes the default class into a claim, so none is left to work out.
        let note = |Claim { metadata: Meta { name, namespace, mut annotations, .. }, spec }| {
            let annotated = annotations.remove("volume.beta.kubernetes.io/storage-class");
            let class = annotated.or(spec.storage_class_name).and_then(|c| classes.get_mut(&c));
            let shared = spec.access_modes.iter().any(|mode| mode.ends_with("Many"));
            if let Some(class) = class
                && shared
            {
                class.shared_claims.push(format!("{namespace}/{name}"));
            }
            ControlFlow::Continue(())
        };
        api.list("/api/v1/persistentvolumeclaims?limit=250", note).await?;
    }
    Ok(Storage { classes: classes.into_values().collect() })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::probe::http::mock::Mock;

    #[tokio::test]
    async fn finds_the_claims_that_share_an_azure_disk() {
        let classes = r#"{"metadata": {}, "items": [
            {"metadata": {"name": "files"}, "provisioner": "kubernetes.io/azure-file"},
            {"metadata": {"name": "disk"}, "provisioner": "kubernetes.io/azure-disk",
             "parameters": {"Kind": "Shared", "accountKey": "canary"}}]}"#;
        let claims = r#"{"metadata": {}, "items": [
            {"metadata": {"name": "a", "namespace": "n",
              "annotations": {"volume.beta.kubernetes.io/storage-class": "disk"}},
             "spec": {"accessModes": ["ReadWriteMany"]}},
            {"metadata": {}, "spec": {"accessModes": ["ReadWriteOnce"], "storageClassName": "disk"}},
            {"metadata": {}, "spec": {"accessModes": ["ReadWriteMany"], "storageClassName": "files"}}]}"#;
        let mock = Mock::script(&[(200, classes), (200, claims)]);
        let storage = read(&mut Api::at(&mock, 60_000)).await.unwrap();
        let [disk] = &storage.classes[..] else { panic!("{storage:?}") };
        assert_eq!(disk.shared_claims, ["n/a"]);
        assert_eq!((&*disk.parameters["kind"], &*disk.parameters["accountkey"]), ("Shared", ""));
    }
}
