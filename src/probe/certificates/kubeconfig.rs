//! A kubeconfig's client certificate and key, as client-go's `clientcmd` finds them.

use base64::{Engine, prelude::BASE64_STANDARD};

use super::pem::{Pem, Stop};
use crate::{
    model::{Gap, path::beside},
    root::Root,
    syntax::{
        Origin,
        kubeconfig::current,
        x509::Damage,
        yaml::{self, Node},
    },
};

/// Both are `None` for a user with a token or a plugin.
#[derive(Default)]
pub struct Client {
    pub certificate: Option<Pem>,
    pub key: Option<Pem>,
}

/// Unless it is the platform's `own`, it may lean on its pod: on other paths, or on `--master`.
pub fn client(root: &Root, file: &Pem, own: bool) -> Result<Client, Stop> {
    let path = &file.origin.path;
    if let Some(damage) = Damage::of_text(&file.bytes) {
        return Err(Stop::unusable(file.origin.clone(), damage));
    }
    let refuse = |line, why: String| {
        Stop::unusable(Origin::line(path, line), Damage::with_ending(why, &file.bytes))
    };
    let tree = yaml::parse(&file.bytes).map_err(|error| {
        if error.over_limit {
            return Stop::Unseen(Gap::past_limit(path, error));
        }
        refuse(error.line, format!("does not parse: {}", error.cause))
    })?;
    let cluster = current(&tree, "cluster").filter(|cluster| text(cluster, "server").is_some());
    let user = current(&tree, "user").filter(|user| !user.entries().is_empty());
    let (Some(cluster), Some(user)) = (cluster, user) else {
        let line = tree.entry("current-context").map_or(1, |entry| entry.line);
        let why = "has no current-context with a server and a user";
        return if own { Err(refuse(line, why.into())) } else { Ok(Client::default()) };
    };
    let pem = |node: &Node, name: &str| {
        let field = format!("{name}-data");
        let Some(data) = text(node, &field) else {
            let named = text(node, name).map(|named| beside(path, named));
            return named.map_or(Ok(None), |named| Pem::read(root, &named, own));
        };
        let line = node.entry(&field).map_or(1, |entry| entry.line);
        let bytes = BASE64_STANDARD.decode(data.replace(['\r', '\n'], ""));
        let bytes = bytes.map_err(|_| refuse(line, format!("has a {field} that is not base64")))?;
        Ok(Some(Pem { bytes, origin: Origin::line(path, line), field: Some(field) }))
    };
    pem(cluster, "certificate-authority")?.map(|ca| ca.certificates()).transpose()?;
    let certificate = pem(user, "client-certificate")?;
    if certificate.is_some() && text(user, "client-key-data").or(text(user, "client-key")).is_none()
    {
        return Err(refuse(user.line, "has a client certificate and no key".into()));
    }
    Ok(Client { certificate, key: pem(user, "client-key")? })
}

fn text<'a>(node: &'a Node, key: &str) -> Option<&'a str> {
    node.get(key)?.as_str().filter(|text| !text.is_empty())
}
