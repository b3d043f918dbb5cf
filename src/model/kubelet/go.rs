//! Values as Go's libraries parse them.

use std::{net::IpAddr, ops::RangeInclusive};

/// `strconv.ParseBool`
pub fn boolean(text: &str) -> Option<bool> {
    match text {
        "1" | "t" | "T" | "true" | "True" | "TRUE" => Some(true),
        "0" | "f" | "F" | "false" | "False" | "FALSE" => Some(false),
        _ => None,
    }
}

/// `strconv.ParseInt` with base 0, where `010` is 8.
pub fn integer(text: &str) -> Option<i128> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text).to_ascii_lowercase();
    if unsigned.split('_').any(str::is_empty) || unsigned.contains('+') {
        return None;
    }
    let unsigned = unsigned.replace('_', "");
    let (radix, digits) = [("0x", 16), ("0o", 8), ("0b", 2), ("0", 8)]
        .into_iter()
        .find_map(|(prefix, radix)| Some((radix, unsigned.strip_prefix(prefix)?)))
        .filter(|(_, digits)| !digits.is_empty())
        .unwrap_or((10, &unsigned));
    let size = i128::from(u64::from_str_radix(digits, radix).ok()?);
    Some(if text.starts_with('-') { -size } else { size })
}

/// Whether an integer fits a Go type, such as `int32`.
pub fn fits(kind: &str, number: i128) -> bool {
    match kind {
        "int32" => i32::try_from(number).is_ok(),
        "uint32" => u32::try_from(number).is_ok(),
        "uint64" => u64::try_from(number).is_ok(),
        _ => i64::try_from(number).is_ok(),
    }
}

fn is_decimal(c: char) -> bool {
    c.is_ascii_digit() || c == '.'
}

/// `time.ParseDuration`, in seconds.
pub fn duration(text: &str) -> Option<f64> {
    let mut rest = text.strip_prefix(['+', '-']).unwrap_or(text);
    let mut nanoseconds = 0.0;
    if rest == "0" {
        return Some(0.0);
    }
    loop {
        let (number, tail) = rest.split_at(rest.find(|c| !is_decimal(c))?);
        let (unit, tail) = tail.split_at(tail.find(is_decimal).unwrap_or(tail.len()));
        let unit = match unit {
            "ns" => 1.0,
            "us" | "µs" | "μs" => 1e3,
            "ms" => 1e6,
            "s" => 1e9,
            "m" => 60e9,
            "h" => 3600e9,
            _ => return None,
        };
        nanoseconds += (number.parse::<f64>().ok()? * unit).round();
        rest = tail;
        if rest.is_empty() {
            let sign = if text.starts_with('-') { -1.0 } else { 1.0 };
            return (nanoseconds < i64::MAX as f64).then_some(sign * nanoseconds / 1e9);
        }
    }
}

/// Whether two values are one, though a duration may be spelled in two ways.
pub fn same(one: &str, other: &str) -> bool {
    one == other || duration(one).is_some_and(|one| duration(other) == Some(one))
}

/// Kubernetes's `cpuset.Parse`: `0-3,8`.
pub fn cpu_set(text: &str) -> Option<Vec<RangeInclusive<u32>>> {
    let range = |item: &str| {
        let (first, last) = item.split_once('-').unwrap_or((item, item));
        Some(first.parse().ok()?..=last.parse().ok()?).filter(|range| !range.is_empty())
    };
    text.split(',').map(range).collect()
}

/// Kubernetes's `resource.ParseQuantity`: `500m`, `1.5Gi`, `1e3`.
pub fn quantity(text: &str) -> Option<f64> {
    if text.is_empty() {
        return None;
    }
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let end = unsigned.find(|c| !is_decimal(c)).unwrap_or(unsigned.len());
    let (number, suffix) = unsigned.split_at(end);
    let rank = |suffixes: &[&str]| suffixes.iter().position(|it| *it == suffix).map(|at| at as i32);
    let scale = if let Some(rank) = rank(&["n", "u", "m", "", "k", "M", "G", "T", "P", "E"]) {
        1000_f64.powi(rank - 3)
    } else if let Some(rank) = rank(&["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"]) {
        1024_f64.powi(rank + 1)
    } else {
        10_f64.powi(suffix.strip_prefix(['e', 'E'])?.parse().ok()?)
    };
    // A suffix alone is zero.
    let size: f64 = format!("0{number}").parse().ok()?;
    Some(if text.starts_with('-') { -size * scale } else { size * scale })
}

