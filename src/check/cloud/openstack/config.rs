use crate::{
    check::{
        Check, Finding, Scope,
        cloud::file::{self, Used},
    },
    facts::{Facts, Topic, cloud::Provider},
    syntax::Origin,
};

pub const CHECK: Check = Check {
    id: "openstack.config",
    title: "The OpenStack provider can read its config and has what it needs to sign in",
    explain: "\
## What it looks at
The file that `--cloud-config` names or, with an external provider, `/etc/kubernetes/cloud.conf`.
It is read as the provider reads it: names in any letter case, with `-` and never `_`; an unquoted
`#` or `;` starts a comment anywhere, even inside a password. The keys must make up one way to sign
in, counting the kubelet's `OS_*` variables, unless the file points to a Secret or to
`clouds.yaml`. An unknown key or section is fatal to a kubelet before 1.25. nodevet never signs in,
so it cannot tell whether a password is right.

## Why it matters
A kubelet with the in-tree provider signs in as it starts, and exits if it cannot. openshift-ansible
writes the password without quotes, so one that holds `#` or `;` is cut short.

## How to fix it
Correct the line that the finding names, with double quotes around the password. Then restart the
kubelet.",
    scope: Scope::Start,
    needs: &[Topic::Cloud],
    run: |facts, _| file::check_keys(facts, Provider::OpenStack, key_findings),
};

/// What the in-tree provider takes from its environment.
const VARIABLES: [(&str, &[&str]); 9] = [
    ("auth-url", &["OS_AUTH_URL"]),
    ("username", &["OS_USERNAME"]),
    ("user-id", &["OS_USER_ID"]),
    ("password", &["OS_PASSWORD"]),
    ("trust-id", &["OS_TRUST_ID"]),
    ("tenant-id", &["OS_TENANT_ID", "OS_PROJECT_ID"]),
    ("tenant-name", &["OS_TENANT_NAME", "OS_PROJECT_NAME"]),
    ("domain-id", &["OS_DOMAIN_ID", "OS_USER_DOMAIN_ID"]),
    ("domain-name", &["OS_DOMAIN_NAME", "OS_USER_DOMAIN_NAME"]),
];

fn key_findings(facts: &Facts, used: &Used) -> Vec<Finding> {
    let mut findings = Vec::new();
    let unknown_keys = if used.in_tree { &used.keys.foreign[..] } else { &[] };
    for foreign in unknown_keys {
        let message = format!("the in-tree provider knows no {}", foreign.cause);
        let fix = "Correct its spelling, or remove it if only the external provider knows it.";
        let finding = match facts.kubelet_is_before(25) {
            true => {
                Finding::fail("rejected-key", used.when, message + ", and rejects the file", fix)
            }
            false => {
                Finding::warn("ignored-key", used.value_bites, message + ", and ignores it", fix)
            }
        };
        findings.push(finding.at(&Origin::line(&used.file.path, foreign.line)));
    }
    // A misspelt key would be reported again as a missing one.
    if !findings.is_empty() && facts.kubelet_is_before(25) {
        return findings;
    }
    findings.extend(used.keys.set.keys().filter_map(|key| used.flaw(key)));
    let faults = sign_in(facts, used).into_iter();
    findings.extend(faults.map(|(key, message, fix)| used.fatal(key, message, fix)));
    if used.in_tree && used.keys.is_on("create-monitor") {
        for key in ["monitor-delay", "monitor-timeout", "monitor-max-retries"] {
            let message = format!("create-monitor is on, and {key} is not set");
            let finding = || used.fatal("create-monitor", message, format!("Add {key}."));
            findings.extend((!used.keys.has(key)).then(finding));
        }
    }
    findings
}

/// Each fault's key, message and fix.
fn sign_in(facts: &Facts, used: &Used) -> Vec<(&'static str, String, String)> {
    let next = facts.kubelet.known().and_then(|kubelet| kubelet.next.known());
    let from_environment = |key| {
        let names = VARIABLES.iter().find(|(name, _)| *name == key).map_or(&[][..], |pair| pair.1);
        let set = next.is_some_and(|next| next.environment.iter().any(|n| names.contains(&&**n)));
        set && used.in_tree && (key != "password" || facts.kubelet_is_before(17))
    };
    let has = |key| used.keys.has(key) || from_environment(key);
    let external = |key| !used.in_tree && has(key);
    let clouds_yaml = !used.in_tree && used.keys.is_on("use-clouds");
    if clouds_yaml || (has("secret-name") && has("secret-namespace")) {
        return Vec::new();
    }
    let mut faults = Vec::new();
    let mut need = |met: bool, key, names: &str| {
        let fix = format!("Add {names} to [Global]; quote a value that holds `#` or `;`.");
        faults.extend((!met).then(|| (key, format!("signing in needs {names}"), fix)));
    };
    need(has("auth-url"), "auth-url", "auth-url");
    let user = has("username") || has("user-id");
    let domain = has("domain-id") || has("domain-name");
    let any_domain = domain || external("user-domain-id") || external("user-domain-name");
    let v3 = used.keys.value("auth-url") == Some("v3");
    if external("application-credential-secret") {
        let named = has("application-credential-name") && user;
        let names = "application-credential-id, or application-credential-name and a user";
        need(has("application-credential-id") || named, "application-credential-secret", names);
    } else if external("application-credential-id") || external("application-credential-name") {
        need(false, "application-credential-id", "application-credential-secret");
    } else if !(external("token") || external("trustee-password")) {
        need(user, "username", "username or user-id");
        need(has("password"), "password", "password");
        let scoped = has("tenant-id") || has("tenant-name") || has("trust-id");
        need(scoped, "tenant-id", "tenant-id or tenant-name");
        need(!v3 || !has("username") || any_domain, "username", "domain-id or domain-name");
        if v3 && used.in_tree && has("user-id") && !has("username") {
            need(has("tenant-id") || !has("tenant-name"), "tenant-name", "tenant-id, with user-id");
        }
    }
    let clashes = [
        ("username", "user-id"),
        ("domain-name", "domain-id"),
        ("domain-id", "user-id"),
        ("domain-name", "user-id"),
    ];
    let clash = clashes.into_iter().find(|(one, other)| has(one) && has(other));
    if v3
        && used.in_tree
        && let Some((one, other)) = clash
    {
        let message = format!("the provider refuses {one} together with {other}");
        faults.push((one, message, "Keep only one of them.".into()));
    }
    faults
}
