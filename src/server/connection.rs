//! One client's connection: the TLS handshake, then HTTP/1.1 until either side ends it.

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use axum::Router;
use axum::http::{HeaderValue, header};
use futures_util::TryFutureExt;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use prometheus_client::metrics::counter::Counter;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio::sync::oneshot;
use tokio_rustls::TlsAcceptor;

use super::{Shutdown, log};

/// The time allowed for a handshake, and for a client to read more of its reply.
const STALL_TIMEOUT: Duration = Duration::from_secs(10);

/// The most that a connection buffers, and so the limit on a request's headers.
const BUFFER_BYTES: usize = 16 << 10;

/// What all of a listener's connections have in common.
pub(super) struct Shared {
    pub tls: Option<TlsAcceptor>,
    pub routes: TowerToHyperService<Router>,
    pub shutdown: Shutdown,
    pub failed_handshakes: Counter,
    /// Microseconds since the listener started. The accept loop updates this, so a request reads no clock.
    pub clock: AtomicU64,
}

pub(super) struct Connection {
    pub shared: Arc<Shared>,
    /// The clock at the latest request.
    pub last_used: Arc<AtomicU64>,
    /// Resolves when the connection is to finish its request, if it has one, and close.
    pub finish: oneshot::Receiver<()>,
}

impl Connection {
    pub async fn run(self, socket: TcpStream, peer: SocketAddr) {
        // Without these the connection still works, and the idle timeout still ends it.
        let _ = socket.set_nodelay(true);
        #[cfg(target_os = "linux")]
        let _ = socket2::SockRef::from(&socket).set_tcp_user_timeout(Some(STALL_TIMEOUT));
        let Some(tls) = &self.shared.tls else { return self.speak_http(socket, peer).await };
        let handshake = tokio::time::timeout(STALL_TIMEOUT, tls.accept(socket)).await;
        match handshake.map_err(std::io::Error::from).flatten() {
            Ok(stream) => self.speak_http(stream, peer).await,
            // A TCP health check connects and hangs up.
            Err(cause) if cause.kind() == std::io::ErrorKind::UnexpectedEof => {}
            Err(cause) => {
                let total = self.shared.failed_handshakes.inc() + 1;
                log::thinned("TLS handshake failed", &format!("{peer}: {cause}"), total);
            }
        }
    }

    async fn speak_http(self, stream: impl AsyncRead + AsyncWrite + Unpin, peer: SocketAddr) {
        let Self { shared, last_used, finish } = self;
        let shared = &*shared;
        let service = service_fn(|request| {
            last_used.store(shared.clock.load(Relaxed), Relaxed);
            shared.routes.call(request).map_ok(|mut response| {
                // The API server does not retry a request that meets a closing connection, so
                // busy connections are ended by their replies, long before the drain.
                if shared.shutdown.has_begun() {
                    let close = HeaderValue::from_static("close");
                    response.headers_mut().insert(header::CONNECTION, close);
                }
                response
            })
        });
        let mut http = http1::Builder::new()
            .header_read_timeout(None)
            .auto_date_header(false)
            .max_buf_size(BUFFER_BYTES)
            .serve_connection(TokioIo::new(stream), service);
        let mut http = std::pin::Pin::new(&mut http);
        let ended = tokio::select! {
            biased;
            ended = &mut http => ended,
            _ = finish => {
                http.as_mut().graceful_shutdown();
                http.await
            }
        };
        if let Err(cause) = ended {
            tracing::debug!(%peer, %cause, "connection lost");
        }
    }
}
