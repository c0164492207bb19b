//! Plain webhook configurations, and somebody else's mutating webhook to run beside usher.

use std::sync::Arc;

use axum::Router;
use axum::routing::post;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use hyper::server::conn::http1;
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use rustls::crypto::aws_lc_rs::default_provider;
use rustls::pki_types::PrivateKeyDer;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::runtime::Runtime;
use tokio_rustls::TlsAcceptor;

use super::ControlPlane;
use super::service::small_runtime;

/// A MutatingWebhookConfiguration that sends pod creations in one namespace to `url`. The API server
/// calls configurations in the order of their names.
pub fn pod_webhook(name: &str, namespace: &str, url: &str, ca_pem: &str) -> Value {
    json!({
        "apiVersion": "admissionregistration.k8s.io/v1", "kind": "MutatingWebhookConfiguration",
        "metadata": {"name": name},
        "webhooks": [{
            "name": format!("{name}.example.com"),
            "clientConfig": {"url": url, "caBundle": BASE64_STANDARD.encode(ca_pem)},
            "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"], "operations": ["CREATE"]}],
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}},
            "admissionReviewVersions": ["v1"], "sideEffects": "None", "reinvocationPolicy": "IfNeeded",
            "timeoutSeconds": 30,
        }],
    })
}

/// Serves until dropped.
pub struct Mutator(Runtime);

impl Mutator {
    /// Registers a webhook that lets `edit` change each new pod of `namespace`. The API server learns
    /// of it a moment later, so poll with a dry run.
    pub fn start(
        plane: &ControlPlane,
        name: &str,
        namespace: &str,
        edit: fn(&mut Value),
    ) -> Mutator {
        Mutator::start_with(plane, name, namespace, edit, |_| {})
    }

    /// The same, with a change to its entry in the webhook configuration.
    pub fn start_with(
        plane: &ControlPlane,
        name: &str,
        namespace: &str,
        edit: fn(&mut Value),
        configure: impl FnOnce(&mut Value),
    ) -> Mutator {
        let address = plane.network.free_address();
        let identity = rcgen::generate_simple_self_signed([address.ip().to_string()]).unwrap();
        let key = PrivateKeyDer::Pkcs8(identity.signing_key.serialize_der().into());
        let tls = rustls::ServerConfig::builder_with_provider(Arc::new(default_provider()));
        let tls = tls.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
        let tls = TlsAcceptor::from(Arc::new(
            tls.with_single_cert(vec![identity.cert.der().clone()], key).unwrap(),
        ));
        let routes = Router::new()
            .route("/", post(move |review: String| async move { answer(&review, edit) }));

        let runtime = small_runtime();
        let listener = runtime.block_on(TcpListener::bind(address)).unwrap();
        runtime.spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                let (handshake, routes) =
                    (tls.accept(stream), TowerToHyperService::new(routes.clone()));
                tokio::spawn(async move {
                    http1::Builder::new()
                        .serve_connection(TokioIo::new(handshake.await.ok()?), routes)
                        .await
                        .ok()
                });
            }
        });
        let mut configuration =
            pod_webhook(name, namespace, &format!("https://{address}/"), &identity.cert.pem());
        configure(&mut configuration["webhooks"][0]);
        plane.api.apply(&configuration);
        Mutator(runtime)
    }
}

fn answer(review: &str, edit: fn(&mut Value)) -> String {
    let request = serde_json::from_str::<Value>(review).unwrap()["request"].take();
    let mut edited = request["object"].clone();
    edit(&mut edited);
    let patch = BASE64_STANDARD.encode(json_patch::diff(&request["object"], &edited).to_string());
    let response =
        json!({"uid": request["uid"], "allowed": true, "patchType": "JSONPatch", "patch": patch});
    json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response})
        .to_string()
}
