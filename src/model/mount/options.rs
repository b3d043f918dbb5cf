//! The options that `mount` and the common file systems take, in any kernel from 3.10 on.
//! Follows libmount's `optmap.c`, and each file system's table of parameters in Linux.

use super::{Entry, Flaw, word};
use crate::model::Version;

/// Those of libmount, and of every file system.
const COMMON: &str = "defaults auto noauto nofail _netdev comment user nouser users nousers owner \
    noowner group nogroup loop offset sizelimit encryption helper uhelper ro rw exec noexec suid \
    nosuid dev nodev sync async dirsync remount bind rbind move silent loud mand nomand atime \
    noatime diratime nodiratime relatime norelatime strictatime nostrictatime lazytime nolazytime \
    iversion noiversion symfollow nosymfollow shared rshared slave rslave private rprivate \
    unbindable runbindable context fscontext defcontext rootcontext seclabel smackfsdef \
    smackfsdefault smackfsfloor smackfshat smackfsroot smackfstransmute";
const EXT: &str = "bsddf minixdf grpid bsdgroups nogrpid sysvgroups resgid resuid sb errors \
    nouid32 debug oldalloc orlov user_xattr nouser_xattr acl noacl noload norecovery nobh bh \
    commit min_batch_time max_batch_time journal journal_dev journal_path journal_checksum \
    nojournal_checksum journal_async_commit abort data data_err usrjquota grpjquota jqfmt \
    grpquota noquota quota usrquota prjquota barrier nobarrier i_version dax stripe delalloc \
    nodelalloc warn_on_error nowarn_on_error debug_want_extra_isize mblk_io_submit \
    nomblk_io_submit block_validity noblock_validity inode_readahead_blks journal_ioprio \
    auto_da_alloc noauto_da_alloc dioread_nolock nodioread_nolock dioread_lock discard nodiscard \
    init_itable noinit_itable max_dir_size_kb test_dummy_encryption inlinecrypt nombcache \
    no_mbcache prefetch_block_bitmaps no_prefetch_block_bitmaps mb_optimize_scan check nocheck \
    reservation noreservation";
const XFS: &str = "logbufs logbsize logdev rtdev biosize wsync noalign swalloc sunit swidth nouuid \
    mtpt grpid nogrpid bsdgroups sysvgroups allocsize norecovery inode64 inode32 ikeep noikeep \
    largeio nolargeio attr2 noattr2 filestreams quota noquota usrquota grpquota prjquota uquota \
    gquota pquota uqnoenforce gqnoenforce pqnoenforce qnoenforce discard nodiscard dax barrier \
    nobarrier delaylog nodelaylog ihashsize irixsgid osyncisdsync osyncisosync max_open_zones \
    lifetime nolifetime max_atomic_write errortag";
const TMPFS: &str = "size nr_blocks nr_inodes mode uid gid huge mpol inode32 inode64 noswap quota \
    usrquota grpquota usrquota_block_hardlimit usrquota_inode_hardlimit grpquota_block_hardlimit \
    grpquota_inode_hardlimit casefold strict_encoding";
const VFAT: &str = "check uid gid umask dmask fmask allow_utime codepage usefree nocase quiet \
    showexec debug sys_immutable flush tz time_offset errors discard nfs dos1xfloppy conv fat \
    blocksize cvf_format cvf_options posix iocharset shortname utf8 uni_xlate nonumtail rodir";
const BTRFS: &str = "acl noacl autodefrag noautodefrag barrier nobarrier clear_cache commit \
    compress compress-force datacow nodatacow datasum nodatasum degraded device discard nodiscard \
    enospc_debug noenospc_debug fatal_errors flushoncommit noflushoncommit inode_cache \
    noinode_cache max_inline metadata_ratio rescan_uuid_tree skip_balance space_cache \
    nospace_cache ssd nossd ssd_spread nossd_spread subvol subvolid subvolrootid thread_pool \
    treelog notreelog user_subvol_rm_allowed rescue nologreplay norecovery usebackuproot recovery \
    alloc_start check_int check_int_data check_int_print_mask fragment ref_verify";

/// With a kernel that no longer has them.
const REMOVED: [(&str, &str, (u32, u32)); 2] = [
    (XFS, "barrier nobarrier delaylog nodelaylog ihashsize irixsgid osyncisdsync", (4, 19)),
    (EXT, "noacl nouser_xattr", (6, 1)),
];

fn listed(list: &str, name: &str) -> bool {
    list.split(' ').any(|known| known == name)
}

fn table(fs_type: &str) -> Option<&'static str> {
    match fs_type {
        "ext2" | "ext3" | "ext4" => Some(EXT),
        "xfs" => Some(XFS),
        "tmpfs" => Some(TMPFS),
        "vfat" => Some(VFAT),
        "btrfs" => Some(BTRFS),
        _ => None,
    }
}

/// Whether this type is known to be mounted from a disk or an image.
pub fn needs_disk(fs_type: &str) -> bool {
    table(fs_type).is_some_and(|table| table != TMPFS)
}

/// The first option that is refused. Those `in_force` are taken, since a vendor's kernel has more.
pub fn refused(
    entry: &Entry,
    fs_type: &str,
    kernel: Option<Version>,
    in_force: &[String],
) -> Option<Flaw> {
    let table = table(fs_type)?;
    let is_removed = |name| {
        REMOVED.iter().any(|(of, names, since)| {
            let is_late = kernel.is_some_and(|kernel| (kernel.major, kernel.minor) >= *since);
            *of == table && is_late && listed(names, name)
        })
    };
    // A comma within quotes parts no options.
    let mut is_quoted = false;
    for option in &entry.options {
        let was_quoted = is_quoted;
        is_quoted ^= option.matches('"').count() % 2 == 1;
        let (name, value) = option.split_once('=').unwrap_or((option, ""));
        let is_for_mount = ["x-", "X-", "verity."].iter().any(|start| name.starts_with(start));
        if was_quoted || name.is_empty() || is_for_mount || listed(COMMON, name) {
            continue;
        }
        let is_known = listed(table, name);
        let is_taken = if is_known {
            !is_removed(name) && takes(table, name, value)
        } else {
            in_force.iter().any(|own| own.split('=').next() == Some(name))
        };
        if !is_taken {
            let is_known = is_known && !is_removed(name);
            return Some(Flaw::BadOption { option: word(name), fs_type: fs_type.into(), is_known });
        }
    }
    None
}

fn takes(table: &str, name: &str, value: &str) -> bool {
    let is_in = |text: &str, radix| !text.is_empty() && text.chars().all(|c| c.is_digit(radix));
    let is_number = |text: &str| text.strip_prefix("0x").map_or(is_in(text, 10), |x| is_in(x, 16));
    // As the kernel's `memparse`.
    let is_size =
        |text: &str| is_number(text.strip_suffix(|c| "kKmMgGtTpPeE".contains(c)).unwrap_or(text));
    match name {
        "errors" => listed("continue panic remount-ro", value),
        "data" => listed("journal ordered writeback", value),
        "jqfmt" => listed("vfsold vfsv0 vfsv1", value),
        "commit" | "stripe" | "logbufs" | "subvolid" => is_number(value),
        "discard" => value.is_empty() || table == BTRFS,
        "size" => is_size(value.strip_suffix('%').unwrap_or(value)),
        "nr_inodes" | "nr_blocks" => is_size(value),
        "mode" | "umask" | "dmask" | "fmask" => is_in(value, 8),
        _ => true,
    }
}
