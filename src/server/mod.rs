//! The webhook's HTTP server: routes, limits, metrics and shutdown.

mod admin;
mod body;
mod budget;
mod connection;
mod decide;
mod listener;
mod log;
mod metrics;
mod rejection;
mod scrape;
mod shutdown;
mod source;
mod unescape;
mod webhook;

use std::io;
use std::sync::Arc;

pub use listener::Listener;
pub use shutdown::Shutdown;
pub use source::PolicySource;

use admin::Heartbeat;
use budget::MemoryBudget;
use metrics::Metrics;
use tracing_appender::non_blocking::ErrorCounter;

use crate::cluster::SideThread;
use crate::tls::Identity;

/// A thread decides tens of thousands of reviews a second, so more would only cost memory.
const MAX_WORKERS: usize = 4;

/// The runtime that `usher serve` runs on.
pub fn runtime() -> io::Result<tokio::runtime::Runtime> {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    tokio::runtime::Builder::new_multi_thread()
        .worker_threads(cores.min(MAX_WORKERS))
        .enable_all()
        .build()
}

/// What every request shares.
struct App {
    source: PolicySource,
    identity: Identity,
    shutdown: Shutdown,
    metrics: Metrics,
    budget: Arc<MemoryBudget>,
    costly_reviews: SideThread,
    heartbeat: Heartbeat,
    dropped_log_lines: ErrorCounter,
}

/// Serves admission on `webhook`, and probes and metrics on `admin`, until the first has drained.
pub async fn serve(
    webhook: Listener,
    admin: Listener,
    source: PolicySource,
    identity: Identity,
    shutdown: Shutdown,
    dropped_log_lines: ErrorCounter,
) -> io::Result<()> {
    // It lasts as long as the process, and a plain reference costs a request nothing.
    let app: &App = Box::leak(Box::new(App {
        source,
        identity,
        shutdown: shutdown.clone(),
        metrics: Metrics::new(&webhook),
        budget: Arc::default(),
        costly_reviews: SideThread::start("costly-reviews")?,
        heartbeat: Heartbeat::new(),
        dropped_log_lines,
    }));
    tokio::spawn(app.heartbeat.run());
    admin::start(admin, app)?;
    webhook.serve(webhook::routes(app), shutdown).await;
    Ok(())
}
