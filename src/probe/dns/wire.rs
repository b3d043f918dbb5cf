//! One question to one nameserver. This uses hickory's transports without its resolver on top,
//! which would cache, read `/etc/hosts`, and answer some names itself.

use std::net::{IpAddr, SocketAddr};

use futures_util::StreamExt;
use hickory_net::{
    DnsHandle, NetError,
    proto::{
        op::{DnsRequest, DnsRequestOptions, DnsResponse, Query, ResponseCode},
        rr::{Name, RData, RecordType},
    },
    runtime::TokioRuntimeProvider,
    tcp::TcpClientStream,
    udp::UdpClientStream,
    xfer::DnsRequestSender,
};
use tokio::time::{Instant, timeout_at};

use crate::facts::dns::{Answer, normal_domain};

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
        // Without EDNS, as glibc asks.
        let mut options = DnsRequestOptions::default();
        options.use_edns = false;
        let request = DnsRequest::from_query(query, options);
        let response = match timeout_at(self.deadline, self.over_udp(request.clone())).await {
            Ok(Some(Ok(response))) if response.truncation => {
                match timeout_at(self.deadline, Box::pin(self.over_tcp(request))).await {
                    Ok(Some(Ok(response))) if !response.truncation => response,
                    _ => return Answer::Failure("a truncated reply, and none over TCP".into()),
                }
            }
            Ok(Some(Ok(response))) => response,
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

    /// It sends again when a packet is lost, and passes over what is not a reply to it.
    async fn over_udp(self, request: DnsRequest) -> Option<Result<DnsResponse, NetError>> {
        let builder = UdpClientStream::builder(self.server, TokioRuntimeProvider::new());
        builder.with_os_port_selection(true).build().send_message(request).next().await
    }

    async fn over_tcp(self, request: DnsRequest) -> Option<Result<DnsResponse, NetError>> {
        // The connection's task ends when the provider is dropped.
        let (provider, left) = (TokioRuntimeProvider::new(), self.deadline - Instant::now());
        let exchange = TcpClientStream::exchange(self.server, None, left, None, provider.clone());
        exchange.await.ok()?.send(request).next().await
    }
}
