//! Against nameservers on loopback that misbehave.

use std::{
    net::SocketAddr,
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
    time::Duration,
};

use hickory_resolver::proto::{
    op::{Message, ResponseCode},
    rr::{RData, Record},
};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, UdpSocket},
    time::Instant,
};

use super::*;
use crate::syntax::Origin;

const V4: [u8; 4] = [192, 0, 2, 11];
const V6: [u16; 8] = [0x2001, 0xdb8, 0, 0, 0, 0, 0, 0x11];
/// For a server that replies, however loaded the machine is.
const LONG: Duration = Duration::from_secs(60);
const SHORT: Duration = Duration::from_millis(300);

/// From a query to the bytes of a reply.
type Behaviour = fn(Message) -> Option<Vec<u8>>;

fn zone(query: Message) -> Message {
    let mut reply = query.into_response();
    let (name, kind) = (reply.queries[0].name().clone(), reply.queries[0].query_type());
    let data = match (name.to_ascii().as_str(), kind) {
        ("n1.example.test.", RecordType::AAAA) => RData::from(IpAddr::from(V6)),
        ("n1.example.test.", _) => RData::from(IpAddr::from(V4)),
        (name, RecordType::A) if name.ends_with(".apps.test.") => RData::from(IpAddr::from(V4)),
        (name, RecordType::AAAA) if name.ends_with(".six.test.") => RData::from(IpAddr::from(V6)),
        (name, _) if name.ends_with(".six.test.") => return reply,
        ("mail.example.test.", _) => return reply,
        ("n2.", _) => return with_code(reply, ResponseCode::Refused),
        _ => return with_code(reply, ResponseCode::NXDomain),
    };
    reply.add_answer(Record::from_rdata(name, 60, data));
    reply
}

fn with_code(mut reply: Message, code: ResponseCode) -> Message {
    reply.metadata.response_code = code;
    reply
}

const HONEST: Behaviour = |query| zone(query).to_vec().ok();
const SILENT: Behaviour = |_| None;
const TRUNCATED: Behaviour = |query| zone(query).truncate().to_vec().ok();

async fn serve(over_udp: Behaviour, over_tcp: Behaviour, delay: Duration) -> SocketAddr {
    let (tcp, udp) = loop {
        let tcp = TcpListener::bind("127.0.0.1:0").await.unwrap();
        if let Ok(udp) = UdpSocket::bind(tcp.local_addr().unwrap()).await {
            break (tcp, udp);
        }
    };
    let address = udp.local_addr().unwrap();
    tokio::spawn(async move {
        let mut buffer = [0; 512];
        while let Ok((length, from)) = udp.recv_from(&mut buffer).await {
            tokio::time::sleep(delay).await;
            if let Some(reply) = over_udp(Message::from_vec(&buffer[..length]).unwrap()) {
                udp.send_to(&reply, from).await.ok();
            }
        }
    });
    tokio::spawn(async move {
        let mut held = Vec::new();
        while let Ok((mut stream, _)) = tcp.accept().await {
            let mut query = vec![0; stream.read_u16().await.unwrap().into()];
            stream.read_exact(&mut query).await.unwrap();
            if let Some(reply) = over_tcp(Message::from_vec(&query).unwrap()) {
                stream.write_u16(reply.len() as u16).await.unwrap();
                stream.write_all(&reply).await.unwrap();
            }
            held.push(stream);
        }
    });
    address
}

async fn ask(server: SocketAddr, candidates: &[&str], timeout: Duration) -> Server {
    let strings = |names: &[&str]| names.iter().map(|name| name.to_string()).collect();
    let questions = Questions {
        candidates: strings(candidates),
        domains: strings(&["example.test", "apps.test"]),
        main: Some(V4.into()),
        own: vec![V4.into(), V6.into()],
    };
    let listed = Nameserver { address: server.ip(), zone: None, origin: Origin::file("/f") };
    let wire = Wire { server, deadline: Instant::now() + timeout, tcp_only: false };
    examine(listed, Role::Direct, wire, &questions).await
}

#[tokio::test]
async fn finds_both_families_through_the_search_list() {
    let server = serve(HONEST, SILENT, Duration::ZERO).await;
    let seen = ask(server, &["n1.other.test", "n1.example.test", "n1"], LONG).await;
    assert_eq!(seen.name, Some(Answer::Found(vec![V4.into(), V6.into()])));
    assert_eq!((seen.health, seen.pointers.len()), (Health::Answers, 2));
    assert_eq!(seen.decoys["example.test"], Answer::NoSuchName);
    assert_eq!(seen.decoys["apps.test"], Answer::Found(vec![V4.into()]));
}

#[tokio::test]
async fn tells_no_name_from_no_record_and_failure() {
    let server = serve(HONEST, SILENT, Duration::ZERO).await;
    assert_eq!(ask(server, &["n2.example.test", "n2"], LONG).await.name, Some(Answer::NoSuchName));
    assert_eq!(ask(server, &["mail.example.test"], LONG).await.name, Some(Answer::NoRecord));

    let failing: Behaviour = |q| with_code(q.into_response(), ResponseCode::ServFail).to_vec().ok();
    let seen = ask(serve(failing, SILENT, Duration::ZERO).await, &["n1.example.test"], LONG).await;
    assert_eq!(
        (seen.name, seen.health),
        (Some(Answer::Failure("SERVFAIL".into())), Health::Failing)
    );
}

