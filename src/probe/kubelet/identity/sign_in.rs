//! How the kubelet's next start signs in: `buildKubeletClientConfig` in `cmd/kubelet/app/server.go`,
//! and `LoadClientConfig` in `pkg/kubelet/certificate/bootstrap`.

use super::{
    kubeconfig::{self, Fault, Loaded, Loader},
    pair,
};
use crate::{
    facts::{
        api::{Client, Credential},
        kubelet::{Certificate, Kubelet},
    },
    model::{
        Gap,
        kubeconfig::User,
        path::beside,
        systemd::{Flaw, Service},
    },
    probe::systemd::{PATH, StartContext},
    root::{Cause, Root, Watch},
    syntax::{Format, Located, Origin, SyntaxError},
};

pub struct Access {
    pub joined: bool,
    pub has_bootstrap: bool,
    pub client: Result<Client, Gap>,
    pub certificate: Result<Certificate, Gap>,
}

impl From<Gap> for Access {
    fn from(gap: Gap) -> Self {
        Self { joined: true, has_bootstrap: false, client: Err(gap.clone()), certificate: Err(gap) }
    }
}

fn not_joined() -> Gap {
    Gap::skip("the node has no client certificate yet")
}

/// Where a launcher fetches the certificate, and writes the kubeconfig anew at each start.
pub fn by_launcher(root: &Root, path: &str) -> Access {
    let file = root.read_optional(path, Format::Certificate).map_err(Gap::from);
    Access {
        joined: !matches!(file, Ok(None)),
        has_bootstrap: false,
        client: Err(Gap::skip("the kubelet's launcher leads it to its API server")),
        certificate: file.and_then(|it| Ok(pair::of_file(root, &it.ok_or_else(not_joined)?, None))),
    }
}

pub fn at_start(
    start: &mut StartContext,
    service: &Service,
    kubelet: &Kubelet,
    kubeconfig: &Located<String>,
) -> Access {
    let root = start.root;
    let bootstrap = kubelet.flag("bootstrap-kubeconfig").ok().flatten();
    let bootstrap = bootstrap.map(|flag| Located { value: service.absolute(&flag.value), ..flag });
    let rotates = kubelet.switch("rotate-certificates", "rotateCertificates");
    let mut this = SignIn {
        start,
        kubelet,
        kubeconfig,
        bootstrap,
        rotates: rotates.map(|rotates| rotates == Some(true)).ok(),
    };
    let joined = root.exists(&kubeconfig.value) != Ok(false) || !matches!(this.rotated(), Ok(None));
    let access = match kubeconfig::load(root, &kubeconfig.value, Format::Yaml.into(), this.loader())
    {
        Ok(loaded) => this.with(loaded),
        Err(Fault::Unread(error)) if error.cause == Cause::NotCopied => {
            let gap = Gap::from(error);
            let certificate = this.rotated().and_then(|found| found.ok_or(gap.clone()));
            Ok(Access { certificate, ..gap.into() })
        }
        Err(Fault::Unread(error)) if !error.is_fault() => Err(error.into()),
        Err(Fault::Rejected(error)) if error.over_limit => Err(this.reject(error)),
        Err(_) if this.can_bootstrap() => this.by_bootstrap(),
        Err(fault) => Err(this.report(fault, "kubeconfig", kubeconfig)),
    };
    Access { joined, has_bootstrap: this.bootstrap_loads(), ..access.unwrap_or_else(Access::from) }
}

struct SignIn<'a, 'b> {
    start: &'a mut StartContext<'b>,
    kubelet: &'a Kubelet,
    kubeconfig: &'a Located<String>,
    bootstrap: Option<Located<String>>,
    /// `None` where the config that would say is broken, or was not seen.
    rotates: Option<bool>,
}

impl SignIn<'_, '_> {
    fn minor(&self) -> Option<u32> {
        self.kubelet.version.known().map(|version| version.minor)
    }

    fn loader(&self) -> Loader {
        Loader { minor: self.minor(), has_rotated: matches!(self.in_store(), Ok(Some(_))) }
    }

