//! Stopping without failing a request: turn unready, keep serving, then drain.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use futures_util::{Stream, StreamExt, stream};
use tokio::sync::watch;

/// How far the server is in stopping. Clones share it, and a new one is not stopping.
#[derive(Clone, Default)]
pub struct Shutdown(Arc<ShutdownProgress>);

#[derive(Default)]
struct ShutdownProgress {
    begun: AtomicBool,
    draining: watch::Sender<bool>,
}

impl Shutdown {
    /// Whether a signal has come. From then on the server is unready, and each reply tells its client to connect afresh.
    pub fn has_begun(&self) -> bool {
        self.0.begun.load(Relaxed)
    }

    /// Resolves when it is time to stop accepting connections.
    pub(super) async fn draining(&self) {
        // `self` holds the sender, so the wait cannot fail.
        let _ = self.0.draining.subscribe().wait_for(|draining| *draining).await;
    }

    /// Takes over the process's signals. SIGTERM starts the drain after `delay`, which is the
    /// time that the Service needs to drop this replica; Ctrl-C starts it at once. The future
    /// resolves at a second signal, which asks not to wait for anything.
    pub fn on_signals(&self, delay: Duration) -> io::Result<impl Future<Output = ()> + use<>> {
        let (progress, mut signals) = (self.0.clone(), signals()?);
        Ok(async move {
            let delay = if signals.next().await == Some(Signal::Terminate) {
                delay
            } else {
                Duration::ZERO
            };
            progress.begun.store(true, Relaxed);
            tracing::info!(delay_seconds = delay.as_secs(), "shutting down");
            tokio::spawn(async move {
                tokio::time::sleep(delay).await;
                progress.draining.send_replace(true);
            });
            signals.next().await;
        })
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Signal {
    Terminate,
    Interrupt,
}

#[cfg(unix)]
fn signals() -> io::Result<impl Stream<Item = Signal>> {
    use tokio::signal::unix::{SignalKind, signal};
    let of_kind = |kind, meaning| {
        let mut listener = signal(kind)?;
        io::Result::Ok(stream::poll_fn(move |cx| listener.poll_recv(cx)).map(move |()| meaning))
    };
    let terminate = of_kind(SignalKind::terminate(), Signal::Terminate)?;
    Ok(stream::select(terminate, of_kind(SignalKind::interrupt(), Signal::Interrupt)?))
}

#[cfg(windows)]
fn signals() -> io::Result<impl Stream<Item = Signal>> {
    let mut listener = tokio::signal::windows::ctrl_c()?;
    Ok(stream::poll_fn(move |cx| listener.poll_recv(cx)).map(|()| Signal::Interrupt))
}