/// Kubernetes's `ParseIPSloppy`, which takes `010.0.0.1`.
pub fn ip(text: &str) -> Option<IpAddr> {
    // Rust's numbers may have a sign.
    if text.contains('+') {
        return None;
    }
    text.parse().ok().or_else(|| {
        let parts = text.split('.').map(|part| part.parse().ok());
        let octets: [u8; 4] = parts.collect::<Option<Vec<_>>>()?.try_into().ok()?;
        Some(octets.into())
    })
}

/// One record of `encoding/csv`, which is how pflag reads a list.
pub fn csv(text: &str) -> Option<Vec<String>> {
    if text.is_empty() {
        return Some(Vec::new());
    }
    let mut fields = Vec::new();
    let mut quoted = false;
    let ends_field = |c| {
        quoted ^= c == '"';
        c == ',' && !quoted
    };
    for field in text.split(ends_field) {
        let inner = field.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
        if inner.map_or(field.into(), |inner| inner.replace("\"\"", "")).contains('"') {
            return None;
        }
        fields.push(inner.unwrap_or(field).replace("\"\"", "\""));
    }
    Some(fields)
}

/// The pairs of a flag of one of the map types; `None` where one is malformed.
pub fn pairs<'a>(kind: &str, text: &'a str) -> Option<Vec<(&'a str, &'a str)>> {
    let separator = match kind {
        "thresholds" => '<',
        "headers" => ':',
        _ => '=',
    };
    let items = text.splitn(if kind == "pair" { 1 } else { usize::MAX }, ',');
    let pair = |item: &'a str| {
        let (key, value) =
            item.split_once(separator).or((kind == "labels").then_some((item, "")))?;
        Some((key.trim(), value.trim()))
    };
    items.filter(|item| !item.is_empty() || kind == "pair").map(pair).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn integers() {
        let good = [("0", 0), ("+5", 5), ("010", 8), ("-0x10", -16), ("1_000", 1000)];
        good.iter().for_each(|(text, number)| assert_eq!(integer(text), Some(*number)));
        for text in ["", "08", "1.0", " 1", "_1", "1__0", "0x", "--1", "-+1", "1e3"] {
            assert_eq!(integer(text), None, "{text}");
        }
    }

    #[test]
    fn durations() {
        let good = [("0", 0.0), ("1h30m", 5400.0), ("-.5s", -0.5), ("100ms", 0.1)];
        good.iter().for_each(|(text, seconds)| assert_eq!(duration(text), Some(*seconds)));
        for text in ["", "5", "1d", "1m30", "s", "1 m", "1.2.3s", "9999999h"] {
            assert_eq!(duration(text), None, "{text}");
        }
    }

    #[test]
    fn quantities() {
        let good = [("500m", 0.5), ("1.5Ki", 1536.0), ("1e3", 1000.0), ("-1", -1.0)];
        good.iter().for_each(|(text, size)| assert_eq!(quantity(text), Some(*size)));
        for text in ["", "1GB", "1K", "1gi", "1 Gi", "1.2.3", "10%"] {
            assert_eq!(quantity(text), None, "{text}");
        }
    }

    #[test]
    fn lists_and_maps() {
        assert_eq!(csv(r#"a,"b,""c""",d"#).unwrap(), ["a", "b,\"c\"", "d"]);
        assert_eq!((csv(""), csv("a\"b"), csv("\"a")), (Some(vec![]), None, None));
        assert_eq!(pairs("pairs", "a = b,,c=d=e").unwrap(), [("a", "b"), ("c", "d=e")]);
        assert_eq!(pairs("labels", "a").unwrap(), [("a", "")]);
        assert_eq!((pairs("pairs", "a"), pairs("thresholds", "a=1")), (None, None));
    }
}
