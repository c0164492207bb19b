//! A JSON client for the API server. `try_` methods give any reply; the others insist on success.

use std::io::{BufRead, BufReader};
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use ureq::http::{Request, Response};
use ureq::tls::{Certificate, RootCerts, TlsConfig};
use ureq::{Agent, Body};

use super::objects::labels;

const JSON: &str = "application/json";

/// One user's connection. Clones share their sockets.
#[derive(Clone)]
pub struct Api {
    agent: Agent,
    pub url: String,
    pub token: String,
}

#[derive(Debug)]
pub struct Reply {
    /// The HTTP status, or 0 when the server was not reached.
    pub code: u16,
    /// A body that is not JSON is a string.
    pub body: Value,
    pub warnings: Vec<String>,
}

impl Reply {
    pub fn is_ok(&self) -> bool {
        (200..300).contains(&self.code)
    }

    pub fn message(&self) -> String {
        self.body["message"].as_str().map_or_else(|| self.body.to_string(), str::to_owned)
    }

    /// The object, or the status and its message: the form that `eventually` takes.
    pub fn result(self) -> Result<Value, String> {
        if self.is_ok() { Ok(self.body) } else { Err(format!("{} {}", self.code, self.message())) }
    }

    #[track_caller]
    pub fn ok(self) -> Value {
        assert!(self.is_ok(), "the API server answered {}: {}", self.code, self.message());
        self.body
    }

    /// The message of a webhook's denial. Any other reply, a failed call included, fails the test.
    #[track_caller]
    pub fn denied(self) -> String {
        let message = self.message();
        assert!(
            !self.is_ok() && message.contains("denied the request"),
            "not denied: {} {message}",
            self.code
        );
        message
    }
}

impl Api {
    /// A client for `url` that trusts only `ca_pem`. It also serves for plain HTTP, with an empty one.
    pub fn new(url: &str, ca_pem: &str, token: &str) -> Api {
        let roots: Vec<_> = Certificate::from_pem(ca_pem.as_bytes()).into_iter().collect();
        Api::connect(url, Some(RootCerts::new_with_certs(&roots)), token)
    }

    /// A client for one of the test's own servers, reached by an address that its certificate lacks.
    pub fn unverified(url: &str) -> Api {
        Api::connect(url, None, "")
    }

    fn connect(url: &str, roots: Option<RootCerts>, token: &str) -> Api {
        let tls = TlsConfig::builder()
            .unversioned_rustls_crypto_provider(Arc::new(
                rustls::crypto::aws_lc_rs::default_provider(),
            ))
            .disable_verification(roots.is_none())
            .root_certs(roots.unwrap_or_else(|| RootCerts::new_with_certs(&[])));
        let config = Agent::config_builder()
            .tls_config(tls.build())
            .proxy(None)
            .http_status_as_error(false)
            .max_idle_connections(64)
            .max_idle_connections_per_host(64)
            .timeout_recv_response(Some(Duration::from_secs(90)));
        Api { agent: config.build().new_agent(), url: url.to_owned(), token: token.to_owned() }
    }

    pub fn with_token(&self, token: &str) -> Api {
        Api { token: token.to_owned(), ..self.clone() }
    }

    pub(super) fn open(
        &self,
        method: &str,
        path: &str,
        content_type: &str,
        body: &str,
    ) -> Result<Response<Body>, ureq::Error> {
        let request = Request::builder()
            .method(method)
            .uri(format!("{}{path}", self.url))
            .header("Authorization", format!("Bearer {}", self.token))
            .header("Content-Type", content_type);
        if body.is_empty() {
            self.agent.run(request.body(())?)
        } else {
            self.agent.run(request.body(body)?)
        }
    }

    /// Any request. A null `body` sends none.
    pub fn send(&self, method: &str, path: &str, content_type: &str, body: &Value) -> Reply {
        let body = if body.is_null() { String::new() } else { body.to_string() };
        let reply = self.open(method, path, content_type, &body).and_then(|mut response| {
            let text = response.body_mut().with_config().read_to_string()?;
            let warnings = response
                .headers()
                .get_all("warning")
                .iter()
                .map(|line| warning(line.as_bytes()))
                .collect();
            let body = serde_json::from_str(&text).unwrap_or(Value::String(text));
            Ok(Reply { code: response.status().as_u16(), body, warnings })
        });
        reply.unwrap_or_else(|error| Reply {
            code: 0,
            body: error.to_string().into(),
            warnings: Vec::new(),
        })
    }

