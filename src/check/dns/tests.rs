//! On what only a live node shows.

use std::net::IpAddr;

use super::*;
use crate::{
    check::{Outcome, snapshot},
    facts::{
        dns::{Answer, Role, Server},
        host::{Host, Interface},
        installation::Installation,
        kubelet::{Kubelet, NameSource, NodeName, Resolver},
    },
    model::{
        Fact,
        glibc::{Nameserver, RESOLV_CONF, ResolverFile},
    },
    platform::UNMARKED,
    syntax::{Located, Origin},
};

const NAME: &str = "node1.example.test";

fn ip(last: u8) -> IpAddr {
    [192, 0, 2, last].into()
}

fn server(name: Answer<IpAddr>) -> Server {
    Server {
        listed: Nameserver { address: ip(1), zone: None, origin: Origin::file(RESOLV_CONF) },
        role: Role::Direct,
        health: name.health(),
        name: Some(name),
        pointers: [].into(),
        decoys: [].into(),
    }
}

/// A host at 192.0.2.11, whose system resolver gives no answer in time.
fn host(servers: Vec<Server>) -> Facts {
    let listed = servers.iter().filter(|server| server.role == Role::Direct);
    let nameservers = listed.map(|server| server.listed.clone()).collect();
    let host = Host {
        kernel_name: Fact::Known(NAME.into()),
        addresses: Fact::Known(vec![ip(11)]),
        main_interface: Some(Interface { name: "eth0".into(), addresses: vec![ip(11)] }),
        resolver: Fact::Known(ResolverFile { nameservers, ..ResolverFile::default() }),
        ..Host::default()
    };
    let dns = Dns {
        name: Fact::Known(NAME.into()),
        hosts: Fact::Known(Vec::new()),
        servers: Fact::Known(servers),
        ..Dns::default()
    };
    Facts {
        live: true,
        installation: Fact::Known(Installation {
            platform: UNMARKED,
            kubelet: None,
            unread_kubelet: None,
            rewrites: Vec::new(),
        })
        .into(),
        host: Fact::Known(host).into(),
        dns: Fact::Known(dns).into(),
        ..Facts::default()
    }
}

fn run(check: Check, facts: &Facts) -> Outcome {
    (check.run)(facts, &Config::default())
}

fn wildcard(name: Answer<IpAddr>) -> Server {
    Server { decoys: [("apps.test".into(), Answer::Found(vec![ip(80)]))].into(), ..server(name) }
}

#[test]
fn a_dead_or_missing_nameserver_is_not_reported_twice() {
    let one_dead = host(vec![server(Answer::Silent), server(Answer::NoSuchName)]);
    let none = host(vec![Server { role: Role::Stub, ..server(Answer::Silent) }]);
    assert!(matches!(run(fqdn::CHECK, &one_dead), Err(Gap::Skip(_))));
    assert!(matches!(run(fqdn::CHECK, &none), Err(Gap::Blocked { by: "dns.nameservers", .. })));
    for answer in [Answer::Silent, Answer::NoSuchName] {
        assert!(matches!(run(fqdn::CHECK, &host(vec![server(answer)])), Err(Gap::Unknown(_))));
    }
}

#[test]
fn a_wildcards_answer_is_no_stale_record() {
    let judge = |last| run(address::CHECK, &host(vec![wildcard(Answer::Found(vec![ip(last)]))]));
    assert!(matches!(judge(80), Err(Gap::Skip(_))));
    assert_eq!(judge(77).unwrap()[0].status, Status::Warn);
}

#[test]
fn a_wildcard_counts_in_the_pods_own_file() {
    let origin = Origin::line("/etc/pods.conf", 2);
    let search = Some(Located { value: vec!["Apps.test".into()], origin: origin.clone() });
    let resolver = Resolver { path: origin.path.clone(), search, ..Resolver::default() };
    let mut facts = host(vec![wildcard(Answer::NoSuchName)]);
    assert!(run(search::CHECK, &facts).unwrap().is_empty());
    facts.kubelet =
        Fact::Known(Kubelet { resolver: Fact::Known(resolver), ..Kubelet::default() }).into();
    assert_eq!(run(search::CHECK, &facts).unwrap()[0].origin, Some(origin));
}

#[test]
fn a_ptr_record_may_spell_the_address_and_must_be_seen() {
    let judge = |answer| {
        let pointers = [(ip(11), answer)].into();
        run(reverse::CHECK, &host(vec![Server { pointers, ..server(Answer::NoSuchName) }]))
    };
    let warnings = |name: &str| judge(Answer::Found(vec![name.into()])).unwrap().len();
    for name in ["static.11.2.0.192.clients.test", "192.0.2.11.vps.test", "h192-000-002-011.test"] {
        assert_eq!(warnings(name), 0, "{name}");
    }
    for name in ["pool-11.example.test", "192.0.2.12.vps.test"] {
        assert_eq!(warnings(name), 1, "{name}");
    }
    let other = judge(Answer::Found(vec!["pool-11.example.test".into()]));
    insta::assert_snapshot!(snapshot::render(&reverse::CHECK, [other]));
    assert!(matches!(judge(Answer::Silent), Err(Gap::Unknown(_))));
}

#[test]
fn a_ptr_record_is_right_to_keep_the_static_name() {
    let pointers = [(ip(11), Answer::Found(vec!["saved.test".into()]))].into();
    let mut facts = host(vec![Server { pointers, ..server(Answer::NoSuchName) }]);
    assert_eq!(run(reverse::CHECK, &facts).unwrap().len(), 1);
    let mut own = facts.host.get().unwrap().clone();
    let origin = Origin::file("/etc/hostname");
    own.static_name = Fact::Known(Some(Located { value: "saved.test".into(), origin }));
    facts.host = Fact::Known(own).into();
    assert!(run(reverse::CHECK, &facts).unwrap().is_empty());
}

#[test]
fn no_record_is_pointed_at_a_name_that_the_node_must_give_up() {
    let pointers = [(ip(11), Answer::Found(vec!["joined.test".into()]))].into();
    let mut facts = host(vec![Server { pointers, ..server(Answer::NoSuchName) }]);
    let kubelet = Kubelet {
        node_name: Fact::Known(NodeName { name: NAME.into(), source: NameSource::Hostname }),
        certified_name: Fact::Known(Some("joined.test".into())),
        ..Kubelet::default()
    };
    facts.kubelet = Fact::Known(kubelet).into();
    let outcome = run(reverse::CHECK, &facts);
    assert!(matches!(outcome, Err(Gap::Blocked { by: "kubelet.node-name", .. })), "{outcome:?}");
}
