//! `/mutate` and `/validate`: reads the body, looks up what the watches lack, and has it decided.

use std::time::Instant;

use axum::Router;
use axum::body::Body;
use axum::http::{HeaderValue, header};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use bytes::Bytes;

use super::budget::Held;
use super::decide::{Attempt, DecisionEffort, OnMiss, decide};
use super::rejection::{RequestError, explain_wrong_requests};
use super::{App, log};
use crate::admission::{Hook, namespace_of};
use crate::cluster::Fetched;

/// A review within both of these is first tried on the thread that read it. The cost of parsing
/// follows the number of JSON values, which is estimated by counting commas.
const INLINE_BYTES: usize = 256 << 10;
const INLINE_COMMAS: usize = 5_000;

pub(super) fn routes(app: &'static App) -> Router {
    let routes = Router::new()
        .route("/mutate", post(move |body| respond(app, Hook::Mutate, body)))
        .route("/validate", post(move |body| respond(app, Hook::Validate, body)));
    explain_wrong_requests(routes, "this port serves POST /mutate and POST /validate")
}

async fn respond(app: &'static App, hook: Hook, body: Body) -> Response {
    let started = Instant::now();
    match review(app, hook, body).await {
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

async fn review(app: &'static App, hook: Hook, body: Body) -> Result<Bytes, RequestError> {
    let body = app.budget.read(body).await?;
    let mut effort =
        if is_light(&body.bytes) { DecisionEffort::Quick } else { DecisionEffort::Full };
    let mut review = Waiting { app, hook, body, fetched: None };
    loop {
        let attempt;
        (attempt, review) = match effort {
            DecisionEffort::Quick => (review.attempt(effort), review),
            DecisionEffort::Full => Box::pin(review.attempt_aside()).await?,
        };
        match attempt? {
            Attempt::Answered(answer) => {
                let body = review.body;
                return app.budget.hold(answer, move || namespace_of(&{ body }.bytes));
            }
            Attempt::TooCostly => effort = DecisionEffort::Full,
            Attempt::Lacks(missing) => {
                let watched = app.source.cluster().ok_or(RequestError::NotReady)?;
                app.metrics.look_ups.inc();
                review.fetched = Some(Box::new(Box::pin(watched.look_up(&missing)).await));
            }
        }
    }
}

/// A review between attempts. It holds neither what it parses into, which the budget does not
/// cover, nor the policies, of which each waiting review could keep another version alive.
struct Waiting {
    app: &'static App,
    hook: Hook,
    body: Held,
    /// What its one look-up found.
    fetched: Option<Box<Fetched>>,
}

impl Waiting {
    fn attempt(&self, effort: DecisionEffort) -> Result<Attempt, RequestError> {
        let App { source, metrics, .. } = self.app;
        let mut view = source.view().ok_or(RequestError::NotReady)?;
        let on_miss = match &self.fetched {
            Some(fetched) => {
                fetched.add_to(&mut view.state);
                OnMiss::Decide
            }
            None if source.cluster().is_some() => OnMiss::Report,
            None => OnMiss::Decide,
        };
        decide(self.hook, &self.body.bytes, &view, on_miss, effort, metrics)
    }

    /// The body goes along and comes back, so that it stays charged even if the client hangs up.
    async fn attempt_aside(self) -> Result<(Result<Attempt, RequestError>, Self), RequestError> {
        let (app, namespace) = (self.app, namespace_of(&self.body.bytes));
        app.metrics.costly_reviews.inc();
        let job = move || (self.attempt(DecisionEffort::Full), self);
        app.costly_reviews.run(namespace, job).await.ok_or(RequestError::Busy)
    }
}

fn is_light(body: &[u8]) -> bool {
    // Summing in bytes lets the compiler use whole vectors.
    let commas = |chunk: &[u8]| chunk.iter().map(|byte| u8::from(*byte == b',')).sum::<u8>();
    let all_commas = || body.chunks(128).map(commas).map(usize::from).sum::<usize>();
    body.len() <= 2 * INLINE_COMMAS || (body.len() <= INLINE_BYTES && all_commas() <= INLINE_COMMAS)
}
