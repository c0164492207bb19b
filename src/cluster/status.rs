//! Writes policies' status, slowly enough to leave the API server to other work.
//!
//! Each policy is fetched when its turn comes, so waiting takes no memory for its spec or its errors.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::Result;
use foldhash::{HashMap, HashSet};
use jiff::Timestamp;
use kube::Client;
use kube::api::Patch;
use kube::core::Request;
use serde_json::{Map, Value, json};
use tokio::sync::watch;
use tokio::time::{Instant, interval, sleep, timeout};

use super::lock;
use super::policies::{Policies, PolicyEntry};
use super::registrar::Registered;
use super::status_figures::{class_warning, due_match, extent};
use super::stored_policy::StoredPolicy;
use super::view::{CurrentView, View};
use crate::engine::Extent;
use crate::placement::change::Digest;
use crate::policy::stored::{self, Findings};
use crate::policy::{API_VERSION, PolicyId, Scope, crd};

/// With one policy at a time, at most 50 a second.
const PAUSE: Duration = Duration::from_millis(20);
const PAUSE_AFTER_ERROR: Duration = Duration::from_secs(1);
const RETRY_EVERY: Duration = Duration::from_secs(10);
/// How long a status waits for its policy to be registered, so that one write says both.
const REGISTRATION_WAIT: Duration = Duration::from_secs(1);
/// When no more policies than this become active, somebody may be waiting, so they skip the backlog.
const MAX_AWAITED: usize = 100;
const DEADLINE: Duration = Duration::from_secs(30);

/// For each reservation with partly marked nodes, the message that names them.
pub(super) type NodeWarnings = HashMap<PolicyId, String>;

pub(super) struct StatusWriter {
    client: Client,
    policies: Arc<Policies>,
    registered: watch::Sender<Registered>,
    current: CurrentView,
    /// `None` until the nodes have been checked. Until then, what a status says of them stays.
    node_warnings: Mutex<Option<NodeWarnings>>,
}

/// How an attempt ended, if it did not fail.
enum Synced {
    Done,
    /// The policy has changed since the watch last brought it.
    Outdated,
}

impl StatusWriter {
    pub fn new(
        client: Client,
        policies: Arc<Policies>,
        registered: watch::Sender<Registered>,
        current: CurrentView,
    ) -> Self {
        Self { client, policies, registered, current, node_warnings: Mutex::default() }
    }

    /// Queues the policies whose warning has changed. Another replica's write queues nothing, so two
    /// replicas that see different nodes do not take turns to overwrite each other.
    pub fn set_node_warnings(&self, new: NodeWarnings) {
        let mut current = lock(&self.node_warnings);
        let mut ids = match &*current {
            Some(old) => old.keys().cloned().collect(),
            None => self.policies.ids_where(|entry| entry.reported_nodes.is_some()),
        };
        ids.extend(new.keys().cloned());
        ids.retain(|id| current.as_ref().is_none_or(|old| old.get(id) != new.get(id)));
        *current = Some(new);
        self.policies.statuses.push_backlog(ids);
    }

    pub async fn run(self: Arc<Self>) {
        let (mut to_retry, mut retry) = (HashSet::default(), interval(RETRY_EVERY));
        let mut registered = self.registered.subscribe();
        loop {
            let id = tokio::select! {
                id = self.policies.statuses.next() => id,
                Ok(()) = registered.changed() => {
                    let is_outdated = |it: &PolicyEntry| it.reported_active == Some(!self.is_active(it));
                    let (ids, statuses) = (self.policies.ids_where(is_outdated), &self.policies.statuses);
                    if ids.len() <= MAX_AWAITED {
                        ids.into_iter().for_each(|id| statuses.push_changed(id));
                    } else {
                        statuses.push_backlog(ids);
                    }
                    continue;
                }
                _ = retry.tick() => {
                    self.policies.statuses.push_backlog(to_retry.drain());
                    continue;
                }
            };
            let view = self.whole_view().await;
            let Some(entry) = self.policies.entry(&id) else { continue };
            let started = Instant::now();
            let classes = class_warning(&entry, &view.state);
            let extent = extent(&entry, view).await;
            // A tenant can make counting slow, and it must not take a core.
            let rest = started.elapsed() * 3;
            // Another replica may have written it meanwhile.
            if !(entry.needs_sync()
                || entry.reported_active != Some(self.is_active(&entry))
                || self.node_warning(&id, &entry).as_deref() != entry.reported_nodes.as_deref()
                || extent != entry.reported_extent
                || classes.as_deref().map(Digest::of) != entry.reported_classes
                || due_match(&entry).is_some())
            {
                sleep(rest).await;
                continue;
            }
            if let Some(policy) = &entry.policy {
                let is_settled = |it: &Registered| {
                    matches!(it, Registered::Failing) || it.covers(policy).is_some()
                };
                let _ =
                    timeout(REGISTRATION_WAIT, self.registered.subscribe().wait_for(is_settled))
                        .await;
            }
            let pause = match async {
                timeout(DEADLINE, self.sync(&id, extent, classes.as_deref())).await?
            }
            .await
            {
                Ok(Synced::Done) => PAUSE,
                Ok(Synced::Outdated) => {
                    to_retry.insert(id);
                    PAUSE
                }
                Err(error) => {
                    let cause = super::cause(&error);
                    tracing::warn!(policy = %id, cause, "cannot write a policy's status");
                    to_retry.insert(id);
                    PAUSE_AFTER_ERROR
                }
            };
            sleep(pause.max(rest)).await;
        }
    }

