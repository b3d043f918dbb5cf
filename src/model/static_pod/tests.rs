use super::*;

const POD: &str = "\
apiVersion: v1
kind: Pod
metadata: {name: etcd, labels: {tier: one}}
spec:
  hostNetwork: true
  containers:
  - command: [etcd, --cert-file, /in/a.crt, --key-file=/no, --key-file=/in/deep/a.key]
    name: etcd
    image: etcd
    env: [{name: A, value: b}]
    ports: [{containerPort: 2379}]
    resources: {requests: {cpu: 100m}, limits: {cpu: 1}}
    volumeMounts: [{name: a, mountPath: /in}, {name: b, mountPath: /in/deep/, subPath: s}]
  volumes:
  - {name: a, hostPath: {path: /a, type: Directory}}
  - {name: b, hostPath: {path: /b/}}
  - {name: unused, hostPath: {path: /c, type: File}}
";

fn parse(text: &str) -> Manifest {
    Manifest::parse("/m/x.yaml", text.as_bytes(), true).unwrap()
}

#[test]
fn finds_a_flags_file_on_the_host() {
    let manifest = parse(POD);
    let pod = manifest.accepted().unwrap();
    let on_host = |flag| pod.commands[0].on_host(&pod.commands[0].flag(flag)?.value);
    assert_eq!(on_host("cert-file").unwrap(), "/a/a.crt");
    assert_eq!(on_host("key-file").unwrap(), "/b/s/a.key");
    assert_eq!(pod.commands[0].on_host("/inner"), None);
    assert_eq!(Vec::from_iter(pod.host_paths.iter().map(|one| &one.value.path)), ["/a"]);
}

#[test]
fn takes_what_the_kubelet_takes() {
    for text in [
        POD.replace('\n', "\r\n"),
        format!("\u{feff}{POD}"),
        format!("# note\n---\n{POD}  unknownKey: 1\n  serviceAccountName: ''\n---\n"),
        POD.trim_end().into(),
        POD.replace("value: b", "value: null"),
    ] {
        assert_eq!(parse(&text).refusal, None, "{text}");
    }
}

#[test]
fn refuses_what_the_kubelet_refuses() {
    for (from, to, line, says) in [
        ("kind: Pod", "kind: Deployment", 2, "kind: Pod"),
        ("name: etcd,", "name: Etcd,", 3, "metadata.name"),
        ("tier: one", "tier: true", 3, "a boolean, not a string"),
        ("Network: true", "Network: 'true'", 5, "a string, not a boolean"),
        ("[etcd,", "[etcd, --a: b,", 7, "command.* is a map"),
        ("    image: etcd\n", "", 7, "no image"),
        ("value: b", "value: 1", 10, "env.*.value is a number"),
        ("value: b", "valueFrom: {secretKeyRef: {name: s, key: k}}", 10, "names a Secret"),
        ("2379}", "2379, hostPort: 1}", 11, "hostPort"),
        ("100m", "100MB", 12, "no quantity"),
        ("100m", "2", 12, "above its limit"),
        ("{name: a, mount", "{name: z, mount", 13, "names no volume"),
        ("/in/deep/,", "/in,", 13, "twice"),
        ("type: Directory", "type: directory", 15, "none of"),
        ("name: unused", "name: a", 17, "one name"),
        ("apiVersion: v1\n", "{apiVersion: v1,\n", 1, "not JSON"),
    ] {
        let Located { value, origin } = parse(&POD.replace(from, to)).refusal.expect(to);
        assert!(value.contains(says) && origin.line == Some(line), "{to}: {origin}: {value}");
    }
}
