//! Seeded properties of each format: reformatting is never drift, a changed value always is, and
//! no slip of the hand gets a secret stored.

use fastrand::Rng;

use super::{
    diff,
    record::{Digester, FILE, Outside, Reading, Record},
};
use crate::syntax::Format;

const ROUNDS: u64 = 100;

/// Distinct words under distinct keys.
type Model = Vec<(&'static str, String)>;

fn record(format: Format, text: &str) -> Record {
    let outside = Outside {
        is: FILE.into(),
        bytes: Some(Digester::new("key").digest([text])),
        ..Outside::default()
    };
    Reading { outside, format, bytes: Some(text.into()) }.parse(&Digester::new("key"), "/file")
}

fn changes(format: Format, old: &str, new: &str) -> Vec<String> {
    let file =
        diff::between(&Digester::new("key"), "/file", &record(format, old), &record(format, new));
    file.iter().flat_map(|file| &file.changes).map(ToString::to_string).collect()
}

fn holds(format: Format, keys: &[&'static str], write: fn(&Model, &mut Rng) -> String) {
    for seed in 0..ROUNDS {
        let rng = &mut Rng::with_seed(seed);
        let mut word = || format!("w{}", String::from_iter((0..6).map(|_| rng.lowercase())));
        let mut model = Vec::from_iter(keys.iter().map(|key| (*key, word())));
        let mut written = |model: &mut Model| {
            rng.shuffle(model);
            write(model, rng)
        };
        let (first, second) = (written(&mut model), written(&mut model));
        assert_eq!(record(format, &first).error, None, "seed {seed}:\n{first}");
        assert_eq!(changes(format, &first, &second), [""; 0], "seed {seed}:\n{first}\n{second}");
        model[0].1.push('x');
        let third = written(&mut model);
        assert_ne!(changes(format, &first, &third), [""; 0], "seed {seed}:\n{first}\n{third}");
    }
}

fn pick<'a>(rng: &mut Rng, choices: &[&'a str]) -> &'a str {
    choices[rng.usize(..choices.len())]
}

fn quoted(rng: &mut Rng, quotes: &[&str], word: &str) -> String {
    let quote = pick(rng, quotes);
    format!("{quote}{word}{quote}")
}

fn any_case(rng: &mut Rng, word: &str) -> String {
    if rng.bool() { word.to_uppercase() } else { word.to_owned() }
}

/// A line for each setting, among blank lines and comments.
fn lines(
    model: &Model,
    rng: &mut Rng,
    ends: &[&str],
    line: impl Fn(&str, &str, &mut Rng) -> String,
) -> String {
    let end = pick(rng, ends);
    let text = model.iter().map(|(key, value)| {
        format!("{}{}\n", pick(rng, &["", "", "\n", "# old = 1\n"]), line(key, value, rng))
    });
    String::from_iter(text).replace('\n', end)
}

const ANY_END: &[&str] = &["\n", "\r\n"];
const EQUALS: &[&str] = &["=", " = ", "\t=\t"];
const GAPS: &[&str] = &[" ", "\t", "   "];

#[test]
fn yaml_and_json() {
    holds(Format::Yaml, &["location", "password", "other"], |model, rng| {
        if rng.bool() {
            let pairs = Vec::from_iter(model.iter().map(|(k, v)| format!("\"{k}\": \"{v}\"")));
            let items =
                model.iter().map(|(k, v)| format!("{{\"name\": \"{k}\", \"is\": [\"{v}\"]}}"));
            let (pairs, items) =
                (pairs.join(pick(rng, &[",", ",\n "])), Vec::from_iter(items).join(","));
            return format!("{{\"list\": [{items}], \"map\": {{{pairs}}}}}");
        }
        let pair = |k: &str, v: &str, rng: &mut Rng| {
            format!("  {k}: {}", quoted(rng, &["", "'", "\""], v))
        };
        let item = |k: &str, v: &str, _: &mut Rng| format!("- is:\n  - {v} # why\n  name: {k}");
        let start = pick(rng, &["", "---\n", "\u{feff}"]);
        format!(
            "{start}map:\n{}list:\n{}",
            lines(model, rng, ANY_END, pair),
            lines(model, rng, ANY_END, item)
        )
    });
}

#[test]
fn toml() {
    holds(Format::Toml, &["sandbox_image", "password", "'a.b'"], |model, rng| {
        let (header, prefix) = if rng.bool() { ("[a.'b.c']\n", "") } else { ("", "a.\"b.c\".") };
        let line = |key: &str, value: &str, rng: &mut Rng| {
            let list = pick(rng, &["[@]", "[\n  @, # why\n]"]);
            let list = list.replace('@', &quoted(rng, &["'", "\"", "'''"], value));
            format!("{prefix}{key}{}{list}", pick(rng, EQUALS))
        };
        format!("{}{header}{}", pick(rng, &["", "\u{feff}"]), lines(model, rng, ANY_END, line))
    });
}

