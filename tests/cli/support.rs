//! Builds a copy of a node in a temporary directory, and runs nodevet on it.

use std::{
    env, fs,
    os::unix::fs::{PermissionsExt, symlink},
    path::PathBuf,
    process::Command,
};

use serde_json::Value;

use crate::{only, snapshot};

/// Every planted secret holds this word, and every run is searched for it.
pub const SECRET: &str = "canary";

pub struct Node {
    dir: tempfile::TempDir,
    /// Empty if nodevet is not told it.
    pub version: &'static str,
}

impl Node {
    pub fn empty(version: &'static str) -> Self {
        Self { dir: tempfile::tempdir().unwrap(), version }
    }

    /// A healthy kubeadm node named `node1.example.test`.
    pub fn kubeadm(version: &'static str) -> Self {
        const PEM: &str = "/var/lib/kubelet/pki/kubelet-client-current.pem";
        let node = Self::empty(version);
        node.put("/etc/os-release", "ID=ubuntu\nID_LIKE=debian\nVERSION_ID=\"24.04\"\n")
            .put("/etc/hostname", "node1.example.test\n")
            .put("/etc/hosts", "127.0.0.1 localhost\n")
            .put("/etc/nsswitch.conf", "hosts: files dns\n")
            .put("/etc/resolv.conf", "search example.test\nnameserver 192.0.2.1\n")
            .service("containerd", "ExecStart=/usr/bin/containerd\n")
            .service("kubelet", "ExecStart=/usr/bin/kubelet\n")
            .put(
                "/usr/lib/systemd/system/kubelet.service.d/10-kubeadm.conf",
                "[Service]\n\
                 Environment=\"BASE=--kubeconfig=/etc/kubernetes/kubelet.conf --config=/var/lib/kubelet/config.yaml\"\n\
                 EnvironmentFile=-/var/lib/kubelet/kubeadm-flags.env\n\
                 EnvironmentFile=-/etc/default/kubelet\n\
                 ExecStart=\n\
                 ExecStart=/usr/bin/kubelet $BASE $KUBELET_KUBEADM_ARGS $KUBELET_EXTRA_ARGS\n",
            )
            .extra_args("")
            .put(
                "/var/lib/kubelet/config.yaml",
                "apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\n",
            )
            .certificate(PEM, "node1.example.test")
            .kubeconfig("/etc/kubernetes/kubelet.conf", PEM);
        let minor: u32 = version.split('.').nth(1).unwrap().parse().unwrap();
        let remote = if minor < 24 { " --container-runtime=remote" } else { "" };
        let endpoint = "--container-runtime-endpoint=unix:///run/containerd/containerd.sock";
        let flags = format!("KUBELET_KUBEADM_ARGS=\"{endpoint}{remote}\"\n");
        node.put("/var/lib/kubelet/kubeadm-flags.env", flags);
        node
    }

    /// Where a path of the node is on this machine.
    pub fn path(&self, path: &str) -> PathBuf {
        self.dir.path().join(path.trim_start_matches('/'))
    }

    /// Makes the parents, and clears the place.
    fn vacate(&self, path: &str) -> PathBuf {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::remove_file(&path).ok();
        path
    }

    pub fn put(&self, path: &str, content: impl AsRef<[u8]>) -> &Self {
        fs::write(self.vacate(path), content).unwrap();
        self.chmod(path, 0o644)
    }

    /// Puts a file there that is too large to read, which stops root too.
    pub fn unreadable(&self, path: &str) -> &Self {
        fs::File::create(self.vacate(path)).unwrap().set_len(1 << 30).unwrap();
        self
    }

    pub fn text(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap()
    }

    pub fn append(&self, path: &str, text: &str) -> &Self {
        fs::write(self.path(path), self.text(path) + text).unwrap();
        self
    }

    pub fn replace(&self, path: &str, from: &str, to: &str) -> &Self {
        let text = self.text(path);
        assert!(text.contains(from), "{path} lacks {from}");
        fs::write(self.path(path), text.replace(from, to)).unwrap();
        self
    }

    pub fn remove(&self, path: &str) -> &Self {
        fs::remove_file(self.path(path)).unwrap();
        self
    }

    pub fn link(&self, path: &str, target: &str) -> &Self {
        symlink(target, self.vacate(path)).unwrap();
        self
    }

    pub fn chmod(&self, path: &str, mode: u32) -> &Self {
        fs::set_permissions(self.path(path), fs::Permissions::from_mode(mode)).unwrap();
        self
    }

    /// An enabled service, from the lines of its `[Service]` section.
    pub fn service(&self, name: &str, lines: &str) -> &Self {
        let unit = format!("/usr/lib/systemd/system/{name}.service");
        self.put(&unit, format!("[Service]\n{lines}"))
            .link(&format!("/etc/systemd/system/multi-user.target.wants/{name}.service"), &unit)
    }

    pub fn extra_args(&self, args: &str) -> &Self {
        self.put("/etc/default/kubelet", format!("KUBELET_EXTRA_ARGS={args}\n"))
    }