    /// A watch's events, until it ends or breaks. `path` holds `watch=true`.
    pub fn watch(&self, path: &str) -> impl Iterator<Item = Value> + use<> {
        let response =
            self.open("GET", path, JSON, "").ok().filter(|response| response.status().is_success());
        let lines = response
            .into_iter()
            .flat_map(|open| BufReader::new(open.into_body().into_reader()).lines());
        lines.map_while(|line| serde_json::from_str(&line.ok()?).ok())
    }

    pub fn try_get(&self, path: &str) -> Reply {
        self.send("GET", path, JSON, &Value::Null)
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        self.try_get(path).ok()
    }

    #[track_caller]
    pub fn list(&self, path: &str) -> Vec<Value> {
        serde_json::from_value(self.get(path)["items"].take()).unwrap()
    }

    pub fn try_create(&self, object: &Value) -> Reply {
        self.send("POST", &collection_of(object), JSON, object)
    }

    #[track_caller]
    pub fn create(&self, object: &Value) -> Value {
        self.try_create(object).ok()
    }

    /// A create that goes through admission and stores nothing.
    pub fn dry_run(&self, object: &Value) -> Reply {
        self.send("POST", &format!("{}?dryRun=All", collection_of(object)), JSON, object)
    }

    pub fn try_replace(&self, object: &Value) -> Reply {
        self.send("PUT", &path_of(object), JSON, object)
    }

    /// Server-side apply, forced.
    pub fn try_apply(&self, object: &Value) -> Reply {
        let path = format!("{}?fieldManager=tests&force=true", path_of(object));
        self.send("PATCH", &path, "application/apply-patch+yaml", object)
    }

    #[track_caller]
    pub fn apply(&self, object: &Value) -> Value {
        self.try_apply(object).ok()
    }

    /// A JSON Patch if `patch` is an array, else a merge patch.
    pub fn try_patch(&self, path: &str, patch: &Value) -> Reply {
        let format = if patch.is_array() {
            "application/json-patch+json"
        } else {
            "application/merge-patch+json"
        };
        self.send("PATCH", path, format, patch)
    }

    #[track_caller]
    pub fn patch(&self, path: &str, patch: &Value) -> Value {
        self.try_patch(path, patch).ok()
    }

    /// Deletes an object or a whole collection, and what they own.
    pub fn try_delete(&self, path: &str) -> Reply {
        self.send("DELETE", path, JSON, &json!({"propagationPolicy": "Background"}))
    }

    #[track_caller]
    pub fn delete(&self, path: &str) {
        self.try_delete(path).ok();
    }

    /// Makes a namespace with these `key=value` labels, able to take pods at once.
    #[track_caller]
    pub fn create_namespace(&self, name: &str, with: &[&str]) {
        self.create(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels(with)}}));
        let metadata = json!({"name": "default", "namespace": name});
        let reply = self.try_create(
            &json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata}),
        );
        assert!(reply.is_ok() || reply.code == 409, "{reply:?}");
    }
}

/// The text of a `Warning: 299 - "..."` header.
fn warning(header: &[u8]) -> String {
    serde_json::from_slice(header.strip_prefix(b"299 - ").unwrap()).unwrap()
}

/// The path of an object's collection. An object is namespaced if it names a namespace.
pub fn collection_of(object: &Value) -> String {
    let version = object["apiVersion"].as_str().expect("an apiVersion");
    let root = if version.contains('/') { "apis" } else { "api" };
    let scope = object["metadata"]["namespace"]
        .as_str()
        .map(|name| format!("/namespaces/{name}"))
        .unwrap_or_default();
    let kind = object["kind"].as_str().expect("a kind").to_lowercase();
    let plural = match kind.strip_suffix('y') {
        Some(stem) => format!("{stem}ies"),
        None if kind.ends_with('s') => format!("{kind}es"),
        None => format!("{kind}s"),
    };
    format!("/{root}/{version}{scope}/{plural}")
}

pub fn path_of(object: &Value) -> String {
    format!("{}/{}", collection_of(object), object["metadata"]["name"].as_str().expect("a name"))
}
