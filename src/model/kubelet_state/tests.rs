use super::*;

/// Kubelet 1.34 starts on each of these. The second is as 1.17 writes it.
const SOUND: [(&str, &str); 8] = [
    ("cpu", r#"{"policyName":"none","defaultCpuSet":"","checksum":1353318690}"#),
    ("cpu", r#"{"policyName":"none","defaultCpuSet":"","checksum":3242152201}"#),
    (
        "cpu",
        r#"{"policyName":"none","defaultCpuSet":"0","entries":{"v":{"c":"4"},
            "u":{"c":"2-3","a":"1"}},"checksum":3414412747}"#,
    ),
    ("memory", r#"{"policyName":"None","machineState":{},"checksum":4236770233}"#),
    (
        "memory",
        r#"{"policyName":"None","machineState":{},"entries":{"u":{"c":[{"numaAffinity":[0,1],
            "type":"memory","size":5}]}},"checksum":1345103954}"#,
    ),
    (
        "memory",
        r#"{"policyName":"Static","machineState":{"0":{"numberOfAssignments":0,"memoryMap":{
            "hugepages-1Gi":{"total":0,"systemReserved":0,"allocatable":0,"reserved":0,"free":0},
            "hugepages-2Mi":{"total":0,"systemReserved":0,"allocatable":0,"reserved":0,"free":0},
            "memory":{"total":25273536512,"systemReserved":209715200,"allocatable":25063821312,
            "reserved":0,"free":25063821312}},"cells":[0]}},"checksum":65351657}"#,
    ),
    (
        "dra",
        r#"{"Data":"{\"kind\":\"DRACheckpoint\",\"apiVersion\":\"checkpoint.dra.kubelet.k8s.io/v1\",\"ClaimInfoStateList\":null}","Checksum":4010664294}"#,
    ),
    ("allocated", r#"{"data":"{}","checksum":694314937}"#),
];

fn problem(name: &str, text: &str, reader: &Reader) -> Option<String> {
    let checkpoint = CHECKPOINTS.iter().find(|it| it.name.starts_with(name)).unwrap();
    checkpoint.restore(text.as_bytes(), reader).err().map(|corrupt| corrupt.0)
}

#[test]
fn a_checksum_is_the_kubelets() {
    let [known, newer] = [34, 99].map(|minor| Reader { minor: Some(minor), ..Reader::default() });
    for (name, text) in SOUND {
        assert_eq!(problem(name, text, &known), None, "{text}");
        let altered = format!("{}0}}", text.strip_suffix('}').unwrap());
        assert_eq!(problem(name, &altered, &known).unwrap(), "does not match its checksum");
        assert_eq!(problem(name, &altered, &newer), None);
        assert_eq!(problem(name, &text[..text.len() / 2], &newer).unwrap(), "is cut off");
    }
}

#[test]
fn the_static_policy_holds_its_state_against_the_cpus() {
    let policy = StaticPolicy { online: Some("0-1".into()), reserved: Some("0".into()) };
    let reader = Reader { minor: Some(34), static_cpus: Some(policy) };
    for (shared, entries, says) in [
        ("0-1", "{}", None),
        ("", "{}", None),
        ("0", r#"{"u":{"c":"1"}}"#, None),
        ("0-3", "{}", Some("online")),
        ("1", r#"{"u":{"c":"0"}}"#, Some("reservedSystemCPUs")),
        ("0-1", r#"{"u":{"c":"1"}}"#, Some("apart")),
        ("0-4294967295", "{}", Some("list of CPUs")),
    ] {
        let text =
            format!(r#"{{"policyName":"static","defaultCpuSet":"{shared}","entries":{entries}}}"#);
        let found = problem("cpu", &text, &reader);
        assert_eq!(found.is_some(), says.is_some(), "{text}");
        assert!(found.zip(says).is_none_or(|(found, says)| found.contains(says)), "{text}");
    }
}

#[test]
fn a_null_map_is_not_an_empty_one() {
    let reader = Reader { minor: Some(34), ..Reader::default() };
    assert!(problem("memory", &SOUND[3].1.replace("{}", "null"), &reader).is_some());
}
