use super::{lacks, vm};
use crate::{
    check::{Check, Finding, Outcome, Scope, cloud::file::Used},
    config::Config,
    facts::{Facts, Topic, When, cloud::Provider},
};

pub const CHECK: Check = Check {
    id: "azure.location",
    title: "The Azure config names the VM's region",
    explain: "\
## What it looks at
`location` in the Azure config: that it is set, in the short form (`westus`, not `West US`), and
that it is the region which the metadata service or cloud-init gives for this VM.

## Why it matters
The provider does not check it at its start. It creates managed disks and load balancers in that
region, where this VM cannot use them, and it matches zones by that text.

## How to fix it
Set `location` to the VM's region on every master and node. Then restart the API servers, the
controllers and the kubelets.",
    scope: Scope::Start,
    needs: &[Topic::Cloud, Topic::Instance],
    run,
};

const KEY: &str = "location";

fn run(facts: &Facts, _: &Config) -> Outcome {
    let used = Used::by(facts, Provider::Azure)?;
    let vm = vm(facts);
    let seen = vm.clone().ok().filter(|(vm, _)| !vm.location.is_empty());
    let fix = |region: &str| format!("Set {KEY} to {region}, then restart the kubelet.");
    let Some(location) = used.sound(KEY) else {
        let region = seen.map_or("the VM's region".into(), |(vm, _)| short(&vm.location));
        let fault = used.flaw(KEY).or_else(|| lacks(facts, &used, KEY, fix(&region)));
        return Ok(vec![fault.unwrap_or_else(|| Finding::note("the cluster's Secret may set it"))]);
    };
    // Only a zone's name is matched with regard to case.
    let zoned = seen.is_some_and(|(vm, _)| !vm.zone.is_empty());
    let finding = match seen {
        Some((vm, source)) if short(&vm.location) != short(location) => {
            let region = short(&vm.location);
            let message = format!("{KEY} is {location}, and by {source} the VM is in {region}");
            used.at(KEY, Finding::fail("wrong-region", used.value_bites, message, fix(&region)))
        }
        _ if location.contains(' ') || (zoned && location != short(location)) => {
            let message = format!("{KEY} is {location:?}, and zones match only its short form");
            used.at(
                KEY,
                Finding::warn("long-form", used.value_bites, message, fix(&short(location))),
            )
        }
        Some(_) => return Ok(Vec::new()),
        None => (vm.err().and_then(|gap| Finding::of_gap(When::Now, gap)))
            .unwrap_or_else(|| Finding::note("it is set; nothing here gives the VM's region")),
    };
    Ok(vec![finding])
}

fn short(region: &str) -> String {
    region.replace(' ', "").to_lowercase()
}
