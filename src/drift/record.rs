//! One file at one moment, in a form that is safe to store.

use std::{
    fs,
    io::{self, BufRead, BufReader, Read},
    os::unix::fs::MetadataExt,
};

use ring::hmac;
use serde::{Deserialize, Serialize};

use crate::{
    root::{Cause, File, ReadError, Root},
    settings,
    syntax::Format,
};

/// Makes digests that tell nothing to someone who lacks the baseline's key.
pub struct Digester(hmac::Key);

impl Digester {
    pub fn new(key: &str) -> Self {
        Self(hmac::Key::new(hmac::HMAC_SHA256, key.as_bytes()))
    }

    pub fn digest<T: AsRef<[u8]>>(&self, parts: impl IntoIterator<Item = T>) -> String {
        let mut context = hmac::Context::with_key(&self.0);
        for part in parts {
            context.update(&(part.as_ref().len() as u64).to_le_bytes());
            context.update(part.as_ref());
        }
        Self::finish(context)
    }

    /// As `digest([path, content])`, without the content in memory.
    fn digest_file(&self, path: &str, file: fs::File, length: u64) -> io::Result<String> {
        let mut context = hmac::Context::with_key(&self.0);
        for part in [&(path.len() as u64).to_le_bytes(), path.as_bytes(), &length.to_le_bytes()] {
            context.update(part);
        }
        let mut file = BufReader::with_capacity(1 << 16, file.take(length));
        while let chunk @ [_, ..] = file.fill_buf()? {
            let length = chunk.len();
            context.update(chunk);
            file.consume(length);
        }
        Ok(Self::finish(context))
    }

    fn finish(context: hmac::Context) -> String {
        format!("#{}", hex::encode(&context.sign().as_ref()[..12]))
    }
}

/// A file that is too large to parse is watched by its digest, up to this size.
const LARGEST: u64 = 512 << 20;

pub const FILE: &str = "a file";
pub const NOTHING: &str = "nothing";

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Record {
    pub format: Format,
    pub outside: Outside,
    /// Sorted by key. `None` where only the bytes can be compared.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub settings: Option<Vec<Line>>,
    /// Why the file's owner rejects it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// A program writes it anew at each boot.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub generated: bool,
}

/// What is known of a file without parsing it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Outside {
    /// `FILE`, `NOTHING`, or such as `a directory`.
    pub is: String,
    /// Where it leads in the end, if it is a link.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub link: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mode: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub owner: Option<String>,
    /// The digest of its content.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bytes: Option<String>,
}

/// `key=value`, where a digest stands for whatever may be a secret. No key holds a `=`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Line {
    text: Box<str>,
    /// Known only for a file that was just read.
    #[serde(skip)]
    pub number: Option<u32>,
}

impl Line {
    pub fn key(&self) -> &str {
        self.text.split_once('=').map_or(&self.text, |(key, _)| key)
    }

    pub fn value(&self) -> &str {
        self.text.split_once('=').map_or("", |(_, value)| value)
    }

    /// Whether both have one value, though one release may show it and another hide it.
    pub fn agrees_with(&self, other: &Self, digester: &Digester, path: &str) -> bool {
        let hides = |hidden: &Self, shown: &Self| {
            hidden.value().starts_with('#')
                && hidden.value() == digester.digest([path, shown.key(), shown.value()])
        };
        self.value() == other.value() || hides(self, other) || hides(other, self)
    }

    pub fn shown(&self) -> Option<String> {
        Some(self.value()).filter(|value| !value.starts_with('#')).map(str::to_owned)
    }
}

/// A file that has been read, and not yet parsed.
pub struct Reading {
    pub outside: Outside,
    pub format: Format,
    pub bytes: Option<Vec<u8>>,
}

