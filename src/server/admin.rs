//! The plain-HTTP routes: probes and metrics.

use axum::Router;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;

use super::App;
use super::rejection::explain_wrong_requests;

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

pub(super) fn routes(app: &'static App) -> Router {
    let routes = Router::new()
        // It runs on the threads that serve reviews, so it hangs if they all do.
        .route("/healthz", get(async || "ok\n"))
        .route("/readyz", get(async move || readiness(app)))
        .route("/metrics", get(async move || metrics(app)));
    explain_wrong_requests(routes, "this port serves GET /healthz, /readyz and /metrics")
}

fn readiness(app: &App) -> (StatusCode, String) {
    match app.not_ready_reasons().join("\n") {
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
        if self.shutdown.has_begun() {
            lines.push("shutting down".into());
        }
        lines
    }
}
