//! `/etc/fstab`, as systemd's generator reads it through `getmntent`.

use super::numbered;

/// A missing field is empty. Octal escapes such as `\040` stay as written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pub source: String,
    pub target: String,
    pub fs_type: String,
    pub options: Vec<String>,
    /// libmount takes it too, which wants a type, and only numbers after the options.
    pub is_well_formed: bool,
    pub line: u32,
}

impl Entry {
    /// Whether it is mounted, or swapped on, at boot. Of `auto` and `noauto` the last counts.
    pub fn is_automatic(&self) -> bool {
        let last = self.options.iter().rfind(|option| matches!(option.as_str(), "auto" | "noauto"));
        last.is_none_or(|option| option == "auto")
    }
}

pub fn parse(text: &str) -> Vec<Entry> {
    let entry = |(line, text): (u32, &str)| {
        let mut fields = text.split_ascii_whitespace();
        let source = fields.next().filter(|field| !field.starts_with('#'))?.to_owned();
        let mut field = || fields.next().unwrap_or_default().to_owned();
        let (target, fs_type) = (field(), field());
        let options = field().split_terminator(',').map(str::to_owned).collect();
        let is_well_formed =
            !fs_type.is_empty() && fields.take(2).all(|field| field.parse::<i32>().is_ok());
        Some(Entry { source, target, fs_type, options, is_well_formed, line })
    };
    numbered(text).filter_map(entry).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_entries_and_their_options() {
        let entries =
            parse(" # off\r\n\r\n/swap.img\tnone swap sw 0 0\r\nUUID=1 none swap sw,noauto\n");
        let seen: Vec<_> =
            entries.iter().map(|e| (e.line, &*e.fs_type, e.is_automatic())).collect();
        assert_eq!(seen, [(3, "swap", true), (4, "swap", false)]);
    }
}
