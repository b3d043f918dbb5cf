use super::vm;
use crate::{
    check::{Check, Finding, Outcome, Scope, cloud::elsewhere},
    config::Config,
    facts::{Facts, Topic, When, cloud::Provider, cluster::DiskClass},
    model::Gap,
};

pub const CHECK: Check = Check {
    id: "azure.storage-class",
    title: "StorageClasses and claims suit this VM's disks",
    explain: "\
## What it looks at
Each StorageClass of Azure disks, and the claims on it. A class must make managed disks if this
VM's own disk is managed, and unmanaged ones if not. Without `kind`, it makes unmanaged disks
before Kubernetes 1.12. The in-tree provisioner must know each parameter and the SKU. A claim may
ask for `ReadWriteMany` or `ReadOnlyMany` only where the class has `maxShares` of 2 or more.

It needs `cluster.enabled` and `cluster.kubeconfig`, runs once in each `cluster.slow_interval`,
and stays out of the node's verdicts.

## Why it matters
A VM cannot mix managed and unmanaged disks, and the error comes only when a pod's disk is
attached. The other faults leave a claim Pending.

## How to fix it
Parameters cannot be edited: create the class again with the right ones. For storage that many
nodes share, use Azure Files.",
    scope: Scope::Cluster,
    needs: &[Topic::Storage, Topic::Instance],
    run,
};

const PARAMETERS: &str = "skuname storageaccounttype kind location storageaccount cachingmode \
    fstype resourcegroup zone zones zoned diskiopsreadwrite diskmbpsreadwrite diskencryptionsetid \
    tags writeacceleratorenabled maxshares";
/// From 1.23 the CSI driver serves in-tree classes.
const CSI_PARAMETERS: &str = "networkaccesspolicy publicnetworkaccess diskaccessid enablebursting \
    logicalsectorsize diskname perfprofile diskencryptiontype subscriptionid useragent \
    enableasyncattach enableperformanceplus attachdiskinitialdelay tagvaluedelimiter";
const FIRST_SKUS: &str = "Standard_LRS Premium_LRS";
const LATER_SKUS: &str = "StandardSSD_LRS UltraSSD_LRS PremiumV2_LRS Premium_ZRS StandardSSD_ZRS";
/// Of the storage account that holds an unmanaged disk.
const ACCOUNT_SKUS: &str = "Standard_GRS Standard_RAGRS Standard_ZRS";

fn run(facts: &Facts, _: &Config) -> Outcome {
    let cloud = facts.cloud.known().and_then(|cloud| cloud.provider);
    let in_azure = cloud == Some(Provider::Azure) || vm(facts).is_ok();
    let classes = match facts.storage.get() {
        Err(Gap::Unknown(_)) if facts.cloud.known().is_some() && !in_azure => {
            return Err(elsewhere(Provider::Azure));
        }
        storage => &storage?.classes,
    };
    if classes.is_empty() {
        return Err(Gap::skip("the cluster has no StorageClass of Azure disks"));
    }
    let mut findings = Vec::new();
    let managed = vm(facts).and_then(|(vm, source)| {
        let silent = || Gap::unknown(format!("{source} does not say if the VM's disk is managed"));
        vm.managed_disks.ok_or_else(silent)
    });
    for class in classes {
        findings.extend(parameters(facts, class, managed.clone().ok()));
        findings.extend(shared(class));
    }
    if let Err(gap) = managed {
        let note = || Finding::note("nothing here says whether the VM's disk is managed");
        findings.push(Finding::of_gap(When::Now, gap).unwrap_or_else(note));
    }
    Ok(findings)
}

fn lists(words: &str, word: &str) -> bool {
    words.split(' ').any(|known| known.eq_ignore_ascii_case(word))
}

