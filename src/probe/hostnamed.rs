//! The host's name, for a pod that has only a copy of it: CRI-O gives even a pod on the host's
//! network a UTS namespace of its own.

use std::path::Path;

use anyhow::Result;
use tokio::time::timeout_at;
use zbus::OwnedVariant;

use super::{
    context::Context,
    health::unit::{BUS, PROPERTIES, connect},
};
use crate::root::{Namespace, Root};

const SERVICE: &str = "org.freedesktop.hostname1";

/// The question starts systemd-hostnamed, so it is put only where there is no other way.
pub async fn inform(context: &Context) -> Root {
    let root = &context.root;
    let has_copy = root.live().is_ok_and(|live| {
        live.require(Namespace::Network).is_ok() && live.require(Namespace::Uts).is_err()
    });
    if !has_copy || std::env::var_os("KUBERNETES_SERVICE_HOST").is_none() {
        return root.clone();
    }
    let ask = async { ask(&root.socket(BUS)?).await };
    let answer = timeout_at(context.started + context.share(20), Box::pin(ask)).await;
    root.told(answer.ok().and_then(Result::ok))
}

async fn ask(bus: &Path) -> Result<String> {
    let (path, property) = ("/org/freedesktop/hostname1", (SERVICE, "Hostname"));
    let connection = connect(bus).await?;
    let reply =
        connection.call_method(Some(SERVICE), path, Some(PROPERTIES), "Get", &property).await?;
    Ok(reply.body().deserialize::<OwnedVariant>()?.try_into()?)
}
