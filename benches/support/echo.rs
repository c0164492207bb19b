//! The least that a webhook can do: read the uid and send it back, on usher's TLS, accept loop and
//! runtime. A benchmark starts it as a second copy of its own program.

use std::path::Path;

use anyhow::Result;
use axum::Router;
use axum::http::{StatusCode, header::CONTENT_TYPE};
use axum::routing::{MethodRouter, post};
use bytes::Bytes;
use serde::Deserialize;
use usher::server::{Listener, Shutdown, runtime};
use usher::tls::{Resolver, folder::read_pair};

/// The first argument of that copy. Then come the address, the certificate and its key.
pub const FLAG: &str = "--echo-server";

#[derive(Deserialize)]
struct Review<'a> {
    #[serde(borrow)]
    request: Request<'a>,
}

#[derive(Deserialize)]
struct Request<'a> {
    uid: &'a str,
}

/// The uid of a review. JSON has no quicker way past the rest than to scan it.
pub fn uid(review: &[u8]) -> Option<&str> {
    serde_json::from_slice::<Review>(review).ok().map(|review| review.request.uid)
}

/// Never returns in the copy that is to be the server.
pub fn serve_if_asked() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [flag, address, certificate, key] = arguments.as_slice() else { return Ok(()) };
    if flag != FLAG {
        return Ok(());
    }
    let routes = Router::new().route("/mutate", allow()).route("/validate", allow());
    let resolver = Resolver::default();
    resolver.set(read_pair(Path::new(certificate), Path::new(key))?);
    runtime()?.block_on(async {
        let listener = Listener::bind(address.parse()?, Some(resolver.server_config()?))?;
        listener.serve(routes, Shutdown::default()).await;
        Ok(())
    })
}

fn allow() -> MethodRouter {
    const START: &str =
        r#"{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview","response":{"uid":""#;
    post(move |body: Bytes| async move {
        let uid = uid(&body).ok_or(StatusCode::BAD_REQUEST)?;
        let reply = [START, uid, r#"","allowed":true}}"#].concat();
        Ok::<_, StatusCode>(([(CONTENT_TYPE, "application/json")], reply))
    })
}
