//! The replies to a request that gets no decision. The API server takes each as a failed call.

use axum::Router;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};

/// The largest review. An update holds two objects of up to 3 MiB, and the API server writes each
/// `<` as six bytes.
pub const MAX_BYTES: usize = 40 << 20;

/// Why a request gets no decision.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum RequestError {
    #[error("{0}")]
    Malformed(String),
    #[error("the review is larger than {} MiB", MAX_BYTES >> 20)]
    TooLarge,
    #[error("the review took too long to arrive")]
    Timeout,
    #[error("usher has too many large or costly reviews at once: try again in a second")]
    Busy,
    #[error("usher is starting and has not yet read its policies: try again in a second")]
    NotReady,
}

impl RequestError {
    /// Every value of [`Self::reason`].
    pub const REASONS: [&str; 5] = ["malformed", "too_large", "timeout", "busy", "not_ready"];

    /// Its label in the metrics.
    pub fn reason(&self) -> &'static str {
        match self {
            Self::Malformed(_) => "malformed",
            Self::TooLarge => "too_large",
            Self::Timeout => "timeout",
            Self::Busy => "busy",
            Self::NotReady => "not_ready",
        }
    }
}

impl IntoResponse for RequestError {
    fn into_response(self) -> Response {
        let text = format!("{self}\n");
        match self {
            Self::Malformed(_) => (StatusCode::BAD_REQUEST, text).into_response(),
            Self::TooLarge => (StatusCode::PAYLOAD_TOO_LARGE, text).into_response(),
            Self::Timeout => (StatusCode::REQUEST_TIMEOUT, text).into_response(),
            // The API server retries a call only when the reply has this header.
            Self::Busy | Self::NotReady => {
                (StatusCode::SERVICE_UNAVAILABLE, [(header::RETRY_AFTER, "1")], text)
                    .into_response()
            }
        }
    }
}

/// Answers a request for any other path or method with `usage`, which says what the port serves.
pub fn explain_wrong_requests(routes: Router, usage: &'static str) -> Router {
    let reply =
        move |status: StatusCode| move || async move { (status, format!("{status}: {usage}\n")) };
    routes
        .fallback(reply(StatusCode::NOT_FOUND))
        .method_not_allowed_fallback(reply(StatusCode::METHOD_NOT_ALLOWED))
}