#[tokio::test]
async fn a_truncated_reply_is_asked_again_over_tcp() {
    let seen =
        ask(serve(TRUNCATED, HONEST, Duration::ZERO).await, &["n1.example.test"], LONG).await;
    assert_eq!(seen.name.unwrap().records().len(), 2);

    let stalls = serve(TRUNCATED, SILENT, Duration::ZERO).await;
    let seen = ask(stalls, &["n1.example.test"], Duration::from_secs(2)).await;
    assert!(matches!(seen.name, Some(Answer::Failure(why)) if why.contains("TCP")));
}

#[tokio::test]
async fn silence_garbage_and_a_late_reply_are_no_answer() {
    let garbage: Behaviour = |query| Some([&query.id.to_be_bytes()[..], &[0xff; 40]].concat());
    for (behaviour, delay) in [(SILENT, Duration::ZERO), (garbage, Duration::ZERO), (HONEST, LONG)]
    {
        let seen = ask(serve(behaviour, SILENT, delay).await, &["n1.example.test"], SHORT).await;
        assert_eq!((seen.name, seen.health), (Some(Answer::Silent), Health::Silent));
    }
}

#[tokio::test]
async fn an_echo_and_a_reply_to_something_else_are_no_answer() {
    let echo: Behaviour = |query| query.to_vec().ok();
    let other_id: Behaviour = |mut query| {
        query.metadata.id ^= 1;
        HONEST(query)
    };
    let other_name: Behaviour = |mut query| {
        query.queries[0].set_name("mail.example.test.".parse().unwrap());
        HONEST(query)
    };
    for behaviour in [echo, other_id, other_name] {
        let server = serve(behaviour, SILENT, Duration::ZERO).await;
        assert_eq!(ask(server, &["n1.example.test"], SHORT).await.health, Health::Silent);
    }
}

#[tokio::test]
async fn a_lost_question_is_sent_again() {
    static HEARD: AtomicUsize = AtomicUsize::new(0);
    let third_time: Behaviour =
        |query| if HEARD.fetch_add(1, Relaxed) == 2 { HONEST(query) } else { None };
    let server = serve(third_time, SILENT, Duration::ZERO).await;
    let wire = Wire { server, deadline: Instant::now() + LONG, tcp_only: false };
    let answer = wire.addresses("n1.example.test", RecordType::A).await;
    assert_eq!(answer, Answer::Found(vec![V4.into()]));
}

#[tokio::test]
async fn what_came_in_time_is_kept() {
    let only_a: Behaviour =
        |query| HONEST(Some(query).filter(|query| query.queries[0].query_type() == RecordType::A)?);
    let server = serve(only_a, SILENT, Duration::from_millis(10)).await;
    let seen = ask(server, &["n1.example.test"], Duration::from_secs(2)).await;
    assert_eq!((seen.name, seen.health), (Some(Answer::Found(vec![V4.into()])), Health::Answers));
    assert_eq!(seen.pointers[&IpAddr::from(V4)], Answer::Silent);
}

#[tokio::test]
async fn finds_a_wildcard_that_has_only_an_ipv6_address() {
    let server = serve(HONEST, SILENT, Duration::ZERO).await;
    let wire = Wire { server, deadline: Instant::now() + LONG, tcp_only: false };
    assert_eq!(decoy(wire, "six.test").await, Answer::Found(vec![V6.into()]));
}

#[tokio::test]
async fn special_names_and_repeated_questions_reach_the_server() {
    static HEARD: AtomicUsize = AtomicUsize::new(0);
    let counting: Behaviour = |query| {
        let mut reply = query.into_response();
        let address = IpAddr::from([192, 0, 2, HEARD.fetch_add(1, Relaxed) as u8]);
        reply.add_answer(Record::from_rdata(reply.queries[0].name().clone(), 60, address.into()));
        reply.to_vec().ok()
    };
    let server = serve(counting, SILENT, Duration::ZERO).await;
    let wire = Wire { server, deadline: Instant::now() + LONG, tcp_only: false };
    let mut last = None;
    for name in ["localhost", "n1.localhost", "n1.invalid", "n1.onion", "n1.local", "n1.local"] {
        let answer = wire.addresses(name, RecordType::A).await;
        let [IpAddr::V4(address)] = *answer.records() else { panic!("{name}: {answer:?}") };
        assert!(address.is_documentation() && Some(address) > last, "{name}: {address}");
        last = Some(address);
    }
}

#[tokio::test]
async fn with_use_vc_only_tcp_is_asked() {
    let server = serve(SILENT, HONEST, Duration::ZERO).await;
    let wire = Wire { server, deadline: Instant::now() + LONG, tcp_only: true };
    let answer = wire.addresses("n1.example.test", RecordType::A).await;
    assert_eq!(answer, Answer::Found(vec![V4.into()]));
}
