//! The start of an ext2, ext3, ext4 or XFS file system: `struct ext4_super_block` and
//! `struct xfs_dsb` in Linux.

/// The bytes of a device that hold either.
pub const LENGTH: usize = 2048;
pub const TYPES: [&str; 4] = ["ext2", "ext3", "ext4", "xfs"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Superblock {
    pub fs_type: &'static str,
    pub uuid: String,
    pub label: String,
    /// It has no inode in use but those that `mkfs` makes. The count lags while it is mounted.
    pub is_empty: bool,
    /// What ext3 and ext4 take for `data=` unless they are told otherwise.
    pub data_mode: Option<&'static str>,
    pub allows_project_quota: bool,
}

pub fn parse(bytes: &[u8]) -> Option<Superblock> {
    let bytes = bytes.get(..LENGTH)?;
    if bytes.starts_with(b"XFSB") { xfs(bytes) } else { ext(&bytes[1024..]) }
}

fn xfs(bytes: &[u8]) -> Option<Superblock> {
    let number = |at: usize| bytes[at..].first_chunk().copied().map(u64::from_be_bytes);
    Some(Superblock {
        fs_type: "xfs",
        uuid: uuid(&bytes[32..48]),
        label: label(&bytes[108..120]),
        is_empty: number(128)?.saturating_sub(number(136)?) <= 3,
        data_mode: None,
        allows_project_quota: true,
    })
}

fn ext(bytes: &[u8]) -> Option<Superblock> {
    const HAS_JOURNAL: u32 = 0x4;
    const ORPHAN_FILE: u32 = 0x1000;
    const NEEDS_RECOVERY: u32 = 0x4;
    const PROJECT: u32 = 0x2000;
    const INCOMPAT_OF_EXT3: u32 = 0x16;
    const RO_COMPAT_OF_EXT3: u32 = 0x7;
    if bytes[56..58] != [0x53, 0xef] {
        return None;
    }
    let number = |at: usize| bytes[at..].first_chunk().copied().map(u32::from_le_bytes);
    let (compat, incompat, ro_compat) = (number(92)?, number(96)?, number(100)?);
    let is_ext4 = incompat & !INCOMPAT_OF_EXT3 != 0 || ro_compat & !RO_COMPAT_OF_EXT3 != 0;
    let has_journal = compat & HAS_JOURNAL != 0;
    // Ten are reserved, and then comes lost+found.
    let own = 11 + u32::from(compat & ORPHAN_FILE != 0) + u32::from(ro_compat & PROJECT != 0);
    let data_mode = match number(256)? & 0x60 {
        0x20 => "journal",
        0x60 => "writeback",
        _ => "ordered",
    };
    Some(Superblock {
        fs_type: match (is_ext4, has_journal) {
            (true, _) => "ext4",
            (false, true) => "ext3",
            (false, false) => "ext2",
        },
        uuid: uuid(&bytes[104..120]),
        label: label(&bytes[120..136]),
        is_empty: incompat & NEEDS_RECOVERY == 0 && number(0)?.saturating_sub(number(16)?) <= own,
        data_mode: has_journal.then_some(data_mode),
        allows_project_quota: ro_compat & PROJECT != 0,
    })
}

fn uuid(bytes: &[u8]) -> String {
    [0..4, 4..6, 6..8, 8..10, 10..16].map(|part| hex::encode(&bytes[part])).join("-")
}

fn label(bytes: &[u8]) -> String {
    let name = bytes.split(|&byte| byte == 0).next().unwrap_or_default();
    String::from_utf8_lossy(name).trim_end().to_owned()
}