    pub fn configure(&self, toml: &str) -> &Self {
        self.put("/etc/nodevet/config.toml", toml)
    }

    /// A node's client certificate, in date for centuries, followed by its key.
    pub fn certificate(&self, path: &str, node_name: &str) -> &Self {
        let mut params = rcgen::CertificateParams::default();
        params.distinguished_name.push(rcgen::DnType::OrganizationName, "system:nodes");
        let name = format!("system:node:{node_name}");
        params.distinguished_name.push(rcgen::DnType::CommonName, name);
        let key = rcgen::KeyPair::generate().unwrap();
        let pem = params.self_signed(&key).unwrap().pem() + &key.serialize_pem();
        self.put(path, pem).chmod(path, 0o600)
    }

    pub fn kubeconfig(&self, path: &str, certificate: &str) -> &Self {
        let text = format!(
            "apiVersion: v1\nkind: Config\ncurrent-context: c\n\
             clusters: [{{name: c, cluster: {{server: 'https://api.example.test:6443'}}}}]\n\
             contexts: [{{name: c, context: {{cluster: c, user: c}}}}]\n\
             users: [{{name: c, user: {{client-certificate: '{certificate}', client-key: '{certificate}'}}}}]\n"
        );
        self.put(path, text).chmod(path, 0o600)
    }

    /// Runs nodevet with these arguments on this node.
    pub fn run(&self, args: &[&str]) -> Run {
        let root = self.dir.path().to_str().unwrap();
        let mut args = [args, &["--root", root]].concat();
        if !self.version.is_empty() {
            args.extend(["--kubelet-version", self.version]);
        }
        nodevet(&args)
    }

    pub fn check(&self) -> Report {
        self.check_with(&[])
    }

    /// Also searches the facts for a secret.
    pub fn check_with(&self, args: &[&str]) -> Report {
        assert_eq!(self.run(&["facts"]).code, 0);
        if args.is_empty() && env::var_os("NODEVET_TEST_ONLY").is_some() {
            only::assert_agrees(self);
        }
        self.run(&[&["--check", "--format", "json"], args].concat()).report()
    }
}

#[derive(Debug)]
pub struct Run {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

pub fn nodevet(args: &[&str]) -> Run {
    Run::of(Command::new(env!("CARGO_BIN_EXE_nodevet")).args(args))
}

impl Run {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        let code = output.status.code().unwrap();
        let run = Self { code, stdout: text(output.stdout), stderr: text(output.stderr) };
        let all = format!("{}{}", run.stdout, run.stderr).to_lowercase();
        assert!(!all.contains(SECRET), "a secret reached the output: {run:#?}");
        assert!(!all.contains("hit a bug"), "{run:#?}");
        run
    }

    pub fn report(&self) -> Report {
        let json = serde_json::from_str(&self.stdout);
        let report = Report(json.unwrap_or_else(|_| panic!("no JSON: {self:#?}")));
        for check in report.0["checks"].as_array().into_iter().flatten() {
            if is_alarm(check) {
                snapshot::record(check);
            }
        }
        report
    }
}

/// Whether a check of a JSON report warns, fails or is unknown.
pub fn is_alarm(check: &Value) -> bool {
    check["status"] != "pass" && check["status"] != "skip"
}

pub struct Report(pub Value);

impl Report {
    pub fn checks(&self) -> &[Value] {
        self.0["checks"].as_array().unwrap()
    }

    #[track_caller]
    pub fn get(&self, id: &str) -> &Value {
        self.checks().iter().find(|check| check["id"] == id).expect("no such check")
    }

    #[track_caller]
    pub fn is(&self, id: &str, status: &str) -> &Self {
        assert_eq!(self.get(id)["status"], status, "{:#}", self.get(id));
        snapshot::record(self.get(id));
        self
    }

    /// Asserts a finding. `expected` is `ID STATUS WHEN`, then `PATH` or `PATH:LINE` if it matters.
    #[track_caller]
    pub fn has(&self, expected: &str, says: &str) -> &Self {
        let parts: Vec<_> = expected.split(' ').collect();
        let check = self.get(parts[0]);
        let fits = |finding: &Value| {
            let path = finding["path"].as_str().unwrap_or_default();
            let place = format!("{path}:{}", finding["line"]);
            finding["status"] == parts[1]
                && finding["when"] == parts[2]
                && parts.get(3).is_none_or(|at| *at == path || *at == place)
                && finding["message"].as_str().unwrap().contains(says)
                && (finding["fix"].is_string() || !matches!(parts[1], "warn" | "fail"))
        };
        let found = check["findings"].as_array().unwrap().iter().any(fits);
        assert!(found, "wanted {expected} saying {says:?}, got {check:#}");
        snapshot::record(check);
        self
    }

    /// Asserts that no other check warns, fails or is unknown.
    #[track_caller]
    pub fn quiet_but(&self, ids: &[&str]) -> &Self {
        for check in self.checks().iter().filter(|c| !ids.iter().any(|id| c["id"] == *id)) {
            assert!(!is_alarm(check), "{check:#}");
        }
        self
    }
}
