//! Runs `ansible-inventory`.

use std::{
    io::{self, Read},
    path::{Path, PathBuf},
    process::{Command, Stdio},
    sync::mpsc,
    thread,
    time::Duration,
};

use regex_lite::Regex;

use super::listing::{self, Error, Listing, MAX_BYTES};

/// A dynamic inventory may page through a cloud's API for minutes.
const TIMEOUT: Duration = Duration::from_secs(300);

const INSTALL: &str = "ansible-inventory is not on PATH. Install it with `apt install \
    ansible-core`, `dnf install ansible-core` or `pipx install ansible-core`; or give -i the saved \
    output of `ansible-inventory --list --export`";

/// What each host ends up with, and which group set it.
pub fn list(paths: &[PathBuf]) -> Result<Vec<Listing>, Error> {
    thread::scope(|scope| {
        let exported = scope.spawn(|| run(paths, true));
        let plain = run(paths, false);
        Ok(vec![plain?, exported.join().expect("reading a listing does not panic")?])
    })
}

fn run(paths: &[PathBuf], exported: bool) -> Result<Listing, Error> {
    let failed = |error: io::Error| match error.kind() {
        io::ErrorKind::NotFound => Error::Bad(INSTALL.into()),
        _ => Error::Bad(format!("cannot run ansible-inventory: {error}")),
    };
    let mut command = Command::new("ansible-inventory");
    command.arg("--list").args(exported.then_some("--export"));
    for path in paths {
        command.arg("-i").arg(std::path::absolute(path).map_err(failed)?);
    }
    let mut child = command
        // Left alone, Ansible only warns of a source that it cannot parse, and lists the rest.
        .env("ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED", "true")
        .env("ANSIBLE_INVENTORY_UNPARSED_FAILED", "true")
        .env("ANSIBLE_INVENTORY_EXPORT", "false")
        .env("ANSIBLE_ASK_VAULT_PASS", "false")
        // These would print among the JSON.
        .envs([("ANSIBLE_VERBOSITY", "0"), ("ANSIBLE_DEBUG", "false"), ("ANSIBLE_NOCOLOR", "1")])
        .env("ANSIBLE_FORCE_COLOR", "false")
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .map_err(failed)?;
    let stdout = drain(child.stdout.take().expect("piped"));
    let stderr = drain(child.stderr.take().expect("piped"));
    let output = match stdout.recv_timeout(TIMEOUT) {
        Ok(output) if output.len() as u64 <= MAX_BYTES => output,
        unfinished => {
            child.kill().and_then(|()| child.wait()).map_err(failed)?;
            return Err(match unfinished {
                Ok(_) => Error::Bad(format!("the listing is larger than {} MiB", MAX_BYTES >> 20)),
                Err(_) => Error::Unseen(format!("ansible-inventory took over {TIMEOUT:?}")),
            });
        }
    };
    if !child.wait().map_err(failed)?.success() {
        let said = stderr.recv_timeout(Duration::from_secs(1)).unwrap_or_default();
        return Err(explain(&String::from_utf8_lossy(&said)));
    }
    let listing = listing::json(&output).and_then(Listing::new);
    let listing = listing.map_err(|why| Error::Bad(format!("ansible-inventory: {why}")))?;
    Ok(Listing { exported, ..listing })
}

fn drain(pipe: impl Read + Send + 'static) -> mpsc::Receiver<Vec<u8>> {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        let mut bytes = Vec::new();
        // A short read shows as JSON that is cut short.
        pipe.take(MAX_BYTES + 1).read_to_end(&mut bytes).ok();
        sender.send(bytes)
    });
    receiver
}

/// What Ansible says, and what we say for it. The first match counts. Every source is also tried
/// as YAML, so that complaint comes last.
const CAUSES: [(&str, &str); 14] = [
    ("requires the locale", "Ansible needs a UTF-8 locale, such as LC_ALL=C.UTF-8"),
    ("Inventory script (", "the inventory script failed"),
    ("failed to parse executable inventory script", "the inventory script printed no JSON"),
    ("Expected key=value", "a word stands where key=value must (quote a value that has spaces)"),
    ("No closing quotation", "a quote is not closed"),
    ("not valid for undefined group", "a :vars section names a group that is not defined"),
    ("includes undefined group", "a :children section names a group that is not defined"),
    ("has unknown type", "a section is neither :vars nor :children"),
    ("Invalid section entry", "a section's heading is not valid"),
    ("Expected group name", "a :children section holds something other than a group's name"),
    ("recursive dependency loop", "a group is its own child"),
    ("host range", "a host range is not valid"),
    ("Permission denied", "a file may not be read"),
    ("YAML", "the syntax is not valid"),
];

/// Ansible's errors quote the offending line, which may hold a password. So only the place is
/// taken from them, and only if it is a file that exists.
fn explain(stderr: &str) -> Error {
    let said = Vec::from_iter(stderr.split_whitespace()).join(" ");
    if said.contains("no vault secrets") || said.contains("Decryption failed") {
        let why = "a file is encrypted with Ansible Vault; set ANSIBLE_VAULT_PASSWORD_FILE";
        return Error::Unseen(why.into());
    }
    let cause = CAUSES.iter().find(|(mark, _)| said.contains(mark));
    let cause = cause.map_or("Ansible cannot read it", |(_, cause)| cause);
    let places = [
        r"ini plugin: (/[^:]+):(\d+): ",
        r"appears to be in '([^']+)': line (\d+)",
        r"Origin: (/[^:]+):(\d+)",
    ];
    // Where the INI plugin had its say, the YAML plugin's line number is beside the point.
    let is_ini = said.contains("ini plugin") && !said.contains("Invalid host pattern");
    let place = places[..if is_ini { 1 } else { places.len() }].iter().find_map(|pattern| {
        let found = Regex::new(pattern).expect("a valid pattern").captures(&said)?;
        Path::new(&found[1]).is_file().then(|| format!("{}:{}: ", &found[1], &found[2]))
    });
    Error::Bad(format!(
        "ansible-inventory refuses the inventory: {}{cause}. Run `ansible-inventory --list` on it \
         for the full message, which may quote a secret",
        place.unwrap_or_default()
    ))
}