fn parameters(facts: &Facts, class: &DiskClass, vm_managed: Option<bool>) -> Vec<Finding> {
    let mut findings = Vec::new();
    let mut fault = |what: String, change: &str| {
        let fix = format!("Create the class again {change}.");
        findings.push(Finding::fail(
            "storage-class",
            When::Now,
            format!("StorageClass {} {what}", class.name),
            fix,
        ));
    };
    let get = |key| class.parameters.get(key).map(String::as_str).filter(|text| !text.is_empty());
    let managed = match get("kind") {
        _ if class.csi => Some(true),
        None => Some(!facts.kubelet_is_before(12)),
        Some(kind) if lists("Managed Shared Dedicated", kind) => Some(lists("Managed", kind)),
        Some(kind) => {
            fault(format!("has the unknown kind {kind:?}"), "with Managed, Shared or Dedicated");
            None
        }
    };
    match (managed, vm_managed) {
        (Some(true), Some(false)) => fault(
            "makes managed disks, and this VM's are unmanaged".into(),
            "with `kind: Dedicated`, or convert the VMs to managed disks",
        ),
        (Some(false), Some(true)) => {
            fault("makes unmanaged disks, and this VM's are managed".into(), "with `kind: Managed`")
        }
        _ => {}
    }
    if class.csi {
        return findings;
    }
    for key in class.parameters.keys() {
        let of_driver =
            !facts.kubelet_is_before(23) && (lists(CSI_PARAMETERS, key) || key.contains('/'));
        if !lists(PARAMETERS, key) && !of_driver {
            fault(format!("has the unknown parameter {key:?}"), "without it");
        } else if managed == Some(false) && key == "resourcegroup" {
            fault("sets resourceGroup, which needs managed disks".into(), "without it");
        }
    }
    if managed == Some(false) && get("zoned").is_some_and(|zoned| lists("true t 1", zoned)) {
        fault("sets zoned, which needs managed disks".into(), "without it");
    }
    if let Some(sku) = get("skuname").or(get("storageaccounttype"))
        && !lists(FIRST_SKUS, sku)
        && !(managed == Some(false) && lists(ACCOUNT_SKUS, sku))
        && (facts.kubelet_is_before(9) || !lists(LATER_SKUS, sku))
    {
        fault(format!("has the unknown SKU {sku:?}"), "with Standard_LRS or Premium_LRS");
    }
    findings
}

fn shared(class: &DiskClass) -> Option<Finding> {
    const LISTED: usize = 5;
    let shares = class.parameters.get("maxshares").and_then(|shares| shares.parse::<u32>().ok());
    if class.shared_claims.is_empty() || shares >= Some(2) {
        return None;
    }
    let mut claims = Vec::from_iter(class.shared_claims.iter().take(LISTED).cloned()).join(", ");
    if class.shared_claims.len() > LISTED {
        claims += &format!(" and {} more", class.shared_claims.len() - LISTED);
    }
    let message = format!(
        "a disk of StorageClass {} attaches to one node, and these claims ask for ReadWriteMany \
         or ReadOnlyMany: {claims}",
        class.name
    );
    let fix = "Make new claims with ReadWriteOnce, or on a class of Azure Files.";
    Some(Finding::fail("shared-claim", When::Now, message, fix))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        check::snapshot,
        facts::{
            cloud::{AzureVm, CloudVm, Instance},
            cluster::Storage,
            kubelet::Kubelet,
        },
        model::Fact,
    };

    fn judged(version: &str, managed: bool, parameters: &[(&str, &str)], claims: usize) -> String {
        let class = DiskClass {
            name: "disk".into(),
            csi: false,
            parameters: parameters.iter().map(|(k, v)| (k.to_string(), v.to_string())).collect(),
            shared_claims: vec!["shop/data".into(); claims],
        };
        let machine =
            CloudVm::Azure(AzureVm { managed_disks: Some(managed), ..AzureVm::default() });
        let version = Fact::Known(version.parse().unwrap());
        let facts = Facts {
            kubelet: Fact::Known(Kubelet { version, ..Kubelet::default() }).into(),
            instance: Fact::Known(Instance { source: String::new(), machine, addresses: None })
                .into(),
            storage: Fact::Known(Storage { classes: vec![class] }).into(),
            ..Facts::default()
        };
        snapshot::render(&CHECK, [run(&facts, &Config::default())])
    }

    #[test]
    fn the_kind_must_be_the_vms() {
        insta::assert_snapshot!(judged("1.7", true, &[], 0));
        assert_eq!(judged("1.7", true, &[("kind", "managed")], 0), "");
        assert_eq!(judged("1.11", false, &[], 0), "");
        assert!(judged("1.12", false, &[], 0).contains("makes managed disks"));
    }

    #[test]
    fn a_disk_is_shared_only_with_max_shares() {
        insta::assert_snapshot!(judged("1.21", true, &[], 7));
        assert_eq!(judged("1.21", true, &[("maxshares", "2")], 1), "");
    }

    #[test]
    fn parameters_follow_the_version() {
        let (ssd, burst) = ([("skuname", "StandardSSD_LRS")], [("enablebursting", "")]);
        assert!(judged("1.8", true, &[ssd[0], ("kind", "Managed")], 0).contains("SKU"));
        assert!(judged("1.7", false, &[("skuname", "Premium")], 0).contains("SKU"));
        assert_eq!(judged("1.9", false, &[("skuname", "Standard_GRS")], 0), "");
        assert!(judged("1.21", true, &burst, 0).contains("unknown parameter"));
        assert!(judged("1.11", false, &[("zoned", "true")], 0).contains("zoned"));
        assert_eq!(judged("1.30", true, &[ssd[0], burst[0]], 0), "");
    }
}
