//! containerd's database.

use std::os::unix::fs::FileExt;

use super::Lack;
use crate::root::Root;

/// Follows `Open` in bbolt's `db.go`, which starts anew in an empty file.
pub fn damage(root: &Root, path: &str) -> Lack {
    const MAGIC: [u8; 4] = 0xED0C_DAED_u32.to_ne_bytes();
    let judged = root.with_file(path, |file, _| {
        let mut page = [0; 64];
        let mut is_meta =
            |offset| file.read_exact_at(&mut page, offset).is_ok() && page[16..20] == MAGIC;
        let is_valid = [0, 4 << 10, 16 << 10, 64 << 10].into_iter().any(&mut is_meta);
        let page_size = u32::from_ne_bytes(page.as_chunks().0[6]);
        let pages = u64::from_ne_bytes(page.as_chunks().0[7]);
        // The file grows before its first pages say so.
        Ok(match file.metadata()?.len() {
            0 => None,
            _ if !is_valid && page == [0; 64] => Some("is empty but for zero bytes, or cut off"),
            _ if !is_valid => Some("is damaged"),
            length => (length < pages.saturating_mul(page_size.into())).then_some("is cut off"),
        })
    });
    match judged {
        Err(error) if error.is_missing() => Ok(None),
        other => Ok(other?.map(str::to_owned)),
    }
}
