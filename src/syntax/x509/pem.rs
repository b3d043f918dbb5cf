//! PEM blocks, as Go's `pem.Decode` finds them: it passes over text and over broken blocks.

use base64::{
    Engine, alphabet,
    engine::{GeneralPurpose, general_purpose::PAD},
};
use serde::Serialize;

/// Why a file is of no use. It reads as the rest of a sentence about the file: "is empty".
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
pub enum Damage {
    #[strum(to_string = "is empty")]
    Empty,
    #[strum(to_string = "is zeroed (it holds only NUL bytes)")]
    Zeroed,
    #[strum(to_string = "is cut off")]
    CutOff,
    #[strum(to_string = "is not PEM")]
    NotPem,
    #[strum(to_string = "is not PEM: it starts with a byte order mark")]
    ByteOrderMark,
    #[strum(to_string = "holds no PEM certificate")]
    NoCertificate,
    #[strum(to_string = "holds no PEM private key")]
    NoKey,
    #[strum(to_string = "is encrypted with a passphrase")]
    Encrypted,
    #[strum(to_string = "is damaged")]
    Malformed,
}

impl std::error::Error for Damage {}

impl Damage {
    /// What a power cut or a full disk leaves of a text file of any format.
    pub fn of_text(bytes: &[u8]) -> Option<Self> {
        if bytes.trim_ascii().is_empty() {
            Some(Self::Empty)
        } else if bytes.iter().all(|&byte| byte == 0) {
            Some(Self::Zeroed)
        } else {
            // Text in UTF-16 ends in one.
            bytes.ends_with(&[0, 0]).then_some(Self::CutOff)
        }
    }

    /// Why a YAML or JSON text is refused, with a word on its end if that may be the reason.
    pub fn with_ending(cause: String, bytes: &[u8]) -> String {
        match bytes.last() {
            Some(b'\n' | b'}') => cause,
            _ => format!("{cause}; it ends in mid-line, as if cut off"),
        }
    }
}

const BASE64: GeneralPurpose =
    GeneralPurpose::new(&alphabet::STANDARD, PAD.with_decode_allow_trailing_bits(true));

/// The contents of the blocks with a `wanted` label, and at least one.
pub fn blocks(
    bytes: &[u8],
    wanted: impl Fn(&str) -> bool,
    none_wanted: Damage,
) -> Result<Vec<Vec<u8>>, Damage> {
    let text = String::from_utf8_lossy(bytes);
    let (mut found, mut is_pem, mut is_broken) = (Vec::new(), false, false);
    let mut open: Option<(&str, String)> = None;
    for line in text.lines().map(str::trim_ascii_end) {
        let label = |mark| line.strip_prefix(mark)?.strip_suffix("-----");
        if let Some(label) = label("-----BEGIN ") {
            is_pem = true;
            is_broken |= open.replace((label, String::new())).is_some_and(|(last, _)| wanted(last));
        } else if let Some(end) = label("-----END ") {
            let Some((label, body)) = open.take().filter(|(label, _)| wanted(label)) else {
                continue;
            };
            match BASE64.decode(body) {
                Ok(der) if label == end => found.push(der),
                _ => is_broken = true,
            }
        } else if let Some((_, body)) = &mut open {
            let is_header = body.is_empty() && line.contains(':');
            if !is_header {
                body.extend(line.split_ascii_whitespace());
            }
        }
    }
    if !found.is_empty() {
        return Ok(found);
    }
    let last_line = text.rsplit('\n').next().unwrap_or_default();
    Err(match Damage::of_text(bytes) {
        Some(damage) => damage,
        None if open.is_some() || last_line.starts_with("-----BEGIN") => Damage::CutOff,
        None if is_broken => Damage::Malformed,
        None if text.starts_with('\u{feff}') => Damage::ByteOrderMark,
        None if is_pem => none_wanted,
        None => Damage::NotPem,
    })
}

pub fn is_encrypted(bytes: &[u8]) -> bool {
    let marks: [&[u8]; 2] = [b"-----BEGIN ENCRYPTED ", b"Proc-Type: 4,ENCRYPTED"];
    bytes.split(|&byte| byte == b'\n').any(|line| marks.iter().any(|mark| line.starts_with(mark)))
}
