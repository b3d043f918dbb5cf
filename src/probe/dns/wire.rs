//! One question to one nameserver, put as glibc puts it (`resolv/res_send.c`).
//!
//! This uses hickory-resolver's clients, which have no cache and no hosts file. Its `Resolver`
//! would answer for `localhost`, `.invalid` and `.onion` without asking, and has no place for the
//! interface of a link-local server.

use std::{
    net::{IpAddr, SocketAddr},
    time::Duration,
};

use hickory_resolver::{
    net::{
        DnsHandle, NetError,
        runtime::TokioRuntimeProvider,
        tcp::TcpClientStream,
        udp::UdpClientStream,
        xfer::{DnsRequestSender, FirstAnswer},
    },
    proto::{
        op::{DnsRequest, DnsRequestOptions, DnsResponse, Query, ResponseCode},
        rr::{Name, RData, RecordType},
    },
};
use tokio::time::{Instant, timeout_at};

use crate::{facts::dns::Answer, model::names::normal_domain};

/// A packet may be lost, or a local stub in mid-restart. So a question goes out this many times.
const SENDS: u8 = 3;
const RESEND_AFTER: Duration = Duration::from_millis(500);

#[derive(Clone, Copy)]
pub struct Wire {
    pub server: SocketAddr,
    pub deadline: Instant,
    pub tcp_only: bool,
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
        let mut options = DnsRequestOptions::default();
        options.use_edns = false;
        options.retry_interval = RESEND_AFTER;
        let request = DnsRequest::from_query(query, options);
        let first = match self.tcp_only {
            true => timeout_at(self.deadline, Box::pin(self.over_tcp(request.clone()))).await,
            false => Ok(self.over_udp(request.clone()).await),
        };
        let response = match first.unwrap_or(Err(NetError::Timeout)) {
            Ok(response) if response.truncation => {
                match timeout_at(self.deadline, Box::pin(self.over_tcp(request))).await {
                    Ok(Ok(response)) if !response.truncation => response,
                    _ => return Answer::Failure("a truncated reply, and none over TCP".into()),
                }
            }
            Ok(response) => response,
            Err(_) => return Answer::Silent,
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

    fn time_left(self) -> Duration {
        self.deadline.saturating_duration_since(Instant::now())
    }

    async fn over_udp(self, request: DnsRequest) -> Result<DnsResponse, NetError> {
        let mut client = UdpClientStream::builder(self.server, TokioRuntimeProvider::new())
            .with_timeout(Some(self.time_left()))
            .with_max_retries(SENDS)
            // The kernel's range keeps clear of the NodePorts.
            .with_os_port_selection(true)
            .build();
        client.send_message(request).first_answer().await
    }

    async fn over_tcp(self, request: DnsRequest) -> Result<DnsResponse, NetError> {
        // The connection's task ends when the last clone of this is dropped.
        let runtime = TokioRuntimeProvider::new();
        let client =
            TcpClientStream::exchange(self.server, None, self.time_left(), None, runtime.clone());
        client.await?.send(request).first_answer().await
    }
}
