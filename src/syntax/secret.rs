//! Keeps secrets out of text that has to be quoted, such as a stray word on a command line.
//!
//! This is the second line of defence. The first is to copy a value only where its key is known
//! to be harmless.

mod text;

pub use text::scrub_text;

pub const HIDDEN: &str = "[hidden]";
/// The parts of a web address's path that are shown.
const PLAIN_PATHS: [&str; 8] =
    ["", "api", "healthz", "identity", "metrics", "v2.0", "v3", "version"];

/// Whether a key, flag or variable of this name may hold a secret.
pub fn is_secret_name(name: &str) -> bool {
    const MARKS: [&str; 8] =
        ["secret", "pass", "pwd", "token", "credential", "header", "key", "auth"];
    let name = name.to_ascii_lowercase();
    MARKS.iter().any(|mark| name.contains(mark))
}

/// A word that is known to be the node's, with the value of any secret-looking `name=value` hidden
/// too.
pub fn scrub(word: &str) -> String {
    let word = scrub_text(word);
    if let Some((at, _)) = word.match_indices('=').find(|(at, _)| is_secret_name(&word[..*at])) {
        return format!("{}={HIDDEN}", scrub_url(&word[..at]));
    }
    scrub_url(&word)
}

/// A URL, with or without a scheme, with its user, password, path and query hidden. Other text comes back
/// unchanged.
pub fn scrub_url(text: &str) -> String {
    let Some((scheme, rest)) = text.split_once("://") else {
        return scrub_schemeless(text);
    };
    // The last `@`, since people paste passwords that hold `@`, `/` or `?` unescaped.
    let rest = match rest.rsplit_once('@') {
        Some((_, host)) => format!("{HIDDEN}@{host}"),
        None => rest.to_owned(),
    };
    let (rest, query) = rest.split_once('?').map_or((&*rest, ""), |(rest, _)| (rest, "?[hidden]"));
    // A webhook's token is a part of its path.
    let is_web = scheme.ends_with("http") || scheme.ends_with("https");
    match rest.split_once('/') {
        Some((host, path))
            if is_web && !path.split('/').all(|part| PLAIN_PATHS.contains(&part)) =>
        {
            format!("{scheme}://{host}/{HIDDEN}")
        }
        Some((head, _)) if rest.contains("://") => format!("{scheme}://{head}/{HIDDEN}"),
        _ => format!("{scheme}://{rest}{query}"),
    }
}

/// `NAME=user:password@host/path?name=value`, but not `image:tag@sha256:digest` or a file's name.
fn scrub_schemeless(text: &str) -> String {
    let image = text.split_once("@sha256:").map_or(text, |(image, _)| image);
    let login = image.rfind('@').and_then(|at| Some((text[..at].split_once(':')?.0, &text[at..])));
    let text = match login {
        Some((user, host)) if !text.starts_with('/') => {
            format!("{}{HIDDEN}{host}", user.find('=').map_or("", |at| &user[..=at]))
        }
        _ => text.to_owned(),
    };
    match text.split_once('?').filter(|(_, query)| query.contains('=')) {
        Some((path, _)) => format!("{path}?{HIDDEN}"),
        None => text,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hides_what_may_be_secret() {
        assert_eq!(scrub("K3S_TOKEN=abc=def"), "K3S_TOKEN=[hidden]");
        assert_eq!(scrub("a=b,password=x"), "a=b,password=[hidden]");
        assert_eq!(scrub("proxy=http://u:p@s/s@proxy:80"), "proxy=http://[hidden]@proxy:80");
        assert_eq!(scrub("https://host/v3?sig=abc"), "https://host/v3?[hidden]");
        assert_eq!(scrub("https://host/hooks/abc"), "https://host/[hidden]");
        assert_eq!(scrub("proxy=u:p@s=s@proxy:80"), "proxy=[hidden]@proxy:80");
        assert_eq!(scrub("u:p@host/image@sha256:ab"), "[hidden]@host/image@sha256:ab");
        assert_eq!(scrub("host/path?sig=abc"), "host/path?[hidden]");
    }

    #[test]
    fn keeps_the_rest() {
        for word in [
            "zone=east",
            "unix:///run/crio.sock",
            "plain",
            "pause:3@sha256:ab",
            "/a:b@c",
            "root@host",
        ] {
            assert_eq!(scrub(word), word);
        }
    }
}
