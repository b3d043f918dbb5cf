//! The names of the units that stand for paths, as in systemd's `unit-name.c`.

/// systemd takes no longer name.
const MAX_BYTES: usize = 255;

/// `kind` is such as `mount` or `swap`.
pub fn of_path(path: &str, kind: &str) -> String {
    let escape = |(at, byte): (usize, u8)| match byte {
        b'/' => "-".into(),
        b'.' if at > 0 => ".".into(),
        _ if byte.is_ascii_alphanumeric() || b":_".contains(&byte) => char::from(byte).into(),
        _ => format!("\\x{byte:02x}"),
    };
    let mut stem: String =
        path.trim_matches('/').bytes().take(MAX_BYTES).enumerate().map(escape).collect();
    stem.truncate(MAX_BYTES - 1 - kind.len());
    format!("{}.{kind}", if stem.is_empty() { "-" } else { &stem })
}

pub fn point_of(unit: &str) -> String {
    let stem = unit.rsplit_once('.').map_or(unit, |(stem, _)| stem);
    format!("/{}", unescape(stem.replace('-', "/").trim_start_matches('/')))
}

/// Undoes `\x20`, which udev writes too.
pub fn unescape(text: &str) -> String {
    let encoded = text.replace('%', "%25").replace("\\x", "%");
    percent_encoding::percent_decode_str(&encoded).decode_utf8_lossy().into_owned()
}
