//! The name of an image. Follows `regexp.go` and `normalize.go` of distribution/reference.

use std::sync::LazyLock;

use regex_lite::Regex;

use super::{Effect, Fault, Setup, shown};
use crate::syntax::Located;

static REFERENCE: LazyLock<Regex> = LazyLock::new(|| {
    let host = r"(([A-Za-z0-9.-]+|\[[0-9A-Fa-f:]+\])(:[0-9]+)?/)?";
    let part = r"[a-z0-9]+(([._]|__|-+)[a-z0-9]+)*";
    let tag_and_digest = r"(:\w[\w.-]*)?(@[A-Za-z0-9+._-]+:[0-9a-fA-F]{32,})?";
    Regex::new(&format!("^{host}{part}(/{part})*{tag_and_digest}$")).expect("a valid pattern")
});

impl Setup {
    /// Notes the image that every pod starts from.
    pub fn starts_pods_from(&mut self, image: Located<String>) {
        if image.value.len() <= 1024 && REFERENCE.is_match(&image.value) {
            self.sandbox_image = Some(image);
            return;
        }
        self.faults.push(Fault::new("sandbox-image", Effect::NoPods, &image.origin).says(
            format!("the sandbox image `{}` is no valid name of an image", shown(&image.value)),
            "Write it as registry/name:tag, with the name in lower case and no scheme.",
        ));
    }
}

/// The registry that an image is pulled from, with its port.
pub fn registry(image: &str) -> &str {
    match image.split_once('/') {
        Some((host, _)) if host.contains(['.', ':']) || host == "localhost" => host,
        _ => "docker.io",
    }
}

/// The version that an image's tag names, as in `kube-apiserver:v1.34.3@sha256:…`.
pub fn version(image: &str) -> Option<crate::model::Version> {
    let (_, tag) = image.split('@').next()?.rsplit('/').next()?.split_once(':')?;
    tag.split('_').next()?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tells_the_registry() {
        let images = ["pause", "rancher/pause:3", "a.test:5000/pause", "localhost/pause"];
        assert_eq!(images.map(registry), ["docker.io", "docker.io", "a.test:5000", "localhost"]);
    }

    #[test]
    fn tells_names_of_images() {
        let digest = format!("quay.io/a/b@sha256:{}", "0a".repeat(32));
        for name in ["pause", "localhost:5000/k8s/pause:3.10", "Reg.test/a_b:V1", &digest] {
            assert!(REFERENCE.is_match(name), "{name}");
        }
        for name in ["https://a.test/pause", "a.test/Pause", "pause:", "pause: 3", "a//b", "a:1:2"]
        {
            assert!(!REFERENCE.is_match(name), "{name}");
        }
    }
}
