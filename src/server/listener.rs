//! The accept loop. It serves any router, bounds the open connections, and drains them.
//!
//! `axum::serve` and axum-server accept connections without limit, and a semaphore around them could
//! only make new ones wait. Stalled connections would then either use up the memory or lock the API
//! server out, as `stalled_connections_on_both_ports_fit_in_memory_and_lock_nobody_out` would show.

use std::collections::HashMap;
use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use axum::Router;
use hyper_util::service::TowerToHyperService;
use prometheus_client::metrics::{counter::Counter, gauge::Gauge};
use rustls::ServerConfig;
use socket2::SockRef;
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::sync::oneshot;
use tokio::task::{AbortHandle, Id, JoinSet};
use tokio::time::{Instant, interval, sleep, timeout};

use super::Shutdown;
use super::connection::{Connection, Shared};

/// Past this, a new connection displaces the one unused for longest. Turning the new one away
/// would let anyone who hoards connections lock the API server out.
const MAX_TLS_CONNECTIONS: usize = 512;
/// The plain port serves only probes and scrapes.
const MAX_PLAIN_CONNECTIONS: usize = 128;
const BACKLOG: u32 = 1024;

/// Above the 90 s for which the API server keeps an idle connection, so that it closes first.
const IDLE_TIMEOUT: Duration = Duration::from_secs(120);
const SWEEP_EVERY: Duration = Duration::from_secs(1);

/// At the drain, the time for a connection that was just accepted to send its request.
const LAST_CALL: Duration = Duration::from_millis(500);

/// With the default delay before it, this ends within a pod's default grace period of 30 s.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(20);

/// A bound socket that is yet to be served.
pub struct Listener {
    socket: TcpListener,
    tls: Option<Arc<ServerConfig>>,
    pub(super) open_connections: Gauge,
    pub(super) failed_handshakes: Counter,
}

impl Listener {
    /// Binds `address`, for plain HTTP if `tls` is `None`. Call it inside the runtime.
    pub fn bind(address: SocketAddr, tls: Option<Arc<ServerConfig>>) -> io::Result<Self> {
        let socket = match address {
            SocketAddr::V4(_) => TcpSocket::new_v4()?,
            SocketAddr::V6(v6) => match TcpSocket::new_v6() {
                Ok(socket) => SockRef::from(&socket).set_only_v6(false).map(|()| socket)?,
                // `[::]` means every address, on a node whose kernel has no IPv6 too.
                Err(_) if v6.ip().is_unspecified() => {
                    return Self::bind((Ipv4Addr::UNSPECIFIED, v6.port()).into(), tls);
                }
                Err(cause) => return Err(cause),
            },
        };
        // On Windows this option would let a second process take the port.
        socket.set_reuseaddr(cfg!(unix))?;
        socket.bind(address)?;
        Ok(Self {
            socket: socket.listen(BACKLOG)?,
            tls,
            open_connections: Gauge::default(),
            failed_handshakes: Counter::default(),
        })
    }

    /// Hands the socket to another runtime, which can then serve it however busy this one is.
    pub(super) fn move_to(self, runtime: &tokio::runtime::Handle) -> io::Result<Self> {
        let _entered = runtime.enter();
        Ok(Self { socket: TcpListener::from_std(self.socket.into_std()?)?, ..self })
    }

    /// The address that it is bound to, with the port that was picked if 0 was asked for.
    pub fn address(&self) -> io::Result<SocketAddr> {
        self.socket.local_addr()
    }

    /// Serves `routes` until `shutdown` has drained it: for ever, with `Shutdown::default()`.
    pub async fn serve(self, routes: Router, shutdown: Shutdown) {
        let mut open = Connections::new(Shared {
            tls: self.tls.map(Into::into),
            // Without this, axum turns each handler into a service again for every request.
            routes: TowerToHyperService::new(routes.with_state(())),
            shutdown: shutdown.clone(),
            failed_handshakes: self.failed_handshakes,
            clock: AtomicU64::new(0),
        });
        let mut sweep = interval(SWEEP_EVERY);
        let mut draining = std::pin::pin!(shutdown.draining());
        loop {
            tokio::select! {
                accepted = self.socket.accept() => match accepted {
                    Ok((socket, peer)) => open.add(socket, peer),
                    Err(cause) => open.recover(&cause).await,
                },
                Some(ended) = open.tasks.join_next_with_id() => {
                    open.by_task.remove(&ended.map_or_else(|error| error.id(), |(id, ())| id));
                }
                _ = sweep.tick() => open.close_idle(),
                () = &mut draining => break,
            }
            self.open_connections.set(open.by_task.len() as i64);
        }
        drop(self.socket);
        open.drain().await;
    }
}

