//! The daemon, watching a copy of a node and serving on loopback.

use std::{
    fs,
    io::{BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    os::unix::net::UnixDatagram,
    process::{Child, Command, Stdio},
    sync::{Arc, mpsc},
    thread,
    time::{Duration, Instant},
};

use rustls::pki_types::{CertificateDer, PrivateKeyDer};

use crate::{
    control_plane,
    support::{Node, SECRET},
};

/// Only ends a test that would otherwise hang.
const FOREVER: Duration = Duration::from_secs(60);
const ARGS_FAIL: &str = "nodevet_check_status{check=\"kubelet.args\",status=\"fail\"} 1";
const ARGS_PASS: &str = "nodevet_check_status{check=\"kubelet.args\",status=\"pass\"} 1";

pub struct Daemon {
    child: Child,
    log: mpsc::Receiver<String>,
    address: String,
    systemd: UnixDatagram,
}

pub fn configure(node: &Node, more: &str) {
    node.put("/etc/machine-id", "0123456789abcdef0123456789abcdef\n");
    node.configure(&format!("state_dir = '/state'\ninterval = '1h'\n{more}"));
}

impl Daemon {
    pub fn start(node: &Node, more: &str) -> Self {
        Self::start_with(node, more, &[])
    }

    fn start_with(node: &Node, more: &str, args: &[&str]) -> Self {
        configure(node, &format!("metrics.listen = '127.0.0.1:0'\n{more}"));
        let systemd = UnixDatagram::bind(node.path("/notify")).unwrap();
        systemd.set_read_timeout(Some(FOREVER)).unwrap();
        let mut command = Command::new(env!("CARGO_BIN_EXE_nodevet"));
        command.arg("--root").arg(node.path("/")).args(["--kubelet-version", node.version]);
        command.args(args).env("NOTIFY_SOCKET", node.path("/notify")).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let (lines, log) = mpsc::channel();
        let stderr = BufReader::new(child.stderr.take().unwrap());
        thread::spawn(move || stderr.lines().map_while(Result::ok).try_for_each(|l| lines.send(l)));
        let mut daemon = Self { child, log, address: String::new(), systemd };
        daemon.address = daemon.logs("serving metrics on ").rsplit(' ').next().unwrap().into();
        daemon.notifies("READY=1");
        daemon.notifies("WATCHDOG=1");
        daemon
    }

    #[track_caller]
    pub fn logs(&self, text: &str) -> String {
        loop {
            let line = self.log.recv_timeout(FOREVER).unwrap_or_else(|_| panic!("no {text:?}"));
            assert!(!line.contains(SECRET) && !line.contains("hit a bug"), "{line}");
            if line.contains(text) {
                return line;
            }
        }
    }

    fn notifies(&self, state: &str) {
        let mut message = [0; 4096];
        loop {
            let length = self.systemd.recv(&mut message).unwrap();
            if String::from_utf8_lossy(&message[..length]).lines().any(|line| line == state) {
                return;
            }
        }
    }

    fn signal(&self, name: &str) {
        let kill = format!("kill -{name} {}", self.child.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    }

    /// Also reads the rest of the log, for secrets.
    pub fn stop(mut self) {
        self.signal("TERM");
        assert!(self.child.wait().unwrap().success());
        assert!(self.log.iter().all(|line| !line.contains(SECRET)));
    }

    fn connect(&self) -> TcpStream {
        let stream = TcpStream::connect(&self.address).unwrap();
        stream.set_read_timeout(Some(FOREVER)).unwrap();
        stream
    }

    pub fn get(&self, path: &str) -> String {
        ask(self.connect(), &format!("GET {path}"))
    }

    #[track_caller]
    pub fn serves(&self, sample: &str) {
        eventually(|| self.get("/metrics").contains(sample));
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).ok();
    }
}

/// The whole reply; empty if there is none.
fn ask(mut stream: impl Read + Write, request: &str) -> String {
    let mut reply = String::new();
    let head = format!("{request} HTTP/1.1\r\nHost: node\r\nConnection: close\r\n\r\n");
    stream.write_all(head.as_bytes()).and_then(|()| stream.read_to_string(&mut reply)).ok();
    reply
}

#[track_caller]
fn eventually(holds: impl Fn() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < FOREVER, "it never came to hold");
        thread::sleep(Duration::from_millis(20));
    }
}