    /// Waits until every watch has listed, so that one write can say everything.
    async fn whole_view(&self) -> View {
        loop {
            match (self.current)() {
                Some(view) => return view,
                None => sleep(PAUSE).await,
            }
        }
    }

    /// A replica that lags leaves the status as it is, so that two do not take turns to change it.
    fn is_active(&self, entry: &PolicyEntry) -> bool {
        let Some(policy) = &entry.policy else { return false };
        self.registered.borrow().covers(policy).or(entry.reported_active).unwrap_or(false)
    }

    fn node_warning(&self, id: &PolicyId, entry: &PolicyEntry) -> Option<String> {
        match &*lock(&self.node_warnings) {
            Some(warnings) => warnings.get(id).cloned(),
            None => entry.reported_nodes.as_deref().map(str::to_owned),
        }
    }

    /// Fails only if it is worth trying again.
    async fn sync(
        &self,
        id: &PolicyId,
        extent: Option<Extent>,
        missing_classes: Option<&str>,
    ) -> Result<Synced> {
        let collection = Request::new(collection(id.scope(), id.namespace.as_deref()));
        let request = collection.get_subresource("status", &id.name)?;
        let object = match self.client.request_text(request).await {
            Err(kube::Error::Api(status)) if status.code == 404 => return Ok(Synced::Outdated),
            text => StoredPolicy::parse(&text?)?,
        };
        let version = &object.metadata.resource_version;
        let Some(entry) = self.policies.entry(id).filter(|it| it.resource_version == *version)
        else {
            return Ok(Synced::Outdated);
        };
        let judgement = object.judge();
        if let Some(policy) = &judgement.in_force {
            self.policies.restore(policy, version);
        }

        let (nodes, now) = (self.node_warning(id, &entry), format!("{:.0}", Timestamp::now()));
        let last_match = entry.policy.as_ref().and_then(|policy| policy.last_match.get());
        let figures = figures(extent, last_match.max(entry.reported_match))?;
        // A copy of the spec can take the object past what etcd stores.
        for copy_spec in [true, false] {
            let findings = Findings {
                judgement: &judgement,
                over_quota: entry.over_quota,
                is_active: self.is_active(&entry),
                partly_marked_nodes: nodes.as_deref(),
                missing_classes,
                copy_spec,
                figures: &figures,
            };
            let Some(status) = stored::new_status(&object.object, &findings, &now) else { break };
            let patch = replace_status(version, status)?;
            let request =
                collection.patch_subresource("status", &id.name, &super::patch_params(), &patch)?;
            let refusal = match self.client.request_text(request).await {
                Ok(_) => break,
                Err(kube::Error::Api(refusal)) => refusal,
                Err(error) => return Err(error.into()),
            };
            // The API server passes on etcd's and gRPC's refusals as plain internal errors.
            let too_large = refusal.code == 413
                || ["too large", "larger than max"].iter().any(|it| refusal.message.contains(it));
            match refusal.code {
                404 | 409 => return Ok(Synced::Outdated),
                _ if too_large && copy_spec => {}
                code if too_large || matches!(code, 400 | 422) => {
                    tracing::warn!(policy = %id, cause = %refusal, "a policy's status was refused");
                    break;
                }
                _ => return Err(kube::Error::Api(refusal).into()),
            }
        }
        if let Some((policy, time)) = entry.policy.zip(last_match) {
            policy.last_match.reported(time);
        }
        Ok(Synced::Done)
    }
}

fn figures(extent: Option<Extent>, last_match: Option<i64>) -> Result<Map<String, Value>> {
    let mut figures = match json!(extent) {
        Value::Object(counts) => counts,
        _ => Map::new(),
    };
    let time = last_match.map(Timestamp::from_second).transpose()?;
    figures.extend(time.map(|time| ("lastMatchTime".into(), time.to_string().into())));
    Ok(figures)
}

/// A JSON patch, as a merge patch would blend the old accepted spec with the new. It applies only to
/// the version that was judged.
fn replace_status(resource_version: &str, status: Value) -> serde_json::Result<Patch<()>> {
    let patch = json!([
        {"op": "replace", "path": "/metadata/resourceVersion", "value": resource_version},
        {"op": "add", "path": "/status", "value": status},
    ]);
    serde_json::from_value(patch).map(Patch::Json)
}

/// The URL path of one kind of policy, in one namespace or in all.
pub(super) fn collection(scope: Scope, namespace: Option<&str>) -> String {
    let namespace = namespace.map(|name| format!("/namespaces/{name}")).unwrap_or_default();
    format!("/apis/{API_VERSION}{namespace}/{}", crd::plural(scope))
}
