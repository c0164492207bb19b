//! The plain-HTTP port: probes and metrics.

use std::sync::Mutex;
use std::time::{Duration, Instant};
use std::{io, thread};

use axum::Router;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;

use super::rejection::explain_wrong_requests;
use super::{App, Listener, Shutdown};
use crate::cluster::lock;

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// The API server waits 30 seconds at most, so workers that are this far behind answer nobody.
const STUCK_AFTER: Duration = Duration::from_secs(30);

/// When the threads that serve reviews last took a turn.
pub(super) struct Heartbeat(Mutex<Instant>);

impl Heartbeat {
    pub(super) fn new() -> Self {
        Self(Mutex::new(Instant::now()))
    }

    /// Beats for ever, on the runtime that runs it.
    pub(super) async fn run(&self) {
        loop {
            *lock(&self.0) = Instant::now();
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
    }

    /// Why the process should be restarted, if it should.
    fn failure(&self) -> Option<String> {
        let silence = lock(&self.0).elapsed();
        (silence > STUCK_AFTER).then(|| {
            format!("the threads that serve reviews have been stuck for {} s", silence.as_secs())
        })
    }
}

/// Serves the routes on a thread of their own, to the very end of the process. On the threads that
/// serve reviews, a flood could delay the probes until the kubelet restarted a healthy replica.
pub(super) fn start(listener: Listener, app: &'static App) -> io::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let listener = listener.move_to(runtime.handle())?;
    let serve = move || runtime.block_on(listener.serve(routes(app), Shutdown::default()));
    thread::Builder::new().name("admin".into()).spawn(serve).map(drop)
}

fn routes(app: &'static App) -> Router {
    let routes = Router::new()
        .route("/healthz", get(async move || probe(app.heartbeat.failure().as_slice())))
        .route("/readyz", get(async move || probe(&app.not_ready_reasons())))
        .route("/metrics", get(async move || metrics(app)));
    explain_wrong_requests(routes, "this port serves GET /healthz, /readyz and /metrics")
}

fn probe(failures: &[String]) -> (StatusCode, String) {
    match failures.join("\n") {
        none if none.is_empty() => (StatusCode::OK, "ok\n".into()),
        lines => (StatusCode::SERVICE_UNAVAILABLE, lines + "\n"),
    }
}

fn metrics(app: &'static App) -> Response {
    let Ok(page) = super::scrape::page(app) else {
        return StatusCode::INTERNAL_SERVER_ERROR.into_response();
    };
    // With thousands of policies the page is large, and a client may never read it.
    let page = app.budget.hold(page.into_bytes(), || "(metrics)".into());
    page.map(|page| ([(header::CONTENT_TYPE, OPEN_METRICS)], page)).into_response()
}

impl App {
    /// Why it is not ready. Empty if it is.
    pub(super) fn not_ready_reasons(&self) -> Vec<String> {
        let watches = self.source.cluster().into_iter().flat_map(|watched| watched.health());
        let mut lines: Vec<_> = watches
            .filter(|watch| watch.age.is_none())
            .map(|watch| format!("waiting for the first list of {}", watch.resource))
            .collect();
        if self.source.cluster().is_some_and(|watched| !watched.has_settings()) {
            lines.push("waiting for the settings on the MutatingWebhookConfiguration usher".into());
        }
        if lines.is_empty() && self.source.view().is_none() {
            lines.push("compiling the policies".into());
        }
        if self.identity.resolver.current().is_none() {
            lines.push("waiting for a certificate".into());
        }
        lines.extend(self.heartbeat.failure());
        if self.shutdown.has_begun() {
            lines.push("shutting down".into());
        }
        lines
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[tokio::test]
    async fn liveness_fails_only_while_the_workers_take_no_turn() {
        let heartbeat = Heartbeat(Mutex::new(Instant::now() - 2 * STUCK_AFTER));
        assert_eq!(probe(heartbeat.failure().as_slice()).0, StatusCode::SERVICE_UNAVAILABLE);
        heartbeat.run().now_or_never();
        assert_eq!(probe(heartbeat.failure().as_slice()).0, StatusCode::OK);
    }
}