#[test]
fn gcfg() {
    holds(Format::Gcfg, &["region", "password", "tenant-name"], |model, rng| {
        lines(model, rng, ANY_END, |key, value, rng| {
            let (section, key) = (any_case(rng, "global"), any_case(rng, key));
            let (equals, remark) = (pick(rng, EQUALS), pick(rng, &["", " ; why"]));
            format!("[{section}]\n{key}{equals}{}{remark}", quoted(rng, &["", "\""], value))
        })
    });
}

#[test]
fn keyfile() {
    holds(Format::Keyfile, &["dns-search", "dns", "dns-options"], |model, rng| {
        let stamp = format!("[connection]\ntimestamp={}\n[proxy]\n", rng.u32(..));
        stamp
            + &lines(model, rng, ANY_END, |key, value, rng| {
                format!("[ipv4]\n{key}{}a;{value}{}", pick(rng, EQUALS), pick(rng, &["", ";"]))
            })
    });
}

#[test]
fn loose_ini() {
    holds(Format::Ini, &["one", "two", "a.b"], |model, rng| {
        lines(model, rng, ANY_END, |key, value, rng| {
            let value = pick(rng, &["@", "\"@\"", "\"@\" # why"]).replace('@', value);
            format!("; why\n[main]\n  {key}{}{value}", pick(rng, EQUALS))
        })
    });
}

fn flags(model: &Model, rng: &mut Rng, gaps: &[&str]) -> String {
    let flag = |(key, value): &(_, String)| {
        format!("--{key}{}{value}{}", pick(rng, &["=", " "]), pick(rng, gaps))
    };
    model.iter().map(flag).collect()
}

#[test]
fn environment_file() {
    holds(Format::EnvFile, &["A", "TOKEN", "KUBELET_NODE_NAME"], |model, rng| {
        lines(model, rng, ANY_END, |key, value, rng| {
            let overridden = if rng.bool() { format!("{key}=old\n") } else { String::new() };
            format!(
                "{overridden}{key}{}{}",
                pick(rng, EQUALS),
                quoted(rng, &["", "'", "\""], value)
            )
        })
    });
    holds(Format::EnvFile, &["node-ip", "token", "unheard-of"], |model, rng| {
        let flags = flags(model, rng, GAPS);
        format!("ARGS={}\n", quoted(rng, &["", "\""], &flags))
    });
}

#[test]
fn shell() {
    holds(Format::Shell, &["DOMAIN", "DEVICE", "KEY"], |model, rng| {
        lines(model, rng, ANY_END, |key, value, rng| {
            format!("{key}={}{}", quoted(rng, &["", "'", "\""], value), pick(rng, &["", " # why"]))
        })
    });
}

#[test]
fn unit() {
    holds(Format::Unit, &["A", "HTTPS_PROXY", "B"], |model, rng| {
        lines(model, rng, ANY_END, |key, value, rng| {
            let assignment = quoted(rng, &["", "\""], &format!("{key}={value}"));
            format!(
                "[Service]\nEnvironment{}{assignment}\n[Unit]\nAfter={value}.service",
                pick(rng, EQUALS)
            )
        })
    });
    holds(Format::Unit, &["config", "token", "v"], |model, rng| {
        format!(
            "[Service]\nExecStart=/usr/bin/kubelet {} $MORE\n",
            flags(model, rng, &[" ", " \\\n    "])
        )
    });
}

#[test]
fn hosts() {
    holds(Format::Hosts, &["192.0.2.1", "192.0.2.2", "2001:db8::1"], |model, rng| {
        lines(model, rng, ANY_END, |address, name, rng| {
            let mut aliases = [format!("{name}-a"), format!("{name}-b")];
            rng.shuffle(&mut aliases);
            let (gap, name) = (pick(rng, GAPS), any_case(rng, name));
            format!(
                "{}{gap}{name}{gap}{}{}",
                any_case(rng, address),
                aliases.join(gap),
                pick(rng, &["", " # why"])
            )
        })
    });
}

#[test]
fn resolv_conf() {
    holds(Format::ResolvConf, &["search", "nameserver", "ndots", "timeout"], |model, rng| {
        lines(model, rng, &["\n"], |key, value, rng| {
            let gap = pick(rng, GAPS);
            match key {
                "search" => format!("search{gap}a.test{gap}{}", any_case(rng, value)),
                "nameserver" => {
                    format!("nameserver{gap}192.0.2.{}{}", value.len(), pick(rng, &["", " # why"]))
                }
                _ => format!("options{gap}{key}:{}", value.len()),
            }
        })
    });
}

