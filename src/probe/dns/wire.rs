//! One question to one nameserver, put as glibc puts it. A resolver library would cache, read
//! `/etc/hosts`, and answer some names itself.

use std::{
    io,
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr},
    time::Duration,
};

use hickory_proto::{
    op::{Message, MessageType, Query, ResponseCode},
    rr::{Name, RData, RecordType},
};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpStream, UdpSocket},
    time::{Instant, timeout, timeout_at},
};

use crate::{facts::dns::Answer, model::names::normal_domain};

/// A packet may be lost, or a local stub in mid-restart. So a question goes out again after each of
/// these.
const RESEND: [Duration; 2] = [Duration::from_millis(333), Duration::from_millis(667)];
/// Without EDNS a reply should have at most 512 bytes, but glibc takes more.
const LARGEST_DATAGRAM: usize = 4096;

#[derive(Clone, Copy)]
pub struct Wire {
    pub server: SocketAddr,
    pub deadline: Instant,
}

impl Wire {
    pub async fn addresses(self, name: &str, kind: RecordType) -> Answer<IpAddr> {
        let Ok(name) = Name::from_ascii(format!("{name}.")) else { return Answer::NoSuchName };
        self.ask(Query::query(name, kind), RData::ip_addr).await
    }

    pub async fn names(self, address: IpAddr) -> Answer<String> {
        let name = |data: &RData| match data {
            RData::PTR(name) => Some(normal_domain(&name.to_ascii())),
            _ => None,
        };
        self.ask(Query::query(address.into(), RecordType::PTR), name).await
    }

    async fn ask<T: Ord>(self, query: Query, record: fn(&RData) -> Option<T>) -> Answer<T> {
        let mut request = Message::query();
        request.add_query(query).metadata.recursion_desired = true;
        let response = match timeout_at(self.deadline, self.over_udp(&request)).await {
            Ok(Ok(response)) if response.truncation => {
                match timeout_at(self.deadline, Box::pin(self.over_tcp(&request))).await {
                    Ok(Ok(Some(response))) if !response.truncation => response,
                    _ => return Answer::Failure("a truncated reply, and none over TCP".into()),
                }
            }
            Ok(Ok(response)) => response,
            _ => return Answer::Silent,
        };
        let mut records: Vec<_> = response.answers.iter().filter_map(|r| record(&r.data)).collect();
        records.sort_unstable();
        records.dedup();
        match response.response_code {
            ResponseCode::NoError if records.is_empty() => Answer::NoRecord,
            ResponseCode::NoError => Answer::Found(records),
            ResponseCode::NXDomain => Answer::NoSuchName,
            ResponseCode::ServFail => Answer::Failure("SERVFAIL".into()),
            ResponseCode::Refused => Answer::Failure("REFUSED".into()),
            other => Answer::Failure(format!("error code {}", u16::from(other))),
        }
    }

    async fn over_udp(self, request: &Message) -> io::Result<Message> {
        let any: IpAddr = match self.server {
            SocketAddr::V4(_) => Ipv4Addr::UNSPECIFIED.into(),
            SocketAddr::V6(_) => Ipv6Addr::UNSPECIFIED.into(),
        };
        let socket = UdpSocket::bind(SocketAddr::new(any, 0)).await?;
        let bytes = request.to_vec().map_err(io::Error::other)?;
        for wait in RESEND {
            socket.send_to(&bytes, self.server).await?;
            if let Ok(reply) = timeout(wait, self.receive(&socket, request)).await {
                return reply;
            }
        }
        socket.send_to(&bytes, self.server).await?;
        self.receive(&socket, request).await
    }

    /// Passes over what is not the server's reply to the request.
    async fn receive(self, socket: &UdpSocket, request: &Message) -> io::Result<Message> {
        let mut buffer = vec![0; LARGEST_DATAGRAM];
        loop {
            let (length, from) = socket.recv_from(&mut buffer).await?;
            let is_server = (from.ip(), from.port()) == (self.server.ip(), self.server.port());
            if let Some(reply) = reply_to(request, &buffer[..length]).filter(|_| is_server) {
                return Ok(reply);
            }
        }
    }

    async fn over_tcp(self, request: &Message) -> io::Result<Option<Message>> {
        let bytes = request.to_vec().map_err(io::Error::other)?;
        let mut stream = TcpStream::connect(self.server).await?;
        stream.write_all(&[&(bytes.len() as u16).to_be_bytes(), &bytes[..]].concat()).await?;
        let mut reply = vec![0; stream.read_u16().await?.into()];
        stream.read_exact(&mut reply).await?;
        Ok(reply_to(request, &reply))
    }
}

/// A refusal may leave the question out.
fn reply_to(request: &Message, bytes: &[u8]) -> Option<Message> {
    Message::from_vec(bytes).ok().filter(|reply| {
        (reply.id, reply.message_type) == (request.id, MessageType::Response)
            && reply.queries.iter().all(|query| request.queries.contains(query))
    })
}
