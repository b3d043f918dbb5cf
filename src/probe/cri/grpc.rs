//! Single gRPC calls on a Unix socket, with a limit on each answer's size.

use std::{io, path::Path};

use anyhow::{Context, bail, ensure};
use h2::client::SendRequest;
use hyper::{Request, body::Bytes};
use prost::Message;
use tokio::{net::UnixStream, task::AbortHandle};

const MAX_ANSWER: usize = 1 << 20;
/// A flag for compression, and the length.
const PREFIX: usize = 5;

pub struct Channel {
    sender: SendRequest<Bytes>,
    driver: AbortHandle,
}

impl Drop for Channel {
    fn drop(&mut self) {
        self.driver.abort();
    }
}

impl Channel {
    pub async fn open(socket: &Path) -> io::Result<Self> {
        let stream = UnixStream::connect(socket).await?;
        let (sender, driver) = h2::client::handshake(stream).await.map_err(io::Error::other)?;
        Ok(Self { sender, driver: tokio::spawn(driver).abort_handle() })
    }

    /// `None` if the server has no such method. An error does not quote the server.
    pub async fn call<T: Message + Default>(
        &self,
        method: &str,
        message: impl Message,
    ) -> anyhow::Result<Option<T>> {
        let request = Request::post(format!("http://localhost/{method}"))
            .header("content-type", "application/grpc")
            .header("te", "trailers");
        let mut frame = vec![0];
        frame.extend(u32::try_from(message.encoded_len())?.to_be_bytes());
        message.encode(&mut frame)?;
        let (response, mut stream) =
            self.sender.clone().ready().await?.send_request(request.body(())?, false)?;
        // A server may answer, and close the stream, before it has the message.
        stream.send_data(frame.into(), true).ok();
        let (head, mut body) = response.await?.into_parts();
        let mut bytes = Vec::new();
        let mut fields = head.headers;
        if !fields.contains_key("grpc-status") {
            while let Some(data) = body.data().await.transpose()? {
                ensure!(bytes.len() + data.len() <= MAX_ANSWER, "its answer is larger than 1 MiB");
                body.flow_control().release_capacity(data.len())?;
                bytes.extend_from_slice(&data);
            }
            fields = body.trailers().await?.unwrap_or_default();
        }
        match fields.get("grpc-status").and_then(|code| code.to_str().ok()?.parse::<u8>().ok()) {
            Some(0) => Ok(Some(T::decode(bytes.get(PREFIX..).context("its answer is empty")?)?)),
            Some(12) => Ok(None),
            Some(code) => bail!("it answers with the gRPC error {code}"),
            None => bail!("its answer is not gRPC"),
        }
    }
}
