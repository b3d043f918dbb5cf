//! Asks a metadata service, and picks the few harmless fields from what it says.

use std::time::Duration;

use anyhow::{Context as _, anyhow, ensure};
use hyper::{Request, Response, Uri};
use serde_json::Value;
use tokio::time::{Instant, sleep_until};

use crate::{
    facts::cloud::{AzureVm, CloudVm, Provider},
    model::Gap,
    probe::http::{Connection, retry_after},
    root::Root,
};

const AZURE_PATH: &str = "/metadata/instance?api-version=2021-02-01";
pub const OPENSTACK_PATH: &str = "/openstack/2012-08-10/meta_data.json";
const LIMIT_MIB: usize = 1;
/// Azure allows a VM five requests a second, among all its agents.
const RETRIES: [Duration; 3] =
    [Duration::from_millis(300), Duration::from_millis(600), Duration::from_millis(1200)];

/// With no provider, tries Azure's path and then OpenStack's.
pub async fn ask(
    root: &Root,
    base: &str,
    provider: Option<Provider>,
    by: Instant,
) -> Result<CloudVm, Gap> {
    let answer = match provider {
        Some(provider) => with_retries(root, base, provider, by).await,
        None => match get(root, base, Provider::Azure, by).await {
            Ok(reply) if reply.status() == 404 => {
                with_retries(root, base, Provider::OpenStack, by).await
            }
            Ok(reply) if reply.status().is_success() => decode(Provider::Azure, &reply),
            Ok(_) => with_retries(root, base, Provider::Azure, by).await,
            Err(why) => Err(why),
        },
    };
    answer.map_err(|why| Gap::unknown(format!("cannot ask the metadata service: {why}")))
}

async fn with_retries(
    root: &Root,
    base: &str,
    provider: Provider,
    by: Instant,
) -> anyhow::Result<CloudVm> {
    let mut waits = RETRIES.into_iter();
    loop {
        let reply = get(root, base, provider, by).await?;
        let passing = matches!(reply.status().as_u16(), 404 | 410 | 429 | 500..);
        let asked = retry_after(&reply);
        let least = asked.unwrap_or(u16::from(reply.status() == 429));
        let wait = waits.next().map(|wait| wait.max(Duration::from_secs(least.into())));
        match wait.map(|wait| Instant::now() + wait).filter(|at| passing && *at < by) {
            Some(at) => sleep_until(at).await,
            None => return decode(provider, &reply),
        }
    }
}

async fn get(
    root: &Root,
    base: &str,
    provider: Provider,
    by: Instant,
) -> anyhow::Result<Response<Vec<u8>>> {
    let url: Uri = base.parse().map_err(|_| anyhow!("cloud.metadata_url is no URL"))?;
    let prefix = url.path().trim_end_matches('/');
    let request = match provider {
        Provider::Azure => Request::get(format!("{prefix}{AZURE_PATH}")).header("Metadata", "true"),
        _ => Request::get(format!("{prefix}{OPENSTACK_PATH}")),
    };
    Connection::open(root, &url, None, by).await?.send(request.body("".into()), LIMIT_MIB).await
}

fn decode(provider: Provider, reply: &Response<Vec<u8>>) -> anyhow::Result<CloudVm> {
    ensure!(reply.status().is_success(), "it answers {}", reply.status());
    let json =
        serde_json::from_slice(reply.body()).map_err(|_| anyhow!("its answer is not JSON"))?;
    machine(provider, &json).context("its answer names no instance")
}

pub fn machine(provider: Provider, json: &Value) -> Option<CloudVm> {
    if provider == Provider::OpenStack {
        return Some(CloudVm::OpenStack { name: json["name"].as_str()?.into() });
    }
    let text = |path| json["compute"].pointer(path).and_then(Value::as_str).unwrap_or_default();
    let managed = !text("/storageProfile/osDisk/managedDisk/id").is_empty();
    let unmanaged = !text("/storageProfile/osDisk/vhd/uri").is_empty();
    let vm = AzureVm {
        name: text("/name").into(),
        computer_name: text("/osProfile/computerName").into(),
        scale_set: text("/vmScaleSetName").into(),
        location: text("/location").into(),
        zone: text("/zone").into(),
        resource_group: text("/resourceGroupName").into(),
        subscription: text("/subscriptionId").into(),
        managed_disks: (managed || unmanaged).then_some(managed),
    };
    (!vm.name.is_empty()).then_some(CloudVm::Azure(vm))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::probe::http::mock::{Mock, STALL};

    const VM: &str = r#"{"compute": {"name": "vm1", "userData": "canary",
        "storageProfile": {"osDisk": {"managedDisk": {"id": ""}, "vhd": {"uri": "https://x"}}}}}"#;

    fn within(millis: u64) -> Instant {
        Instant::now() + Duration::from_millis(millis)
    }

    async fn azure(mock: &Mock, by: Instant) -> String {
        format!("{:?}", ask(&mock.root(), &mock.url, Some(Provider::Azure), by).await)
    }

    #[tokio::test]
    async fn asks_azure_as_it_requires_and_retries() {
        let mock = Mock::script(&[(410, ""), (500, ""), (200, VM)]);
        let vm = azure(&mock, within(60_000)).await;
        assert!(vm.contains("vm1") && vm.contains("Some(false)") && !vm.contains("canary"), "{vm}");
        let requests = mock.take();
        assert_eq!(requests.len(), 3);
        assert!(requests[0].starts_with("GET /metadata/instance?api-version=2021-02-01 "));
        assert!(requests[0].contains("metadata: true\r\n"));
    }

    #[tokio::test]
    async fn says_what_is_wrong_with_an_answer_and_quotes_none() {
        let huge = " ".repeat((1 << 20) + 1);
        for (answer, says) in [
            ((400, "canary"), "400"),
            ((200, "canary"), "not JSON"),
            ((200, r#"{"compute": "canary"}"#), "no instance"),
            ((200, &*huge), "larger than 1 MiB"),
        ] {
            let why = azure(&Mock::script(&[answer]), within(60_000)).await;
            assert!(why.contains("Unknown") && why.contains(says), "{why}");
            assert!(!why.contains("canary"));
        }
    }

    #[tokio::test]
    async fn a_stall_in_mid_reply_is_unknown_and_passes() {
        let mock = Mock::script(&[(STALL, VM), (200, VM)]);
        assert!(azure(&mock, within(500)).await.contains("no complete answer in time"));
        assert!(azure(&mock, within(60_000)).await.contains("vm1"));
    }

    #[tokio::test]
    async fn finds_out_which_cloud_answers() {
        let mock = Mock::script(&[(404, ""), (200, r#"{"name": "Web_1", "admin_pass": "x"}"#)]);
        let machine = ask(&mock.root(), &mock.url, None, within(60_000)).await;
        assert_eq!(machine, Ok(CloudVm::OpenStack { name: "Web_1".into() }));
        assert!(mock.take()[1].contains(OPENSTACK_PATH));
    }
}
