//! The questions to a runtime. None of them changes anything.

use serde_json::Value;

use super::{grpc::Channel, messages::*};
use crate::{
    facts::cri::Answers,
    model::runtime::{Driver, release, shown},
};

pub struct Runtime {
    channel: Channel,
    /// The package of the version of CRI that it speaks.
    api: &'static str,
    version: VersionResponse,
}

impl Runtime {
    /// `None` if it does not serve CRI.
    pub async fn handshake(channel: Channel) -> anyhow::Result<Option<Self>> {
        for api in ["runtime.v1", "runtime.v1alpha2"] {
            if let Some(version) =
                channel.call(&format!("{api}.RuntimeService/Version"), ()).await?
            {
                return Ok(Some(Self { channel, api, version }));
            }
        }
        Ok(None)
    }

    pub async fn answers(&self) -> anyhow::Result<Answers> {
        let method = |name| format!("{}.RuntimeService/{name}", self.api);
        let status: Option<StatusResponse> =
            self.channel.call(&method("Status"), StatusRequest { verbose: true }).await?;
        let status = status.unwrap_or_default();
        let told: Option<RuntimeConfigResponse> =
            self.channel.call(&method("RuntimeConfig"), ()).await?;
        let told = told.and_then(|told| told.linux).map(|linux| linux.cgroup_driver == 0);
        let conditions = status.status.unwrap_or_default().conditions;
        let unmet = |kind| {
            let condition = conditions.iter().find(|it| it.kind == kind && !it.status)?;
            Some(shown(&condition.reason))
        };
        let config = status.info.get("config").and_then(|json| serde_json::from_str(json).ok());
        let config: Value = config.unwrap_or_default();
        let text = |value: &Value| value.as_str().filter(|text| !text.is_empty()).map(shown);
        let driver = |is_systemd| if is_systemd { Driver::Systemd } else { Driver::Cgroupfs };
        Ok(Answers {
            name: shown(&self.version.runtime_name),
            release: release(&self.version.runtime_version),
            not_ready: unmet("RuntimeReady"),
            no_network: unmet("NetworkReady"),
            tells_driver: told.is_some(),
            driver: told.or_else(|| uses_systemd(&config["containerd"])).map(driver),
            root: text(&config["containerdRootDir"]),
            snapshotter: text(&config["containerd"]["snapshotter"]),
            sandbox_image: text(&config["sandboxImage"]),
            unresolved_registry: None,
        })
    }

    pub async fn lacks_image(&self, name: &str) -> anyhow::Result<bool> {
        let request = ImageStatus { image: Some(Image { name: name.to_owned() }) };
        let method = format!("{}.ImageService/ImageStatus", self.api);
        let status: Option<ImageStatus> = self.channel.call(&method, request).await?;
        Ok(status.is_some_and(|status| status.image.is_none()))
    }
}

/// By the options of containerd's default runtime, if that is runc's shim.
fn uses_systemd(containerd: &Value) -> Option<bool> {
    let runtime = &containerd["runtimes"][containerd["defaultRuntimeName"].as_str()?];
    let is_runc = runtime["runtimeType"].as_str()?.starts_with("io.containerd.runc.");
    // The key keeps the letter case that the config gave it.
    let mut options = runtime["options"].as_object().into_iter().flatten();
    is_runc
        .then(|| options.any(|(key, on)| key.eq_ignore_ascii_case("SystemdCgroup") && *on == true))
}
