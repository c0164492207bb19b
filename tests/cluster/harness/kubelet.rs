//! A stand-in for every node's kubelet: bound pods become Ready, a Job's succeed, and deletions finish.

use std::sync::{Arc, Weak};
use std::thread;
use std::time::Duration;

use serde_json::{Value, json};

use super::{Api, path_of};

/// A pod with this annotation takes that many milliseconds to start, or stays Pending if it says `never`.
pub const START_MILLIS: &str = "example.com/start-millis";

/// Works until dropped.
pub struct Kubelet(Arc<Api>);

impl Kubelet {
    pub fn start(api: &Api) -> Kubelet {
        let api = Arc::new(api.clone());
        let weak = Arc::downgrade(&api);
        thread::spawn(move || watch(&weak));
        Kubelet(api)
    }
}

fn watch(api: &Weak<Api>) -> Option<()> {
    loop {
        // Each watch begins with every pod, so a new one makes up for whatever was missed or failed.
        let events = api
            .upgrade()?
            .watch("/api/v1/pods?watch=true&resourceVersion=0&fieldSelector=spec.nodeName!%3D");
        for event in events.filter(|event| event["type"] == "ADDED" || event["type"] == "MODIFIED")
        {
            let (api, pod) = (api.upgrade()?, event["object"].clone());
            let is_starting = pod["status"]["phase"] == "Pending"
                && pod["metadata"]["deletionTimestamp"].is_null();
            match pod["metadata"]["annotations"][START_MILLIS].as_str().filter(|_| is_starting) {
                Some("never") => {}
                Some(millis) => {
                    let delay = Duration::from_millis(millis.parse().unwrap());
                    thread::spawn(move || {
                        thread::sleep(delay);
                        advance(&api, &pod)
                    });
                }
                None if advance(&api, &pod) => {}
                None => break,
            }
        }
        thread::sleep(Duration::from_millis(200));
    }
}

/// Takes a pod one step on. False if that needs another try.
fn advance(api: &Api, pod: &Value) -> bool {
    let metadata = &pod["metadata"];
    let reply = if metadata["deletionGracePeriodSeconds"].as_i64() > Some(0) {
        let options = json!({"gracePeriodSeconds": 0, "preconditions": {"uid": metadata["uid"]}});
        api.send("DELETE", &path_of(pod), "application/json", &options)
    } else if pod["status"]["phase"] == "Pending" {
        let (phase, ready) = if metadata["ownerReferences"][0]["kind"] == "Job" {
            ("Succeeded", "False")
        } else {
            ("Running", "True")
        };
        let since = &metadata["creationTimestamp"];
        let conditions = [("PodScheduled", "True"), ("Ready", ready)].map(
            |(kind, status)| json!({"type": kind, "status": status, "lastTransitionTime": since}),
        );
        let patch = json!({
            "metadata": {"resourceVersion": metadata["resourceVersion"]},
            "status": {"phase": phase, "conditions": conditions},
        });
        api.try_patch(&format!("{}/status", path_of(pod)), &patch)
    } else {
        return true;
    };
    // A pod that has changed or gone since brings an event of its own.
    reply.is_ok() || matches!(reply.code, 404 | 409)
}
