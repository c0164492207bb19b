//! `/mutate` and `/validate`: reads the body, looks up what the watches lack, and has it decided.

use std::time::Instant;

use axum::Router;
use axum::body::Body;
use axum::http::{HeaderValue, header};
use axum::response::{IntoResponse, Response};
use axum::routing::post;

use super::budget::Held;
use super::decide::{Attempt, OnMiss, decide};
use super::rejection::Rejection;
use super::source::View;
use super::{App, log};
use crate::admission::Hook;

/// A review within both of these is decided on the thread that read it. What it costs in time and
/// memory goes by its number of values, for which commas stand.
const INLINE_BYTES: usize = 256 << 10;
const INLINE_COMMAS: usize = 5_000;

pub(super) fn routes(app: &'static App) -> Router {
    Router::new()
        .route("/mutate", post(move |body| respond(app, Hook::Mutate, body)))
        .route("/validate", post(move |body| respond(app, Hook::Validate, body)))
}

async fn respond(app: &'static App, hook: Hook, body: Body) -> Response {
    let started = Instant::now();
    match review(app, hook, body).await.and_then(|answer| app.budget.hold(answer)) {
        Ok(answer) => {
            app.metrics.time(hook, started.elapsed());
            let mut response = Response::new(Body::from(answer));
            let json = const { HeaderValue::from_static("application/json") };
            response.headers_mut().insert(header::CONTENT_TYPE, json);
            response
        }
        Err(rejection) => {
            log::rejection(&rejection, app.metrics.count_rejection(&rejection));
            rejection.into_response()
        }
    }
}

async fn review(app: &'static App, hook: Hook, body: Body) -> Result<Vec<u8>, Rejection> {
    let mut body = app.budget.read(body).await?;
    let mut view = app.source.view().ok_or(Rejection::NotReady)?;
    let watched = app.source.cluster();
    let mut on_miss = if watched.is_some() { OnMiss::Report } else { OnMiss::Decide };
    loop {
        let attempt;
        (attempt, body) = if is_light(&body.bytes) {
            (decide(hook, &body.bytes, &view, on_miss, &app.metrics), body)
        } else {
            Box::pin(decide_aside(app, hook, body, view.clone(), on_miss)).await?
        };
        // Only the body waits for a look-up, as the budget does not cover what it parses into.
        let missing = match attempt? {
            Attempt::Answered(answer) => return Ok(answer),
            Attempt::Lacks(missing) => missing,
        };
        if let Some(watched) = watched {
            app.metrics.look_ups.inc();
            Box::pin(watched.look_up(&missing)).await.add_to(&mut view.state);
        }
        on_miss = OnMiss::Decide;
    }
}

fn is_light(body: &[u8]) -> bool {
    // Summing in bytes lets the compiler use whole vectors.
    let commas = |chunk: &[u8]| chunk.iter().map(|byte| u8::from(*byte == b',')).sum::<u8>();
    let all_commas = || body.chunks(128).map(commas).map(usize::from).sum::<usize>();
    body.len() <= 2 * INLINE_COMMAS || (body.len() <= INLINE_BYTES && all_commas() <= INLINE_COMMAS)
}

/// The body goes along and comes back, so that it stays charged even if the client hangs up.
async fn decide_aside(
    app: &'static App,
    hook: Hook,
    body: Held,
    view: View,
    on_miss: OnMiss,
) -> Result<(Result<Attempt, Rejection>, Held), Rejection> {
    let job = move || (decide(hook, &body.bytes, &view, on_miss, &app.metrics), body);
    app.large_reviews.run(job).await.ok_or(Rejection::Busy)
}
