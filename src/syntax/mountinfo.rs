//! `/proc/PID/mountinfo`, as `proc_pid_mountinfo(5)` describes it.

use std::path::Path;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mount {
    /// `major:minor`.
    pub device: String,
    /// The directory of the file system that shows at `point`: not `/` for most bind mounts.
    pub root: String,
    pub point: String,
    pub fs_type: String,
    pub source: String,
    /// Those of the mount, then those of its file system.
    pub options: Vec<String>,
}

impl Mount {
    pub fn has(&self, option: &str) -> bool {
        self.options.iter().any(|own| own == option)
    }

    /// By its options, or after an I/O error.
    pub fn is_read_only(&self) -> bool {
        self.has("ro") || self.has("emergency_ro")
    }
}

pub fn parse(text: &str) -> Vec<Mount> {
    let mount = |line: &str| {
        let (own, file_system) = line.split_once(" - ")?;
        let [_, _, device, root, point, options, ..] = Vec::from_iter(own.split(' '))[..] else {
            return None;
        };
        let [fs_type, source, more, ..] = Vec::from_iter(file_system.split(' '))[..] else {
            return None;
        };
        Some(Mount {
            device: device.into(),
            root: unescape(root),
            point: unescape(point),
            fs_type: fs_type.into(),
            source: unescape(source),
            options: options.split(',').chain(more.split(',')).map(str::to_owned).collect(),
        })
    };
    text.lines().filter_map(mount).collect()
}

/// The deepest mount above a path without links, and of those in one place the last.
pub fn holding<'a>(mounts: &'a [Mount], path: &str) -> Option<&'a Mount> {
    let above = mounts.iter().filter(|mount| Path::new(path).starts_with(&mount.point));
    above.max_by_key(|mount| mount.point.len())
}

/// The four escapes that the kernel writes, and `getmntent` reads.
pub fn unescape(field: &str) -> String {
    field.replace("\\040", " ").replace("\\011", "\t").replace("\\012", "\n").replace("\\134", "\\")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_mount_in_force() {
        let mounts = "1 0 8:1 / / rw,relatime shared:1 - ext4 /dev/sda1 rw,errors=remount-ro\n\
                      2 1 8:2 / /var/lib/kube rw - ext4 /dev/sda2 ro\n\
                      3 1 8:3 / /my\\040data rw - xfs /dev/sda3 rw\n\
                      4 3 8:3 / /my\\040data ro - xfs /dev/sda3 rw\n";
        let mounts = parse(mounts);
        for (path, point, is_read_only) in [
            ("/var/lib/kubelet", "/", false),
            ("/var/lib/kube/let", "/var/lib/kube", true),
            ("/my data", "/my data", true),
        ] {
            let mount = holding(&mounts, path).unwrap();
            assert_eq!((&*mount.point, mount.is_read_only()), (point, is_read_only));
        }
    }
}