#[test]
fn a_fault_appears_and_clears_in_the_log_and_the_metrics() {
    let node = Node::kubeadm("1.34.3");
    let daemon = Daemon::start(&node, "");
    daemon.serves(ARGS_PASS);
    daemon.serves(r#"{name="node1.example.test",platform="kubeadm",kubelet_version="1.34.3","#);
    node.extra_args("--password=canary");
    daemon.logs("kubelet.args (fail, restart): /etc/default/kubelet:1: ");
    daemon.serves(ARGS_FAIL);
    daemon.serves("nodevet_verdict{when=\"reboot\",status=\"fail\"} 1");
    assert!(daemon.get("/healthz").starts_with("HTTP/1.1 200"));
    node.extra_args("");
    daemon.logs("kubelet.args (cleared)");
    daemon.stop();
}

#[test]
fn a_frozen_systemd_holds_nothing_up() {
    let node = Node::kubeadm("1.34.3");
    let daemon = Daemon::start(&node, "");
    let filler = || {
        let socket = UnixDatagram::unbound().unwrap();
        socket.set_nonblocking(true).and_then(|()| socket.send_to(b"X=1", node.path("/notify")))
    };
    while filler().is_ok() {}
    node.extra_args("--nonsense");
    daemon.serves(ARGS_FAIL);
    daemon.stop();
}

#[test]
fn each_probe_is_exported_and_with_verbose_logged() {
    let node = Node::kubeadm("1.34.3");
    let daemon = Daemon::start_with(&node, "", &["-v"]);
    daemon.logs("probe{name=\"kubelet\"}: ended success=true");
    daemon.serves("nodevet_probe_success{probe=\"kubelet\"} 1");
    assert!(!daemon.get("/metrics").contains("probe=\"cluster\""));
    daemon.serves("nodevet_probe_duration_seconds{probe=\"kubelet\"} ");
}

#[test]
fn the_end_of_each_control_plane_certificate_is_exported() {
    let (node, _) = control_plane::master();
    let page = Daemon::start(&node, "").get("/metrics");
    let start = "nodevet_certificate_expiry_timestamp_seconds{certificate=\"apiserver\"} ";
    let end: i64 = page.lines().find_map(|line| line.strip_prefix(start)).unwrap().parse().unwrap();
    assert_eq!((end - jiff::Timestamp::now().as_second() + 43_200) / 86_400, 365);
    assert!(page.lines().filter(|line| line.starts_with("nodevet_")).count() < 450);
}

#[test]
fn no_label_carries_free_text() {
    let node = Node::kubeadm("1.34.3");
    node.extra_args("--hostname-override=a}b --cloud-provider=canary");
    let page = Daemon::start(&node, "").get("/metrics");
    assert!(page.contains("nodevet_node_info{name=\"\",") && page.contains("provider=\"other\""));
    assert!(page.lines().filter(|line| line.starts_with("nodevet_")).count() < 450);
}

#[test]
fn a_reload_takes_a_good_config_and_keeps_the_old_one_otherwise() {
    let node = Node::kubeadm("1.34.3");
    let daemon = Daemon::start(&node, "");
    node.append("/etc/nodevet/config.toml", "skip = ['hostname']\nintervall = 1\n");
    daemon.signal("HUP");
    assert!(daemon.logs("kept the old config").contains("intervall"));
    daemon.serves("check=\"hostname.valid\",status=\"pass\"} 1");
    node.replace("/etc/nodevet/config.toml", "intervall = 1", "");
    daemon.signal("HUP");
    daemon.serves("check=\"hostname.valid\",status=\"skip\"} 1");
}

#[test]
fn a_port_that_is_taken_is_a_clear_error() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let (node, address) = (Node::kubeadm("1.34.3"), taken.local_addr().unwrap());
    let mut daemon = Daemon::start(&node, "");
    configure(&node, &format!("metrics.listen = '{address}'"));
    let run = node.run(&[]);
    assert!(run.code == 2 && run.stderr.contains(&format!("{address}: the port is")), "{run:?}");

    daemon.signal("HUP");
    daemon.address = daemon.logs("serving metrics on ").rsplit(' ').next().unwrap().into();
    daemon.logs("kept the old config");
    daemon.serves(ARGS_PASS);
}

