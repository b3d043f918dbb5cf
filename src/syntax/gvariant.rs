//! Dictionaries and strings in GLib's serialized form, in which ostree notes a staged deployment.

/// A value of the type `v`.
#[derive(Clone, Copy)]
pub struct Variant<'a> {
    kind: &'a [u8],
    data: &'a [u8],
}

impl<'a> Variant<'a> {
    /// From the bytes of an `a{sv}`.
    pub fn dictionary(data: &'a [u8]) -> Self {
        Self { kind: b"a{sv}", data }
    }

    pub fn get(self, key: &str) -> Option<Self> {
        let entries = items(self.of_kind("a{sv}")?, 8)?;
        entries.into_iter().find_map(|entry| {
            let (entry, frame) = entry.split_at_checked(entry.len().checked_sub(width(entry))?)?;
            let name = entry.get(..offset(frame))?;
            let value = entry.get(name.len().next_multiple_of(8)..)?;
            let end = value.iter().rposition(|byte| *byte == 0)?;
            (string(name)? == key).then(|| Self { kind: &value[end + 1..], data: &value[..end] })
        })
    }

    pub fn string(self) -> Option<&'a str> {
        string(self.of_kind("s")?)
    }

    pub fn strings(self) -> Option<Vec<&'a str>> {
        items(self.of_kind("as")?, 1)?.into_iter().map(string).collect()
    }

    pub fn is_true(self) -> bool {
        self.of_kind("b") == Some(&[1])
    }

    fn of_kind(self, kind: &str) -> Option<&'a [u8]> {
        (self.kind == kind.as_bytes()).then_some(self.data)
    }
}

fn string(data: &[u8]) -> Option<&str> {
    str::from_utf8(data.strip_suffix(&[0])?).ok()
}

/// Of each offset in a container.
fn width(container: &[u8]) -> usize {
    match container.len() {
        ..=0xff => 1,
        0x100..=0xffff => 2,
        _ => 4,
    }
}

fn offset(bytes: &[u8]) -> usize {
    bytes.iter().rev().fold(0, |sum, byte| sum << 8 | usize::from(*byte))
}

/// An array ends with the offset at which each of its items ends.
fn items(array: &[u8], alignment: usize) -> Option<Vec<&[u8]>> {
    let last = &array[array.len().saturating_sub(width(array))..];
    let (data, ends) = array.split_at_checked(offset(last))?;
    let mut start = 0;
    let item =
        |end: usize| data.get(std::mem::replace(&mut start, end.next_multiple_of(alignment))..end);
    ends.chunks(width(array)).map(offset).map(item).collect()
}