#[test]
fn hostname_fstab_and_nsswitch() {
    holds(Format::Hostname, &["name"], |model, rng| {
        lines(model, rng, ANY_END, |_, name, rng| quoted(rng, &["", " "], name))
    });
    holds(Format::Fstab, &["/", "/var", "none"], |model, rng| {
        lines(model, rng, ANY_END, |target, source, rng| {
            [source, target, "xfs", pick(rng, &["ro,nofail", "nofail,ro"]), "0", "0"]
                .join(pick(rng, GAPS))
        })
    });
    holds(Format::Nsswitch, &["hosts", "passwd"], |model, rng| {
        lines(model, rng, ANY_END, |database, source, rng| {
            format!(
                "{database}:{}{source} [{}] dns",
                pick(rng, GAPS),
                any_case(rng, "notfound=return")
            )
        })
    });
}

#[test]
fn an_order_or_a_type_that_matters_is_drift() {
    for (format, old, new, says) in [
        (Format::ResolvConf, "search a b\n", "search b a\n", "search: [a, b] → [b, a]"),
        (
            Format::ResolvConf,
            "nameserver ::1\n",
            " nameserver ::1\n",
            "nameserver removed, was [::1]",
        ),
        (Format::Hosts, "::1 a b\n", "::1 b a\n", "b added: ::1 a"),
        (Format::Hosts, "::1 a\n::1 b\n", "::1 b\n::1 a\n", "name of ::1: a → b"),
        (
            Format::Hosts,
            "::1 a c\n::2 b c\n",
            "::2 b c\n::1 a c\n",
            "addresses of c: [::1, ::2] → [::2, ::1]",
        ),
        (Format::Yaml, "clusterDNS: [a, b]", "clusterDNS: [b, a]", "clusterDNS: [a, b] → [b, a]"),
        (
            Format::Yaml,
            "useInstanceMetadata: true",
            "useInstanceMetadata: 'true'",
            "useInstanceMetadata: true → \"true\"",
        ),
        (Format::Yaml, "a: {b: c}", "a.b: c", "\"a.b\" added"),
        (Format::Yaml, "a: [b, c]", "a: ['b, c']", "a changed"),
        (
            Format::Yaml,
            "kubelet-arg: [max-pods=50]",
            "kubelet-arg: [max-pods=60]",
            "kubelet-arg --max-pods: 50 → 60",
        ),
        (Format::EnvFile, "A=--v=1 --v=2", "A=--v=2 --v=1", "A --v: [1, 2] → [2, 1]"),
        (
            Format::EnvFile,
            "A=--fail-swap-on=false",
            "A=--fail-swap-on false",
            "A --fail-swap-on: false → true",
        ),
        (
            Format::Unit,
            "[Service]\nExecStart=\nExecStart=/a",
            "[Service]\nExecStart=/a",
            "Service.ExecStart.(reset) removed, was \"\"",
        ),
        (
            Format::Unit,
            "[Service]\nExecStart=/a $B $C",
            "[Service]\nExecStart=/a $C $B",
            "Service.ExecStart: /a $B $C → /a $C $B",
        ),
    ] {
        let changes = changes(format, old, new);
        assert!(changes.iter().any(|change| change == says), "{says}: {changes:?}");
    }
}

#[test]
fn everyday_values_are_shown() {
    for (format, text, value) in [
        (Format::EnvFile, "A=--authentication-token-webhook=§", "false"),
        (Format::EnvFile, "A=--cni-bin-dir=§", "/opt/cni"),
        (Format::EnvFile, "A=--feature-gates=§", "BoundServiceAccountTokenVolume=true"),
        (Format::EnvFile, "A=--register-with-taints=§", "key=value:NoSchedule"),
        (Format::EnvFile, "A=--pod-infra-container-image=§", "r.test/pause@sha256:ab"),
        (Format::Yaml, "authentication: {webhook: {cacheTTL: §}}", "2m0s"),
        (Format::Yaml, "featureGates: {KubeletCredentialProviders: §}", "true"),
        (Format::Yaml, "registerWithTaints: [{key: a, effect: §}]", "NoExecute"),
        (Format::Yaml, "kubeletArguments: {pods-per-core: ['§']}", "10"),
        (Format::Yaml, "podCIDR: §", "10.0.0.0/24"),
        (Format::Yaml, "location: §", "West US 2"),
        (Format::Fstab, "/swap none swap §", "pri=1"),
        (Format::Toml, "[plugins.'io.containerd.grpc.v1.cri']\nSystemdCgroup = §", "true"),
        (Format::Ini, "net.ipv4.ip_forward = §", "1"),
        (Format::Ini, "[plugins.\"io.containerd.cri\"]\nSystemdCgroup = §", "true"),
    ] {
        let said = changes(format, "", &text.replace('§', value)).join("\n");
        assert!(said.contains(value) && !said.contains('#'), "{text}: {said}");
    }
}

