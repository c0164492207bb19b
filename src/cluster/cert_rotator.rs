//! Carries out `tls::rotation`'s steps on the Secret and the webhooks' `caBundle`.
//!
//! Replicas need no leader: each step is taken on live reads, and each write fails if its object
//! has changed since.

use std::time::Duration;

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::Timestamp;
use k8s_openapi::api::core::v1::Secret;
use kube::api::{ApiResource, DynamicObject, GroupVersionKind, Patch, PatchParams};
use kube::{Api, Client, ResourceExt};
use serde_json::{Value, json};
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use super::watch::wake_on_change;
use super::{ConfigurationWatch, NAME};
use crate::tls::rotation::{ObservedCertificates, Rotation, RotationStep, StoredCertificate};
use crate::tls::{Certificate, Pair, Resolver};

const SECRET: &str = "usher-tls";
const STEP_DEADLINE: Duration = Duration::from_secs(30);
/// Bounds the rate of writes when something keeps undoing them.
const PAUSE: Duration = Duration::from_millis(50);
const PAUSE_AFTER_ERROR: Duration = Duration::from_secs(2);

/// Keeps `resolver` filled with a certificate that the webhooks trust, from tasks of its own.
pub fn rotate_certificate(
    client: &Client,
    namespace: &str,
    lifetime: Duration,
    resolver: Resolver,
    watch: &ConfigurationWatch,
) {
    let rotator = CertRotator {
        secrets: Api::namespaced(client.clone(), namespace),
        configurations: Vec::from_iter(watch.configurations.iter().map(|it| {
            let kind = GroupVersionKind::gvk("admissionregistration.k8s.io", "v1", it.kind());
            (Api::all_with(client.clone(), &ApiResource::from_gvk(&kind)), it.name())
        })),
        rotation: Rotation::new(format!("{NAME}.{namespace}.svc"), lifetime),
        resolver,
    };
    wake_on_change(client, rotator.secrets.resource_url().into(), SECRET, &watch.edits);
    tokio::spawn(rotator.run(watch.edits.subscribe()));
}

struct CertRotator {
    secrets: Api<Secret>,
    configurations: Vec<(Api<DynamicObject>, &'static str)>,
    rotation: Rotation,
    resolver: Resolver,
}

impl CertRotator {
    async fn run(mut self, mut edits: watch::Receiver<()>) {
        loop {
            let step = async { timeout(STEP_DEADLINE, self.step()).await? }.await;
            let wait = step.unwrap_or_else(|error| match error.downcast_ref() {
                Some(kube::Error::Api(status)) if status.code == 409 => Duration::ZERO,
                _ => {
                    tracing::warn!(cause = super::cause(&error), "cannot keep the certificate");
                    PAUSE_AFTER_ERROR
                }
            });
            sleep(PAUSE).await;
            let _ = timeout(wait, edits.changed()).await;
        }
    }

    /// Takes one step, and returns how long to wait before the next.
    async fn step(&mut self) -> Result<Duration> {
        // The Secret is read last, so a bundle older than another replica's can never be published:
        // that replica's write would have changed the configuration since it was read here.
        let mut configurations = Vec::new();
        for (api, name) in &self.configurations {
            configurations.extend(api.get_opt(name).await?.map(|found| (api, found)));
        }
        let secret = self.secrets.get_opt(SECRET).await?;

        let all_webhooks = configurations.iter().flat_map(|(_, found)| webhooks(found));
        let bundles: Vec<_> = all_webhooks.map(bundle).collect();
        let (stored, serving) = (secret.as_ref().and_then(stored), self.resolver.current());
        let observed = ObservedCertificates {
            stored: stored.as_ref(),
            bundles: &bundles,
            serving: serving.as_deref(),
        };
        match self.rotation.next(&observed, Timestamp::now())? {
            RotationStep::Store(stored) => self.store(&stored, secret.as_ref()).await?,
            RotationStep::Publish(authorities) => {
                for (api, found) in &configurations {
                    publish(api, found, &authorities).await?;
                }
            }
            RotationStep::Serve(pair) => {
                tracing::info!(expires = %pair.certificate().not_after, "serving a new certificate");
                self.resolver.set(pair);
            }
            RotationStep::Wait(wait) => return Ok(wait),
        }
        Ok(Duration::ZERO)
    }

    async fn store(&self, stored: &StoredCertificate, old: Option<&Secret>) -> Result<()> {
        let data = json!({
            "ca.crt": encode(&stored.authorities),
            "tls.crt": BASE64_STANDARD.encode(stored.pair.chain_pem()),
            "tls.key": BASE64_STANDARD.encode(stored.pair.key_pem()),
        });
        let (params, patch) = match old {
            Some(old) => {
                let metadata = json!({"resourceVersion": old.resource_version()});
                (super::patch_params(), Patch::Merge(json!({"metadata": metadata, "data": data})))
            }
            // RBAC can limit an apply to one name, but not a POST. Under a manager of its own, the
            // apply conflicts with a Secret that another replica has just made.
            None => (
                PatchParams::apply(&format!("{NAME}-{}", Timestamp::now().as_nanosecond())),
                Patch::Apply(json!({
                    "apiVersion": "v1",
                    "kind": "Secret",
                    "metadata": {"name": SECRET, "labels": {"app.kubernetes.io/name": NAME}},
                    "type": "kubernetes.io/tls",
                    "data": data,
                })),
            ),
        };
        self.secrets.patch(SECRET, &params, &patch).await?;
        tracing::info!(authorities = stored.authorities.len(), "wrote the Secret {SECRET}");
        Ok(())
    }
}

/// Sets `caBundle` and nothing else, so that others' edits stay.
async fn publish(
    api: &Api<DynamicObject>,
    configuration: &DynamicObject,
    authorities: &[Certificate],
) -> Result<()> {
    let client_config = json!({"caBundle": encode(authorities)});
    let changes: Vec<_> = webhooks(configuration)
        .filter(|webhook| bundle(webhook) != authorities)
        .map(|webhook| json!({"name": webhook.get("name"), "clientConfig": client_config}))
        .collect();
    if !changes.is_empty() {
        let metadata = json!({"resourceVersion": configuration.resource_version()});
        let patch = Patch::Strategic(json!({"metadata": metadata, "webhooks": changes}));
        api.patch(&configuration.name_any(), &super::patch_params(), &patch).await?;
        tracing::info!(path = api.resource_url(), "wrote caBundle");
    }
    Ok(())
}

fn webhooks(configuration: &DynamicObject) -> impl Iterator<Item = &Value> {
    configuration.data.get("webhooks").and_then(Value::as_array).into_iter().flatten()
}

/// Empty when blank or unreadable.
fn bundle(webhook: &Value) -> Vec<Certificate> {
    let encoded = webhook.pointer("/clientConfig/caBundle").and_then(Value::as_str);
    let pem = encoded.and_then(|encoded| BASE64_STANDARD.decode(encoded).ok());
    pem.and_then(|pem| Certificate::read_all(&pem).ok()).unwrap_or_default()
}

fn encode(authorities: &[Certificate]) -> String {
    BASE64_STANDARD.encode(authorities.iter().map(Certificate::pem).collect::<String>())
}

fn stored(secret: &Secret) -> Option<StoredCertificate> {
    let field = |key| Some(secret.data.as_ref()?.get(key)?.0.as_slice());
    Some(StoredCertificate {
        pair: Pair::from_pem(field("tls.crt")?, field("tls.key")?).ok()?,
        authorities: Certificate::read_all(field("ca.crt")?).ok()?,
    })
}
