//! The deployment that ostree has staged, as in its `ostree-sysroot-deploy.c`.

use super::running_words;
use crate::{
    model::{Gap, boot::Entry},
    root::{Root, Watch},
    syntax::{Located, Origin, cmdline, gvariant::Variant},
};

const STAGED: &str = "/run/ostree/staged-deployment";

/// The entry that the shutdown writes. Without a command line of its own, it inherits one.
pub fn staged(root: &Root, current: Option<&Entry>) -> Result<Option<Entry>, Gap> {
    let Some(file) = root.read_optional(STAGED, Watch::Wake)? else { return Ok(None) };
    let state = Variant::dictionary(&file.bytes);
    if state.get("locked").is_some_and(Variant::is_true)
        || root.exists(&format!("{STAGED}-locked"))?
    {
        return Ok(None);
    }
    let target = |key| state.get("target")?.get(key)?.string();
    let (Some(os), Some(name)) = (target("osname"), target("name")) else {
        return Err(Gap::unknown(format!("{STAGED} names no deployment")));
    };
    let deployment = format!("/ostree/deploy/{os}/deploy/{name}");
    let located = |value: String| Located { value, origin: Origin::file(STAGED) };
    let mut words = match (state.get("kargs").and_then(Variant::strings), current) {
        (Some(kargs), _) => kargs.into_iter().flat_map(cmdline::words).map(located).collect(),
        (None, Some(current)) => current.words.clone(),
        (None, None) => running_words(root)?,
    };
    words.retain(|word| cmdline::value(&word.value, "ostree").is_none());
    words.push(located(format!("ostree={deployment}")));

    let modules = format!("{deployment}/usr/lib/modules");
    for release in root.list(&modules, "", Watch::No)? {
        let path = |name| located(format!("{modules}/{release}/{name}"));
        if root.exists(&path("vmlinuz").value)? {
            let initrds = vec![path("initramfs.img")];
            return Ok(Some(Entry { initrds, words, ..Entry::of(path("vmlinuz")) }));
        }
    }
    Err(match root.is_complete() {
        true => Gap::unknown(format!("the staged deployment has no kernel in {modules}")),
        false => Gap::skip("this copy leaves out the staged deployment"),
    })
}
