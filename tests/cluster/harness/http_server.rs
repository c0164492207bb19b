//! A small HTTP server on loopback, which records each request and lets a test write any reply.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Instant;

#[derive(Clone, Debug)]
pub struct Received {
    pub method: String,
    /// With its query.
    pub path: String,
    /// By their names in lower case.
    pub headers: BTreeMap<String, String>,
    pub body: String,
    pub at: Instant,
}

/// Serves until the test program ends.
pub struct HttpServer {
    pub address: SocketAddr,
    received: Arc<Mutex<Vec<Received>>>,
}

impl HttpServer {
    /// `answer` gives the bytes to send. With none, the client is left waiting.
    pub fn start(answer: impl Fn(&Received) -> Vec<u8> + Send + Sync + 'static) -> HttpServer {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server =
            HttpServer { address: listener.local_addr().unwrap(), received: Arc::default() };
        let (answer, received) = (Arc::new(answer), server.received.clone());
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let (answer, received) = (answer.clone(), received.clone());
                thread::spawn(move || -> io::Result<()> {
                    let mut reader = BufReader::new(&client);
                    while let Some(request) = read_request(&mut reader) {
                        received.lock().unwrap().push(request.clone());
                        (&client).write_all(&answer(&request))?;
                    }
                    Ok(())
                });
            }
        });
        server
    }

    pub fn received(&self) -> Vec<Received> {
        self.received.lock().unwrap().clone()
    }
}

impl Received {
    /// A reply to this request.
    pub fn reply(&self, status: u16, headers: &[(&str, &str)], body: impl AsRef<[u8]>) -> Vec<u8> {
        let headers: String = headers.iter().map(|(k, v)| format!("{k}: {v}\r\n")).collect();
        let length = body.as_ref().len();
        let head = format!("HTTP/1.1 {status} X\r\n{headers}content-length: {length}\r\n\r\n");
        [head.as_bytes(), if self.method == "HEAD" { b"" } else { body.as_ref() }].concat()
    }
}

fn read_request(reader: &mut BufReader<&TcpStream>) -> Option<Received> {
    let mut lines = reader.by_ref().lines().map_while(Result::ok).take_while(|it| !it.is_empty());
    let start = lines.next()?;
    let mut words = start.split(' ').map(str::to_owned);
    let header =
        |line: String| line.split_once(": ").map(|(k, v)| (k.to_lowercase(), v.to_owned()));
    let headers: BTreeMap<_, _> = lines.filter_map(header).collect();
    let length = headers.get("content-length").map_or(0, |length| length.parse().unwrap());
    let body = io::read_to_string(reader.take(length)).ok()?;
    Some(Received { method: words.next()?, path: words.next()?, headers, body, at: Instant::now() })
}

/// The digest by which a registry names this content.
pub fn sha256(content: impl AsRef<[u8]>) -> String {
    let sum = aws_lc_rs::digest::digest(&aws_lc_rs::digest::SHA256, content.as_ref());
    format!("sha256:{}", sum.as_ref().iter().map(|byte| format!("{byte:02x}")).collect::<String>())
}
