//! A way through an HTTP proxy.

use anyhow::{Result, bail, ensure};
use base64::{Engine, prelude::BASE64_STANDARD};
use percent_encoding::percent_decode_str;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};

const MAX_REPLY: usize = 8192;

/// False where the proxy asks for a password, or another one. `login` is as a URL has it.
pub async fn tunnel(stream: &mut TcpStream, target: &str, login: Option<&str>) -> Result<bool> {
    let login =
        login.map(|login| BASE64_STANDARD.encode(Vec::from_iter(percent_decode_str(login))));
    let login = login.map(|it| format!("Proxy-Authorization: Basic {it}\r\n")).unwrap_or_default();
    let request = format!("CONNECT {target} HTTP/1.1\r\nHost: {target}\r\n{login}\r\n");
    stream.write_all(request.as_bytes()).await?;
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") {
        ensure!(head.len() < MAX_REPLY, "its answer is not a proxy's");
        head.push(stream.read_u8().await?);
    }
    let status = String::from_utf8_lossy(&head).split(' ').nth(1).and_then(|it| it.parse().ok());
    match status {
        Some(200_u16) => Ok(true),
        Some(407) => Ok(false),
        Some(status) => bail!("it answers {status}"),
        None => bail!("its answer is not a proxy's"),
    }
}