    fn can_bootstrap(&self) -> bool {
        self.bootstrap.as_ref().is_some_and(|it| self.start.root.exists(&it.value) != Ok(false))
    }

    fn bootstrap_loads(&self) -> bool {
        let load = |path| kubeconfig::load(self.start.root, path, Watch::Wake, self.loader());
        self.bootstrap.as_ref().is_some_and(|file| load(&file.value).is_ok())
    }

    /// With no valid certificate in its kubeconfig, it turns to a file that is not there.
    fn would_miss_bootstrap(&self) -> bool {
        let is_missed = |flag: &Located<String>| self.start.root.would_hold(&flag.value);
        self.bootstrap.as_ref().is_some_and(is_missed) && !self.can_bootstrap()
    }

    /// What it has rotated to: client-go's `fileStore.Current`.
    fn rotated(&self) -> Result<Option<Certificate>, Gap> {
        let root = self.start.root;
        let path = format!("{}/kubelet-client-current.pem", self.kubelet.directories.certificates);
        match root.read_optional(&path, Format::Certificate) {
            Ok(file) => Ok(file.map(|file| pair::of_file(root, &file, Some(&file.bytes)))),
            Err(error) if error.is_fault() => {
                Ok(Some(kubeconfig::Unopened { error, named_at: Origin::file(path) }.certificate()))
            }
            Err(error) => Err(error.into()),
        }
    }

    fn in_store(&self) -> Result<Option<Certificate>, Gap> {
        if self.rotates == Some(true) { self.rotated() } else { Ok(None) }
    }

    fn reject(&mut self, error: SyntaxError) -> Gap {
        self.start.flaws.rejected("the kubelet", &self.kubeconfig.value, error)
    }

    fn needs(&mut self, what: &'static str, problem: String, origin: &Origin) -> Gap {
        self.start.flaws.fatal(Flaw::Needs { what, problem }, origin)
    }

    fn report(&mut self, fault: Fault, what: &'static str, file: &Located<String>) -> Gap {
        let path = &file.value;
        match fault {
            Fault::Unread(error) => self.start.lacks(what, error, &file.origin),
            Fault::Damaged(how) => self.needs(what, format!("{path} {how}"), &Origin::file(path)),
            Fault::Rejected(error) => self.start.flaws.rejected("the kubelet", path, error),
            Fault::Lacks { what, problem, origin } => self.needs(what, problem, &origin),
        }
    }

    /// It writes its kubeconfig anew, from the bootstrap kubeconfig.
    fn by_bootstrap(&mut self) -> Result<Access, Gap> {
        let file = self.bootstrap.clone().ok_or_else(not_joined)?;
        let loaded = kubeconfig::load(self.start.root, &file.value, Watch::Wake, self.loader());
        let loaded = loaded.map_err(|fault| self.report(fault, "bootstrap kubeconfig", &file))?;
        let certificate = self.in_store()?.ok_or_else(not_joined)?;
        let client = Client { credential: Credential::Certificate, proxy: None, ..loaded.client };
        Ok(Access {
            joined: true,
            has_bootstrap: false,
            client: Ok(client),
            certificate: Ok(certificate),
        })
    }