#[test]
fn a_secret_under_a_harmless_key_is_not_stored() {
    for (format, text) in [
        (Format::Yaml, "client-key: LS0tLS1CRUdJTiBSU0EgUFJJVkFURSBLRVktcanary"),
        (Format::Yaml, "tenantId: Qx8-canary"),
        (Format::Yaml, "staticPodURL: https://host/canary"),
        (Format::Yaml, "staticPodURLHeader: {A: [canary]}"),
        (Format::Yaml, "maxPods: canary"),
        (Format::Nsswitch, "password: canary"),
        (Format::Nsswitch, "hosts: --secret canary"),
        (Format::Fstab, "--secret canary xfs ro"),
        (Format::EnvFile, "A=--hostname-override=a\\\nB=canary"),
        (Format::EnvFile, "A=--storage-driver-password=canary"),
        (Format::EnvFile, "A=--pod-infra-container-image=u:canary@r.test/pause@sha256:ab"),
    ] {
        let stored = serde_json::to_string(&record(format, text)).unwrap();
        assert!(!stored.contains("canary"), "{stored}");
    }
}

#[test]
fn a_value_that_another_release_hid_is_no_drift() {
    let (digester, shown) = (Digester::new("key"), record(Format::Yaml, "location: a"));
    let stored = serde_json::to_string(&record(Format::Yaml, "location: a # why")).unwrap();
    let digest = digester.digest(["/file", "location", "a"]);
    let hidden = serde_json::from_str(&stored.replace("=a", &format!("={digest}"))).unwrap();
    let between = |old, new| diff::between(&digester, "/file", old, new);
    assert_eq!((between(&hidden, &shown), between(&shown, &hidden)), (None, None));
    assert!(between(&hidden, &record(Format::Yaml, "location: b")).is_some());
}

/// Every slip of one character, anywhere but in the secret.
#[test]
fn no_slip_stores_a_secret() {
    let mut leaks = Vec::new();
    for (format, sample) in [
        (Format::Yaml, "location: westus\naadClientSecret: §\ncloud: a\ntokens:\n  §: a\n"),
        (Format::Yaml, "{\"location\": \"a\",\n\"password\": \"§\", \"cloud\": \"a\"}"),
        (Format::Yaml, "node-label:\n- a=b\ntoken: §\nkubelet-arg:\n- v=2\n- token=§\n"),
        (Format::Gcfg, "[Global]\nregion = a\npassword = §\nauth-url = https://u:§@h/\n"),
        (Format::Keyfile, "[ipv4]\ndns=::1;\n[wifi-security]\npsk=§\n"),
        (
            Format::EnvFile,
            "A=\"--node-ip=::1 --token=§ --node-labels=a=b --key §\"\nNO_PROXY=a\nTOKEN=§\n",
        ),
        (Format::Shell, "DOMAIN=\"a b\"\nPASSWORD=§\nDEVICE=a\n"),
        (
            Format::Unit,
            "[Service]\nEnvironment=NO_PROXY=a PROXY=http://u:§@h\nExecStart=/a -t § --v=1 --token=§\n",
        ),
        (Format::Fstab, "//h/s /a cifs ro,password=§ 0 0\n/dev/a /b xfs ro\n"),
        (Format::Ini, "[a]\nregion=a\npassword=§\n"),
        (Format::Toml, "[a]\nregion='a'\npassword='§'\nb = {root_dir = '/a', auth = \"§\"}\n"),
        (Format::Toml, "no_proxy = ['a']\nenv = [\n'A=§',\n]\n[tokens]\n§ = true\n"),
    ] {
        for (at, original) in sample.char_indices().filter(|(_, c)| *c != '§') {
            for slip in ["", " ", "\n", "\"", "=", "\\", ","] {
                let (before, after) = (&sample[..at], &sample[at + original.len_utf8()..]);
                let text = format!("{before}{slip}{after}").replace('§', "Qx8canary7Lp");
                let stored = serde_json::to_string(&record(format, &text)).unwrap();
                leaks.extend(stored.contains("canary").then_some(text));
            }
        }
    }
    assert_eq!(leaks, [""; 0]);
}

#[test]
fn a_comment_that_glibc_takes_for_a_value_is_not_stored() {
    let text = "search a # canary\noptions ndots:1 # pw:canary\n nameserver ::1 ; canary\n";
    assert!(!serde_json::to_string(&record(Format::ResolvConf, text)).unwrap().contains("canary"));
}

#[test]
fn a_file_past_the_limits_is_compared_whole() {
    let text = format!(
        "? {}\n: {{{}}}",
        "k".repeat(100_000),
        String::from_iter((0..90).map(|n| format!("a{n}: b,")))
    );
    assert_eq!(
        changes(Format::Yaml, &text, &text.replace("a1: b", "a1: c")),
        ["(content) changed"]
    );
}