#[test]
fn idle_slow_and_wrong_clients_lock_nobody_out() {
    let node = Node::kubeadm("1.34.3");
    let daemon = Daemon::start(&node, "");
    let mut crowd = Vec::from_iter((0..200).map(|_| daemon.connect()));
    for slow in crowd.iter_mut().step_by(2) {
        slow.write_all(b"GET /met").ok();
    }
    assert!(daemon.get("/metrics").contains(ARGS_PASS));
    assert!(fs::read_dir(format!("/proc/{}/fd", daemon.child.id())).unwrap().count() < 100);
    assert!(daemon.get("/other").starts_with("HTTP/1.1 404"));
    assert!(ask(daemon.connect(), "POST /metrics").starts_with("HTTP/1.1 405"));
    assert!(!daemon.get(&format!("/metrics?{}", "a".repeat(1 << 20))).contains("nodevet_"));
    daemon.serves(ARGS_PASS);
}

#[test]
fn the_textfile_follows_the_node_and_outlasts_a_missing_directory() {
    let node = Node::kubeadm("1.34.3");
    let file = node.path("/collector/nodevet.prom");
    let daemon = Daemon::start(&node, &format!("metrics.textfile = {file:?}"));
    daemon.logs("metrics.textfile: cannot write");
    fs::create_dir(node.path("/collector")).unwrap();
    node.extra_args("--nonsense");
    daemon.logs("metrics.textfile: works again");
    eventually(|| fs::read_to_string(&file).unwrap().contains(ARGS_FAIL));
}

struct Party(rcgen::CertifiedKey<rcgen::KeyPair>);

impl Party {
    fn new() -> Self {
        Self(rcgen::generate_simple_self_signed(["node".to_owned()]).unwrap())
    }

    fn certificate(&self) -> CertificateDer<'static> {
        self.0.cert.der().clone()
    }

    fn serve_from(&self, node: &Node) {
        node.put("/tls/key", self.0.signing_key.serialize_pem()).put("/tls/crt", self.0.cert.pem());
    }

    /// Whether this client, trusting only that server, gets the metrics.
    fn scrapes(&self, daemon: &Daemon, server: &Self) -> bool {
        let mut roots = rustls::RootCertStore::empty();
        roots.add(server.certificate()).unwrap();
        let key = PrivateKeyDer::try_from(self.0.signing_key.serialize_der()).unwrap();
        #[expect(deprecated, reason = "it finds the one provider that is built in")]
        let config = rustls::ClientConfig::builder().with_root_certificates(roots);
        let config = Arc::new(config.with_client_auth_cert(vec![self.certificate()], key).unwrap());
        let tls = rustls::ClientConnection::new(config, "node".try_into().unwrap()).unwrap();
        ask(rustls::StreamOwned::new(tls, daemon.connect()), "GET /metrics").contains(ARGS_PASS)
    }
}

#[test]
fn tls_admits_known_clients_and_follows_a_renewal() {
    let [server, renewed, client, stranger] = [(); 4].map(|()| Party::new());
    let node = Node::kubeadm("1.34.3");
    server.serve_from(node.put("/tls/ca", client.0.cert.pem()));
    let keys = "metrics.tls_cert = '/tls/crt'\nmetrics.tls_key = '/tls/key'\n\
                metrics.tls_client_ca = '/tls/ca'";
    let daemon = Daemon::start(&node, keys);
    assert!(client.scrapes(&daemon, &server));
    assert!(!stranger.scrapes(&daemon, &server));

    node.put("/tls/key", "canary");
    daemon.logs("metrics.tls_key holds no");
    assert!(client.scrapes(&daemon, &server));
    renewed.serve_from(&node);
    daemon.logs("a renewed certificate");
    assert!(client.scrapes(&daemon, &renewed));
}

#[test]
fn a_copys_own_config_has_no_say_outside_the_copy() {
    let (node, outside) = (Node::kubeadm("1.34.3"), tempfile::tempdir().unwrap());
    let path = outside.path().join("a.prom").display().to_string();
    node.put(&format!("{}/other", outside.path().display()), "");
    let _daemon = Daemon::start(&node, &format!("metrics.textfile = '{path}'"));
    eventually(|| node.path(&path).exists());
    assert!(fs::read_dir(&outside).unwrap().next().is_none());
}

#[test]
fn a_refused_reload_shows_in_a_metric() {
    let node = Node::kubeadm("1.34.3");
    let daemon = Daemon::start(&node, "");
    daemon.serves("nodevet_config_reload_success 1");
    node.append("/etc/nodevet/config.toml", "nonsense");
    daemon.signal("HUP");
    daemon.serves("nodevet_config_reload_success 0");
}