    fn with(&mut self, loaded: Loaded) -> Result<Access, Gap> {
        let Loaded { mut client, user, certificate, is_kubelets_own } = loaded;
        let is_tls = client.server.value.is_tls();
        if is_kubelets_own && self.bootstrap.is_some() {
            client.written = client.written.filter(|written| !self.kubelet_wrote_it(*written));
        }
        if self.would_miss_bootstrap() && (certificate.is_none() || !is_tls) {
            let (line, lack) = match is_tls {
                true => (user.line, "its context leads to no user with a client certificate"),
                false => (client.server.origin.line.unwrap_or(1), "its server is not `https://`"),
            };
            let cause = format!("{lack}, and the bootstrap kubeconfig is gone");
            return Err(self.reject(SyntaxError::new(line, cause)));
        }
        // The rotating transport takes nothing from the user, and no proxy, from the kubeconfig.
        if self.rotates != Some(false) {
            client.proxy = None;
        }
        if is_tls && (self.rotates == Some(false) || self.would_miss_bootstrap()) {
            user.verify_plugin(self.minor()).map_err(|error| self.reject(error))?;
        }
        let named = match certificate {
            None => Err(Gap::skip("the kubelet signs in without a client certificate")),
            Some(Ok(named)) => Ok(named),
            Some(Err(it)) if it.error.cause == Cause::Absent && self.can_bootstrap() => {
                Err(not_joined())
            }
            // Whatever it signs in with, it first opens the files that the kubeconfig names.
            Some(Err(it)) if it.error.is_fault() => {
                let certificate = Ok(it.certificate());
                client.credential = Credential::Certificate;
                return Ok(Access {
                    joined: true,
                    has_bootstrap: false,
                    client: Ok(client),
                    certificate,
                });
            }
            Some(Err(it)) => Err(it.error.into()),
        };
        let is_broken = named.as_ref().is_ok_and(|named| named.content.is_err());
        let stored = if is_broken && self.would_miss_bootstrap() { None } else { self.in_store()? };
        client.credential = match &stored {
            _ if !is_tls => Credential::None,
            Some(_) => Credential::Certificate,
            None => self.credential(&user)?,
        };
        let certificate = stored.map_or(named.clone(), |stored| {
            let needed = if self.would_miss_bootstrap() { named.ok() } else { None };
            Ok(Certificate { needed_at_start: needed.map(Box::new), ..stored })
        });
        Ok(Access { joined: true, has_bootstrap: false, client: Ok(client), certificate })
    }

    /// It writes the kubeconfig in the seconds before it gets its first certificate.
    fn kubelet_wrote_it(&self, written: std::time::SystemTime) -> bool {
        let (root, directory) = (self.start.root, &self.kubelet.directories.certificates);
        let link = root.link_metadata(&format!("{directory}/kubelet-client-current.pem"));
        let made = link.ok().and_then(|meta| meta.modified().ok());
        made.is_some_and(|made| written <= made + std::time::Duration::from_secs(1))
    }

    /// What the user of the kubeconfig signs in with, where the kubelet has rotated to nothing.
    fn credential(&mut self, user: &User) -> Result<Credential, Gap> {
        if self.rotates == Some(false)
            && user.certificate.is_some()
            && let Some(line) = user.impersonates_at
        {
            return Ok(Credential::Impersonating(line));
        }
        Ok(match &user.exec {
            _ if user.has_secret => Credential::Other,
            _ if user.certificate.is_some() => Credential::Certificate,
            Some(exec) => {
                self.require_program(&exec.value.command, exec.line)?;
                Credential::Other
            }
            None if self.can_bootstrap() || self.rotates.is_none() => Credential::Other,
            None if !self.start.root.is_complete() && self.rotates == Some(true) => {
                Credential::Other
            }
            None => Credential::None,
        })
    }

    /// Go's `exec.LookPath`. A copy may leave programs out.
    fn require_program(&mut self, command: &str, line: u32) -> Result<(), Gap> {
        use std::os::unix::fs::PermissionsExt;
        let (root, path) = (self.start.root, &self.kubeconfig.value);
        let has_path = |name: &String| name == "PATH";
        let places = if command.contains('/') {
            vec![beside(path, command)]
        } else if self.kubelet.next.get()?.environment.iter().any(has_path) {
            return Ok(());
        } else {
            Vec::from(PATH.map(|directory| format!("{directory}/{command}")))
        };
        let runs = |place: &String| match root.metadata(place) {
            Ok(meta) => meta.is_file() && meta.permissions().mode() & 0o111 != 0,
            Err(error) => !error.is_fault(),
        };
        if !root.is_complete() || places.iter().any(runs) {
            return Ok(());
        }
        let problem = "the kubeconfig's `command` is no program on this node".into();
        Err(self.needs("credential plugin", problem, &Origin::line(path, line)))
    }
}
