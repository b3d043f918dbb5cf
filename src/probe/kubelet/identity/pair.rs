//! A client certificate with its key, as Go's `tls.X509KeyPair` loads them.

use std::time::SystemTime;

use crate::{
    facts::kubelet::{Certificate, Subject, Unusable},
    probe::kubelet_state::pem,
    root::{File, Root},
    syntax::{Origin, x509},
};

/// `key` is `None` where a copy leaves it out.
pub fn load(root: &Root, certificate: &[u8], key: Option<&[u8]>) -> Result<Subject, Unusable> {
    let chain = x509::certificates(certificate).map_err(|it| Unusable(format!("it {it}")))?;
    let own = &chain[0];
    match key.and_then(|key| pem::key_problem(root, key, own)) {
        Some(problem) if key == Some(certificate) => Err(Unusable(format!("it {problem}"))),
        Some(problem) => Err(Unusable(format!("its key {problem}"))),
        None => Ok(Subject {
            node_name: (own.common_name.as_deref())
                .and_then(|name| Some(name.strip_prefix("system:node:")?.to_owned())),
            in_nodes_group: own.organizations.iter().any(|name| name == "system:nodes"),
            not_before: own.not_before,
            not_after: own.not_after,
            chain,
        }),
    }
}

/// `key` is as for `load`.
pub fn of_file(root: &Root, file: &File, key: Option<&[u8]>) -> Certificate {
    Certificate {
        origin: Origin::file(&file.path),
        content: load(root, &file.bytes, key),
        needed_at_start: None,
        written: written(root, file),
    }
}

/// When a file was written, or the link to it was made.
pub fn written(root: &Root, file: &File) -> Option<SystemTime> {
    let link = root.link_metadata(&file.path).ok().and_then(|meta| meta.modified().ok());
    file.meta.modified().ok().max(link)
}
