//! usher as the chart installs it: real processes behind the real Service's address.

use std::net::SocketAddr;
use std::sync::Mutex;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};

use super::replica::mount_secrets;
use super::{
    ControlPlane, Replica, Run, Service, cluster_policy, eventually, merged, path_of, pod,
    repository, text,
};

/// The path of the program under test.
pub const USHER: &str = env!("CARGO_BIN_EXE_usher");

/// The Helm argument that the chart requires.
pub const IMAGE: &str = "--set=image.repository=usher";

/// The Helm argument with which new policies are stored unchecked while usher is down.
pub const STATIC: &str = "--set=registration=static";

/// Holds the marker policies by which the harness learns how far usher's watches have got.
const MARKER: &str = "harness-marker";

pub struct Usher<'p> {
    pub plane: &'p ControlPlane,
    pub namespace: String,
    /// Remove one to kill it; clear them for an outage.
    pub replicas: Vec<Replica>,
    pub service: Service,
    markers_used: Mutex<u32>,
}

impl<'p> Usher<'p> {
    /// `helm install` into `usher-system` with these further arguments, then one replica, admitting.
    pub fn install(plane: &'p ControlPlane, helm_args: &[&str]) -> Usher<'p> {
        let chart = repository("manifests/chart");
        plane
            .helm(&["install", "usher", &chart, "-n", "usher-system", "--create-namespace", IMAGE])
            .args(helm_args)
            .ok();
        let mut usher = Usher::attach(plane, "usher-system");
        usher.scale(1);
        usher
    }

    /// Listens at the address of the Service that is installed in `namespace`. No replica runs yet.
    pub fn attach(plane: &'p ControlPlane, namespace: &str) -> Usher<'p> {
        let spec =
            plane.api.get(&format!("/api/v1/namespaces/{namespace}/services/usher"))["spec"].take();
        let address: SocketAddr =
            format!("{}:{}", text(&spec["clusterIP"]), spec["ports"][0]["port"]).parse().unwrap();
        let (service, namespace) = (Service::listen(address), namespace.to_owned());
        Usher { plane, namespace, replicas: Vec::new(), service, markers_used: Mutex::new(0) }
    }

    fn deployment(&self) -> Value {
        self.plane
            .api
            .get(&format!("/apis/apps/v1/namespaces/{}/deployments/usher", self.namespace))
    }

    /// Starts a replica of the Deployment as it now stands, without waiting for it.
    pub fn spawn_replica(&mut self, extra_args: &[&str]) -> &mut Replica {
        self.replicas.push(Replica::spawn(
            self.plane,
            &self.service,
            &self.deployment(),
            extra_args,
        ));
        self.replicas.last_mut().unwrap()
    }

    /// Kills replicas, or starts them all together, and waits until any that remain are admitting.
    pub fn scale(&mut self, count: usize) {
        self.replicas.truncate(count);
        while self.replicas.len() < count {
            self.spawn_replica(&[]);
        }
        if count > 0 {
            self.wait_until_admitting();
        }
    }

    /// Replaces each replica in turn, as the Deployment's strategy does: the new one is ready first.
    pub fn rolling_restart(&mut self) {
        for _ in 0..self.replicas.len() {
            self.spawn_replica(&[]).wait_until_ready();
            self.replicas.remove(0).terminate();
        }
    }

    /// Brings mounted Secrets up to date, as the kubelet does from time to time.
    pub fn refresh_volumes(&self) {
        mount_secrets(self.plane, &self.deployment());
    }

    /// Waits until every replica is ready, and the API server's calls to both hooks get through.
    pub fn wait_until_admitting(&mut self) {
        self.replicas.iter_mut().for_each(Replica::wait_until_ready);
        let api = &self.plane.api;
        let invalid = cluster_policy(MARKER, json!({"match": {}}));
        eventually("/validate is called", || {
            let reply = api.dry_run(&invalid);
            if reply.message().contains("denied the request") { Ok(()) } else { Err(reply) }
        });
        self.with_markers(|pod, marks| {
            eventually("/mutate is called", || {
                marked(api.dry_run(pod).result()?.to_string(), marks)
            });
        });
    }

    /// Applies policies, and waits until they are in effect.
    #[track_caller]
    pub fn apply<'v>(&self, policies: impl IntoIterator<Item = &'v Value>) {
        for policy in policies {
            self.plane.api.apply(policy);
        }
        self.sync();
    }

    /// Deletes policies, and waits until they are out of effect.
    #[track_caller]
    pub fn delete<'v>(&self, policies: impl IntoIterator<Item = &'v Value>) {
        for policy in policies {
            self.plane.api.delete(&path_of(policy));
        }
        self.sync();
    }