impl Reading {
    pub fn of(
        root: &Root,
        digester: &Digester,
        path: &str,
        format: Format,
    ) -> Result<Self, ReadError> {
        // Each renewal of a certificate points its link at a new file.
        let written = if format == Format::Certificate { None } else { root.link_target(path)? };
        let link =
            written.clone().map(|written| root.resolve(path).map_or(written, |end| end.path));
        // What the kernel shows, as at the end of /etc/mtab, changes by itself.
        if link.as_ref().is_some_and(|end| end.starts_with("/proc/")) {
            let outside = Outside { is: FILE.into(), link: written, ..Outside::default() };
            return Ok(Self { outside, format, bytes: None });
        }
        let (is, content, bytes) = match root.read(path, format) {
            Ok(File { meta, bytes, .. }) => {
                (FILE, Some((meta, digester.digest([path.as_bytes(), &bytes]))), Some(bytes))
            }
            Err(ReadError { cause: Cause::Absent, .. }) => (NOTHING, None, None),
            Err(ReadError { cause: Cause::NotAFile(what), .. }) => (what.as_str(), None, None),
            Err(error) => (FILE, Some(large(root, digester, path).ok_or(error)?), None),
        };
        let (meta, digest) = content.unzip();
        let outside = Outside {
            is: is.to_owned(),
            link,
            mode: meta.as_ref().map(|meta| format!("{:04o}", meta.mode() & 0o7777)),
            owner: meta.as_ref().map(|meta| format!("{}:{}", meta.uid(), meta.gid())),
            bytes: digest,
        };
        Ok(Self { outside, format, bytes })
    }

    pub fn parse(self, digester: &Digester, path: &str) -> Record {
        let Self { outside, format, bytes } = self;
        let generated = super::scope::is_in_memory(outside.link.as_deref().unwrap_or(path))
            || bytes.as_ref().is_some_and(|bytes| says_generated(format, bytes));
        let parsed = if format == Format::Opaque { None } else { bytes };
        let (settings, error) = match parsed.map(|bytes| lines(digester, format, path, &bytes)) {
            Some(Ok(lines)) => (Some(lines), None),
            Some(Err(error)) if !error.over_limit => (None, Some(error.to_string())),
            _ => (None, None),
        };
        Record { format, outside, settings, error, generated }
    }
}

fn large(root: &Root, digester: &Digester, path: &str) -> Option<(fs::Metadata, String)> {
    let digest = |file, meta: fs::Metadata| match meta.len() {
        length @ 1..=LARGEST => Ok(Some((meta, digester.digest_file(path, file, length)?))),
        _ => Ok(None),
    };
    root.with_file(path, digest).ok()?
}

fn lines(
    digester: &Digester,
    format: Format,
    path: &str,
    bytes: &[u8],
) -> Result<Vec<Line>, crate::syntax::SyntaxError> {
    let mut lines = Vec::new();
    settings::read(format, path, bytes, &mut |setting| {
        for piece in setting.pieces() {
            let key = piece.name(format, |part| digester.digest([part])[..9].to_owned());
            let mut value = piece.value.render();
            if !piece.is_harmless(format) {
                value = digester.digest([path, &key, &value]);
            }
            lines.push(Line { text: format!("{key}={value}").into(), number: Some(piece.line) });
        }
    })?;
    // Nearly sorted already, which the stable sort makes use of.
    lines.sort_by(|a, b| a.key().cmp(b.key()).then_with(|| a.value().cmp(b.value())));
    Ok(lines)
}

/// Whether the comment at its top names a program that fills it from DHCP or cloud metadata.
fn says_generated(format: Format, bytes: &[u8]) -> bool {
    const MARKS: [&str; 4] = ["generated by", "created by", "manage_etc_hosts", "origin-dns"];
    let top = String::from_utf8_lossy(&bytes[..bytes.len().min(512)]).to_lowercase();
    let mut comments = top.lines().take_while(|line| line.starts_with(['#', ';']));
    matches!(format, Format::ResolvConf | Format::Hosts)
        && comments.any(|line| MARKS.iter().any(|mark| line.contains(mark)))
}

impl Record {
    /// Stands for a file that the baseline could not have known.
    pub fn nothing(format: Format) -> Self {
        let outside = Outside { is: NOTHING.into(), ..Outside::default() };
        Self { format, outside, settings: None, error: None, generated: false }
    }

    /// Not even a link is there.
    pub fn is_void(&self) -> bool {
        self.outside.is == NOTHING && self.outside.link.is_none()
    }

    /// Equal for two records with no difference between them.
    pub fn fingerprint(&self, digester: &Digester) -> String {
        let Outside { is, link, mode, owner, bytes } = &self.outside;
        let bytes = if self.settings.is_none() { bytes } else { &None };
        let outside = [link, mode, owner, bytes].map(|part| part.as_deref().unwrap_or_default());
        let settings = self.settings.iter().flatten().map(|line| &*line.text);
        digester.digest([is.as_str()].into_iter().chain(outside).chain(settings))
    }
}
