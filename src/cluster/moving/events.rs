//! The Events with which `usher move` says what it does to a workload.
//!
//! They also tell a later run the two things that pods cannot: that a workload with no misplaced pod
//! left is still waiting for a replacement, and how many pods an operator had before one was evicted.

use std::collections::BTreeMap;

use jiff::Timestamp;
use kube::Client;
use kube::api::ListParams;
use serde_json::{Value, json};

use super::requests::{self, FailedRequest};
use crate::cluster::read::path;
use crate::placement::syntax;
use crate::report::moves::{PodCount, UnfinishedMove, WorkloadHandle};
use crate::state::snapshot::Resource;

/// The label that marks these Events, and the annotation that holds what a later run reads.
const KEY: &str = "placement.usher/move";
const MOVING: &str = "Moving";
const MOVED: &str = "Moved";

/// Records that usher is about to do this to the workload.
pub(super) async fn begin(
    client: &Client,
    handle: &WorkloadHandle,
    count: Option<PodCount>,
    message: &str,
) -> Result<(), FailedRequest> {
    record(client, handle, MOVING, message, json!([handle, count])).await
}

/// Records that the workload waits for no replacement.
pub(super) async fn end(client: &Client, handle: &WorkloadHandle) {
    let message = "The pods that usher moved have been replaced";
    // Without it, the next run only looks at the workload once more.
    let _ = record(client, handle, MOVED, message, json!([handle, null])).await;
}

async fn record(
    client: &Client,
    handle: &WorkloadHandle,
    reason: &str,
    message: &str,
    note: Value,
) -> Result<(), FailedRequest> {
    let (WorkloadHandle { namespace, kind, name, .. }, now) = (handle, Timestamp::now());
    let time = format!("{now:.0}");
    let event = json!({
        "metadata": {
            "name": format!("usher-move.{:x}", now.as_nanosecond()),
            "labels": {KEY: ""}, "annotations": {KEY: note.to_string()},
        },
        "involvedObject": {"namespace": namespace, "kind": kind, "name": name},
        "type": "Normal", "reason": reason, "message": message, "source": {"component": "usher"},
        "firstTimestamp": time, "lastTimestamp": time, "count": 1,
    });
    requests::create(client, path(Resource::Event, Some(namespace)), &event).await.map(drop)
}

/// The workloads whose latest Event says that they are moving, in one namespace or in all.
pub async fn unfinished(
    client: &Client,
    namespace: Option<&str>,
) -> Result<Vec<UnfinishedMove>, FailedRequest> {
    let params = ListParams::default().labels(KEY);
    let events = requests::list(client, Resource::Event, namespace, params, |it| Ok(read(it)));
    let mut events = Vec::from_iter(events.await?.into_iter().flatten());
    events.sort_by(|a, b| a.0.cmp(&b.0));
    let latest = BTreeMap::from_iter(
        events
            .into_iter()
            .map(|(_, is_moving, one)| (one.handle.to_string(), is_moving.then_some(one))),
    );
    Ok(latest.into_values().flatten().collect())
}

/// An Event's place in time, whether it says `Moving`, and its workload.
fn read(event: &Value) -> Option<([String; 2], bool, UnfinishedMove)> {
    let metadata = event.get("metadata")?;
    let text = |key| metadata.get(key)?.as_str();
    let note = metadata.get("annotations")?.get(KEY)?.as_str()?;
    let (handle, count): (WorkloadHandle, _) = serde_json::from_str(note).ok()?;
    // Whoever may write Events in a namespace may have written it, so it can speak only of that one.
    let is_valid = handle.namespace == text("namespace")?
        && (handle.operator.is_some() || syntax::is_subdomain(&handle.name));
    // The server's time is in seconds, and the name has the writer's nanoseconds.
    let order = [text("creationTimestamp")?.into(), text("name")?.into()];
    is_valid.then(|| (order, event["reason"] == MOVING, UnfinishedMove { handle, count }))
}
