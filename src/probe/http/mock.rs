//! A scripted HTTP server on loopback, and a context to ask it from.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::TcpListener,
    path::Path,
    sync::{Arc, Mutex},
    time::Duration,
};

use tokio::time::Instant;

use crate::{config::Config, probe::Context, root::Root};

/// A status that sends the head and half of the body, and then nothing.
pub const STALL: u16 = 0;
/// A status that comes with `Retry-After`.
pub const BUSY: u16 = 504;

pub struct Mock {
    pub url: String,
    requests: Arc<Mutex<Vec<String>>>,
}

impl Mock {
    /// `answer` gets each request whole, as text, and gives a status and a body.
    pub fn new(mut answer: impl FnMut(&str) -> (u16, String) + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let requests = Arc::<Mutex<Vec<String>>>::default();
        let log = requests.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming() {
                let mut stream = BufReader::new(stream.unwrap());
                while let Some(request) = read_request(&mut stream) {
                    let (status, body) = answer(&request);
                    log.lock().unwrap().push(request);
                    let length = body.len();
                    let (status, sent) =
                        if status == STALL { (200, length / 2) } else { (status, length) };
                    let head = format!("HTTP/1.1 {status} X\r\nContent-Length: {length}\r\n");
                    let head =
                        head + if status == BUSY { "Retry-After: 1\r\n\r\n" } else { "\r\n" };
                    stream.get_mut().write_all((head + &body[..sent]).as_bytes()).ok();
                }
            }
        });
        Self { url, requests }
    }

    /// Gives these answers in turn.
    pub fn script(answers: &[(u16, &str)]) -> Self {
        let answers = Vec::from_iter(answers.iter().map(|(code, body)| (*code, body.to_string())));
        let mut answers = answers.into_iter();
        Self::new(move |_| answers.next().expect("one request too many"))
    }

    /// A node with no files, which can reach this server by its address.
    pub fn root(&self) -> Root {
        Root::copy(Path::new("/nonexistent"))
    }

    /// The requests since the last call.
    pub fn take(&self) -> Vec<String> {
        std::mem::take(&mut self.requests.lock().unwrap())
    }
}

fn read_request(stream: &mut impl BufRead) -> Option<String> {
    let mut text = String::new();
    while !text.ends_with("\r\n\r\n") {
        stream.read_line(&mut text).ok().filter(|read| *read > 0)?;
    }
    let length = text.lines().find_map(|line| line.strip_prefix("content-length: "));
    let length = length.map_or(0, |length| length.parse().unwrap());
    stream.take(length).read_to_string(&mut text).ok()?;
    Some(text)
}

/// A context on the files in `directory`, whose deadlines are too far off to matter.
pub fn context(directory: &Path, config: Config) -> Context {
    let (root, config) = (Root::copy(directory), Arc::new(config));
    let started = Instant::now() + Duration::from_secs(60);
    Context { started, ..Context::new(root, config) }
}
