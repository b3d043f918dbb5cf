use crate::{
    check::{Check, Finding, Outcome, Scope, shell_word},
    config::Config,
    facts::{Facts, Topic, When, cloud::Content},
    model::Gap,
    syntax::Origin,
};

pub const CHECK: Check = Check {
    id: "cloud.secret-mode",
    title: "No other user can read the cloud's secret",
    explain: "\
## What it looks at
The mode of the Azure or OpenStack config, used or not, if it holds a secret. It warns where other
users, or a group other than root's, can reach the file and read it. It is silent about mode 644
where the platform's installer writes that: under `/etc/origin/cloudprovider` on OpenShift 3, and
on OpenShift 4.

## Why it matters
The secret controls the cluster's machines, disks and networks.

## How to fix it
`chmod 600` the file. Replace the secret if untrusted users had access to the node.",
    scope: Scope::Node,
    needs: &[Topic::Cloud],
    run,
};

fn run(facts: &Facts, _: &Config) -> Outcome {
    let Some(file) = &facts.cloud.get()?.config else {
        return Err(Gap::skip("the node has no Azure or OpenStack config"));
    };
    if let Some(Content::Missing(why)) = file.content.known() {
        return Err(Gap::skip(why));
    }
    let installed =
        facts.platform()?.cloud.readable_under.is_some_and(|own| file.path.starts_with(own));
    // A file that is closed to others is right, whether or not nodevet can read it.
    let Some(mode) = file.exposed.get()?.filter(|mode| !(installed && *mode == 0o644)) else {
        return Ok(Vec::new());
    };
    let holds_secret = match file.content.get()? {
        Content::Read(keys) => keys.set.values().any(|setting| setting.sensitive),
        content => matches!(content, Content::Rejected { mentions_secret: true, .. }),
    };
    Ok(Vec::from_iter(holds_secret.then(|| {
        let message = format!("other users can read the secret in this file: its mode is {mode:o}");
        let fix = format!("Run `chmod 600 {}`.", shell_word(&file.path));
        Finding::warn("readable", When::Now, message, fix).at(&Origin::file(&file.path))
    })))
}