struct Connections {
    shared: Arc<Shared>,
    started: Instant,
    tasks: JoinSet<()>,
    by_task: HashMap<Id, Handle>,
}

struct Handle {
    task: AbortHandle,
    last_used: Arc<AtomicU64>,
    /// Dropping this tells the connection to finish.
    _finish: oneshot::Sender<()>,
}

impl Connections {
    fn new(shared: Shared) -> Self {
        let (tasks, by_task) = Default::default();
        Self { shared: Arc::new(shared), started: Instant::now(), tasks, by_task }
    }

    fn update_clock(&self) -> u64 {
        let now = self.started.elapsed().as_micros() as u64;
        self.shared.clock.store(now, Relaxed);
        now
    }

    fn add(&mut self, socket: TcpStream, peer: SocketAddr) {
        let limit =
            if self.shared.tls.is_some() { MAX_TLS_CONNECTIONS } else { MAX_PLAIN_CONNECTIONS };
        if self.by_task.len() >= limit {
            self.close_least_used();
        }
        let last_used = Arc::new(AtomicU64::new(self.update_clock()));
        let (_finish, finish) = oneshot::channel();
        let connection =
            Connection { shared: self.shared.clone(), last_used: last_used.clone(), finish };
        let task = self.tasks.spawn(connection.run(socket, peer));
        self.by_task.insert(task.id(), Handle { task, last_used, _finish });
    }

    /// Unless the client gave up while it waited, the process is out of files or memory.
    async fn recover(&mut self, cause: &io::Error) {
        tracing::debug!(%cause, "cannot accept a connection");
        if cause.kind() != io::ErrorKind::ConnectionAborted {
            self.close_least_used();
            sleep(Duration::from_millis(1)).await;
        }
    }

    fn close_least_used(&mut self) {
        let oldest = self.by_task.values().min_by_key(|handle| handle.last_used.load(Relaxed));
        if let Some(task) = oldest.map(|handle| handle.task.clone()) {
            task.abort();
            self.by_task.remove(&task.id());
        }
    }

    /// This also ends a client that never finishes its headers, or never reads its reply.
    fn close_idle(&self) {
        let now = self.update_clock();
        for handle in self.by_task.values() {
            let unused_for = now.saturating_sub(handle.last_used.load(Relaxed));
            if Duration::from_micros(unused_for) > IDLE_TIMEOUT {
                handle.task.abort();
            }
        }
    }

    async fn drain(mut self) {
        let _ = timeout(LAST_CALL, self.all_ended()).await;
        self.by_task.clear();
        if timeout(DRAIN_TIMEOUT, self.all_ended()).await.is_err() {
            tracing::warn!(connections = self.tasks.len(), "gave up waiting for requests to end");
        }
    }

    async fn all_ended(&mut self) {
        while self.tasks.join_next().await.is_some() {}
    }
}

#[cfg(test)]
mod tests {
    use tokio::io::{AsyncReadExt, AsyncWriteExt};

    use super::*;

    async fn is_served(client: &mut TcpStream) -> bool {
        let _ = client.write_all(b"GET / HTTP/1.1\r\nhost: usher\r\n\r\n").await;
        client.read(&mut [0; 1024]).await.is_ok_and(|bytes| bytes > 0)
    }

    /// Pauses the clock only while no I/O is under way, as a paused one would race ahead of it.
    async fn skip(seconds: u64) {
        tokio::time::pause();
        sleep(Duration::from_secs(seconds)).await;
        tokio::time::resume();
    }

    #[tokio::test]
    async fn an_idle_connection_outlives_the_api_servers_90_seconds_but_not_for_ever() {
        let listener = Listener::bind(([127, 0, 0, 1], 0).into(), None).unwrap();
        let mut client = TcpStream::connect(listener.address().unwrap()).await.unwrap();
        tokio::spawn(listener.serve(Router::new(), Shutdown::default()));
        for _ in 0..3 {
            assert!(is_served(&mut client).await);
            skip(95).await;
        }
        skip(30).await;
        assert!(!is_served(&mut client).await);
    }
}
