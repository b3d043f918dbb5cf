use std::time::{Duration, SystemTime};

use rcgen::{CertificateParams, DnType, Issuer, KeyPair};

use super::*;
use crate::{
    check::snapshot,
    facts::{
        api::{Credential, Handshake, Trust},
        health::Life,
        kubelet,
    },
    syntax::{Located, Origin, x509::Certificate},
};

const NOW: i64 = 1_800_000_000;

/// A CA that has the name of every other, and a certificate from it.
fn issued(name: &str) -> [Certificate; 2] {
    let mut params = CertificateParams::default();
    params.distinguished_name.push(DnType::CommonName, "kubernetes");
    let key = KeyPair::generate().unwrap();
    let ca = params.self_signed(&key).unwrap();
    let own = CertificateParams::new([name.to_owned()]).unwrap();
    let own = own.signed_by(&KeyPair::generate().unwrap(), &Issuer::new(params, key)).unwrap();
    [ca, own].map(|certificate| Certificate::from_der(certificate.der()).unwrap())
}

fn on_line<T>(value: T, line: u32) -> Located<T> {
    Located { value, origin: Origin::line("/kubeconfig", line) }
}

struct Node {
    kubelet: Kubelet,
    client: Client,
    contact: Contact,
}

impl Node {
    fn healthy() -> Self {
        let [ca, own] = issued("*.example.test");
        let mut node = Self {
            kubelet: Kubelet {
                life: Life { started: Some(SystemTime::now()), ..Life::default() },
                ..Kubelet::default()
            },
            contact: Contact {
                handshake: Some(Handshake {
                    chain: vec![own.clone()],
                    client_issuers: Some(vec![ca.subject.clone()]),
                    ..Handshake::default()
                }),
                ..Contact::default()
            },
            client: Client {
                server: on_line(Url::server("https://API.example.test:6443").unwrap(), 5),
                server_name: None,
                trust: Trust::Named(on_line(vec![ca], 4)),
                proxy: None,
                credential: Credential::Certificate,
                written: None,
            },
        };
        node.sign_in_with(own);
        node
    }

    fn sign_in_with(&mut self, own: Certificate) {
        let Certificate { not_before, not_after, .. } = own;
        let chain = vec![own];
        let subject = kubelet::Subject {
            node_name: None,
            in_nodes_group: true,
            not_before,
            not_after,
            chain,
        };
        self.kubelet.certificate = Fact::Known(kubelet::Certificate {
            origin: Origin::file("/client.pem"),
            content: Ok(subject),
            needed_at_start: None,
            written: None,
        });
    }

    fn handshake(&mut self) -> &mut Handshake {
        self.contact.handshake.as_mut().unwrap()
    }

    fn fails(&mut self, failure: Failure) {
        self.contact = Contact { failure: Some(failure), ..Contact::default() };
    }
}

fn after(edit: fn(&mut Node)) -> Outcome {
    let mut node = Node::healthy();
    edit(&mut node);
    let Node { kubelet, client, contact } = &node;
    let api = Api { contact: Fact::Known(contact.clone()), lost_at_boot: Fact::Known(None) };
    Subject { kubelet, client, now: NOW, renew: "Renew it.", config: &Config::default() }
        .judge(&api)
}

#[test]
fn each_fault_gives_one_finding() {
    assert_eq!(after(|_| {}), Ok(Vec::new()));
    let edits: [fn(&mut Node); 11] = [
        |node| node.fails(Failure::Silent("Connection refused".into())),
        |node| {
            node.fails(Failure::NoSuchName);
            node.client.written = Some(SystemTime::now() + Duration::from_secs(1));
        },
        |node| node.fails(Failure::Answer("502 Bad Gateway".into())),
        |node| node.client.trust = Trust::Named(on_line(issued("a")[..1].to_vec(), 4)),
        |node| node.client.trust = Trust::Host,
        |node| node.client.server_name = Some(on_line("a.b.example.test".into(), 6)),
        |node| node.handshake().chain[0].not_after = jiff::Timestamp::UNIX_EPOCH,
        |node| node.handshake().client_issuers = None,
        |node| node.handshake().client_issuers = Some(vec!["CN=other".into()]),
        |node| node.sign_in_with(issued("node")[1].clone()),
        |node| node.client.credential = Credential::None,
    ];
    insta::assert_snapshot!(snapshot::render(&CHECK, edits.map(after)));
}

#[test]
fn the_daemon_waits_for_the_server_after_a_boot() {
    let outcome = after(|node| {
        node.fails(Failure::Silent("Connection refused".into()));
        node.kubelet.life.is_booting = true;
    });
    assert!(matches!(outcome, Err(Gap::Skip(_))));
}
