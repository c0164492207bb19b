//! A stand-in for a database's operator, which makes its pods itself.

use std::sync::Arc;
use std::thread;
use std::time::Duration;

use serde_json::{Value, json};

use super::{Api, eventually, merged, path_of, pod, text};

/// Keeps the pods `NAME-0`, `NAME-1` and so on of one `Database`, until dropped. They are labelled
/// `app=NAME`. It makes none while the resource's `spec.paused` is true.
pub struct Operator {
    /// The path of the `Database`.
    pub path: String,
    _api: Arc<Api>,
}

impl Operator {
    /// `spec` gives the number of pods as `replicas`, or as `members`, which usher does not know.
    /// `template` is merged into each pod.
    pub fn start(api: &Api, namespace: &str, name: &str, spec: Value, template: Value) -> Operator {
        let schema = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
        api.apply(&json!({
            "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
            "metadata": {"name": "databases.example.com"},
            "spec": {
                "group": "example.com", "scope": "Namespaced", "names": {"kind": "Database", "plural": "databases"},
                "versions": [{"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": schema}}],
            },
        }));
        let metadata = json!({"name": name, "namespace": namespace});
        let database = json!({"apiVersion": "example.com/v1", "kind": "Database", "metadata": metadata, "spec": spec});
        let path = path_of(&eventually("the CRD is served", || api.try_create(&database).result()));
        let api = Arc::new(api.clone());
        let (weak, watched) = (Arc::downgrade(&api), path.clone());
        thread::spawn(move || {
            while let Some(api) = weak.upgrade() {
                api.try_get(&watched).result().iter().for_each(|it| reconcile(&api, it, &template));
                drop(api);
                thread::sleep(Duration::from_millis(400));
            }
        });
        Operator { path, _api: api }
    }
}

fn reconcile(api: &Api, database: &Value, template: &Value) {
    let (metadata, spec) = (&database["metadata"], &database["spec"]);
    let (namespace, name) = (text(&metadata["namespace"]), text(&metadata["name"]));
    let wanted = spec["replicas"].as_u64().or(spec["members"].as_u64()).unwrap();
    let owner = json!({"apiVersion": "example.com/v1", "kind": "Database", "name": name, "uid": metadata["uid"], "controller": true});
    for number in (0..wanted).filter(|_| spec["paused"] != true) {
        let own =
            json!({"metadata": {"name": format!("{name}-{number}"), "ownerReferences": [owner]}});
        let member = merged(merged(pod(namespace, name, json!({})), own), template.clone());
        if api.try_get(&path_of(&member)).code == 404 {
            api.try_create(&member);
        }
    }
}