    /// Waits until every replica acts on each change made so far to policies and namespaces (not nodes).
    pub fn sync(&self) {
        self.with_markers(|pod, marks| {
            let review = json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": {
                "uid": MARKER, "operation": "CREATE", "namespace": MARKER, "object": pod, "dryRun": true,
                "kind": {"group": "", "version": "v1", "kind": "Pod"}, "userInfo": {"username": "admin"},
                "resource": {"group": "", "version": "v1", "resource": "pods"},
            }});
            for replica in &self.replicas {
                eventually("usher has caught up with its watches", || {
                    let answer = replica.webhook.send("POST", "/mutate", "application/json", &review).result()?;
                    let patch = answer["response"]["patch"].as_str().ok_or_else(|| answer.to_string())?;
                    marked(String::from_utf8(BASE64_STANDARD.decode(patch).unwrap()).unwrap(), marks)
                });
            }
        });
    }

    /// Writes a new mark to a namespace and to a policy of each kind, and hands `wait` a pod that gets
    /// all three. A watch is ordered, so whoever has seen its mark has seen every earlier change.
    fn with_markers(&self, wait: impl FnOnce(&Value, &[String])) {
        let api = &self.plane.api;
        let mut used = self.markers_used.lock().unwrap();
        *used += 1;
        let marks =
            ["namespace", "cluster", "namespaced"].map(|watch| format!("{watch}-{used}-mark"));

        let hooks =
            api.get("/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations/usher");
        let labels = merged(
            hooks["webhooks"][0]["namespaceSelector"]["matchLabels"].clone(),
            json!({"mark": marks[0]}),
        );
        api.apply(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": MARKER, "labels": labels}}));
        let metadata = json!({"name": "default", "namespace": MARKER});
        api.apply(&json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata}));

        let inject =
            |key: &str| json!({"tolerations": [{"key": key, "value": "$(namespace.labels.mark)"}]});
        let cluster = cluster_policy(
            MARKER,
            json!({"match": {"namespaces": [MARKER]}, "inject": inject(&marks[1])}),
        );
        let namespaced = cluster_policy(
            MARKER,
            json!({"match": {"allPods": true}, "inject": inject(&marks[2])}),
        );
        let policies = [
            cluster,
            merged(namespaced, json!({"kind": "UsherPolicy", "metadata": {"namespace": MARKER}})),
        ];
        for policy in &policies {
            api.create(policy);
        }
        // The marks are in the entries, and so is every earlier change.
        for policy in policies.iter().filter(|_| !self.replicas.is_empty()) {
            eventually("the marker is registered", || {
                let status = api.get(&path_of(policy))["status"].take();
                if status["conditions"][1]["status"] == "True" { Ok(()) } else { Err(status) }
            });
        }
        self.wait_for_api_server(*used);
        wait(&pod(MARKER, MARKER, json!({})), &marks);
        for policy in &policies {
            api.delete(&path_of(policy));
        }
    }

    /// Waits until the API server acts on every webhook configuration written so far. It follows each
    /// kind in order, so it has once it calls a newer webhook of that kind, which here always fails.
    fn wait_for_api_server(&self, number: u32) {
        let (api, name) = (&self.plane.api, format!("marker-{number}.example.com"));
        for (kind, label) in
            [("MutatingWebhookConfiguration", "m"), ("ValidatingWebhookConfiguration", "v")]
        {
            api.apply(&json!({
                "apiVersion": "admissionregistration.k8s.io/v1", "kind": kind, "metadata": {"name": MARKER},
                "webhooks": [{
                    "name": name, "admissionReviewVersions": ["v1"], "sideEffects": "None",
                    "clientConfig": {"service": {"namespace": MARKER, "name": "absent"}},
                    "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "resources": ["configmaps"], "operations": ["CREATE"]}],
                    "objectSelector": {"matchLabels": {MARKER: label}},
                }],
            }));
            let metadata = json!({"name": MARKER, "namespace": MARKER, "labels": {MARKER: label}});
            let probe = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata});
            eventually("the API server has the newest webhooks", || {
                let reply = api.dry_run(&probe);
                if reply.message().contains(&name) { Ok(()) } else { Err(reply) }
            });
        }
    }
}

fn marked(text: String, marks: &[String]) -> Result<(), String> {
    if marks.iter().all(|mark| text.contains(mark)) { Ok(()) } else { Err(text) }
}
